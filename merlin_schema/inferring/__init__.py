"""A schema from data: a new one, or an old one relaxed until the data meets it."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import reduce
from operator import add
from typing import Any

import pyarrow as pa

from merlin_schema.arrays.frames import named_columns, to_arrow
from merlin_schema.arrays.spool import Spool
from merlin_schema.arrays.streams import is_stream, stream_of
from merlin_schema.checking.in_memory import check
from merlin_schema.inferring.heuristics import with_inferred_columns
from merlin_schema.inferring.inputs import Parts, T, by_name
from merlin_schema.inferring.updating import updated, updated_by_profile
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.profiling import Profile, profile
from merlin_schema.report import Report

__all__ = ["infer"]


def infer(data: Any, *, update: Schema | None = None) -> Schema:
    """Return a schema that the data meets, and that similar data should meet too.

    Args:
        data: A table, as for `check`, or a `Profile`. For files use `Dataset.infer`.
        update: A schema to relax just enough, in place of starting anew. Given a profile, it is
            relaxed only where the profile shows a fault.

    Raises:
        ValidationError: The data has a fault that no schema allows, such as two columns of one
            name.
    """
    if update is None:
        found = data if isinstance(data, Profile) else profile(data)
        return with_inferred_columns(Schema(), by_name([found.columns]))
    require_schema(update, "update")
    if isinstance(data, Profile):
        return updated_by_profile(update, data)
    return updated(update, _InStream(data) if is_stream(data) else _InMemory(data))


class _InMemory:
    """A table, a frame or a dict of arrays, as a `Table`."""

    def __init__(self, data: Any) -> None:
        self._data = data
        self._columns = dict(named_columns(data)[0])

    def check(self, schema: Schema) -> Report:
        return check(self._data, schema)

    def profiles(self, schema: Schema, wanted: Collection[str]) -> dict[str, Parts]:
        chosen = {name: values for name, values in self._columns.items() if name in wanted}
        return by_name([profile(chosen).columns])

    def scan(
        self, column: ColumnSchema, function: Callable[[Iterable[pa.Table]], T]
    ) -> Sequence[T]:
        return [function([pa.table({column.name: to_arrow(self._columns[column.name])})])]


class _InStream:
    """A lazy source, or a copy of a stream, as a `Table`."""

    def __init__(self, data: Any) -> None:
        stream = stream_of(data)
        self._stream = stream if stream.is_repeatable else Spool(stream).stream()

    def check(self, schema: Schema) -> Report:
        return check(self._stream, schema)

    def profiles(self, schema: Schema, wanted: Collection[str]) -> dict[str, Parts]:
        return by_name([reduce(add, map(profile, self._stream.tables(wanted))).columns])

    def scan(
        self, column: ColumnSchema, function: Callable[[Iterable[pa.Table]], T]
    ) -> Sequence[T]:
        return [function(self._stream.tables([column.name]))]
