"""Rows that know where they came from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy, table_of_rows
from merlin_schema.arrays.column import Array

# Where only reading tells how many rows a split has, those of split N count from N * SPLIT_ROWS.
# So they sort as in the file, and get their true numbers once every split has been counted.
SPLIT_ROWS = 2**36


class MalformedRow(NamedTuple):
    """A record of a text file that is not a row of the table, such as one with too many cells."""

    line: int | None
    text: str
    problem: str


class Notice(NamedTuple):
    """A reader's guess that may be wrong. It is a warning, in a report or when reading."""

    rule: str
    message: str
    help: str
    line: int = 0
    column: str = ""

    def text(self, file: str) -> str:
        """Return it as one sentence about a file."""
        return f"{file}{f', line {self.line}' if self.line else ''}: {self.message}; {self.help}"


@dataclass(frozen=True)
class Block:
    """Some rows of one file, or of one partition of a table that is not in files.

    Attributes:
        table: The rows, which on a device are a `Batch`. A cell that did not parse is null here.
        unparsed: For each column with such cells, a string array as long as the table, which
            holds their text and is null elsewhere.
        malformed: The records among these rows that are not in the table.
        line_of: For a text file, gives the line (from 1) of the row at an offset from `first_row`.
            It may be slow, as it is only asked about the few rows that a report shows.
        file: The number of the file or partition.
        first_row: The row in it where the block starts.
        offsets: Each row's distance from `first_row`, if a mask has left some out.
        notices: The reader's warnings about these rows, such as a quote that joined two lines.
        late_columns: Undeclared keys of these records that the file's first records lack.
        stop_row: How far its split had been read, whatever a mask has left out.
    """

    table: pa.Table
    unparsed: Mapping[str, pa.Array] = field(default_factory=dict)
    malformed: Sequence[MalformedRow] = ()
    line_of: Callable[[int], int] | None = None
    file: int = 0
    first_row: int = 0
    offsets: Array | None = None
    notices: Sequence[Notice] = ()
    late_columns: Sequence[str] = ()
    stop_row: int = 0

    def __len__(self) -> int:
        return len(self.table)

    def row_numbers(self, rows: Array) -> Array:
        """Return the numbers, in their file, of these rows of the block."""
        return self.first_row + (rows if self.offsets is None else self.offsets[rows])

    def line(self, row: int) -> int:
        """Return the line where a row of the block starts, or 0 if the file is not text."""
        return self.line_of(int(self.row_numbers(row)) - self.first_row) if self.line_of else 0

    def select(self, names: Sequence[str]) -> "Block":
        """Return these columns."""
        unparsed = {name: cells for name, cells in self.unparsed.items() if name in names}
        return replace(self, table=self.table.select(names), unparsed=unparsed)

    def where(self, mask: Array) -> "Block":
        """Return the rows for which a NumPy mask is true. They keep their numbers and lines."""
        if mask.all():
            return self
        return self._with_rows(np.flatnonzero(mask), lambda cells: cells.filter(from_numpy(mask)))

    def halves(self) -> tuple["Block", "Block"]:
        """Return the first and the second half of the rows, without a copy."""
        rows, middle = np.arange(len(self)), len(self) // 2
        first = self._with_rows(rows[:middle], lambda cells: cells.slice(0, middle))
        second = self._with_rows(rows[middle:], lambda cells: cells.slice(middle))
        return first, replace(second, malformed=(), notices=())

    def _with_rows(self, rows: Array, cut: Callable[[pa.Table], pa.Table]) -> "Block":
        unparsed = {name: cut(cells) for name, cells in self.unparsed.items()}
        return replace(
            self,
            table=cut(self.table) if self.table.column_names else table_of_rows(len(rows)),
            unparsed={name: c for name, c in unparsed.items() if c.null_count < len(c)},
            offsets=self.row_numbers(rows) - self.first_row,
        )
