"""Functions on lists and structs."""

import operator
from functools import partial
from typing import Any

import numpy as np

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_arrow, offsets_of, to_numpy
from merlin_schema.arrays.column import (
    Array,
    Column,
    Lists,
    Numbers,
    Strings,
    Structs,
    namespace_of,
)
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.selection import repeat, take
from merlin_schema.expressions import exact
from merlin_schema.expressions.function import function
from merlin_schema.expressions.functions.comparisons import compared
from merlin_schema.expressions.ranges import within
from merlin_schema.expressions.types import (
    BIGINT,
    BOOL,
    DOUBLE,
    HUGEINT,
    NUMBERS,
    SCALARS,
    ValueType,
    number_type,
)
from merlin_schema.expressions.values import (
    Computed,
    both,
    checked,
    flags,
    read_as,
    settled,
    stretched,
    strings_of,
    together,
)
from merlin_schema.near_names import NearNames
from merlin_schema.sql import quoted
from merlin_schema.text import shortened


@function("length", "list", BIGINT, within(0, 2**63 - 1))
def _length(to: ValueType, x: Lists) -> Numbers:
    return Numbers(to.dtype, x.lengths)


def _item_type(x: ValueType, *_: Any, kinds: tuple[str, ...] = ()) -> ValueType:
    item = x.item or x
    if kinds and item.kind not in (*kinds, "null", "unknown"):
        raise ValueError(f"this cannot take a {x}", "")
    return item


def _picked(to: ValueType, items: Column, positions: Array, is_there: Array) -> Column:
    """Return the items at some positions, and null where there is none."""
    if len(items) and is_there.all():
        return take(items, positions)
    if not len(items) or not isinstance(items, Numbers | Strings):
        # A null list must be empty, and a null struct's fields null. Arrow sees to that.
        indices = as_arrow(Numbers(dtypes.int64, positions, is_there))
        return read_as(to, from_arrow(as_arrow(items).take(indices)))
    column = take(items, positions * is_there)
    return settled(column, both(column.validity, is_there), None).column  # type: ignore[no-any-return]


@function("[]", "list integer", _item_type, within(null=True))
def _element(to: ValueType, x: Lists, index: Numbers) -> Column:
    x, at = stretched(x, max(len(x), len(index))), exact.without_nulls(index)
    if (beyond := exact.outside(at, -(2**62), 2**62)) is not None:
        at = at * ~beyond
    at, xp = at.astype(np.int64), namespace_of(x.offsets)
    positions = xp.where(at < 0, x.offsets[1:] + at, x.offsets[:-1] + (at - 1))
    return _picked(to, x.items, positions, (at != 0) & (abs(at) <= x.lengths))


def _counts(x: Lists, marks: Array) -> Array:
    """Return how many items of each list are marked."""
    xp = namespace_of(x.offsets)
    passed = xp.zeros(len(marks) + 1, np.int64)
    xp.cumsum(xp.asarray(marks), dtype=np.int64, out=passed[1:])
    return xp.diff(passed[x.offsets])


@function("list_contains", "list item", BOOL)
def _list_contains(to: ValueType, x: Lists, value: Any) -> Numbers:
    x = stretched(x, max(len(x), len(value)))
    items: Any = x.items
    if not len(items) or items.dtype == dtypes.unknown:
        return flags(namespace_of(x.offsets).zeros(len(x), bool))
    if len(value) > 1:
        value = take(value, repeat(namespace_of(x.offsets).arange(len(x)), x.lengths))
    if isinstance(items, Numbers) and items.dtype == dtypes.boolean != value.dtype:
        items = Numbers(dtypes.uint8, items.values.astype(np.uint8), items.validity)
    if value.dtype.is_float:
        items = exact.as_floats(items, value.dtype)
    items, value = (each.column for each in together([Computed(items), Computed(value)]))
    return flags(_counts(x, both(compared(operator.eq, items, value), items.validity)) > 0)


def _segments(x: Lists) -> tuple[Any, Array, Array]:
    """Return the items that are not null, where they start in each list with any, and which."""
    items, lengths = x.items, x.lengths
    if items.validity is not None:
        items, lengths = take(items, np.flatnonzero(items.validity)), _counts(x, items.validity)
    return items, offsets_of(lengths)[:-1][lengths > 0], lengths > 0


def _extreme(is_least: bool, to: ValueType, x: Lists) -> Column:
    """Return each list's least or greatest item. NaN is the greatest of all."""
    items, starts, is_filled = _segments(x)
    if isinstance(items, Strings):
        import pyarrow.compute as pc  # Slow to import.

        order = to_numpy(pc.sort_indices(strings_of(items))).astype(np.int64)
        ranks = (np.minimum if is_least else np.maximum).reduceat(np.argsort(order), starts)
        best = take(items, order[ranks])
    else:
        least = np.fmin if items.dtype.is_float else np.minimum
        best = Numbers(
            items.dtype, (least if is_least else np.maximum).reduceat(items.values, starts)
        )
    return _picked(to, best, np.cumsum(is_filled) - 1, is_filled)


for _name in ("list_min", "list_max"):
    function(_name, "list", partial(_item_type, kinds=SCALARS), within(null=True), on_host=True)(
        partial(_extreme, _name == "list_min")
    )


def _sum_type(x: ValueType) -> ValueType:
    item = _item_type(x, kinds=NUMBERS)
    return {"integer": HUGEINT, "float": DOUBLE, "decimal": number_type(item)}.get(item.kind, item)


@function("list_sum", "list", _sum_type, within(null=True, fails=True), on_host=True)
def _list_sum(to: ValueType, x: Lists) -> Computed:
    items, starts, is_filled = _segments(x)
    if to.kind == "float":
        dtype, values = to.dtype, items.values.astype(np.float64, copy=False)
    else:
        dtype, (values,) = items.dtype, exact.held(lambda item: item * len(items), items)[0]
    sums = Numbers(dtype, np.add.reduceat(values, starts))
    column: Any = _picked(to, sums, np.cumsum(is_filled) - 1, is_filled)
    if to.kind == "float":
        return Computed(column)
    column, beyond = checked(to, column)
    return Computed(column, None if beyond is None else beyond & is_filled)


def _field_type(x: ValueType, name: str) -> ValueType:
    fields = dict(x.fields)
    if x.kind == "struct" and name not in fields:
        near = NearNames(fields).nearest(name)
        advice = f"did you mean {quoted(near)}?" if near else ""
        raise ValueError(f"the struct has no field {shortened(name)!r}", advice)
    return fields.get(name, x)


@function("[]", "struct string!", _field_type, within(null=True))
@function("struct_extract", "struct string!", _field_type, within(null=True))
def _field(to: ValueType, x: Structs, name: str) -> Column:
    return x.fields[name]
