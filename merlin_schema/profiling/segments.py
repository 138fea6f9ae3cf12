"""A profile for each segment of a table: the rows that share a value of one column."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.column import Array, Numbers, Strings
from merlin_schema.arrays.hashing import hash_rows
from merlin_schema.arrays.selection import take
from merlin_schema.model.dtype import UNKNOWN, DType
from merlin_schema.profiling.batches import BATCH_VALUES, profile_batch
from merlin_schema.profiling.columns import ColumnProfile
from merlin_schema.profiling.physical import cast_keys
from merlin_schema.profiling.table import Profile


class SegmentProfiles(dict[int, Profile]):
    """The profile of each segment that has rows, by its number. Those of two tables add up."""

    def __add__(self, other: Mapping[int, Profile]) -> "SegmentProfiles":
        sums = {n: self[n] + part if n in self else part for n, part in other.items()}
        return SegmentProfiles(self | sums)


@dataclass(frozen=True, eq=False)
class Segments:
    """Chosen values of a column. They are numbered in order; then come null, and all the rest.

    Attributes:
        column: The column's name.
        dtype: What the keys stand for.
        keys: The values, ascending.
    """

    column: str
    dtype: DType
    keys: Array

    def profiles(self, arrays: Mapping[str, pa.ChunkedArray]) -> SegmentProfiles:
        """Return the profile of the other columns in each segment that has rows, by its number."""
        total = SegmentProfiles()
        for start in range(0, len(arrays[self.column]), BATCH_VALUES):
            numbers = self._numbers(arrays[self.column].slice(start, BATCH_VALUES))
            order = np.argsort(numbers, kind="stable")
            found, firsts = np.unique(numbers[order], return_index=True)
            rows = dict(zip(found.tolist(), np.split(order, firsts[1:]), strict=True))
            columns: dict[int, dict[str, ColumnProfile]] = {number: {} for number in rows}
            for name in (name for name in arrays if name != self.column):
                values = from_arrow(arrays[name].slice(start, BATCH_VALUES))
                for number, own in rows.items():
                    columns[number][name] = profile_batch(name, take(values, own))
            total += {n: Profile(len(own), columns[n]) for n, own in rows.items()}
        return total

    def _numbers(self, array: pa.ChunkedArray) -> Array:
        column, null = from_arrow(array), len(self.keys)
        assert isinstance(column, Numbers | Strings)
        numbers = np.full(len(column), null + 1, np.uint8)
        if null and column.dtype != UNKNOWN:
            keys = self._keys_of(column)
            nearest = np.searchsorted(self.keys, keys).clip(max=null - 1)
            numbers = np.where(self.keys[nearest] == keys, nearest, null + 1).astype(np.uint8)
        if column.validity is not None:
            numbers[~column.validity] = null
        return numbers

    def _keys_of(self, column: Numbers | Strings) -> Array:
        if isinstance(column, Strings):
            return hash_rows([column])
        values = column.values
        present = values if column.validity is None else np.where(column.validity, values, 0)
        return cast_keys(present, column.dtype, self.dtype)
