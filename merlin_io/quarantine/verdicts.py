"""Telling, as a fragment is read, which of its rows are invalid."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import pyarrow as pa

from merlin_io.scan.files import FileFragment, naming
from merlin_io.scan.fragment import Fragment
from merlin_io.tables.partitions import Partition, joined, sliced
from merlin_schema.arrays.block import Block
from merlin_schema.checking.failed_rows import FailedRows, label_of
from merlin_schema.checking.matching import Widths
from merlin_schema.checking.table_plan import Checker
from merlin_schema.checking.tally import Tally
from merlin_schema.quarantining.blame import Verdicts, labels_of_whole_files, verdicts_of

# Makes the valid or the invalid rows from a file's name, a block and its verdicts.
Output: TypeAlias = Callable[[str | None, Block, Verdicts], pa.Table]


@dataclass(frozen=True)
class RowClassifier:
    """Applies what a first check of the whole table found to each row.

    Attributes:
        checker: The schema and the choices.
        errors: The labels of the rules that the table fails.
        repeats: The rows that repeat an earlier one, which no single block can tell.
    """

    checker: Checker
    errors: Sequence[str]
    repeats: FailedRows

    def failed_by_all(self, fragment: Fragment) -> set[str]:
        """Return the labels that every row of a fragment fails, for its columns and types."""
        plan = self.checker.plan(fragment.arrow_schema, fragment.widths)
        plan.start_file(tally := Tally(), fragment.index)
        return labels_of_whole_files(tally).intersection(self.errors)

    def may_reject(self, fragment: Fragment) -> bool:
        """Return whether a row could be invalid. The check did not parse every column of text."""
        plan = self.checker.plan(fragment.arrow_schema, fragment.widths)
        unchecked = set(fragment.arrow_schema.names) - plan.columns.keys()
        if isinstance(fragment, FileFragment) and fragment.widths is not Widths.NONE:
            unchecked = {name for name in unchecked if name in fragment.folders}
        return bool(self.errors or (unchecked and fragment.name is not None))

    def partition(self, fragment: Fragment, output: Output, first_row: int) -> Partition:
        """Return a fragment's valid or invalid rows, with `first_row` added to their numbers."""
        start, stop = 0, None
        if fragment.splits and fragment.has_row_counts:
            first, last = fragment.splits[0], fragment.splits[-1]
            start, stop = first.first_row, last.first_row + (last.rows or 0)
        own = replace(self, repeats=self.repeats.between(fragment.index, start, stop))
        return _Classified(fragment, partial(own._tables, output, first_row))

    def _tables(self, output: Output, first_row: int, fragment: Fragment) -> Iterator[pa.Table]:
        of_all = self.failed_by_all(fragment)
        with naming(fragment.name):
            for block in fragment.blocks(fragment.arrow_schema.names):
                numbered = replace(block, first_row=first_row + block.first_row)
                yield output(fragment.name, numbered, self._verdicts(fragment, block, of_all))

    def _verdicts(self, fragment: Fragment, block: Block, of_all: set[str]) -> Verdicts:
        plan = self.checker.plan(fragment.arrow_schema, fragment.widths)
        # Text that did not parse has no place among valid rows, even if the rule is waived.
        labels = [*self.errors, *(label_of("value.parse", name) for name in block.unparsed)]
        named = {label.partition(":")[2] for label in labels}
        doubted = [
            name
            for name, column in plan.columns.items()
            if name in plan.tied or not named.isdisjoint(map(".".join, column.paths()))
        ]
        plan.check(block.select(doubted), Tally(), failed := FailedRows())
        masks = failed.masks(block) | self.repeats.masks(block)
        for name in block.unparsed.keys() - plan.columns.keys():
            masks[label_of("value.parse", name)] = block.unparsed[name].is_valid().to_numpy(False)
        return verdicts_of(dict.fromkeys(labels), masks, of_all, len(block))


class _Classified(Partition):
    def __init__(self, fragment: Fragment, tables: Callable[[Fragment], Iterator[pa.Table]]):
        self._fragment, self._tables, self.size = fragment, tables, fragment.size

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        return sliced((t.select(columns) for t in self._tables(self._fragment)), start, stop)

    def delayed(self, columns: Sequence[str]) -> Any:
        whole = partial(_whole, self._tables, list(columns))
        return self._fragment.task(self._fragment.arrow_schema.names, whole)

    def keep(self) -> None:
        self._fragment.keep()

    @property
    def is_standalone(self) -> bool:
        return self._fragment.is_standalone


def _whole(tables: Callable[..., Any], columns: list[str], fragment: Fragment) -> pa.Table:
    return joined(tables(fragment)).select(columns)
