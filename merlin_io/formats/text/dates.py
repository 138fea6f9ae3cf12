"""Cells as dates and timestamps. Other spellings are rewritten to ISO 8601, which Arrow reads."""

import datetime
import re
from fractions import Fraction
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from merlin_io.formats.text.conventions import AmbiguousCellError, Style
from merlin_io.formats.text.strings import (
    keep_matching,
    keep_where,
    map_distinct,
    matching,
    parse_rest,
)
from merlin_io.formats.text.times import CLOCK, DAY, NANOSECONDS, clock_time
from merlin_io.formats.text_options import DATE_COUNTS, DATE_ORDERS, pass_either

# Only days that exist, as one bad cell would fail Arrow's cast.
_ISO_DAY = r"-((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
_ISO_DATE = rf"(\d{{4}}{_ISO_DAY}|(\d\d(0[48]|[2468][048]|[13579][26])|2000)-02-29)"
_ISO_ZONE = r"(Z|[-+]([01]\d|2[0-3])(:?[0-5]\d)?)"
_YEARS_IN_NANOSECONDS = r"(167[89]|16[89]\d|1[7-9]\d\d|2[01]\d\d|22[0-5]\d|226[01])"
_PLACES = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_AFTER_DAY = (
    rf"(?:(?:T|,? +){CLOCK} ?"
    r"(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[-+])(?P<east>\d\d?)(?::?(?P<past>[0-5]\d))?)?)?"
)
_DAYS = (
    r"(?P<year>\d{4})(?P<gap>[-/.])(?P<month>\d\d?)(?P=gap)(?P<day>\d\d?)",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<first>\d\d?)(?P<gap>[-/.])(?P<next>\d\d?)(?P=gap)(?P<year>\d{4}|(?<!-)\d\d)",
    _WEEKDAY + r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?(?P<name>[a-z]{3,9})[.,]?[- /]?"
    r"(?P<year>\d{4}|\d\d)",
    _WEEKDAY + r"(?P<name>[a-z]{3,9})\.?[- ](?P<day>\d\d?)(?:st|nd|rd|th)?,?[- ](?P<year>\d{4})",
)
_SPELLINGS = [re.compile(day + _AFTER_DAY, re.IGNORECASE | re.ASCII) for day in _DAYS]
_EPOCH = datetime.date(1970, 1, 1)
_EXCEL_EPOCH_DAYS = 25569

# A day, the nanoseconds into it, and the minutes east of UTC if a zone is given.
Moment = tuple[datetime.date, int, int | None]


def arrow_reads(arrow: pa.DataType, style: Style) -> bool:
    """Return whether Arrow's own parser can be trusted with a column of dates or timestamps."""
    may_overflow = pa.types.is_timestamp(arrow) and arrow.unit == "ns"
    return not may_overflow and style.options.date_format in (None, *DATE_ORDERS)


def iso_pattern(arrow: pa.DataType, strict: bool = False) -> str:
    """Return a pattern for ISO 8601 text that a type holds. If `strict`, a zone is not implied."""
    if pa.types.is_date(arrow):
        return _ISO_DATE
    day = _YEARS_IN_NANOSECONDS + _ISO_DAY if arrow.unit == "ns" else _ISO_DATE
    fraction = rf"(\.\d{{1,{_PLACES[arrow.unit]}}})?" if arrow.unit != "s" else ""
    clock = rf"[T ]([01]\d|2[0-3])(:[0-5]\d(:[0-5]\d{fraction})?)?"
    zone = _ISO_ZONE if arrow.tz else "()"
    return day + clock + zone if strict and arrow.tz else f"{day}({clock}{zone}?)?"


def parse_dates(cells: pa.Array, arrow: pa.DataType, style: Style) -> pa.Array:
    """Return dates or timestamps. What does not parse, or would lose a part, comes back null."""
    if arrow_reads(arrow, style):
        try:
            return cells.cast(arrow)
        except pa.ArrowInvalid:
            pass
    iso = _as_iso(cells, iso_pattern(arrow), arrow, style)
    if pa.types.is_date(arrow) or not arrow.tz:
        return iso.cast(arrow)
    zoned = matching(iso, f".{{13,}}{_ISO_ZONE}")
    instants = keep_where(iso, zoned).cast(arrow)
    if style.inferred or instants.null_count == iso.null_count:
        return instants
    readings = keep_where(iso, pc.invert(zoned)).cast(pa.timestamp(arrow.unit))
    return pc.coalesce(instants, _in_zone(readings, arrow))


