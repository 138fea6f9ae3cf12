"""Sorting events by key and time, and finding those that come before a row."""

import numpy as np

from merlin_schema.arrays.column import Array, namespace_of

_WIDE = 2**62


class Timeline:
    """Sorts events by stamps: integers that compare as pairs of a key's code and a time do.

    Args:
        codes: Each event's key, as a number from 0.
        keys: A bound on those numbers, and on any that will be looked for.
        times: Each event's time, as int64 or float64 without NaN.

    Attributes:
        order: The events' rows, sorted. Those with one key and time keep their order.
    """

    def __init__(self, codes: Array, keys: int, times: Array) -> None:
        xp = namespace_of(times)
        self._keys, self._low, self._span, self._distinct = keys, 0, 1, None
        if len(times) and times.dtype.kind == "i":
            self._low = int(times.min())
            self._span = int(times.max()) - self._low + 1
        if times.dtype.kind == "f" or abs(self._low) + keys * self._span >= _WIDE:
            self._distinct, ranks = xp.unique(times, return_inverse=True)
            self._span = len(self._distinct) + 1
        else:
            ranks = times - self._low
        stamps = codes * self._span + ranks
        order, near = rough_order(stamps)
        if (tied := xp.flatnonzero(near)).size:
            rows = order[tied]
            order[tied] = rows[xp.argsort(stamps[rows], kind="stable")]
        self.order, self._stamps = order, stamps[order]

    def stamps(self, codes: Array, times: Array, inclusive: bool = False) -> Array:
        """Return stamps that follow those of each key's events before a time, or also at it."""
        xp = namespace_of(times)
        if self._distinct is not None:
            side = "right" if inclusive else "left"
            ranks = xp.searchsorted(xp.asarray(self._distinct), times, side)
        else:
            low = self._low - inclusive
            ranks = times.clip(low, low + self._span) - low
        return codes * self._span + ranks

    def count_before(self, stamps: Array) -> Array:
        """Return how many events come before each stamp. Sorted stamps are far quicker."""
        xp = namespace_of(stamps)
        return xp.searchsorted(xp.asarray(self._stamps), stamps)

    def first_of(self, codes: Array) -> Array:
        """Return where each key's events start."""
        keys = namespace_of(codes).arange(self._keys, dtype=np.int64)
        return self.count_before(keys * self._span)[codes]

    def own_starts(self) -> Array:
        """Return `count_before` of the events' own stamps, in their sorted order."""
        xp = namespace_of(self._stamps)
        if xp is not np:
            return self.count_before(self._stamps)
        starts = np.arange(len(self._stamps))
        starts[1:] *= self._stamps[1:] != self._stamps[:-1]
        return np.maximum.accumulate(starts)


def rough_order(stamps: Array) -> tuple[Array, Array]:
    """Return a stable order of the stamps' leading bits, and where it has ties.

    Each row's number takes the place of the other bits, as a sort is far quicker than an argsort.
    """
    xp, bits = namespace_of(stamps), len(stamps).bit_length()
    dropped = max(int(stamps.max()).bit_length() + bits - 63, 0) if len(stamps) else 0
    packed = stamps >> dropped
    packed <<= bits
    packed |= xp.arange(len(stamps), dtype=np.int64)
    packed.sort()
    order, near = packed & (2**bits - 1), xp.zeros(len(stamps), bool)
    packed >>= bits
    near[1:] = packed[1:] == packed[:-1]
    near[:-1] |= near[1:].copy()
    return order, near


def earlier(times: Array, length: float) -> Array:
    """Return the times that are `length` before these, stopping at the least integer."""
    if times.dtype.kind == "f":
        return times - float(length)
    whole = min(int(length), 2**63 - 1)
    return times.clip(whole - 2**63, 2**63 - 1) - whole
