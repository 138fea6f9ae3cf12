"""Checking a table whose partitions are not simply files, in one pass."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from merlin_io.execute.clusters import compute_dask_object
from merlin_io.tables.lazy_table import LazyTable, streaming_task
from merlin_schema import Example, Finding, Report
from merlin_schema.arrays.block import Block
from merlin_schema.arrays.column import Array, to_host
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.table_plan import Checker
from merlin_schema.checking.tally import Subject, Tally

KEYED_AT_ONCE = 8  # Keys are bulky, so few partitions' tallies may be on their way at once.
# Lengths are not known in advance, so each partition numbers its rows in a range of its own.
_ROWS_APART = 2**40


def check_partitions(
    table: LazyTable, checker: Checker, repeats: FailedRows | None = None
) -> Report:
    """Return the report on a table. Its examples count rows from the start of the table."""
    for partition in table.partitions:  # A shuffle must not run anew for each few of them.
        partition.keep()
    with PartitionsOutcome(checker, table.arrow_schema, repeats) as outcome:
        outcome.add_table(table, table.arrow_schema)
        return outcome.report()


class PartitionsOutcome(CheckAccumulator):
    """Merges the tallies of consecutive partitions with the columns `found`."""

    def __init__(
        self, checker: Checker, found: pa.Schema, repeats: FailedRows | None = None
    ) -> None:
        super().__init__(checker.schema, repeats)
        self.checker = checker
        checker.plan(found).start_file(self.tally, 0)
        self._first_rows: list[int] = []

    def add(self, part: Tally) -> None:
        """Take in the tally of the next partition."""
        self._first_rows.append(self.tally.rows)
        super().add(part)

    def add_table(self, table: LazyTable, found: pa.Schema) -> None:
        """Test the columns `found` of a table's partitions, as the next ones."""
        names = list(self.checker.plan(found).columns)
        tasks = [
            streaming_task(part, names, partial(_tally, self.checker, found, index))
            for index, part in enumerate(table.partitions, len(self._first_rows))
        ]
        step = KEYED_AT_ONCE if self.checker.has_keys else len(tasks)
        for start in range(0, len(tasks), step):
            for tally in compute_dask_object(tasks[start : start + step]):
                self.add(tally)

    def report(self, files: Sequence[str] = ()) -> Report:
        """Return the report, with rows counted from the start of the first partition."""
        report = super().report(files)
        groups = (report.errors, report.warnings, report.unchecked)
        errors, warnings, unchecked = map(self._renumbered, groups)
        return replace(report, errors=errors, warnings=warnings, unchecked=unchecked)

    def _renumbered(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        def from_start(example: Example) -> Example:
            if example.row is None:
                return example
            index, row = divmod(example.row, _ROWS_APART)
            return replace(example, row=self._first_rows[index] + row)

        return tuple(replace(f, examples=tuple(map(from_start, f.examples))) for f in findings)

    def _mark(self, subject: Subject, file: int, rows: Array) -> None:
        indices, rows = np.divmod(to_host(rows), _ROWS_APART)
        super()._mark(subject, file, np.array(self._first_rows)[indices] + rows)


def next_block(table: pa.Table, tally: Tally, index: int) -> Block:
    """Return the rows that follow those in the tally of the partition at `index`."""
    return Block(table, first_row=index * _ROWS_APART + tally.rows)


def _tally(checker: Checker, found: pa.Schema, index: int, tables: Iterator[pa.Table]) -> Tally:
    plan, tally = checker.plan(found), Tally()
    for table in tables:
        plan.check(next_block(table, tally, index), tally)
        tally.rows += len(table)
    tally.chunks_read = len(plan.columns)
    return tally
