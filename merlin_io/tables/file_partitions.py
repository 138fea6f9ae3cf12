"""One opened file, and the partitions that read it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate

import pyarrow as pa

from merlin_io.formats.hive import PartitionColumns
from merlin_io.formats.parquet.reader import ParquetReader, Piece
from merlin_io.formats.reader import Reader, UnreadableFileError
from merlin_io.tables.casting import cast_batch, cast_table
from merlin_io.tables.device_parquet import decodable, decoded
from merlin_io.tables.partitions import Partition, joined, sliced, uploaded
from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.block import Block
from merlin_schema.checking.column_plan import UNNAMED_INDEX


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


class WholeFile(Partition):
    """A file that can only be read from its start."""

    def __init__(self, file: OpenedFile, types: Mapping[str, pa.DataType]) -> None:
        self._file, self._types = file, types

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        """Yield the rows from `start` to `stop`, decoding those before them too."""
        return sliced(self._tables(columns), start, stop)

    def _tables(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        yield cast_table(table_of_rows(0), self._types, columns)
        with naming(self._file.name):
            for block in self._file.reader.blocks(self._file.stored(columns)):
                yield self._file.finished(block, self._types, columns)


class RowGroups(Partition):
    """Row groups of one Parquet file, each with its number of rows."""

    is_fresh = True

    def __init__(self, file: OpenedFile, types: Mapping[str, pa.DataType], groups: dict[int, int]):
        self._file, self._types, self._groups = file, types, groups
        self.rows = sum(groups.values())

    @property
    def cuts(self) -> Sequence[int]:
        """Where one row group ends and the next starts."""
        return list(accumulate(self._groups.values()))[:-1]

    def on_device(self) -> Partition:
        """Return the same row groups, to be decoded on a device."""
        return _RowGroupsOnDevice(self._file, self._types, self._groups)

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        """Yield the rows from `start` to `stop`, from only the groups that hold them."""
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
        with naming(self._file.name):
            for _, _, table in reader.read(pieces):
                yield self._file.finished(Block(table), self._types, columns)


class _RowGroupsOnDevice(RowGroups):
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
def naming(file: str) -> Iterator[None]:
    """Put a file's name into an `UnreadableFileError`."""
    try:
        yield
    except UnreadableFileError as error:
        raise UnreadableFileError(f"cannot read {file}: {error.message}", error.help) from None
