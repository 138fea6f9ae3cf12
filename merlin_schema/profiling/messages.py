"""Profiles to and from the messages of `profile.proto`."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.limits import MAX_NESTING
from merlin_schema.model.dtype import STRUCT, UNKNOWN, DType, is_text
from merlin_schema.model.dtype import dtype as dtype_named
from merlin_schema.profiling.columns import ColumnProfile, summary_of
from merlin_schema.profiling.counts import Counts
from merlin_schema.profiling.distinct import HIGHEST_RANK, REGISTERS
from merlin_schema.profiling.keys import key_type
from merlin_schema.profiling.merging import COUNTERS
from merlin_schema.profiling.moments import Moments
from merlin_schema.profiling.quantiles import Sample
from merlin_schema.profiling.summary import Summary
from merlin_schema.v1 import profile_pb2

_LIST_OF_KIND = {"i": "ints", "u": "unsigned", "f": "floats", "O": "digits"}


def to_message(rows: int, columns: Mapping[str, ColumnProfile]) -> profile_pb2.Profile:
    """Return the message for a table, without what marks it as a file."""
    return profile_pb2.Profile(rows=rows, column=[_column_message(c) for c in columns.values()])


def columns_from(messages: Iterable[profile_pb2.ColumnProfile]) -> dict[str, ColumnProfile]:
    """Return the columns by name, or raise `ValueError` if the messages contradict themselves."""
    columns: dict[str, ColumnProfile] = {}
    for message in messages:
        if message.name in columns:
            raise ValueError(f"it has two columns named {message.name!r}")
        columns[message.name] = _column(message)
    return columns


def _column_message(column: ColumnProfile, depth: int = 0) -> profile_pb2.ColumnProfile:
    if depth > MAX_NESTING:
        raise ValueError(f"a stored profile may have at most {MAX_NESTING} levels of nesting")
    summary, lengths = summary_of(column), column.string_lengths
    return profile_pb2.ColumnProfile(
        name=column.name,
        dtype=column.dtype.name,
        summary=_summary_message(summary) if summary else None,
        list_lengths=[_column_message(level) for level in column.list_lengths],
        string_lengths=_column_message(lengths) if lengths else None,
        field=[_column_message(field, depth + 1) for field in column.fields.values()],
        **{name: getattr(column, name) for name in COUNTERS},
    )


def _summary_message(summary: Summary) -> profile_pb2.ValueSummary:
    counts = summary.counts
    message = profile_pb2.ValueSummary(
        frequent=_keys_message(counts.keys),
        seen=counts.seen.tolist(),
        credit=counts.credit.tolist(),
        slack=counts.slack,
        text=[summary.texts[key] for key in counts.keys.tolist()] if summary.texts else [],
        registers=b"" if summary.registers is None else summary.registers.tobytes(),
        level=map(_keys_message, summary.sample.levels) if summary.sample else [],
    )
    if moments := summary.moments:
        extremes = np.array([moments.low, moments.high], counts.keys.dtype)
        message.extremes.CopyFrom(_keys_message(extremes))
        message.mean_offset, message.deviation = moments.offset, moments.deviation
    return message


def _keys_message(keys: Array) -> profile_pb2.Keys:
    listed: Any = map(str, keys) if keys.dtype == object else keys.tolist()
    return profile_pb2.Keys(**{_LIST_OF_KIND[keys.dtype.kind]: listed})


def _column(message: profile_pb2.ColumnProfile) -> ColumnProfile:
    dtype = dtype_named(message.dtype)
    has_summary = message.count and dtype not in (STRUCT, UNKNOWN)
    summary = _summary(message.summary, dtype, message.count) if has_summary else None
    if message.nulls > message.rows or (has_summary and summary is None):
        raise ValueError(f"the figures of {message.name!r} do not agree with each other")
    has_lengths = message.HasField("string_lengths")
    return ColumnProfile(
        message.name,
        dtype,
        list_lengths=tuple(map(_column, message.list_lengths)),
        string_lengths=_column(message.string_lengths) if has_lengths else None,
        fields=columns_from(message.field),
        _summary=summary,
        **{name: getattr(message, name) for name in COUNTERS},
    )


def _summary(message: profile_pb2.ValueSummary, dtype: DType, total: int) -> Summary | None:
    keys, extremes = _keys(message.frequent, dtype), _keys(message.extremes, dtype)
    levels = tuple(_keys(level, dtype) for level in message.level)
    registers = np.frombuffer(message.registers, np.uint8)
    textual, sketched = is_text(dtype), bool(message.slack)
    is_sound = (
        len(keys) == len(message.seen) == len(message.credit)
        and len(message.text) == len(keys) * textual
        and len(extremes) == 2 * (not textual)
        and (sum(message.seen) <= total if sketched else sum(message.seen) == total)
        and len(registers) == REGISTERS * sketched
        and registers.max(initial=0) <= HIGHEST_RANK
        and any(map(len, levels)) == (sketched and not textual)
        and all(map(_is_ascending, (keys, extremes, *levels)))
        and all(map(math.isfinite, (message.mean_offset, message.deviation)))
    )
    if not is_sound:
        return None
    seen, credit = (np.array(counts[:], np.int64) for counts in (message.seen, message.credit))
    figures = (*extremes.tolist(), message.mean_offset, message.deviation)
    return Summary(
        dtype,
        total,
        Counts(keys, seen, credit, message.slack),
        None if textual else Moments(*figures),
        registers if sketched else None,
        Sample(levels) if sketched and not textual else None,
        dict(zip(keys.tolist(), message.text, strict=False)),
    )


def _keys(message: profile_pb2.Keys, dtype: DType) -> Array:
    storage = key_type(dtype)
    listed = getattr(message, _LIST_OF_KIND[storage.kind])[:]
    return np.array([*map(int, listed)] if storage.kind == "O" else listed, storage)


def _is_ascending(keys: Array) -> bool:
    return bool((keys[:-1] <= keys[1:]).all() and (keys.dtype != float or np.isfinite(keys).all()))
