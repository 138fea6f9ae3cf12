"""Looking keys up in a table, and hashing them, with the results of the workflow's own kernels."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from merlin_dag.export.columns import OnnxColumn, array_of
from merlin_dag.indexing.key_index import KeyIndex
from merlin_schema import dtypes
from merlin_schema.arrays.column import TICKS_PER_SECOND, Numbers
from merlin_schema.arrays.hashing import GOLDEN, words_of
from merlin_schema.arrays.tensors import OnnxBuilder, OnnxTensor


def lookup(onnx: OnnxBuilder, keys: Sequence[OnnxColumn], table: pa.Table) -> OnnxTensor:
    """Return the first row of a table whose columns equal the keys, or -1.

    Keys are equal if their values are, in any width. Null matches null, and NaN matches NaN.
    """
    return codes_of(onnx, KeyIndex(table), keys)


def codes_of(onnx: OnnxBuilder, index: KeyIndex, columns: Sequence[OnnxColumn]) -> OnnxTensor:
    """Return `index.codes`, as int64."""
    column, *others = columns
    if others:
        head, rest, index = index.parts()
        left, right = codes_of(onnx, head, [column]), codes_of(onnx, rest, others)
        pairs = onnx.op("Add", onnx.op("Mul", left, rest.first + len(rest)), right)
        column = OnnxColumn(dtypes.int64, pairs, onnx.op("Greater", pairs, 0))
    values, codes = index.in_type(column.dtype)
    if not len(values):
        return onnx.where(
            column.valid, onnx.full(index.missing, np.int64, column.values), index.null
        )
    wide = {"O": object, "f": np.float64}.get(column.values.dtype.kind, np.int64)
    firsts = index.codes([values]) == codes  # Of equal keys, only the first counts.
    found = onnx.op(
        "LabelEncoder",
        onnx.cast(column.values, wide),
        dtype=np.int64,
        domain="ai.onnx.ml",
        keys_tensor=array_of(values)[firsts].astype(wide),
        values_tensor=codes[firsts].astype(np.int64),
        default_tensor=np.array([index.missing], np.int64),
    )
    return onnx.where(column.valid, found, index.null)


def hashed(onnx: OnnxBuilder, columns: Sequence[OnnxColumn], seed: int = 0) -> OnnxTensor:
    """Return `hash_rows` of the columns' values, as uint64. Strings and decimals are refused."""
    state = onnx.constant(seed % 2**64, np.uint64)
    for column in columns:
        kind, body = _words(onnx, column)
        kind, body = onnx.where(column.valid, kind, 3), onnx.where(column.valid, body, 0)
        for word in (kind, body):
            state = _mixed(onnx, onnx.op("Add", state, onnx.cast(word, np.uint64)))
    return state


def _mixed(onnx: OnnxBuilder, words: OnnxTensor) -> OnnxTensor:
    words = onnx.op("Add", words, GOLDEN)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, None)):
        words = onnx.op("BitwiseXor", words, onnx.op("BitShift", words, shift, direction="RIGHT"))
        words = onnx.op("Mul", words, factor) if factor else words
    return words


def _words(onnx: OnnxBuilder, column: OnnxColumn) -> tuple[OnnxTensor, OnnxTensor]:
    """Return `kind` and `body` as int64, as `merlin_schema.arrays.hashing` defines them."""
    if column.dtype == dtypes.string or column.dtype.scale:
        raise NotImplementedError(
            f"ONNX cannot hash {column.dtype}, as no standard operator reads the bytes of text; "
            "use integer ids, or Categorify without num_buckets"
        )
    if column.dtype.is_float:
        return _float_words(onnx, onnx.cast(column.values, np.float64))
    body = onnx.cast(column.values, np.int64)
    if column.dtype == dtypes.uint64:
        return onnx.cast(onnx.op("Less", body, 0), np.int64), body
    kind = onnx.constant(words_of(Numbers(column.dtype, np.zeros(1, np.int64))).kind[0], np.int64)
    if unit := column.dtype.element_unit:
        per_second = TICKS_PER_SECOND[unit]
        ticks = onnx.op("Mod", body, per_second)
        kind = onnx.op("Add", kind, onnx.op("Mul", ticks, 10**9 // per_second))
        seconds = onnx.op("Div", body, per_second)  # It rounds towards zero, and not down.
        too_late = onnx.op("Greater", onnx.op("Mul", seconds, per_second), body)
        body = onnx.op("Sub", seconds, onnx.cast(too_late, np.int64))
    return kind, body


def _float_words(onnx: OnnxBuilder, values: OnnxTensor) -> tuple[OnnxTensor, OnnxTensor]:
    op = onnx.op
    in_range = op("And", op("GreaterOrEqual", values, -(2.0**63)), op("Less", values, 2.0**64))
    whole = op("And", in_range, op("Equal", values, op("Floor", values)))
    number = op("Where", whole, values, 0)
    large = op("GreaterOrEqual", number, 2.0**63)
    number = onnx.cast(op("Where", large, op("Sub", number, 2.0**64), number), np.int64)
    kind = op("Where", whole, onnx.cast(large, np.int64), 2)
    return kind, op("Where", whole, number, _float_bits(onnx, values))


def _float_bits(onnx: OnnxBuilder, values: OnnxTensor) -> OnnxTensor:
    """Return the bits of float64 values, by arithmetic: opset 21 cannot reinterpret them."""
    op, powers = onnx.op, onnx.constant(np.ldexp(1.0, np.arange(-1022, 1024)))
    finite = op("Less", op("Abs", values), np.inf)
    size = op("Where", finite, op("Abs", values), 1)
    # The nearest power of two is the exponent's, or the one after it.
    near = op("Round", op("Div", op("Log", size), np.log(2)))
    near = onnx.cast(op("Add", op("Clip", near, -1021, 1023), 1022), np.int64)
    exponent = op("Sub", near, onnx.cast(op("Greater", op("Gather", powers, near), size), np.int64))
    digits = op("Mul", op("Div", size, op("Gather", powers, exponent)), 2.0**52)
    bits = op("Add", op("Mul", exponent, 2**52), onnx.cast(digits, np.int64))
    bits = op("Where", finite, bits, op("Where", op("IsNaN", values), 0x7FF8 << 48, 0x7FF << 52))
    return op("Where", op("Less", values, 0), op("BitwiseXor", bits, -(2**63)), bits)
