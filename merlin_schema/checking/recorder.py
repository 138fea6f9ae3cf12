"""Recording failures, from their positions in a block's arrays back to the rows of a file."""

from collections.abc import Callable
from dataclasses import dataclass

from merlin_schema.arrays.block import Block
from merlin_schema.arrays.column import Array, namespace_of
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.tally import EXAMPLES, Occurrence, Subject, Tally


@dataclass(frozen=True, slots=True)
class Recorder:
    """Counts the failures of one block into a tally.

    Attributes:
        tally: Where failures are counted.
        block: The rows under test.
        failed_rows: Takes every failing row, if that is wanted.
        enclosing: The offsets of the lists around the values under test, outermost first.
    """

    tally: Tally
    block: Block
    failed_rows: FailedRows | None = None
    enclosing: tuple[Array, ...] = ()

    def inside(self, offsets: Array) -> "Recorder":
        """Return the recorder for the items of lists with these offsets."""
        return Recorder(self.tally, self.block, self.failed_rows, (*self.enclosing, offsets))

    def rows_of(self, positions: Array) -> Array:
        """Return the block's row for each position."""
        for offsets in reversed(self.enclosing):
            xp = namespace_of(offsets)
            positions = xp.searchsorted(offsets, xp.asarray(positions), side="right") - 1
        return positions

    def failures(self, mask: Array | None, show: Callable[[int], str]) -> "Failures | None":
        """Return the failures that a mask marks, if any. `show` gives the text at a position."""
        if mask is None or not mask.any():
            return None
        xp = namespace_of(mask)
        positions = xp.flatnonzero(mask)
        rows, firsts = self.rows_of(positions), positions
        if self.enclosing:
            new = xp.concatenate([xp.ones(1, bool), rows[1:] != rows[:-1]])
            rows, firsts = rows[new], positions[new]
        shown = zip(rows[:EXAMPLES].tolist(), firsts[:EXAMPLES].tolist(), strict=True)
        return Failures(rows, len(positions), {row: show(at) for row, at in shown})

    def record(self, subject: Subject, *failures: "Failures | None") -> None:
        """Count one rule's failures. A row that is in several of them counts once."""
        found = [failure for failure in failures if failure]
        if not found:
            return
        rows = found[0].rows
        for other in found[1:]:
            xp = namespace_of(rows)
            rows = xp.union1d(rows, xp.asarray(other.rows))
        block = self.block
        if self.failed_rows:
            self.failed_rows.add(subject, block.file, block.row_numbers(rows))
        shown = {row: text for failure in reversed(found) for row, text in failure.shown.items()}
        examples = [
            Occurrence(block.file, int(block.row_numbers(row)), text, block.line(row))
            for row, text in sorted(shown.items())[:EXAMPLES]
        ]
        values = sum(failure.values for failure in found)
        self.tally.violations_of(subject).add(examples, rows=len(rows), values=values)


@dataclass(frozen=True, slots=True)
class Failures:
    """The failing rows of a block, the number of failing values, and the first rows' text."""

    rows: Array
    values: int
    shown: dict[int, str]
