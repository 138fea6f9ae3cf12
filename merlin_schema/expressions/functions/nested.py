"""Functions on lists and structs."""

import math
import operator
from dataclasses import replace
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
from merlin_schema.arrays.tensors import LEAST, MOST, OnnxTensor, for_rows, like
from merlin_schema.expressions import exact
from merlin_schema.expressions.function import function, lowers, not_in_onnx
from merlin_schema.expressions.functions.comparisons import compared
from merlin_schema.expressions.ranges import within
from merlin_schema.expressions.symbols import Symbol, comparing, floats, truths, wrapped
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


# In ONNX

lowers("length", "list")(lambda to, x: Symbol(to.dtype, x.lengths))
not_in_onnx("[], struct_extract", "ONNX has no structs; make the field a column", "struct string!")


def _items_at(x: Symbol, positions: OnnxTensor, is_there: OnnxTensor) -> Symbol:
    """Return the items at some positions, and null where there is none."""
    at = is_there.where(positions, -1)

    def gathered(items: OnnxTensor) -> OnnxTensor:
        # One item is appended, so that position -1 exists even if every list is empty.
        return items.op("Concat", ["" if items.dtype == object else 0], axis=0).op("Gather", at)

    valid = is_there if x.item_valid is None else gathered(x.item_valid)
    return Symbol(x.dtype, gathered(x.values), valid)


@lowers("[]", "list integer")
def _lowered_element(to: ValueType, x: Symbol, index: Symbol) -> Symbol:
    place = (index.values < 0).where(x.lengths + index.values, index.values - 1)
    return _items_at(x, x.starts + place, (place >= 0) & (place < x.lengths))


def _as_table(x: Symbol) -> Symbol:
    """Return a row of items for each list, with nulls up to the length of the longest."""
    longest = x.lengths.op("Concat", [1], axis=0).op("ReduceMax", keepdims=0)
    places = like(longest, 0).op("Range", longest, 1)
    starts, lengths = (each.op("Unsqueeze", [1]) for each in (x.starts, x.lengths))
    return _items_at(x, starts + places, places < lengths)


def _any(marks: OnnxTensor) -> OnnxTensor:
    return marks.astype(np.int32).op("ReduceSum", [1], keepdims=0) > 0


@lowers("list_contains")
def _lowered_contains(to: ValueType, x: Symbol, value: Symbol) -> Symbol:
    items = _as_table(x)
    if value.dtype.is_float:
        items = floats(items, value.dtype)
    elif value.is_exact:
        items = replace(items, values=items.values.astype(np.int64))
    value = replace(value, values=for_rows(value.values).op("Unsqueeze", [1]))
    return truths(_any(comparing(operator.eq, items, value) & items.present))


def _lowered_extreme(is_least: bool, to: ValueType, x: Symbol) -> Symbol:
    if to.kind == "string":
        raise NotImplementedError("ONNX cannot order strings; take an element, as in x[1]")
    items = _as_table(x)
    values = items.values.astype(np.int64) if to.kind == "bool" else items.values
    counts, ends = items.present, (LEAST, MOST)
    if to.kind == "float":
        counts, ends = counts & ~values.op("IsNaN"), (-math.inf, math.inf)  # type: ignore[assignment]
    # The position of the extreme is exact in every runtime, and its value is not.
    filled = counts.where(values, ends[is_least])
    at = filled.op("ArgMin" if is_least else "ArgMax", axis=1)
    best = filled.op("GatherElements", at, axis=1).op("Reshape", [-1])
    if to.kind == "float":  # NaN is the greatest of all.
        best = (~_any(counts) if is_least else _any(counts ^ items.present)).where(math.nan, best)
    return Symbol(x.dtype, best.astype(x.values.dtype), _any(items.present))


lowers("list_min")(partial(_lowered_extreme, True))
lowers("list_max")(partial(_lowered_extreme, False))


@lowers("list_sum")
def _lowered_sum(to: ValueType, x: Symbol) -> Symbol:
    def total(values: OnnxTensor) -> OnnxTensor:  # `ReduceSum` may add integers as floats.
        return values.op("CumSum", 1).op("Gather", -1, axis=1)

    items = _as_table(x)
    values, valid = items.present.where(items.values, 0), _any(items.present)
    estimate = total(values.astype(np.float64))
    if to.kind == "float":
        return Symbol(to.dtype, estimate, valid)
    return Symbol(x.dtype, total(values), valid, wrapped(total(values), estimate))
