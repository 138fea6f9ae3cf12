"""A vocabulary's lookup as ONNX nodes."""

from collections.abc import Sequence
from dataclasses import replace

from merlin_dag.export import OnnxBuilder, OnnxColumn, OnnxTensor
from merlin_dag.export.columns import present
from merlin_dag.export.keys import codes_of, hashed
from merlin_dag.ops.categorify.vocabulary import UNKNOWN, Vocabulary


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
