"""Extremes, mean and standard deviation, without overflow or cancellation."""

import math
from dataclasses import dataclass

import numpy as np

from merlin_schema.arrays.column import Array


@dataclass(frozen=True)
class Moments:
    """The moments of one value or more.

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
        mine, theirs = (side.origin - origin + side.offset for side in (self, other))
        half_gap = theirs / 2 - mine / 2  # The whole gap can overflow.
        deviation = math.hypot(
            self.deviation * math.sqrt(1 - share),
            other.deviation * math.sqrt(share),
            half_gap * math.sqrt(4 * share * (1 - share)),
        )
        offset = mine + half_gap * share + half_gap * share
        return Moments(min(self.low, other.low), max(self.high, other.high), offset, deviation)
