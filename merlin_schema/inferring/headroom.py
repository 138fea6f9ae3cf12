"""Estimating ranges and vocabularies with headroom for new data, from the density of the tails."""

import math
from typing import Any

from merlin_schema.model.shapes import Dimension
from merlin_schema.profiling import ColumnProfile
from merlin_schema.profiling.columns import summary_of
from merlin_schema.text import without_credentials

_OFTEN = 20  # A tail that merely thins out seldom ends on a value that is seen this often.
_SEVERAL = 5
_LONGEST_VOCABULARY = 256
_SHORT_VOCABULARY = 10


def is_hard_bound(values: ColumnProfile, end: int) -> bool:
    """Return whether the least or greatest integer is so frequent that it looks like a limit."""
    summary = summary_of(values)
    seen = int(summary.counts.seen[summary.counts.keys == end].sum()) if summary else 0
    mean = values.count / (values.distinct or 1)
    return seen >= _OFTEN or (mean >= _SEVERAL and seen >= max(mean / 2, _SEVERAL))


def lengths(seen: ColumnProfile) -> Dimension:
    """Return the lengths that lists should have: fixed, or bounded where they were truncated."""
    if not seen.count or not seen.max:
        return Dimension()
    if seen.min == seen.max:
        return Dimension(seen.min, seen.max)
    low, high = (end if is_hard_bound(seen, end) else None for end in (seen.min, seen.max))
    return Dimension(low or 0, high)


def coverage(ids: ColumnProfile) -> float:
    """Return the share of the whole numbers between the extremes that occur."""
    return float((ids.distinct or 0) / (ids.max - ids.min + 1))


def has_long_tail(ids: ColumnProfile) -> bool:
    """Return whether integers grow sparse towards their maximum, as counts do."""
    if is_hard_bound(ids, ids.max) or (coverage(ids) >= 0.95 and (ids.distinct or 0) > 200):
        return False
    share = _top_share(ids)
    near, far = ids.quantile(1 - share), ids.quantile(1 - 2 * share)
    return bool(ids.max - near > 2 * (near - far))


def greatest_id(ids: ColumnProfile) -> int:
    """Return a maximum for ids from 0 up, one less than a round number unless it is certain."""
    high: int = ids.max
    if high == 1 or is_hard_bound(ids, high):
        return high
    share = _top_share(ids)
    top = high - ids.quantile(1 - share) + 1
    # Another sample passes the maximum by seven mean gaps about once in a thousand times.
    headroom = max(int(7 * top / (share * ids.count)), top if has_long_tail(ids) else 0)
    rows = high + headroom + 1
    step: int = 10 ** max(len(str(rows)) - 2, 0)
    return int(-(-rows // step) * step - 1)


def _top_share(ids: ColumnProfile) -> float:
    return min(max(0.05, 20 / ids.count), 0.5)


def vocabulary(values: ColumnProfile) -> tuple[list[Any], float] | None:
    """Return the values if they are few and have mostly repeated, with the share to demand."""
    if (values.distinct or 0) > _LONGEST_VOCABULARY or not (counts := values.value_counts):
        return None
    texts = [value for value in counts if isinstance(value, str)]
    if any("\ufffd" in text or without_credentials(text) != text for text in texts):
        return None  # The first may stand for bytes that are not UTF-8.
    # By Good and Turing, about as many values will be new as were rare.
    enough = 2 if 1 < len(counts) <= _SHORT_VOCABULARY else _SEVERAL
    rare = sum(count < enough for count in counts.values())
    if not rare:
        return sorted(counts), 1.0
    share = math.floor(100 * (1 - (2 * rare + 5) / values.count)) / 100
    return (sorted(counts), share) if share >= 0.9 else None
