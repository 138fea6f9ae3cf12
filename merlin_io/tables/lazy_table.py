"""A table as its types and its partitions, neither of which is worked out until it is needed."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, TypeVar

import pyarrow as pa

from merlin_io.execute.progress import reporting
from merlin_io.scan.fragment import Fragment, Scan
from merlin_io.scan.job import Mapper, scan_all
from merlin_io.tables.partitions import (
    InMemory,
    Mapped,
    Partition,
    Span,
    joined,
    task,
    with_row_numbers,
)
from merlin_schema.arrays.block import Block
from merlin_schema.arrays.logical import restored

T = TypeVar("T")


class LazyTable:
    """Rows in a fixed order, in one partition or more.

    Args:
        arrow_schema: The columns, which every partition gives in exactly these plain types. Its
            fields remember any logical types.
        partitions: Makes the partitions. It is called once at most, when they are first needed.
        partitioned_by: Columns whose equal values are known to share a partition.
    """

    def __init__(
        self,
        arrow_schema: pa.Schema,
        partitions: Callable[[], Sequence[Partition]],
        partitioned_by: Sequence[str] = (),
    ) -> None:
        self.arrow_schema, self._make_partitions = arrow_schema, partitions
        self.partitioned_by = partitioned_by

    def __reduce__(self) -> tuple[Any, ...]:
        return LazyTable, (self.arrow_schema, partial(list, self.partitions), self.partitioned_by)

    @cached_property
    def partitions(self) -> Sequence[Partition]:
        """The partitions, in order."""
        return self._make_partitions() or [InMemory(self.arrow_schema.empty_table())]

    def on_device(self) -> "LazyTable":
        """Return the same rows, in partitions that give batches on the device."""
        return LazyTable(
            self.arrow_schema, lambda: [p.on_device() for p in self.partitions], self.partitioned_by
        )

    def in_pieces(self) -> "LazyTable":
        """Return the same rows, in partitions that can be held whole.

        A compressed file is otherwise one partition, since that is the cheapest way to stream it.
        """
        if self.partitioned_by:
            return self
        return LazyTable(
            self.arrow_schema, lambda: [piece for p in self.partitions for piece in p.pieces()]
        )

    def without_logical_types(self, names: Collection[str]) -> "LazyTable":
        """Return the same rows, with these columns as nothing but their plain types."""
        fields = [f.remove_metadata() if f.name in names else f for f in self.arrow_schema]
        return LazyTable(pa.schema(fields), lambda: self.partitions, self.partitioned_by)

    def with_row_numbers(self, name: str, kind: Any, firsts: Sequence[int] = ()) -> "LazyTable":
        """Return the rows with a column that counts them, from `firsts` or else `first_rows`."""

        def partitions() -> list[Partition]:
            numbers, inputs = partial(with_row_numbers, name, kind), partial(_without, name)
            options = {"keeps_rows": True, "takes_batches": True, "uses_position": True}
            pairs = zip(self.partitions, firsts or self.first_rows(), strict=True)
            return [Mapped(p, partial(numbers, first), inputs, **options) for p, first in pairs]

        fields = self.arrow_schema.append(pa.field(name, pa.from_numpy_dtype(kind)))
        return LazyTable(fields, partitions, self.partitioned_by)

    def fragments(self, first_index: int = 0) -> list[Fragment]:
        """Return the partitions as a job scans them."""
        return [
            TableFragment(
                index=at,
                arrow_schema=self.arrow_schema,
                size=part.size,
                protocols=frozenset(["memory"] if part.stays_local else []),
                partition=part,
            )
            for at, part in enumerate(self.partitions, first_index)
        ]

    def lengths(self) -> list[int]:
        """Return each partition's rows, counting those that no footer tells."""
        uncounted = [_row_owner(part) for part in self.partitions if _row_owner(part).rows is None]
        for part in uncounted:  # Whoever counts the rows goes on to read them.
            part.keep()
        for part, rows in zip(uncounted, for_each(uncounted, [], _count), strict=True):
            part.rows = rows
        for part in self.partitions:
            part.rows = _row_owner(part).rows
        return [part.rows or 0 for part in self.partitions]

    def whole(self, columns: Sequence[str]) -> pa.Table:
        """Return some columns of all rows."""
        if len(self.partitions) == 1 and self.partitions[0].is_standalone:
            return self.partitions[0].whole(columns)
        return joined(for_each(self.partitions, columns, joined))

    def head(self, columns: Sequence[str], rows: int) -> pa.Table:
        """Return some columns of the first rows, and read no further."""
        tables = []
        for partition in self.partitions:
            tables.append(partition.whole(columns, 0, rows))
            if not (rows := rows - len(tables[-1])):
                break
        return joined(tables)

    def to_reader(self) -> pa.RecordBatchReader:
        """Return all rows in their logical types. Nothing is read until a batch is asked for."""
        types = self.arrow_schema

        def batches() -> Iterator[pa.RecordBatch]:
            for partition in self.partitions:
                for table in partition.read(types.names):
                    for batch in restored(table, types).to_batches():
                        yield pa.RecordBatch.from_arrays(batch.columns, schema=fields)

        fields = restored(pa.Table.from_batches([], types), types).schema
        return pa.RecordBatchReader.from_batches(fields, batches())

    def first_rows(self) -> list[int]:
        """Return the number, in the whole table, of each partition's first row."""
        return [0, *accumulate(self.lengths()[:-1])]

    def spans(self) -> list[Span]:
        """Return each partition, whole, as a span."""
        return [Span(p, 0, rows) for p, rows in zip(self.partitions, self.lengths(), strict=True)]


