"""How often values occur: exactly while they are few, and then as a Misra-Gries summary."""

from dataclasses import dataclass

import numpy as np

from merlin_schema.arrays.column import Array

MOST_VALUES = 1024


@dataclass(frozen=True, eq=False)
class Counts:
    """The frequent values.

    Attributes:
        keys: The values, ascending.
        seen: How often each occurred since it was last taken in. So never too high.
        credit: `seen`, less what was taken from every value to make room. It decides who stays.
        slack: The most that any count is too low, also the 0 of a value that is not listed.
            It never passes one in `MOST_VALUES + 1` of all values.
    """

    keys: Array
    seen: Array
    credit: Array
    slack: int = 0

    def trimmed(self) -> "Counts":
        """Return the summary with at most `MOST_VALUES` keys."""
        if len(self.keys) <= MOST_VALUES:
            return self
        # Most values of a long tail occur once, and selecting among many ties is slow.
        repeated = self.credit[self.credit > 1]
        cut = 1 if len(repeated) <= MOST_VALUES else int(np.sort(repeated)[-MOST_VALUES - 1])
        kept = np.flatnonzero(self.credit > cut)
        return Counts(self.keys[kept], self.seen[kept], self.credit[kept] - cut, self.slack + cut)

    def __add__(self, other: "Counts") -> "Counts":
        """Return the counts of both, not yet trimmed."""
        keys = np.concatenate([self.keys, other.keys])
        order = np.argsort(keys, kind="stable")
        starts = run_starts(keys := keys[order])
        seen, credit = (
            np.add.reduceat(np.concatenate(pair)[order], starts)
            for pair in ((self.seen, other.seen), (self.credit, other.credit))
        )
        return Counts(keys[starts], seen, credit, self.slack + other.slack)


def tallied(values: Array) -> tuple[Array, Array]:
    """Return the distinct values in ascending order, and how often each occurs."""
    if values.dtype.kind == "i" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < len(values) // 2:
            counts = np.bincount(np.subtract(values, low, dtype=np.int64))
            found = np.flatnonzero(counts)
            return found + low, counts[found]
    ordered = np.sort(values)
    starts = run_starts(ordered)
    counts = np.empty(len(starts), np.int64)
    np.subtract(starts[1:], starts[:-1], out=counts[:-1])
    counts[-1:] = len(values) - starts[-1:]
    return ordered[starts], counts


def run_starts(ordered: Array) -> Array:
    """Return where each run of equal values starts."""
    is_first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    return np.flatnonzero(is_first)
