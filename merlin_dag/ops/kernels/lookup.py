"""Finding the rows of a fixed table by their keys, as quickly for one key as for many."""

from collections.abc import Sequence

import numpy as np

from merlin_schema.arrays.arrow import from_numpy, offsets_of, to_numpy
from merlin_schema.arrays.column import Array, Column, Numbers, Strings
from merlin_schema.arrays.hashing import Words, hash_words, words_of
from merlin_schema.arrays.moving import runs


class Lookup:
    """An index of key columns on the host. Keys are equal if their values are, in any width."""

    def __init__(self, keys: Sequence[Column]) -> None:
        self._words = list(map(key_words, keys))
        hashes = hash_words(self._words)
        self._rows = np.argsort(hashes, kind="stable")
        self._hashes, counts = np.unique(hashes, return_counts=True)
        # A search may end after the last hash, where it finds no rows.
        self._counts = np.append(counts, 0)
        self._starts = offsets_of(counts)

    def matches(self, keys: Sequence[Column]) -> tuple[Array, Array]:
        """Return the given and the indexed row of each pair with equal keys, in that order."""
        words = list(map(key_words, keys))
        hashes = hash_words(words)
        places = np.searchsorted(self._hashes, hashes)
        counts = self._counts[places]
        if len(self._hashes):
            counts *= self._hashes.take(places, mode="clip") == hashes
        given = np.repeat(np.arange(len(hashes)), counts)
        indexed = self._rows[runs(self._starts[places], counts)[1]]
        for ours, theirs in zip(words, self._words, strict=True):
            equal = _equal(ours, given, theirs, indexed)
            given, indexed = given[equal], indexed[equal]
        return given, indexed


def key_words(key: Column) -> Words:
    """Return a column of single values in the form that is hashed and compared."""
    if not isinstance(key, Numbers | Strings):
        raise TypeError("lists and structs cannot be hashed")
    return words_of(key)


def _equal(ours: Words, our_rows: Array, theirs: Words, their_rows: Array) -> Array:
    """Return which pairs have equal values, and not only equal hashes."""
    kinds = ours.kind.take(our_rows, mode="clip")
    equal = kinds == theirs.kind.take(their_rows, mode="clip")
    equal &= ours.body[our_rows] == theirs.body[their_rows]
    if ours.text is not None and theirs.text is not None:
        import pyarrow.compute as pc

        texts = ours.text.take(from_numpy(our_rows)), theirs.text.take(from_numpy(their_rows))
        equal &= to_numpy(pc.equal(*texts)) | (kinds < 2**32)  # Null has no text to compare.
    return equal
