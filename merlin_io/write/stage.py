"""Staging a table's partitions in parallel."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import pyarrow as pa

from merlin_io.checking.partitions import KEYED_AT_ONCE
from merlin_io.discovery.data_file import DataFile
from merlin_io.execute.clusters import compute_dask_object
from merlin_io.formats.text.options import TextOptions
from merlin_io.tables.casting import cast_table
from merlin_io.tables.files import Files
from merlin_io.tables.lazy_table import LazyTable, streaming_task
from merlin_io.tables.partitions import Joined, Mapped, spans_between
from merlin_io.write.audit import Audit, tallied
from merlin_io.write.part_files import ROW_GROUP_BYTES, FileWriter, StagedFile
from merlin_schema import Schema
from merlin_schema.checking.table_plan import Checker
from merlin_schema.checking.tally import Tally


def stage(
    table: LazyTable, writer: FileWriter, audits: Sequence[Audit], file_count: int | None
) -> list[StagedFile]:
    """Stage every row, and count it into `audits`. The files come in the order of the rows."""
    checkers = [audit.checker for audit in audits]
    keyed = any(checker.has_keys for checker in checkers)
    if (file_count or keyed) and not all(part.is_standalone for part in table.partitions):
        # Cutting such partitions anew, or taking a few at a time, would hold or repeat them all.
        table = _spilled(table, writer)
    if file_count:
        table = _in_equal_parts(table, file_count)
    tasks = [
        streaming_task(part, table.arrow_schema.names, partial(_write, writer, checkers, index))
        for index, part in enumerate(table.partitions)
    ]
    staged, step = [], KEYED_AT_ONCE if keyed else len(tasks)
    for start in range(0, len(tasks), step):
        for files, tallies in compute_dask_object(tasks[start : start + step]):
            staged += files
            for audit, tally in zip(audits, tallies, strict=True):
                audit.add(tally)
    return staged


def parquet_table(files: Iterable[DataFile], schema: Schema | None) -> LazyTable:
    """Return the rows of Parquet files in the types that they are stored in."""
    return Files(list(files), "parquet", TextOptions(), ROW_GROUP_BYTES, None, None).table(schema)


def _write(
    writer: FileWriter, checkers: Sequence[Checker], index: int, tables: Iterable[pa.Table]
) -> tuple[list[StagedFile], list[Tally]]:
    tallies = [Tally() for _ in checkers]
    for checker, tally in zip(checkers, tallies, strict=True):
        tables = tallied(tables, checker, index, tally)
    return writer.write_partition(str(index), tables), tallies


def _in_equal_parts(table: LazyTable, count: int) -> LazyTable:
    spans = table.spans()
    rows = sum(span.stop for span in spans)
    count = max(min(count, rows), 1)
    cuts = pairwise(rows * index // count for index in range(count + 1))
    parts = [Joined(spans_between(spans, start, stop)) for start, stop in cuts if start < stop]
    return LazyTable(table.arrow_schema, lambda: parts)


def _spilled(table: LazyTable, writer: FileWriter) -> LazyTable:
    """Compute a table once, into files that are cleared with the staging folder."""
    found, plain = table.arrow_schema, replace(writer, folders=None, row_group_size=None)
    tasks = [
        streaming_task(part, found.names, partial(plain.write_partition, f"spill-{index}"))
        for index, part in enumerate(table.partitions)
    ]
    folder = writer.staging.store.folder.child(writer.staging.path)
    places = [(folder.child(f.name), f.size) for lot in compute_dask_object(tasks) for f in lot]
    files = [DataFile(place.path, place.name, size, place.filesystem) for place, size in places]
    every_column = Schema(found.names)
    stored = parquet_table(files, every_column).partitions if files else []
    return LazyTable(found, lambda: [Mapped(p, partial(_as, found), list, True) for p in stored])


def _as(types: pa.Schema, table: pa.Table, _: int, columns: Sequence[str]) -> pa.Table:
    return cast_table(table, dict(zip(types.names, types.types, strict=True)), columns)