def _in_zone(readings: pa.Array, arrow: pa.DataType) -> pa.Array:
    """Return clock readings as instants, but for those that a change of clocks repeats or skips."""
    if arrow.tz == "UTC":
        return readings.cast(arrow)
    if re.fullmatch(_ISO_ZONE, arrow.tz):
        ahead = datetime.datetime.fromisoformat(f"2000-01-01T00:00{arrow.tz}").utcoffset()
        return pc.subtract(readings, pa.scalar(ahead, pa.duration(arrow.unit))).cast(arrow)
    early, late = (
        pc.assume_timezone(readings, arrow.tz, ambiguous=choice, nonexistent=choice)
        for choice in ("earliest", "latest")
    )
    return keep_where(early, pc.equal(early, late))


def _as_iso(cells: pa.Array, pattern: str, arrow: pa.DataType, style: Style) -> pa.Array:
    rewrite = partial(_rewritten, arrow=arrow, style=style)
    if style.options.date_format in (None, *DATE_ORDERS):
        return parse_rest(keep_matching(cells, pattern), cells, rewrite)
    return map_distinct(cells, rewrite, pa.string())


def _rewritten(text: str, arrow: pa.DataType, style: Style) -> str | None:
    try:
        moment = _stated_moment(text, style.options.date_format) or _moment(text, style)
    except AmbiguousCellError:
        raise
    except (ValueError, OverflowError):
        return None
    day, time, east = moment
    has_zone = pa.types.is_timestamp(arrow) and arrow.tz
    # Without a zone to convert to, only UTC reads the same whether it is dropped or applied.
    if not has_zone and (east or (style.inferred and east is not None)):
        return None
    if pa.types.is_date(arrow):
        return None if time or (style.inferred and ":" in text) else day.isoformat()
    if time % NANOSECONDS[arrow.unit] or (arrow.unit == "ns" and not 1677 < day.year < 2262):
        return None
    seconds, nanoseconds = divmod(time, 10**9)
    iso = f"{day}T{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    iso += f".{nanoseconds:09}".rstrip("0").rstrip(".")
    if east is None or not has_zone:
        return iso
    return f"{iso}{'-' if east < 0 else '+'}{abs(east) // 60:02}:{abs(east) % 60:02}"


def _stated_moment(text: str, date_format: str | None) -> Moment | None:
    if date_format is None or date_format in DATE_ORDERS:
        return None
    if date_format in DATE_COUNTS:
        if not re.fullmatch(r"-?[0-9]{1,20}(\.[0-9]{1,20})?", text):
            return None
        if date_format == "excel":  # Its fractions of a day are only good to the millisecond.
            total = Fraction(round((Fraction(text) - _EXCEL_EPOCH_DAYS) * DAY, -6))
        else:
            total = Fraction(text) * NANOSECONDS[date_format.removeprefix("unix-")]
        days, time = divmod(round(total), DAY)
        return _EPOCH + datetime.timedelta(days), time, None if date_format == "excel" else 0
    try:
        read = datetime.datetime.strptime(text, date_format)
    except ValueError:
        if _SPELLINGS[0].fullmatch(text) and not re.match("%Y.?%d", date_format):
            return None  # ISO dates may share a file with those of the stated format.
        raise
    time = ((read.hour * 60 + read.minute) * 60 + read.second) * 10**9 + read.microsecond * 1000
    ahead = read.utcoffset()
    return read.date(), time, None if ahead is None else int(ahead.total_seconds() / 60)


def _moment(text: str, style: Style) -> Moment:
    match = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
    if match is None:
        raise ValueError("not a date")
    parts = match.groupdict()
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        if style.inferred and parts.get("gap") == ".":
            raise ValueError("more likely a version")
        year += 2000 if year < 69 else 1900  # As strptime does.
    if "first" in parts:
        day, month = _day_and_month(int(parts["first"]), int(parts["next"]), text, style)
    else:
        day, month = int(parts["day"]), int(parts.get("month") or _month(parts["name"]))
    east = None
    if parts["zone"]:
        east = int(parts["east"] or 0) * 60 + int(parts["past"] or 0)
        if east >= 24 * 60:
            raise ValueError("not a zone")
        east = -east if parts["sign"] == "-" else east
    return datetime.date(year, month, day), clock_time(match) if parts["hour"] else 0, east


def _month(name: str) -> int:
    return [month.startswith(name.lower()) for month in _MONTHS].index(True) + 1


def _day_and_month(first: int, second: int, text: str, style: Style) -> tuple[int, int]:
    order = style.conventions.date_order(style.column)
    if order in DATE_ORDERS:
        return (first, second) if order == "day-first" else (second, first)
    if first == second or max(first, second) > 12 or min(first, second) == 0:
        return max(first, second), min(first, second)
    if order is not None:
        raise ValueError("a stray cell among ISO dates is a finding, not an ambiguity")
    raise AmbiguousCellError(
        f"{text!r} in column {style.column!r} may start with the day or with the month, "
        "and no other date tells which",
        pass_either("date_format", "day-first", "month-first"),
        text,
    )
