"""Finding the lines of rows that were known to fail only after their text had been read."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from merlin_io.execute.progress import unreported
from merlin_io.scan.files import ListedFile
from merlin_io.scan.fragment import Fragment, Scan
from merlin_io.scan.job import Fragments, Mapper, scan_all
from merlin_schema.arrays.block import Block
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.matching import Widths

_Found = list[tuple[int, int, int]]  # Files, rows and lines.


def add_lines(fragments: Fragments, total: CheckAccumulator) -> None:
    """Give the examples of foreign keys their lines, by reading their files again that far."""
    failed = [found for s, found in total.tally.violations.items() if s.rule == "table.reference"]
    rows: dict[int, dict[int, int]] = {}
    for at in (at for found in failed if found.rows for at in found.examples if not at.line):
        if at.file not in total.tally.unreadable and (at.file, 0) in total.tally.split_rows:
            rows.setdefault(at.file, {})[total.row_in_file(at.file, at.row)] = at.row
    if not (files := [f for f in fragments if f.index in rows and f.name is not None]):
        return
    with unreported():
        lines = {(file, row): n for some in scan_all(_Lines(rows), files) for file, row, n in some}
    for found in failed:
        found.examples = [at._replace(line=lines.get(at[:2], at.line)) for at in found.examples]


@dataclass
class _Lines(Mapper[_Found]):
    """`rows` has, for each file, its wanted rows and the numbers that the check knows them by."""

    rows: Mapping[int, Mapping[int, int]]

    def plan(self, fragment: Fragment | ListedFile) -> tuple[list[_Found], list[Scan]]:
        opened = fragment.open()
        return [], [Scan(opened, ())] if opened.widths is Widths.NONE else []

    def fold(self, scan: Scan, blocks: Iterator[Block]) -> _Found:
        wanted, lines = self.rows[scan.fragment.index], []
        for block in blocks:
            rows = block.row_numbers(np.arange(len(block)))
            for at in np.flatnonzero(np.isin(rows, list(wanted))).tolist():
                lines.append((block.file, wanted[int(rows[at])], block.line(at)))
            if len(lines) == len(wanted):
                break
        return lines
