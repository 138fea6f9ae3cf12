"""Arrow IPC files and streams, and Feather."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.compression import open_seekable
from merlin_io.formats.damage import reporting_damage
from merlin_io.formats.reader import Reader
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

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        """The file's columns."""
        with reporting_damage("Arrow"), self._open() as source:
            opener = pa.ipc.open_file if _starts_with(source, b"ARROW1") else pa.ipc.open_stream
            schema = opener(source).schema
            str(schema.names)  # names are decoded late, and may not be UTF-8
            if not any(map(lacks_categories, schema)):
                return schema
            source.seek(0)
            read = _file_batches if opener is pa.ipc.open_file else _stream_batches
            if (first := next(read(source, pa.ipc.IpcReadOptions()), None)) is None:
                return pa.schema([described(field, None) for field in schema], schema.metadata)
            first.validate(full=True)
            return pa.schema(list(map(described, schema, first.columns)), schema.metadata)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield the rows of `columns`, batch by batch."""
        positions = {name: i for i, name in reversed(list(enumerate(self.arrow_schema.names)))}
        wanted = sorted({positions[name] for name in columns})
        # To Arrow, no fields mean all of them.
        options = pa.ipc.IpcReadOptions(included_fields=wanted or [0][: len(positions)])
        with reporting_damage("Arrow"), self._open() as source:
            read = _file_batches if _starts_with(source, b"ARROW1") else _stream_batches
            for batch in read(source, options):
                # Arrow trusts the offsets that it reads, and a bad one would crash a kernel.
                batch.validate(full=True)
                yield Block(pa.Table.from_batches([batch]).select(columns))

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
