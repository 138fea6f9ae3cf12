"""Profiles as files, and as the messages of `profile.proto`."""

import math
import os
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from merlin_schema import tfdv_statistics
from merlin_schema.arrays.column import Array
from merlin_schema.limits import MAX_NESTING
from merlin_schema.model.dtype import STRUCT, UNKNOWN, DType, is_text
from merlin_schema.model.dtype import dtype as dtype_named
from merlin_schema.profiling.columns import ColumnProfile, summary_of
from merlin_schema.profiling.merging import COUNTERS
from merlin_schema.profiling.physical import key_type
from merlin_schema.profiling.sketches import (
    HIGHEST_RANK,
    LEAST_HASHES,
    REGISTERS,
    BottomK,
    FrequentItems,
    KllSketch,
    Moments,
)
from merlin_schema.profiling.summary import Summary
from merlin_schema.stores import small_files
from merlin_schema.stores.small_files import Options, PathOrUrl
from merlin_schema.text import without_credentials
from merlin_schema.v1 import profile_pb2

_FORMAT_VERSION = 1
_SIGNATURE = "merlin-schema profile"
_MAX_BYTES = 2**30
_CHECKSUM_BYTES = 6
_LIST_OF_KIND = {"i": "ints", "u": "unsigned", "f": "floats", "O": "digits"}


def write_profile(message: profile_pb2.Profile, path: PathOrUrl, options: Options) -> None:
    """Give a message its signature and checksum, and write it in one step."""
    message.signature, message.format_version = _SIGNATURE, _FORMAT_VERSION
    if message.ByteSize() + _CHECKSUM_BYTES > _MAX_BYTES:
        raise ValueError("a stored profile may have at most 1 GiB; profile fewer columns at once")
    body = message.SerializeToString(deterministic=True)
    small_files.write(path, body + _checksum(body), options)


def read_profile(path: PathOrUrl, options: Options) -> tuple[int, dict[str, ColumnProfile]]:
    """Return the rows and the columns of a saved profile."""
    location = os.fsdecode(path)
    name = without_credentials(location)
    if not is_profile(location, options):
        if tfdv_statistics.is_tfdv_statistics(
            small_files.content_of(location, options, 512) or b""
        ):
            raise ValueError(
                f"{name} is {tfdv_statistics.KIND}, not a profile; {tfdv_statistics.HELP}"
            )
        raise ValueError(
            f"{name} is not a profile; `Profile.save` and `merlin-schema profile -o` write one"
        )
    content = small_files.content_of(location, options, _MAX_BYTES) or b""
    try:
        message = profile_pb2.Profile.FromString(content)
    except DecodeError:
        message = profile_pb2.Profile()
    if message.format_version > _FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {message.format_version}, but the newest known is "
            f"{_FORMAT_VERSION}; upgrade merlin-schema"
        )
    body, ending = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
    try:
        if not message.format_version or ending != _checksum(body):
            raise ValueError("it was cut short or changed after it was saved")
        return from_message(message)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"the profile {name} is damaged: {error}") from None


def is_profile(location: str, options: Options) -> bool:
    """Return whether a path or URL is a file that starts as a profile does."""
    start = profile_pb2.Profile(signature=_SIGNATURE).SerializeToString()
    return (small_files.content_of(location, options, len(start)) or b"").startswith(start)


def _checksum(body: bytes) -> bytes:
    return profile_pb2.Profile(checksum=zlib.crc32(body)).SerializeToString()


def to_message(rows: int, columns: Mapping[str, ColumnProfile]) -> profile_pb2.Profile:
    """Return the message for a table, without the signature and version of a file."""
    return profile_pb2.Profile(rows=rows, column=[_column_message(c) for c in columns.values()])


def from_message(message: profile_pb2.Profile) -> tuple[int, dict[str, ColumnProfile]]:
    """Return the rows and the columns of a table, or raise `ValueError`."""
    return message.rows, _columns(message.column)


def compared_form(rows: int, columns: Mapping[str, ColumnProfile]) -> profile_pb2.Profile:
    """Return the message without what early files lack, so that they equal today's profiles."""
    message = to_message(rows, columns)
    waiting = list(message.column)
    while waiting:
        column = waiting.pop()
        waiting += [*column.field, *column.list_lengths]
        waiting += [column.string_lengths] * column.HasField("string_lengths")
        if column.summary.least_hash:
            del column.summary.least_hash[:], column.summary.least_hash_count[:]
    return message


def _columns(messages: Iterable[profile_pb2.ColumnProfile]) -> dict[str, ColumnProfile]:
    """Raises `ValueError` if the messages contradict themselves."""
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
    if bottom_k := summary.bottom_k:
        message.least_hash.extend(bottom_k.hashes.tolist())
        message.least_hash_count.extend(bottom_k.counts.tolist())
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
        fields=_columns(message.field),
        _summary=summary,
        **{name: getattr(message, name) for name in COUNTERS},
    )


def _summary(message: profile_pb2.ValueSummary, dtype: DType, total: int) -> Summary | None:
    keys, extremes = _keys(message.frequent, dtype), _keys(message.extremes, dtype)
    levels = tuple(_keys(level, dtype) for level in message.level)
    registers = np.frombuffer(message.registers, np.uint8)
    hashes = np.array(message.least_hash[:], np.uint64)
    textual, sketched = is_text(dtype), bool(message.slack)
    is_sound = (
        len(keys) == len(message.seen) == len(message.credit)
        and len(message.text) == len(keys) * textual
        and len(extremes) == 2 * (not textual)
        and (sum(message.seen) <= total if sketched else sum(message.seen) == total)
        and len(registers) == REGISTERS * sketched
        and registers.max(initial=0) <= HIGHEST_RANK
        and any(map(len, levels)) == (sketched and not textual)
        and len(hashes) == len(message.least_hash_count) <= LEAST_HASHES * sketched
        and sum(message.least_hash_count) <= total
        and all(map(_is_ascending, (keys, extremes, hashes, *levels)))
        and all(map(math.isfinite, (message.mean_offset, message.deviation)))
    )
    if not is_sound:
        return None
    seen, credit = (np.array(counts[:], np.int64) for counts in (message.seen, message.credit))
    figures = (*extremes.tolist(), message.mean_offset, message.deviation)
    return Summary(
        dtype,
        total,
        FrequentItems(keys, seen, credit, message.slack),
        None if textual else Moments(*figures),
        registers if sketched else None,
        KllSketch(levels) if sketched and not textual else None,
        dict(zip(keys.tolist(), message.text, strict=False)),
        BottomK(hashes, np.array(message.least_hash_count[:], np.int64)) if len(hashes) else None,
    )


def _keys(message: profile_pb2.Keys, dtype: DType) -> Array:
    storage = key_type(dtype)
    listed = getattr(message, _LIST_OF_KIND[storage.kind])[:]
    return np.array([*map(int, listed)] if storage.kind == "O" else listed, storage)


def _is_ascending(keys: Array) -> bool:
    return bool((keys[:-1] <= keys[1:]).all() and (keys.dtype != float or np.isfinite(keys).all()))
