"""The typed tree. Its nodes are immutable, and can be compared, hashed and pickled."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.column import Array, Column, Numbers, Strings
from merlin_schema.arrays.devices import common_namespace
from merlin_schema.arrays.selection import take
from merlin_schema.expressions.function import Function
from merlin_schema.expressions.ranges import Range, monotone
from merlin_schema.expressions.types import EXACT, SCALARS, TIMESTAMPTZ, ValueType
from merlin_schema.expressions.values import (
    Computed,
    both,
    column_of,
    either,
    read_as,
    settled,
    stored_as,
    stretched,
    together,
    values_of,
)
from merlin_schema.sql import ExpressionError

Instant = datetime.datetime | None
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


@dataclass(frozen=True)
class Constant:
    """A literal, or what a call on literals gave. `value` is as `column_of` takes it."""

    type: ValueType
    value: Any

    @cached_property
    def _computed(self) -> Computed:
        return Computed(column_of(self.type, [self.value]))

    def compute(self, columns: Mapping[str, Column], now: Instant) -> Computed:
        """Return the value as a column of length 1."""
        return self._computed

    def range(self, ranges: Mapping[str, Range], now: Instant) -> Range:
        """Return the range that holds just the value."""
        is_nan = self.value != self.value
        end = None if is_nan else self.value
        return Range(self.type, end, end, self.value is None, is_nan)


@dataclass(frozen=True)
class Input:
    """A column, or in a table rule an aggregate's result."""

    type: ValueType
    name: str

    def compute(self, columns: Mapping[str, Column], now: Instant) -> Computed:
        """Return the column."""
        try:
            return Computed(read_as(self.type, columns[self.name]))
        except TypeError as error:
            raise TypeError(f"{self.name!r} {error}") from None

    def range(self, ranges: Mapping[str, Range], now: Instant) -> Range:
        """Return the column's range, in the type that it is read as."""
        given = ranges.get(self.name) or Range.whole(self.type)
        if given.low is None:
            return replace(given, type=self.type, null=given.null or not given.nan)
        if self.type.kind == "float" and given.type.kind in ("float", "integer"):
            ends: Any = read_as(self.type, column_of(given.type, [given.low, given.high]))
            low, high = values_of(ends)
            return Range(self.type, low, high, given.null, given.nan)
        if given.type.kind != self.type.kind:
            return Range.whole(self.type, given.null)
        return replace(given, type=self.type)


