"""Lazy frames, queries and Arrow streams, as lazy tables."""

import threading
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import pyarrow as pa

from merlin_io.tables.casting import cast_table, types_of
from merlin_io.tables.common_types import common_schema
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.memory import plain_fields
from merlin_io.tables.partitions import InMemory, Joined, Partition, Span, sliced, spans_between
from merlin_schema.arrays.categoricals import lacks_categories
from merlin_schema.arrays.spool import Spool
from merlin_schema.arrays.streams import Stream


class StreamedRows:
    """The rows of a stream. They are copied to disk if more than one pass must agree on them.

    The copy has `npartitions` of equal length, or else as many as it takes of `part_size` bytes.
    """

    def __init__(self, stream: Stream, npartitions: int | None, part_size: int) -> None:
        self._stream, self._npartitions, self._part_size = stream, npartitions, part_size
        self._spool: Spool | None = None
        self._lock = threading.Lock()
        if not stream.is_repeatable:  # Its connection may well be closed before it is needed.
            self._copy()

    def copied(self) -> LazyTable:
        """Return the rows in a fixed order, in partitions that can be read anywhere."""
        return LazyTable(self._fields, self._partitions)

    def for_one_pass(self) -> LazyTable:
        """Return the rows as one partition, which is read here and makes no copy."""
        stream = self._spool.stream() if self._spool else self._stream
        part = _Streamed(stream, self._fields, sum(self._spool.lengths) if self._spool else None)
        part.stays_local = True
        return LazyTable(self._fields, lambda: [part])

    @cached_property
    def _fields(self) -> pa.Schema:
        if any(map(lacks_categories, self._stream.schema)):  # Only the values tell their order.
            tables = self._copy().stream().tables()
            return common_schema(("another batch", plain_fields(table)) for table in tables)
        return common_schema([("the table", self._stream.schema)])

    def _copy(self) -> Spool:
        with self._lock:
            self._spool = self._spool or Spool(self._stream)
            return self._spool

    def _partitions(self) -> list[Partition]:
        spool = self._copy()
        spans = [
            Span(_Streamed(spool.stream([number]), self._fields, rows), 0, rows)
            for number, rows in enumerate(spool.lengths)
        ]
        count = self._npartitions or -(-sum(spool.sizes) // self._part_size)
        cuts = [sum(spool.lengths) * at // count for at in range(count + 1)]
        nothing = [spans[0]._replace(stop=0)]
        return [Joined(spans_between(spans, *rows) or nothing) for rows in pairwise(cuts)]


class _Streamed(Partition):
    def __init__(self, stream: Stream, fields: pa.Schema, rows: int | None) -> None:
        self._stream, self._types, self.rows = stream, types_of(fields), rows

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker may be on another machine, and a pickle may outlive the temporary files.
        return InMemory, (self.whole(list(self._types)),)

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        tables = sliced(self._stream.tables(columns), start, stop)
        return (cast_table(table, self._types, columns) for table in tables)
