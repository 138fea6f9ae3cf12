"""Mergeable sketches of bounded size: Misra-Gries, moments, HyperLogLog, bottom-k and KLL."""

import math
from dataclasses import dataclass
from hashlib import blake2b
from itertools import zip_longest

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.arrays.sorting import differs_from_previous

MOST_VALUES = 1024
_INDEX_BITS = 14
REGISTERS = 2**_INDEX_BITS
HIGHEST_RANK = 64 - _INDEX_BITS + 1
LEAST_HASHES = 2048
_TOP_CAPACITY = 2048
_SHRINK = 0.6  # Lighter levels add less error, so each holds this share of the one above.


@dataclass(frozen=True, eq=False)
class FrequentItems:
    """How often values occur: exactly while they are few, and then as a Misra-Gries summary.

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

    def trimmed(self) -> "FrequentItems":
        """Return the summary with at most `MOST_VALUES` keys."""
        if len(self.keys) <= MOST_VALUES:
            return self
        # Most values of a long tail occur once, and selecting among many ties is slow.
        kept, cut = np.flatnonzero(self.credit > 1), 1
        if len(kept) > MOST_VALUES:
            repeated = self.credit[kept]
            cut = int(np.sort(repeated)[-MOST_VALUES - 1])
            kept = kept[np.flatnonzero(repeated > cut)]
        return FrequentItems(
            self.keys[kept], self.seen[kept], self.credit[kept] - cut, self.slack + cut
        )

    def __add__(self, other: "FrequentItems") -> "FrequentItems":
        """Return the counts of both, not yet trimmed."""
        keys = np.concatenate([self.keys, other.keys])
        order = np.argsort(keys, kind="stable")
        starts = np.flatnonzero(differs_from_previous([keys := keys[order]]))
        seen, credit = (
            np.add.reduceat(np.concatenate(pair)[order], starts)
            for pair in ((self.seen, other.seen), (self.credit, other.credit))
        )
        return FrequentItems(keys[starts], seen, credit, self.slack + other.slack)


@dataclass(frozen=True)
class Moments:
    """Extremes, mean and deviation of one value or more, without overflow or cancellation.

    Attributes:
        low: The least value.
        high: The greatest value.
        offset: The mean, less `origin`.
        deviation: The standard deviation of the population.
    """

    low: int | float
    high: int | float
    offset: float
    deviation: float

    @property
    def origin(self) -> int:
        """Whole numbers are measured from the least, as a float cannot tell large ones apart."""
        return self.low if isinstance(self.low, int) else 0

    @classmethod
    def of(cls, keys: Array, counts: Array, total: int) -> "Moments":
        """Return the moments of ascending values with their counts."""
        low, high = keys.item(0), keys.item(-1)
        if low == high:
            return cls(low, high, low if isinstance(low, float) else 0.0, 0.0)
        scale = 1.0
        if isinstance(low, float):  # A power of two loses nothing, and keeps squares in range.
            scale = math.ldexp(0.5, math.frexp(max(-low, high))[1])
            values = keys / scale
        else:
            steps = keys - keys[0]  # Where this wraps around, its unsigned reading is right.
            values = (
                steps.view(np.uint64) if high - low >= 2**63 and steps.dtype == np.int64 else steps
            ).astype(float)
        weights = counts.astype(float)
        mean = float((values * weights).sum()) / total
        values -= mean
        values *= values
        values *= weights
        return cls(low, high, mean * scale, math.sqrt(values.sum() / total) * scale)

    def merged(self, other: "Moments", share: float) -> "Moments":
        """Return the moments of both, where `other` has this share of the values."""
        origin = min(self.origin, other.origin)
        mine, theirs = (each.origin - origin + each.offset for each in (self, other))
        half_gap = theirs / 2 - mine / 2  # The whole gap can overflow.
        deviation = math.hypot(
            self.deviation * math.sqrt(1 - share),
            other.deviation * math.sqrt(share),
            half_gap * math.sqrt(4 * share * (1 - share)),
        )
        offset = mine + half_gap * share + half_gap * share
        return Moments(min(self.low, other.low), max(self.high, other.high), offset, deviation)


def hll_registers(hashes: Array) -> Array:
    """Return the HyperLogLog sketch of uint64 hashes. Two are merged by their maximum.

    A hash's top bits pick a register, which keeps the earliest 1 in the rest, counted from 1.
    """
    least = np.full(REGISTERS, 2 ** (64 - _INDEX_BITS), np.int64)
    np.minimum.at(least, *_index_and_rest(hashes))
    return (HIGHEST_RANK - np.frexp(least)[1]).astype(np.uint8)


def hll_ranks(hashes: Array) -> tuple[Array, Array]:
    """Return the register of each hash, and the least that it holds once the hash is in."""
    index, rest = _index_and_rest(hashes)
    return index, HIGHEST_RANK - np.frexp(rest)[1]


def _index_and_rest(hashes: Array) -> tuple[Array, Array]:
    rest = hashes & np.uint64(2 ** (64 - _INDEX_BITS) - 1)
    return (hashes >> np.uint64(64 - _INDEX_BITS)).view(np.int64), rest.view(np.int64)


def hll_estimate(registers: Array) -> float:
    """Return Ertl's distinct count estimate (arXiv:1702.01284), which needs no bias table."""
    histogram = np.bincount(registers, minlength=HIGHEST_RANK + 1)
    empty = histogram[0] / REGISTERS
    if empty == 1:
        return 0.0
    sigma = empty + sum(empty ** (2**k) * 2 ** (k - 1) for k in range(1, 32))
    total = REGISTERS * sigma + (histogram[1:] * 0.5 ** np.arange(1, len(histogram))).sum()
    return float(REGISTERS**2 / (2 * math.log(2)) / total)


