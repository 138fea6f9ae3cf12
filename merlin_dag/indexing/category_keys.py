"""Order-preserving keys, integers or bytes, for values of any type.

Two values of one dtype have equal keys exactly when they are the same category, and keys sort as
their values do. All NaNs are one category, which sorts last, and -0.0 is 0.0.
"""

from typing import TypeAlias

import numpy as np
import pyarrow as pa

from merlin_schema import DType
from merlin_schema.arrays.arrow import offsets_of, string_buffers
from merlin_schema.arrays.column import Array, Numbers, Strings, namespace_of
from merlin_schema.arrays.export import as_arrow
from merlin_schema.model.dtype import ElementType

Keys: TypeAlias = Array  # NumPy or CuPy integers that fit int64, or an Arrow `large_binary` array.

_SIGN = np.int64(-(2**63))
_BELOW_SIGN = np.int64(2**63 - 1)
_FIRST_BYTES = np.array([0, *(-1 << 8 * cut for cut in range(7, -1, -1))], np.int64)


def keys_of(column: Numbers | Strings) -> Keys:
    """Return each value's key. That of a null is arbitrary."""
    if isinstance(column, Strings):
        strings = column.strings if column.codes is None else as_arrow(column)
        return strings.cast(pa.large_binary())
    values, family = column.values, column.dtype.element_type
    if family is ElementType.Float:
        with np.errstate(invalid="ignore"):
            wide = values.astype(np.float64) + 0.0
        return _mirrored(namespace_of(wide).where(wide != wide, np.nan, wide).view(np.int64))
    if family is ElementType.Decimal:
        width = column.dtype.to_arrow.byte_width
        stored = np.frombuffer(as_arrow(column).buffers()[1], np.uint8, len(column) * width)
        digits = stored.reshape(-1, width)[:, ::-1] ^ _sign_bit(width)
        offsets = np.arange(len(column) + 1, dtype=np.int64) * width
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(digits.tobytes())]
        return pa.Array.from_buffers(pa.large_binary(), len(column), buffers)
    if family is ElementType.Bool:
        return values.astype(np.uint8)
    return values.view(np.int64) ^ _SIGN if values.dtype == np.uint64 else values


def packed(strings: pa.Array) -> Array | None:
    """Return short byte strings as integers in the same order, which are far quicker to work on.

    It is None unless each has at most 8 bytes, and no zero byte to be mistaken for padding.
    """
    offsets, data = string_buffers(strings)
    lengths, data = np.diff(offsets), data[offsets[0] :]
    if lengths.max(initial=0) > 8 or data.min(initial=1) == 0:
        return None
    if len(data) == 8 * len(strings):
        words = data.view(">i8").astype(np.int64)
    else:
        padded = np.concatenate([data, np.zeros(8, np.uint8)])
        at_each_byte = np.ndarray(len(data) + 1, ">i8", padded, strides=(1,))
        words = at_each_byte[offsets[:-1] - offsets[0]] & _FIRST_BYTES.take(lengths)
    words ^= _SIGN
    return words


def unpacked(keys: Keys) -> pa.Array:
    """Return byte strings, whether or not they were `packed`."""
    if isinstance(keys, pa.Array):
        return keys
    letters = (keys ^ _SIGN).astype(">i8").view(np.uint8)
    offsets = offsets_of(np.count_nonzero(letters.reshape(-1, 8), axis=1)).astype(np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(letters[letters != 0])]
    return pa.Array.from_buffers(pa.large_binary(), len(keys), buffers)


def values_of(keys: Keys, dtype: DType) -> pa.Array:
    """Return the values that have these keys, which are on the host and not null."""
    if not len(keys):
        return pa.nulls(0, dtype.to_arrow)
    if dtype.element_type is ElementType.Decimal:
        (offsets, data), width = string_buffers(keys), dtype.to_arrow.byte_width
        stored = (data[offsets[0] :].reshape(-1, width) ^ _sign_bit(width))[:, ::-1]
        buffers = [None, pa.py_buffer(stored.tobytes())]
        return pa.Array.from_buffers(dtype.to_arrow, len(keys), buffers)
    if isinstance(keys, pa.Array) or kind_of(dtype) == "text":
        return unpacked(keys).cast(dtype.to_arrow)
    if dtype.is_float:
        keys = _mirrored(keys).view(np.float64)
    elif dtype.to_numpy == np.uint64:
        keys = (keys ^ _SIGN).view(np.uint64)
    return as_arrow(Numbers(dtype, keys != 0 if dtype.element_type is ElementType.Bool else keys))


def kind_of(dtype: DType) -> str | None:
    """Return a word that two dtypes share if their values can be equal; None if it is unknown."""
    if dtype.element_type is ElementType.Unknown:
        return None
    if dtype.element_type in (ElementType.String, ElementType.Binary):
        return "text"
    if dtype.is_integer or dtype.is_float:
        return "number"
    return dtype.element_type.name + " with a zone" * bool(dtype.zone)


def _mirrored(bits: Array) -> Array:
    """Map the bits of floats to integers that sort as the floats do, or back."""
    return bits ^ ((bits >> 63) & _BELOW_SIGN)


def _sign_bit(width: int) -> Array:
    return np.array([0x80] + [0] * (width - 1), np.uint8)
