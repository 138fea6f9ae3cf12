"""Chance as a function of position, so that any range of rows can be made alone.

Only whole-number arithmetic is used, which gives one result on every platform.
"""

import hashlib
import json
from dataclasses import dataclass, field

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.arrays.hashing import GOLDEN, mix

_BLOCK = 4096
_ROUNDS = 3


def key_for(*parts: int | str) -> int:
    """Return the 64-bit key of the stream that these parts name."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:8], "little")


def positions(start: int, stop: int) -> Array:
    """Return the numbers from `start` up to `stop`, as the words that streams take."""
    return np.arange(start, stop, dtype=np.uint64)


def words(at: Array, key: int) -> Array:
    """Return a random 64-bit word for each position."""
    counters = at * GOLDEN
    counters += np.uint64(key)
    return mix(counters)


def below(size: int, at: Array, key: int) -> Array:
    """Return a random number under `size` for each position."""
    drawn = words(at, key)
    if size > 2**24:
        return drawn % np.uint64(size)
    drawn >>= np.uint64(24)  # Scaling is several times as fast as dividing.
    drawn *= np.uint64(size)
    drawn >>= np.uint64(40)
    return drawn


def shuffled(size: int, at: Array, key: int) -> Array:
    """Return what one random order of the numbers under `size` has at these positions."""
    bits = max((size - 1).bit_length(), 1)
    mask, shift = np.uint64(2**bits - 1), np.uint64((bits + 1) // 2)
    constants = words(positions(0, 2 * _ROUNDS), key).reshape(_ROUNDS, 2)

    def scrambled(numbers: Array) -> Array:
        for offset, factor in constants:  # Each step can be undone, so no two numbers meet.
            numbers = numbers + offset
            numbers *= factor | np.uint64(1)
            numbers &= mask
            numbers ^= numbers >> shift
        return numbers

    result = scrambled(at)
    outside = np.flatnonzero(result >= np.uint64(size))
    while len(outside):
        result[outside] = again = scrambled(result[outside])
        outside = outside[again >= np.uint64(size)]
    return result


@dataclass(frozen=True)
class Spread:
    """Exactly `total` things dealt to `slots` places, from `low` to `high` to each.

    Each block of places gets its even share, so the things before it are known without counting.
    """

    slots: int
    total: int
    low: int
    high: int
    key: int
    _deals: dict[tuple[int, int], Array] = field(default_factory=dict, compare=False)

    def between(self, start: int, stop: int) -> tuple[int, Array]:
        """Return how many things come before the place `start`, and how many each place has."""
        if start == stop:
            return 0, np.zeros(0, np.int64)
        if self.total in (self.low * self.slots, self.high * self.slots):
            each = self.total // self.slots
            return start * each, np.full(stop - start, each, np.int64)
        first = start - start % _BLOCK
        turns = below(_BLOCK, positions(first // _BLOCK, -(-stop // _BLOCK)), self.key).tolist()
        blocks = zip(range(first, stop, _BLOCK), turns, strict=True)
        counts = np.concatenate([np.roll(self._block(at), turn) for at, turn in blocks])
        before = self._before(first) + int(counts[: start - first].sum())
        return before, counts[start - first : stop - first]

    def _before(self, slot: int) -> int:
        return self.total * slot // self.slots

    def _block(self, start: int) -> Array:
        stop = min(start + _BLOCK, self.slots)
        deal = stop - start, self._before(stop) - self._before(start)
        if deal not in self._deals:
            self._deals[deal] = self._dealt(*deal)
        return self._deals[deal]

    def _dealt(self, slots: int, total: int) -> Array:
        counts = np.full(slots, total // slots, np.int64)
        counts[: total % slots] += 1
        half = slots // 2
        givers, takers = counts[slots - half :], counts[:half]
        spare = np.minimum(givers - self.low, self.high - takers).astype(np.uint64)
        moved = (words(positions(0, half), self.key) % (spare + np.uint64(1))).astype(np.int64)
        givers -= moved
        takers += moved
        return counts[np.argsort(words(positions(slots, 2 * slots), self.key))]
