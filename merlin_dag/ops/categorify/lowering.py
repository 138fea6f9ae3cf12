"""A vocabulary's lookup as ONNX nodes."""

from collections.abc import Sequence
from dataclasses import replace

from merlin_dag.export import OnnxColumn, OnnxTensor
from merlin_dag.export.columns import present
from merlin_dag.export.keys import codes_of, hashed
from merlin_dag.ops.categorify.vocabulary import UNKNOWN, Vocabulary


def imported_codes(vocabulary: Vocabulary, columns: Sequence[OnnxColumn]) -> OnnxTensor:
    """Return `nvtabular_codes`, and as NVTabular does, take a null in a list for unknown."""
    codes = codes_of(vocabulary, columns)
    if any(column.dtype.is_float for column in columns):
        nulled = [replace(column, valid=present(column)) for column in columns]
        unknown = codes == UNKNOWN
        codes = unknown.where(codes_of(vocabulary, nulled), codes)
    return codes if columns[0].offsets is None else codes.op("Max", UNKNOWN)


def with_buckets(codes: OnnxTensor, columns: Sequence[OnnxColumn], count: int) -> OnnxTensor:
    """Return the codes with unknown values hashed into buckets."""
    buckets = (hashed(columns) % count).astype(codes.dtype)
    unknown = codes == UNKNOWN
    return unknown.where(buckets + UNKNOWN, codes)
