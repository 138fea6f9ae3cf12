"""Reading chosen columns of chosen row groups, in bounded memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate, islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.damage import reporting_damage
from merlin_io.formats.parquet.column_map import ColumnMap
from merlin_io.formats.parquet.device import decodable
from merlin_io.formats.parquet.logical_types import count_leaves, labelled
from merlin_io.formats.parquet.ranges import RangeFile
from merlin_io.formats.parquet.statistics import FooterColumn, writer_trust
from merlin_io.formats.range_index import range_index, with_index
from merlin_io.formats.reader import Reader, Split, UnreadableFileError
from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.block import Block
from merlin_schema.arrays.categoricals import described, lacks_categories
from merlin_schema.arrays.column import Column
from merlin_schema.checking.column_plan import Statistics
from merlin_schema.checking.matching import Widths
from merlin_schema.model.logical_types import (
    is_ordered,
    with_categories,
)

BATCH_BYTES = 64 * 2**20
_BUFFER_BYTES = 2**20
_UNBUFFERED_BYTES = 4 * 2**20  # A buffer bounds memory, but for a small file it only adds a copy.
_CACHED_BYTES = 2**20
_WORD_BYTES = 8
_SMALL_CHUNK_BYTES = 2**18
_GUESSED_STRING_BYTES = 1024  # For coded strings that cannot be read as a dictionary.


class _Footer(NamedTuple):
    metadata: pq.FileMetaData
    groups: list[pq.RowGroupMetaData]
    arrow_schema: pa.Schema
    range_index: dict[str, range]
    columns: ColumnMap


class ParquetReader(Reader):
    """One Parquet file. Its footer is read once, and again on a worker that it is sent to."""

    widths = Widths.NO_SECONDS
    verifies_requests = True

    def __init__(self, file: DataFile) -> None:
        self.file = file
        self._read_footer: _Footer | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return ParquetReader, (self.file,)

    @property
    def _footer(self) -> _Footer:
        # Python 3.11's `cached_property` would let only one file at a time wait for its footer.
        if self._read_footer is None:
            self._read_footer = self._fetch_footer()
        return self._read_footer

    def _fetch_footer(self) -> _Footer:
        if not self.file.size:
            raise UnreadableFileError("the file is empty", "write it again, or remove it")
        with self._opened() as (parquet, _):
            metadata = parquet.metadata
            groups = [metadata.row_group(i) for i in range(metadata.num_row_groups)]
            _vet(metadata, groups, self.file.size)
            printed = str(metadata.schema).partition("\n")[2]  # The first line has an address.
            schema = _with_categories(labelled(parquet.schema_arrow, metadata, printed), parquet)
            index = range_index(schema, metadata.num_rows)
            for name in index:
                schema = schema.append(pa.field(name, pa.int64()))
            return _Footer(metadata, groups, schema, index, ColumnMap.of(printed, schema, index))

    @property
    def arrow_schema(self) -> pa.Schema:
        """The file's columns."""
        return self._footer.arrow_schema

    @property
    def range_index(self) -> dict[str, range]:
        """A named index of evenly spaced integers, which pandas keeps only in the footer."""
        return self._footer.range_index

    @property
    def splits(self) -> list[Split]:
        """The row groups. Some writers get the count of rows for the whole file wrong."""
        rows = [group.num_rows for group in self._footer.groups]
        return list(map(Split, range(len(rows)), accumulate(rows, initial=0), rows))

    @property
    def columns(self) -> ColumnMap:
        """Where it keeps each column."""
        return self._footer.columns

    def statistics(self, column: str, splits: Sequence[Split]) -> list[Statistics]:
        """Return what the footer says of a column in these row groups, if it can be trusted."""
        metadata, groups, _, _, columns = self._footer
        if not (leaves := columns.leaves[column]):
            return super().statistics(column, splits)
        if (key := (column, writer_trust(metadata))) not in columns.footer_columns:
            columns.footer_columns[key] = FooterColumn(metadata, leaves, columns.types[column])
        return [columns.footer_columns[key].statistics(groups[split.number]) for split in splits]

    def decoded_bytes(self, split: Split, column: str | None = None) -> int:
        """Return roughly the memory that a row group or a column takes, with strings as codes."""
        group = self._footer.groups[split.number]
        if column is None:
            return int(max(group.total_byte_size, 4 * group.num_rows * group.num_columns))
        return sum(map(_chunk_bytes, map(group.column, self.columns.leaves[column])))

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield every row in order, in the types of `arrow_schema`."""
        return self._blocks(columns, self.splits, False, ())

    def read(
        self, columns: Sequence[str], splits: Sequence[Split], small: bool = False
    ) -> Iterator[Block]:
        """Yield the rows of some row groups. Strings that are stored as codes stay so."""
        return self._blocks(columns, splits, small, self._coded_leaves(columns, splits))

    def decodable_on_device(
        self, columns: Sequence[str], types: Mapping[str, pa.DataType]
    ) -> list[str]:
        """Return the columns that cuDF gives just as PyArrow would."""
        stored = [name for name in columns if name not in self.range_index]
        return decodable(self.file, self.arrow_schema, stored, types)

    def read_on_device(self, columns: Sequence[str], splits: Sequence[Split]) -> dict[str, Column]:
        """Return columns of row groups, decoded by cuDF. It has not yet run on a GPU."""
        from merlin_schema.arrays.cudf_frames import read_row_groups

        read = read_row_groups(self.file.path, [split.number for split in splits], columns)
        self.file.refuse_if_replaced()
        if any(len(column) != sum(s.rows or 0 for s in splits) for column in read.values()):
            raise ValueError(f"cannot read {self.file.name}: it lacks rows that its footer counts")
        return read

    def _blocks(
        self, columns: Sequence[str], splits: Sequence[Split], small: bool, coded: Collection[int]
    ) -> Iterator[Block]:
        footer = self._footer
        names = [name for name in columns if name not in footer.range_index]
        with self._opened(metadata=footer.metadata, read_dictionary=[*coded]) as (parquet, remote):
            for split in splits:
                row = split.first_row
                for table in self._tables(parquet, remote, split.number, names, small, coded):
                    if remote:
                        remote.verify()
                    yield Block(self._completed(table, columns, row), first_row=row)
                    row += len(table)
                if row - split.first_row != split.rows:
                    raise ValueError(f"row group {split.number} lacks rows that its footer counts")

    def _completed(self, table: pa.Table, columns: Sequence[str], first_row: int) -> pa.Table:
        """Return a table with what only the footer says: Spark's zones, and pandas' index."""
        zoned = self.columns.zoned
        for name in zoned.keys() & columns:
            at = table.schema.get_field_index(name)
            table = table.set_column(at, name, table[name].cast(zoned[name]))
        return with_index(table, columns, self.range_index, first_row)

    def _tables(
        self,
        parquet: pq.ParquetFile,
        remote: RangeFile | None,
        number: int,
        names: list[str],
        small: bool,
        coded: Collection[int],
    ) -> Iterator[pa.Table]:
        group = self._footer.groups[number]
        if not group.num_rows:
            return
        if not names:
            yield table_of_rows(group.num_rows)
            return
        leaves = self.columns.leaves
        chunks = {leaf: group.column(leaf) for name in names for leaf in leaves[name]}
        sizes = {leaf: _chunk_bytes(chunk) for leaf, chunk in chunks.items()}
        if remote and sum(sizes.values()) <= BATCH_BYTES:
            remote.fetch(map(_extent, chunks.values()))
        for leaf, chunk in chunks.items():
            if leaf in coded:  # Each batch holds all of a dictionary, so only its codes count.
                sizes[leaf] = chunk.num_values * _WORD_BYTES
            elif chunk.physical_type == "FIXED_LEN_BYTE_ARRAY":
                width = self._footer.metadata.schema.column(leaf).length
                sizes[leaf] = max(sizes[leaf], chunk.num_values * width)
            elif chunk.physical_type == "BYTE_ARRAY" and (
                "DELTA_BYTE_ARRAY" in chunk.encodings or _holds_codes(chunk)
            ):
                sizes[leaf] += chunk.num_values * min(sizes[leaf], _GUESSED_STRING_BYTES)
        limit = min(BATCH_BYTES, len(names) * _CACHED_BYTES) if small else BATCH_BYTES
        rows = max(1, group.num_rows * limit // max(sum(sizes.values()), limit))
        for batch in parquet.iter_batches(rows, [number], names, use_threads=False):
            # PyArrow takes the name `a.b` to mean field `b` of struct `a` as well.
            yield pa.Table.from_batches(
                [batch if batch.schema.names == names else batch.select(names)]
            )

    def _coded_leaves(self, columns: Sequence[str], splits: Sequence[Split]) -> set[int]:
        """Return the chunks to keep dictionary-encoded, which is one choice for all groups."""
        groups = [self._footer.groups[split.number] for split in splits]
        coded, types = set(), self.columns.types
        for name in columns if groups else ():
            kind = types[name]
            if pa.types.is_primitive(kind) or "map<" in str(kind):
                continue
            for leaf in self.columns.leaves[name]:
                if groups[0].column(leaf).physical_type == "BYTE_ARRAY":
                    chunks = [group.column(leaf) for group in groups]
                    # PyArrow cannot read these pages into a dictionary.
                    has_deltas = any(e.startswith("DELTA") for c in chunks for e in c.encodings)
                    coded |= {leaf} if not has_deltas and any(map(_holds_codes, chunks)) else set()
        return coded

    @contextmanager
    def _opened(self, **options: Any) -> Iterator[tuple[pq.ParquetFile, RangeFile | None]]:
        remote = None if self.file.filesystem is None else RangeFile(self.file)
        with reporting_damage("Parquet"), remote or self.file.open() as source:
            parquet = pq.ParquetFile(
                source,
                pre_buffer=False,
                buffer_size=_BUFFER_BYTES if remote or self.file.size > _UNBUFFERED_BYTES else 0,
                page_checksum_verification=True,
                # Nanoseconds would wrap around silently outside the years 1677 to 2262.
                coerce_int96_timestamp_unit="us",
                **options,
            )
            yield parquet, remote


def _with_categories(schema: pa.Schema, parquet: pq.ParquetFile) -> pa.Schema:
    """Return columns with the categories of the ordered ones, which each row group brings."""
    if "ordered=1" not in "".join(map(str, schema.types)):
        return schema
    for at, field in enumerate(schema):
        if lacks_categories(field):
            groups = range(parquet.num_row_groups)
            leaf = sum(map(count_leaves, schema.types[:at]))
            chunks = (parquet.metadata.row_group(g).column(leaf) for g in groups)
            if is_ordered(field) and any(map(_lacks_dictionary, chunks)):
                schema = schema.set(at, with_categories(field, None))
                continue
            each = (parquet.iter_batches(1, [g], [field.name], use_threads=False) for g in groups)
            firsts = (batch[field.name] for batches in each for batch in islice(batches, 1))
            schema = schema.set(at, described(field, *firsts))
    return schema


def _lacks_dictionary(chunk: pq.ColumnChunkMetaData) -> bool:
    """PyArrow makes one up for such a chunk, in the order in which the values appear."""
    return bool(chunk.num_values) and "DICTIONARY" not in "".join(chunk.encodings)


def _vet(metadata: pq.FileMetaData, groups: list[pq.RowGroupMetaData], size: int) -> None:
    """Raise if a column chunk's entry in the footer is damaged, or points outside the file.

    Looking at such an entry from Python aborts the process. Planning a read of every chunk
    raises instead. The plan is made for a closed stand-in of the file, so nothing is read.
    """
    for group in groups:
        if group.num_rows < 0 or group.num_columns != metadata.num_columns:
            raise ValueError("a row group does not match the footer's columns and rows")
    with pa.BufferReader(pa.foreign_buffer(0, size)) as stand_in:
        parquet = pq.ParquetFile(stand_in, metadata=metadata, pre_buffer=True)
    with suppress(pa.ArrowInvalid):  # That the file is closed. Damage is an OSError.
        next(parquet.iter_batches(use_threads=False), None)


def _chunk_bytes(chunk: pq.ColumnChunkMetaData) -> int:
    return int(max(chunk.total_uncompressed_size, chunk.num_values * _WORD_BYTES))


def _holds_codes(chunk: pq.ColumnChunkMetaData) -> bool:
    """Return whether a chunk's data pages hold little but codes. Footers only let us guess."""
    if not chunk.has_dictionary_page:
        return False
    if chunk.total_uncompressed_size < _SMALL_CHUNK_BYTES:  # Page headers would sway the guess.
        return True
    data_bytes = _extent(chunk)[1] - chunk.data_page_offset
    return bool(min(chunk.total_uncompressed_size / 4, data_bytes / 2) < chunk.num_values)


def _extent(chunk: pq.ColumnChunkMetaData) -> tuple[int, int]:
    start = min(chunk.data_page_offset, chunk.dictionary_page_offset or chunk.data_page_offset)
    return start, start + chunk.total_compressed_size
