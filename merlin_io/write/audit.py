"""Checking rows while they are being written."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from merlin_io.jobs.check import CheckJob
from merlin_io.tables.lazy_table import LazyTable
from merlin_schema import Schema, ValidationError
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.table_plan import Checker
from merlin_schema.constraints import all_constraints


class Audit(CheckAccumulator):
    """One schema's verdict on a write.

    Args:
        schema: What the rows must meet.
        found: The columns that are written.
        must_be_complete: Whether a rule that cannot be checked stops the write too.
    """

    def __init__(self, schema: Schema, found: pa.Schema, must_be_complete: bool) -> None:
        super().__init__(schema)
        self.checker = Checker(schema, False, None)
        self.checker.plan(found).start_file(self.tally, 0)
        self._must_be_complete = must_be_complete

    def add_stored(self, table: LazyTable, columns: Sequence[str]) -> None:
        """Count some columns of rows that are stored already, after those that were written."""
        self.tally.seen.update((name,) for name in columns)
        found = pa.schema([table.arrow_schema.field(name) for name in columns])
        fragments = table.fragments(first_index=max(self.tally.file_rows, default=0) + 1)
        CheckJob(self.checker, total=self).run([replace(f, arrow_schema=found) for f in fragments])

    def enforce(self) -> None:
        """Raise `ValidationError` unless the rows pass."""
        report = self.report()
        if report.errors or (report.unchecked and self._must_be_complete):
            raise ValidationError(report)


def whole_table_columns(schema: Schema) -> list[str]:
    """Return the columns with a rule that new rows cannot be held to without the old ones."""
    spanning = ((path, c) for path, c in all_constraints(schema) if c.spanning_facts)
    names = {name for path, constraint in spanning for name in path[:1] or constraint.columns}
    return [name for name in schema.column_names if name in names]
