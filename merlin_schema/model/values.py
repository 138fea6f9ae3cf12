"""The values that constraints hold: bounds, allowed values and shares."""

import datetime
import math
import numbers
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, fields
from decimal import Decimal, InvalidOperation
from typing import Any, TypeAlias, cast

import numpy as np

from merlin_schema.model.dtype import DType, ElementType

Number: TypeAlias = int | float | Decimal
Temporal: TypeAlias = datetime.date | datetime.datetime | datetime.time | datetime.timedelta
Bound: TypeAlias = Number | Temporal
Value: TypeAlias = Bound | bool | str | bytes

LIMIT_NAMES = ("l_infinity", "jensen_shannon", "null_fraction", "unseen")

_DURATION = re.compile(r"(-?)P(?:(\d+)D)?(?:T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?)?")
# For each of NumPy's units that has a fixed length.
_ATTOSECONDS = {
    **{unit: 1000**n for n, unit in enumerate(("as", "fs", "ps", "ns", "us", "ms", "s"))},
    **{unit: n * 10**18 for unit, n in (("m", 60), ("h", 3600), ("D", 86_400), ("W", 604_800))},
}


@dataclass(frozen=True)
class Domain:
    """A view of a column's inclusive range. An absent bound is None."""

    min: Bound | None = None
    max: Bound | None = None
    name: str | None = None

    @property
    def is_bounded(self) -> bool:
        """Whether both bounds are there."""
        return self.min is not None and self.max is not None


@dataclass(frozen=True)
class DriftLimits:
    """How far a column may move between two tables. Each limit is from 0 to 1.

    Attributes:
        l_infinity: The largest change in the share of any one value.
        jensen_shannon: The base-2 Jensen-Shannon divergence of the values, and of list lengths.
        null_fraction: The change in the share of null rows.
        histogram: What `jensen_shannon` compares, for numbers and times: TFDV's `standard` or
            `quantiles` histograms, or `shared` bins, which an outlier does not disturb.
        unseen: The share of the current values that the base never had.
    """

    l_infinity: float | None = None
    jensen_shannon: float | None = None
    null_fraction: float | None = None
    histogram: str = "standard"
    unseen: float | None = None

    def __post_init__(self) -> None:
        for limit in LIMIT_NAMES:
            if (value := getattr(self, limit)) is not None:
                object.__setattr__(self, limit, as_fraction(value, limit))
        if self.histogram not in ("standard", "quantiles", "shared"):
            raise ValueError(
                f"histogram must be 'standard', 'quantiles' or 'shared', not {self.histogram!r}"
            )


def stated_limits(limits: DriftLimits) -> dict[str, Any]:
    """Return the facts that are not at their defaults."""
    values = ((field, getattr(limits, field.name)) for field in fields(limits))
    return {field.name: value for field, value in values if value != field.default}


def as_fraction(value: Any, name: str) -> float:
    """Return `value` as a share from 0 to 1, or raise an error that names it."""
    if not isinstance(value, numbers.Real) or value < 0 or not value <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, not {value!r}")
    return float(value)


def as_ratio(value: Any, name: str) -> float:
    """Return `value` as a finite factor of 0 or more, or raise an error that names it."""
    if not isinstance(value, numbers.Real) or value < 0 or not value <= sys.float_info.max:
        raise ValueError(f"{name} must be a finite number of 0 or more, not {value!r}")
    return float(value)


def as_names(names: str | Iterable[str] | None, what: str) -> tuple[str, ...]:
    """Return one name or several as a tuple without repeats. A set is sorted."""
    listed = [] if names is None else [names] if isinstance(names, str) else list(names)
    for name in listed:
        if not isinstance(name, str):
            raise TypeError(f"{what} must be strings, not {name!r}")
    return tuple(sorted(listed) if isinstance(names, set | frozenset) else dict.fromkeys(listed))


def kind_of(value: Value) -> str:
    """Return the name of the group of values that `value` can be compared with."""
    if isinstance(value, datetime.datetime):
        return "timestamp" if value.utcoffset() is None else "zoned timestamp"
    for kind, types in (
        ("bool", bool),
        ("number", int | float | Decimal),
        ("string", str),
        ("binary", bytes),
        ("date", datetime.date),
        ("time", datetime.time),
        ("duration", datetime.timedelta),
    ):
        if isinstance(value, types):
            return kind
    raise TypeError(f"a schema cannot hold the {type(value).__name__} {value!r}")


def as_bound(value: Any, dtype: DType, float32: bool) -> Bound | None:
    """Return a bound as the plain Python value that suits `dtype`."""
    if value is None:
        return None
    bound = _plain(value, dtype)
    if isinstance(bound, bool | str | bytes):
        raise TypeError(f"a bound of a {dtype} column is a number or a time, not {value!r}")
    if not float32:
        return bound
    if kind_of(bound) != "number":
        raise ValueError(f"float32_bounds needs numbers as bounds, not {value!r}")
    with np.errstate(over="ignore"):  # By way of a decimal, a huge int rounds to infinity too.
        return float(np.float32(float(Decimal(cast(float, bound)))))


def as_allowed(values: Iterable[Any] | None, dtype: DType) -> tuple[Value, ...] | None:
    """Return allowed values as plain values of one kind, without repeats. A set is sorted."""
    if values is None:
        return None
    if isinstance(values, str | bytes):
        raise TypeError(f"allowed_values is a list of values, not the single value {values!r}")
    plain: list[Any] = [_plain(value, dtype) for value in values]
    if len(kinds := {kind_of(value) for value in plain}) > 1:
        raise TypeError(f"allowed values must be of one kind, not {' and '.join(sorted(kinds))}")
    return tuple(dict.fromkeys(sorted(plain) if isinstance(values, set | frozenset) else plain))


