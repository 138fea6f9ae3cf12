"""A partition is some consecutive rows that can be streamed here, or computed by Dask.

It gives Arrow tables. Its twin, `on_device()`, gives each as a `Batch` of CuPy arrays instead.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_io.execute.sharing import lean_task
from merlin_io.execute.tasks import task as task
from merlin_schema import dtype
from merlin_schema.arrays.arrow import batch_from, from_numpy, table_of_rows
from merlin_schema.arrays.batch import Batch, joined_batches
from merlin_schema.arrays.column import Array, Numbers
from merlin_schema.arrays.devices import common_namespace


class Partition(ABC):
    """Rows in a fixed order.

    Attributes:
        rows: How many, or None while that is not known without reading.
        is_fresh: Whether each read gives new memory, of which each column has its own.
        size: About how many bytes of files it is read from, for progress.
        stays_local: Whether jobs read it in this process, even if there is a cluster.
    """

    rows: int | None = None
    size = 0
    is_fresh = stays_local = False

    @abstractmethod
    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        """Yield the rows from `start` to `stop` as one table or more, which may be empty."""

    def whole(self, columns: Sequence[str], start: int = 0, stop: int | None = None) -> pa.Table:
        """Return what `read` yields, as one table."""
        return joined(self.read(columns, start, stop))

    def delayed(self, columns: Sequence[str]) -> Any:
        """Return `whole` as a Dask task. Partitions that share work share it in one graph."""
        return lean_task(partial(self.whole, list(columns)), on_device=self.uses_device)

    def pieces(self) -> Sequence["Partition"]:
        """Return the same rows in partitions that fit in memory, for a caller of `whole`."""
        return [self]

    def on_device(self) -> "Partition":
        """Return the same rows as batches on the device. By default they are copied there."""
        return _Uploaded(self)

    @property
    def uses_device(self) -> bool:
        """Whether reading it calls CUDA, which is then left to one thread."""
        return False

    def keep(self) -> None:  # noqa: B027 - most partitions have nothing to keep
        """Run any shuffle behind these rows and hold its result, because several passes follow."""

    @property
    def is_standalone(self) -> bool:
        """Whether it can be sent to a worker and read there, with no Dask graph behind it."""
        return True

    @property
    def cuts(self) -> Sequence[int] | None:
        """The rows, other than 0, where a read can start without decoding those before.

        None means any row.
        """
        return ()


class InMemory(Partition):
    """An Arrow table, or a batch on a device."""

    def __init__(self, table: pa.Table | Batch) -> None:
        self._table, self.rows = table, len(table)

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._table, Batch):
            return InMemory, (self._table,)
        # A pickled slice would carry all the buffers that it was cut from.
        columns = [pa.concat_arrays(c.chunks) if c.num_chunks else c for c in self._table.columns]
        return InMemory, (pa.table(columns, self._table.column_names) if columns else self._table,)

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        """Yield the rows from `start` to `stop`."""
        return sliced([self._table.select(columns)], start, stop)

    @property
    def uses_device(self) -> bool:
        """Whether it is a batch."""
        return isinstance(self._table, Batch)

    @property
    def cuts(self) -> None:
        """A read can start at any row."""
        return None


class Mapped(Partition):
    """Another partition, put through a function one table at a time.

    Args:
        inner: The partition to read.
        function: Takes a table, its first row's position in `inner`, and the columns to return.
        inputs: Gives the columns of `inner` that are needed for some columns of the result.
        keeps_rows: Whether each row gives exactly one row.
        keeps_fresh: Whether the function keeps no column, and gives none twice.
        takes_batches: Whether the function also turns a batch on a device into another.
        uses_position: Whether the function looks at that position.
    """

    def __init__(
        self,
        inner: Partition,
        function: Callable[[pa.Table, int, Sequence[str]], pa.Table],
        inputs: Callable[[Sequence[str]], Sequence[str]],
        keeps_rows: bool,
        keeps_fresh: bool = False,
        takes_batches: bool = False,
        uses_position: bool = False,
    ) -> None:
        self.inner, self.keeps_rows, self._takes_batches = inner, keeps_rows, takes_batches
        self._function, self._inputs, self._uses_position = function, inputs, uses_position
        self.rows = inner.rows if keeps_rows else None
        self.is_fresh, self.size = inner.is_fresh and keeps_fresh, inner.size
        self.stays_local = inner.stays_local

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        """Yield the rows from `start` to `stop`."""
        if self.keeps_rows:
            return self._mapped(columns, start, stop)
        return sliced(self._mapped(columns, 0, None), start, stop)

    def delayed(self, columns: Sequence[str]) -> Any:
        """Return `whole` as a Dask task."""
        if self.is_standalone:
            return super().delayed(columns)
        inner = self.inner.delayed(self._inputs(columns))
        mapped = partial(_from_row_zero, self._function, list(columns))
        return lean_task(mapped, inner, on_device=self.uses_device)

    def pieces(self) -> Sequence[Partition]:
        """Return the inner partition's pieces, each put through the function."""
        if len(inner := self.inner.pieces()) == 1:
            return [self]
        pieces, first = [], 0
        for part in inner:
            pieces.append(piece := copy(self))
            piece.inner, piece.size = part, part.size
            piece.rows = part.rows if self.keeps_rows else None
            if self._uses_position:
                piece._function = partial(_from_row, first, self._function)
                first += sum(map(len, part.read([]))) if part.rows is None else part.rows
        return pieces

    def on_device(self) -> Partition:
        """Return the same rows on the device, made there if the function takes batches."""
        if not self._takes_batches:
            return super().on_device()
        inner, function = self.inner.on_device(), self._function
        return Mapped(
            inner, function, self._inputs, self.keeps_rows, uses_position=self._uses_position
        )

    @property
    def uses_device(self) -> bool:
        """Whether the inner partition does."""
        return self.inner.uses_device

    def keep(self) -> None:
        """Keep the inner partition."""
        self.inner.keep()

    @property
    def is_standalone(self) -> bool:
        """Whether the inner partition is."""
        return self.inner.is_standalone

    @property
    def cuts(self) -> Sequence[int] | None:
        """Those of the inner partition, if rows are kept."""
        return self.inner.cuts if self.keeps_rows else ()

    def _mapped(self, columns: Sequence[str], start: int, stop: int | None) -> Iterator[pa.Table]:
        for table in self.inner.read(self._inputs(columns), start, stop):
            yield self._function(table, start, columns)
            start += len(table)


