"""Reading a column's values as numbers, and turning an argument into a typed constant."""

import datetime
import math
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from merlin_schema import DType, dtype
from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.column import Array, Column, Numbers, Strings, namespace_of
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.selection import leaves_of
from merlin_schema.model.dtype import ElementType
from merlin_schema.model.values import parse_temporal

Scalars: TypeAlias = Numbers | Strings

_PLAIN = (ElementType.Int, ElementType.Float, ElementType.UInt, ElementType.Bool)


def as_scalars(column: Column) -> Scalars:
    """Return a column if its values can be keys: sorted, hashed and compared."""
    if not isinstance(column, Scalars):
        raise TypeError("lists and structs cannot be keys or categories, which are single values")
    if column.dtype.element_type is ElementType.Unknown and not is_null_type(column):
        raise TypeError("values of an unknown type cannot be keys or categories; cast them first")
    return column


def numbers_of(column: Column) -> Array:
    """Return a column's values as bools, integers or floats. Decimals become floats."""
    if isinstance(column, Numbers):
        family = column.dtype.element_type
        if family in _PLAIN or is_null_type(column):
            return column.values
        if family is ElementType.Decimal:
            return column.values.astype(np.float64) / 10.0 ** (column.dtype.scale or 0)
    raise TypeError(f"it takes numbers, not {getattr(column, 'dtype', 'struct')}")


def is_null_type(column: Column) -> bool:
    """Return whether a column is of Arrow's null type."""
    if not isinstance(column, Numbers) or column.dtype.element_type is not ElementType.Unknown:
        return False
    return not len(column) or (column.validity is not None and not column.validity.any())


def present(column: Column) -> Array | None:
    """Return which values are neither null nor NaN, or None if that is known of all."""
    if not isinstance(column, Numbers) or not column.dtype.is_float:
        return column.validity
    numbers = column.values == column.values
    return numbers if column.validity is None else numbers & column.validity


def nan_as_null(column: Any) -> Any:
    """Return a column in which each NaN is null; the same object if it has no NaN."""
    is_float = isinstance(column, Numbers) and column.dtype.is_float
    if not is_float or (column.values == column.values).all():
        return column
    return replace(column, validity=present(column))


def finite_numbers(column: Column) -> Array:
    """Return the numbers, also inside lists, that are not null, NaN or infinite."""
    column = leaves_of(column)
    values, kept = numbers_of(column), column.validity
    if values.dtype.kind == "f":
        finite = namespace_of(values).isfinite(values)
        kept = finite if kept is None else finite & kept
    return values if kept is None or kept.all() else values.compress(kept)


def min_max(values: Array) -> list[Any]:
    """Return the least and the greatest value as Python numbers, or `[]` without values."""
    # Adding 0 turns a bool into a number, and -0.0 into 0.0.
    return [values.min().item() + 0, values.max().item() + 0] if len(values) else []


def merged_min_max(ranges: list[list[Any]]) -> list[Any]:
    """Return the `min_max` of several batches together."""
    ends = sorted(end for pair in ranges for end in pair)
    return ends[:1] + ends[-1:]


def scalar_argument(value: Any, argument: str) -> Any:
    """Return an argument as a single Python value, or raise an error that names it."""
    if isinstance(value, np.generic) and value.dtype.kind not in "Mm":
        value = value.item()
    times = datetime.date | datetime.time | datetime.timedelta
    if not isinstance(value, int | float | Decimal | str | bytes | times):
        raise TypeError(f"{argument} is a number, a string or a time, not {value!r}")
    if value != value:
        raise ValueError(f"{argument} cannot be NaN")
    return value


@lru_cache(maxsize=1024, typed=True)
def constant(value: Any, kind: DType) -> Numbers | Strings:
    """Return a column of one value in a dtype, or in its own if that is unknown.

    A float dtype rounds the value. For any other, a value that would change is an error.
    """
    kind = dtype(type(value)) if kind.element_type is ElementType.Unknown else kind
    try:
        column = _constant(value, kind)
    except (ValueError, TypeError, ArithmeticError, pa.ArrowException):
        raise ValueError(f"{value!r} does not fit {kind}") from None
    assert isinstance(column, Numbers | Strings)
    return column


def as_stated(value: Any, kind: DType) -> Any:
    """Return what `constant` holds as a Python value, for a schema to state."""
    return as_arrow(constant(value, kind)).to_pylist()[0]


def _constant(value: Any, kind: DType) -> Column:
    if kind.element_type in _PLAIN and isinstance(value, int | float | Decimal):
        with np.errstate(over="raise"):
            number = kind.to_numpy.type(float(value) if kind.is_float else _whole(value, kind))
        if math.isinf(number) and not math.isinf(value):
            raise OverflowError
        return Numbers(kind, np.array([number]))
    if kind.element_type is ElementType.Decimal and not isinstance(value, bytes):
        value = Decimal(str(value))
    elif kind.is_temporal and isinstance(value, str):
        value = parse_temporal(value)
    if kind.element_type is ElementType.DateTime and type(value) is datetime.date:
        value = datetime.datetime.combine(value, datetime.time())
    array = pa.array([value], kind.to_arrow)
    if array[0].as_py() != value:  # Arrow truncates times, and takes numbers for them.
        raise ValueError
    return from_arrow(array)


def _whole(value: int | float | Decimal, kind: DType) -> int:
    low, high = integer_limits(kind)
    if value != int(value) or not low <= value <= high:
        raise ValueError
    return int(value)


def integer_limits(kind: DType) -> tuple[int, int]:
    """Return the least and the greatest value of an integer or bool dtype."""
    bits = kind.element_size or 1
    return (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if kind.signed else (0, 2**bits - 1)
