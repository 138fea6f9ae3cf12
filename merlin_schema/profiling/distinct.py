"""A HyperLogLog sketch of the number of distinct values."""

import math

import numpy as np

from merlin_schema.arrays.column import Array

_INDEX_BITS = 14
REGISTERS = 2**_INDEX_BITS
HIGHEST_RANK = 64 - _INDEX_BITS + 1


def registers_of(hashes: Array) -> Array:
    """Return the sketch of these uint64 hashes. The maximum of two sketches is that of both.

    A hash's top bits pick a register, which keeps the earliest 1 in the rest, counted from 1.
    """
    rest = (hashes & np.uint64(2 ** (64 - _INDEX_BITS) - 1)).view(np.int64)
    least = np.full(REGISTERS, 2 ** (64 - _INDEX_BITS), np.int64)
    np.minimum.at(least, (hashes >> np.uint64(64 - _INDEX_BITS)).view(np.int64), rest)
    return (HIGHEST_RANK - np.frexp(least)[1]).astype(np.uint8)


def estimate(registers: Array) -> float:
    """Return Ertl's estimate (arXiv:1702.01284), which needs no table of biases."""
    tally = np.bincount(registers, minlength=HIGHEST_RANK + 1)
    empty = tally[0] / REGISTERS
    if empty == 1:
        return 0.0
    sigma = empty + sum(empty ** (2**k) * 2 ** (k - 1) for k in range(1, 32))
    total = REGISTERS * sigma + (tally[1:] * 0.5 ** np.arange(1, len(tally))).sum()
    return float(REGISTERS**2 / (2 * math.log(2)) / total)
