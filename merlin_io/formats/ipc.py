"""Arrow IPC files and streams, and Feather."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.compression import open_seekable
from merlin_io.formats.damage import reporting_damage
from merlin_io.formats.range_index import range_index, stated_index, with_index
from merlin_io.formats.reader import Reader
from merlin_schema.arrays.arrow import from_numpy
from merlin_schema.arrays.block import Block
from merlin_schema.arrays.categoricals import described, lacks_categories

_CONTINUATION = b"\xff" * 4
_END_OF_STREAM = b"\0" * 4
_UPGRADE_FEATHER = """
import sys, pyarrow, pyarrow.feather
table = pyarrow.feather.read_table(sys.argv[1], memory_map=True)
table.validate(full=True)
with pyarrow.ipc.new_file(sys.argv[2], table.schema) as writer:
    writer.write_table(table, max_chunksize=65536)
"""


@dataclass(frozen=True)
class IpcReader(Reader):
    """Reads one record batch at a time."""

    file: DataFile

    @property
    def arrow_schema(self) -> pa.Schema:
        """The file's columns."""
        return self._layout[0]

    @cached_property
    def _layout(self) -> tuple[pa.Schema, dict[str, range]]:
        with reporting_damage("Arrow"), self._open() as source:
            is_file = _starts_with(source, b"ARROW1")
            schema = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(source).schema
            str(schema.names)  # names are decoded late, and may not be UTF-8
        for at, field in enumerate(schema):
            if lacks_categories(field):  # Only a stream can replace its dictionaries.
                batches = islice(self._batches([at]), 1 if is_file else None)
                no_rows = from_numpy(np.zeros(0, np.int64))
                schema = schema.set(at, described(field, *(b[0].take(no_rows) for b in batches)))
        index = stated_index(schema) and range_index(schema, sum(map(len, self._batches([0]))))
        for name in index:
            schema = schema.append(pa.field(name, pa.int64()))
        return schema, index

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield the rows of `columns`, batch by batch."""
        (schema, index), row = self._layout, 0
        positions = {name: i for i, name in reversed(list(enumerate(schema.names)))}
        names = [name for name in columns if name not in index]
        # To Arrow, no fields mean all of them.
        wanted = sorted({positions[name] for name in names}) or [0][: len(positions) - len(index)]
        for batch in self._batches(wanted):
            yield Block(
                with_index(pa.Table.from_batches([batch]).select(names), columns, index, row)
            )
            row += len(batch)

    def _batches(self, fields: list[int]) -> Iterator[pa.RecordBatch]:
        with reporting_damage("Arrow"), self._open() as source:
            read = _file_batches if _starts_with(source, b"ARROW1") else _stream_batches
            for batch in read(source, pa.ipc.IpcReadOptions(included_fields=fields)):
                # Arrow trusts the offsets that it reads, and a bad one would crash a kernel.
                batch.validate(full=True)
                yield batch

    @contextmanager
    def _open(self) -> Iterator[pa.NativeFile]:
        with open_seekable(self.file) as source:
            if _starts_with(source, b"FEA1"):
                with _upgraded(source) as upgraded:
                    yield upgraded
            else:
                yield source


def _starts_with(source: pa.NativeFile, signature: bytes) -> bool:
    head = source.read(len(signature))
    source.seek(0)
    return bool(head == signature)


def _file_batches(
    source: pa.NativeFile, options: pa.ipc.IpcReadOptions
) -> Iterator[pa.RecordBatch]:
    reader = pa.ipc.open_file(source, options=options)
    for index in range(reader.num_record_batches):
        yield reader.get_batch(index)


def _stream_batches(
    source: pa.NativeFile, options: pa.ipc.IpcReadOptions
) -> Iterator[pa.RecordBatch]:
    marker = _CONTINUATION * _starts_with(source, _CONTINUATION) + _END_OF_STREAM
    yield from pa.ipc.open_stream(source, options=options)
    # Arrow stops without a word at a cut between two batches, and before a second stream.
    end = source.tell()
    source.seek(end - len(marker))
    if source.read(len(marker)) != marker:
        raise EOFError("the stream has no end marker")
    if source.read(1):
        raise ValueError("more bytes follow the end of the stream")


@contextmanager
def _upgraded(source: pa.NativeFile) -> Iterator[pa.NativeFile]:
    """Convert Feather version 1 in another process, since its reader crashes on damage."""
    with tempfile.TemporaryDirectory(prefix="merlin-") as folder:
        old, new = Path(folder, "old"), Path(folder, "new")
        with old.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        command = [sys.executable, "-P", "-c", _UPGRADE_FEATHER, str(old), str(new)]
        if subprocess.run(command, capture_output=True, check=False).returncode:
            raise ValueError("it does not read as Feather version 1")
        with pa.OSFile(str(new)) as upgraded:
            yield upgraded
