"""Arrays, random numbers and hashes, all on the host. `like_df` has no effect."""

from typing import Any

import numpy as np
import pandas as pd

import merlin_schema


def arange(size: int, like_df: Any = None, dtype: Any = None) -> Any:
    """Return the numbers from 0 up to `size`."""
    return np.arange(size, dtype=dtype)


def array(x: Any, like_df: Any = None, dtype: Any = None) -> Any:
    """Return `x` as a new array."""
    return np.array(x, dtype=dtype)


def zeros(size: int, like_df: Any = None, dtype: Any = None) -> Any:
    """Return an array of zeros."""
    return np.zeros(size, dtype=dtype)


def random_state(seed: int | None, like_df: Any = None) -> np.random.RandomState:
    """Return a generator of random numbers."""
    return np.random.RandomState(seed)


def random_uniform(size: int) -> Any:
    """Return random floats from 0 up to 1."""
    return np.random.uniform(size=size)


def generate_local_seed(global_rank: int, global_size: int) -> int:
    """Seed NumPy's global generator from its own state, differently for each rank.

    Returns the seed.
    """
    seed = int(np.random.randint(2**32, size=global_size, dtype=np.int64)[global_rank])
    np.random.seed(seed)
    return seed


def hash_series(ser: Any) -> Any:
    """Return each value's uint64 hash, as `merlin_schema.hash_rows` does. The index has no part."""
    return merlin_schema.hash_rows(pd.DataFrame({"value": ser}))
