"""Fixed data of any type. Nothing is drawn at random, so a known failure fails every time."""

import math
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from merlin_conformance.tables import arrow_type, is_list, plain_type, values_of

Types: TypeAlias = Mapping[str, str | pa.DataType]
Values: TypeAlias = Callable[[pa.DataType], pa.Array]

_LENGTHS = (3, 1, 0, 2, 4)
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_DAY = 86_400


def table_of(types: Types, values: Values, rows: int = 12, nulls: bool = True) -> pa.Table:
    """Return columns that go round and round some values, each from another start.

    Each column has a null of its own and one that all share, and lists have a null element.
    """
    columns = {}
    for shift, (name, kind) in enumerate(types.items()):
        kind = arrow_type(kind) if isinstance(kind, str) else kind
        missing = (1 + shift % 3 * 3, 10) if nulls else ()
        columns[name] = _column(kind, values, rows, shift, missing)
    return pa.table(columns)


def ordinary(kind: pa.DataType) -> pa.Array:
    """Return values that arithmetic does not overflow, with repeats, zero and a negative one."""
    if pa.types.is_integer(kind):
        low = -4 if pa.types.is_signed_integer(kind) else 4
        return pa.array([3, 0, 7, 3, low, 2**53 + 1 if kind.bit_width == 64 else 11, 1], kind)
    if pa.types.is_floating(kind):
        return _floats([0.5, 3, 8.25, 0, -0.75, 3, 20.5], kind)
    if pa.types.is_decimal(kind):
        return _decimals([3, 0, 7, 3, -4], kind)
    return extreme(kind)


def extreme(kind: pa.DataType) -> pa.Array:
    """Return the values that are most easily damaged on the way."""
    if pa.types.is_integer(kind):
        limits = np.iinfo(str(kind))
        return pa.array([limits.max, 0, limits.min, min(2**53 + 1, limits.max - 1), 1], kind)
    if pa.types.is_floating(kind):
        floats = np.finfo(f"float{kind.bit_width}")
        return _floats([0.1, math.nan, floats.max, -math.inf, 0, floats.tiny, -2.5], kind)
    if pa.types.is_decimal(kind):
        return _decimals([10**kind.precision - 1, 0, 1 - 10**kind.precision, 1], kind)
    if pa.types.is_temporal(kind):
        return _times(kind)
    if kind == pa.bool_():
        return pa.array([True, False, False, True, True])
    if kind == pa.string():
        return pa.array(["b", "", "a", "größe 価", "b", 'x, "y"\nz', "007"])
    if kind == pa.binary():
        return pa.array([b"b", b"", b"\xff\x00", b"b", b"a"])
    raise ValueError(f"the kit has no values of the type {kind}; give a table of your own")


def without_nulls(table: pa.Table) -> pa.Table:
    """Return the rows that have no null, not even inside a list."""

    def is_whole(value: object) -> bool:
        return all(map(is_whole, value)) if isinstance(value, list | tuple) else value is not None

    rows = zip(*map(values_of, table.columns), strict=True)
    return table.filter(pa.array(map(is_whole, rows), pa.bool_()))


def _column(
    kind: pa.DataType, values: Values, rows: int, shift: int, missing: Collection[int]
) -> pa.Array:
    mask = pa.array([row in missing for row in range(rows)], pa.bool_())
    if pa.types.is_struct(kind):
        fields = [_column(f.type, values, rows, shift + i, missing) for i, f in enumerate(kind)]
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=mask)
    inside = (1,) if missing else ()
    if pa.types.is_fixed_size_list(kind):
        items = _column(kind.value_type, values, rows * kind.list_size, shift, inside)
        return pa.FixedSizeListArray.from_arrays(items, kind.list_size, mask=mask)
    if is_list(kind):
        lengths = [0 if row in missing else _LENGTHS[row % len(_LENGTHS)] for row in range(rows)]
        items = _column(kind.value_type, values, sum(lengths), shift, inside)
        return pa.ListArray.from_arrays([0, *accumulate(lengths)], items, mask=mask)
    pool = values(plain_type(kind))
    places = [None if row in missing else (row + shift) % len(pool) for row in range(rows)]
    return pool.take(pa.array(places, pa.int64()))


def _floats(values: list[Any], kind: pa.DataType) -> pa.Array:
    return pa.array(np.array(values, f"float{kind.bit_width}"))


def _decimals(digits: list[int], kind: pa.DataType) -> pa.Array:
    return pa.array([Decimal(f"{number}e{-kind.scale}") for number in digits], kind)


def _times(kind: pa.DataType) -> pa.Array:
    """Times on both sides of 1970, one of them using its unit's last digit."""
    if kind == pa.date32():
        counts = [19_783, 0, -1, 19_783, 40_000]
    else:
        second = _PER_SECOND[kind.unit]
        large, early = (_DAY - 1, 60) if pa.types.is_time(kind) else (19_783 * _DAY, -_DAY)
        counts = [large * second, 0, early * second, large * second, 3600 * second + 1]
    return pa.array(counts, f"int{kind.bit_width}").view(kind)
