"""A table as one matrix in a `.npy` file."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from merlin.core.dispatch import dataframe_columnwise_explode
from merlin.io._stores import uncached


def write_npy(frames: Iterable[Any], output_file: str | os.PathLike[str], append: bool) -> None:
    """Write the frames' rows, with `append` after those that the file has."""
    blocks = [_matrix(frame) for frame in frames if len(frame)]
    filesystem, path = uncached(output_file, {})
    if append and filesystem.exists(path):
        with filesystem.open(path, "rb") as file:
            blocks.insert(0, np.load(file))
    if len(widths := {block.shape[1] for block in blocks}) > 1:
        raise ValueError(f"rows of {sorted(widths)} values make no matrix")
    matrix = np.concatenate(blocks) if blocks else np.empty((0, 0))
    with filesystem.open(f"{path}.partial", "wb") as file:
        np.save(file, matrix)
    filesystem.mv(f"{path}.partial", path)
    if filesystem.exists(f"{path}.partial"):  # WebHDFS replaces no file, and does not say so.
        raise OSError(f"the store did not replace {path}; the new matrix is in {path}.partial")


def _matrix(frame: Any) -> Any:
    flat = dataframe_columnwise_explode(frame)
    for name, series in flat.items():
        if series.hasnans:
            raise ValueError(f"column {name!r} has nulls, which a matrix cannot hold")
        if not pd.api.types.is_numeric_dtype(series):
            raise ValueError(
                f"column {name!r} does not hold numbers, so the file would be a pickle; "
                "leave it out, or use to_parquet"
            )
    return np.column_stack([series.to_numpy() for _, series in flat.items()])
