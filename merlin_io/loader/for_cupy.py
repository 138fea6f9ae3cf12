"""Batches on the GPU, each in one allocation and one transfer.

Only `to_device` calls CUDA, on the consumer's thread, so the copy follows
that thread's device and stream.
"""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from merlin_io.loader.to_arrays import Arrays
from merlin_schema.arrays.column import Array

_ALIGNMENT = 256  # As for CUDA's own allocations, which DLPack's consumers count on.


class Packed(NamedTuple):
    """A batch's bytes, and each array's first byte, shape and type."""

    data: Array
    offsets: dict[str, tuple[int, tuple[int, ...], np.dtype[Any]]]


def packed(arrays: Arrays) -> Packed:
    """Return arrays as one buffer on the host."""
    sizes = [(array.nbytes // _ALIGNMENT + 1) * _ALIGNMENT for array in arrays.values()]
    data, offsets = np.empty(sum(sizes), np.uint8), {}
    for (key, array), start in zip(arrays.items(), accumulate(sizes, initial=0), strict=False):
        np.ndarray(array.shape, array.dtype, data, start)[...] = array
        offsets[key] = start, array.shape, array.dtype
    return Packed(data, offsets)


def to_device(batch: Packed) -> Arrays:
    """Return a batch as CuPy arrays."""
    import cupy

    memory = cupy.asarray(batch.data).data
    return {
        key: cupy.ndarray(shape, dtype, memory + start)
        for key, (start, shape, dtype) in batch.offsets.items()
    }
