"""Building columns and schemas from parsed facts, with a finding for each invalid one."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from merlin_schema.dialects.source import FieldPath, SourceFile, quoted
from merlin_schema.limits import MAX_NESTING
from merlin_schema.linting.lint import lint
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.origin import Origin
from merlin_schema.model.rules import CLAUSE_TYPES, Clause, Rule, as_clauses
from merlin_schema.model.schema import Schema
from merlin_schema.text import printable

_RULES = {"dtype": "schema.dtype", "tags": "schema.conflicting_tags"}
_EXPRESSIONS = ("each_row", "table", "where")


@dataclass(frozen=True)
class Definition:
    """Where a file defines a column, or with the defaults the whole table.

    Attributes:
        source: The file.
        path: The field path of its message.
        column: The column as findings name it: `a.b` for a struct's field.
        depth: How many structs are around it.
    """

    source: SourceFile
    path: FieldPath = ()
    column: str = ""
    depth: int = -1

    def inside(self, path: FieldPath, name: str) -> "Definition":
        """Return the definition of a column inside this one."""
        if self.depth >= MAX_NESTING:
            self.source.refuse_nesting(self.path + path)
        column = f"{self.column}.{name}" if self.depth >= 0 else name
        return Definition(self.source, self.path + path, column, self.depth + 1)

    def note(self, rule: str, fault: str, advice: str = "", at: FieldPath | None = None) -> None:
        """Record a finding about the definition, or about the field of it that is `at`."""
        subject = f"column {quoted(self.column)}" if self.path else "the schema"
        self.source.note(rule, f"{subject}{fault}", advice, at or self.path, self.column)

    def reject(self, error: Exception, fact: str = "", at: FieldPath | None = None) -> None:
        """Record why the model cannot hold a definition."""
        fault, _, advice = str(error).partition("; ")
        rule = _RULES.get(fact, "schema.invalid_value")
        if "levels of nesting" in fault:
            rule = "schema.limit"
        elif fact == "dims" and "is above" in fault:
            rule = "schema.range"
        self.note(rule, f": {fault}", advice, at)

    def origin(self, paths: Mapping[str, FieldPath], **more: Any) -> Origin:
        """Return the origin of the definition, given the field path of each fact."""
        lines = {fact: line for fact, path in paths.items() if (line := self.source.line(path))}
        return Origin(self.source.name, self.source.line(self.path), lines, **more)


def make_column(
    definition: Definition, facts: dict[str, Any], paths: Mapping[str, FieldPath], **origin: Any
) -> ColumnSchema | None:
    """Return the column with these facts, or None after recording each one that cannot hold."""
    if "name" not in facts:
        definition.source.note(
            "schema.invalid_value", "a column has no name", "add one", definition.path
        )
        return None
    try:
        column = ColumnSchema(**facts, origin=definition.origin(paths, **origin))
    except (TypeError, ValueError) as error:
        for fact, cause in (_failing_facts(facts) or {"": error}).items():
            reason = str(cause).removeprefix(f"column {facts['name']!r}: ")
            definition.reject(
                ValueError(reason), fact, paths.get("shape" if fact == "dims" else fact)
            )
        return None
    for tag, count in Counter(facts.get("tags", ())).items():
        if count > 1:
            fault = f" has the tag {quoted(tag)} more than once"
            definition.note("schema.repeated_tag", fault, "keep one", paths.get("tags"))
    return column


def _failing_facts(facts: Mapping[str, Any]) -> dict[str, Exception]:
    """Return the facts that fail on their own, so that one run reports them all."""
    causes: dict[str, Exception] = {}
    context = {"name": facts["name"]}
    for fact in sorted(facts.keys() - context.keys(), key=lambda fact: (fact != "dtype", fact)):
        try:
            ColumnSchema(**context, **{fact: facts[fact]})
        except (TypeError, ValueError) as error:
            if "dtype" not in causes or fact not in ("open_width", "fields"):
                causes[fact] = error
        else:
            context |= {fact: facts[fact]} if fact == "dtype" else {}
    return causes


def without_duplicates(
    defined: Iterable[tuple[Definition, ColumnSchema | None]],
) -> list[ColumnSchema]:
    """Return the first column of each name, and record the later ones."""
    columns: dict[str, ColumnSchema] = {}
    for definition, column in defined:
        if column is None or (first := columns.setdefault(column.name, column)) is column:
            continue
        where = f" on line {first.origin.line}" if first.origin.line else ""
        if first == column:
            definition.note("schema.repeated_column", f" repeats its definition{where}", "keep one")
        else:
            fault = f" has another, different definition{where}"
            definition.note("schema.duplicate_column", fault, "remove or rename one of them")
    return list(columns.values())


def _clauses(
    source: SourceFile, fact: str, listed: Iterable[Any], path: FieldPath, dialect: str
) -> list[Clause]:
    """Return the rules, keys or policies with these arguments, and record the invalid ones."""
    clauses: dict[object, Clause] = {}
    for index, arguments in enumerate(listed):
        at = (*path, index) if dialect != "tfmd" else path  # In a marker they share one place.
        stated = source.paths(at, {(name,): name for name in arguments})
        texts = {n: source.spelling(stated[n]) for n in stated.keys() & _EXPRESSIONS}
        spellings = {name: text for name, text in texts.items() if text}
        origin = Definition(source, at).origin(stated, dialect=dialect, spellings=spellings)
        try:
            clause = CLAUSE_TYPES[fact](**arguments)._read_from(origin)
            first = clauses.setdefault(clause.name if isinstance(clause, Rule) else index, clause)
            as_clauses([first, clause], fact)
        except (TypeError, ValueError) as error:
            fault, _, advice = printable(str(error)).partition("; ")
            source.note("schema.invalid_value", fault, advice, at)
    return list(clauses.values())


def make_schema(
    source: SourceFile,
    columns: list[ColumnSchema],
    facts: Mapping[str, Any],
    paths: Mapping[str, FieldPath],
    dialect: str,
) -> Schema:
    """Return the schema, or raise `SchemaError` with every finding and the lint of the rest."""
    table, valid = Definition(source), {}
    for fact, value in facts.items():
        try:
            if fact in CLAUSE_TYPES:
                value = _clauses(source, fact, value, paths.get(fact, ()), dialect)
            Schema(**{fact: value})
            valid[fact] = value
        except (TypeError, ValueError) as error:
            table.reject(error, at=paths.get(fact))
    origin = table.origin(paths, dialect=dialect)
    if not source.errors:
        return Schema(columns, origin=replace(origin, findings=tuple(source.warnings)), **valid)
    # A group that names a rejected column is not at fault.
    rejected = {finding.column for finding in source.errors} - {column.name for column in columns}
    if len(valid.get("rules", ())) < len(
        facts.get("rules", ())
    ):  # Nor is a rejected rule's policy.
        valid["policies"] = [
            p for p in valid.get("policies", ()) if not p.rule.startswith("custom.")
        ]
    rest = lint(Schema([*columns, *rejected], origin=origin, **valid) - Schema(list(rejected)))
    source.errors += rest.errors
    source.warnings += rest.warnings
    raise source.error()
