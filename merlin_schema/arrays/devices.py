"""Moving columns between the host (NumPy) and a GPU (CuPy).

A column is wholly in one place. A device holds bools, numbers, times and lists of those. Strings,
decimals and structs always stay on the host.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from merlin_schema.arrays.column import Array, Column, Lists, Numbers, namespace_of, to_host
from merlin_schema.model.dtype import ElementType

_HOST_ONLY = (ElementType.Decimal, ElementType.Unknown)


def common_namespace(columns: Iterable[Column]) -> Any:
    """Return CuPy if any of the columns is on a device, and else NumPy."""
    for column in columns:
        array = column.offsets if isinstance(column, Lists) else getattr(column, "values", None)
        if (xp := namespace_of(array)) is not np:
            return xp
    return np


def array_moved_to(array: Array, xp: Any) -> Array:
    """Return an array as one of NumPy or of CuPy. One that is there already is not copied."""
    return to_host(array) if xp is np else xp.asarray(array)


def moved_to(column: Column, xp: Any) -> Column:
    """Return a column on the host for NumPy, and for CuPy on the device if that can hold it."""
    if common_namespace([column]) is xp or not _fits_device(column):
        return column
    return with_arrays(column, lambda array: array_moved_to(array, xp))


def _fits_device(column: Column) -> bool:
    while isinstance(column, Lists):
        column = column.items
    return isinstance(column, Numbers) and column.dtype.element_type not in _HOST_ONLY


def with_arrays(column: Column, change: Callable[[Array], Array]) -> Column:
    """Return a column that a device can hold, with `change` of each of its arrays."""
    validity = None if column.validity is None else change(column.validity)
    if isinstance(column, Lists):
        return Lists(change(column.offsets), with_arrays(column.items, change), validity)
    assert isinstance(column, Numbers)
    return Numbers(column.dtype, change(column.values), validity)


class DeviceCopies:
    """An array or a column on the host, which is copied once to each device that asks for it."""

    def __init__(self, host: Any) -> None:
        self.host = host
        self._copies: dict[int, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return DeviceCopies, (self.host,)

    def like(self, other: Array) -> Any:
        """Return the copy on `other`'s device, or the host's if a device cannot hold it."""
        if (xp := namespace_of(other)) is np:
            return self.host
        if other.device.id not in self._copies:
            move = moved_to if isinstance(self.host, Column) else array_moved_to
            self._copies[other.device.id] = move(self.host, xp)
        return self._copies[other.device.id]
