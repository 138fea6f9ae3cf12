"""The one 64-bit hash, the same on every platform and backend and in every release.

All arithmetic is modulo 2^64. Each value becomes two words, `kind` and `body`, which do not
depend on the width, unit or scale that it is stored in:

| Value | kind | body |
| --- | --- | --- |
| a whole number from -2^63 to 2^63 - 1 of any numeric type, or a bool | 0 | the number |
| a whole number from 2^63 to 2^64 - 1 | 1 | the number |
| any other float | 2 | its float64 bits; 0x7FF8000000000000 for every NaN |
| null | 3 | 0 |
| a date, time, timestamp or duration | (1, 2, 3 or 4) * 2^32 + nanoseconds | days, else seconds |
| bytes: UTF-8, binary, or any other decimal's shortest digits | 5 * 2^32 + length | see below |

The body of bytes is the sum of `mix(word + (i + 1) * GOLDEN)` over their little-endian 8-byte
words, the last one padded with zeros. A row's hash starts as the seed, and takes in each column
with `hash = mix(mix(hash + kind) + body)`. `mix` is one step of SplitMix64.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_bytes, from_numpy, offsets_of, string_buffers
from merlin_schema.arrays.column import (
    TICKS_PER_SECOND,
    Array,
    Numbers,
    Strings,
    is_on_device,
    namespace_of,
)
from merlin_schema.arrays.formatting import bytes_text, integer_text
from merlin_schema.model.dtype import DType, ElementType, dtype

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_WHOLE, _LARGE, _FLOAT, _NULL = range(4)
_TIMES = (ElementType.Date, ElementType.Time, ElementType.DateTime, ElementType.Duration)
_BYTES = 5 << 32
_NAN = np.uint64(0x7FF8000000000000)


@dataclass(frozen=True, slots=True)
class Words:
    """A column's values as `kind` and `body`, and the bytes of those that have bytes.

    Two values are equal exactly when all three are. `kind` has one entry if all values share it.
    """

    kind: Array
    body: Array
    text: pa.Array | None = None


def mix(words: Array) -> Array:
    """Return the words with their bits scrambled."""
    mixed = words + GOLDEN
    mixed ^= mixed >> np.uint64(30)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def hash_words(columns: Iterable[Words], seed: int = 0) -> Array:
    """Return the uint64 hash of each row."""
    state: Any = np.uint64(seed % 2**64)
    for words in columns:
        kind, body = words.kind, words.body
        if state.ndim and type(state) is not type(body):  # Strings beside numbers on a device.
            xp = namespace_of(state if is_on_device(state) else body)
            state, kind, body = map(xp.asarray, (state, kind, body))
        state = mix(mix(state + kind) + body)
    return state


def hash_rows(columns: Iterable[Numbers | Strings], seed: int = 0) -> Array:
    """Return the uint64 hash of each row of one or more scalar columns."""
    return hash_words(map(words_of, columns), seed)


def words_of(column: Numbers | Strings) -> Words:
    """Return a column's values in the form that is hashed and compared."""
    words = _string_words(column) if isinstance(column, Strings) else _number_words(column)
    if column.validity is None:
        return words
    xp = namespace_of(words.body)
    kind = xp.where(column.validity, words.kind, np.uint64(_NULL))
    return Words(kind, xp.where(column.validity, words.body, np.uint64(0)), words.text)


def words_text(kind: int, body: int, text: bytes | None) -> str:
    """Return the value that these words stand for, as text."""
    signed = body - 2**64 * (body >= 2**63)
    if kind >= _BYTES:
        return bytes_text(text or b"")
    if kind >> 32:
        family, nanoseconds = _TIMES[(kind >> 32) - 1], kind % 2**32
        if family is ElementType.Date:
            return integer_text(dtype("date"), signed)
        whole = integer_text(dtype(f"{family.value}[s]"), signed)
        if family is ElementType.Duration and nanoseconds:
            return f"{signed * 10**9 + nanoseconds} ns"
        return whole + f".{nanoseconds:09}".rstrip("0").rstrip(".")
    if kind == _FLOAT:
        return str(np.uint64(body).view(np.float64))
    return str(body if kind == _LARGE else signed)


