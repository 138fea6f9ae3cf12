"""From positions in a batch's arrays back to the rows of a file."""

from collections.abc import Callable
from dataclasses import dataclass

from merlin_schema.arrays.column import Array, namespace_of
from merlin_schema.checking.marks import Marks
from merlin_schema.checking.tally import EXAMPLES, Place, Subject, Tally


@dataclass(frozen=True, slots=True)
class Site:
    """Where the values under test sit, and the tally that takes their failures.

    Attributes:
        tally: Where failures are counted.
        file: The file's index.
        first_row: The row in that file where the batch starts.
        line_of: Gives the line of a batch's row, for a text file.
        enclosing: The offsets of the lists around the values, outermost first.
        marks: Takes every failing row, if that is wanted.
    """

    tally: Tally
    file: int = 0
    first_row: int = 0
    line_of: Callable[[int], int] | None = None
    enclosing: tuple[Array, ...] = ()
    marks: Marks | None = None

    def inside(self, offsets: Array) -> "Site":
        """Return the site of the items of lists with these offsets."""
        enclosing = (*self.enclosing, offsets)
        return Site(self.tally, self.file, self.first_row, self.line_of, enclosing, self.marks)

    def rows_of(self, positions: Array) -> Array:
        """Return the batch's row for each position."""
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
        if self.marks:
            self.marks.add(subject, self.file, self.first_row + rows)
        shown = {row: text for failure in reversed(found) for row, text in failure.shown.items()}
        places = [
            Place(self.file, self.first_row + row, text, self.line_of(row) if self.line_of else 0)
            for row, text in sorted(shown.items())[:EXAMPLES]
        ]
        values = sum(failure.values for failure in found)
        self.tally.fault(subject).add(places, rows=len(rows), values=values)


@dataclass(frozen=True, slots=True)
class Failures:
    """The failing rows of a batch, the number of failing values, and the first rows' text."""

    rows: Array
    values: int
    shown: dict[int, str]
