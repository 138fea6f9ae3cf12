"""Selection kernels: take, slice, repeat and concatenate, on NumPy or CuPy."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.column import (
    Array,
    Column,
    Lists,
    Numbers,
    Strings,
    Structs,
    namespace_of,
    to_host,
)
from merlin_schema.arrays.devices import array_moved_to, common_namespace, moved_to


def take(column: Column, positions: Array) -> Column:
    """Return the values at these positions, which must be in range."""
    validity = None if column.validity is None else _at(column.validity, positions)
    if isinstance(column, Numbers):
        return Numbers(column.dtype, _at(column.values, positions), validity)
    if isinstance(column, Strings):
        codes = to_host(positions) if column.codes is None else _at(column.codes, positions)
        return Strings(column.dtype, column.strings, codes, validity)
    if isinstance(column, Structs):
        fields = {name: take(field, positions) for name, field in column.fields.items()}
        return Structs(fields, len(positions), validity)
    positions = array_moved_to(positions, namespace_of(column.offsets))
    offsets, items = runs(column.offsets[positions], column.lengths[positions])
    return Lists(offsets, take(column.items, items), validity)


def runs(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """Return the offsets of lists with these lengths, and the positions of their items."""
    xp = namespace_of(starts)
    offsets = xp.zeros(len(lengths) + 1, np.int64)
    xp.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    steps = xp.arange(int(offsets[-1]), dtype=np.int64)
    return offsets, steps + repeat(starts - offsets[:-1], lengths)


def repeat(values: Array, counts: Array) -> Array:
    """Return each value as many times as its count says."""
    if (xp := namespace_of(values)) is np:
        return np.repeat(values, counts)
    ends = xp.cumsum(counts, dtype=np.int64)  # CuPy 13 takes no array of counts.
    steps = xp.arange(int(ends[-1]) if len(ends) else 0, dtype=np.int64)
    return values[xp.searchsorted(ends, steps, side="right")]


def run_sums(values: Array, starts: Array, dtype: Any = None) -> Array:
    """Return segmented sums of integers, from each start to the next. No segment is empty."""
    if (xp := namespace_of(values)) is np:
        return np.add.reduceat(values, starts, dtype=dtype)
    passed = xp.zeros(len(values) + 1, dtype or values.dtype)
    xp.cumsum(values, dtype=passed.dtype, out=passed[1:])  # Wrapping around cancels out.
    return xp.diff(xp.concatenate([passed[starts], passed[-1:]]))


def sliced(column: Column, start: int, stop: int) -> Column:
    """Return the values from `start` to `stop`, which must be in range."""
    validity = None if column.validity is None else column.validity[start:stop]
    if isinstance(column, Numbers):
        return Numbers(column.dtype, column.values[start:stop], validity)
    if isinstance(column, Strings):
        if column.codes is None:
            return Strings(column.dtype, column.strings[start:stop], None, validity)
        return Strings(column.dtype, column.strings, column.codes[start:stop], validity)
    if isinstance(column, Structs):
        fields = {name: sliced(field, start, stop) for name, field in column.fields.items()}
        return Structs(fields, stop - start, validity)
    offsets = column.offsets[start : stop + 1]
    first, last = int(offsets[0]), int(offsets[-1])
    return Lists(offsets - first, sliced(column.items, first, last), validity)


def concatenated(columns: Sequence[Column]) -> Column:
    """Concatenate columns of one type, on a device if any of them is."""
    xp = common_namespace(columns)
    parts: list[Any] = [moved_to(column, xp) for column in columns]
    first, validity = parts[0], None
    if any(part.validity is not None for part in parts):
        flags = [xp.ones(len(p), bool) if p.validity is None else p.validity for p in parts]
        validity = xp.concatenate(flags)
    if isinstance(first, Numbers):
        return Numbers(first.dtype, xp.concatenate([part.values for part in parts]), validity)
    if isinstance(first, Structs):
        fields = {name: concatenated([p.fields[name] for p in parts]) for name in first.fields}
        return Structs(fields, sum(map(len, parts)), validity)
    if isinstance(first, Strings):
        wide = f"large_{first.dtype.name}"
        strings = pa.concat_arrays([_decoded(part).cast(wide) for part in parts])
        return Strings(first.dtype, strings, None, validity)
    shifts = accumulate((len(part.items) for part in parts), initial=0)
    ends = [p.offsets[1:].astype(np.int64) + shift for p, shift in zip(parts, shifts, strict=False)]
    offsets = xp.concatenate([xp.zeros(1, np.int64), *ends])
    return Lists(offsets, concatenated([part.items for part in parts]), validity)


def _decoded(column: Strings) -> pa.Array:
    if column.codes is None:
        return column.strings
    codes = pa.py_buffer(column.codes.astype(np.int64))
    return column.strings.take(pa.Array.from_buffers(pa.int64(), len(column), [None, codes]))


def leaves_of(column: Column) -> Numbers | Strings | Structs:
    """Return the values inside all levels of lists."""
    while isinstance(column, Lists):
        column = column.items
    return column


def with_leaves(column: Column, change: Callable[..., Column]) -> Column:
    """Return a column with the same lists around `change` of its innermost values."""
    if isinstance(column, Lists):
        return Lists(column.offsets, with_leaves(column.items, change), column.validity)
    return change(column)


def _at(array: Array, positions: Array) -> Array:
    return array[array_moved_to(positions, namespace_of(array))]
