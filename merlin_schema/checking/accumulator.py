"""The whole of one check: tallies go in, and a report comes out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Self

from merlin_schema.arrays.block import SPLIT_ROWS
from merlin_schema.checking import key_sets
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.findings import report_of
from merlin_schema.checking.table_plan import Checker, key_count
from merlin_schema.checking.tally import WHOLE_FILE, Occurrence, Tally
from merlin_schema.report import Report
from merlin_schema.runs import run_of


class CheckAccumulator:
    """Merges the tallies of a table's parts. Use it as a context, as it may spill to files.

    `repeats`, if given, takes the rows that only a comparison of keys shows to fail.
    """

    def __init__(self, checker: Checker, repeats: FailedRows | None = None) -> None:
        self.repeats = repeats
        self.tally = Tally()
        self.checker = checker
        self._schema = schema = checker.schema
        self.budgets = (
            key_sets.MEMORY_BYTES // min(max(1, key_count(schema)), 64),
            3 * key_sets.MEMORY_BYTES // min(max(1, len(schema.foreign_keys)), 64),
        )
        self._own_keys = key_sets.KeySets(*self.budgets, repeats)
        self.keys: key_sets.KeyComparer = self._own_keys

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._own_keys.close()

    def add(self, part: Tally) -> None:
        """Take in one part's tally."""
        self.keys.take(part)
        self.tally.merge(part)

    def compare_keys(self) -> None:
        """Count what the keys show, once every part is in."""
        for key, found in self.keys.finish().items():
            if key.aggregate:
                rule, call = key.aggregate
                self.tally.aggregates[rule].distinct[call] = found.by_group or {b"": found.distinct}
            elif not (key.composite or key.target):
                self.tally.counts[key.paths[0], "distinct"] = found.distinct
            if found.rows:
                examples = (Occurrence(*at, text) for at, (_, text) in found.firsts.items())
                self.tally.violations_of(key.subject).add(examples, found.rows, found.values)

    def report(self, files: Sequence[str] = ()) -> Report:
        """Return the report, once every part is in. `files` are the names of the files."""
        self.compare_keys()
        if any(rule.table is not None for rule in self._schema.rules):
            from merlin_schema.checking.table_rules import unmet_table_rules

            for subject in [*unmet_table_rules(self._schema, self.tally, self.checker.options())]:
                self.tally.violations_of(subject)
        # A user knows a row by its number in its file, or in the whole of a table without files.
        first_rows = self.first_rows()
        for found in self.tally.violations.values():
            for index, at in enumerate(found.examples):
                if at.row != WHOLE_FILE:
                    row = (
                        self.row_in_file(at.file, at.row) if files else first_rows[at.file] + at.row
                    )
                    found.examples[index] = at._replace(row=row)
        run = run_of(self._schema, now=self.checker.now)
        report = replace(report_of(self.tally, self._schema, files), run=run)
        if not self._schema.policies:
            return report
        from merlin_schema.checking.tolerance import with_policies

        return with_policies(report, self._schema, self.tally)

    def row_in_file(self, file: int, row: int) -> int:
        """Return the true number of a row that was counted from the start of its split."""
        split, within = divmod(row, SPLIT_ROWS)
        return within + sum(self.tally.split_rows[file, before] for before in range(split))

    def first_rows(self) -> list[int]:
        """Return the number, among all rows, of the first one of each file or partition."""
        rows = self.tally.file_rows
        return [0, *accumulate(rows[index] for index in range(max(rows, default=0)))]
