"""Keys: the physical numbers that stand for values in a summary.

A number is its own key, a decimal loses its point, a time is a count of its unit, and the key of
a string is its hash.
"""

import datetime
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.column import Array, Numbers
from merlin_schema.arrays.formatting import integer_text
from merlin_schema.arrays.hashing import Words, hash_rows, hash_words
from merlin_schema.constraints.thresholds import steps_per_unit
from merlin_schema.model.dtype import DType, ElementType, from_arrow_type, is_text
from merlin_schema.model.dtype import dtype as dtype_named

_EPOCH = datetime.datetime(1970, 1, 1)


def key_type(dtype: DType) -> np.dtype[Any]:
    """Return the NumPy type that holds every key of a dtype."""
    if is_text(dtype) or dtype.name == "uint64":
        return np.dtype(np.uint64)
    return np.dtype(
        float if dtype.is_float else object if (dtype.precision or 0) > 18 else np.int64
    )


def key_step(dtype: DType) -> Fraction:
    """Return what a key of 1 stands for; in seconds, if the dtype has a unit."""
    return 1 / steps_per_unit(dtype)


def hashes_of(keys: Array, dtype: DType) -> Array:
    """Return a hash of each key that does not depend on the width, unit or scale."""
    if is_text(dtype):
        return keys
    if dtype.element_type is not ElementType.Decimal:
        return hash_rows([Numbers(dtype, keys)])
    places = np.full(len(keys), dtype.scale, np.int64)
    for _ in range(dtype.scale or 0):
        if not (ends_in_zero := keys % 10 == 0).any():
            break
        keys, places = np.where(ends_in_zero, keys // 10, keys), places - ends_in_zero
    body = (keys % 2**64 if keys.dtype == object else keys).astype(np.uint64)
    return hash_words([Words((places << 8).view(np.uint64), body)])


def common_dtype(one: DType, other: DType) -> DType | None:
    """Return a dtype for the values of both, or None if they are of different kinds."""
    if one == other:
        return one
    if one.is_numeric and other.is_numeric:
        return _common_number(one, other)
    if is_text(one) and is_text(other):
        return dtype_named("binary")
    if one.element_type is not other.element_type or bool(one.zone) != bool(other.zone):
        return None
    finer = min(one, other, key=key_step)
    zone = one.zone if one.zone == other.zone else "UTC"
    return DType(finer.element_type, element_unit=finer.element_unit, zone=zone)


def _common_number(one: DType, other: DType) -> DType:
    if one.element_size and other.element_size:
        wide = np.promote_types(one.to_numpy, other.to_numpy)
        if wide.kind != "f" or one.is_float or other.is_float:
            return dtype_named(wide)
    if one.is_float or other.is_float:
        return dtype_named("float64")
    scale = max(one.scale or 0, other.scale or 0)
    whole = max((each.precision or 20) - (each.scale or 0) for each in (one, other))
    return from_arrow_type(pa.decimal256(min(whole + scale, 76), scale))


def cast_keys(keys: Array, old: DType, new: DType) -> Array:
    """Return keys of the dtype `old` as those of `new`: any dtype that holds them, or a float.

    Raises:
        OverflowError: A time is out of the range of the finer unit.
    """
    factor = key_step(old) / key_step(new)
    if factor != 1:
        keys = keys.astype(object) * factor.numerator
        keys = keys / factor.denominator if new.is_float else keys // factor.denominator
    if new.is_float:
        largest = float(np.finfo(new.to_numpy).max)
        keys = keys.astype(float).clip(-largest, largest).astype(new.to_numpy)
    return keys.astype(key_type(new))


def value_of(key: Any, dtype: DType) -> Any:
    """Return the Python value of a key that is not a string's."""
    if dtype.is_temporal:
        return _time_of(key, dtype)
    if dtype.element_type is ElementType.Decimal:
        return Decimal(f"{key}e{-(dtype.scale or 0)}")
    return dtype.to_python(key)


def text_of(key: Any, dtype: DType) -> str:
    """Return a key that is not a string's as text for people."""
    if dtype.is_float:
        return f"{key:.{7 if dtype.element_size != 64 else 12}g}"
    if dtype.element_type is ElementType.Bool:
        return str(bool(key)).lower()
    return integer_text(dtype, int(key))


def _time_of(ticks: int, dtype: DType) -> Any:
    family = dtype.element_type
    micros = ticks * 10**6 * (86_400 if family is ElementType.Date else key_step(dtype))
    try:
        if micros == int(micros):
            span = datetime.timedelta(microseconds=int(micros))
            if family is ElementType.Duration:
                return span
            moment = (_EPOCH + span).replace(tzinfo=datetime.UTC if dtype.zone else None)
            if family is ElementType.Time:
                return moment.time()
            return moment.date() if family is ElementType.Date else moment
    except OverflowError:
        pass
    kind = "m" if family in (ElementType.Time, ElementType.Duration) else "M"
    unit = dtype.element_unit.value if dtype.element_unit else "D"
    return np.array(ticks, np.int64).view(f"{kind}8[{unit}]")[()]
