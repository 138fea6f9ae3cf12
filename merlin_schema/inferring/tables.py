"""What updating a schema needs from a table, and how one in memory gives it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Protocol, TypeVar

import pyarrow as pa

from merlin_schema.arrays.frames import named_columns, rereadable, to_arrow
from merlin_schema.checking.in_memory import check
from merlin_schema.inferring.parts import Parts
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.profiling import profile
from merlin_schema.report import Report

T = TypeVar("T")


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


class InMemory:
    """A table, a frame or a dict of arrays."""

    def __init__(self, data: Any) -> None:
        self._data = rereadable(data)
        self._columns = dict(named_columns(self._data)[0])

    def check(self, schema: Schema) -> Report:
        """Return every way in which the rows fail a schema."""
        return check(self._data, schema)

    def profiles(self, schema: Schema, wanted: Collection[str]) -> dict[str, Parts]:
        """Return the profiles of the wanted columns."""
        chosen = {name: values for name, values in self._columns.items() if name in wanted}
        return {name: [column] for name, column in profile(chosen).columns.items()}

    def scan(
        self, column: ColumnSchema, function: Callable[[Iterable[pa.Table]], T]
    ) -> Sequence[T]:
        """Return a function's result for one whole column."""
        return [function([pa.table({column.name: to_arrow(self._columns[column.name])})])]
