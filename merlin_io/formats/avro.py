"""Avro object container files.

fastavro decodes the records. The blocks around them are unpacked here, because fastavro needs
further packages for Snappy and Zstandard, ignores Snappy's checksum, and can take a cut for the
end of the file.
"""

import bz2
import io
import json
import lzma
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import fastavro
import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.avro_types import MOST_DIGITS, arrow_field, has_union
from merlin_io.formats.compression import open_decompressed
from merlin_io.formats.damage import reporting_damage
from merlin_io.formats.reader import Reader, Split, UnreadableFileError, byte_splits
from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.block import Block
from merlin_schema.model.logical_types import logical_field, plain_type

_SYNC_BYTES = 16
_BLOCK_BYTES = 2**20  # as Python objects, records take tens of times as much
_READ_BYTES = 2**24


@dataclass(frozen=True)
class AvroReader(Reader):
    """Reads a column for each field of the records, or one called `value` if there are none."""

    file: DataFile

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        """The file's columns."""
        with reporting_damage("Avro"), open_decompressed(self.file) as source:
            named: dict[str, Any] = {}
            record: Any = fastavro.parse_schema(_Container(source).schema(logical=True), named)
            return pa.schema([arrow_field(f["name"], f["type"], named) for f in record["fields"]])

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield the rows of `columns`."""
        return self.blocks_of(columns, Split())

    def cut(self, size: int, streams: bool = False) -> Sequence[Split]:
        """Return splits of about `size` bytes once unpacked, going by the first block."""
        with reporting_damage("Avro"), open_decompressed(self.file) as source:
            if not source.seekable():
                return [Split()]
            container = _Container(source)
            start = source.tell()
            _, data = next(container.unpacked(Split()), (0, b""))
            packed = size * (source.tell() - start) // max(len(data), 1)
        return byte_splits(self.file.size, min(packed or size, size))

    def blocks_of(self, columns: Sequence[str], split: Split) -> Iterator[Block]:
        """Yield the rows of the file's blocks that start in a split."""
        fields = [self.arrow_schema.field(name) for name in columns]
        for field in fields:
            if has_union(field.type):
                raise UnreadableFileError(
                    f"column {field.name!r} is an Avro union of unlike types",
                    "give it one type, or leave it out of the schema",
                )
        with reporting_damage("Avro"), open_decompressed(self.file) as source:
            for records in _Container(source).records(split):
                arrays = [_column(records, field) for field in fields]
                table = pa.table(arrays, list(columns)) if arrays else table_of_rows(len(records))
                table.validate(full=True)
                yield Block(table)


def _column(records: Sequence[Any], field: pa.Field) -> pa.Array:
    kind = plain_type(field.type) if logical_field(field) else field.type
    try:
        return pa.array([record[field.name] for record in records], kind)
    except pa.ArrowInvalid:
        if f"decimal256({MOST_DIGITS}," not in str(kind):
            raise
        raise UnreadableFileError(
            f"column {field.name!r} has a decimal of more than {MOST_DIGITS} digits, which is the "
            "most that Arrow holds",
            "leave the column out, or export it with fewer digits",
        ) from None


class _Container:
    """The header of an open file, and the blocks that follow it."""

    def __init__(self, source: pa.NativeFile) -> None:
        self._source = source
        if source.read(4) != b"Obj\x01":
            raise ValueError("it does not start as Avro does")
        self._metadata: Any = fastavro.schemaless_reader(source, {"type": "map", "values": "bytes"})
        self._sync = self._read(_SYNC_BYTES)

    def schema(self, *, logical: bool) -> Any:
        """Return the schema of a row.

        Without `logical` types, times stay integers: exact, and free of Python's range of years.
        """

        def simplify(node: dict[str, Any]) -> dict[str, Any]:
            node.pop("default", None)  # of no use here, and often invalid in old files
            if not logical and node.get("logicalType") != "decimal":
                node.pop("logicalType", None)
            return node

        schema = json.loads(self._metadata["avro.schema"], object_hook=simplify)
        is_record = isinstance(schema, dict) and schema["type"] == "record"
        return schema if is_record else _record("_Row", schema)

    def unpacked(self, split: Split) -> Iterator[tuple[bytes, bytes]]:
        """Yield the count, as it is written, and the content of each block in a split."""
        codec = self._metadata.get("avro.codec", b"null").decode()
        if codec not in _CODECS:
            raise UnreadableFileError(f"the Avro codec {codec!r} is not supported")
        if split.number and (start := split.number * split.size) > self._source.tell():
            self._seek_block(start)
        while (split.is_last or split.holds(self._source.tell())) and (
            first := self._source.read(1)
        ):
            count = self._varint(first)
            packed = self._read(_long(self._varint(self._read(1))))
            if self._read(_SYNC_BYTES) != self._sync:
                raise ValueError("a block does not end with the file's marker")
            yield count, _CODECS[codec](packed)

    def _seek_block(self, start: int) -> None:
        """Go to the first block from `start` on, which follows the file's marker."""
        for at in range(start - _SYNC_BYTES, self._source.size(), _BLOCK_BYTES):
            self._source.seek(at)
            if (found := self._source.read(_BLOCK_BYTES + _SYNC_BYTES).find(self._sync)) >= 0:
                self._source.seek(at + found + _SYNC_BYTES)
                return

    def records(self, split: Split) -> Iterator[list[Any]]:
        """Yield the records of a split, some at a time."""
        # With its count before it and a zero after it, a block is an Avro array: one call.
        array = {"type": "array", "items": self.schema(logical=False)}
        block_schema = fastavro.parse_schema(_record("_Block", array))
        records: list[Any] = []
        size = 0
        for count, content in self.unpacked(split):
            data = io.BytesIO(count + content + b"\0" * bool(_long(count)))
            block: Any = fastavro.schemaless_reader(data, block_schema)
            if data.read(1) or len(block["value"]) != _long(count):
                raise ValueError("a block does not hold the records that it counts")
            records += block["value"]
            size += data.tell()
            if size >= _BLOCK_BYTES:
                yield records
                records, size = [], 0
        if records:
            yield records

    def _varint(self, data: bytes) -> bytes:
        while data[-1] & 0x80 and len(data) < 10:
            data += self._read(1)
        return data

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:  # in steps, as a damaged size may be huge
            if not (more := self._source.read(min(size - len(data), _READ_BYTES))):
                raise EOFError("it ends in the middle of a block")
            data += more
        return bytes(data)


def _record(name: str, value: Any) -> dict[str, Any]:
    return {"type": "record", "name": name, "fields": [{"name": "value", "type": value}]}


def _unsigned(data: bytes) -> int:
    value = 0
    for index, byte in enumerate(data[:10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            break
    return value


def _long(data: bytes) -> int:
    zigzag = _unsigned(data)
    return (zigzag >> 1) ^ -(zigzag & 1)


def _snappy(packed: bytes) -> bytes:
    data: bytes = pa.decompress(packed[:-4], _unsigned(packed), "snappy", asbytes=True)
    if zlib.crc32(data) != int.from_bytes(packed[-4:], "big"):
        raise ValueError("a block fails its checksum")
    return data


_CODECS: dict[str, Callable[[bytes], bytes]] = {
    "null": bytes,
    "deflate": lambda packed: zlib.decompressobj(-zlib.MAX_WBITS).decompress(packed),
    "snappy": _snappy,
    "zstandard": lambda packed: pa.CompressedInputStream(pa.BufferReader(packed), "zstd").read(),
    "bzip2": bz2.decompress,
    "xz": lzma.decompress,
}
