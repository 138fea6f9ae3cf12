"""A domain is a numbered set of distinct values. Sampling a column is choosing numbers."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_bytes, from_numpy
from merlin_schema.arrays.column import Array, Numbers
from merlin_schema.arrays.export import as_arrow
from merlin_schema.model.dtype import DType, ElementType, is_text

MAX_SIZE = 2**64 - 1  # The size of the largest domain.
MAX_ENUMERATED = 2**20  # The most values that are searched for, and so held in memory.


class Domain(Protocol):
    """Distinct values, numbered from 0."""

    @property
    def size(self) -> int:
        """How many there are."""

    def take(self, numbers: Array) -> pa.Array:
        """Return the values with these numbers, which are uint64."""


class Enumerated:
    """The values of an array."""

    def __init__(self, values: pa.Array) -> None:
        self.values, self.size = values, len(values)

    def take(self, numbers: Array) -> pa.Array:
        """Return the values with these numbers."""
        return self.values.take(from_numpy(numbers))


def array_of(dtype: DType, values: Sequence[Any]) -> pa.Array:
    """Return an array from its stored values: bytes, floats, or counts of the dtype's step."""
    if is_text(dtype):
        return from_bytes(values).cast(dtype.to_arrow)
    if dtype.element_type is ElementType.Decimal:
        return as_arrow(Numbers(dtype, np.array(values, object)))
    storage = np.int64 if dtype.is_temporal else dtype.to_numpy
    return as_arrow(Numbers(dtype, np.array(values, storage)))


def with_nulls(values: pa.Array, present: Array) -> pa.Array:
    """Return the values in the places where `present` is true, and null in the others."""
    if len(values) == len(present):
        return values
    if not len(values):
        return pa.nulls(len(present), values.type)
    places = np.maximum(np.cumsum(present, dtype=np.int64) - 1, 0)
    return values.take(as_arrow(Numbers(DType(ElementType.Int, 64), places, present)))
