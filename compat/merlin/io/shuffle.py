"""Shuffling rows."""

from enum import Enum
from typing import Any


class Shuffle(Enum):
    """How `to_parquet` mixes rows. `PER_WORKER` mixes all of them, and `FULL` is refused."""

    PER_PARTITION = 0
    PER_WORKER = 1
    FULL = 2


def shuffle_df(df: Any, size: int | None = None, keep_index: bool = False) -> Any:
    """Return a frame's rows, or `size` of them, in a random order."""
    return df.sample(n=len(df) if size is None else size, ignore_index=not keep_index)
