"""Checking rows while they are being written."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from datetime import datetime

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.parquet.reader import ParquetReader
from merlin_io.jobs.check import CheckJob, Tables, bind_tables
from merlin_io.jobs.worker_keys import sharing_keys
from merlin_io.tables.lazy_table import LazyTable
from merlin_schema import Example, Finding, Schema, ValidationError
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.table_plan import Checker
from merlin_schema.constraints import all_constraints
from merlin_schema.constraints.policies import Policies, stated_rules
from merlin_schema.model.column import columns_by_path
from merlin_schema.model.renaming import columns_in_facts
from merlin_schema.text import counted


class Audit(CheckAccumulator):
    """One schema's verdict on a write.

    Args:
        schema: What the rows must meet.
        must_be_complete: Whether a rule that cannot be checked stops the write too.
        now: What `now()` is in rules.
    """

    def __init__(self, schema: Schema, must_be_complete: bool, now: datetime) -> None:
        super().__init__(Checker(schema, False, None, now))
        self._must_be_complete = must_be_complete
        self._stored: Sequence[DataFile] = ()
        self._new_rows = 0

    @contextmanager
    def started(self, found: pa.Schema, tables: Tables) -> Iterator[None]:
        """Take rows with these columns, whose foreign keys refer to these tables."""
        with sharing_keys(self, self.checker):
            bind_tables(tables, self.checker, self)
            self.checker.plan(found).start_file(self.tally, 0)
            yield

    def add_stored(
        self,
        table: LazyTable,
        files: Sequence[DataFile],
        columns: Sequence[str],
        were_checked: bool,
    ) -> None:
        """Count some columns of rows that are stored already, after those that were written."""
        self._stored, self._new_rows = files, self.tally.rows
        checker, schema = copy(self.checker), self.checker.schema
        if were_checked:  # A row rule would take the optional columns that are not read as null.
            tolerates = Policies(schema).tolerates
            spanning = (r for r in schema.rules if r.table or tolerates(f"custom.{r.name}", ""))
            checker.schema = schema.with_facts(rules=spanning)
        self.tally.seen.update((name,) for name in columns)
        found = pa.schema([table.arrow_schema.field(name) for name in columns])
        fragments = table.fragments(first_index=max(self.tally.file_rows, default=0) + 1)
        CheckJob(checker, total=self).run([replace(f, arrow_schema=found) for f in fragments])

    def enforce(self) -> None:
        """Raise `ValidationError` unless the rows pass."""
        report = self.report()
        if report.errors or (report.unchecked and self._must_be_complete):
            raise ValidationError(replace(report, errors=tuple(map(self._placed, report.errors))))
        for finding in (f for f in report.unchecked if f.rule == "table.reference"):
            warnings.warn(f"{finding.message}; pass tables= to check it", stacklevel=2)

    def _placed(self, finding: Finding) -> Finding:
        """Say that stored rows were counted too, and give those among the examples their files."""
        if not (self._stored and finding.rows):
            return finding
        stored = self.tally.rows - self._new_rows
        message = f"{finding.message}; the table had {counted(stored, 'row')} before this write"
        return replace(
            finding, message=message, examples=tuple(map(self._in_file, finding.examples))
        )

    def _in_file(self, example: Example) -> Example:
        row = (example.row or 0) - self._new_rows
        for file in self._stored if example.row is not None and row >= 0 else ():
            if row < (rows := sum(split.rows or 0 for split in ParquetReader(file).splits)):
                return replace(example, file=file.name, row=row)
            row -= rows
        return example


def whole_table_columns(schema: Schema) -> list[str]:
    """Return the columns with a rule that new rows cannot be held to without the old ones."""
    spanning = ((path, c) for path, c in all_constraints(schema) if c.spanning_facts)
    names = {name for path, constraint in spanning for name in path[:1] or constraint.columns}
    policies, tops = Policies(schema), {".".join(path): path[0] for path in columns_by_path(schema)}
    for rule, column in stated_rules(schema) if schema.policies else ():
        if policies.tolerates(rule, column):  # Its limits are on the rows of the whole table.
            names |= {tops[column]} if column in tops else columns_in_facts(schema.stated_facts())
    return [name for name in schema.column_names if name in names]
