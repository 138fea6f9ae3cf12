"""The proleptic Gregorian calendar, as arithmetic on arrays or tensors, and zones' offsets."""

import datetime
import zoneinfo
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from merlin_schema.arrays.arrow import from_numpy, to_numpy
from merlin_schema.arrays.column import Array
from merlin_schema.expressions.exact import DAY
from merlin_schema.expressions.literals import MONTHS

_EPOCH, _SECOND = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC), datetime.timedelta(seconds=1)
_ERA = 146_097  # The days in 400 years.
_MARCH_0000 = -719_468  # Years that start in March have their leap day last.
ZONE_SPAN = -25_567 * DAY, 47_482 * DAY  # From 1900 up to 2100.


def months_and_day(days: Array) -> tuple[Array, Array]:
    """Return the months since January of the year 0, and the day of the month from 0."""
    days = days - _MARCH_0000
    era = days // _ERA
    day = days - era * _ERA
    year = (day - day // 1460 + day // 36_524 - day // (_ERA - 1)) // 365
    day = day - (365 * year + year // 4 - year // 100)
    month = (5 * day + 2) // 153
    return (era * 400 + year) * 12 + month + 2, day - (153 * month + 2) // 5


def first_day(months: Array) -> Array:
    """Return the day since 1970 on which a month since the year 0 starts."""
    year, month = (months - 2) // 12, (months - 2) % 12
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 + _MARCH_0000


def _month(days: Array) -> Array:
    return months_and_day(days)[0]


def _day_of_year(days: Array) -> Array:
    return days - first_day(_month(days) // 12 * 12)


# Each part's ends, and how it follows from the days since 1970 or the microseconds since midnight.
_DATE_PARTS: dict[str, tuple[Any, Any, Callable[[Array], Array]]] = {
    "year": (None, None, lambda days: _month(days) // 12),
    "quarter": (1, 4, lambda days: _month(days) % 12 // 3 + 1),
    "month": (1, 12, lambda days: _month(days) % 12 + 1),
    "week": (1, 53, lambda days: _day_of_year(days - (days + 3) % 7 + 3) // 7 + 1),
    "day": (1, 31, lambda days: months_and_day(days)[1] + 1),
    "dow": (0, 6, lambda days: (days + 4) % 7),
    "isodow": (1, 7, lambda days: (days + 3) % 7 + 1),
    "doy": (1, 366, lambda days: _day_of_year(days) + 1),
}
CLOCK_PARTS: dict[str, tuple[Any, Any, Callable[[Array], Array]]] = {
    "hour": (0, 23, lambda micros: micros // 10**6 // 3600),
    "minute": (0, 59, lambda micros: micros // 10**6 // 60 % 60),
    "second": (0, 59, lambda micros: micros // 10**6 % 60),
    "millisecond": (0, 59_999, lambda micros: micros // 1000 % 60_000),
    "microsecond": (0, 59_999_999, lambda micros: micros % 60_000_000),
}
PARTS = _DATE_PARTS | CLOCK_PARTS


def period_of(days: Array, part: str) -> Array:
    """Return the number of the year, quarter, month, week or day that each day is in."""
    if part in MONTHS:
        return _month(days) // MONTHS[part]
    return days if part == "day" else (days + 3) // 7


def start_of(periods: Array, part: str) -> Array:
    """Return the day on which each year, quarter, month or week starts."""
    return periods * 7 - 3 if part == "week" else first_day(periods * MONTHS[part])


def zone_offsets(seconds: Array, zone: str) -> Array:
    """Return a zone's offsets. Arrow's own kernel knows no summer time after 2037."""
    clock = zoneinfo.ZoneInfo(zone)

    def at(instants: Array) -> Array:
        encoded = from_numpy(instants).dictionary_encode()
        times = (_EPOCH + n * _SECOND for n in encoded.dictionary.to_pylist())
        found = [(time.astimezone(clock).utcoffset() or 0 * _SECOND) // _SECOND for time in times]
        return np.array(found, np.int64)[to_numpy(encoded.indices)]

    seconds = seconds.clip(-(2**35), 2**37)  # Within the years that Python has.
    midnights = seconds // DAY * DAY
    offsets = at(midnights)
    is_changing = offsets != at(midnights + DAY)
    offsets[is_changing] = at(seconds[is_changing])
    return offsets


@lru_cache(maxsize=16)
def offset_changes(zone: str) -> tuple[Array, Array]:
    """Return when each of a zone's offsets in `ZONE_SPAN` starts, and the offsets.

    The last is repeated, up to a power of two of them.
    """
    midnights = np.arange(ZONE_SPAN[0], ZONE_SPAN[1] + 1, DAY)
    daily = zone_offsets(midnights, zone)
    changing = np.flatnonzero(np.diff(daily))
    last = midnights[changing]  # It becomes the last second of the old offset.
    for bit in reversed(range(DAY.bit_length())) if len(last) else ():
        tried = np.minimum(last + 2**bit, midnights[changing + 1])
        last = np.where(zone_offsets(tried, zone) == daily[changing], tried, last)
    starts = np.concatenate([midnights[:1], last + 1])
    starts = np.pad(starts, (0, 2 ** len(last).bit_length() - len(starts)), "edge")
    return starts, zone_offsets(starts, zone)
