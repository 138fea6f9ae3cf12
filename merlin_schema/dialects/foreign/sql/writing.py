"""From a schema to `CREATE TABLE`. Every name and value is a node of sqlglot's tree."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import pyarrow as pa
import sqlglot
from sqlglot import ErrorLevel, exp
from sqlglot.errors import SqlglotError

from merlin_schema import dtypes, sql
from merlin_schema.constraints.custom import CustomRule, RuleError
from merlin_schema.dialects.foreign.losses import enforced, lost
from merlin_schema.dialects.foreign.patterns import to_search
from merlin_schema.dialects.foreign.sql import engines
from merlin_schema.dialects.foreign.sql.checks import is_portable
from merlin_schema.expressions import compile_expression
from merlin_schema.model.column import ColumnSchema, columns_by_path
from merlin_schema.model.rules import Rule
from merlin_schema.model.schema import Schema
from merlin_schema.model.values import format_value, kind_of
from merlin_schema.report import Finding

_COMMENT_ON = ("duckdb", "postgres", "snowflake")
_INLINE_COMMENTS = ("mysql", "bigquery")


def write(schema: Schema, sql_dialect: str | None = None) -> tuple[bytes, list[Finding]]:
    """Return the file's content, and the losses that reading it back would not show."""
    dialect = engines.checked(sql_dialect or engines.DEFAULT, engines.WRITTEN)
    paths = [(schema.name or "data",), *columns_by_path(schema)]
    if len(paths) == 1 or not all(path[-1] and "\0" not in path[-1] for path in paths):
        raise ValueError("a SQL table needs a column, and no name may be empty or hold a NUL")
    folded = {tuple(map(str.lower, path)) for path in paths[1:]}
    if len(folded) < len(paths) - 1 and dialect not in ("postgres", "snowflake"):
        raise ValueError(f"two columns differ only in case, so {dialect} takes them for one")
    writer = _Writer(enforced(schema), dialect)
    texts = [f"{statement};\n" for statement in writer.statements()]
    return "".join([engines.HEADER, dialect, "\n", *texts]).encode(), writer.caveats