def _number_words(column: Numbers) -> Words:
    values, xp = column.values, namespace_of(column.values)
    family = column.dtype.element_type
    if family is ElementType.Float:
        return _float_words(values.astype(np.float64, copy=False), xp)
    if family is ElementType.Decimal and (column.dtype.scale or values.dtype == object):
        return _decimal_words(values, column.dtype)
    if values.dtype == np.uint64:
        return Words(values >> np.uint64(63), values)
    kind = xp.full(1, (_TIMES.index(family) + 1) << 32 if family in _TIMES else _WHOLE, np.uint64)
    values = values.astype(np.int64)
    if unit := column.dtype.element_unit:
        values, ticks = xp.divmod(values, TICKS_PER_SECOND[unit])
        kind = kind + (ticks * (10**9 // TICKS_PER_SECOND[unit])).view(np.uint64)
    return Words(kind, values.view(np.uint64))


def _float_words(values: Array, xp: Any) -> Words:
    with np.errstate(invalid="ignore"):
        whole = (values == xp.floor(values)) & (values >= -(2.0**63)) & (values < 2.0**64)
    large = whole & (values >= 2.0**63)
    number = xp.where(whole, xp.where(large, values - 2.0**64, values), 0).astype(np.int64)
    bits = xp.where(xp.isnan(values), _NAN, xp.ascontiguousarray(values).view(np.uint64))
    kind = xp.where(whole, large.astype(np.uint64), np.uint64(_FLOAT))
    return Words(kind, xp.where(whole, number.view(np.uint64), bits))


def _decimal_words(values: Array, decimal: DType) -> Words:
    digits = [integer_text(decimal, value) for value in values.tolist()]
    digits = [text.rstrip("0").rstrip(".") if "." in text else text for text in digits]
    numbers = {i: int(text) for i, text in enumerate(digits) if "." not in text}
    numbers = {i: number for i, number in numbers.items() if -(2**63) <= number < 2**64}
    texts = from_bytes([b"" if i in numbers else text.encode() for i, text in enumerate(digits)])
    words = _bytes_words(texts)
    for i, number in numbers.items():
        words.kind[i], words.body[i] = number >= 2**63, number % 2**64
    return words


def _string_words(column: Strings) -> Words:
    words = _bytes_words(column.strings.cast(pa.large_binary()))
    if column.codes is None or words.text is None:
        return words
    text = words.text.take(from_numpy(column.codes))
    return Words(column.spread(words.kind), column.spread(words.body), text)


def _bytes_words(strings: pa.Array) -> Words:
    offsets, data = string_buffers(strings)
    lengths = np.diff(offsets).astype(np.int64, copy=False)
    counts = (lengths + 7) // 8
    firsts = offsets_of(counts)
    index = np.arange(firsts[-1]) - np.repeat(firsts[:-1], counts)
    padded = np.concatenate([data[offsets[0] :], np.zeros(8, np.uint8)])
    at_each_byte = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    words = at_each_byte[np.repeat(offsets[:-1] - offsets[0], counts) + 8 * index]
    cut = np.flatnonzero(lengths % 8)
    kept_bits = (8 * (lengths[cut] % 8)).astype(np.uint64)
    words[firsts[cut + 1] - 1] &= (np.uint64(1) << kept_bits) - np.uint64(1)
    sums = np.zeros(len(words) + 1, np.uint64)
    np.cumsum(mix(words + (index + 1).astype(np.uint64) * GOLDEN), out=sums[1:])
    return Words((lengths + _BYTES).astype(np.uint64), np.diff(sums[firsts]), strings)