class _Uploaded(Mapped):
    def __init__(self, inner: Partition) -> None:
        super().__init__(inner, _upload, list, keeps_rows=True)

    @property
    def uses_device(self) -> bool:
        return True


class Span(NamedTuple):
    """The rows of a partition from `start` to `stop`."""

    partition: Partition
    start: int
    stop: int


class Joined(Partition):
    """One span or more, end to end."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans
        self.rows = sum(span.stop - span.start for span in spans)
        self.size = sum(p.size * (stop - start) // (p.rows or 1) for p, start, stop in spans)
        self.is_fresh = all(span.partition.is_fresh for span in spans)

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        """Yield the rows from `start` to `stop`."""
        wanted = spans_between(self._spans, start, stop) or [
            self._spans[0]._replace(start=0, stop=0)
        ]
        for partition, first, last in wanted:
            yield from partition.read(columns, first, last)

    def delayed(self, columns: Sequence[str]) -> Any:
        """Return `whole` as a Dask task."""
        if self.is_standalone:
            return super().delayed(columns)
        cut = [task(_cut, part.delayed(columns), start, stop) for part, start, stop in self._spans]
        return task(joined, cut)

    def on_device(self) -> Partition:
        """Return the same spans of the partitions on the device."""
        return Joined([span._replace(partition=span.partition.on_device()) for span in self._spans])

    @property
    def uses_device(self) -> bool:
        """Whether some span's partition does."""
        return any(span.partition.uses_device for span in self._spans)

    def keep(self) -> None:
        """Keep every span's partition."""
        for span in self._spans:
            span.partition.keep()

    @property
    def is_standalone(self) -> bool:
        """Whether every span's partition is."""
        return all(span.partition.is_standalone for span in self._spans)

    @property
    def cuts(self) -> Sequence[int] | None:
        """Those within each span, and those between spans."""
        if all(span.partition.cuts is None for span in self._spans):
            return None
        cuts, passed = set(), 0
        for partition, start, stop in self._spans:
            cuts |= {
                passed + at - start for at in (start, *(partition.cuts or ())) if start <= at < stop
            }
            passed += stop - start
        return sorted(cuts - {0})


