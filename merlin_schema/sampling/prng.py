"""Counter-based random numbers: each is a hash of its position, so any rows can be made alone.

Only integer arithmetic is used, which gives one result on every platform.
"""

import hashlib
import json
from dataclasses import dataclass, field

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.arrays.hashing import GOLDEN, mix

_BLOCK = 4096
_ROUNDS = 3


def stream_key(*parts: int | str) -> int:
    """Return the 64-bit key of the stream that these parts name."""
    return int.from_bytes(hashlib.sha256(json.dumps(parts).encode()).digest()[:8], "little")


def positions(start: int, stop: int) -> Array:
    """Return the numbers from `start` up to `stop`, as uint64 counters."""
    return np.arange(start, stop, dtype=np.uint64)


def random_words(at: Array, key: int) -> Array:
    """Return a random 64-bit word for each position."""
    counters = at * GOLDEN
    counters += np.uint64(key)
    return mix(counters)


def random_below(size: int, at: Array, key: int) -> Array:
    """Return a random number under `size` for each position."""
    drawn = random_words(at, key)
    if size > 2**24:
        return drawn % np.uint64(size)
    drawn >>= np.uint64(24)  # Scaling is several times as fast as dividing.
    drawn *= np.uint64(size)
    drawn >>= np.uint64(40)
    return drawn


def permuted(size: int, at: Array, key: int) -> Array:
    """Return these positions of a random permutation of `range(size)`, by cycle walking."""
    bits = max((size - 1).bit_length(), 1)
    mask, shift = np.uint64(2**bits - 1), np.uint64((bits + 1) // 2)
    constants = random_words(positions(0, 2 * _ROUNDS), key).reshape(_ROUNDS, 2)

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
class Allocation:
    """A random split of exactly `total` items among `slots`, from `low` to `high` in each.

    Each block of slots gets its even share, so the items before it are known without counting.
    """

    slots: int
    total: int
    low: int
    high: int
    key: int
    _blocks: dict[tuple[int, int], Array] = field(default_factory=dict, compare=False)

    def between(self, start: int, stop: int) -> tuple[int, Array]:
        """Return how many items come before the slot `start`, and how many each slot has."""
        if start == stop:
            return 0, np.zeros(0, np.int64)
        if self.total in (self.low * self.slots, self.high * self.slots):
            each = self.total // self.slots
            return start * each, np.full(stop - start, each, np.int64)
        first = start - start % _BLOCK
        rotations = random_below(
            _BLOCK, positions(first // _BLOCK, -(-stop // _BLOCK)), self.key
        ).tolist()
        blocks = zip(range(first, stop, _BLOCK), rotations, strict=True)
        counts = np.concatenate([np.roll(self._block(at), rotation) for at, rotation in blocks])
        before = self._before(first) + int(counts[: start - first].sum())
        return before, counts[start - first : stop - first]

    def _before(self, slot: int) -> int:
        return self.total * slot // self.slots

    def _block(self, start: int) -> Array:
        stop = min(start + _BLOCK, self.slots)
        shape = stop - start, self._before(stop) - self._before(start)
        if shape not in self._blocks:
            self._blocks[shape] = self._random_counts(*shape)
        return self._blocks[shape]

    def _random_counts(self, slots: int, total: int) -> Array:
        counts = np.full(slots, total // slots, np.int64)
        counts[: total % slots] += 1
        half = slots // 2
        givers, takers = counts[slots - half :], counts[:half]
        spare = np.minimum(givers - self.low, self.high - takers).astype(np.uint64)
        moved = (random_words(positions(0, half), self.key) % (spare + np.uint64(1))).astype(
            np.int64
        )
        givers -= moved
        takers += moved
        return counts[np.argsort(random_words(positions(slots, 2 * slots), self.key))]
