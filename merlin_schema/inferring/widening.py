"""The least widening of dtype and shape that admits new data as well as the old."""

from collections.abc import Iterator
from dataclasses import replace

from merlin_schema import dtypes
from merlin_schema.checking.matching import type_matches
from merlin_schema.constraints.lists import lengths_for
from merlin_schema.constraints.spans import spans_within
from merlin_schema.inferring.known_values import fits
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import (
    DType,
    ElementType,
    ElementUnit,
    dtype,
    integer_limits,
    is_text,
)
from merlin_schema.model.shapes import Dimension
from merlin_schema.profiling import ColumnProfile
from merlin_schema.profiling.columns import is_untyped
from merlin_schema.profiling.physical import key_step

_MOST_DIGITS = 76


def widened_dtype(column: ColumnSchema, part: ColumnProfile, failed: bool) -> ColumnSchema:
    """Return the column with a dtype that a part meets. `failed` says that a check found otherwise.

    Of many values a profile knows only some, so a check may see digits that it does not.
    """
    declared, found = column.dtype, part.dtype
    if is_untyped(part) or declared in (found, dtypes.unknown):
        return column
    if type_matches(column, found, strict=False):
        unsure = failed and not part.is_exact and key_step(found) < key_step(declared)
        if column.open_width or (fits(declared, part) and not unsure):
            return column
    bools = dtypes.boolean in (declared, found) and (declared.is_integer or found.is_integer)
    if bools or (is_text(declared) and is_text(found)):
        return _opened(column, dtypes.int64 if bools else dtypes.string)
    for wider in _wider(column, part):
        if wider != declared and fits(wider, part):
            return column.with_dtype(wider)
    if declared.is_integer and found.is_integer:  # Some are negative, and some need all 64 bits.
        return _opened(column, dtypes.int64)
    return column.with_dtype(dtypes.unknown)


def _wider(column: ColumnSchema, part: ColumnProfile) -> Iterator[DType]:
    """Yield the dtypes of the part's kind that hold all of the declared one, narrowest first."""
    declared, found = column.dtype, part.dtype
    if declared.is_integer and found.is_integer:
        families = dict.fromkeys((declared.element_type.value, "int"))
        widths = (dtype(f"{family}{bits}") for bits in (16, 32, 64) for family in families)
        span = integer_limits(declared)
        yield from (wide for wide in widths if spans_within(span, integer_limits(wide)))
    elif declared.element_size and found.element_size:
        least = max(declared.element_size * (1 if declared.is_float else 2), 32)
        yield from (dtype(f"float{bits}") for bits in (32, 64) if bits >= min(least, 64))
    elif declared.element_type is found.element_type is ElementType.Decimal:
        scale, reach = declared.scale or 0, max(abs(part.min or 0), abs(part.max or 0))
        before = max((declared.precision or 0) - scale, len(str(int(reach))) if reach >= 1 else 0)
        for places in range(scale, max(scale, found.scale or 0) + 1):
            if 0 < (digits := before + places) <= _MOST_DIGITS:
                yield replace(declared, precision=digits, scale=places)
    elif declared.element_unit and type_matches(column, found, strict=False):
        finer = list(ElementUnit)[list(ElementUnit).index(declared.element_unit) :]
        yield from (replace(declared, element_unit=unit) for unit in finer)


def _opened(column: ColumnSchema, wider: DType) -> ColumnSchema:
    return column.with_dtype(wider).with_facts(open_width=True)


def widened_shape(column: ColumnSchema, part: ColumnProfile) -> ColumnSchema:
    """Return the column with a shape that a part meets."""
    seen, declared = part.list_lengths, column.shape.list_dims
    allowed = lengths_for(column, len(seen), is_untyped(part))
    if allowed is not None and all(_holding(a, s) == a for a, s in zip(allowed, seen, strict=True)):
        return column
    rows = column.shape[0]
    if {len(seen), len(declared)} == {0, 1}:  # A single value is a flat list of one.
        (dim,) = declared or [Dimension(1, 1)]
        dim = _holding(dim, seen[0]) if seen else _spanning(dim, 1, 1)
        return column.with_shape((rows, dim)).with_facts(allow_flat=True)
    may_be_flat = column.allow_flat and len(declared) > 1 and not column.is_ragged
    if allowed is None or may_be_flat:  # Only a fixed shape of several levels may come flat.
        return column.with_shape(None)
    return column.with_shape((rows, *map(_holding, declared, seen), *declared[len(seen) :]))


def _holding(dim: Dimension, lengths: ColumnProfile) -> Dimension:
    return _spanning(dim, lengths.min, lengths.max) if lengths.count else dim


def _spanning(dim: Dimension, low: int, high: int) -> Dimension:
    return Dimension(min(dim.min, low), None if dim.max is None else max(dim.max, high))
