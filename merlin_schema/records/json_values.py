"""The values that JSON lacks: times as ISO 8601 text, decimals as text, and bytes as base64."""

import base64
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.column import TICKS_PER_SECOND, Column, Lists, Numbers, Structs
from merlin_schema.arrays.export import as_arrow
from merlin_schema.constraints.thresholds import UnsuitableError, zone_named
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType, ElementUnit
from merlin_schema.model.values import parse_temporal
from merlin_schema.text import shortened

Decoder = Callable[[Any], Any]

_NANOSECONDS = re.compile(r"(?<=[.,]\d{6})\d{1,3}(?!\d)")
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?", re.ASCII)
_EXAMPLES = {
    ElementType.Date: "2024-03-01",
    ElementType.Time: "12:00:00",
    ElementType.DateTime: "2024-03-01T12:00:00Z",
    ElementType.Duration: "PT90S",
}


class _TooFineError(Exception):
    """A time has nanoseconds, which Python's own types cannot hold."""


def decoder(
    column: ColumnSchema, only_times: bool = False, no_bools: bool = False
) -> Decoder | None:
    """Return what turns a column's JSON values into Python's, unless they are the same.

    It looks inside lists and structs, and raises `ValueError` for text that spells no value.
    With `no_bools` it also does so for a bool among numbers, which Arrow would take for 1 or 0.
    """
    usual, exact = (_decoder(column, only_times, no_bools, nanos) for nanos in (False, True))
    return partial(_decoded, usual, exact) if usual and exact else None


def _decoded(usual: Decoder, exact: Decoder, value: Any) -> Any:
    try:
        return usual(value)
    except _TooFineError:  # Arrow's scalars do not mix with Python's, so all become those.
        return exact(value)
    except RecursionError:
        raise ValueError("its lists are nested too deeply") from None


def _decoder(column: ColumnSchema, only_times: bool, no_bools: bool, nanos: bool) -> Decoder | None:
    family, leaf = column.dtype.element_type, None
    if column.dtype.is_temporal:
        is_exact = nanos and column.dtype.element_unit is ElementUnit.Nanosecond
        leaf = partial(_exact_time if is_exact else _time, column.dtype)
    elif family is ElementType.Struct:
        inner = {
            f.name: d for f in column.fields if (d := _decoder(f, only_times, no_bools, nanos))
        }
        leaf = partial(_struct, inner) if inner else None
    elif family in (ElementType.Decimal, ElementType.Binary) and not only_times:
        leaf = partial(_decimal if family is ElementType.Decimal else _bytes)
    elif (column.dtype.is_float and not only_times) or (column.dtype.is_integer and no_bools):
        leaf = partial(_number, column.dtype, no_bools)
    return leaf and partial(_each, leaf)


def _each(leaf: Decoder, value: Any) -> Any:
    if isinstance(value, list | tuple) or (
        isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "OU"
    ):
        return [_each(leaf, item) for item in value]
    return None if value is None else leaf(value)