def spans_between(spans: Iterable[Span], start: int, stop: int | None) -> list[Span]:
    """Return the parts of `spans` that hold the rows from `start` to `stop` of them all."""
    found, passed = [], 0
    for partition, first, last in spans:
        low = first + max(start - passed, 0)
        high = last if stop is None else min(last, first + stop - passed)
        found += [Span(partition, low, high)] if low < high else []
        passed += last - first
    return found


def sliced(tables: Iterable[pa.Table], start: int, stop: int | None) -> Iterator[pa.Table]:
    """Yield the rows of `tables` from `start` to `stop`, and read no further."""
    passed = 0
    for index, table in enumerate(tables):
        # Even an empty slice holds on to its table's memory, so only the first one is given.
        if not index or passed + len(table) > start:
            yield _cut(table, max(start - passed, 0), None if stop is None else stop - passed)
        passed += len(table)
        if stop is not None and passed >= stop:
            return


def joined(tables: Iterable[pa.Table]) -> pa.Table:
    """Return tables as one, without a copy. Tables without columns keep their rows."""
    listed = list(tables)
    if isinstance(listed[0], Batch):
        return joined_batches(listed)
    return (
        pa.concat_tables(listed) if listed[0].num_columns else table_of_rows(sum(map(len, listed)))
    )


def also_reading(more: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Return the `inputs` of a `Mapped` partition whose function looks at `more` columns."""
    return list(dict.fromkeys([*columns, *more]))


def kept_rows(table: pa.Table, mask: Array) -> pa.Table:
    """Return the rows for which a NumPy mask is true, even of a table without columns."""
    return table.filter(from_numpy(mask)) if table.num_columns else table_of_rows(int(mask.sum()))


def uploaded(table: pa.Table | Batch) -> Batch:
    """Return a table as a batch, with all on the device that it can hold."""
    return batch_from(table).moved_to(import_module("cupy"))


def _upload(table: pa.Table, _: int, columns: Sequence[str]) -> Batch:
    return uploaded(table)


def _from_row(
    first: int, function: Callable[..., Any], table: pa.Table, start: int, columns: Sequence[str]
) -> Any:
    return function(table, first + start, columns)


def with_row_numbers(
    name: str, kind: Any, first: int, rows: Any, start: int, columns: Sequence[str]
) -> Any:
    """Return some columns of a table or a batch, where `name` counts from `first + start`."""
    if name not in columns:
        return rows
    xp = common_namespace(rows.columns.values()) if isinstance(rows, Batch) else np
    numbers = xp.arange(first + start, first + start + len(rows), dtype=kind)
    return with_column(rows, name, numbers).select(columns)


def with_column(rows: Any, name: str, values: Array) -> Any:
    """Return a table or a batch with one more column of numbers."""
    if isinstance(rows, Batch):
        return Batch(rows.columns | {name: Numbers(dtype(values.dtype), values)}, len(values))
    return rows.append_column(name, from_numpy(values))


def _from_row_zero(function: Callable[..., pa.Table], columns: list[str], table: pa.Table) -> Any:
    return function(table, 0, columns)


def _cut(table: pa.Table, start: int, stop: int | None) -> pa.Table:
    rows = range(len(table))[start:stop]
    if isinstance(table, Batch) or table.num_columns:
        return table.slice(rows.start, len(rows))
    return table_of_rows(len(rows))
