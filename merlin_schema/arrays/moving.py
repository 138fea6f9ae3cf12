"""Kernels that move a column's values without changing them, on NumPy or CuPy."""

from collections.abc import Callable

import numpy as np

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
    offsets, items = runs(_at(column.offsets, positions), _at(column.lengths, positions))
    return Lists(offsets, take(column.items, items), validity)


def runs(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """Return the offsets of lists with these lengths, and the positions of their items."""
    xp = namespace_of(starts)
    offsets = xp.zeros(len(lengths) + 1, np.int64)
    xp.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    steps = xp.arange(int(offsets[-1]), dtype=np.int64)
    shifts = starts - offsets[:-1]
    if xp is np:
        return offsets, steps + np.repeat(shifts, lengths)
    return offsets, steps + shifts[xp.searchsorted(offsets, steps, side="right") - 1]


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
    xp = namespace_of(array)
    return array[to_host(positions) if xp is np else xp.asarray(positions)]
