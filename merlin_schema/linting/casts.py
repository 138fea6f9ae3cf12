"""Whether the dtype that upstream promises can serve as the one that a step needs."""

from enum import Enum, auto
from typing import Any

import numpy as np

from merlin_schema import dtypes
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType, ElementUnit, integer_limits
from merlin_schema.model.values import kind_of


class Verdict(Enum):
    """How a promise stands to a need."""

    GUARANTEED = auto()
    POSSIBLE = auto()
    CONTRADICTED = auto()


def dtype_verdict(promise: ColumnSchema, need: ColumnSchema, strict: bool) -> Verdict:
    """Return whether the promised dtype is safely castable to the needed one, or equal to it."""
    given, wanted = promise.dtype, need.dtype
    if wanted == dtypes.unknown or (need.open_width and is_a_width_of(wanted, given)):
        return Verdict.GUARANTEED
    if given == dtypes.unknown:
        return Verdict.POSSIBLE
    if strict:
        if given == wanted and not promise.open_width:
            return Verdict.GUARANTEED
    elif _casts_safely(given, wanted) or _range_fits(promise, wanted):
        return Verdict.GUARANTEED
    narrowable = is_a_width_of(given, wanted) or (
        not strict and given.is_integer and wanted.is_float
    )
    return Verdict.POSSIBLE if promise.open_width and narrowable else Verdict.CONTRADICTED


def is_a_width_of(open_type: DType, other: DType) -> bool:
    """Return whether `other` is among the dtypes that meet an open width."""
    if open_type.is_integer:
        return other.is_integer or other == dtypes.boolean
    return other.is_float if open_type.is_float else other in (dtypes.string, dtypes.binary)


def _casts_safely(given: DType, wanted: DType) -> bool:
    if given == wanted:
        return True
    if (given.element_size or given == dtypes.boolean) and wanted.element_size:
        return bool(np.can_cast(given.to_numpy, wanted.to_numpy, "safe"))
    if given.element_type is not wanted.element_type:
        return False
    if given.element_unit and wanted.element_unit:
        coarse_first = list(ElementUnit)
        as_fine = coarse_first.index(given.element_unit) <= coarse_first.index(wanted.element_unit)
        return as_fine and bool(given.zone) == bool(wanted.zone)
    return given.element_type is ElementType.Decimal and all(
        have <= room for have, room in zip(_digits(given), _digits(wanted), strict=True)
    )


def _digits(decimal: DType) -> tuple[int, int]:
    """Return the digits before the point and after it."""
    return (decimal.precision or 0) - (decimal.scale or 0), decimal.scale or 0


def _range_fits(promise: ColumnSchema, wanted: DType) -> bool:
    """Return whether `wanted` holds every integer of the promised range exactly."""
    if not promise.dtype.is_integer or not wanted.element_size:
        return False
    if wanted.is_integer:
        least, greatest = integer_limits(wanted)
    else:
        greatest = 2 ** (np.finfo(wanted.to_numpy).nmant + 1)
        least = -greatest
    stated: list[Any] = [
        bound if bound is not None and kind_of(bound) == "number" else limit
        for bound, limit in zip(
            (promise.min, promise.max), integer_limits(promise.dtype), strict=True
        )
    ]
    return bool(least <= stated[0] and stated[1] <= greatest)
