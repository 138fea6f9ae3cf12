"""Checking rows while they are being written."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import pyarrow as pa

from merlin_io.runtime.clusters import compute_dask_object
from merlin_io.tables.lazy_table import LazyTable, streaming_task
from merlin_schema import ColumnSchema, Example, Finding, Report, Schema, ValidationError
from merlin_schema.checking.column_plan import is_keyed
from merlin_schema.checking.outcome import Outcome
from merlin_schema.checking.site import Site
from merlin_schema.checking.table_plan import Checker
from merlin_schema.checking.tally import Tally

KEYED_AT_ONCE = 8  # Keys are bulky, so few partitions' tallies may be on their way at once.
# Lengths are not known in advance, so each partition numbers its rows in a range of its own.
_ROWS_APART = 2**40


class Audit(Outcome):
    """One schema's verdict on a write.

    Args:
        schema: What the rows must meet.
        found: The columns that are written.
        must_be_complete: Whether a rule that cannot be checked stops the write too.
    """

    def __init__(self, schema: Schema, found: pa.Schema, must_be_complete: bool) -> None:
        super().__init__(schema)
        self.checker, self._must_be_complete = Checker(schema, False, None), must_be_complete
        self.checker.plan(found).start_file(self.tally, 0)
        self._lengths: list[int] = []

    def add(self, part: Tally) -> None:
        """Take in the tally of the next partition."""
        self._lengths.append(part.rows)
        super().add(part)

    def add_table(self, table: LazyTable, columns: Sequence[str]) -> None:
        """Count some columns of rows that are stored already, after those that were written."""
        self.tally.seen.update((name,) for name in columns)
        tasks = [
            streaming_task(part, columns, partial(_tally, self.checker, index))
            for index, part in enumerate(table.partitions, len(self._lengths))
        ]
        for start in range(0, len(tasks), KEYED_AT_ONCE):
            for tally in compute_dask_object(tasks[start : start + KEYED_AT_ONCE]):
                self.add(tally)

    def enforce(self) -> None:
        """Raise `ValidationError` unless the rows pass."""
        report: Report = self.report()
        if report.errors or (report.unchecked and self._must_be_complete):
            errors, unchecked = map(self._renumbered, (report.errors, report.unchecked))
            raise ValidationError(replace(report, errors=errors, unchecked=unchecked))

    def _renumbered(self, findings: Iterable[Finding]) -> tuple[Finding, ...]:
        def from_start(example: Example) -> Example:
            if example.row is None:
                return example
            index, row = divmod(example.row, _ROWS_APART)
            return replace(example, row=sum(self._lengths[:index]) + row)

        return tuple(replace(f, examples=tuple(map(from_start, f.examples))) for f in findings)


def tallied(
    tables: Iterable[pa.Table], checker: Checker, index: int, tally: Tally
) -> Iterator[pa.Table]:
    """Yield the tables of the partition at `index`, and count them into `tally` on the way."""
    for table in tables:
        plan = checker.plan(table.schema)
        site = Site(tally, 0, index * _ROWS_APART + tally.rows)
        plan.check_table(table.select(list(plan.columns)), site)
        tally.rows += len(table)
        yield table


def whole_table_columns(schema: Schema) -> list[str]:
    """Return the columns with a rule that new rows cannot be held to without the old ones."""
    keys = {name for key in schema.unique_keys for name in key}
    return [column.name for column in schema if column.name in keys or _spans_rows(column)]


def _spans_rows(column: ColumnSchema) -> bool:
    shares = (column.min_non_null_fraction, column.min_allowed_fraction)
    counted = column.min_non_null_count or any(0 < share < 1 for share in shares)
    return bool(counted) or is_keyed(column) or any(map(_spans_rows, column.fields))


def _tally(checker: Checker, index: int, tables: Iterable[pa.Table]) -> Tally:
    tally = Tally()
    for _ in tallied(tables, checker, index, tally):
        pass
    return tally
