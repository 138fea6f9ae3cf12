"""Checking a table whose partitions are not simply files."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate

import pyarrow as pa

from merlin_io.runtime.clusters import compute_dask_object
from merlin_io.tables.lazy_table import LazyTable, streaming_task
from merlin_schema import Report
from merlin_schema.checking.marks import Marks
from merlin_schema.checking.outcome import Outcome
from merlin_schema.checking.site import Site
from merlin_schema.checking.table_plan import Checker
from merlin_schema.checking.tally import Tally

_KEYED_AT_ONCE = 8


def check_partitions(table: LazyTable, checker: Checker, repeats: Marks | None = None) -> Report:
    """Return the report on a table. Its examples count rows from the start of the table."""
    plan = checker.plan(table.arrow_schema)
    names, partitions = list(plan.columns), table.partitions
    with Outcome(checker.schema, repeats) as outcome:
        plan.start_file(outcome.tally, 0)
        # Keys are bulky, so few partitions' tallies may be on their way at once.
        step = _KEYED_AT_ONCE if checker.has_keys else max(1, len(partitions))
        firsts = [0, *accumulate(table.lengths())]
        for start in range(0, len(partitions), step):
            tasks = [
                streaming_task(part, names, partial(_tally, checker, table.arrow_schema, first))
                for part, first in zip(
                    partitions[start : start + step], firsts[start : start + step], strict=False
                )
            ]
            for tally in compute_dask_object(tasks):
                outcome.add(tally)
        return outcome.report()


def _tally(checker: Checker, found: pa.Schema, first_row: int, tables: Iterator[pa.Table]) -> Tally:
    plan, tally = checker.plan(found), Tally()
    for table in tables:
        plan.check_table(table, Site(tally, 0, first_row + tally.rows))
        tally.rows += len(table)
    tally.chunks_read = len(plan.columns)
    return tally
