"""Checking rows while they are being written."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from merlin_io.checking.partitions import PartitionsOutcome, next_block
from merlin_io.tables.lazy_table import LazyTable
from merlin_schema import Schema, ValidationError
from merlin_schema.checking.table_plan import Checker
from merlin_schema.checking.tally import Tally
from merlin_schema.constraints import all_constraints


class Audit(PartitionsOutcome):
    """One schema's verdict on a write.

    Args:
        schema: What the rows must meet.
        found: The columns that are written.
        must_be_complete: Whether a rule that cannot be checked stops the write too.
    """

    def __init__(self, schema: Schema, found: pa.Schema, must_be_complete: bool) -> None:
        super().__init__(Checker(schema, False, None), found)
        self._must_be_complete = must_be_complete

    def add_stored(self, table: LazyTable, columns: Sequence[str]) -> None:
        """Count some columns of rows that are stored already, after those that were written."""
        self.tally.seen.update((name,) for name in columns)
        self.add_table(table, pa.schema([table.arrow_schema.field(name) for name in columns]))

    def enforce(self) -> None:
        """Raise `ValidationError` unless the rows pass."""
        report = self.report()
        if report.errors or (report.unchecked and self._must_be_complete):
            raise ValidationError(report)


def tallied(
    tables: Iterable[pa.Table], checker: Checker, index: int, tally: Tally
) -> Iterator[pa.Table]:
    """Yield the tables of the partition at `index`, and count them into `tally` on the way."""
    for table in tables:
        plan = checker.plan(table.schema)
        plan.check(next_block(table.select(list(plan.columns)), tally, index), tally)
        tally.rows += len(table)
        yield table


def whole_table_columns(schema: Schema) -> list[str]:
    """Return the columns with a rule that new rows cannot be held to without the old ones."""
    spanning = ((path, c) for path, c in all_constraints(schema) if c.spanning_facts)
    names = {name for path, constraint in spanning for name in path[:1] or constraint.columns}
    return [name for name in schema.column_names if name in names]
