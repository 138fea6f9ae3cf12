"""Reading a `CHECK`: as facts of its column where it is plain, and else as a rule."""

import copy
import re
from decimal import Decimal
from typing import Any

import numpy as np
from sqlglot import ErrorLevel, UnsupportedError, exp

from merlin_schema import dtypes, sql
from merlin_schema.dialects.foreign.drafts import Draft
from merlin_schema.dialects.foreign.patterns import from_search
from merlin_schema.dialects.foreign.sql.engines import DEFAULT, WITH_NAN, dtype_of, sizes_of
from merlin_schema.dialects.source import quoted

# What means the same in every dialect, by sqlglot's keys.
_PORTABLE = {"and", "or", "not", "paren", "eq", "neq", "lt", "lte", "gt", "gte", "is", "in"}
_PORTABLE |= {"between", "add", "sub", "mul", "neg", "mod", "case", "if", "coalesce", "nullif"}
_PORTABLE |= {"abs", "lower", "upper", "trim", "column", "identifier", "literal", "null"}
_PORTABLE |= {"boolean", "nullsafeeq", "nullsafeneq", "datatype", "datatypeparam"}
_DOT = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]\\])*+\]|(\.)", re.DOTALL)
_ENDS = {"gte": "min", "lte": "max", "gt": "min", "lt": "max"}


def is_portable(node: exp.Expr, dialect: str) -> bool:
    """Return whether an operation means in this dialect what it does in our expressions."""
    if isinstance(node, exp.Like | exp.ILike):  # Others escape with `\`, or ignore case.
        pattern = node.expression
        return dialect == "postgres" and pattern.is_string and "\\" not in pattern.name
    if isinstance(node, exp.Length):
        return not (node.args.get("binary") and dialect == "mysql")  # There it counts bytes.
    if isinstance(node, exp.Cast):
        return node.this.is_string and dialect != "sqlite"
    return node.key in _PORTABLE


