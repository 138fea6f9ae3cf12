"""What values an expression can have, given the ranges of its columns.

Most functions are monotone in each argument on either side of 0. Their range comes from running
their own kernel on the arguments' ends, so it cannot disagree with how rows are computed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any, Protocol

import numpy as np

from merlin_schema.expressions.types import EXACT, SCALARS, TEXTS, ValueType, scalar_type
from merlin_schema.expressions.values import Computed, column_of, real_value, values_of
from merlin_schema.model.dtype import DType

_FAILED = object()
# Beyond all that a column can store. No UTF-8 text has the byte 0xff.
_ENDS: dict[str, tuple[Any, Any]] = {
    **dict.fromkeys(EXACT, (-(2**64), 2**64)),
    **dict.fromkeys(TEXTS, (b"", b"\xff")),
    "integer": (-(10**38), 10**38),
    "decimal": (-(10**180), 10**180),
    "float": (-math.inf, math.inf),
    "null": (None, None),
}


@dataclass(frozen=True)
class Range:
    """All that some values may be.

    Attributes:
        low: No value is less. Times are in seconds, and text is bytes. It is None if each value
            is null or NaN.
        high: No value is greater.
        null: Whether a value may be null.
        nan: Whether a value may be NaN.
        fails: Whether a row may be impossible to compute.
    """

    type: ValueType
    low: Any
    high: Any
    null: bool = False
    nan: bool = False
    fails: bool = False

    @classmethod
    def whole(cls, of: ValueType, null: bool = True, fails: bool = False) -> "Range":
        """Return the range of any values of a type."""
        return cls(of, *_ENDS.get(of.kind, (False, True)), null, of.kind == "float", fails)

    @classmethod
    def stored(
        cls, dtype: DType, low: Any, high: Any, *, null: bool = True, nan: bool = True
    ) -> "Range":
        """Return the range that statistics give a column of single values.

        `low` and `high` are as `dtype` stores them: times as counts of their unit, and decimals
        without their point. None or NaN is an end that is not known.
        """
        whole = cls.whole(scalar_type(dtype), null)
        if whole.type.kind not in SCALARS or whole.type.kind == "binary":
            return whole
        low, high = (
            widest if end is None or end != end else real_value(dtype, end)
            for end, widest in ((low, whole.low), (high, whole.high))
        )
        return replace(whole, low=low, high=high, nan=nan and whole.nan)

    @classmethod
    def of_nulls(cls) -> "Range":
        """Return the range of a column that is all null."""
        return cls.whole(ValueType("null"))

    def may_be(self, value: Any) -> bool:
        """Return whether a value is within the ends."""
        return self.low is not None and bool(self.low <= value <= self.high)

    @property
    def never_false(self) -> bool:
        """Whether a condition is true or null in every row."""
        return not self.fails and not self.may_be(False)

    @property
    def never_true(self) -> bool:
        """Whether a condition is false or null in every row."""
        return not self.fails and not self.may_be(True)

    @property
    def always_true(self) -> bool:
        """Whether a condition is true in every row."""
        return self.never_false and not self.null

    def corners(self) -> list[Any]:
        """Return the values at which a function may have its extremes."""
        values = list({self.low, self.high} - {None})
        if self.type.kind == "float" and self.may_be(0):
            values += [0.0, -0.0]
        elif self.type.kind in EXACT and self.may_be(0) and 0 not in values:
            values.append(0)
        return values + [math.nan] * self.nan + [None] * self.null + [_FAILED] * self.fails


class Applied(Protocol):
    """A function at one place in an expression."""

    @property
    def type(self) -> ValueType:
        """The type of its result."""

    @property
    def constants(self) -> tuple[Any, ...]:
        """Its arguments that must be literals."""

    def apply(self, *arguments: Computed) -> Computed:
        """Return its result for some arguments."""


RangeRule = Callable[..., Range]  # Of an `Applied`, and the range of each argument.


def monotone(call: Applied, *ranges: Range) -> Range:
    """Return the range of a function that has its extremes at the corners of its arguments."""
    rows = list(product(*(each.corners() for each in ranges)))
    arguments = []
    for each, corners in zip(ranges, zip(*rows, strict=True), strict=True):
        column = column_of(each.type, [None if value is _FAILED else value for value in corners])
        failed = np.array([value is _FAILED for value in corners]) if each.fails else None
        arguments.append(Computed(column, failed))
    column, failed = call.apply(*arguments)
    if failed is not None and call.type.kind != "bool":
        return Range.whole(call.type, any(each.null for each in ranges), fails=True)
    values = values_of(column)
    values = (
        values if failed is None else [v for v, no in zip(values, failed, strict=True) if not no]
    )
    numbers = [value for value in values if value is not None and value == value]
    ends = min(numbers, default=None), max(numbers, default=None)
    return Range(call.type, *ends, None in values, any(v != v for v in values), failed is not None)


def nearly_monotone(call: Applied, *ranges: Range) -> Range:
    """Return the range of a function on floats that is monotone but for its last digits."""
    found = monotone(call, *ranges)
    if found.low is None:
        return found
    storage = call.type.dtype.to_numpy.type
    slack = 16 * float(np.finfo(storage).eps)
    low = float(storage(min(found.low * (1 - slack), found.low * (1 + slack))))
    high = float(storage(max(found.high * (1 - slack), found.high * (1 + slack))))
    largest = float(np.finfo(storage).max)
    return replace(found, low=min(low, largest), high=max(high, -largest))


def pairwise(call: Applied, *ranges: Range) -> Range:
    """Return the range of a monotone function of any number of arguments, which folds them."""
    return reduce(lambda first, second: monotone(call, first, second), ranges)


def within(low: Any = None, high: Any = None, null: bool = False, fails: bool = False) -> RangeRule:
    """Return the rule for a function whose values may be anywhere between fixed ends.

    `null` and `fails` say whether it may give those for arguments that are not null.
    """

    def rule(call: Applied, *ranges: Range) -> Range:
        may_be_null = null or any(each.null for each in ranges)
        whole = Range.whole(call.type, may_be_null, fails or any(each.fails for each in ranges))
        if low is None or not whole.low <= low <= high <= whole.high:
            return whole
        return replace(whole, low=low, high=high)

    return rule
