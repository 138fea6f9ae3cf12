"""Reading chosen columns of chosen row groups, in bounded memory."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.damage import reporting_damage
from merlin_io.formats.parquet.logical_types import count_leaves, labelled
from merlin_io.formats.parquet.ranges import RangeFile
from merlin_io.formats.reader import UnreadableFileError
from merlin_schema.arrays.arrow import from_numpy, table_of_rows
from merlin_schema.arrays.block import Block
from merlin_schema.arrays.categoricals import described, lacks_categories
from merlin_schema.model.logical_types import SPARK_INT96, logical_parts, plain_type

BATCH_BYTES = 64 * 2**20
_BUFFER_BYTES = 2**20
_CACHED_BYTES = 2**20
_WORD_BYTES = 8


class Piece(NamedTuple):
    """Some columns of one row group."""

    group: int
    columns: Sequence[str]


class ParquetReader:
    """One Parquet file. Its footer is read once, and again on a worker that it is sent to."""

    def __init__(self, file: DataFile) -> None:
        self.file = file

    def __reduce__(self) -> tuple[Any, ...]:
        return ParquetReader, (self.file,)

    @cached_property
    def _footer(self) -> tuple[pq.FileMetaData, pa.Schema, dict[str, range]]:
        if not self.file.size:
            raise UnreadableFileError("the file is empty", "write it again, or remove it")
        with self._opened() as (parquet, _):
            _vet(parquet.metadata, self.file.size)
            schema = _with_categories(labelled(parquet.schema_arrow, parquet.metadata), parquet)
            index = _range_index(schema, parquet.metadata)
            for name in index:
                schema = schema.append(pa.field(name, pa.int64()))
            return parquet.metadata, schema, index

    @property
    def metadata(self) -> pq.FileMetaData:
        """The footer."""
        return self._footer[0]

    @property
    def arrow_schema(self) -> pa.Schema:
        """The file's columns."""
        return self._footer[1]

    @property
    def range_index(self) -> dict[str, range]:
        """A named index of evenly spaced integers, which pandas keeps only in the footer."""
        return self._footer[2]

    @cached_property
    def group_rows(self) -> list[int]:
        """The rows of each row group. Some writers get the count for the whole file wrong."""
        return [self.metadata.row_group(i).num_rows for i in range(self.metadata.num_row_groups)]

    @cached_property
    def leaves(self) -> dict[str, range]:
        """For each column, the indices of its chunks in a row group.

        A struct has several, and a `range_index` has none.
        """
        leaves, start = {}, 0
        flat = len(self.arrow_schema) - len(self.range_index) == self.metadata.num_columns
        for name, kind in zip(self.arrow_schema.names, self.arrow_schema.types, strict=True):
            leaves[name] = range(start, start := start + (1 if flat else count_leaves(kind)))
        return leaves | dict.fromkeys(self.range_index, range(0))

    def decoded_bytes(self, group: pq.RowGroupMetaData, column: str) -> int:
        """Return roughly the memory that one column of a row group takes once it is read."""
        chunks = map(group.column, self.leaves[column])
        return sum(max(c.total_uncompressed_size, c.num_values * _WORD_BYTES) for c in chunks)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield every row in order."""
        pieces = [Piece(group, columns) for group in range(len(self.group_rows))]
        return (Block(table) for _, _, table in self.read(pieces))

    def read(
        self, pieces: Sequence[Piece], in_passing: bool = False
    ) -> Iterator[tuple[Piece, int, pa.Table]]:
        """Yield the pieces' tables, each with its piece and its first row in the row group.

        Tables that are only looked at `in_passing` are small enough for the processor's cache,
        and keep their strings dictionary-encoded.
        """
        encoded = self._dictionaries(pieces) if in_passing else set()
        leaves = [self.leaves[name][0] for name in encoded]
        with self._opened(metadata=self.metadata, read_dictionary=leaves) as (parquet, remote):
            for piece in pieces:
                start = 0
                for table in self._tables(parquet, remote, piece, in_passing, encoded):
                    if remote:
                        remote.vouch()
                    yield piece, start, self._completed(table, piece, start)
                    start += len(table)
                if start != self.group_rows[piece.group]:
                    raise ValueError(f"row group {piece.group} lacks rows that its footer counts")

    def _completed(self, table: pa.Table, piece: Piece, start: int) -> pa.Table:
        """Return a table with what only the footer says: Spark's zones, and pandas' index."""
        for name in self._zoned.keys() & piece.columns:
            at = table.schema.get_field_index(name)
            table = table.set_column(at, name, table[name].cast(self._zoned[name]))
        for name in self.range_index.keys() & piece.columns:
            rows = self.range_index[name][sum(self.group_rows[: piece.group]) + start :][
                : len(table)
            ]
            values = from_numpy(rows.start + rows.step * np.arange(len(rows), dtype=np.int64))
            table = table.add_column(piece.columns.index(name), name, values)
        return table

    @cached_property
    def _zoned(self) -> dict[str, pa.DataType]:
        """The plain types of the columns that hold Spark's timestamps."""
        return {
            field.name: plain_type(field.type)
            for field in self.arrow_schema
            if any(part.type == SPARK_INT96 for part in logical_parts(field))
        }

    def _tables(
        self,
        parquet: pq.ParquetFile,
        remote: RangeFile | None,
        piece: Piece,
        in_passing: bool,
        encoded: Collection[str],
    ) -> Iterator[pa.Table]:
        group = self.metadata.row_group(piece.group)
        names = [name for name in piece.columns if name not in self.range_index]
        if not group.num_rows:
            return
        if not names:
            yield table_of_rows(group.num_rows)
            return
        sizes = {name: self.decoded_bytes(group, name) for name in names}
        if remote and sum(sizes.values()) <= BATCH_BYTES:
            remote.fetch(_extent(group.column(i)) for name in names for i in self.leaves[name])
        # Each batch holds the whole of a dictionary, so only its codes make batches shorter.
        for name in sizes.keys() & encoded:
            sizes[name] = group.column(self.leaves[name][0]).num_values * _WORD_BYTES
        size = sum(sizes.values())
        limit = min(BATCH_BYTES, len(names) * _CACHED_BYTES) if in_passing else BATCH_BYTES
        rows = max(1, group.num_rows * limit // max(size, limit))
        for batch in parquet.iter_batches(rows, [piece.group], names, use_threads=False):
            # PyArrow takes the name `a.b` to mean field `b` of struct `a` as well.
            yield pa.Table.from_batches(
                [batch if batch.schema.names == names else batch.select(names)]
            )

    def _dictionaries(self, pieces: Sequence[Piece]) -> set[str]:
        """Return the columns to keep dictionary-encoded, which is one choice for all groups."""
        coded, refused = set(), set()
        for piece in pieces:
            group = self.metadata.row_group(piece.group)
            for name in piece.columns:
                if name in refused or name in self.range_index:
                    continue
                chunk = group.column(self.leaves[name][0])
                if chunk.physical_type != "BYTE_ARRAY" or len(self.leaves[name]) > 1:
                    refused.add(name)
                elif any(encoding.startswith("DELTA") for encoding in chunk.encodings):
                    refused.add(name)  # PyArrow cannot read these pages into a dictionary.
                elif _holds_codes(chunk):
                    coded.add(name)
        return coded - refused

    @contextmanager
    def _opened(self, **options: Any) -> Iterator[tuple[pq.ParquetFile, RangeFile | None]]:
        remote = None if self.file.filesystem is None else RangeFile(self.file)
        with reporting_damage("Parquet"), remote or self.file.open() as source:
            if not remote:  # A file on a disk stays the same for as long as it is open.
                self.file.refuse_if_replaced()
            parquet = pq.ParquetFile(
                source,
                pre_buffer=False,
                buffer_size=_BUFFER_BYTES,
                page_checksum_verification=True,
                # Nanoseconds would wrap around silently outside the years 1677 to 2262.
                coerce_int96_timestamp_unit="us",
                **options,
            )
            yield parquet, remote


def _with_categories(schema: pa.Schema, parquet: pq.ParquetFile) -> pa.Schema:
    """Return columns with the categories of the ordered ones, which their first rows bring."""
    if "ordered=1" not in "".join(map(str, schema.types)):
        return schema
    for at, field in enumerate(schema):
        if lacks_categories(field):
            batches = parquet.iter_batches(1, columns=[field.name], use_threads=False)
            schema = schema.set(at, described(field, next((b[field.name] for b in batches), None)))
    return schema


def _range_index(schema: pa.Schema, metadata: pq.FileMetaData) -> dict[str, range]:
    """An index of another length belongs to the frame that the rows were cut from."""
    if b'"range"' not in (schema.metadata or {}).get(b"pandas", b""):
        return {}
    with suppress(KeyError, TypeError, ValueError):
        (index,) = schema.pandas_metadata["index_columns"]
        name, values = index["name"], range(index["start"], index["stop"], index["step"])
        if name is not None and str(name) not in schema.names and len(values) == metadata.num_rows:
            return {str(name): values}
    return {}


def _vet(metadata: pq.FileMetaData, size: int) -> None:
    """Raise if a column chunk's entry in the footer is damaged, or points outside the file.

    Looking at such an entry from Python aborts the process. Planning a read of every chunk
    raises instead. The plan is made for a closed stand-in of the file, so nothing is read.
    """
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if group.num_rows < 0 or group.num_columns != metadata.num_columns:
            raise ValueError("a row group does not match the footer's columns and rows")
    with pa.BufferReader(pa.foreign_buffer(0, size)) as stand_in:
        parquet = pq.ParquetFile(stand_in, metadata=metadata, pre_buffer=True)
    with suppress(pa.ArrowInvalid):  # That the file is closed. Damage is an OSError.
        next(parquet.iter_batches(use_threads=False), None)


def _holds_codes(chunk: pq.ColumnChunkMetaData) -> bool:
    """Return whether a chunk's data pages hold little but codes. Footers only let us guess."""
    if not chunk.has_dictionary_page:
        return False
    data_bytes = _extent(chunk)[1] - chunk.data_page_offset
    return bool(min(chunk.total_uncompressed_size / 4, data_bytes / 2) < chunk.num_values)


def _extent(chunk: pq.ColumnChunkMetaData) -> tuple[int, int]:
    start = min(chunk.data_page_offset, chunk.dictionary_page_offset or chunk.data_page_offset)
    return start, start + chunk.total_compressed_size
