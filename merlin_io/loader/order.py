"""Random orders that are the same on every platform and in every release.

They come from the project's own hash, since NumPy's generators may change their streams.
"""

from typing import Any

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.arrays.hashing import GOLDEN, mix


def derived(seed: int, *path: int) -> int:
    """Return a seed of its own for each path: `seed = mix(mix(seed) + step)` for every step."""
    state = np.array([seed], np.uint64)
    for step in path:
        state = mix(mix(state) + np.uint64(step))
    return int(state[0])


def permutation(count: int, seed: int, xp: Any = np) -> Array:
    """Return the int64 numbers below `count`, sorted by `mix(seed + number * GOLDEN)`.

    The number takes the place of the hash's lowest `count.bit_length()` bits. So there are no
    ties for a sorting algorithm to settle, and a plain sort does the work of a slower argsort.
    """
    numbers = xp.arange(count, dtype=np.uint64)
    low_bits = np.uint64(2 ** count.bit_length() - 1)
    keys = mix(numbers * GOLDEN + np.uint64(seed))
    keys &= ~low_bits
    keys |= numbers
    keys.sort()
    keys &= low_bits
    return keys.view(np.int64)
