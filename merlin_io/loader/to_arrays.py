"""Converting tables to batches of writable NumPy arrays.

The arrays are views of Arrow's buffers, whose pool reuses memory where NumPy would ask the system
for new pages for every batch. A batch on a device gives CuPy arrays, each with memory of its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from merlin_io.loader.array_specs import ArraySpec, Axis
from merlin_schema.arrays.arrow import columns_of, to_numpy
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, Strings, namespace_of
from merlin_schema.arrays.dicts import has_no_nulls
from merlin_schema.arrays.selection import repeat

Arrays: TypeAlias = dict[str, Array]


def writable(table: pa.Table, is_fresh: bool = False) -> pa.Table:
    """Return a table in one chunk that may be written to. One that `is_fresh` may need no copy."""
    if isinstance(table, Batch):  # Nothing writes to it.
        return table
    columns = [
        column if is_fresh and _has_own_values(column) else pa.concat_arrays(column.chunks)
        for column in table.columns
    ]
    return pa.Table.from_arrays(columns, schema=table.schema)


def _has_own_values(column: pa.ChunkedArray) -> bool:
    # Where all is null, as a list's items may be, Arrow uses one buffer for values and validity.
    is_flat = not pa.types.is_nested(column.type)
    return is_flat and column.num_chunks == 1 and column.null_count < len(column)


def batch_arrays(specs: Sequence[ArraySpec], table: pa.Table, sizes: Sequence[int]) -> list[Arrays]:
    """Return a table as batches of these sizes. They take over its memory: see `writable`."""
    bounds = list(pairwise(accumulate(sizes, initial=0)))
    batches: list[Arrays] = [{} for _ in sizes]
    columns, is_shared = columns_of(table), isinstance(table, Batch)
    for spec in specs:
        keys, parts = spec.keys, _split(spec, columns[spec.name], bounds)
        for batch, arrays in zip(batches, parts, strict=True):
            arrays = tuple(array.copy() for array in arrays) if is_shared else arrays
            batch.update(zip(keys, arrays, strict=True))
    return batches


def _split(
    spec: ArraySpec, column: Column, bounds: list[tuple[int, int]]
) -> Iterator[tuple[Array, ...]]:
    if not spec.ragged:
        values = _dense(spec, column, spec.axes).reshape(len(column), *spec.shape)
        return ((values[start:stop],) for start, stop in bounds)
    assert isinstance(column, Lists)
    _refuse_null_lists(spec, column)
    values, offsets = _dense(spec, column.items, spec.axes), column.offsets.astype(np.int64)
    cuts = namespace_of(offsets).asarray([0, *(stop for _, stop in bounds)])
    ends = offsets[cuts].tolist()
    return (
        (values[first:last], offsets[start : stop + 1] - first)
        for (start, stop), (first, last) in zip(bounds, pairwise(ends), strict=True)
    )


def _dense(spec: ArraySpec, column: Column, axes: Sequence[Axis]) -> Array:
    if not axes:
        return _values(spec, column)
    assert isinstance(column, Lists)
    (size, fit), lengths = axes[0], column.lengths
    _refuse_lengths(spec, column, axes[0])
    items = _dense(spec, column.items, axes[1:])
    shape = len(column), size, *items.shape[1:]
    if (lengths == size).all():
        return items.reshape(shape)
    xp, blank = namespace_of(lengths), spec.fill if fit == "exact" else spec.pad_value
    if lengths.max() > size and spec.pads_left:
        items = items[repeat(column.offsets[1:], lengths) - xp.arange(len(items)) <= size]
    elif lengths.max() > size:
        items = items[xp.arange(len(items)) - repeat(column.offsets[:-1], lengths) < size]
    dense = xp.full(shape, blank if xp is np else blank[()], spec.dtype)
    places = xp.arange(size - 1, -1, -1) if spec.pads_left else xp.arange(size)
    dense[places < lengths[:, None]] = items
    return dense


def _values(spec: ArraySpec, column: Column) -> Array:
    if column.validity is not None and spec.fill is None:
        if not column.validity.all():
            raise _null_error(spec, "a null")
        column = replace(column, validity=None)
    if isinstance(column, Strings):
        return _objects(column, spec.fill)
    assert isinstance(column, Numbers)
    values, xp = column.values, namespace_of(column.values)
    if xp is not np:
        values = values.astype(spec.dtype, copy=False)
        return (
            values if column.validity is None else xp.where(column.validity, values, spec.fill[()])
        )
    if values.itemsize != spec.dtype.itemsize or not values.flags.writeable:
        values = values.astype(spec.dtype)
    if column.validity is not None:
        # Arithmetic on the bits needs no branch for each value, as `putmask` would.
        bits = values.view(f"u{values.itemsize}")
        bits *= column.validity
        if fill := spec.fill.view(bits.dtype):
            bits |= fill * ~column.validity
    return values.view(spec.dtype)


def _objects(column: Strings, fill: Array) -> Array:
    """Return strings as Python objects, making each distinct one once."""
    encoded = column.strings.dictionary_encode(null_encoding="encode")
    distinct = np.array(encoded.dictionary.to_pylist(), object)
    objects = column.spread(distinct[to_numpy(encoded.indices)])
    if column.validity is not None:
        objects[~column.validity] = fill[()]
    return objects


def _refuse_lengths(spec: ArraySpec, lists: Lists, axis: Axis) -> None:
    if axis.fit != "exact" or spec.fill is None:
        _refuse_null_lists(spec, lists)
    if axis.fit == "cut":
        return
    lengths = lists.lengths if lists.validity is None else lists.lengths[lists.validity]
    wrong = lengths[lengths != axis.size if axis.fit == "exact" else lengths > axis.size]
    if len(wrong):
        found = f"column {spec.name!r} has a list of length {int(wrong[0])}"
        if axis.fit == "exact":
            raise ValueError(f"{found}, but the schema fixes the length at {axis.size}")
        raise ValueError(
            f"{found}, but the schema's maximum is {axis.size}; "
            f"raise that, or cut the lists with pad={{{spec.name!r}: {axis.size}}}"
        )


def _refuse_null_lists(spec: ArraySpec, lists: Lists) -> None:
    if not spec.fills_lists and not has_no_nulls(lists):
        raise _null_error(spec, "a null list")


def _null_error(spec: ArraySpec, found: str) -> ValueError:
    return ValueError(
        f"column {spec.name!r} has {found}, which its array cannot hold; "
        f"pass fill={{{spec.name!r}: value}}"
    )
