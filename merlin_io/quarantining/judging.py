"""Telling, as a lot is read, which of its rows are invalid."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import pyarrow as pa

from merlin_io.quarantining.lots import Lot
from merlin_io.tables.partitions import Mapped, Partition, sliced
from merlin_schema.arrays.block import Block
from merlin_schema.checking.failed_rows import FailedRows, label_of
from merlin_schema.checking.table_plan import Checker
from merlin_schema.checking.tally import Tally
from merlin_schema.quarantining.blame import Verdicts, labels_of_whole_files, verdicts_of

# Makes one side's rows from a file's name, a block, its first row's number and its verdicts.
Side: TypeAlias = Callable[[str | None, Block, int, Verdicts], pa.Table]


@dataclass(frozen=True)
class Judge:
    """What a first check of the whole table found.

    Attributes:
        checker: The schema and the choices.
        blamed: The labels of the errors.
        repeats: The rows that repeat an earlier one, which no single batch can tell.
    """

    checker: Checker
    blamed: Sequence[str]
    repeats: FailedRows

    def faults_of(self, lot: Lot) -> set[str]:
        """Return the labels that all rows of a lot fail, for its columns and types."""
        self.checker.plan(lot.found, lot.widths).start_file(tally := Tally(), lot.file)
        return labels_of_whole_files(tally).intersection(self.blamed)

    def partition(self, lot: Lot, side: Side) -> Partition:
        """Return one side of a lot."""
        judge = replace(self, repeats=self.repeats.between(lot.file, lot.start, lot.stop))
        if isinstance(lot.rows, Partition):
            described = replace(lot, rows=partial(iter, ()))  # Or each task would carry the rows.
            function = partial(_side_of_table, judge, described, side)
            return Mapped(lot.rows, function, partial(_all, lot.found.names), keeps_rows=False)
        return _SideOfBlocks(judge, lot, side, lot.rows)

    def verdicts(self, lot: Lot, block: Block, start: int) -> Verdicts:
        """Return the verdicts on a block of a lot."""
        plan, rows = self.checker.plan(lot.found, lot.widths), len(block.table)
        # Text that did not parse has no place among valid rows, even if the rule is waived.
        labels = [*self.blamed, *(label_of("value.parse", name) for name in block.unparsed)]
        doubted = [
            name
            for name, column in plan.columns.items()
            if name in plan.tied or _names_any(labels, (".".join(p) for p in column.paths()))
        ]
        marks = FailedRows()
        plan.check(replace(block.select(doubted), first_row=0), Tally(), marks)
        masks = marks.masks(0, 0, rows) | self.repeats.masks(lot.file, start, start + rows)
        for name in block.unparsed.keys() - plan.columns.keys():
            masks[label_of("value.parse", name)] = block.unparsed[name].is_valid().to_numpy(False)
        return verdicts_of(dict.fromkeys(labels), masks, self.faults_of(lot), rows)


class _SideOfBlocks(Partition):
    def __init__(
        self, judge: Judge, lot: Lot, side: Side, blocks: Callable[[], Iterator[Block]]
    ) -> None:
        self._judge, self._lot, self._side, self._blocks = judge, lot, side, blocks

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        return sliced((table.select(columns) for table in self._tables()), start, stop)

    def _tables(self) -> Iterator[pa.Table]:
        start = self._lot.start
        for block in self._blocks():
            verdicts = self._judge.verdicts(self._lot, block, start)
            yield self._side(self._lot.name, block, start, verdicts)
            start += len(block.table)


def _side_of_table(
    judge: Judge, lot: Lot, side: Side, table: pa.Table, start: int, columns: Sequence[str]
) -> pa.Table:
    block, start = Block(table), lot.start + start
    return side(lot.name, block, start, judge.verdicts(lot, block, start)).select(columns)


def _all(names: Sequence[str], _: Any) -> Sequence[str]:
    return names


def _names_any(labels: Iterable[str], columns: Iterable[str]) -> bool:
    return not {label.partition(":")[2] for label in labels}.isdisjoint(columns)
