"""A copy of a stream in temporary files, which can be read many times."""

import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from merlin_schema.arrays.streams import Stream
from merlin_schema.stores.temporary import remove_own_folder, reporting_full_disk


class Spool:
    """Reads a stream to its end, into a file for each table. The files go when this object does.

    Attributes:
        schema: The columns.
        lengths: Each table's rows.
        sizes: Each table's bytes.
    """

    def __init__(self, stream: Stream) -> None:
        self.schema = stream.schema
        self.lengths: list[int] = []
        self.sizes: list[int] = []
        with reporting_full_disk():
            self._folder = Path(tempfile.mkdtemp(prefix="merlin-stream-"))
        remove = weakref.finalize(self, remove_own_folder, self._folder, os.getpid())
        try:
            for table in stream.tables():
                self._add(table)
        except BaseException:
            remove()  # Whoever holds on to the error would keep the disk full.
            raise

    def stream(self, numbers: Sequence[int] | None = None) -> Stream:
        """Return the rows of some of the tables, by default all."""

        def read(positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
            options = pa.ipc.IpcReadOptions(included_fields=list(positions))
            for number in range(len(self.lengths)) if numbers is None else numbers:
                with pa.OSFile(str(self._folder / str(number))) as file:
                    batches = list(pa.ipc.open_stream(file, options=options))
                yield from batches

        return Stream(self.schema, read, is_repeatable=True)

    def _add(self, table: pa.Table) -> None:
        path = self._folder / str(len(self.lengths))
        # Arrow's stream format lets a dictionary change between batches. Its file format does not.
        with reporting_full_disk(), pa.ipc.new_stream(str(path), table.schema) as writer:
            writer.write_table(table)
        self.lengths.append(len(table))
        self.sizes.append(path.stat().st_size)
