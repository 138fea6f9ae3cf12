"""A table or a column while it is read from another language, where facts come one at a time."""

import datetime
import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Context, Decimal
from typing import Any, TypeVar

from merlin_schema import dtypes
from merlin_schema.constraints.custom import CustomRule, RuleError
from merlin_schema.dialects.assembly import Definition, make_column, make_schema, without_duplicates
from merlin_schema.dialects.foreign.documents import Part, did_you_mean
from merlin_schema.dialects.foreign.keywords import BOUNDS
from merlin_schema.dialects.foreign.patterns import from_search
from merlin_schema.dialects.source import FieldPath, SourceFile, quoted
from merlin_schema.limits import MAX_NESTING
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType
from merlin_schema.model.rules import CLAUSE_TYPES, Rule
from merlin_schema.model.schema import Schema
from merlin_schema.model.tfmd_fields import UNEVALUATED_HELP
from merlin_schema.model.values import as_allowed, as_bound, kind_of
from merlin_schema.report import Finding

Table = TypeVar("Table")


@dataclass
class Draft:
    """The facts so far, and the offset in the text of each.

    Attributes:
        path: The names that lead to a column; none for the table.
        lengths: The least and greatest length of each level of lists; None for any shape.
        members: A table's columns, or a struct's fields.
    """

    source: SourceFile
    at: int
    path: tuple[str, ...] = ()
    dtype: DType = dtypes.unknown
    lengths: list[tuple[int, int | None]] | None = field(default_factory=list)
    members: list["Draft"] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    places: dict[str, int] = field(default_factory=dict)
    _by_lower_case: dict[str, list["Draft"]] = field(default_factory=dict)
    _rule_texts: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """The column as findings name it."""
        return ".".join(self.path)

    @property
    def is_single(self) -> bool:
        """Whether it is a column of the table with one value in each row."""
        return len(self.path) == 1 and not self.lengths and self.dtype != dtypes.struct

    def member(self, name: str, at: int) -> "Draft":
        """Add a column to a table, or a field to a struct."""
        if len(self.path) > MAX_NESTING:
            self.source.refuse_nesting(at)
        self.members.append(Draft(self.source, at, (*self.path, name)))
        self.source.limit_columns(len(self.members))
        self._by_lower_case.setdefault(name.lower(), []).append(self.members[-1])
        return self.members[-1]

    def find(self, name: str) -> "Draft | None":
        """Return a member by its name, or else by that name in another case, as SQL does."""
        alike = self._by_lower_case.get(name.lower(), [])
        return next((each for each in alike if each.path[-1] == name), next(iter(alike), None))

    def add_level(self, low: int, high: int | None, at: int) -> None:
        """Add a level of lists, inside the others."""
        self.lengths = [*(self.lengths or ()), (low, high)]
        self.places.setdefault("shape", at)
        if len(self.lengths) > MAX_NESTING:
            self.source.refuse_nesting(at)

    def state(self, fact: str, value: Any, at: int) -> None:
        """State a fact. Of two limits, the tighter one counts."""
        if fact in self.facts and fact.startswith(("min", "max")):
            value = (max if fact.startswith("min") else min)(value, self.facts[fact])
        if self.facts.get(fact) != value or fact not in self.places:
            self.places[fact] = at
        self.facts[fact] = value

    def add(self, fact: str, entry: Any, at: int) -> None:
        """Add an entry to a fact that is a list."""
        entries = self.facts.setdefault(fact, [])
        self.source.offsets[fact, len(entries)] = at
        self.places.setdefault(fact, at)
        entries.append(entry)

    def lose(self, text: str, at: int, advice: str = "") -> None:
        """Report that something which constrains no data is not kept."""
        whose = f" of {quoted(self.name)}" if self.path else ""
        self.source.note(
            "convert.lost", f"{quoted(text)}{whose} is not kept", advice, at, self.name
        )

    def leave_unevaluated(self, text: str, at: int, why: str = "") -> None:
        """Keep a constraint that has no counterpart, so that no check passes over it."""
        self.add("unevaluated", text, at)
        self.places[text] = at
        whose = f" of {quoted(self.name)}" if self.path else ""
        fault = f"{quoted(text)}{whose} cannot be evaluated{why and ': '}{why}"
        self.source.note("schema.unevaluated", fault, UNEVALUATED_HELP, at, self.name)

    def value_of(self, part: Part) -> Any:
        """Return a document's scalar as a value of the column's type."""
        if self.dtype.is_numeric:
            return part.number()
        if self.dtype == dtypes.boolean:
            return part.flag()
        return part.plain() if self.dtype == dtypes.unknown else part.text()

    def _typed(self, value: Any) -> Any:
        is_exact = self.dtype.precision or not isinstance(value, Decimal)
        return value if is_exact else float(value)

    def bound(self, end: str, value: Any, at: int, *, exclusive: bool = False) -> None:
        """State `min` or `max`, or raise `ValueError` or `TypeError` if it does not suit."""
        if not (self.dtype.is_numeric or self.dtype.is_temporal):
            raise TypeError(f"a bound needs numbers or times, not {self.dtype}")
        bound: Any = as_bound(self._typed(value), self.dtype, False)
        if self.dtype.is_integer:
            outward = (math.floor, math.ceil) if end == "min" else (math.ceil, math.floor)
            bound = outward[not exclusive](value)
        elif self.dtype.name.startswith("timestamp") and kind_of(bound) == "date":
            bound = datetime.datetime.combine(bound, datetime.time()) if exclusive else bound
        elif self.dtype == dtypes.date and kind_of(bound) != "date":
            raise TypeError(f"{value} is not a date")
        if kind_of(bound) == "zoned timestamp" and not self.dtype.zone:
            raise TypeError(f"{value} has a time zone, and the column has none")
        other = self.facts.get("min", self.facts.get("max", bound))
        if kind_of(other) != kind_of(bound):
            raise TypeError("the column's bounds are of different kinds")
        self.state(end, self._next(bound, 1 if end == "min" else -1) if exclusive else bound, at)

    def _next(self, bound: Any, sign: int) -> Any:
        """Return the nearest value past an exclusive bound, since ours are inclusive."""
        if self.dtype.is_integer:
            return bound + sign
        if self.dtype.is_float:
            return math.nextafter(bound, sign * math.inf)
        if self.dtype.scale is not None:
            step, exact = Decimal(1).scaleb(-self.dtype.scale), Context(prec=2000)
            rounding = "ROUND_FLOOR" if sign > 0 else "ROUND_CEILING"
            return exact.add(Decimal(bound).quantize(step, rounding, exact), sign * step)
        if kind_of(bound) == "time" or "[ns" in self.dtype.name:
            raise ValueError(f"a {self.dtype} column takes only inclusive bounds")
        unit = "days" if self.dtype == dtypes.date else "microseconds"
        return bound + datetime.timedelta(**{unit: sign})

    def bound_by(self, parts: Sequence[Part]) -> None:
        """State the keywords of `BOUNDS`.

        In ODCS 3.0 and in draft 4 of JSON Schema, the exclusive ones are flags on the others.
        """
        flags = [part for part in parts if part.is_flag() and BOUNDS[part.name][1]]
        open_ends = {BOUNDS[part.name][0] for part in flags if part.flag()}
        for part in (part for part in parts if part not in flags):
            (end, exclusive), value = BOUNDS[part.name], self.value_of(part)
            try:
                self.bound(end, value, part.at, exclusive=exclusive or end in open_ends)
            except (TypeError, ValueError, ArithmeticError) as error:
                self.leave_unevaluated(str(part), part.at, str(error))
        for part in flags:
            if part.flag() and all(other.name != part.name[-7:].lower() for other in parts):
                self.leave_unevaluated(str(part), part.at, "its bound is not given")

    def allow(self, values: Iterable[Any], at: int) -> None:
        """State allowed values, or raise `ValueError` or `TypeError` if they do not suit."""
        allowed = as_allowed(map(self._typed, values), self.dtype) or ()
        before = set(self.facts.get("allowed_values", allowed))
        self.state("allowed_values", [value for value in allowed if value in before], at)

    def pattern_of(self, search: str, at: int) -> str | None:
        """Return our pattern for a regular expression, or None if RE2 does not take it."""
        if {r"\s", r"\S"} & set(re.findall(r"\\.", search)):
            advice = r"it is only ASCII's here; list the others, as in [\s\p{Zs}]"
            if r"\p{Z" not in search:
                self.lose(r"Unicode white space in \s", at, advice)
        return from_search(search)

    def match(self, search: str, text: str, at: int) -> None:
        """State that each string contains a match of a regular expression."""
        if (pattern := self.pattern_of(search, at)) is None:
            self.leave_unevaluated(text, at, "RE2 does not take this pattern")
        elif self.facts.get("pattern", pattern) != pattern:
            self.leave_unevaluated(text, at, "a column has only one pattern")
        else:
            self.state("pattern", pattern, at)

    def add_key(self, columns: Sequence["Draft"], at: int) -> None:
        """State that some of the table's columns, taken together, never repeat."""
        names = [column.name for column in columns]
        if not all(column.is_single for column in columns):
            why = "whole lists and structs are not compared"
            self.leave_unevaluated(f"unique ({', '.join(names)})", at, why)
        elif len(columns) == 1:
            columns[0].state("unique", True, at)
        else:
            self.add("unique_keys", names, at)

    def add_rule(self, name: str, text: str, at: int, **arguments: Any) -> str:
        """Add a rule and return its name. If it does not compile, `text` stays unevaluated."""
        name = stem = re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:100] or "rule"
        count = 1
        while name in self._rule_texts:
            name = f"{stem[:90]}_{(count := count + 1)}"
        self._rule_texts[name] = text
        self.add("rules", {"name": name, **arguments}, at)
        return name

    def all_facts(self) -> dict[str, Any]:
        """Return the facts with a column's name, type and shape."""
        if not self.path:
            return dict(self.facts)
        dims = None if self.lengths is None else [(0, None), *self.lengths]
        return {"name": self.path[-1], "dtype": self.dtype, "dims": dims} | self.facts

    def _paths(self) -> dict[str, FieldPath]:
        self.source.offsets |= {("at", at): at for at in (self.at, *self.places.values())}
        return {fact: ("at", at) for fact, at in self.places.items()}

    def columns(self) -> list[ColumnSchema]:
        """Return the members as columns."""
        defined = []
        for draft in self.members:
            definition = Definition(self.source, ("at", draft.at), draft.name, len(self.path))
            facts = draft.all_facts() | {"fields": draft.columns()}
            defined.append((definition, make_column(definition, facts, draft._paths())))
        return without_duplicates(defined)

    def schema(self, dialect: str) -> Schema:
        """Return the table's schema, or raise `SchemaError`."""
        columns, rules = self.columns(), self.facts.pop("rules", [])
        places = [self.source.offsets.get(("rules", i), self.at) for i in range(len(rules))]
        owner = Schema(columns)
        for rule, at in zip(rules, places, strict=True):
            if why := self._rule_texts.get(rule.get("name")) and mistake_in(Rule(**rule), owner):
                self.leave_unevaluated(self._rule_texts[rule["name"]], at, why)
                policies, gone = self.facts.get("policies", ()), f"custom.{rule['name']}"
                self.facts["policies"] = [policy for policy in policies if policy["rule"] != gone]
            else:
                self.add("rules", rule, at)
        paths = self._paths() | {fact: (fact,) for fact in CLAUSE_TYPES}
        self.source.warnings.sort(key=_place)
        return make_schema(self.source, columns, self.facts, paths, dialect)