def _name(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


class _Writer:
    def __init__(self, schema: Schema, dialect: str) -> None:
        self._schema, self._dialect = schema, dialect
        self._table = exp.Table(this=_name(schema.name or "data"))
        self._keyed = {name for key in schema.unique_keys for name in key}
        self._keyed |= {name for key in schema.foreign_keys for name in key.columns}
        self.caveats: list[Finding] = []

    def _text(self, node: exp.Expr) -> str:
        return node.sql(self._dialect, normalize_functions="lower", comments=False)

    def statements(self) -> Iterator[str]:
        """Yield the statements. sqlglot's own layout would indent the line breaks in names."""
        schema, dialect = self._schema, self._dialect
        elements = [
            *map(self._column, schema),
            *self._keys(),
            *filter(None, map(self._rule, schema.rules)),
        ]
        lines = ",\n".join(f"  {self._text(element)}" for element in elements)
        comment = self._comment(schema)
        tail = "".join(f" {self._text(node)}" for node in comment)
        yield f"CREATE TABLE {self._text(self._table)} (\n{lines}\n){tail}"
        for owner in (schema, *schema) if dialect in _COMMENT_ON else ():
            if owner.description and "\0" not in owner.description:
                column = exp.Column(this=_name(owner.name), table=self._table.this.copy())
                kind, this = ("TABLE", self._table) if owner is schema else ("COLUMN", column)
                text = exp.Literal.string(owner.description)
                yield self._text(exp.Comment(this=this.copy(), kind=kind, expression=text))

    def _comment(self, owner: Schema | ColumnSchema) -> list[exp.Expr]:
        text = exp.Literal.string(owner.description)
        if not owner.description or self._dialect not in _INLINE_COMMENTS:
            return []
        if self._dialect == "bigquery":
            return [
                exp.Properties(expressions=[exp.Property(this=exp.var("description"), value=text)])
            ]
        return [exp.CommentColumnConstraint(this=text)]

    def _is_nested(self, column: ColumnSchema) -> bool:
        return column.is_list or column.dtype in (dtypes.struct, dtypes.unknown)

    def _type(self, column: ColumnSchema) -> exp.DataType:
        dialect, dims = self._dialect, column.shape.list_dims
        if dims and (dialect not in engines.WITH_LISTS or (dims[1:] and dialect == "bigquery")):
            return engines.type_for(dtypes.unknown, dialect)
        kind = engines.type_for(column.dtype, dialect)
        if column.fields and dialect in engines.WITH_STRUCTS:
            fields = [exp.ColumnDef(this=_name(f.name), kind=self._type(f)) for f in column.fields]
            kind = exp.DataType(this=exp.DataType.Type.STRUCT, expressions=fields, nested=True)
        longest = column.max_string_length
        if dialect == "mysql" and (column.unique or column.name in self._keyed):
            longest = longest or 255  # It puts no key on TEXT.
        if (
            column.dtype == dtypes.string
            and dialect not in ("duckdb", "sqlite")
            and 0 < (longest or 0) <= 8000
        ):
            kind = exp.DataType.build(f"VARCHAR({longest})")
        for dim in reversed(dims):
            is_sized = dialect == "duckdb" and dim.is_fixed and 0 < dim.min <= 100_000
            sizes = [exp.Literal.number(dim.min)] if is_sized else None
            kind = exp.DataType(
                this=exp.DataType.Type.ARRAY, expressions=[kind], nested=True, values=sizes
            )
        return kind

    def _column(self, column: ColumnSchema) -> exp.ColumnDef:
        kind, constraints = self._type(column), list[exp.Expr]()
        if not column.nullable and not (column.is_list and self._dialect == "bigquery"):
            constraints.append(exp.NotNullColumnConstraint())
        if column.unique and self._can_be_key((column.name,)):
            constraints.append(exp.UniqueColumnConstraint())
        if self._dialect in engines.WITH_CHECKS and (tests := list(self._tests(column, kind))):
            constraints.append(exp.CheckColumnConstraint(this=exp.and_(*tests)))
        listed = [
            exp.ColumnConstraint(kind=node) for node in (*constraints, *self._comment(column))
        ]
        return exp.ColumnDef(this=_name(column.name), kind=kind, constraints=listed)

    def _tests(self, column: ColumnSchema, kind: exp.DataType) -> Iterator[exp.Expr]:
        """Yield the conditions on a column's values. Each passes a null, as ours do."""
        this, dialect = exp.Column(this=_name(column.name)), self._dialect
        low, high = None, None
        if column.is_list and dialect == "duckdb" and not kind.args.get("values"):
            low, high = column.shape[1].min or None, column.shape[1].max
        elif column.dtype == dtypes.string and not column.is_list:
            low, high = (
                column.min_string_length,
                None if kind.expressions else column.max_string_length,
            )
        for sign, count in ((exp.GTE, low), (exp.LTE, high)):
            if count is not None:
                yield sign(this=exp.Length(this=this.copy()), expression=exp.Literal.number(count))
        if self._is_nested(column):
            return
        is_nan = None
        if column.dtype.is_float and dialect in engines.WITH_NAN:
            is_nan = exp.IsNan(this=this.copy()) if dialect == "duckdb" else this.eq("NaN")
            yield from [] if column.allow_nan else [exp.not_(is_nan)]
        for test in self._value_tests(column, this):
            spares_nan = is_nan and column.allow_nan and not isinstance(test, exp.GTE)
            yield exp.or_(test, is_nan) if spares_nan and is_nan else test
        if column.pattern is not None and column.dtype == dtypes.string:
            search = to_search(column.pattern)
            if dialect == "duckdb" and "\0" not in column.pattern:
                yield exp.RegexpFullMatch(
                    this=this.copy(), expression=exp.Literal.string(column.pattern)
                )
            elif dialect == "postgres" and search:
                yield exp.RegexpLike(this=this.copy(), expression=exp.Literal.string(search))

    def _value_tests(self, column: ColumnSchema, this: exp.Column) -> Iterator[exp.Expr]:
        for test, bound in ((exp.GTE, column.min), (exp.LTE, column.max)):
            if (column.dtype.is_numeric or column.dtype.is_temporal) and (
                literal := self._literal(bound, column)
            ):
                yield test(this=this.copy(), expression=literal)
        values = [self._literal(value, column) for value in column.allowed_values or ()]
        if values and all(values):
            if column.dtype == dtypes.float32:  # A check rounds them to the column's width.
                kind = engines.type_for(column.dtype, self._dialect)
                values = [exp.Cast(this=value, to=kind.copy()) for value in values]
            yield exp.In(this=this.copy(), expressions=values)

    def _literal(self, value: Any, column: ColumnSchema) -> exp.Expr | None:
        """Return a value in SQL, unless it has no spelling that compares as ours does."""
        if value is None or kind_of(value) in ("binary", "duration"):
            return None
        if isinstance(value, bool):
            return exp.Boolean(this=value)
        if isinstance(value, str):
            return None if "\0" in value else exp.Literal.string(value)
        if isinstance(value, int | float | Decimal):
            if not Decimal(value).is_finite():
                return None
            is_decimal = self._dialect == "duckdb" and 0 < (column.dtype.precision or 0) <= 38
            if is_decimal and abs(value) >= 10 ** (38 - (column.dtype.scale or 0)):
                return None  # DuckDB has no type to compare them in, and would refuse every row.
            text = f"{value:f}" if isinstance(value, Decimal) else repr(value)
            # Without an exponent it is a decimal, which may be rounded to the column's width.
            is_exact = re.fullmatch(r"-?\d{1,7}(\.0)?", text)
            is_short = column.dtype == dtypes.float64 and len(text) <= 15
            if column.dtype.is_float and not ("e" in text or is_exact or is_short):
                text += "e0"
            number = exp.Literal(this=text.lstrip("-"), is_string=False)
            return exp.Neg(this=number) if text[0] == "-" else number
        # SQLite compares times as text, and a time without an offset is in the session's zone.
        if self._dialect == "sqlite" or bool(column.dtype.zone) != (
            kind_of(value) == "zoned timestamp"
        ):
            return None
        return exp.Literal.string(format_value(value).replace("T", " "))

    def _can_be_key(self, names: tuple[str, ...]) -> bool:
        columns = [self._schema.get(name) for name in names]
        return self._dialect in engines.WITH_KEYS and all(
            column and self._is_indexed(column) for column in columns
        )

    def _is_indexed(self, column: ColumnSchema) -> bool:
        is_long = column.dtype == dtypes.binary or (column.max_string_length or 0) > 768
        if is_long and self._dialect == "mysql":  # Its keys hold at most 3,072 bytes.
            return False
        return not self._is_nested(column) and "duration" not in column.dtype.name

    def _keys(self) -> Iterator[exp.Expr]:
        for names in filter(self._can_be_key, self._schema.unique_keys):
            yield exp.UniqueColumnConstraint(this=exp.Schema(expressions=list(map(_name, names))))
        for key in self._schema.foreign_keys:
            if self._can_be_key(key.columns) and all(key.references):
                other = exp.Table(this=_name(key.table))
                target = exp.Schema(this=other, expressions=list(map(_name, key.references)))
                yield exp.ForeignKey(
                    expressions=list(map(_name, key.columns)), reference=exp.Reference(this=target)
                )

    def _rule(self, rule: Rule) -> exp.Constraint | None:
        if rule.each_row is None or self._dialect not in engines.WITH_CHECKS:
            return None
        constraint = CustomRule(self._schema, rule)
        try:
            test, where, _ = constraint.compiled()
            condition = sqlglot.parse_one(sql.one_line(rule.each_row), read=engines.DEFAULT)
            if rule.where is not None:
                chosen = sqlglot.parse_one(sql.one_line(rule.where), read=engines.DEFAULT)
                condition = exp.Case().when(chosen, condition).else_(exp.true())
            for identifier in condition.find_all(exp.Identifier):
                identifier.set("quoted", True)
            condition.sql(self._dialect, unsupported_level=ErrorLevel.RAISE)
            if any(map(self._misreads_times, condition.find_all(exp.Add, exp.Sub))):
                return None
        except (RuleError, SqlglotError, sql.ExpressionError):
            return None
        columns = [self._schema[name] for name in constraint.columns]
        is_alike = self._dialect == engines.DEFAULT or (
            all(is_portable(node, self._dialect) for node in condition.walk())
            and not any(
                self._is_nested(c) or (c.dtype.is_temporal and self._dialect == "sqlite")
                for c in columns
            )
        )
        is_typed = all(column.dtype != dtypes.unknown for column in columns)
        if not (is_alike and is_typed) or test.uses_now or (where and where.uses_now):
            return None
        for name, how in self._differences(condition, columns):
            message = f"in the export, the rule `{rule.name}` {how}"
            self.caveats.append(lost(name, message, rule._origin.locate()))
        check = exp.CheckColumnConstraint(this=condition)
        return exp.Constraint(this=_name(rule.name), expressions=[check])

    def _misreads_times(self, node: exp.Expr) -> bool:
        """Return whether a sum is MySQL's of times as numbers, or adds a BIGINT to a date."""
        sides = [side.unnest() for side in (node.this, node.expression)]
        types = [
            compile_expression(side.sql(engines.DEFAULT), self._schema).type.arrow
            for side in sides
            if not side.is_number and not isinstance(side, exp.Interval | exp.Null)
        ]
        is_refused = self._dialect == "mysql" or any(map(pa.types.is_integer, types))
        return is_refused and any(map(pa.types.is_temporal, types))

    def _differences(
        self, condition: exp.Expr, columns: list[ColumnSchema]
    ) -> Iterator[tuple[str, str]]:
        """Yield each way in which the database computes a rule otherwise, with its column."""
        sums = condition.find_all(exp.Add, exp.Sub, exp.Mul, exp.Neg, exp.Abs)
        summed = {name.name for node in sums for name in node.find_all(exp.Identifier)}
        for column in columns:
            name, found = column.name, column.dtype
            if found.is_float and column.allow_nan and self._dialect in engines.WITH_NAN:
                yield name, f"takes a NaN in `{name}` as above every number"
            is_narrow = found.is_integer and found != dtypes.int64 and self._dialect != "sqlite"
            if is_narrow and name in summed:
                yield name, f"may overflow, since it computes in the type of `{name}`"
        if condition.find(exp.ArrayContains):
            yield "", "may fail a row that looks for a null in an empty list"
