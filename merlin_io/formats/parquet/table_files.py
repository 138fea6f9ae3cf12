"""The data files of Delta Lake and Iceberg tables, read in their table's columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.table_log import LogEntry, TableLog, constant_statistics
from merlin_io.formats.parquet.field_mapping import converted, is_as_stored, matched, repeated
from merlin_io.formats.parquet.reader import ParquetReader
from merlin_io.formats.reader import Reader, Split, UnreadableFileError
from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.block import Block
from merlin_schema.checking.column_plan import Statistics
from merlin_schema.checking.matching import Widths

_CONSTANT_ROWS = 2**20  # In one block that is not read from a file.


class UnopenedFiles(Reader):
    """Some files of a table as one split, known from the log alone. None of them is opened.

    Only the partition columns of a single file can be read.
    """

    widths = Widths.NO_SECONDS

    def __init__(self, entries: Sequence[LogEntry]) -> None:
        self._entries = entries
        self._log: TableLog = entries[0].log

    def __reduce__(self) -> tuple[Any, ...]:
        return UnopenedFiles, (self._entries,)

    @property
    def arrow_schema(self) -> pa.Schema:
        """The table's columns."""
        return self._log.arrow_schema

    @property
    def splits(self) -> Sequence[Split]:
        """One split, with deleted rows too."""
        rows: list[Any] = [entry.rows for entry in self._entries]
        return [Split(rows=None if None in rows else sum(rows))]

    def statistics(self, column: str, splits: Sequence[Split]) -> list[Statistics]:
        """Return what the log says of a column."""
        return [self._log.statistics(column, [entry.at for entry in self._entries])] * len(splits)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield every row in order."""
        return self.read(columns, self.splits)

    def read(
        self, columns: Sequence[str], splits: Sequence[Split], small: bool = False
    ) -> Iterator[Block]:
        """Yield columns that are constant."""
        for split in splits:
            stop = split.first_row + (split.rows or 0)
            for start in range(split.first_row, stop, _CONSTANT_ROWS):
                rows = min(_CONSTANT_ROWS, stop - start)
                arrays = [self._constant(name, rows) for name in columns]
                table = pa.Table.from_arrays(arrays, columns) if columns else table_of_rows(rows)
                yield Block(table, first_row=start)

    @property
    def _constants(self) -> Mapping[str, Any]:
        return self._entries[0].partition

    def _constant(self, name: str, rows: int) -> pa.Array:
        return repeated(self._log.by_name[name], self._constants[name], rows)


class _FileColumns(NamedTuple):
    """The table's columns that a file stores, those that need no change, and the others' values."""

    stored: dict[str, pa.Field]
    as_stored: set[str]
    defaults: dict[str, Any]


def _file_columns(entry: LogEntry, parquet: ParquetReader) -> _FileColumns:
    log, key = entry.log, (parquet.columns, tuple(entry.partition))
    if (latest := log.latest_match) and latest[0] == key:
        return cast(_FileColumns, latest[1])
    found, held = _FileColumns({}, set(), {}), list(parquet.arrow_schema)
    for column, at in zip(log.columns, matched(log.columns, held), strict=True):
        if (name := column.field.name) in entry.partition:
            continue
        if at is not None:
            found.stored[name] = held[at]
            found.as_stored.update([name] if is_as_stored(column, held[at].type) else ())
        elif column.default is None and not column.field.nullable:
            raise UnreadableFileError(f"the file lacks {name!r}, which its table requires")
        else:
            found.defaults[name] = column.default
    log.latest_match = key, found
    return found


class TableFileReader(UnopenedFiles):
    """One data file. Its footer says which of the table's columns it has, and under what names."""

    verifies_requests = True

    def __init__(self, file: DataFile) -> None:
        assert file.entry
        super().__init__([file.entry])
        self._file, self._parquet = file, ParquetReader(file)
        self._found: _FileColumns | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return TableFileReader, (self._file,)

    @property
    def _columns(self) -> _FileColumns:
        if self._found is None:
            self._found = _file_columns(self._entries[0], self._parquet)
        return self._found

    @property
    def arrow_schema(self) -> pa.Schema:
        """The table's columns. Asking reads the footer."""
        _ = self._columns
        return self._log.arrow_schema

    @property
    def _constants(self) -> Mapping[str, Any]:
        return self._columns.defaults | dict(self._entries[0].partition)

    @property
    def splits(self) -> Sequence[Split]:
        """The row groups."""
        return self._parquet.splits

    def statistics(self, column: str, splits: Sequence[Split]) -> list[Statistics]:
        """Return what the footer says of a column in these row groups, and else the log."""
        if column not in self._columns.stored:
            return [constant_statistics(self._constants[column], split.rows) for split in splits]
        held, kind = self._columns.stored[column], self._log.by_name[column].field.type
        footer = [Statistics()] * len(splits)
        if column in self._columns.as_stored or _is_widened(held.type, kind):
            footer = self._parquet.statistics(held.name, splits)
        every = self.splits
        if (rows := self._entries[0].rows) != sum(split.rows or 0 for split in every):
            return footer  # The log's numbers are missing, or are of another file.
        logged = super().statistics(column, [Split()])[0]

        def filled(own: Statistics, split: Split) -> Statistics:
            nulls = own.nulls
            if nulls is None and (len(every) == 1 or logged.nulls in (0, rows)):
                nulls = logged.nulls and (split.rows if logged.nulls == rows else logged.nulls)
                # The log may count the nulls among the rows that are not deleted.
                nulls = None if nulls and self._entries[0].has_deletes else nulls
            if own.low is not None:
                return own._replace(nulls=nulls)
            return logged._replace(nulls=nulls, is_exact=logged.is_exact and len(every) == 1)

        return list(map(filled, footer, splits))

    def decoded_bytes(self, split: Split, column: str | None = None) -> int:
        """Return roughly the memory that a row group or a column takes."""
        if column is not None and column not in self._columns.stored:
            return split.rows or 0
        return self._parquet.decoded_bytes(split, column and self._columns.stored[column].name)

    def read(
        self, columns: Sequence[str], splits: Sequence[Split], small: bool = False
    ) -> Iterator[Block]:
        """Yield the rows of some row groups, deleted ones included."""
        fields = self._columns.stored
        stored = [fields[name].name for name in columns if name in fields]
        if not stored:
            yield from super().read(columns, splits)
            return
        is_same = stored == list(columns) and self._columns.as_stored.issuperset(columns)
        for block in self._parquet.read(stored, splits, small):
            if not is_same:
                arrays = [self._column(name, block.table) for name in columns]
                block = replace(block, table=pa.Table.from_arrays(arrays, columns))
            yield block

    def _column(self, name: str, table: pa.Table) -> pa.Array | pa.ChunkedArray:
        if name not in self._columns.stored:
            return self._constant(name, len(table))
        values, column = table[self._columns.stored[name].name], self._log.by_name[name]
        if name in self._columns.as_stored:
            return values
        try:
            return pa.chunked_array([converted(chunk, column) for chunk in values.chunks])
        except pa.ArrowException as error:
            raise UnreadableFileError(
                f"column {name!r} does not fit the table's type {column.field.type} ({error})"
            ) from None


def _is_widened(held: pa.DataType, kind: pa.DataType) -> bool:
    """Return whether a footer's numbers are still right in the table's type."""
    if pa.types.is_decimal(held) and pa.types.is_decimal(kind):
        return bool(held.scale == kind.scale)
    if pa.types.is_signed_integer(held) and pa.types.is_signed_integer(kind):
        return bool(held.bit_width <= kind.bit_width)
    return (held, kind) in ((pa.float32(), pa.float64()), (pa.large_string(), pa.string()))
