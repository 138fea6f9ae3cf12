"""Columns whose values move on with the calendar, so that today's say little of tomorrow's."""

import re

from merlin_schema.inferring.names import words_of
from merlin_schema.profiling import ColumnProfile

_YEAR, _MONTH, _DAY = r"(19|20)\d\d", r"(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])"
_DATE = re.compile(
    rf"{_YEAR}[-/]({_MONTH}|W\d\d|Q[1-4])([-/]{_DAY}([T /-]\d\d.*)?)?"
    rf"|{_YEAR}{_MONTH}{_DAY}(T?\d\d\d*Z?)?"
    rf"|\d\d?[-/.]\d\d?[-/.]{_YEAR}( \d\d?:.*)?"
)
# The greatest value of each part of a date. The first entry whose words are all in a name counts.
_CYCLES = {
    "minute": 59,
    "hour": 23,
    "weekday": 7,
    "dayofweek": 7,
    "dow": 7,
    "day week": 7,
    "day year": 366,
    "day": 31,
    "week": 53,
    "month": 12,
    "quarter": 4,
}
_EVER_NEW = {"batch", "build", "date", "ds", "dt", "partition", "release", "run", "version", "year"}


def spells_dates(seen: ColumnProfile) -> bool:
    """Return whether strings or integers are dates, such as `2024-03-01` or 20240301."""
    values = [value for value, _ in seen.frequent()]
    if seen.dtype.is_integer:
        values += [seen.min, seen.max]
    return bool(values) and all(_DATE.fullmatch(str(value)) for value in values)


def cycle_of(name: str) -> int | None:
    """Return the greatest value of the part of a date that a name tells of: 12 for `month`."""
    words = set(words_of(name))
    return next((last for part, last in _CYCLES.items() if words >= set(part.split())), None)


def moves_on(name: str) -> bool:
    """Return whether a name such as `year` or `app_version` promises new values."""
    return not _EVER_NEW.isdisjoint(words_of(name)[-1:])