def _struct(fields: dict[str, Decoder], value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return value | {name: decode(value[name]) for name, decode in fields.items() if name in value}


def _number(dtype: DType, no_bools: bool, value: Any) -> Any:
    if no_bools and isinstance(value, bool | np.bool_):
        raise ValueError(f"{value} is a bool, not {dtype}")
    if dtype.is_float and type(value) is int and abs(value) >= 2**53:  # JavaScript's 1e20 is one.
        with suppress(OverflowError):
            return float(value)
    return int(value) if dtype.is_integer and type(value) is float and value.is_integer() else value


def _decimal(value: Any) -> Any:
    if not (isinstance(value, str) or type(value) in (int, float, Decimal)):
        return value
    if not _DECIMAL.fullmatch(text := str(value)):
        raise ValueError(f"{shortened(text)!r} is not a decimal number")
    return Decimal(text)


def _bytes(value: Any) -> Any:
    try:
        return base64.b64decode(value, validate=True) if isinstance(value, str) else value
    except ValueError:
        raise ValueError(f"{shortened(value)!r} is not base64") from None


def _time(dtype: DType, value: Any) -> Any:
    if type(value) in (int, float, bool):  # Among times, Arrow would take it for microseconds.
        raise ValueError(_not_a_time(dtype, value))
    parsed = value = _with_nanoseconds(dtype, value)
    if isinstance(value, str):
        try:
            parsed = parse_temporal(value)
        except (ValueError, OverflowError):
            if dtype.element_unit is ElementUnit.Nanosecond and _NANOSECONDS.search(value):
                raise _TooFineError from None
            raise ValueError(_not_a_time(dtype, value)) from None
    elif not (isinstance(value, datetime) and value == value and dtype.to_python is datetime):
        return value
    elif value.tzinfo and not dtype.zone:  # After one without a zone, Arrow would move it to UTC.
        raise ValueError(f"'{value}' has an offset, but {dtype} has no zone; leave it out")
    elif value.tzinfo or not dtype.zone:
        return _in_unit(value, dtype, value)
    try:
        return _in_unit(_in_type(parsed, dtype, value), dtype, value)
    except (OverflowError, UnsuitableError):
        raise ValueError(_not_a_time(dtype, value)) from None


def _with_nanoseconds(dtype: DType, value: Any) -> Any:
    """Return one of pandas' timestamps as text, if Arrow would drop its nanoseconds."""
    is_fine = dtype.element_unit is ElementUnit.Nanosecond and isinstance(value, datetime)
    return value.isoformat() if is_fine and getattr(value, "nanosecond", 0) > 0 else value


def _not_a_time(dtype: DType, value: Any) -> str:
    wanted = f"{dtype} in ISO 8601, such as {_EXAMPLES[dtype.element_type]}"
    return f"{shortened(repr(value))} is not a {wanted}"


def _in_unit(parsed: Any, dtype: DType, value: Any) -> Any:
    micros = getattr(parsed, "microsecond", 0) or getattr(parsed, "microseconds", 0)
    if dtype.element_unit and micros * TICKS_PER_SECOND[dtype.element_unit] % 10**6:
        raise ValueError(f"'{value}' has more places than {dtype} holds; round it first")
    return parsed


def _in_type(parsed: Any, dtype: DType, value: Any) -> Any:
    """Return a time as a column holds it, or raise. Text files have the same rules."""
    if dtype.element_type is not ElementType.DateTime or not isinstance(parsed, date):
        if type(parsed) is not dtype.to_python or getattr(parsed, "tzinfo", None):
            raise ValueError(_not_a_time(dtype, value))
        return parsed
    stamp = parsed if isinstance(parsed, datetime) else datetime.combine(parsed, time())
    if not dtype.zone:
        if stamp.utcoffset():
            raise ValueError(f"'{value}' has an offset, but {dtype} has no zone; leave it out")
        return stamp.replace(tzinfo=None)
    if stamp.tzinfo is None:
        zone = zone_named(dtype.zone)
        clock = datetime.combine(stamp.date(), stamp.time(), zone)
        if clock.replace(fold=0).utcoffset() != clock.replace(fold=1).utcoffset():
            raise ValueError(f"the clocks of {dtype.zone} skip or repeat '{value}'; add an offset")
        stamp = stamp.replace(tzinfo=zone)
    return stamp.astimezone(UTC)


def _exact_time(dtype: DType, value: Any) -> pa.Scalar:
    more, value = 0, _with_nanoseconds(dtype, value)
    if isinstance(value, str) and (digits := _NANOSECONDS.search(value)):
        more = int(digits[0].ljust(3, "0")) * (-1 if value.startswith("-") else 1)
        value = value[: digits.start()] + value[digits.end() :]
    try:
        return pa.scalar(
            pa.scalar(_time(dtype, value), dtype.to_arrow).value + more, dtype.to_arrow
        )
    except (_TooFineError, OverflowError, TypeError, pa.ArrowException):
        raise ValueError(_not_a_time(dtype, value)) from None


def json_values(column: Column) -> list[Any]:
    """Return a column's values as strict JSON has them. NaN and the infinities become None."""
    values: list[Any]
    if isinstance(column, Lists):
        items = json_values(column.items)
        values = [items[start:stop] for start, stop in pairwise(column.offsets.tolist())]
    elif isinstance(column, Structs):
        fields = {name: json_values(field) for name, field in column.fields.items()}
        values = [{name: each[at] for name, each in fields.items()} for at in range(len(column))]
    elif isinstance(column, Numbers):
        values = _from_numbers(column.values, column.dtype)
    elif column.dtype.element_type is ElementType.String:
        return as_arrow(column).to_pylist()  # type: ignore[no-any-return]
    else:
        values = [base64.b64encode(value or b"").decode() for value in as_arrow(column).to_pylist()]
    if column.validity is None:
        return values
    return [v if valid else None for v, valid in zip(values, column.validity.tolist(), strict=True)]


def _from_numbers(array: Any, dtype: DType) -> list[Any]:
    family, values = dtype.element_type, array.tolist()
    if family is ElementType.Float:
        return [value if value - value == 0 else None for value in values]
    if family is ElementType.Decimal:
        return [f"{Decimal(f'{value}e{-(dtype.scale or 0)}'):f}" for value in values]
    if not dtype.is_temporal:
        return values  # type: ignore[no-any-return]
    unit = dtype.element_unit
    if unit and family is ElementType.Duration:
        seconds = (f"{Decimal(abs(value)) / TICKS_PER_SECOND[unit]:f}" for value in values)
        return [f"{'-' * (v < 0)}PT{text}S" for v, text in zip(values, seconds, strict=True)]
    stamps = array.astype(np.int64).view(f"datetime64[{unit.value if unit else 'D'}]")
    start, zone = len("1970-01-01T") * (family is ElementType.Time), "Z" * bool(dtype.zone)
    return [re.sub(r"\.0+$", "", text[start:]) + zone for text in stamps.astype(str).tolist()]
