"""Files as a lazy table."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate

import pyarrow as pa

from merlin_io.formats.detect import format_of, open_reader
from merlin_io.formats.hive import PartitionColumns
from merlin_io.formats.parquet.reader import ParquetReader, Piece
from merlin_io.formats.parquet.statistics import FooterColumn
from merlin_io.formats.reader import Block, Reader, UnreadableFileError
from merlin_io.formats.text.options import TextOptions
from merlin_io.locating.data_file import DataFile
from merlin_io.tables.casting import cast_batch, cast_table, common_schema, may_be_absent
from merlin_io.tables.device_parquet import decodable, decoded
from merlin_io.tables.filters import Alternatives, RowFilter, filtered, may_pass
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Partition, joined, sliced, uploaded
from merlin_schema import ColumnSchema, Schema, dtype, dtypes
from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.batch import Batch
from merlin_schema.checking.column_plan import UNNAMED_INDEX

FILES_AT_ONCE = 16
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Files:
    """Data files, and how to read them."""

    files: Sequence[DataFile]
    engine: str | None
    text: TextOptions
    part_size: int
    columns: Sequence[str] | None
    row_filter: RowFilter | None
    _footers: dict[DataFile, Reader] = field(default_factory=dict)

    def column_names(self, schema: Schema | None) -> list[str]:
        """Return the names of the columns that any file has."""
        names = (
            name
            for file in self.open_all(schema, False)
            for name in file.folders.arrow_schema.names
        )
        return [name for name in dict.fromkeys(names) if not UNNAMED_INDEX.fullmatch(name)]

    def table(self, schema: Schema | None) -> LazyTable:
        """Open every file, and return their rows in types that can hold them all."""
        untyped = schema is None or any(column.dtype == dtypes.unknown for column in schema)
        opened = self.open_all(schema, untyped or self.row_filter is not None)
        if self.text != TextOptions() and all(isinstance(f.reader, ParquetReader) for f in opened):
            warnings.warn("the files are Parquet, so options for text have no effect", stacklevel=2)
        chosen = self.columns if schema is None else schema.column_names
        filtered_on = self.row_filter.columns if self.row_filter else ()
        wanted = None if chosen is None else {*chosen, *filtered_on}
        found = common_schema((file.name, file.columns_among(wanted)) for file in opened)
        _notice_absent_columns(opened, found.names, schema)
        types = dict(zip(found.names, found.types, strict=True))
        conditions = self.row_filter.conditions(found) if self.row_filter else None
        table = LazyTable(
            found, lambda: [p for f in opened for p in self._partitions(f, types, conditions)]
        )
        return filtered(table, self.row_filter)

    def open_all(self, schema: Schema | None, whole: bool) -> list["OpenedFile"]:
        """Open every file. With `whole`, text is typed from all its rows."""
        folders = _integer_partitions(self.files) + schema
        with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
            return list(pool.map(partial(self._open, schema, folders, whole), self.files))

    def _open(
        self, schema: Schema | None, folders: Schema, whole: bool, file: DataFile
    ) -> "OpenedFile":
        with _naming(file.name):
            reader = self._footers.get(file) or open_reader(
                file, format_of(file, self.engine), schema, self.text, whole
            )
            if isinstance(reader, ParquetReader):
                self._footers[file] = reader
            return OpenedFile(
                file.name, reader, PartitionColumns(file, reader.arrow_schema, folders)
            )

    def _partitions(
        self, file: "OpenedFile", types: Mapping[str, pa.DataType], conditions: Alternatives | None
    ) -> Iterator[Partition]:
        reader = file.reader
        if isinstance(reader, ParquetReader):
            groups = _groups_to_read(file, reader, types, conditions)
            yield from (
                _RowGroups(file, types, lot)
                for lot in lots_of_groups(reader, groups, self.part_size)
            )
        elif conditions is None or may_pass(conditions, file.constants(types), {}):
            yield _WholeFile(file, types)


@dataclass(frozen=True)
class OpenedFile:
    """A file's reader, and the columns that its folders give it."""

    name: str
    reader: Reader
    folders: PartitionColumns

    def columns_among(self, wanted: set[str] | None) -> pa.Schema:
        """Return the wanted columns that the file has; by default all but a frame's index."""
        held = self.folders.arrow_schema
        if wanted is None:
            return pa.schema(
                [column for column in held if not UNNAMED_INDEX.fullmatch(column.name)]
            )
        return pa.schema([column for column in held if column.name in wanted])

    def stored(self, columns: Sequence[str]) -> list[str]:
        """Return those of the columns that are in the file itself."""
        held = set(self.reader.arrow_schema.names)
        return [name for name in columns if name in held]

    def constants(self, types: Mapping[str, pa.DataType]) -> pa.Table:
        """Return the folders' columns as one row."""
        names = [name for name in types if name in self.folders]
        return self.finished(Block(table_of_rows(1)), types, names)

    def finished(
        self, block: Block, types: Mapping[str, pa.DataType], columns: Sequence[str]
    ) -> pa.Table:
        """Return a block with the folders' columns and the common types. Bad text is an error."""
        block = self.folders.added_to(block, columns)
        for record in block.malformed:
            raise ValueError(f"{self.name}, line {record.line}: {record.problem}")
        for name, cells in block.unparsed.items():
            row = cells.is_valid().index(True).as_py()
            line = f", line {block.line_of(row)}" if block.line_of else ""
            raise ValueError(
                f"{self.name}{line}: {cells[row].as_py()!r} in column {name!r} is not "
                f"{types[name]}; check() lists all such cells"
            )
        return cast_table(block.table, types, columns, self.name)


