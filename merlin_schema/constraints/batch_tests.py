"""The tests that constraints compile to, and their shared kernels. Numbers may be on a GPU."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import to_numpy
from merlin_schema.arrays.column import Array, Lists, Strings, namespace_of
from merlin_schema.model.dtype import DType, ElementType, integer_limits
from merlin_schema.model.shapes import Dimension


class FoundType(NamedTuple):
    """The type that a column has in the data. Arrow's null type, `all_null`, meets any dtype."""

    dtype: DType
    dims: Sequence[Dimension]
    all_null: bool


class ValueTest(NamedTuple):
    """One rule, compiled for single values of one type.

    Attributes:
        rule: The rule's ID.
        failing: Gives which of some values fail, or None if none does. Nulls are disregarded.
        holds_between: Gives whether the rule holds for NaN and for all stored numbers from a
            least to a greatest. That is how statistics prove it.
        span: Stored numbers from the first of these to the second surely pass.
        passes: Gives True only for one stored number, `str` or `bytes` that passes. This and
            `span` are shortcuts for single records, which otherwise go through `failing`.
    """

    rule: str
    failing: Callable[[Any], Array | None]
    holds_between: Callable[[Any, Any], bool] = lambda low, high: False
    span: tuple[Any, Any] | None = None
    passes: Callable[[Any], bool] | None = None


class ListTest(NamedTuple):
    """One rule, compiled for a column's lists.

    Attributes:
        rule: The rule's ID.
        failing: Gives which lists fail, or None if none does. Null lists are disregarded.
        show: Gives the example for a failing position.
        level: The level of lists that it tests, the outermost being 0. By default, every one.
        of_items: Whether `failing` marks the lists' items, and not the lists.
        holds_without_nulls: Whether statistics that rule out nulls prove it. No others do.
        passes: Gives True only for a Python list that passes. It is a shortcut for single records.
    """

    rule: str
    failing: Callable[[Lists], Array | None]
    show: Callable[[Lists, int], str]
    level: int | None = None
    of_items: bool = False
    holds_without_nulls: bool = False
    passes: Callable[[list[Any]], bool] = lambda items: False


def is_comparable(dtype: DType) -> bool:
    """Return whether a check can compare data of this type with values."""
    return dtype.element_type not in (ElementType.Struct, ElementType.Unknown)


def unless_type_proves(test: ValueTest, found: DType) -> ValueTest | None:
    """Return a test on numbers or times, or None if every value of this type passes it."""
    if found.is_integer:
        span = integer_limits(found)
    elif found.element_type is ElementType.Decimal:
        most = 10 ** (found.precision or 0) - 1
        span = -most, most
    else:
        span = storage_span(np.dtype(np.int64) if found.is_temporal else found.to_numpy)
    return None if test.holds_between(*span) else test


def storage_span(storage: np.dtype[Any]) -> tuple[Any, Any]:
    """Return the least and the greatest number that an array of this type can hold."""
    if storage.kind in "iu":
        limits = np.iinfo(storage)
        return limits.min, limits.max
    return (0, 1) if storage.kind == "b" else (-math.inf, math.inf)


def as_numbers(values: Array) -> Array:
    """Return bools as 0 and 1, and other values as they are."""
    return values.view(np.uint8) if values.dtype.kind == "b" else values


def beyond(values: Array, side: int, limit: Any) -> Array | None:
    """Return which values are below `limit` (side -1) or above it (1), or None if none is."""
    values = as_numbers(values)
    extreme = values.max() if side > 0 else values.min()
    extreme = extreme if values.dtype == object else extreme.item()
    if extreme <= limit if side > 0 else extreme >= limit:
        return None
    low, high = storage_span(values.dtype)
    if not low <= limit <= high:
        return namespace_of(values).ones(len(values), bool)
    limit = limit if values.dtype == object else values.dtype.type(limit)
    return values > limit if side > 0 else values < limit


def string_test(
    rule: str, fails: Callable[[pa.Array], Array], passes: Callable[[Any], bool] | None = None
) -> ValueTest:
    """Return a test on strings or binary values. A dictionary's entries are tested once each."""

    def failing(column: Strings) -> Array | None:
        mask = fails(column.strings)
        return column.spread(mask) if mask.any() else None

    return ValueTest(rule, failing, passes=passes)


def each_distinct(fails: Callable[[bytes], bool], strings: pa.Array) -> Array:
    """Return `fails` of each string, calling it once for each distinct one."""
    encoded = strings.cast(pa.large_binary()).dictionary_encode()
    verdicts = np.array([*map(fails, encoded.dictionary.to_pylist()), False])
    return verdicts[to_numpy(encoded.indices)]


def outside_span(lengths: Array, low: int, high: int | None) -> Array:
    """Return which lengths are outside an inclusive range."""
    lengths = lengths.astype("int64")
    return lengths < low if high is None else (lengths < low) | (lengths > high)