@dataclass(frozen=True)
class Now:
    """`now()`. A time without a zone is taken as UTC."""

    type: ValueType = TIMESTAMPTZ

    def at(self, now: datetime.datetime) -> Constant:
        """Return what it is at an instant."""
        elapsed = now.replace(tzinfo=now.tzinfo or datetime.UTC) - _EPOCH
        return Constant(self.type, Fraction(elapsed // datetime.timedelta.resolution, 10**6))

    def compute(self, columns: Mapping[str, Column], now: Instant) -> Computed:
        """Return the instant as a column of length 1."""
        if now is None:
            raise ValueError("the expression calls now(), so it needs `now`")
        return self.at(now).compute(columns, now)

    def range(self, ranges: Mapping[str, Range], now: Instant) -> Range:
        """Return the range that holds just the instant, if that is known."""
        return self.at(now).range(ranges, now) if now else Range.whole(self.type, null=False)


@dataclass(frozen=True)
class Call:
    """A function or an operator, applied to its arguments.

    Attributes:
        constants: The values of the arguments that must be literals.
        is_lenient: A row for which this call itself fails is null instead, as in `TRY_CAST`.
    """

    type: ValueType
    function: Function
    arguments: tuple["Tree", ...]
    constants: tuple[Any, ...] = ()
    is_lenient: bool = False

    def compute(self, columns: Mapping[str, Column], now: Instant) -> Computed:
        """Return the result for each row. Every branch is computed, and failures are masks."""
        return self.apply(*[argument.compute(columns, now) for argument in self.arguments])

    def apply(self, *arguments: Computed) -> Computed:
        """Return the result for arguments that are computed already."""
        given = together(arguments, self.function.on_host)
        if self.function.sees_nulls:
            column, failed = self.function.kernel(self.type, *given, *self.constants)
            column = stretched(column, max(len(each.column) for each in given))
            return settled(column, column.validity, failed)
        column, failed = self._run([each.column for each in given])
        validity = both(*(each.column.validity for each in given))
        failed = None if failed is None else both(failed, validity)
        if column.validity is not validity:
            validity = both(validity, column.validity)
        if self.is_lenient and failed is not None:
            validity, failed = both(validity, ~failed), None
        return settled(column, validity, either(failed, *(each.failed for each in given)))

    def _run(self, columns: list[Any]) -> Computed:
        """Run the kernel, on just a dictionary's strings if all other arguments are scalars."""
        coded, *others = [column for column in columns if len(column) > 1] or [None]
        codes = coded.codes if isinstance(coded, Strings) and not others else None
        # Lists are left out, since a null row's must be empty.
        if codes is not None and 1 < len(coded.strings) <= len(codes) and not self.type.item:
            entries = from_arrow(coded.strings)
            column, failed = self._run([entries if c is coded else c for c in columns])
            if isinstance(column, Numbers) and column.validity is None:
                column = Numbers(column.dtype, _spread(column.values, coded))
            else:
                column = take(column, codes)
            return Computed(column, None if failed is None else coded.spread(failed))
        result = self.function.kernel(self.type, *columns, *self.constants)
        return result if isinstance(result, Computed) else Computed(result)

    def range(self, ranges: Mapping[str, Range], now: Instant) -> Range:
        """Return the range of the result."""
        given = [argument.range(ranges, now) for argument in self.arguments]
        fails = any(each.fails for each in given)
        if not self.function.sees_nulls:
            if any(each.low is None and not each.nan for each in given):
                return Range(self.type, None, None, null=True, fails=fails)
            # Such as a folder's partition value. Any function can simply be run on it.
            if self.type.kind in SCALARS and all(each.low == each.high for each in given):
                return monotone(self, *given)
        found = self.function.range(replace(self, is_lenient=False), *given)
        return Range.whole(self.type, True, fails) if self.is_lenient and found.fails else found


def _spread(per_string: Array, column: Strings) -> Array:
    """Return each row's result. Comparing the codes with a few is faster than looking them up."""
    if per_string.dtype == bool:
        for verdict in (True, False):
            if 0 < len(codes := np.flatnonzero(per_string == verdict)) <= 4:
                is_among = either(*(column.codes == int(code) for code in codes))
                return is_among if verdict else ~is_among
    return column.spread(per_string)


Tree = Constant | Input | Now | Call


@dataclass(frozen=True)
class Aggregate:
    """An aggregate call in a table rule.

    Attributes:
        name: Its text, such as `avg(clicked)`. Its result is the column of this name.
        function: `count`, `count distinct`, `count_if`, `sum`, `avg`, `min`, `max` or `stddev`.
        argument: What it aggregates, or None for `count(*)`. Bools come as 0 and 1 to `sum`,
            `avg` and `stddev`.
        type: The type of its result, which may be given in any width, scale or unit.
    """

    name: str
    function: str
    argument: "Expression | None"
    type: ValueType


@dataclass(frozen=True)
class Expression:
    """A compiled expression. `compile_expression` makes one.

    Attributes:
        columns: The columns that it names, also inside aggregates, in the order of first use.
        aggregates: In a table rule, the distinct aggregate calls.
        required: The columns that are declared never to be null.
        is_typed: Whether each column's type is known. Only then can it be evaluated.
        uses_now: Whether it calls `now()`, also inside an aggregate.
    """

    text: str
    root: Tree
    columns: tuple[str, ...] = ()
    aggregates: tuple[Aggregate, ...] = ()
    required: tuple[Input, ...] = ()
    is_typed: bool = True
    uses_now: bool = False

    @property
    def type(self) -> ValueType:
        """The type of its values."""
        return self.root.type

    @property
    def nullable(self) -> bool:
        """Whether it may be null, if its columns are null only where they are declared to be."""
        return self.range({c.name: Range.whole(c.type, null=False) for c in self.required}).null

    def evaluate(self, columns: Mapping[str, Column], rows: int, now: Instant = None) -> Computed:
        """Return its value in each row, in the dtype of `type`, and the rows that failed.

        A table rule takes each aggregate's results by its name, with one row for each group.
        The result may be on the host though some columns are on a device.
        """
        if not self.is_typed:
            message = "the type of a column is not known"
            raise ExpressionError(message, "declare its dtype", self.text, 0, len(self.text))
        if not rows or self.type.kind == "null":
            return Computed(from_arrow(pa.nulls(rows, self.type.arrow)))
        with np.errstate(all="ignore"):
            result = self.root.compute(columns, now)
            if self.type.kind in EXACT:
                result = stored_as(self.type.dtype, result)
        if len(result.column) == rows:
            return result
        column = stretched(result.column, rows)
        everywhere = common_namespace([column]).ones(rows, bool)
        return Computed(column, None if result.failed is None else everywhere)

    def range(self, ranges: Mapping[str, Range], now: Instant = None) -> Range:
        """Return all that its values may be. A column without a range may hold anything."""
        if not self.is_typed:
            return Range.whole(self.type, fails=True)
        with np.errstate(all="ignore"):
            return self.root.range(ranges, now)