class _WholeFile(Partition):
    """A file that can only be read from its start."""

    def __init__(self, file: OpenedFile, types: Mapping[str, pa.DataType]) -> None:
        self._file, self._types = file, types

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        return sliced(self._tables(columns), start, stop)

    def _tables(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        yield cast_table(table_of_rows(0), self._types, columns)
        with _naming(self._file.name):
            for block in self._file.reader.blocks(self._file.stored(columns)):
                yield self._file.finished(block, self._types, columns)


class _RowGroups(Partition):
    """Row groups of one Parquet file, each with its number of rows."""

    is_fresh = True

    def __init__(self, file: OpenedFile, types: Mapping[str, pa.DataType], groups: dict[int, int]):
        self._file, self._types, self._groups = file, types, groups
        self.rows = sum(groups.values())

    @property
    def cuts(self) -> Sequence[int]:
        return list(accumulate(self._groups.values()))[:-1]

    def on_device(self) -> Partition:
        return _RowGroupsOnDevice(self._file, self._types, self._groups)

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        stored, pieces, skipped, passed = self._file.stored(columns), [], 0, 0
        for group, rows in self._groups.items():
            if passed + rows <= start:
                skipped += rows
            elif stop is None or passed < stop:
                pieces.append(Piece(group, stored))
            passed += rows
        last = None if stop is None else max(stop - skipped, 0)
        return sliced(self._tables(pieces, columns), start - skipped, last)

    def _tables(self, pieces: list[Piece], columns: Sequence[str]) -> Iterator[pa.Table]:
        reader = self._file.reader
        assert isinstance(reader, ParquetReader)
        if not pieces:
            yield cast_table(table_of_rows(0), self._types, columns)
            return
        with _naming(self._file.name):
            for _, _, table in reader.read(pieces):
                yield self._file.finished(Block(table), self._types, columns)


class _RowGroupsOnDevice(_RowGroups):
    """cuDF decodes the columns that it safely can. PyArrow decodes the others, which are copied."""

    @property
    def uses_device(self) -> bool:
        return True

    def _tables(self, pieces: list[Piece], columns: Sequence[str]) -> Iterator[Batch]:
        reader = self._file.reader
        assert isinstance(reader, ParquetReader)
        direct = decodable(reader, self._file.stored(columns), self._types) if pieces else []
        others = [name for name in columns if name not in direct]
        stored = [piece._replace(columns=self._file.stored(others)) for piece in pieces]
        batch = uploaded(joined(super()._tables(stored, others)))
        if direct:
            batch.columns |= decoded(reader, [piece.group for piece in pieces], direct, batch.rows)
        yield cast_batch(batch, self._types, columns)


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except UnreadableFileError as error:
        raise UnreadableFileError(f"cannot read {file}: {error.message}", error.help) from None


def _integer_partitions(files: Sequence[DataFile]) -> Schema:
    """Return the folder columns whose values are all plain integers. The others are strings."""
    values: dict[str, set[str]] = {}
    for name, text in {pair for file in files for pair in file.partition}:
        values.setdefault(name, set()).update([] if text is None else [text])
    whole = (name for name, texts in values.items() if all(map(_PLAIN_INTEGER.fullmatch, texts)))
    return Schema(ColumnSchema(name, dtype="int64") for name in sorted(whole))


def _notice_absent_columns(
    opened: Sequence[OpenedFile], names: list[str], schema: Schema | None
) -> None:
    lacking: dict[str, list[str]] = {}
    for file in opened:
        for name in set(names).difference(file.folders.arrow_schema.names):
            lacking.setdefault(name, []).append(file.name)
    for name in (name for name in names if name in lacking):
        first, *others = lacking[name]
        where = first + (f" and {len(others):,} more files" if others else "")
        column = schema.get(name) if schema else None
        if column is None:
            warnings.warn(f"column {name!r} is absent from {where}, and null there", stacklevel=2)
        elif not may_be_absent(column):
            raise ValueError(f"column {name!r} is absent from {where}, but the schema requires it")


def _groups_to_read(
    file: OpenedFile,
    reader: ParquetReader,
    types: Mapping[str, pa.DataType],
    conditions: Alternatives | None,
) -> list[int]:
    groups = [group for group, count in enumerate(reader.group_rows) if count]
    if conditions is None:
        return groups
    constants = file.constants(types)
    footers = {
        name: FooterColumn(reader.metadata, reader.leaves[name], kind)
        for name in file.stored([c.column for all_of in conditions for c in all_of])
        if _same_scale(kind := reader.arrow_schema.field(name).type, types[name])
    }

    def is_wanted(group: int) -> bool:
        footer = reader.metadata.row_group(group)
        return may_pass(
            conditions, constants, {n: f.statistics(footer) for n, f in footers.items()}
        )

    return list(filter(is_wanted, groups))


def _same_scale(held: pa.DataType, read_as: pa.DataType) -> bool:
    """Return whether a footer's numbers are still right once the column is cast."""
    one, other = dtype(held), dtype(read_as)
    return (
        one == other or (one.is_integer and other.is_integer) or (one.is_float and other.is_float)
    )


def lots_of_groups(
    reader: ParquetReader, groups: list[int], part_size: int
) -> Iterator[dict[int, int]]:
    """Yield runs of row groups that take about `part_size` bytes in memory."""
    lot: dict[int, int] = {}
    filled = 0
    for index in groups:
        group = reader.metadata.row_group(index)
        size = max(group.total_byte_size, 4 * group.num_rows * group.num_columns)
        if lot and filled + size > part_size:
            yield lot
            lot, filled = {}, 0
        lot[index], filled = group.num_rows, filled + size
    if lot:
        yield lot
