"""Moving a column between the host and a device."""

from collections.abc import Callable, Iterable
from typing import Any

from merlin_schema.arrays.column import Array, Column, Lists, Numbers, is_on_device, namespace_of


def home_of(columns: Iterable[Column]) -> Any:
    """Return CuPy if any of the columns is on a device, and else NumPy."""
    arrays = (c.offsets if isinstance(c, Lists) else getattr(c, "values", None) for c in columns)
    return namespace_of(next(filter(is_on_device, arrays), None))


def moved(column: Column, move: Callable[[Array], Array]) -> Column:
    """Return a column with its arrays moved. What a device cannot hold stays where it is."""
    if not _is_plain(column):
        return column
    validity = None if column.validity is None else move(column.validity)
    if isinstance(column, Lists):
        return Lists(move(column.offsets), moved(column.items, move), validity)
    assert isinstance(column, Numbers)
    return Numbers(column.dtype, move(column.values), validity)


def _is_plain(column: Column) -> bool:
    if isinstance(column, Lists):
        return _is_plain(column.items)
    return isinstance(column, Numbers) and column.dtype.to_numpy.kind in "biuf"
