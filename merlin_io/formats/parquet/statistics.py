"""What a footer's statistics say, where their writer and their sort order can be trusted."""

import json
import re
import struct
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from merlin_schema.checking.column_plan import Statistics
from merlin_schema.model.dtype import unwrap_arrow_type

UNKNOWN = Statistics()


class _Trust(NamedTuple):
    since: tuple[int, int]
    # Some writers count only null elements of lists, and leave out null lists.
    counts_null_lists: bool


# Any other writer's data is read. Before these versions, parquet-mr sorted decimals and unsigned
# integers as signed bytes, and Arrow miscounted the nulls of dictionaries and lists.
_WRITERS = {
    "parquet-cpp-arrow": _Trust((6, 0), counts_null_lists=True),
    "parquet-mr": _Trust((1, 10), counts_null_lists=True),
    "parquet-rs": _Trust((50, 0), counts_null_lists=False),
    "duckdb": _Trust((1, 3), counts_null_lists=False),
    "polars": _Trust((1, 0), counts_null_lists=False),
}
_CREATED_BY = re.compile(r"(\S+)(?: \(\w+\))? version v?(\d+)\.(\d+)")
_UNITS = {"milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}


class FooterColumn:
    """Reads the statistics of one column's chunks."""

    def __init__(self, metadata: pq.FileMetaData, leaves: range, kind: pa.DataType) -> None:
        leaf, lists = unwrap_arrow_type(kind)
        trust = _trust(metadata.created_by or "")
        # The chunks of a struct or a map say nothing of its own nulls.
        self._leaf = leaves[0] if trust and not leaf.num_fields else None
        self._physical_type = metadata.schema.column(leaves[0]).physical_type
        self._nested = bool(lists)
        self._counts_nulls = trust and (trust.counts_null_lists or not lists)
        self._stored = None if self._leaf is None else _as_stored(metadata, self._leaf, leaf)

    def statistics(self, group: pq.RowGroupMetaData) -> Statistics:
        """Return what can be trusted of the chunk in one row group."""
        chunk = None if self._leaf is None else group.column(self._leaf)
        # PyArrow aborts the process if asked for statistics of another type than the column's.
        if chunk is None or chunk.physical_type != self._physical_type:
            return UNKNOWN
        if (found := chunk.statistics) is None:
            return UNKNOWN
        nulls = found.null_count if self._counts_nulls else None
        if nulls and (self._nested or not 0 < nulls <= group.num_rows):
            nulls = None  # Among lists, the count mixes null rows, empty lists and null elements.
        if self._stored is None or not found.has_min_max:
            return Statistics(nulls)
        low, high = self._stored(found.min_raw), self._stored(found.max_raw)
        return Statistics(nulls, low, high) if low <= high else Statistics(nulls)  # False for NaN.


@lru_cache(maxsize=64)
def _trust(created_by: str) -> _Trust | None:
    match = _CREATED_BY.match(created_by)
    trust = _WRITERS.get(match[1].lower()) if match else None
    return trust if match and trust and (int(match[2]), int(match[3])) >= trust.since else None


def _as_stored(
    metadata: pq.FileMetaData, index: int, leaf: pa.DataType
) -> Callable[[Any], Any] | None:
    """Return what turns a raw bound into the number that the column holds once it is read.

    Bounds of strings may be cut short, and prove none of our rules, so they are never used.
    """
    types = pa.types
    if types.is_unsigned_integer(leaf):
        return lambda raw: raw % 2 ** max(leaf.bit_width, 32)
    if types.is_float16(leaf):
        return lambda raw: struct.unpack("<e", raw)[0] if _is_bytes(raw, 2) else float("nan")
    if types.is_integer(leaf) or types.is_floating(leaf) or types.is_boolean(leaf):
        return _same
    if types.is_date32(leaf):
        return _same
    described = metadata.schema.column(index)
    if types.is_decimal(leaf) and described.physical_type in ("INT32", "INT64"):
        return _same
    if types.is_decimal(leaf) and described.physical_type == "FIXED_LEN_BYTE_ARRAY":
        return lambda raw: (
            int.from_bytes(raw, signed=True) if _is_bytes(raw, described.length) else float("nan")
        )
    if types.is_timestamp(leaf) or types.is_time(leaf):
        unit = json.loads(described.logical_type.to_json()).get("timeUnit")
        return _same if _UNITS.get(unit) == leaf.unit else None
    return _same if types.is_duration(leaf) and described.physical_type == "INT64" else None


def _same(raw: Any) -> Any:
    return raw


def _is_bytes(raw: Any, length: int) -> bool:
    return isinstance(raw, bytes) and len(raw) == length
