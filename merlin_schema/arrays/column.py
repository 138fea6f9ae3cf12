"""A column as values, validity and offsets, on the host or on a device.

`validity` is a bool array, or None when nothing is null. What lies under a null is arbitrary.
"""

import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from merlin_schema.model.dtype import DType, ElementUnit

Array: TypeAlias = Any  # A NumPy or CuPy array.

TICKS_PER_SECOND = {unit: 1000**power for power, unit in enumerate(ElementUnit)}


@dataclass(frozen=True, slots=True)
class Numbers:
    """Bools, integers or floats; times as counts of their unit; decimals without their point.

    Decimals that outgrow 64 bits are Python ints in an object array.
    """

    dtype: DType
    values: Array
    validity: Array | None = None

    def __len__(self) -> int:
        return len(self.values)


@dataclass(frozen=True, slots=True)
class Strings:
    """Strings or binary values. With `codes`, `strings` is a dictionary that they index."""

    dtype: DType
    strings: pa.Array
    codes: Array | None = None
    validity: Array | None = None

    def __len__(self) -> int:
        return len(self.strings if self.codes is None else self.codes)

    def spread(self, per_string: Array) -> Array:
        """Return, for each value, the entry of `per_string` that belongs to its string."""
        return per_string if self.codes is None else per_string.take(self.codes, mode="clip")


@dataclass(frozen=True, slots=True)
class Lists:
    """List `i` is `items[offsets[i]:offsets[i + 1]]`. Offsets start at 0; a null list is empty."""

    offsets: Array
    items: "Column"
    validity: Array | None = None

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        """Each list's length."""
        return self.offsets[1:] - self.offsets[:-1]


@dataclass(frozen=True, slots=True)
class Structs:
    """Named fields of one length. Where the struct is null, so is each field."""

    fields: dict[str, "Column"]
    length: int
    validity: Array | None = None

    def __len__(self) -> int:
        return self.length


Column: TypeAlias = Numbers | Strings | Lists | Structs


def is_on_device(array: Any) -> bool:
    """Return whether `array` is a CuPy array. Asking imports nothing."""
    return "cupy" in sys.modules and isinstance(array, getattr(sys.modules["cupy"], "ndarray", ()))


def namespace_of(array: Array) -> Any:
    """Return the module whose functions work on `array`: NumPy or CuPy."""
    return sys.modules["cupy"] if is_on_device(array) else np


def to_host(array: Array) -> Array:
    """Return `array` as a NumPy array."""
    return array.get() if is_on_device(array) else array


def arrow_type_of(column: Column) -> pa.DataType:
    """Return the Arrow type that a column's values and nesting have."""
    if isinstance(column, Lists):
        return pa.list_(arrow_type_of(column.items))
    if isinstance(column, Structs):
        return pa.struct({name: arrow_type_of(field) for name, field in column.fields.items()})
    return column.dtype.to_arrow
