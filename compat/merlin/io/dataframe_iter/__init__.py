"""A Dask frame's partitions, one at a time. `merlin._bridge` says why this is a package."""

from collections.abc import Iterator, Sequence
from typing import Any

import merlin._bridge  # noqa: F401
from merlin_io import compute_dask_object


class DataFrameIter:
    """Frames that are read anew on each pass. `len` counts the rows of all epochs.

    Args:
        ddf: The Dask frame.
        columns: By default all.
        indices: The partitions to give, in this order. By default all.
        partition_lens: The rows of every partition, if they are known.
        epochs: How many times one pass gives them.
    """

    def __init__(
        self,
        ddf: Any,
        columns: Sequence[str] | None = None,
        indices: Sequence[int] | None = None,
        partition_lens: Sequence[int] | None = None,
        epochs: int = 1,
    ) -> None:
        self.indices = list(range(ddf.npartitions) if indices is None else indices)
        if outside := [i for i in self.indices if not -ddf.npartitions <= i < ddf.npartitions]:
            raise IndexError(f"there are {ddf.npartitions} partitions, so none is {outside[0]}")
        self.columns, self.partition_lens, self.epochs = columns, partition_lens, epochs
        self._ddf = ddf

    def __len__(self) -> int:
        if self.partition_lens is None:
            self.partition_lens = compute_dask_object(self._ddf.map_partitions(len)).tolist()
        return sum(self.partition_lens[index] for index in self.indices) * self.epochs

    def __iter__(self) -> Iterator[Any]:
        parts = self._ddf.to_delayed(optimize_graph=False)  # Optimising may fuse partitions.
        for index in self.indices * self.epochs:
            frame = compute_dask_object(parts[index])
            yield frame[list(self.columns)] if self.columns else frame
