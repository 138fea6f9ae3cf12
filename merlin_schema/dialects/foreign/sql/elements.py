"""Reading the columns and constraints of one table."""

from collections.abc import Callable, Mapping

from sqlglot import ErrorLevel, exp

from merlin_schema import dtypes
from merlin_schema.dialects.foreign.drafts import Draft
from merlin_schema.dialects.foreign.sql import engines
from merlin_schema.dialects.foreign.sql.checks import Check
from merlin_schema.dialects.foreign.sql.statements import Span
from merlin_schema.dialects.source import quoted

_CONSTRAINT_WORDS = ("CONSTRAINT", "CHECK", "UNIQUE", "PRIMARY KEY", "FOREIGN KEY", "EXCLUDE")
_INDEX_WORDS = {"mysql": ("KEY", "INDEX", "FULLTEXT", "SPATIAL"), "tsql": ("INDEX",)}
_COUNTERS = (exp.AutoIncrementColumnConstraint, exp.GeneratedAsIdentityColumnConstraint)
# These say how values come about or are stored. Anything else that is unknown may constrain them.
_REMARKS = (
    *(exp.DefaultColumnConstraint, exp.OnUpdateColumnConstraint, exp.Properties, exp.Tags),
    *_COUNTERS,
    *(exp.CollateColumnConstraint, exp.CharacterSetColumnConstraint, exp.EncodeColumnConstraint),
    *(exp.CompressColumnConstraint, exp.ComputedColumnConstraint, exp.IndexColumnConstraint),
    exp.MaskingPolicyColumnConstraint,
)


def parsed_element(span: Span) -> exp.Expr | None:
    """Return a column's or a constraint's tree, or None if sqlglot does not take it."""
    for suffix in (["NOT", "VALID"], ["NOT", "ENFORCED"]):  # The table still claims it.
        span = span[:-2] if span.words[-2:] == suffix else span
    tree = span.parsed("CREATE TABLE t (", ")")
    listed = tree.this.expressions if tree else []
    return listed[0] if len(listed) == 1 else None


def is_constraint(span: Span) -> bool:
    """Return whether an element is a constraint or an index, and no column."""
    is_index = span.words[0] in _INDEX_WORDS.get(span.dialect, ())
    return is_index or span.words[0] in _CONSTRAINT_WORDS


