"""The formats of data files: the built-in ones, and those that other packages add."""

import io
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import BinaryIO, NamedTuple, cast

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.compression import open_seekable
from merlin_io.formats.damage import reporting_damage
from merlin_io.formats.reader import Reader, ReadOptions
from merlin_schema.arrays.block import Block
from merlin_schema.registry import Registry


@dataclass(frozen=True)
class Format:
    """A format of data files. A package adds one as an entry point in `merlin_schema.formats`.

    Attributes:
        read: Takes an open binary file, already decompressed, and returns a reader of its batches.
        suffixes: The suffixes of its files, such as `.words`.
        signature: A regular expression for the first bytes of its files, if they have any.
    """

    read: Callable[[BinaryIO], pa.RecordBatchReader]
    suffixes: Sequence[str] = ()
    signature: bytes | None = None


class Builtin(NamedTuple):
    """A format of ours. Its reader is imported on first use, so that Parquet starts quickly.

    Attributes:
        aliases: Its other names, which are suffixes too.
    """

    reader: str
    aliases: Sequence[str] = ()
    suffixes: Sequence[str] = ()
    signature: bytes | None = None


PARQUET = Builtin("parquet.reader:ParquetReader", (), ["pq"], rb"PAR[1E]")
ARROW = Builtin("ipc:IpcReader", ["feather", "ipc"], ["arrows"], rb"ARROW1|FEA1|\xff\xff\xff\xff")
ORC = Builtin("orc:OrcReader", signature=rb"ORC")
AVRO = Builtin("avro:AvroReader", signature=rb"Obj\x01")
# A record's length in 8 bytes, a checksum, and a message; or a whole header of an empty one.
_RECORD = rb"(?s)(?!\0{4}).{4}\0{4}.{4}[\n\x12]|\0{8}\x29\x03\x98\x07"
TFRECORD = Builtin("tfrecord.reader:TfRecordReader", ["tfrecords"], signature=_RECORD)
CSV = Builtin("text.delimited:DelimitedReader", ["tsv"], ["tab", "psv"])
JSONL = Builtin("text.json_lines:JsonLinesReader", ["json", "ndjson"])

FORMATS: Registry[Format | Builtin] = Registry(
    "merlin_schema.formats",
    {
        name: f"{__name__}:{name.upper()}"
        for name in ("parquet", "arrow", "orc", "avro", "tfrecord", "csv", "jsonl")
    },
)


def reader_of(name: str, file: DataFile, options: ReadOptions) -> Reader:
    """Return the reader for a file of the format with this name."""
    if isinstance(format := FORMATS[name], Format):
        return _PluginReader(name, format, file)
    return _reader_class(format.reader).for_file(file, options)


@cache
def _reader_class(path: str) -> type[Reader]:
    return cast(type[Reader], pkgutil.resolve_name(f"{__package__}.{path}"))


@dataclass(frozen=True)
class _PluginReader(Reader):
    name: str
    format: Format
    file: DataFile

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        with reporting_damage(self.name), open_seekable(self.file) as source:
            return self.format.read(io.BufferedReader(source)).schema

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        with reporting_damage(self.name), open_seekable(self.file) as source:
            for batch in self.format.read(io.BufferedReader(source)):
                yield Block(pa.Table.from_batches([batch], self.arrow_schema).select(columns))
