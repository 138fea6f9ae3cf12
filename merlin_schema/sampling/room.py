"""How many values a part of a column can supply, worked out before any is made."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

import pyarrow as pa

ENDLESS = 2**200  # Stays beyond any table when it is divided by a list's length.


@dataclass(frozen=True)
class Room:
    """The counts of values that will do.

    Attributes:
        least: The fewest.
        most: The most.
        roomy: The most that needs no nulls for which the schema does not ask.
        why_least: The fact that sets `least`, as a clause that names its column.
        why_most: The same for `most`.
    """

    least: int = 0
    most: int = ENDLESS
    roomy: int = ENDLESS
    why_least: str = ""
    why_most: str = ""

    def __post_init__(self) -> None:
        if self.least > self.most:
            raise ValueError(f"cannot sample: {self.why_least}, but {self.why_most}")

    def nearest(self, wanted: int, least: int, most: int) -> int:
        """Return the count from `least` to `most` that will do and is nearest to `wanted`."""
        return max(least, self.least, min(wanted, self.roomy, most, self.most))


def shared(rooms: Iterable[Room]) -> Room:
    """Return the counts that all these will do with."""
    listed = [Room(), *rooms]
    low, high = max(listed, key=lambda r: r.least), min(listed, key=lambda r: r.most)
    roomy = min(room.roomy for room in listed)
    return Room(low.least, high.most, roomy, low.why_least, high.why_most)


class Maker(Protocol):
    """Makes one level of a column: its nulls, its lists, its fields or its single values."""

    room: Room

    def fill(self, count: int) -> int:
        """Plan for so many values in the whole table. Return about how many bytes they take."""

    def take(self, start: int, stop: int) -> pa.Array:
        """Return some of those values."""


def least_part(whole: int, share: float) -> int:
    """Return the least part of `whole` that a check finds to have this share."""
    part = math.ceil(Fraction(share) * whole)
    return part - 1 if part and share < 1 and (part - 1) / whole >= share else part


def greatest_whole(part: int, share: float) -> int:
    """Return the greatest whole of which a check finds `part` to have this share."""
    if not share:
        return ENDLESS
    whole = math.floor(part / Fraction(share))
    return whole + 1 if least_part(whole + 1, share) <= part else whole
