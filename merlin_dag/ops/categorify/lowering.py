"""A vocabulary's lookup as ONNX nodes."""

from collections.abc import Sequence
from dataclasses import replace

from merlin_dag.export import OnnxBuilder, OnnxColumn, OnnxTensor
from merlin_dag.export.columns import array_of, present
from merlin_dag.export.keys import encoded, hashed
from merlin_dag.ops.categorify.vocabulary import NULL, UNKNOWN, Vocabulary, in_type
from merlin_schema import dtypes


def codes_of(
    onnx: OnnxBuilder, vocabulary: Vocabulary, columns: Sequence[OnnxColumn]
) -> OnnxTensor:
    """Return `vocabulary.codes`."""
    column, *others = columns
    if others:
        head, rest, vocabulary = vocabulary.parts()
        left, right = codes_of(onnx, head, [column]), codes_of(onnx, rest, others)
        size = rest.first + len(rest)
        pairs = onnx.op("Add", onnx.op("Mul", left, size), right)
        all_null = onnx.op("Equal", pairs, NULL * size + NULL)
        column = OnnxColumn(dtypes.int64, pairs, onnx.op("Not", all_null))
    known, places = in_type(vocabulary.table[0].combine_chunks(), column.dtype)
    codes = encoded(onnx, column.values, array_of(known), places + vocabulary.first, UNKNOWN)
    return onnx.where(column.valid, codes, NULL)


def imported_codes(
    onnx: OnnxBuilder, vocabulary: Vocabulary, columns: Sequence[OnnxColumn]
) -> OnnxTensor:
    """Return `nvtabular_codes`, and as NVTabular does, take a null in a list for unknown."""
    codes = codes_of(onnx, vocabulary, columns)
    if any(column.dtype.is_float for column in columns):
        nulled = [replace(column, valid=present(onnx, column)) for column in columns]
        unknown = onnx.op("Equal", codes, UNKNOWN)
        codes = onnx.op("Where", unknown, codes_of(onnx, vocabulary, nulled), codes)
    return onnx.op("Max", codes, UNKNOWN) if columns[0].offsets else codes


def with_buckets(
    onnx: OnnxBuilder, codes: OnnxTensor, columns: Sequence[OnnxColumn], count: int
) -> OnnxTensor:
    """Return the codes with unknown values hashed into buckets."""
    buckets = onnx.cast(onnx.op("Mod", hashed(onnx, columns), count), codes.dtype)
    unknown = onnx.op("Equal", codes, UNKNOWN)
    return onnx.op("Where", unknown, onnx.op("Add", buckets, UNKNOWN), codes)
