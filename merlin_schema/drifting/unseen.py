"""The share of the current values that the base never had, from the sketches of two profiles."""

import math
from typing import NamedTuple

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.profiling.physical import hashes_of
from merlin_schema.profiling.sketches import BottomK, hll_ranks
from merlin_schema.profiling.summary import Summary

_STANDARD_ERRORS = 5
_MISSED = 14  # A sample of n misses a part of 14 / n about once in a million times.
_HEAVY_SHARE, _HEAVY_COUNT = 0.002, 10  # The base lists every value that is half as common.


class Unseen(NamedTuple):
    """Counts of current values that the base lacks.

    Attributes:
        total: Their number, which is exact unless there is an `error` or a `doubt`.
        error: The most that the total can be off in the long tail.
        doubt: The same among the frequent values, which were at most very rare in the base.
        frequent: The counts of the frequent ones that are new for certain, by key.
    """

    total: float
    error: float
    doubt: float
    frequent: dict[object, int]


def unseen_values(base: Summary, current: Summary, samples: tuple[BottomK, BottomK]) -> Unseen:
    """Judge the frequent values one by one, and the long tail from the two distinct samples."""
    keys, seen = current.counts.keys, current.counts.seen
    hashes = hashes_of(keys, current.dtype)
    is_new = ~np.isin(keys, base.counts.keys)
    guessed = doubt = 0.0
    if base.registers is not None:
        is_heavy = seen >= max(_HEAVY_SHARE * current.total, _HEAVY_COUNT)
        seen, asked = seen * (is_heavy | ~is_new), np.flatnonzero(is_heavy & is_new)
        is_new[asked], is_open, chance, spread = _look_up(hashes[asked], base.registers, samples[0])
        guessed, doubt = (float(seen[asked][is_open].sum()) * share for share in (chance, spread))
    sure = np.flatnonzero(seen * is_new)
    frequent = dict(zip(keys[sure].tolist(), seen[sure].tolist(), strict=True))
    tail = current.total - int(seen.sum())
    estimate, error = _tail(tail, *samples, hashes, seen) if tail else (0.0, 0.0)
    return Unseen(sum(frequent.values()) + guessed + estimate, error, doubt, frequent)


def _look_up(hashes: Array, registers: Array, sample: BottomK) -> tuple[Array, Array, float, float]:
    """Return which values are new, which are open, the share of those that is new, and its error.

    A hash that would have raised a register is new for certain. A known share of all new values
    does that, which tells how many of the others are new too.
    """
    index, rank = hll_ranks(hashes)
    is_proved, is_sampled = rank > registers[index], hashes <= np.uint64(sample.greatest)
    is_new = is_proved | (is_sampled & ~np.isin(hashes, sample.hashes))
    share, proved = float((0.5 ** registers.astype(float)).mean()), int(is_proved.sum())
    provable = share * len(hashes)
    slack = 3 * math.sqrt(provable * (1 - share))
    chance = (
        1.0 if proved >= provable - slack else proved * (1 - share) / (provable - proved * share)
    )
    return is_new, ~(is_proved | is_sampled), chance, min(2 * slack / (provable or 1), 1.0)


def _tail(
    total: int, base: BottomK, current: BottomK, hashes: Array, judged: Array
) -> tuple[float, float]:
    """Return how many of the `total` values that were not judged are new, and the error of that."""
    greatest = min(base.greatest, current.greatest)
    rate, counts = (greatest + 1) / 2**64, current.counts.astype(float)
    _, ours, theirs = np.intersect1d(current.hashes, hashes, return_indices=True)
    counts[ours] -= judged[theirs]
    is_sampled = (current.hashes <= np.uint64(greatest)) & (counts > 0)
    weights = counts[is_sampled] / rate
    if not len(weights):
        return 0.0, float(total)
    is_new = ~np.isin(current.hashes[is_sampled], base.hashes)
    new_variance, old_variance = ((weights[part] ** 2).sum() for part in (is_new, ~is_new))
    # The weights miss the total by chance, and each part takes the blame by its variance.
    blame = new_variance / (new_variance + old_variance)
    estimate = weights[is_new].sum() + blame * (total - weights.sum())
    error = _STANDARD_ERRORS * math.sqrt(blame * old_variance) + total * _MISSED / len(weights)
    return float(np.clip(estimate, 0, total)), float(min(error * math.sqrt(1 - rate), total))


def expected_unseen(base: BottomK, repeats: int) -> float:
    """Return how many values of another sample of the base's size would be new, at most.

    By Good and Turing, it is as many as the base has only once. `repeats` values count as one draw.
    """
    rate = (base.greatest + 1) / 2**64
    rare = base.counts[base.counts <= repeats].astype(float)
    return float(rare.sum() + _STANDARD_ERRORS * math.sqrt((1 - rate) * (rare**2).sum())) / rate
