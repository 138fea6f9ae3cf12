"""Leaving out the rows that a table's deletion vectors or delete files name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from merlin_io.formats.reader import UnreadableFileError
from merlin_schema.arrays.block import Block

if TYPE_CHECKING:
    from merlin_io.discovery.table_log import LogEntry


@dataclass(frozen=True)
class DeleteMask:
    """The deleted rows of one file, as the first mask on its blocks."""

    entry: "LogEntry"
    columns: Sequence[str] = ()

    def __call__(self, block: Block, columns: Sequence[str]) -> Block:
        """Return the rows that are live."""
        try:
            deleted = self.entry.log.read_deleted(self.entry.at)
        except (OSError, ValueError) as error:
            raise UnreadableFileError(f"its deleted rows are unknown ({error})") from None
        if not len(block):
            return block
        # A block that no mask has seen holds consecutive rows.
        first = int(block.row_numbers(np.array(0)))
        start, stop = np.searchsorted(deleted, [first, first + len(block)])
        live = np.ones(len(block), bool)
        live[deleted[start:stop] - first] = False
        return block.where(live)
