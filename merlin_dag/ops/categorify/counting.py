"""Exact value counts, which merge to the same result however the rows are split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from merlin_dag.indexing.category_keys import Keys, keys_of, packed, unpacked, values_of
from merlin_dag.ops.kernels.grouping import distinct_rows
from merlin_dag.ops.kernels.numbers import Scalars, as_scalars
from merlin_schema import DType
from merlin_schema.arrays.arrow import from_numpy, to_numpy, validity_of
from merlin_schema.arrays.column import Array, Strings, to_host
from merlin_schema.arrays.devices import common_namespace, moved_to
from merlin_schema.arrays.selection import take
from merlin_schema.arrays.sorting import differs_from_previous, unique_counts

# A counter for every integer in the range beats sorting, up to this many counters for each key.
_COUNTERS_PER_KEY = 4


@dataclass(frozen=True)
class ValueCounts:
    """Distinct keys with their counts, on the host.

    Attributes:
        dtypes: The type of the values; several for a combination of columns.
        keys: Sorted int64 (for short strings too), Arrow bytes, or for a combination a table.
        counts: How often each occurs.
        rows: How many values were counted, with the nulls.
    """

    dtypes: tuple[DType, ...]
    keys: Keys
    counts: Array
    rows: int


def counted(columns: Sequence[Scalars], weights: Array | None = None) -> ValueCounts:
    """Count the values of a column, or the rows of several. Rows of just nulls are left out."""
    dtypes = tuple(column.dtype for column in columns)
    rows = len(columns[0]) if weights is None else int(weights.sum())
    return ValueCounts(dtypes, *_counted(columns, weights), rows)


def _counted(columns: Sequence[Scalars], weights: Array | None) -> tuple[Keys, Array]:
    if len(columns) > 1:
        if weights is None and common_namespace(columns) is not np:
            rows, weights = distinct_rows(columns)  # Only these need leave the device.
            columns = [as_scalars(moved_to(take(column, rows), np)) for column in columns]
        table = pa.table({str(i): _nullable_keys(column) for i, column in enumerate(columns)})
        some = np.any([to_numpy(keys.is_valid()) for keys in table.columns], axis=0)
        weights = np.ones(len(table), np.int64) if weights is None else weights
        return _sum_rows(table.filter(from_numpy(some)), weights[some])
    keys, valid = keys_of(columns[0]), columns[0].validity
    if valid is not None:
        keys = keys.filter(from_numpy(valid)) if isinstance(keys, pa.Array) else keys[valid]
        weights = None if weights is None else weights[valid]
    if isinstance(columns[0], Strings) and (words := packed(keys)) is not None:
        keys = words
    if isinstance(keys, pa.Array):
        return _sum_bytes(keys, weights)
    if weights is not None:
        return _sum_integers([keys.astype(np.int64)], [weights])
    distinct, counts = (to_host(a).astype(np.int64, copy=False) for a in unique_counts(keys))
    return distinct, counts


def merged(parts: Sequence[ValueCounts]) -> ValueCounts:
    """Return the sum of counts that have the same dtypes."""
    if len(parts) == 1:
        return parts[0]
    keys, counts = [part.keys for part in parts], [part.counts for part in parts]
    if isinstance(keys[0], pa.Table):
        sums = _sum_rows(pa.concat_tables(keys), np.concatenate(counts))
    elif any(isinstance(own, pa.Array) for own in keys):
        sums = _sum_bytes(pa.concat_arrays([*map(unpacked, keys)]), np.concatenate(counts))
    else:
        sums = _sum_integers(keys, counts)
    return ValueCounts(parts[0].dtypes, *sums, sum(part.rows for part in parts))


def ranked(seen: ValueCounts, min_count: int = 0) -> tuple[list[pa.Array], Array]:
    """Return the values seen `min_count` times, and their counts, by falling count and value."""
    order = np.flatnonzero(seen.counts >= min_count)
    if isinstance(seen.keys, np.ndarray):
        counts = seen.counts[order]
        # NumPy sorts 16 bits by radix, which is several times as fast.
        falling = ~counts.astype(np.uint16) if counts.max(initial=0) < 2**16 else -counts
        order = order[np.argsort(falling, kind="stable")]
        return [values_of(seen.keys[order], seen.dtypes[0])], seen.counts[order]
    keys = seen.keys if isinstance(seen.keys, pa.Table) else pa.table({"0": seen.keys})
    table = keys.append_column("count", from_numpy(seen.counts)).take(from_numpy(order))
    table = table.sort_by([("count", "descending"), *((n, "ascending") for n in keys.column_names)])
    members = (table[name].combine_chunks() for name in keys.column_names)
    return list(map(_nullable_values, members, seen.dtypes)), to_numpy(table["count"])


def _sum_integers(parts: Sequence[Array], weights: Sequence[Array]) -> tuple[Array, Array]:
    ends = [end for keys in parts if len(keys) for end in (keys.min(), keys.max())]
    if not ends:
        return parts[0], weights[0]
    low, span = min(ends), int(max(ends)) - int(min(ends)) + 1
    if span <= _COUNTERS_PER_KEY * sum(map(len, parts)):
        counts = np.zeros(span, np.int64)
        for keys, own in zip(parts, weights, strict=True):
            np.add.at(counts, keys - low, own)
        seen = np.flatnonzero(counts != 0)
        return seen + low, counts[seen]
    keys = np.concatenate(parts)
    order = np.argsort(keys, kind="stable")  # It makes use of the runs that are sorted already.
    keys = keys[order]
    starts = np.flatnonzero(differs_from_previous([keys]))
    return keys[starts], np.add.reduceat(np.concatenate(weights)[order], starts)


def _sum_bytes(keys: pa.Array, weights: Array | None) -> tuple[pa.Array, Array]:
    encoded = pc.dictionary_encode(keys)
    counts = np.zeros(len(encoded.dictionary), np.int64)
    np.add.at(counts, to_numpy(encoded.indices), 1 if weights is None else weights)
    return encoded.dictionary, counts


def _sum_rows(keys: pa.Table, weights: Array) -> tuple[pa.Table, Array]:
    groups = keys.append_column("count", from_numpy(weights)).group_by(keys.column_names, False)
    sums = groups.aggregate([("count", "sum")])
    return sums.select(keys.column_names), to_numpy(sums["count_sum"])


def _nullable_keys(column: Scalars) -> pa.Array:
    keys = keys_of(column)
    keys = keys if isinstance(keys, pa.Array) else from_numpy(keys.astype(np.int64))
    if column.validity is None:
        return keys
    return pc.if_else(from_numpy(column.validity), keys, pa.nulls(len(keys), keys.type))


def _nullable_values(keys: pa.Array, dtype: DType) -> pa.Array:
    present = keys.drop_null()
    values = values_of(to_numpy(present) if keys.type == pa.int64() else present, dtype)
    if (valid := validity_of(keys)) is None:
        return values
    return values.take(pa.array(np.cumsum(valid) - 1, mask=~valid))
