"""Profiling one batch of one column."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from merlin_schema.arrays.arrow import from_numpy, string_buffers, to_numpy
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, Strings, Structs
from merlin_schema.arrays.hashing import hash_rows
from merlin_schema.arrays.selection import sliced, take
from merlin_schema.arrays.sorting import differs_from_previous, unique_counts
from merlin_schema.model.dtype import STRUCT, UNKNOWN, DType, ElementType, dtype
from merlin_schema.profiling.columns import ColumnProfile
from merlin_schema.profiling.merging import merged
from merlin_schema.profiling.physical import key_type
from merlin_schema.profiling.summary import LONGEST_TEXT, Summary

BATCH_VALUES = 2**18
_BATCH_BYTES = 2**24


def profile_batch(name: str, column: Column) -> ColumnProfile:
    """Return the profile of a column on the host."""
    rows, nulls, null_elements, lengths = len(column), _nulls(column), 0, []
    while isinstance(column, Lists):
        lengths.append(_lengths(*unique_counts(_present(column.lengths, column))))
        column = column.items
        null_elements += _nulls(column)
    values = reduce(merged, (_of_values(name, piece) for piece in _slices(column)))
    return replace(
        values, rows=rows, nulls=nulls, null_elements=null_elements, list_lengths=tuple(lengths)
    )


def _slices(column: Numbers | Strings | Structs) -> list[Any]:
    """Cut the values of long lists, or long strings, so that the working memory stays small."""
    step = BATCH_VALUES
    if isinstance(column, Strings) and column.codes is None:
        step = min(step, _BATCH_BYTES * len(column) // (column.strings.nbytes + 1) + 1)
    if isinstance(column, Structs) or len(column) <= step:
        return [column]
    return [sliced(column, at, min(at + step, len(column))) for at in range(0, len(column), step)]


def _of_values(name: str, column: Numbers | Strings | Structs) -> ColumnProfile:
    if isinstance(column, Structs):
        return ColumnProfile(name, **_of_structs(column))
    facts = _of_strings(column) if isinstance(column, Strings) else _of_numbers(column)
    return ColumnProfile(name, **facts)


def _lengths(lengths: Array, counts: Array) -> ColumnProfile:
    """Return the profile of ascending lengths with their counts."""
    facts = _of_keys(dtype("int64"), lengths, counts)
    return ColumnProfile("length", rows=facts["count"], **facts)


def _nulls(column: Column) -> int:
    return 0 if column.validity is None else len(column) - int(np.count_nonzero(column.validity))


def _present(values: Array, column: Column) -> Array:
    return values if column.validity is None else values[column.validity]


def _of_keys(dtype: DType, keys: Array, counts: Array) -> dict[str, Any]:
    if not len(keys):
        return {"dtype": dtype, "count": 0}
    summary = Summary.of(dtype, keys.astype(key_type(dtype), copy=False), counts)
    return {"dtype": dtype, "count": summary.total, "_summary": summary}


def _of_structs(column: Structs) -> dict[str, Any]:
    fields = column.fields
    if column.validity is not None:
        present = np.flatnonzero(column.validity)
        fields = {name: take(field, present) for name, field in fields.items()}
    profiles = {name: profile_batch(name, field) for name, field in fields.items()}
    return {"dtype": STRUCT, "count": len(column) - _nulls(column), "fields": profiles}


def _of_numbers(column: Numbers) -> dict[str, Any]:
    if column.dtype == UNKNOWN:
        return {"dtype": UNKNOWN, "count": len(column) - _nulls(column)}
    keys, counts = _counted(column)
    if not column.dtype.is_float:
        return _of_keys(column.dtype, keys, counts)
    # In ascending order, minus infinity is first, and plus infinity and NaN are last.
    edges = np.array([np.finfo(keys.dtype).min, np.inf, np.nan], keys.dtype)
    start, stop, nans = np.searchsorted(keys, edges)
    return {
        "negative_infinities": int(counts[:start].sum()),
        "positive_infinities": int(counts[stop:nans].sum()),
        "nans": int(counts[nans:].sum()),
        # The sum turns -0.0 into 0.0.
        **_of_keys(column.dtype, keys[start:stop] + 0.0, counts[start:stop]),
    }


def _counted(column: Numbers) -> tuple[Array, Array]:
    """Return the distinct values that are not null, in ascending order, with their counts."""
    values, nulls = column.values, _nulls(column)
    if values.dtype.itemsize < 4 and values.dtype != np.int8:  # NumPy sorts wider numbers faster.
        values = values.astype(np.float32 if column.dtype.is_float else np.int32)
    if not (column.dtype.is_float and 0 < nulls < len(values) // 2):
        return unique_counts(_present(values, column))
    # Picking out the other values takes longer than sorting the nulls in among them, as zeros.
    bits = values.view(f"i{values.itemsize}") * column.validity
    keys, counts = unique_counts(bits.view(values.dtype))
    counts[zero := np.searchsorted(keys, keys.dtype.type(0))] -= nulls
    return (keys, counts) if counts[zero] else (np.delete(keys, zero), np.delete(counts, zero))


def _of_strings(column: Strings) -> dict[str, Any]:
    strings, codes = column.strings, column.codes
    if codes is None:
        encoded = strings.dictionary_encode()
        strings, codes = encoded.dictionary, to_numpy(encoded.indices)
    used, counts = unique_counts(_present(codes, column))
    strings = strings.take(from_numpy(used))
    offsets, data = string_buffers(strings)
    lengths = np.diff(offsets)
    if column.dtype.element_type is ElementType.String:
        continuations = np.flatnonzero(data & 0xC0 == 0x80)
        lengths = lengths - np.diff(np.searchsorted(continuations, offsets))
    # A dictionary may hold one string twice, so counts are added up by hash.
    keys, totals, firsts = _grouped(hash_rows([Strings(column.dtype, strings)]), counts)
    facts = _of_keys(column.dtype, keys, totals)
    if summary := facts.get("_summary"):
        kept = firsts[np.searchsorted(keys, summary.counts.keys)]
        spans = zip(offsets[kept].tolist(), offsets[kept + 1].tolist(), strict=True)
        texts = [data[start:end][: LONGEST_TEXT + 1].tobytes() for start, end in spans]
        by_key = dict(zip(summary.counts.keys.tolist(), texts, strict=True))
        facts["_summary"] = replace(summary, texts=by_key)
    return facts | {"string_lengths": _lengths(*_grouped(lengths, counts)[:2])}


def _grouped(keys: Array, counts: Array) -> tuple[Array, Array, Array]:
    """Return the distinct keys in ascending order, their total counts, and a position of each."""
    order = np.argsort(keys)
    starts = np.flatnonzero(differs_from_previous([keys := keys[order]]))
    return keys[starts], np.add.reduceat(counts[order], starts), order[starts]