def _plain(value: Any, dtype: DType) -> Value:
    if type(value) is int or (type(value) is str and dtype.element_type is ElementType.String):
        return value
    if value is None:
        raise TypeError("None is not a value; say whether nulls are allowed with nullable=")
    if isinstance(value, np.datetime64 | np.timedelta64) or hasattr(value, "to_numpy"):
        value = _from_numpy_time(value)
    elif isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str) and dtype.is_temporal:
        value = parse_temporal(value)
    elif isinstance(value, str | float) and dtype.element_type is ElementType.Decimal:
        # By its digits: whoever writes 0.29 does not mean the float just below it.
        value = parse_decimal(str(value))
    if isinstance(value, float | Decimal) and math.isnan(value):
        raise ValueError("NaN is neither a bound nor an allowed value; see allow_nan")
    if isinstance(value, datetime.time) and value.tzinfo:
        raise ValueError(f"a time of day has no zone, but {value} has one")
    if kind_of(value) == "zoned timestamp":
        # A named zone is not kept by files, and makes equality fail at a change of clocks.
        value = value.replace(tzinfo=datetime.timezone(value.utcoffset()))
    return value  # type: ignore[no-any-return]


def _from_numpy_time(value: Any) -> Temporal:
    """Convert by way of Python's integers, since NumPy's own casts overflow in silence."""
    exact = value.to_numpy() if hasattr(value, "to_numpy") else value
    if not isinstance(exact, np.datetime64 | np.timedelta64):
        raise TypeError(f"a schema cannot hold the {type(value).__name__} {value!r}")
    if np.isnat(exact):
        raise ValueError("NaT is not a value; say whether nulls are allowed with nullable=")
    unit, step = np.datetime_data(exact.dtype)
    count, is_moment = int(exact.astype(np.int64)) * step, exact.dtype.kind == "M"
    if unit not in _ATTOSECONDS and not is_moment:
        raise ValueError(f"{value} has no fixed length; give it in days or a finer unit")
    micros, finer = divmod(count * _ATTOSECONDS.get(unit, 0), _ATTOSECONDS["us"])
    if finer:
        raise ValueError(f"times in a schema are kept to the microsecond, but {value} is finer")
    try:
        span = datetime.timedelta(microseconds=micros)
        if not is_moment:
            return span
        years, month = divmod(count * {"Y": 12, "M": 1}.get(unit, 0), 12)
        moment = datetime.datetime(1970 + years, 1 + month, 1) + span
        if zone := getattr(value, "tzinfo", None):
            return moment.replace(tzinfo=datetime.UTC).astimezone(zone)
    except (OverflowError, ValueError):
        reach = "the years 1 to 9999" if is_moment else "999,999,999 days"
        raise ValueError(f"times in a schema reach {reach}, but {value} is beyond") from None
    return moment.date() if unit == "D" else moment


def parse_decimal(text: str) -> Decimal:
    """Return the decimal that `text` spells."""
    try:
        return Decimal(text)
    except InvalidOperation:
        raise ValueError(f"{text!r} is not a decimal number") from None


def parse_temporal(text: str) -> Temporal:
    """Return the date, timestamp, time of day or duration that ISO 8601 `text` spells."""
    if re.search(r"[.,]\d{6}0*[1-9]", text):
        raise ValueError(f"times in a schema are kept to the microsecond, but {text!r} is finer")
    try:
        if (match := _DURATION.fullmatch(text)) and text[-1] not in "PT":
            sign, *parts = match.groups()
            days, hours, minutes, seconds = (Decimal(part or 0) for part in parts)
            micros = int((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 10**6)
            return datetime.timedelta(microseconds=-micros if sign else micros)
        if re.match(r"\d\d:", text):
            return datetime.time.fromisoformat(text)
        if len(text) <= len("2024-03-01"):
            return datetime.date.fromisoformat(text)
        return datetime.datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not an ISO 8601 time, such as 2024-03-01, 2024-03-01T12:00:00Z, "
            "12:00:00 or PT90S"
        ) from None


def instant_of(now: datetime.datetime | str | None) -> datetime.datetime:
    """Return the instant that `now=` gives, in UTC. A time without a zone is in UTC too."""
    if now is None:
        return datetime.datetime.now(datetime.UTC)
    if not isinstance(now, datetime.datetime | str):
        raise TypeError(f"now must be a datetime or ISO 8601 text, not {type(now).__name__}")
    try:
        time = datetime.datetime.fromisoformat(now if isinstance(now, str) else now.isoformat())
        return time.replace(tzinfo=time.tzinfo or datetime.UTC).astimezone(datetime.UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"now must be a time such as 2024-03-01T12:00:00Z, not {now!r}") from None


def format_value(value: Value) -> str:
    """Return a value as text; times as the ISO 8601 that `parse_temporal` reads."""
    if isinstance(value, datetime.timedelta):
        micros = value // datetime.timedelta(microseconds=1)
        seconds = f"{abs(micros) // 10**6}.{abs(micros) % 10**6:06}".rstrip("0").rstrip(".")
        return f"{'-' if micros < 0 else ''}PT{seconds}S"
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value) if isinstance(value, bytes) else str(value)
