"""Which of the host and a device a column is on, and moving it between them.

A column is wholly in one place. A device holds bools, numbers, times and lists of those. Strings,
decimals and structs always stay on the host.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from merlin_schema.arrays.column import Array, Column, Lists, Numbers, namespace_of, to_host
from merlin_schema.model.dtype import ElementType

_HOST_ONLY = (ElementType.Decimal, ElementType.Unknown)


def home_of(columns: Iterable[Column]) -> Any:
    """Return CuPy if any of the columns is on a device, and else NumPy."""
    for column in columns:
        array = column.offsets if isinstance(column, Lists) else getattr(column, "values", None)
        if (xp := namespace_of(array)) is not np:
            return xp
    return np


def placed_array(array: Array, xp: Any) -> Array:
    """Return an array as one of NumPy or of CuPy. One that is there already is not copied."""
    return to_host(array) if xp is np else xp.asarray(array)


def placed(column: Column, xp: Any) -> Column:
    """Return a column on the host for NumPy, and for CuPy on the device if that can hold it."""
    if home_of([column]) is xp or not _suits_device(column):
        return column
    return with_arrays(column, lambda array: placed_array(array, xp))


def _suits_device(column: Column) -> bool:
    """Return whether a device can hold a column."""
    while isinstance(column, Lists):
        column = column.items
    return isinstance(column, Numbers) and column.dtype.element_type not in _HOST_ONLY


def with_arrays(column: Column, change: Callable[[Array], Array]) -> Column:
    """Return a column that suits a device, with `change` of each of its arrays."""
    validity = None if column.validity is None else change(column.validity)
    if isinstance(column, Lists):
        return Lists(change(column.offsets), with_arrays(column.items, change), validity)
    assert isinstance(column, Numbers)
    return Numbers(column.dtype, change(column.values), validity)


class Mirrored:
    """An array or a column on the host, which is copied once to each device that asks for it."""

    def __init__(self, host: Any) -> None:
        self.host = host
        self._copies: dict[int, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Mirrored, (self.host,)

    def beside(self, other: Array) -> Any:
        """Return it where `other` is, if it can be there."""
        if (xp := namespace_of(other)) is np:
            return self.host
        if other.device.id not in self._copies:
            place = placed if isinstance(self.host, Column) else placed_array
            self._copies[other.device.id] = place(self.host, xp)
        return self._copies[other.device.id]
