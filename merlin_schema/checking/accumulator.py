"""The whole of one check: tallies go in, and a report comes out."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import accumulate
from typing import Self

from merlin_schema.arrays.block import SPLIT_ROWS
from merlin_schema.checking import key_sets
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.findings import report_of
from merlin_schema.checking.group_plan import group_subject
from merlin_schema.checking.table_plan import key_count
from merlin_schema.checking.tally import WHOLE_FILE, Key, Subject, Tally
from merlin_schema.model.schema import Schema
from merlin_schema.report import Report


class CheckAccumulator:
    """Merges the tallies of a table's parts. Use it as a context, as it may spill to files.

    `repeats`, if given, takes the rows that repeat an earlier row's unique value.
    """

    def __init__(self, schema: Schema, repeats: FailedRows | None = None) -> None:
        self.repeats = repeats
        self.tally = Tally()
        self._schema = schema
        self._key_sets: dict[Key, key_sets.KeySet] = {}
        self._cleanup = ExitStack()

    @cached_property
    def _budget(self) -> int:
        return key_sets.MEMORY_BYTES // min(max(1, key_count(self._schema)), 64)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def add(self, part: Tally) -> None:
        """Take in one part's tally."""
        self.tally.merge(part)
        while self.tally.keys:
            key, table = self.tally.keys.pop()
            if key not in self._key_sets:
                mark = partial(self.repeats.add, _subject_of(key)) if self.repeats else None
                self._key_sets[key] = self._cleanup.enter_context(
                    key_sets.KeySet(self._budget, mark)
                )
            self._key_sets[key].add(table)

    def report(self, files: Sequence[str] = ()) -> Report:
        """Return the report, once every part is in. `files` are the names of the files."""
        while self._key_sets:
            key, values = self._key_sets.popitem()
            distinct, repeats = values.finish()
            if not key.composite:
                self.tally.counts[key.paths[0], "distinct"] = distinct
            if repeats.rows:
                self.tally.violations[_subject_of(key)] = repeats
        # A user knows a row by its number in its file, or in the whole of a table without files.
        first_rows = self.first_rows()
        for found in self.tally.violations.values():
            for index, at in enumerate(found.examples):
                if at.row != WHOLE_FILE:
                    row = (
                        self.row_in_file(at.file, at.row) if files else first_rows[at.file] + at.row
                    )
                    found.examples[index] = at._replace(row=row)
        return report_of(self.tally, self._schema, files)

    def row_in_file(self, file: int, row: int) -> int:
        """Return the true number of a row that was counted from the start of its split."""
        split, within = divmod(row, SPLIT_ROWS)
        return within + sum(self.tally.split_rows[file, before] for before in range(split))

    def first_rows(self) -> list[int]:
        """Return the number, among all rows, of the first one of each file or partition."""
        rows = self.tally.file_rows
        return [0, *accumulate(rows[index] for index in range(max(rows, default=0)))]


def _subject_of(key: Key) -> Subject:
    if key.composite:
        return group_subject("table.unique", [path[0] for path in key.paths])
    return Subject(key.paths[0], "value.unique")
