"""Cutting blocks by the memory that they take once their dictionaries are decoded."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import string_buffers, to_numpy
from merlin_schema.arrays.block import Block

BLOCK_BYTES = 16 * 2**20
_STRINGS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def bounded(block: Block, limit: int) -> Iterator[Block]:
    """Yield a block in parts whose dictionary-encoded strings decode to `limit` bytes at most.

    A footer cannot tell this size: a million codes for long texts take a few kilobytes.
    """
    columns = block.table.columns if isinstance(block.table, pa.Table) else ()
    nested = (c for c in columns if c.type.num_fields or pa.types.is_dictionary(c.type))
    if len(block) < 2 or sum(_decoded_bytes(a) for c in nested for a in c.chunks) <= limit:
        yield block
        return
    for half in block.halves():
        yield from bounded(half, limit)


def _decoded_bytes(array: pa.Array) -> int:
    if isinstance(array, pa.DictionaryArray):
        if array.type.value_type not in _STRINGS or not len(array.dictionary):
            return 0
        lengths = np.diff(string_buffers(array.dictionary)[0])
        if (longest := int(lengths.max())) <= 2 * int(lengths.min()) + 8:
            return longest * len(array)  # Near enough, without a look at each code.
        return int(lengths[to_numpy(array.indices)].sum(dtype=np.int64))
    if isinstance(array, pa.StructArray):
        return sum(_decoded_bytes(array.field(at)) for at in range(array.type.num_fields))
    is_list = isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray)
    if is_list and "dictionary<" in str(array.type) and not isinstance(array, pa.MapArray):
        return _decoded_bytes(array.flatten())
    return 0