@dataclass(frozen=True, kw_only=True)
class TableFragment(Fragment):
    """A partition, as jobs scan it."""

    partition: Partition

    def blocks(self, columns: Sequence[str], small: bool = False) -> Iterator[Block]:
        """Yield these columns of its rows, which count from the start of the partition."""
        first_row = 0
        for table in self.partition.read(columns):
            yield Block(table, file=self.index, first_row=first_row)
            first_row += len(table)

    @property
    def expected_rows(self) -> int | None:
        """The partition's rows, if they are known."""
        return self.partition.rows

    @property
    def is_standalone(self) -> bool:
        """Whether the partition is."""
        return self.partition.is_standalone

    @property
    def uses_device(self) -> bool:
        """Whether the partition does."""
        return self.partition.uses_device

    def keep(self) -> None:
        """Keep the partition."""
        self.partition.keep()

    def task(self, columns: Sequence[str], function: Callable[..., Any], *arguments: Any) -> Any:
        """Return a task for `function`, which follows the tasks that make the partition."""
        if self.is_standalone:
            return super().task(columns, function, *arguments)
        computed = partial(_with_rows, self.index, self.arrow_schema, function)
        return task(computed, self.partition.delayed(columns), *arguments)


def for_each(
    partitions: Sequence[Partition],
    columns: Sequence[str],
    function: Callable[[Iterator[pa.Table]], T],
) -> list[T]:
    """Return `function` of each partition's tables, computed in parallel."""
    fragments = LazyTable(pa.schema([]), lambda: partitions).fragments() if partitions else []
    with reporting("shuffling", on_request=True):  # A shuffle behind the partitions asks for it.
        return list(scan_all(_Each(columns, function), fragments))


class _Each(Mapper[T]):
    def __init__(self, columns: Sequence[str], function: Callable[[Iterator[pa.Table]], T]):
        self.columns, self._function = list(columns), function

    def fold(self, scan: Scan, blocks: Iterator[Block]) -> T:
        return self._function(block.table for block in blocks)


def _with_rows(
    index: int, types: pa.Schema, function: Callable[..., T], table: pa.Table, *arguments: Any
) -> T:
    fragment = TableFragment(index=index, arrow_schema=types, partition=InMemory(table))
    return function(fragment, *arguments)


def _without(name: str, columns: Sequence[str]) -> list[str]:
    return [other for other in columns if other != name]


def _count(tables: Iterator[pa.Table]) -> int:
    return sum(map(len, tables))


def _row_owner(partition: Partition) -> Partition:
    """Return the partition that decides the rows, so that a count outlives the views on it."""
    while isinstance(partition, Mapped) and partition.keeps_rows:
        partition = partition.inner
    return partition
