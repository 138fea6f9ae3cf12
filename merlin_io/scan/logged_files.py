"""The files of Delta Lake and Iceberg tables: what their log says, and their deleted rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from merlin_io.formats.hive import PartitionColumns
from merlin_io.formats.reader import Reader, UnreadableFileError
from merlin_io.scan.files import FileFragment, ListedFile
from merlin_schema.arrays.block import Block

if TYPE_CHECKING:
    from merlin_io.discovery.table_log import LogEntry


class LoggedFile(ListedFile):
    """An unopened file of a table. All its live rows are wanted, so its log can speak for it."""

    @property
    def entry(self) -> "LogEntry":
        """What the log says of it."""
        assert self.file.entry
        return self.file.entry

    @property
    def has_row_count(self) -> bool:
        """Whether the log counts its rows. If not, it has to be opened."""
        return self.entry.rows is not None

    def from_log(self, *others: "LoggedFile") -> FileFragment:
        """Return it as one split with the log's statistics, without opening it.

        With `others` of the same table, none of which has deletes, it stands for them all.
        """
        from merlin_io.formats.parquet.table_files import UnopenedFiles

        reader = UnopenedFiles([listed.entry for listed in (self, *others)])
        return self._fragment(reader, PartitionColumns(self.file, reader.arrow_schema, None))

    def _fragment(self, reader: Reader, folders: PartitionColumns) -> FileFragment:
        fragment = super()._fragment(reader, folders)
        has_deletes = self.entry.has_deletes
        return replace(fragment, mask=DeleteMask(self.entry)) if has_deletes else fragment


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
