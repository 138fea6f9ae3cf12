"""A column's profiles: one for each group of files that give it one type."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import TypeAlias

from merlin_schema import dtypes
from merlin_schema.profiling import ColumnProfile
from merlin_schema.profiling.merging import merged

Parts: TypeAlias = Sequence[ColumnProfile]


def by_name(groups: Iterable[Mapping[str, ColumnProfile]]) -> dict[str, Parts]:
    """Return each column's profiles from the groups that have it."""
    found: dict[str, Parts] = {}
    for columns in groups:
        for name, column in columns.items():
            found[name] = [*found.get(name, ()), column]
    return found


def whole(parts: Parts) -> ColumnProfile | None:
    """Return the profile of all parts, or None if no one type holds their values."""
    try:
        return reduce(merged, parts)
    except ValueError:
        return None


def is_blank(part: ColumnProfile) -> bool:
    """Return whether a part has Arrow's null type, which meets every dtype."""
    return part.dtype == dtypes.unknown and not part.count