@dataclass(frozen=True, eq=False)
class BottomK:
    """A sample of the distinct values: those with the least hashes, with their exact counts.

    Two tables sample the same values, so their samples show which values only one of them has.
    """

    hashes: Array
    counts: Array

    @classmethod
    def of(cls, hashes: Array, counts: Array) -> "BottomK":
        """Return the sample of hashes in any order. The counts of equal ones add up."""
        cut = 2**64 * 2 * LEAST_HASHES // len(hashes)  # Sorting only those below it is far quicker.
        if cut < 2**63 and len(few := np.flatnonzero(hashes < np.uint64(cut))) >= LEAST_HASHES:
            hashes, counts = hashes[few], counts[few]
        order = np.argsort(hashes)
        starts = np.flatnonzero(differs_from_previous([hashes := hashes[order]]))
        totals = np.add.reduceat(counts[order], starts)
        return cls(hashes[starts[:LEAST_HASHES]], totals[:LEAST_HASHES].copy())

    @property
    def greatest(self) -> int:
        """The hash up to which the sample has every value."""
        return int(self.hashes[-1]) if len(self.hashes) == LEAST_HASHES else 2**64 - 1

    def __add__(self, other: "BottomK") -> "BottomK":
        hashes = np.concatenate([self.hashes, other.hashes])
        return BottomK.of(hashes, np.concatenate([self.counts, other.counts]))


@dataclass(frozen=True, eq=False)
class KllSketch:
    """A quantile sketch: a weighted sample whose ranks stay close to the true ones when merged.

    Each value in `levels[h]` stands for 2^h values of the data. Every level is ascending.
    """

    levels: tuple[Array, ...]

    @classmethod
    def of(cls, keys: Array, counts: Array) -> "KllSketch":
        """Return a sample of ascending values with their counts. There is at least one."""
        ends = np.cumsum(counts)
        total = int(ends[-1])
        height = ((total - 1) // _TOP_CAPACITY).bit_length()
        ranks = np.arange(_coin(total, keys) % 2**height, total, 2**height)
        return cls((*[keys[:0].copy()] * height, keys[np.searchsorted(ends, ranks, "right")]))

    def merged(self, other: "KllSketch", total: int) -> "KllSketch":
        """Return a sample of both, which together stand for `total` values."""
        nothing = self.levels[0][:0].copy()
        pairs = list(zip_longest(self.levels, other.levels, fillvalue=nothing))
        levels: list[Array] = []
        promoted = nothing
        while len(levels) < len(pairs) or len(promoted):
            height = len(levels)
            parts = [promoted, *(pairs[height] if height < len(pairs) else ())]
            level = np.sort(np.concatenate(parts)) if any(map(len, parts)) else nothing
            promoted = nothing
            if len(level) > 8 + _TOP_CAPACITY * _SHRINK ** max(len(pairs) - 1 - height, 0):
                level, promoted = nothing, level[_coin(total + height, level) % 2 :: 2]
            levels.append(level)
        return KllSketch(tuple(levels))

    def weighted(self) -> tuple[Array, Array]:
        """Return all values in ascending order, with their weights."""
        keys = np.concatenate(self.levels)
        weights = np.repeat(2.0 ** np.arange(len(self.levels)), list(map(len, self.levels)))
        order = np.argsort(keys, kind="stable")
        return keys[order], weights[order]


def _coin(salt: int, keys: Array) -> int:
    """Return a number that is as good as random, but the same for the same data."""
    seed = f"{salt} {len(keys)} {keys[:: len(keys) // 4 + 1].tolist()}"
    return int.from_bytes(blake2b(seed.encode(), digest_size=8).digest(), "little")
