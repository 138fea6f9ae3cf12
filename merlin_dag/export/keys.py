"""Looking keys up in a table, and hashing them, with the results of the workflow's own kernels."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from merlin_dag.export.columns import OnnxColumn, array_of
from merlin_dag.indexing.key_index import KeyIndex
from merlin_schema import dtypes
from merlin_schema.arrays.column import TICKS_PER_SECOND, Numbers
from merlin_schema.arrays.hashing import GOLDEN, words_of
from merlin_schema.arrays.tensors import OnnxTensor, full_like, like, masked


def lookup(keys: Sequence[OnnxColumn], table: pa.Table) -> OnnxTensor:
    """Return the first row of a table whose columns equal the keys, or -1.

    Keys are equal if their values are, in any width. Null matches null, and NaN matches NaN.
    """
    return codes_of(KeyIndex(table), keys)


def codes_of(index: KeyIndex, columns: Sequence[OnnxColumn]) -> OnnxTensor:
    """Return `index.codes`, as int64."""
    column, *others = columns
    if others:
        head, rest, index = index.parts()
        left, right = codes_of(head, [column]), codes_of(rest, others)
        pairs = left * (rest.first + len(rest)) + right
        column = OnnxColumn(dtypes.int64, pairs, pairs > 0)
    values, codes = index.in_type(column.dtype)
    if not len(values):
        return masked(column.valid, full_like(column.values, index.missing, np.int64), index.null)
    wide = {"O": object, "f": np.float64}.get(column.values.dtype.kind, np.int64)
    firsts = index.codes([values]) == codes  # Of equal keys, only the first counts.
    found = column.values.astype(wide).op(
        "LabelEncoder",
        dtype=np.int64,
        domain="ai.onnx.ml",
        keys_tensor=array_of(values)[firsts].astype(wide),
        values_tensor=codes[firsts].astype(np.int64),
        default_tensor=np.array([index.missing], np.int64),
    )
    return masked(column.valid, found, index.null)


def hashed(columns: Sequence[OnnxColumn], seed: int = 0) -> OnnxTensor:
    """Return `hash_rows` of the columns' values, as uint64. Strings and decimals are refused."""
    state = like(columns[0].values, seed % 2**64, np.uint64)
    for column in columns:
        kind, body = _words(column)
        kind, body = masked(column.valid, kind, 3), masked(column.valid, body, 0)
        for word in (kind, body):
            state = _mixed(state + word.astype(np.uint64))
    return state


def _mixed(words: OnnxTensor) -> OnnxTensor:
    words = words + GOLDEN
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, None)):
        words = words.op("BitwiseXor", words.op("BitShift", shift, direction="RIGHT"))
        words = words * factor if factor else words
    return words


def _words(column: OnnxColumn) -> tuple[OnnxTensor, OnnxTensor]:
    """Return `kind` and `body` as int64, as `merlin_schema.arrays.hashing` defines them."""
    if column.dtype == dtypes.string or column.dtype.scale:
        raise NotImplementedError(
            f"ONNX cannot hash {column.dtype}, as no standard operator reads the bytes of text; "
            "use integer ids, or Categorify without num_buckets"
        )
    if column.dtype.is_float:
        return _float_words(column.values.astype(np.float64))
    body = column.values.astype(np.int64)
    if column.dtype == dtypes.uint64:
        return (body < 0).astype(np.int64), body
    kind = like(body, words_of(Numbers(column.dtype, np.zeros(1, np.int64))).kind[0])
    if unit := column.dtype.element_unit:
        per_second = TICKS_PER_SECOND[unit]
        return kind + body % per_second * (10**9 // per_second), body // per_second
    return kind, body


def _float_words(values: OnnxTensor) -> tuple[OnnxTensor, OnnxTensor]:
    in_range = (values >= -(2.0**63)) & (values < 2.0**64)
    whole = in_range & (values == values.op("Floor"))
    number = whole.where(values, 0)
    large = number >= 2.0**63
    number = large.where(number - 2.0**64, number).astype(np.int64)
    kind = whole.where(large.astype(np.int64), 2)
    return kind, whole.where(number, _float_bits(values))


def _float_bits(values: OnnxTensor) -> OnnxTensor:
    """Return the bits of float64 values, by arithmetic: opset 21 cannot reinterpret them."""
    powers = like(values, np.ldexp(1.0, np.arange(-1022, 1024)))
    finite = abs(values) < np.inf
    size = finite.where(abs(values), 1)
    # The nearest power of two is the exponent's, or the one after it.
    near = (size.op("Log") / np.log(2)).op("Round")
    near = (near.op("Clip", -1021, 1023) + 1022).astype(np.int64)
    exponent = near - (powers.op("Gather", near) > size).astype(np.int64)
    digits = size / powers.op("Gather", exponent) * 2.0**52
    bits = exponent * 2**52 + digits.astype(np.int64)
    bits = finite.where(bits, values.op("IsNaN").where(0x7FF8 << 48, 0x7FF << 52))
    return (values < 0).where(bits.op("BitwiseXor", -(2**63)), bits)
