"""Staging a table's partitions in parallel."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.jobs.worker_keys import checker_for_workers
from merlin_io.reshape.repartitioning import repartitioned
from merlin_io.scan.fragment import Scan
from merlin_io.scan.job import Mapper, scan_all
from merlin_io.tables.casting import cast_table, types_of
from merlin_io.tables.files import Files
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped
from merlin_io.write.audit import Audit
from merlin_io.write.part_files import ROW_GROUP_BYTES, FileWriter, StagedFile
from merlin_schema import Schema
from merlin_schema.arrays.block import Block
from merlin_schema.checking.table_plan import Checker
from merlin_schema.checking.tally import Tally


def stage(
    table: LazyTable, writer: FileWriter, audits: Sequence[Audit], file_count: int | None
) -> list[StagedFile]:
    """Stage every row, and count it into `audits`. The files come in the order of the rows."""
    checkers = [audit.checker for audit in audits]
    if file_count and not all(part.is_standalone for part in table.partitions):
        # Cutting such partitions anew would hold or repeat them all.
        table = _spilled(table, writer)
    if file_count:
        table = repartitioned(table, max(min(file_count, sum(table.lengths())), 1), None)
    staged = []
    mapper = _Write(writer, table.arrow_schema.names, checkers=checkers)
    for files, tallies in scan_all(mapper, table.fragments()):
        staged += files
        for audit, tally in zip(audits, tallies, strict=True):
            audit.add(tally)
    return staged


def parquet_table(files: Iterable[DataFile], schema: Schema | None) -> LazyTable:
    """Return the rows of Parquet files in the types that they are stored in."""
    return Files(list(files), "parquet", part_size=ROW_GROUP_BYTES).table(schema)


@dataclass
class _Write(Mapper[tuple[list[StagedFile], list[Tally]]]):
    """Writes each partition to files of its own, and checks its rows on the way."""

    writer: FileWriter
    columns: Sequence[str] = ()
    prefix: str = ""
    checkers: Sequence[Checker] = ()

    def for_workers(self, client: Any) -> Any:
        if (checkers := [*map(checker_for_workers, self.checkers)]) == [*self.checkers]:
            return self
        return client.submit(_Write, self.writer, self.columns, self.prefix, checkers, pure=False)

    def fold(self, scan: Scan, blocks: Iterator[Block]) -> tuple[list[StagedFile], list[Tally]]:
        tallies = [Tally() for _ in self.checkers]

        def checked(block: Block) -> pa.Table:
            for checker, tally in zip(self.checkers, tallies, strict=True):
                plan = checker.plan(block.table.schema)
                plan.check(block.select(list(plan.columns)), tally)
                tally.add_rows(block.file, len(block))
                checker.hand_over(tally, is_last=False)
            return block.table

        name = f"{self.prefix}{scan.fragment.index}"
        files = self.writer.write_partition(name, map(checked, blocks))
        for checker, tally in zip(self.checkers, tallies, strict=True):
            checker.hand_over(tally)
        return files, tallies


def _spilled(table: LazyTable, writer: FileWriter) -> LazyTable:
    """Compute a table once, into files that are cleared with the staging folder."""
    found, plain = table.arrow_schema, replace(writer, folders=None, row_group_size=None)
    written = scan_all(_Write(plain, found.names, "spill-"), table.fragments())
    folder = writer.staging.store.folder.child(writer.staging.path)
    paths = [(folder.child(f.name), f.size) for staged, _ in written for f in staged]
    files = [DataFile(at.path, at.name, size, at.filesystem) for at, size in paths]
    every_column = Schema(found.names)
    stored = parquet_table(files, every_column).partitions if files else []
    return LazyTable(found, lambda: [Mapped(p, partial(_cast, found), list, True) for p in stored])


def _cast(types: pa.Schema, table: pa.Table, _: int, columns: Sequence[str]) -> pa.Table:
    return cast_table(table, types_of(types), columns)