class Check:
    """A condition on a table, with the casts and arrays that pg_dump writes made plain."""

    def __init__(self, condition: exp.Expr, table: Draft, dialect: str) -> None:
        self._table, self._dialect = table, dialect
        root = exp.Paren(this=condition.copy())
        for node in reversed(list(root.this.walk())):  # Children first.
            node.pop_comments()
            if (plain := self._plain(node)) is not node:
                node.replace(plain)
        self._condition = root.unnest()

    def _column(self, node: exp.Expr) -> Draft | None:
        is_plain = isinstance(node, exp.Column) and not node.table
        return self._table.find(node.name) if is_plain else None

    def _is_float(self, node: exp.Expr) -> bool:
        return (column := self._column(node)) is not None and column.dtype.is_float

    def _plain(self, node: exp.Expr) -> exp.Expr:
        inner: exp.Expr = node.this
        if column := self._column(node):
            return exp.column(column.name, quoted=sql.quoted(column.name) != column.name)
        if isinstance(node, exp.Introducer):
            return exp.Literal.string(node.expression.name) if node.expression.is_string else node
        if isinstance(node, exp.National | exp.RawString):
            return exp.Literal.string(node.name)
        if isinstance(node, exp.Paren) and (
            inner.is_number or inner.key in ("column", "literal", "array", "paren")
        ):
            return inner
        if isinstance(node, exp.Cast) and self._dialect == "postgres":
            return self._without_cast(node)
        if isinstance(node, exp.EQ | exp.NEQ):
            other = node.expression
            text = other.this if isinstance(other, exp.Cast) else other
            if text.is_string and text.name == "NaN" and self._is_float(inner):  # It equals itself.
                return (
                    exp.IsNan(this=inner)
                    if node.key == "eq"
                    else exp.Not(this=exp.IsNan(this=inner))
                )
            word = "all" if isinstance(node, exp.NEQ) else "any"
            listed = other.find(exp.Array) if word in (other.key, other.name.lower()) else None
            if listed and listed.parent is other:
                test = exp.In(this=inner, expressions=listed.expressions)
                return test if word == "any" else exp.Not(this=test)
        return node

    def _without_cast(self, node: exp.Cast) -> exp.Expr:
        inner, column = node.this, self._column(node.this)
        if isinstance(inner, exp.Array):
            return inner if node.to.sql().upper() == "ARRAY<TEXT>" else node
        found = dtype_of(node.to, self._dialect)
        if sizes_of(node.to):
            return node
        if found == dtypes.string:
            return inner if inner.is_string or (column and column.dtype == found) else node
        if node.to.is_type("decimal") or (found and found.is_numeric):
            text = inner.name if inner.is_string else inner.sql()
            number = r"-?\d+" if found and found.is_integer else r"-?\d+(\.\d+)?"
            if re.fullmatch(number, text):
                return exp.Literal.number(text)
        return node

    def state(self, name: str, text: str, at: int) -> None:
        """Add it to the table. One that a person named stays a rule, with that name."""
        table = re.escape(self._table.facts["name"])
        # How PostgreSQL, MySQL and SQL Server name a check that was given no name.
        is_nameless = re.fullmatch(rf"(?i)|{table}_(.+_check\d*|chk_\d+)|CK__.+__\w{{8,16}}", name)
        named = (self._column(node) for node in self._condition.find_all(exp.Column))
        columns = list(dict.fromkeys(column.name for column in named if column))
        if any(re.search(r"\\[wWsS]|\[:", self._search(n) or "") for n in self._condition.walk()):
            self._differs(text, "its classes of characters hold only ASCII", at)
        if is_nameless and len(columns) == 1 and self._state_facts(at):
            return
        try:
            rule = self._rule()
        except (ValueError, UnsupportedError) as error:
            self._table.leave_unevaluated(text, at, str(error))
        else:
            self._table.add_rule(name or "_".join([*columns[:1], "check"]), text, at, each_row=rule)
            for column in filter(None, map(self._table.find, columns)):
                has_nan = column.dtype.is_float and column.facts.get("allow_nan", True)
                if has_nan and self._dialect in WITH_NAN:
                    how = f"a NaN in {quoted(column.name)} is not above every number"
                    self._differs(text, how, at)

    def _differs(self, text: str, how: str, at: int) -> None:
        fault = f"{quoted(text)} is kept, but unlike in {self._dialect}, {how}"
        self._table.source.note("convert.lost", fault, "", at)

    def _rule(self) -> str:
        condition = exp.Paren(this=self._condition.copy())
        for node in list(condition.walk()) if self._dialect != DEFAULT else ():
            if search := self._search(node):
                if (pattern := from_search(search)) is None:
                    raise ValueError("RE2 does not take its pattern")
                node.replace(
                    exp.RegexpFullMatch(this=node.this, expression=exp.Literal.string(pattern))
                )
            elif not (isinstance(node, exp.IsNan) or is_portable(node, self._dialect)):
                part = node.sql(self._dialect, normalize_functions=False)
                raise ValueError(f"rules lack `{part}`, or may compute it differently")
        return str(
            condition.this.sql(
                DEFAULT, normalize_functions="lower", unsupported_level=ErrorLevel.RAISE
            )
        )

    def _search(self, node: exp.Expr) -> str | None:
        """Return the pattern of PostgreSQL's `~`, unless RE2 reads an escape in it otherwise."""
        is_search = isinstance(node, exp.RegexpLike) and self._dialect == "postgres"
        pattern = node.expression.name if is_search and node.expression.is_string else None
        if pattern is None or re.search(r"\\[bB]", pattern) or node.args.get("flag"):
            return None
        return _DOT.sub(lambda m: r"(?:.|\n)" if m[1] else m[0], pattern)  # There `.` is anything.

    def _state_facts(self, at: int) -> bool:
        """State the condition as facts, if each part of it is one."""
        first = self._condition.find(exp.Column)
        if (column := self._column(first) if first else None) is None:
            return False
        trial = copy.copy(column)
        trial.facts, trial.places = dict(column.facts), dict(column.places)
        parts = (
            self._condition.flatten() if isinstance(self._condition, exp.And) else [self._condition]
        )
        try:
            if not all(self._state_fact(part.unnest(), trial, at) for part in parts):
                return False
        except (TypeError, ValueError, ArithmeticError):
            return False
        column.facts, column.places, column.lengths = trial.facts, trial.places, trial.lengths
        return True

    def _state_fact(self, node: exp.Expr, column: Draft, at: int) -> bool:
        if isinstance(node, exp.Not) and _is_nan_test(node.this.unnest()):
            column.state("allow_nan", False, at)
            return column.dtype.is_float
        spares_nan = isinstance(node, exp.Or) and _is_nan_test(node.expression.unnest())
        node = node.this.unnest() if spares_nan else node
        subject, ends = node.this, {_ENDS.get(node.key): node.expression}
        if isinstance(node, exp.Between):
            ends = {"min": node.args["low"], "max": node.args["high"]}
        if node.args.get("negate") or node.args.get("symmetric"):
            return False
        if isinstance(subject, exp.Length) and self._column(subject.this) and None not in ends:
            is_known = node.key not in ("gt", "lt") and is_portable(subject, self._dialect)
            return is_known and all(_state_length(column, *end, at) for end in ends.items())
        if not (isinstance(subject, exp.Column) and self._column(subject) and column.is_single):
            return False
        if isinstance(node, exp.In) and node.expressions:
            column.allow([self._value(item, column) for item in node.expressions], at)
        elif isinstance(node, exp.RegexpFullMatch) or self._search(node):
            pattern = self._value(node.expression, column)
            pattern = from_search(search) if (search := self._search(node)) else pattern
            is_free = "pattern" not in column.facts and not node.args.get("options")
            column.state("pattern", pattern, at)
            return is_free and pattern is not None
        elif None in ends or (node.key in ("gt", "lt") and not column.dtype.is_integer):
            return False
        else:
            for end, value in ends.items():
                column.bound(
                    str(end), self._value(value, column), at, exclusive=node.key in ("gt", "lt")
                )
        if (
            column.dtype.is_float
            and self._dialect in WITH_NAN
            and ends.keys() != {"min"}
            and not spares_nan
        ):
            column.state("allow_nan", False, at)
        return True

    def _value(self, node: exp.Expr, column: Draft) -> Any:
        """Return a literal of the column's type, or raise `TypeError`."""
        dtype = column.dtype
        if (
            isinstance(node, exp.Cast)
            and dtype == dtypes.float32
            and isinstance(node.parent, exp.In)
        ):
            node = node.this if node.to.is_type("float") else node
        if isinstance(node, exp.Cast) and dtype.is_temporal:
            found = dtype_of(node.to, self._dialect)
            node = node.this if found and found.element_type is dtype.element_type else node
        if isinstance(node, exp.Boolean) and dtype == dtypes.boolean:
            return node.this
        if node.is_string and (dtype == dtypes.string or dtype.is_temporal):
            return node.name
        if not (node.is_number and dtype.is_numeric):
            raise TypeError("it is no literal of the column's type")
        number = Decimal(text := node.sql())
        is_bound = node.find_ancestor(exp.In) is None and "e" not in text.lower()
        if dtype == dtypes.float32 and self._dialect == DEFAULT and is_bound:
            return float(np.float32(number))  # DuckDB compares at the column's width.
        return int(number) if text.lstrip("-").isdigit() else number


def _is_nan_test(node: exp.Expr) -> bool:
    return isinstance(node, exp.IsNan) and isinstance(node.this, exp.Column)


def _state_length(column: Draft, end: str | None, value: exp.Expr, at: int) -> bool:
    count = int(value.sql())
    if column.lengths:
        (low, high), *inner = column.lengths
        tighter = (
            (max(low, count), high)
            if end == "min"
            else (low, count if high is None else min(high, count))
        )
        column.lengths = [tighter, *inner]
    else:
        column.state(f"{end}_string_length", count, at)
    return count >= 0 and bool(column.lengths or column.dtype == dtypes.string)
