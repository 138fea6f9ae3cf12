"""Merging the profiles of two parts of a table."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import starmap, zip_longest
from typing import Any

from merlin_schema.model.dtype import UNKNOWN, DType, ElementType
from merlin_schema.profiling.columns import ColumnProfile, is_untyped, summary_of, type_text
from merlin_schema.profiling.physical import common_dtype

COUNTERS = (
    "rows",
    "nulls",
    "null_elements",
    "nans",
    "negative_infinities",
    "positive_infinities",
    "count",
)


def merged_columns(
    one: Mapping[str, ColumnProfile],
    other: Mapping[str, ColumnProfile],
    rows: tuple[int, int],
) -> dict[str, ColumnProfile]:
    """Return the columns of two parts that have so many rows. A column is null where absent."""
    return {
        name: merged(
            one.get(name) or _absent(name, rows[0]), other.get(name) or _absent(name, rows[1])
        )
        for name in {**one, **other}
    }


def merged(one: ColumnProfile, other: ColumnProfile) -> ColumnProfile:
    """Return the profile of the rows of both."""
    dtype = shared_dtype(one, other)
    families = {one.dtype.element_type, other.dtype.element_type}
    # Decimals and floats hash apart, so their distinct values would be counted twice.
    if dtype is None or families == {ElementType.Decimal, ElementType.Float}:
        raise _mismatch(one, other)
    try:
        summaries = [s.as_dtype(dtype) for s in map(summary_of, (one, other)) if s]
    except OverflowError:
        raise _mismatch(one, other) from None
    return replace(
        one,
        dtype=dtype,
        list_lengths=tuple(starmap(_either, zip_longest(one.list_lengths, other.list_lengths))),
        string_lengths=_either(one.string_lengths, other.string_lengths),
        fields=merged_columns(one.fields, other.fields, (one.count, other.count)),
        _summary=sum(summaries[1:], summaries[0]) if summaries else None,
        **{name: getattr(one, name) + getattr(other, name) for name in COUNTERS},
    )


def shared_dtype(one: ColumnProfile, other: ColumnProfile) -> DType | None:
    """Return a dtype for the values of both, or None if they differ in kind or in depth."""
    for blank, typed in ((one, other), (other, one)):
        if is_untyped(blank) and len(blank.list_lengths) <= len(typed.list_lengths):
            return typed.dtype
    same_depth = len(one.list_lengths) == len(other.list_lengths)
    return common_dtype(one.dtype, other.dtype) if same_depth else None


def _absent(name: str, rows: int) -> ColumnProfile:
    return ColumnProfile(name, UNKNOWN, rows=rows, nulls=rows)


def _either(one: ColumnProfile | None, other: ColumnProfile | None) -> Any:
    return merged(one, other) if one and other else one or other


def _mismatch(one: ColumnProfile, other: ColumnProfile) -> ValueError:
    return ValueError(
        f"cannot add profiles in which {one.name!r} is {type_text(one)} and {type_text(other)}"
    )
