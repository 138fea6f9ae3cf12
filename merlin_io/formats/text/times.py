"""Cells as times of day and as durations. What does not parse comes back null."""

import re
from collections.abc import Callable
from fractions import Fraction

import pyarrow as pa

from merlin_io.formats.text.strings import map_distinct

DAY = 86400 * 10**9
NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
CLOCK = (
    r"(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)"
    r"(?:[.,](?P<fraction>\d{1,9})0*)?)?|(?= ?[ap]))(?: ?(?P<half>[ap])\.?m\.?)?"
)
_FLAGS = re.IGNORECASE | re.ASCII
_AMOUNT = r"\d{1,20}(?:\.\d{1,20})?"
_UNITS = {
    name: nanoseconds
    for names, nanoseconds in {
        "w week weeks": 7 * DAY,
        "d day days": DAY,
        "h hr hrs hour hours": 3600 * 10**9,
        "m min mins minute minutes": 60 * 10**9,
        "s sec secs second seconds": 10**9,
        "ms millisecond milliseconds": 10**6,
        "us \N{MICRO SIGN}s microsecond microseconds": 10**3,
        "ns nanosecond nanoseconds": 1,
    }.items()
    for name in names.split()
}
_DAYS_AND_CLOCK = rf"(?:(-?\d{{1,9}}) days?,? )?([-+]?)(\d{{1,9}}):([0-5]\d):({_AMOUNT})"
_ISO_DURATION = rf"P((?:{_AMOUNT}[WD])*)(?:T((?:{_AMOUNT}[HMS])+))?"
_PART = rf"({_AMOUNT}) ?([a-z\N{{MICRO SIGN}}]++),? ?"


def parse_times(cells: pa.Array, arrow: pa.DataType) -> pa.Array:
    """Return times of day, written as `13:05`, `13:05:09.25` or `1:05 PM`."""
    return _in_units(cells, arrow, _time)


def parse_durations(cells: pa.Array, arrow: pa.DataType) -> pa.Array:
    """Return durations. A bare number counts the type's unit, which is how Arrow writes them."""
    return _in_units(cells, arrow, lambda text: _duration(text, NANOSECONDS[arrow.unit]))


def clock_time(match: re.Match[str]) -> int:
    """Return the nanoseconds since midnight for a match of `CLOCK`, or raise `ValueError`."""
    hour = int(match["hour"])
    if hour > (12 if match["half"] else 23):
        raise ValueError("not an hour")
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    seconds = (hour * 60 + int(match["minute"] or 0)) * 60 + int(match["second"] or 0)
    return seconds * 10**9 + int((match["fraction"] or "").ljust(9, "0"))


def _in_units(
    cells: pa.Array, arrow: pa.DataType, read: Callable[[str], Fraction | int]
) -> pa.Array:
    def count(text: str) -> int | None:
        try:
            steps, rest = divmod(read(text), NANOSECONDS[arrow.unit])
        except (ValueError, KeyError):
            return None
        return None if rest or abs(steps) >= 2**63 else int(steps)

    return map_distinct(cells, count, arrow)


def _time(text: str) -> int:
    if match := re.fullmatch(CLOCK, text, _FLAGS):
        return clock_time(match)
    raise ValueError("not a time")


def _duration(text: str, unit: int) -> Fraction:
    if match := re.fullmatch(_DAYS_AND_CLOCK, text, _FLAGS):  # pandas, Python and SQL
        days, sign, hours, minutes, seconds = match.groups()
        time = (int(hours) * 3600 + int(minutes) * 60 + Fraction(seconds)) * 10**9
        return Fraction(int(days or 0) * DAY + (-time if sign == "-" else time))
    if re.fullmatch(f"[-+]?{_AMOUNT}", text, _FLAGS):
        return Fraction(text) * unit
    if match := re.fullmatch(r"P(-\d{1,9})D(T.+)", text, _FLAGS):  # pandas signs only the days
        return int(match[1]) * DAY + _duration("P" + match[2], unit)
    parts = text.removeprefix("-")
    if match := re.fullmatch(_ISO_DURATION, parts, _FLAGS):
        parts = match[1] + (match[2] or "")
    if not re.fullmatch(f"(?:{_PART})+", parts, _FLAGS):
        raise ValueError("not a duration")
    found = re.findall(_PART, parts, _FLAGS)
    total = sum((Fraction(amount) * _UNITS[name.lower()] for amount, name in found), Fraction())
    return -total if text.startswith("-") else total
