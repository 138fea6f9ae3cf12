"""How many values a generator must and can supply, worked out before any is made."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

UNBOUNDED = 2**200  # Stays beyond any table when it is divided by a list's length.


@dataclass(frozen=True)
class Capacity:
    """The range of value counts that meet the schema.

    Attributes:
        least: The fewest.
        most: The most.
        roomy: The most that needs no nulls for which the schema does not ask.
        why_least: The fact that sets `least`, as a clause that names its column.
        why_most: The same for `most`.
    """

    least: int = 0
    most: int = UNBOUNDED
    without_nulls: int = UNBOUNDED
    why_least: str = ""
    why_most: str = ""

    def __post_init__(self) -> None:
        if self.least > self.most:
            raise ValueError(f"cannot sample: {self.why_least}, but {self.why_most}")

    def nearest(self, wanted: int, least: int, most: int) -> int:
        """Return the allowed count from `least` to `most` that is nearest to `wanted`."""
        return max(least, self.least, min(wanted, self.without_nulls, most, self.most))


def intersection(capacities: Iterable[Capacity]) -> Capacity:
    """Return the range of counts that all these capacities allow."""
    listed = [Capacity(), *capacities]
    low, high = max(listed, key=lambda r: r.least), min(listed, key=lambda r: r.most)
    without_nulls = min(capacity.without_nulls for capacity in listed)
    return Capacity(low.least, high.most, without_nulls, low.why_least, high.why_most)


def least_part(whole: int, share: float) -> int:
    """Return the least count for which `count / whole >= share` holds in a check."""
    part = math.ceil(Fraction(share) * whole)
    return part - 1 if part and share < 1 and (part - 1) / whole >= share else part


def greatest_whole(part: int, share: float) -> int:
    """Return the greatest count for which `part / count >= share` holds in a check."""
    if not share:
        return UNBOUNDED
    whole = math.floor(part / Fraction(share))
    return whole + 1 if least_part(whole + 1, share) <= part else whole
