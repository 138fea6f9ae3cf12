"""What a footer's statistics say, where their writer and their sort order can be trusted."""

import json
import re
import struct
import weakref
from collections.abc import Callable
from functools import cache
from math import nan
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from merlin_schema.checking.column_plan import Statistics
from merlin_schema.model.dtype import unwrap_arrow_type

_UNKNOWN = Statistics()


class _Trust(NamedTuple):
    since: tuple[int, int, int]
    # Some writers count only null elements of lists, and leave out null lists.
    counts_null_lists: bool


# Any other writer's data is read. scripts/check_writers.sh tests each of these first releases,
# and docs/design/footers.md says what the ones before them get wrong.
_WRITERS = {
    "parquet-cpp-arrow": _Trust((11, 0, 0), counts_null_lists=True),
    "parquet-mr": _Trust((1, 10, 0), counts_null_lists=True),
    "parquet-rs": _Trust((52, 1, 0), counts_null_lists=False),
    "delta-rs": _Trust((1, 7, 0), counts_null_lists=False),
    "DuckDB": _Trust((1, 4, 0), counts_null_lists=False),
    "Polars (python)": _Trust((2, 1, 0), counts_null_lists=False),
}
# A suffix marks a pre-release or a vendor's fork, which we have not tested.
_RELEASE = re.compile(r"(.+) version (?:v|py-)?(\d{1,9})\.(\d{1,9})\.(\d{1,9})(?: \(build \w*\))?")
_trust_by_footer: dict[int, _Trust | None] = {}
_UNITS = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}


class FooterColumn:
    """Reads the statistics of one column's chunks."""

    def __init__(self, metadata: pq.FileMetaData, leaves: range, kind: pa.DataType) -> None:
        leaf, lists = (kind, ()) if pa.types.is_primitive(kind) else unwrap_arrow_type(kind)
        trust = writer_trust(metadata)
        # The chunks of a struct or a map say nothing of its own nulls.
        self._leaf = leaves[0] if trust and not leaf.num_fields else None
        self._physical_type = metadata.schema.column(leaves[0]).physical_type
        self._nested = bool(lists)
        self._is_exact = not pa.types.is_floating(leaf)  # Bounds leave out NaN.
        self._counts_nulls = trust and (trust.counts_null_lists or not lists)
        self._stored = None if self._leaf is None else _as_stored(metadata, self._leaf, leaf)
        # PyArrow aborts the process if asked for bounds that were cut below their fixed length.
        if self._physical_type == "FIXED_LEN_BYTE_ARRAY" and self._stored is None:
            self._leaf = None

    def statistics(self, group: pq.RowGroupMetaData) -> Statistics:
        """Return what can be trusted of the chunk in one row group."""
        chunk = None if self._leaf is None else group.column(self._leaf)
        # PyArrow aborts the process if asked for statistics of another type than the column's.
        if chunk is None or chunk.physical_type != self._physical_type:
            return _UNKNOWN
        if (found := chunk.statistics) is None:
            return _UNKNOWN
        nulls = found.null_count if self._counts_nulls else None
        if nulls and (self._nested or not 0 < nulls <= group.num_rows):
            nulls = None  # Among lists, the count mixes null rows, empty lists and null elements.
        if self._stored is None or not found.has_min_max:
            return Statistics(nulls)
        low, high = self._stored(found.min_raw), self._stored(found.max_raw)
        is_range = low <= high  # False for NaN.
        return Statistics(nulls, low, high, self._is_exact) if is_range else Statistics(nulls)


def writer_trust(metadata: pq.FileMetaData) -> _Trust | None:
    """Judge a footer once, not for each of its columns. Its own hash is too slow to be the key."""
    if (key := id(metadata)) not in _trust_by_footer:
        _trust_by_footer[key] = _trust(metadata)
        weakref.finalize(metadata, _trust_by_footer.pop, key, None)
    return _trust_by_footer[key]


def _trust(metadata: pq.FileMetaData) -> _Trust | None:
    release = _RELEASE.fullmatch(metadata.created_by or "")
    if release is None or release[1] not in _WRITERS:
        return None
    trust, version = _WRITERS[release[1]], tuple(map(int, release.groups()[1:]))
    if version < trust.since or (release[1] == "parquet-mr" and _is_copied(metadata, version)):
        return None
    # A summary such as `_metadata` describes other files, which may have changed since.
    return None if metadata.num_row_groups and metadata.row_group(0).column(0).file_path else trust


def _is_copied(metadata: pq.FileMetaData, version: tuple[int, ...]) -> bool:
    """Return whether parquet-mr only copied the row groups, with another writer's statistics.

    Its rewriter says so in a key. Its merge leaves out the index that it has written since 1.11.
    """
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    is_merged = version >= (1, 11) and not all(g.column(0).has_offset_index for g in groups)
    return is_merged or b"original.created.by" in (metadata.metadata or ())


def _as_stored(
    metadata: pq.FileMetaData, index: int, leaf: pa.DataType
) -> Callable[[Any], Any] | None:
    """Return what turns a raw bound into the number that the column holds once it is read.

    Bounds of strings may be cut short, and prove none of our rules, so they are never used.
    """
    types = pa.types
    # A stored number that a narrow type cannot hold is read as another one.
    if types.is_boolean(leaf):
        return _within(0, 2)
    if types.is_signed_integer(leaf):
        return _within(-(2 ** (leaf.bit_width - 1)), 2 ** (leaf.bit_width - 1))
    if types.is_unsigned_integer(leaf):
        size = 2**leaf.bit_width
        return _within(0, size) if leaf.bit_width < 32 else lambda raw: raw % size
    if types.is_float16(leaf):
        return lambda raw: struct.unpack("<e", raw)[0] if _is_bytes(raw, 2) else nan
    if types.is_floating(leaf) or types.is_date32(leaf):
        return _same
    column = metadata.schema.column(index)
    if types.is_decimal(leaf) and column.physical_type in ("INT32", "INT64"):
        return _same
    if types.is_decimal(leaf) and column.physical_type == "FIXED_LEN_BYTE_ARRAY":
        length = column.length  # The column would keep its whole footer alive.
        return lambda raw: int.from_bytes(raw, signed=True) if _is_bytes(raw, length) else nan
    if types.is_timestamp(leaf) or types.is_time(leaf):
        unit = json.loads(column.logical_type.to_json()).get("timeUnit")
        return _same if _UNITS.get(unit) == leaf.unit else None
    return _same if types.is_duration(leaf) and column.physical_type == "INT64" else None


def _same(raw: Any) -> Any:
    return raw


@cache
def _within(start: int, stop: int) -> Callable[[Any], Any]:
    return lambda raw: raw if start <= raw < stop else nan


def _is_bytes(raw: Any, length: int) -> bool:
    return isinstance(raw, bytes) and len(raw) == length
