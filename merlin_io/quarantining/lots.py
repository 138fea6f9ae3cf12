"""A table's rows as they are held, before any cast, in lots that a worker can read."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import pyarrow as pa

from merlin_io.checking.steps import widths_of
from merlin_io.formats.detect import format_of
from merlin_io.formats.parquet.reader import ParquetReader, Piece
from merlin_io.tables.file_partitions import OpenedFile
from merlin_io.tables.files import FILES_AT_ONCE, Files, lots_of_groups
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Partition
from merlin_schema import Schema
from merlin_schema.arrays.block import Block
from merlin_schema.checking.matching import Widths


@dataclass(frozen=True)
class Lot:
    """Consecutive rows of one file, or of a table that is not in files.

    Attributes:
        file: The file's index.
        name: The file's name; None for other data.
        found: The columns that the rows have.
        widths: Which widths the format keeps.
        start: The first row's number.
        stop: The number after the last row's, if it is known.
        rows: A partition, or a function that reads the rows.
    """

    file: int
    name: str | None
    found: pa.Schema
    widths: Widths
    start: int
    stop: int | None
    rows: Partition | Callable[[], Iterator[Block]]


def lots_of_files(files: Files, schema: Schema) -> list[Lot]:
    """Return the lots of all files, in order. Each file has one at least."""
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        formats = list(pool.map(lambda file: format_of(file, files.engine), files.files))
    lots = []
    for index, file in enumerate(files.open_all(schema, whole=True)):
        found = file.columns_among(None if files.columns is None else set(files.columns))
        read = partial(_blocks, file, found.names)
        whole = Lot(index, file.name, found, widths_of(formats[index]), 0, None, read)
        if not isinstance(reader := file.reader, ParquetReader):
            lots.append(whole)
            continue
        starts = [0, *accumulate(reader.group_rows)]
        runs = lots_of_groups(reader, list(range(len(starts) - 1)), files.part_size)
        lots += [
            replace(whole, start=starts[min(r)], stop=starts[max(r) + 1], rows=partial(read, [*r]))
            for r in runs
        ] or [whole]
    return lots


def lots_of_table(table: LazyTable, columns: Sequence[str] | None) -> list[Lot]:
    """Return a lot for each partition."""
    found = pa.schema([f for f in table.arrow_schema if columns is None or f.name in columns])
    return [
        Lot(0, None, found, Widths.ALL, start, start + rows, partition)
        for partition, start, rows in zip(
            table.partitions, table.first_rows(), table.lengths(), strict=True
        )
    ]


def _blocks(
    file: OpenedFile, columns: Sequence[str], groups: Sequence[int] | None = None
) -> Iterator[Block]:
    stored = file.stored(columns)
    if groups is None:
        blocks = file.reader.blocks(stored)
    else:
        assert isinstance(file.reader, ParquetReader)
        tables = file.reader.read([Piece(group, stored) for group in groups])
        blocks = (Block(table) for _, _, table in tables)
    return (file.folders.added_to(block, columns) for block in blocks)
