"""A hash index for joins: the rows of a fixed table by key, as quick for one key as for many."""

from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from merlin_dag.ops.kernels.numbers import as_scalars
from merlin_schema.arrays.arrow import from_numpy, offsets_of, to_numpy
from merlin_schema.arrays.column import Array, Column, namespace_of, to_host
from merlin_schema.arrays.devices import DeviceCopies
from merlin_schema.arrays.hashing import Words, hash_words, words_of
from merlin_schema.arrays.selection import repeat, runs


class Lookup:
    """An index of key columns on the host. Keys are equal if their values are, in any width."""

    def __init__(self, keys: Sequence[Column]) -> None:
        words = [words_of(as_scalars(key)) for key in keys]
        hashes = hash_words(words)
        distinct, counts = np.unique(hashes, return_counts=True)
        # A search may end after the last hash, where it finds no rows.
        arrays = np.append(distinct, np.uint64(2**64 - 1)), offsets_of(counts), np.append(counts, 0)
        self._index = tuple(map(DeviceCopies, (*arrays, np.argsort(hashes, kind="stable"))))
        self._words = [(DeviceCopies(w.kind), DeviceCopies(w.body), w.text) for w in words]

    def matches(self, keys: Sequence[Column]) -> tuple[Array, Array]:
        """Return the given and the indexed row of each pair with equal keys, in that order.

        They are on a device if any of the keys is.
        """
        words = [words_of(as_scalars(key)) for key in keys]
        hashes = hash_words(words)
        xp = namespace_of(hashes)
        known, starts, counts, rows = (array.like(hashes) for array in self._index)
        places = xp.searchsorted(known, hashes)
        counts = counts[places] * (known[places] == hashes)
        given = repeat(xp.arange(len(hashes)), counts)
        indexed = rows[runs(starts[places], counts)[1]]
        for ours, (kind, body, text) in zip(words, self._words, strict=True):
            ours = Words(xp.asarray(ours.kind), xp.asarray(ours.body), ours.text)
            equal = _equal(ours, given, Words(kind.like(given), body.like(given), text), indexed)
            given, indexed = given[equal], indexed[equal]
        return given, indexed


def _equal(ours: Words, our_rows: Array, theirs: Words, their_rows: Array) -> Array:
    """Return which pairs have equal values, and not only equal hashes."""
    kinds = _kinds(ours, our_rows)
    equal = (ours.body[our_rows] == theirs.body[their_rows]) & (kinds == _kinds(theirs, their_rows))
    if ours.text is not None and theirs.text is not None:
        sides = (ours.text, our_rows), (theirs.text, their_rows)
        same = to_numpy(pc.equal(*(text.take(from_numpy(to_host(rows))) for text, rows in sides)))
        equal &= namespace_of(equal).asarray(same) | (kinds < 2**32)  # Null has no text to compare.
    return equal


def _kinds(words: Words, rows: Array) -> Array:
    return words.kind if len(words.kind) == 1 else words.kind[rows]
