"""A table of columns in the inner form, which is how rows travel on a device."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from merlin_schema.arrays.column import Column
from merlin_schema.arrays.devices import common_namespace, moved_to, with_arrays
from merlin_schema.arrays.selection import concatenated, sliced


@dataclass(slots=True)
class Batch:
    """Named columns. It has rows even if it has no columns.

    It has Arrow's `select` and `slice`, so partitions can hold either.
    """

    columns: dict[str, Column]
    rows: int

    def __len__(self) -> int:
        return self.rows

    @property
    def column_names(self) -> list[str]:
        """The columns' names."""
        return list(self.columns)

    def select(self, names: Sequence[str]) -> "Batch":
        """Return these columns."""
        return Batch({name: self.columns[name] for name in names}, self.rows)

    def slice(self, offset: int, length: int | None = None) -> "Batch":
        """Return some consecutive rows, without a copy of their values."""
        rows = range(self.rows)[offset : None if length is None else offset + length]
        if len(rows) == self.rows:
            return self
        start, stop = (rows.start, rows.stop) if rows else (0, 0)
        return Batch({n: sliced(c, start, stop) for n, c in self.columns.items()}, len(rows))

    def moved_to(self, xp: Any) -> "Batch":
        """Return the rows on the host for NumPy, and for CuPy on the device as far as can be."""
        return Batch({name: moved_to(c, xp) for name, c in self.columns.items()}, self.rows)

    def copied(self) -> "Batch":
        """Return the rows with arrays of their own on the device."""
        columns = {
            name: c if common_namespace([c]) is np else with_arrays(c, lambda array: array.copy())
            for name, c in self.columns.items()
        }
        return Batch(columns, self.rows)


def joined_batches(batches: Sequence[Batch]) -> Batch:
    """Concatenate batches that have the same columns."""
    filled = [batch for batch in batches if batch.rows] or batches[:1]
    if len(filled) == 1:
        return filled[0]
    columns = {name: concatenated([b.columns[name] for b in filled]) for name in filled[0].columns}
    return Batch(columns, sum(map(len, filled)))
