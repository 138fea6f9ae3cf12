"""Reading a plan's windows ahead of their use.

The consumer's thread hands out all tasks, a few ahead of what it needs. No task waits for
another, or for the consumer. So memory is bounded, and the threads always come to an end.
"""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import chain
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from merlin_io.execute.executor import Executor
from merlin_io.loader.batch_plan import BatchPlan, RowRange, Window, permutation
from merlin_io.loader.to_arrays import writable
from merlin_io.tables.partitions import Partition, joined
from merlin_schema.arrays.arrow import from_numpy
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.devices import common_namespace
from merlin_schema.arrays.selection import take

T = TypeVar("T")

_MOST_THREADS = 8
_MOST_WINDOWS_AHEAD = 256


@dataclass(frozen=True)
class Reading(Generic[T]):
    """How to turn a plan into batches.

    Attributes:
        convert: Takes a table that it may change, and its batches' sizes. It runs in the
            background.
    """

    plan: BatchPlan
    partitions: Sequence[Partition]
    columns: Sequence[str]
    convert: Callable[[pa.Table, Sequence[int]], list[T]]

    def batches(self, seed: int, epoch: int, wanted: range) -> Generator[T, None, None]:
        """Yield the `wanted` batches of an epoch. Closing the generator ends its threads."""
        threads = max(2, min(pa.cpu_count() // wanted.step, _MOST_THREADS))
        ahead = threads // self.plan.streams + 1
        # CUDA is called from the consumer's thread alone, whose device and stream it follows.
        in_place = any(partition.uses_device for partition in self.partitions)
        ahead = 1 if in_place else ahead
        with Executor(0 if in_place else threads, joins=True, name="merlin-feed") as pool:
            streams = [
                self._stream(windows, pool, ahead)
                for windows in self.plan.windows(seed, epoch, wanted)
            ]
            for batch in wanted:
                yield next(streams[batch % len(streams)])

    def _stream(self, windows: Iterable[Window], pool: Executor, ahead: int) -> Iterator[T]:
        """Decode, gather each window's rows in their order, and convert a few batches at a time."""
        is_fresh = all(partition.is_fresh for partition in self.partitions)
        gathering = (
            pool.submit(_gathered, _taken(window, cursors), window, is_fresh)
            for window, cursors in self._opened(windows, pool, ahead)
        )
        converting = (
            pool.submit(self.convert, table, sizes)
            for rows, window in pool.results(gathering, 1)
            for table, sizes in _slices(rows, window, self.plan.at_once)
        )
        return chain.from_iterable(pool.results(converting, ahead))

    def _opened(
        self, windows: Iterable[Window], pool: Executor, ahead: int
    ) -> Iterator[tuple[Window, list["_Cursor"]]]:
        """Yield each window with its pieces' cursors, once `ahead` later ones are under way."""
        lanes: dict[int, _Cursor] = {}
        waiting: deque[tuple[Window, list[_Cursor], int]] = deque()
        opened = 0
        for window in windows:
            cursors = []
            for piece in window.pieces:
                if piece.lane not in lanes or not lanes[piece.lane].reads(piece):
                    partition = self.partitions[piece.partition]
                    lanes[piece.lane] = _Cursor(partition, self.columns, piece, pool)
                    opened += 1
                cursors.append(lanes[piece.lane])
            waiting.append((window, cursors, opened))
            while opened - waiting[0][2] >= ahead or len(waiting) > _MOST_WINDOWS_AHEAD:
                yield waiting.popleft()[:2]
        while waiting:
            yield waiting.popleft()[:2]


class _Cursor:
    """One read of a partition, which is decoded a table ahead of the rows that are taken."""

    def __init__(
        self, partition: Partition, columns: Sequence[str], first: RowRange, pool: Executor
    ) -> None:
        self._first, self._pool = first, pool
        self._tables = _read(partition, columns, first.start, first.end)
        self._held: pa.Table | None = None
        self._reached = first.start
        self._next: Future[pa.Table] | None = pool.submit(next, self._tables)

    def reads(self, piece: RowRange) -> bool:
        return (piece.partition, piece.end) == (self._first.partition, self._first.end)

    def take(self, piece: RowRange) -> Iterator[pa.Table]:
        start = piece.start
        while start < piece.stop:
            while self._held is None or self._reached <= start:
                self._advance()
            stop = min(piece.stop, self._reached)
            yield self._held.slice(len(self._held) - (self._reached - start), stop - start)
            start = stop
        if start == piece.end:
            self._held = None

    def _advance(self) -> None:
        assert self._next is not None
        self._held = self._next.result()
        self._reached += len(self._held)
        if self._reached < self._first.end:
            self._next = self._pool.submit(next, self._tables)
        else:
            self._next = None
            self._tables.close()


def _read(
    partition: Partition, columns: Sequence[str], start: int, stop: int
) -> Generator[pa.Table, None, None]:
    """Yield a partition's rows. Asking for a table after the last means that rows are missing."""
    yield from partition.read(columns, start, stop)
    raise ValueError("the data has fewer rows than when it was counted; open the dataset again")


def _taken(window: Window, cursors: Sequence[_Cursor]) -> list[pa.Table]:
    pairs = zip(cursors, window.pieces, strict=True)
    return [table for cursor, piece in pairs for table in cursor.take(piece)]


def _gathered(tables: list[pa.Table], window: Window, is_fresh: bool) -> tuple[pa.Table, Window]:
    """Return the rows of the window's batches, in their order and in memory of their own."""
    table = joined(tables)
    if window.seed is None:
        return writable(table.slice(window.batches[0].start), is_fresh), window
    if isinstance(table, Batch):
        xp = common_namespace(table.columns.values())
        order = permutation(len(table), window.seed, xp)
        rows = xp.concatenate([order[at.start : at.stop] for at in window.batches])
        return Batch({name: take(c, rows) for name, c in table.columns.items()}, len(rows)), window
    order = permutation(len(table), window.seed)
    chosen = from_numpy(np.concatenate([order[at.start : at.stop] for at in window.batches]))
    # Column by column, so that the one that was just joined is still in the cache.
    columns = [
        pc.take(column.combine_chunks(), chosen, boundscheck=False) for column in table.columns
    ]
    return pa.Table.from_arrays(columns, schema=table.schema), window


def _slices(rows: pa.Table, window: Window, count: int) -> Iterator[tuple[pa.Table, list[int]]]:
    """Yield the gathered rows of `count` batches at a time, with each batch's size."""
    start = 0
    for at in range(0, len(window.batches), count):
        sizes = [len(batch) for batch in window.batches[at : at + count]]
        yield rows.slice(start, sum(sizes)), sizes
        start += sum(sizes)
