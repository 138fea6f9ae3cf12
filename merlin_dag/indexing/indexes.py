"""Indexes from keys to codes. Each is built once, so a batch costs only as much as its rows."""

from bisect import bisect_left
from functools import cached_property
from itertools import chain
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from merlin_dag.indexing.category_keys import Keys, packed
from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_numpy, string_buffers, to_numpy
from merlin_schema.arrays.column import Array, Strings, namespace_of
from merlin_schema.arrays.devices import DeviceCopies
from merlin_schema.arrays.hashing import mix, words_of

_SLOTS_PER_KEY = 16  # Up to here a slot for every integer takes no more memory than hashing.
_FEW = 256  # For so few keys, the simplest search is the quickest.
_SEARCHED_SINGLY = 16  # For so few strings, a search in Python is the quickest.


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
        self._given = keys, codes, missing

    def find(self, keys: Array) -> Array:
        xp, keys = namespace_of(keys), keys.astype(np.int64, copy=False)
        if xp is np and len(keys) > _FEW:
            return self._hashed.find(keys)
        known, codes = (array.like(keys) for array in self._sorted)
        places = xp.minimum(xp.searchsorted(known, keys), len(known) - 1)
        return codes[xp.where(known[places] == keys, places, len(known))]

    @cached_property
    def _sorted(self) -> tuple[DeviceCopies, DeviceCopies]:
        keys, codes, missing = self._given
        keys, firsts = np.unique(keys, return_index=True)
        return DeviceCopies(keys), DeviceCopies(np.append(codes[firsts], codes.dtype.type(missing)))

    @cached_property
    def _hashed(self) -> "_Hashed":
        return _Hashed(*self._given)


class _Hashed:
    """A hash table without probing: keys that lose their slot to an earlier one go to the next.

    A vocabulary has its commonest values first, so most rows are settled by the first table.
    """

    def __init__(self, keys: Array, codes: Array, missing: int, level: int = 0) -> None:
        bits = max((2 * len(keys)).bit_length(), 14)
        self._factor = mix(np.array([level], np.uint64))[0] | np.uint64(1)
        self._shift, self._keys, self._codes = np.uint64(64 - bits), keys, codes
        slots, self._missing = self._slots(keys), missing
        self._places = np.full(1 << bits, len(keys) - 1, np.min_scalar_type(len(keys)))
        np.minimum.at(self._places, slots, np.arange(len(keys), dtype=self._places.dtype))
        lost = np.flatnonzero(keys[self._places[slots]] != keys)
        self._next = _Hashed(keys[lost], codes[lost], missing, level + 1) if len(lost) else None

    def find(self, keys: Array) -> Array:
        places = self._places.take(self._slots(keys)).astype(np.intp)
        codes, others = self._codes.take(places), np.flatnonzero(self._keys.take(places) != keys)
        if len(others):
            codes[others] = self._next.find(keys[others]) if self._next else self._missing
        return codes

    def _slots(self, keys: Array) -> Array:
        slots = keys.view(np.uint64) * self._factor
        slots >>= self._shift
        return slots.view(np.int64)


class _Bytes:
    """Strings: Python's hash for a few, integers if all are short, else `index_in` or our hashes.

    `index_in` hashes all known keys for each batch, which pays only if the batch is as large.
    """

    def __init__(self, keys: pa.Array, codes: Array, missing: int) -> None:
        self._keys, self._codes = keys, np.append(codes, codes.dtype.type(missing))

    def find(self, keys: pa.Array) -> Array:
        if len(keys) <= _SEARCHED_SINGLY:
            try:
                found = [self._searched(key or b"") for key in keys.to_pylist()]
            except UnicodeDecodeError:
                return self.find(keys.cast(pa.large_binary()))
            return np.array(found, self._codes.dtype)
        if self._short is not None and (words := packed(keys)) is not None:
            return self._short.find(words)
        keys = keys.cast(pa.large_binary())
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

    def _searched(self, key: str | bytes) -> int:
        hashes, order, codes, offsets, data = self._by_python_hash
        key = key.encode() if isinstance(key, str) else key
        rank = bisect_left(hashes, wanted := hash(key))
        while rank < len(hashes) and hashes[rank] == wanted:
            if data[offsets[place := order[rank]] : offsets[place + 1]] == key:
                return codes[place]
            rank += 1
        return codes[-1]

    @cached_property
    def _by_python_hash(self) -> tuple[memoryview, ...]:
        """A dict would take several times the memory. Indexes never leave their process."""
        pieces = (
            self._keys[at : at + 2**16].to_pylist() for at in range(0, len(self._keys), 2**16)
        )
        hashes = np.fromiter(map(hash, chain.from_iterable(pieces)), np.int64, len(self._keys))
        order = np.argsort(hashes, kind="stable")
        arrays = hashes[order], order, self._codes, *string_buffers(self._keys)
        return tuple(array.data for array in arrays)

    @cached_property
    def _short(self) -> Index | None:
        words = packed(self._keys)
        return None if words is None else index_of(words, self._codes[:-1], self._codes[-1])

    @cached_property
    def _by_fingerprint(self) -> tuple[Index, Array]:
        """The index from hashes to positions, and the positions of the keys that collide."""
        prints, places = _fingerprints(self._keys), np.arange(len(self._keys))
        index = _Hashed(prints, places, -1)
        return index, np.flatnonzero(index.find(prints) != places)


def _places(keys: pa.Array, known: pa.Array) -> Array:
    return to_numpy(pc.index_in(keys, known).fill_null(-1))


def _fingerprints(keys: pa.Array) -> Array:
    return words_of(Strings(dtypes.binary, keys)).body.view(np.int64)
