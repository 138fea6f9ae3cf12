"""Indexes from keys to codes. Each is built once, so a batch costs only as much as its rows."""

from bisect import bisect_left
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from merlin_dag.ops.categorify.category_keys import Keys
from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_numpy, string_buffers, to_numpy
from merlin_schema.arrays.column import Array, Strings, namespace_of
from merlin_schema.arrays.devices import DeviceCopies
from merlin_schema.arrays.hashing import words_of

_SLOTS_PER_KEY = 16  # Up to here a slot for every integer takes no more memory than hashing.
_FEW = 256  # For so few keys, the simplest search is the quickest.
_SEARCHED_SINGLY = 16  # For so few strings, a binary search in Python is the quickest.


class Index(Protocol):
    """A map from keys to codes."""

    def find(self, keys: Keys) -> Array:
        """Return each key's code, on the device that the keys are on."""


def index_of(keys: Keys, codes: Array, missing: int) -> Index:
    """Return the index that suits these keys. Of equal keys, the first counts."""
    if isinstance(keys, pa.Array):
        return _Bytes(keys, codes, missing)
    keys = keys.astype(np.int64, copy=False)
    if not len(keys) or int(keys.max()) - int(keys.min()) <= _SLOTS_PER_KEY * (len(keys) + _FEW):
        return _Dense(keys, codes, missing)
    return _Sparse(keys, codes, missing)


class _Dense:
    """A direct-address table: a slot for each integer in range, and one at each end for others."""

    def __init__(self, keys: Array, codes: Array, missing: int) -> None:
        # This subtraction and those in `find` may wrap round, and still no two keys share a slot.
        self._below = (keys.min(keepdims=True) - 1)[0] if len(keys) else np.int64(0)
        slots = keys - self._below
        table = np.full(slots.max(initial=0) + 2, missing, codes.dtype)
        table[slots] = codes
        if (table[slots] != codes).any():
            slots, firsts = np.unique(slots, return_index=True)
            table[slots] = codes[firsts]
        self._table = DeviceCopies(table)

    def find(self, keys: Array) -> Array:
        xp = namespace_of(keys)
        slots = xp.subtract(keys, self._below, dtype=np.int64)
        if xp is np:
            return self._table.host.take(slots, mode="clip")
        table = self._table.like(keys)
        return table[slots.clip(0, len(table) - 1)]


class _Sparse:
    """Scattered integers: a hash table for a large batch on the host, else a binary search."""

    def __init__(self, keys: Array, codes: Array, missing: int) -> None:
        keys, firsts = np.unique(keys, return_index=True)
        self._known = DeviceCopies(keys)
        self._codes = DeviceCopies(np.append(codes[firsts], codes.dtype.type(missing)))

    def find(self, keys: Array) -> Array:
        xp, keys = namespace_of(keys), keys.astype(np.int64, copy=False)
        known, codes = self._known.like(keys), self._codes.like(keys)
        if xp is np and len(keys) > _FEW and self._hash_table is not None:
            return codes[self._hash_table.get_indexer(keys)]
        places = xp.minimum(xp.searchsorted(known, keys), len(known) - 1)
        return codes[xp.where(known[places] == keys, places, len(known))]

    @cached_property
    def _hash_table(self) -> Any:
        try:
            import pandas as pd
        except ModuleNotFoundError:  # A bare GPU machine may lack it.
            return None

        table = pd.Index(self._known.host, copy=False)
        table.get_indexer(self._known.host[:1])  # Fills it, before other threads see it.
        return table


class _Bytes:
    """Strings: a binary search for a few, `index_in` for many, and else an index of their hashes.

    `index_in` hashes all known keys for each batch, which pays only if the batch is as large.
    """

    def __init__(self, keys: pa.Array, codes: Array, missing: int) -> None:
        self._keys, self._codes = keys, np.append(codes, codes.dtype.type(missing))

    def find(self, keys: pa.Array) -> Array:
        if len(keys) <= _SEARCHED_SINGLY:
            return self._codes[[self._searched(key or b"") for key in keys.to_pylist()]]
        if len(self._keys) <= len(keys) + _FEW:
            return self._codes[_places(keys, self._keys)]
        index, colliding = self._by_fingerprint
        places = index.find(_fingerprints(keys))
        alike = self._keys.take(from_numpy(np.maximum(places, 0)))
        places = np.where(to_numpy(pc.equal(alike, keys)), places, -1)
        if len(colliding):
            among = _places(keys, self._keys.take(from_numpy(colliding)))
            places = np.where((places < 0) & (among >= 0), colliding[among], places)
        return self._codes[places]

    def _searched(self, key: bytes) -> int:
        order, offsets, data = self._in_order

        def known(place: int) -> bytes:
            return bytes(data[offsets[place] : offsets[place + 1]])

        rank = bisect_left(order, key, key=known)
        return order[rank] if rank < len(order) and known(order[rank]) == key else -1

    @cached_property
    def _in_order(self) -> tuple[memoryview, ...]:
        order = to_numpy(pc.sort_indices(self._keys))
        return tuple(map(memoryview, (order, *string_buffers(self._keys))))

    @cached_property
    def _by_fingerprint(self) -> tuple[Index, Array]:
        """The index from hashes to positions, and the positions of the keys that collide."""
        prints, firsts = np.unique(_fingerprints(self._keys), return_index=True)
        return _Sparse(prints, firsts, -1), np.delete(np.arange(len(self._keys)), firsts)


def _places(keys: pa.Array, known: pa.Array) -> Array:
    return to_numpy(pc.index_in(keys, known).fill_null(-1))


def _fingerprints(keys: pa.Array) -> Array:
    return words_of(Strings(dtypes.binary, keys)).body.view(np.int64)
