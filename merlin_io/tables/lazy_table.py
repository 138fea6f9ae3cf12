"""A table as its types and its partitions, neither of which is worked out until it is needed."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, TypeVar

import pyarrow as pa

from merlin_io.execute.clusters import compute_dask_object
from merlin_io.tables.partitions import InMemory, Mapped, Partition, Span, joined, task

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

    def without_logical_types(self, names: Collection[str]) -> "LazyTable":
        """Return the same rows, with these columns as nothing but their plain types."""
        fields = [f.remove_metadata() if f.name in names else f for f in self.arrow_schema]
        return LazyTable(pa.schema(fields), lambda: self.partitions, self.partitioned_by)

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

    def first_rows(self) -> list[int]:
        """Return the number, in the whole table, of each partition's first row."""
        return [0, *accumulate(self.lengths()[:-1])]

    def spans(self) -> list[Span]:
        """Return each partition, whole, as a span."""
        return [Span(p, 0, rows) for p, rows in zip(self.partitions, self.lengths(), strict=True)]


def for_each(
    partitions: Sequence[Partition],
    columns: Sequence[str],
    function: Callable[[Iterator[pa.Table]], T],
) -> list[T]:
    """Return `function` of each partition's tables, computed in parallel and in one graph."""
    tasks = [streaming_task(partition, columns, function) for partition in partitions]
    results: list[T] = compute_dask_object(tasks) if tasks else []
    return results


def streaming_task(
    partition: Partition, columns: Sequence[str], function: Callable[[Iterator[pa.Table]], Any]
) -> Any:
    """Return a Dask task that gives a partition's tables to `function`, one at a time if it can."""
    if partition.is_standalone:
        return task(
            partial(_stream, function, partition, list(columns)), on_device=partition.uses_device
        )
    return task(partial(_single, function), partition.delayed(columns))


def _stream(function: Callable[..., T], partition: Partition, columns: list[str]) -> T:
    return function(partition.read(columns))


def _single(function: Callable[..., T], table: pa.Table) -> T:
    return function(iter([table]))


def _count(tables: Iterator[pa.Table]) -> int:
    return sum(map(len, tables))


def _row_owner(partition: Partition) -> Partition:
    """Return the partition that decides the rows, so that a count outlives the views on it."""
    while isinstance(partition, Mapped) and partition.keeps_rows:
        partition = partition.inner
    return partition