def mistake_in(rule: Rule, owner: Schema) -> str:
    """Return why a rule does not compile, or nothing."""
    try:
        CustomRule(owner, rule).compiled()
    except RuleError as error:
        return str(error)
    return ""


def _place(finding: Finding) -> tuple[int, int]:
    at = finding.location
    return (at.line or 0, at.column or 0) if at else (0, 0)


def chosen_table(
    tables: Sequence[tuple[Sequence[str], Table]], table_name: str | None, source: SourceFile
) -> Table:
    """Return the only table, or the one with this name. Each comes with all of its names."""
    found = [table for names, table in tables if table_name is None or table_name in names]
    found = [table for names, table in tables if names[0] == table_name] or found
    if len(found) != 1:
        _refuse_choice([names[0] for names, _ in tables], len(found), table_name, source)
    return found[0]


def _refuse_choice(
    known: list[str], found: int, table_name: str | None, source: SourceFile
) -> None:
    listed = ", ".join(map(quoted, known[:20])) + ", ..." * (len(known) > 20)
    fault = f"the file has {found or 'no'} tables"
    fault += "" if table_name is None else f" named {quoted(table_name)}"
    advice = f"choose one with --table-name, or table_name= in Python: {listed}" if known else ""
    source.refuse("schema.table_name", fault, did_you_mean(table_name or "", known) or advice)
