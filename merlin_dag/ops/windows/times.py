"""Columns that hold times, and lengths of time such as `"7d"`, for the history operators."""

import datetime
import re
from fractions import Fraction
from typing import Any

import numpy as np

from merlin_dag.ops.bases import check_key, wrong_type
from merlin_dag.ops.kernels.numbers import present
from merlin_schema import ColumnSchema, DType, Finding, dtypes
from merlin_schema.arrays.column import Array, Column, Numbers
from merlin_schema.arrays.devices import array_moved_to

_NANOSECONDS = {"w": 604_800 * 10**9, "d": 86_400 * 10**9, "h": 3600 * 10**9, "min": 60 * 10**9}
_NANOSECONDS |= {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}
_LENGTH = re.compile(rf"([0-9]+)({'|'.join(_NANOSECONDS)})")


def as_length(value: Any, argument: str) -> str:
    """Return a length of time as text such as `"7d"`."""
    if isinstance(value, datetime.timedelta):
        total = value // datetime.timedelta(microseconds=1) * 1000 + getattr(
            value, "nanoseconds", 0
        )
        unit = next(u for u, size in _NANOSECONDS.items() if u != "w" and total % size == 0)
        value = f"{total // _NANOSECONDS[unit]}{unit}"
    if not isinstance(value, str) or not _LENGTH.fullmatch(value):
        units = ", ".join(_NANOSECONDS)
        raise ValueError(
            f"{argument} {value!r} is no length of time such as '7d'; units are {units}"
        )
    return value


def as_unit(unit: str | None) -> str | None:
    """Return what the numbers of a time column count, if it is a unit."""
    if unit is not None and unit not in _NANOSECONDS:
        raise ValueError(f"unit is one of {', '.join(_NANOSECONDS)}, not {unit!r}")
    return unit


def tick_of(kind: DType, unit: str | None = None) -> int:
    """Return the nanoseconds that 1 stands for in a column. `unit` says so for plain numbers."""
    if kind.is_temporal:
        return _NANOSECONDS[kind.element_unit.value if kind.element_unit else "d"]
    return _NANOSECONDS[unit or "ns"]


def in_ticks(length: str, tick: int) -> Any:
    """Return a length of time as an exact fraction of ticks."""
    count, unit = _LENGTH.findall(length)[0]
    return Fraction(int(count) * _NANOSECONDS[unit], tick)


def check_time(column: ColumnSchema, needs_unit: bool) -> list[Finding]:
    """Return a finding unless a column holds times, or numbers that can stand for them."""
    kind = column.dtype
    if kind.is_temporal or kind == dtypes.unknown or check_key(column):
        return check_key(column)
    if not (kind.is_integer or kind.is_float):
        return [wrong_type(column, "but the step needs times or numbers", "cast it to a timestamp")]
    advice = 'say what it counts, as in unit="s" for epoch seconds'
    return [wrong_type(column, "but the step measures time", advice)] * needs_unit


def times_of(column: Column, xp: Any) -> tuple[Array, Array | None]:
    """Return times as int64 or float64, and which of them are there, or None if all are."""
    if not isinstance(column, Numbers) or column.dtype.precision:
        raise TypeError("it orders rows by times or numbers, and got other values")
    times = column.values.astype(np.float64 if column.dtype.is_float else np.int64, copy=False)
    timed = present(column)
    timed = None if timed is None or timed.all() else timed
    if timed is not None:
        times = times.copy()
        times[~timed] = 0
    if column.dtype == dtypes.uint64 and (times < 0).any():
        raise ValueError("a time is 2^63 or more")
    return array_moved_to(times, xp), None if timed is None else array_moved_to(timed, xp)
