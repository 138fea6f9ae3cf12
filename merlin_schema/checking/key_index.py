"""A set of keys that fits in memory, and that whole batches are looked up in, on any device."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy, string_buffers, to_numpy
from merlin_schema.arrays.column import Array, Numbers, Strings, is_on_device, namespace_of
from merlin_schema.arrays.devices import DeviceCopies
from merlin_schema.arrays.hashing import Words, hash_words, words_of
from merlin_schema.arrays.sorting import differs_from_previous
from merlin_schema.checking.key_store import numbers_of

_FLAGS_PER_KEY = 32  # Integers this dense get a flag each, which is no larger than a hash table.
_SEED = 1  # With the key tables' own, all the hashes of one spilled file would start alike.
_ROW = np.uint64(2**32 - 1)
_AT_ONCE = 2**18


class KeyIndex:
    """The keys of a key table without repeats: a flag for each integer, or else a hash table."""

    def __init__(self, table: pa.Table) -> None:
        self._count, self._flags = len(table), None
        if not self._count:
            return
        columns = _words_in(table)
        if len(columns) == 1 and not columns[0].kind.any():
            numbers = columns[0].body.view(np.int64)
            self._low, high = numbers.min(), numbers.max()
            if (span := int(high) - int(self._low) + 1) <= _FLAGS_PER_KEY * self._count:
                flags = np.ones(span + 1, bool)  # The last one stands for all other integers.
                flags[numbers - self._low] = False
                self._flags = DeviceCopies(flags)
                return
        # Sorting each hash's leading half together with its row is far faster than an `argsort`.
        packed = hash_words(columns, _SEED)
        packed &= ~_ROW
        packed |= np.arange(self._count, dtype=np.uint32)
        packed.sort()
        bits = self._count.bit_length() + 1
        self._shift, self._hashes = np.uint64(64 - bits), DeviceCopies(packed)
        firsts = np.full(2**bits, self._count - 1, np.int32)
        for start in reversed(range(0, self._count, _AT_ONCE)):  # Earlier keys take the slot.
            slots = (packed[start : start + _AT_ONCE] >> self._shift).view(np.int64)
            starts = np.flatnonzero(differs_from_previous([slots]))
            firsts[slots[starts]] = starts + start
        self._firsts = DeviceCopies(firsts)
        self._columns = [_reordered(words, packed.astype(np.uint32)) for words in columns]

    def lacks(self, columns: Sequence[Numbers | Strings]) -> Array:
        """Return which rows hold a key that is not here. The columns share a device."""
        first = columns[0]
        if len(columns) == 1 and isinstance(first, Strings) and first.codes is not None:
            return first.spread(self.lacks([Strings(first.dtype, first.strings)]))
        if self._flags and isinstance(first, Numbers) and _is_plain_integer(first):
            return self._lacks_integers(first.values)
        return self._lacks([words_of(column) for column in columns])

    def lacks_keys(self, table: pa.Table) -> Array:
        """Return which keys of a key table are not here."""
        return self._lacks(_words_in(table))

    def _lacks_integers(self, values: Array) -> Array:
        assert self._flags
        xp, flags = namespace_of(values), self._flags.like(values)
        at = xp.subtract(values, self._low, dtype=np.int64).view(np.uint64)
        return _gathered(flags, xp.minimum(at, np.uint64(len(flags) - 1), out=at).view(np.int64))

    def _lacks(self, columns: Sequence[Words]) -> Array:
        xp, first = namespace_of(columns[0].body), columns[0]
        if not self._count:
            return xp.ones(len(first.body), bool)
        if self._flags:
            return self._lacks_integers(first.body.view(np.int64)) | (first.kind != 0)
        wanted = hash_words(columns, _SEED)
        slots = (wanted >> self._shift).view(np.int64)
        at = _gathered(self._firsts.like(slots), slots).astype(np.int64)
        lacking = ~self._is_at(at, columns)
        rows = xp.flatnonzero(lacking)
        at, hashes = at[rows], self._hashes.like(wanted)
        while len(rows):  # Most keys are the first of their slot. The others are a few steps on.
            goes_on = xp.flatnonzero((hashes[at] <= wanted[rows] | _ROW) & (at < self._count - 1))
            rows, at = rows[goes_on], at[goes_on] + 1
            lacking[rows] = differs = ~self._is_at(at, [_taken(words, rows) for words in columns])
            left = xp.flatnonzero(differs)
            rows, at = rows[left], at[left]
        return lacking

    def _is_at(self, at: Array, columns: Sequence[Words]) -> Array:
        same = namespace_of(at).ones(len(at), bool)
        for (kinds, bodies, texts), words in zip(self._columns, columns, strict=True):
            kind = kinds.like(at)
            same &= _gathered(bodies.like(at), at) == words.body
            same &= (kind if len(kind) == 1 else kind[at]) == words.kind
            if texts is not None and words.text is not None:
                import pyarrow.compute as pc  # Slow to import.

                same &= ~to_numpy(pc.not_equal(texts.take(from_numpy(at)), words.text))
        return same


def _gathered(array: Array, positions: Array) -> Array:
    """NumPy is faster if it need not check the positions."""
    return array[positions] if is_on_device(array) else array.take(positions, mode="clip")


def _is_plain_integer(column: Numbers) -> bool:
    return column.dtype.is_integer and column.values.dtype != np.uint64


def _words_in(table: pa.Table) -> list[Words]:
    names = table.column_names
    return [
        Words(
            numbers_of(table, f"kind{i}"),
            numbers_of(table, f"body{i}"),
            table[f"text{i}"].combine_chunks() if f"text{i}" in names else None,
        )
        for i in range(sum(name.startswith("body") for name in names))
    ]


def _taken(words: Words, rows: Array) -> Words:
    kind = words.kind if len(words.kind) == 1 else words.kind[rows]
    text = None if words.text is None else words.text.take(from_numpy(rows))
    return Words(kind, words.body[rows], text)


def _reordered(words: Words, order: Array) -> tuple[DeviceCopies, DeviceCopies, pa.Array | None]:
    """Return a column's kinds, bodies and texts, without what tells no two values apart."""
    kind, text = words.kind, words.text
    if text is not None and np.diff(string_buffers(text)[0]).max() <= 8:
        text = None  # The body of one word is that word, mixed without loss.
    kind = (kind[:1] if (kind == kind[0]).all() else kind).astype(np.uint64)
    kept = _taken(Words(kind, words.body, text), order)
    return DeviceCopies(kept.kind), DeviceCopies(kept.body), kept.text
