"""What inference reads: a table that can be scanned again, and the profiles of its columns."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce
from typing import Protocol, TypeAlias, TypeVar

import pyarrow as pa

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.profiling import ColumnProfile
from merlin_schema.profiling.merging import merged
from merlin_schema.report import Report

# A column's profiles: one for each group of files that give it one type.
Parts: TypeAlias = Sequence[ColumnProfile]
T = TypeVar("T")


def by_name(groups: Iterable[Mapping[str, ColumnProfile]]) -> dict[str, Parts]:
    """Return each column's profiles from the groups that have it."""
    found: dict[str, Parts] = {}
    for columns in groups:
        for name, column in columns.items():
            found[name] = [*found.get(name, ()), column]
    return found


def merged_or_none(parts: Parts) -> ColumnProfile | None:
    """Return the profile of all parts, or None if no one type holds their values."""
    try:
        return reduce(merged, parts)
    except ValueError:
        return None


class Table(Protocol):
    """Rows that can be gone through several times. A schema types those that are text."""

    def check(self, schema: Schema) -> Report:
        """Return every way in which the rows fail a schema."""

    def profiles(self, schema: Schema, wanted: Collection[str]) -> dict[str, Parts]:
        """Return the profiles of the wanted columns that are there, declared or not."""

    def scan(
        self, column: ColumnSchema, function: Callable[[Iterable[pa.Table]], T]
    ) -> Sequence[T]:
        """Return a function's result for each partition of one column."""
