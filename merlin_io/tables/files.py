"""Files as a lazy table."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.detect import format_of, open_reader
from merlin_io.formats.hive import PartitionColumns, folder_values
from merlin_io.formats.parquet.reader import ParquetReader
from merlin_io.formats.parquet.statistics import FooterColumn
from merlin_io.formats.reader import Reader
from merlin_io.formats.text.options import TextOptions
from merlin_io.tables.casting import may_be_absent
from merlin_io.tables.common_types import common_schema
from merlin_io.tables.file_partitions import OpenedFile, RowGroups, WholeFile, naming
from merlin_io.tables.filters import Alternatives, RowFilter, filtered, may_pass
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Partition
from merlin_schema import ColumnSchema, Schema, dtype, dtypes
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

    def open_all(self, schema: Schema | None, whole: bool) -> list[OpenedFile]:
        """Open every file. With `whole`, text is typed from all its rows."""
        folders = _integer_partitions(self.files, schema) + schema
        with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
            return list(pool.map(partial(self._open, schema, folders, whole), self.files))

    def _open(
        self, schema: Schema | None, folders: Schema, whole: bool, file: DataFile
    ) -> OpenedFile:
        with naming(file.name):
            reader = self._footers.get(file) or open_reader(
                file, format_of(file, self.engine), schema, self.text, whole
            )
            if isinstance(reader, ParquetReader):
                self._footers[file] = reader
            return OpenedFile(
                file.name, reader, PartitionColumns(file, reader.arrow_schema, folders)
            )

    def _partitions(
        self, file: OpenedFile, types: Mapping[str, pa.DataType], conditions: Alternatives | None
    ) -> Iterator[Partition]:
        reader = file.reader
        if isinstance(reader, ParquetReader):
            groups = _groups_to_read(file, reader, types, conditions)
            yield from (
                RowGroups(file, types, lot)
                for lot in lots_of_groups(reader, groups, self.part_size)
            )
        elif conditions is None or may_pass(conditions, file.constants(types), {}):
            yield WholeFile(file, types)


def _integer_partitions(files: Sequence[DataFile], schema: Schema | None) -> Schema:
    """Return the folder columns whose values are all plain integers. The others are strings."""
    values: dict[str, set[str]] = {}
    for name, text in {pair for file in files for pair in folder_values(file, schema)}:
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
        if reader.leaves[name]
        and _same_scale(kind := reader.arrow_schema.field(name).type, types[name])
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