class TableReader:
    """Fills a table's draft.

    Args:
        enums: The values of each type that the script defines as an enum.
        primary_key: Gives the primary key of another table in the script.
    """

    def __init__(
        self,
        table: Draft,
        enums: Mapping[str, exp.DataType],
        primary_key: Callable[[str], list[str]],
        advice: str,
    ) -> None:
        self._table, self._enums, self._primary_key = table, enums, primary_key
        self._advice = advice

    def read(self, spans: list[Span]) -> None:
        """Read some elements. A constraint may name a column that comes after it."""
        constraints: list[tuple[exp.Expr, Draft | None, Span]] = []
        for span in spans:
            node = parsed_element(span)
            if is_constraint(span) and node:
                constraints.append((node, None, span))
            elif is_constraint(span):
                self._table.leave_unevaluated(str(span), span.at, "it does not parse")
            elif isinstance(node, exp.ColumnDef | exp.Identifier):
                column = self._table.member(node.name, span.at)
                spelling = "".join(token.text for token in span.tokens[1:2]).upper()
                kind = engines.as_meant(node.args.get("kind"), spelling, span.dialect)
                self._type(kind, column, span)
                if spelling.endswith("SERIAL") and column.dtype.is_integer:
                    self._count(column, span)
                if (spelling, span.dialect) == ("SERIAL", "mysql"):
                    column.state("unique", True, span.at)
                constraints += [(c, column, span) for c in node.args.get("constraints") or ()]
            else:
                fault = f"{quoted(str(span))} is not a column's definition in {span.dialect}"
                advice = self._advice or "is a comma missing?"
                span.source.refuse("schema.syntax", fault, advice, span.at)
        for node, owner, span in constraints:
            self._constraint(node, owner, span)

    def _count(self, column: Draft, span: Span) -> None:
        """State what follows from a column's being numbered by the database."""
        if span.dialect in engines.WITH_FULL_COUNTERS:
            column.state("min_non_null_fraction", 1.0, span.at)

    def _type(self, kind: exp.DataType | None, column: Draft, span: Span) -> None:
        while kind and kind.is_type("array") and kind.expressions:
            sizes = [int(v.name) for v in kind.args.get("values") or () if v.is_int]
            size = (
                sizes[0] if sizes and span.dialect == "duckdb" else None
            )  # PostgreSQL ignores it.
            column.add_level(size or 0, size, span.at)
            kind = kind.expressions[0]
        if kind and (named := kind.args.get("kind")):
            kind = self._enums.get(getattr(named, "name", named).lower(), kind)
        if kind and kind.is_type("map") and len(kind.expressions) == 2:
            column.add_level(0, None, span.at)
            column.dtype = dtypes.struct
            for name, inner in zip(("key", "value"), kind.expressions, strict=True):
                self._type(inner, column.member(name, span.at), span)
            return
        if not (kind and (dtype := engines.dtype_of(kind, span.dialect))):
            column.lengths = column.lengths or None
            text = _text(kind, span.dialect) if kind else ""
            if kind and kind.args.get("kind"):  # It may be a domain with constraints.
                column.leave_unevaluated(f"the type {text}", span.at)
            elif kind:
                column.lose(f"the type {text}", span.at, "no dtype is like it, so any type passes")
            return
        column.dtype = dtype
        if kind.is_type("enum"):
            column.allow([value.name for value in kind.expressions], span.at)
        facts, rest = engines.implied(kind, dtype, span.dialect)
        for fact, value in facts.items():
            column.state(fact, value, span.at)
        if rest:
            fault = f"{rest} is not checked for {quoted(column.name)}, whose type is "
            fault += quoted(_text(kind, span.dialect))
            span.source.note("convert.lost", fault, "", span.at, column.name)
        for field in kind.expressions if dtype == dtypes.struct else ():
            member = column.member(field.name, span.at)
            self._type(field.args.get("kind"), member, span)
            for node in field.args.get("constraints") or ():
                self._constraint(node, member, span)

    def _constraint(self, node: exp.Expr, column: Draft | None, span: Span, name: str = "") -> None:
        owner, at = column or self._table, span.at
        text = _text(node, span.dialect) if column else str(span)
        if column and _names_other_columns(node, column):
            fault = f"{quoted(text)} stands in the definition of {quoted(column.name)}"
            span.source.refuse("schema.syntax", fault, "is a comma missing?", at)
        if isinstance(node, exp.Constraint | exp.ColumnConstraint):
            for inner in filter(None, node.expressions or [node.args.get("kind")]):
                self._constraint(inner, column, span, node.name)
        elif isinstance(node, exp.NotNullColumnConstraint) and column:
            if not node.args.get("allow_null"):
                column.state("min_non_null_fraction", 1.0, at)
        elif isinstance(node, exp.CheckColumnConstraint):
            Check(node.this, self._table, span.dialect).state(name, text, at)
        elif isinstance(node, exp.PrimaryKey | exp.PrimaryKeyColumnConstraint):
            for member in self.add_key(
                [column] if column else self.columns(node.expressions), text, at
            ):
                member.state("min_non_null_fraction", 1.0, at)
        elif isinstance(node, exp.UniqueColumnConstraint):
            listed = node.this.expressions if node.this else []
            self.add_key([column] if column else self.columns(listed), text, at)
            if node.args.get("nulls"):
                owner.leave_unevaluated(text, at, "nulls never count as repeats")
        elif isinstance(node, exp.Reference | exp.ForeignKey):
            key = [column] if column else self.columns(node.expressions)
            self._reference(node.args.get("reference") or node, key, text, at)
        elif (description := description_in(node)) is not None:
            owner.state("description", description, at)
        elif isinstance(node, _REMARKS):
            if column and isinstance(node, _COUNTERS) and not node.expression:
                self._count(column, span)
            if text != "DEFAULT NULL":
                owner.lose(text, at)
        else:
            owner.leave_unevaluated(text, at)

    def columns(self, nodes: list[exp.Expr]) -> list[Draft]:
        """Return the columns of a key, or none if a part of it is no plain column."""
        plain = [node.this if isinstance(node, exp.Ordered) else node for node in nodes]
        found = [
            column
            for node in plain
            if node.key in ("identifier", "column") and (column := self._table.find(node.name))
        ]
        return found if len(found) == len(nodes) else []

    def add_key(self, columns: list[Draft], text: str, at: int) -> list[Draft]:
        """State that these columns are unique, and return them."""
        if columns:
            self._table.add_key(columns, at)
        else:
            self._table.leave_unevaluated(text, at, "a key must be made of declared columns")
        return columns

    def _reference(self, node: exp.Expr, key: list[Draft], text: str, at: int) -> None:
        other = node.find(exp.Table)
        listed = node.this.expressions if other else []
        references = [name.name for name in listed] or self._primary_key(
            other.name if other else ""
        )
        if not (other and key and len(key) == len(references) and all(c.is_single for c in key)):
            return self._table.leave_unevaluated(text, at, "name the columns on both sides")
        names = [column.name for column in key]
        self._table.add(
            "foreign_keys", {"columns": names, "table": other.name, "references": references}, at
        )
        for option in map(str, node.args.get("options") or ()):
            if option.upper() == "MATCH FULL":
                self._table.leave_unevaluated(text, at, "a key with a null is never looked up")
            else:
                self._table.lose(option, at)
        return None


def _names_other_columns(node: exp.Expr, column: Draft) -> bool:
    """Return whether it is a key with a list of columns, and not of this one alone."""
    key = node.this if isinstance(node, exp.UniqueColumnConstraint) else node
    listed = (
        key.expressions if isinstance(key, exp.Schema | exp.PrimaryKey | exp.ForeignKey) else []
    )
    return any(part.name.lower() != column.path[-1].lower() for part in listed)


def _text(node: exp.Expr, dialect: str) -> str:
    text = node.sql(
        dialect, comments=False, normalize_functions=False, unsupported_level=ErrorLevel.IGNORE
    )
    return str(text or node.sql())


def description_in(node: exp.Expr) -> str | None:
    """Return the text of a `COMMENT`, or of BigQuery's `OPTIONS(description=...)`."""
    if isinstance(node, exp.Properties) and len(node.expressions) == 1:
        node = node.expressions[0]
    if isinstance(node, exp.CommentColumnConstraint | exp.SchemaCommentProperty):
        return node.name
    is_option = type(node) is exp.Property and node.name.lower() == "description"
    return str(node.args["value"].name) if is_option else None
