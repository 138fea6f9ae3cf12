"""A KLL sketch: a weighted sample whose ranks stay close to the true ones however it is merged."""

from dataclasses import dataclass
from hashlib import blake2b
from itertools import zip_longest

import numpy as np

from merlin_schema.arrays.column import Array

_TOP_CAPACITY = 2048
_SHRINK = 0.6  # Lighter levels add less error, so each holds this share of the one above.


@dataclass(frozen=True, eq=False)
class Sample:
    """Each value in `levels[h]` stands for 2^h values of the data. Every level is ascending."""

    levels: tuple[Array, ...]

    @classmethod
    def of(cls, keys: Array, counts: Array) -> "Sample":
        """Return a sample of ascending values with their counts. There is at least one."""
        ends = np.cumsum(counts)
        total = int(ends[-1])
        height = ((total - 1) // _TOP_CAPACITY).bit_length()
        ranks = np.arange(_draw(total, keys) % 2**height, total, 2**height)
        return cls((*[keys[:0].copy()] * height, keys[np.searchsorted(ends, ranks, "right")]))

    def merged(self, other: "Sample", total: int) -> "Sample":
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
                level, promoted = nothing, level[_draw(total + height, level) % 2 :: 2]
            levels.append(level)
        return Sample(tuple(levels))

    def weighted(self) -> tuple[Array, Array]:
        """Return all values in ascending order, with their weights."""
        keys = np.concatenate(self.levels)
        weights = np.repeat(2.0 ** np.arange(len(self.levels)), list(map(len, self.levels)))
        order = np.argsort(keys, kind="stable")
        return keys[order], weights[order]


def _draw(salt: int, keys: Array) -> int:
    """Return a number that is as good as random, but the same for the same data."""
    seed = f"{salt} {len(keys)} {keys[:: len(keys) // 4 + 1].tolist()}"
    return int.from_bytes(blake2b(seed.encode(), digest_size=8).digest(), "little")
