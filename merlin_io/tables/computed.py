"""Partitions that come out of a Dask graph, and keeping them so that it runs only once."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pyarrow as pa

from merlin_io.execute.clusters import (
    compute_dask_object,
    dask_folder,
    global_dask_client,
    reporting_full_dask_folder,
)
from merlin_io.execute.graph_progress import wait_for
from merlin_io.execute.progress import Pass, Progress, reporting, request
from merlin_io.tables.partitions import Partition, sliced, task
from merlin_schema.stores.temporary import remove_own_folder

Tasks: TypeAlias = Callable[[Sequence[str]], list[Any]]


def computed(
    names: Sequence[str],
    count: int,
    tasks: Tasks,
    together: bool,
    on_device: bool = False,
    progress: Progress = None,
) -> list[Partition]:
    """Return the partitions that some Dask tasks give.

    Args:
        names: All the columns.
        count: The number of partitions.
        tasks: Gives, for some columns, a task for each partition's Arrow table. It is asked again
            when the scheduler changes, and the rows must come in the same order each time.
        together: Whether partitions share work, as after a shuffle. When they are first counted
            or streamed they are then all kept: on the cluster, or in temporary files.
        on_device: Whether the tasks give batches on a device instead. They cannot be `together`.
        progress: How to report their computation, unless the call that starts it says how.
    """
    graph = _Graph(names, tasks, together, progress)
    return [_Computed(graph, index, on_device) for index in range(count)]


class _Spill:
    """Tables in temporary files, which go when this object does. A pickled copy borrows them."""

    def __init__(self, tasks: Sequence[Any]) -> None:
        with reporting_full_dask_folder():
            self.folder = Path(tempfile.mkdtemp(prefix="merlin-partitions-", dir=dask_folder()))
            remove = weakref.finalize(self, remove_own_folder, self.folder, os.getpid())
            try:
                compute_dask_object([task(partial(self._write, i), t) for i, t in enumerate(tasks)])
            except BaseException:
                remove()  # Whoever holds on to the error would keep the disk full.
                raise

    def read(self, index: int, columns: Sequence[str]) -> pa.Table:
        with pa.memory_map(str(self.folder / str(index))) as file:
            return pa.ipc.open_file(file).read_all().select(columns)

    def _write(self, index: int, table: pa.Table) -> None:
        with pa.ipc.new_file(str(self.folder / str(index)), table.schema) as writer:
            writer.write_table(table)


class _Graph:
    def __init__(
        self,
        names: Sequence[str],
        build: Tasks,
        together: bool,
        progress: Progress,
        spill: _Spill | None = None,
    ) -> None:
        self._names, self._build, self._together = list(names), build, together
        self._progress = progress
        self._spill = spill if spill and spill.folder.exists() else None
        self._built: dict[tuple[str | None, tuple[str, ...]], list[Any]] = {}
        self._persisted: dict[str, list[Any]] = {}
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        progress = False if callable(self._progress) else self._progress  # A callback stays here.
        return _Graph, (self._names, self._build, self._together, progress, self._spill)

    def task(self, index: int, columns: Sequence[str]) -> Any:
        client = global_dask_client()
        if client is None and self._spill:  # Workers on other machines could not see the files.
            return task(partial(self._spill.read, index, list(columns)))
        if client and client.id in self._persisted:
            return task(partial(_select, list(columns)), self._persisted[client.id][index])
        if self._together or self._progress is not None:
            request(self._progress)
        return self._tasks(client, columns)[index]

    def table(self, index: int, columns: Sequence[str]) -> pa.Table:
        if not self._spill:
            self.keep()
        if self._spill:
            return self._spill.read(index, columns)
        return compute_dask_object(self.task(index, columns))

    def keep(self) -> None:
        client = global_dask_client()
        with self._lock:
            if not self._together or (client.id in self._persisted if client else self._spill):
                return
            with reporting("shuffling", self._progress):
                tasks = self._tasks(client, self._names)
                if client is None:
                    self._spill = _Spill(tasks)
                    return
                self._persisted[client.id] = kept = client.persist(tasks)
                if (progress := Pass(0, "task")).is_watched:
                    wait_for(client, kept, progress)
                    progress.finish()

    def _tasks(self, client: Any, columns: Sequence[str]) -> list[Any]:
        key = client.id if client else None, tuple(columns)
        with self._lock:
            if key not in self._built:
                self._built[key] = self._build(list(columns))
            return self._built[key]


class _Computed(Partition):
    def __init__(self, graph: _Graph, index: int, on_device: bool) -> None:
        self._graph, self._index, self._on_device = graph, index, on_device

    @property
    def uses_device(self) -> bool:
        return self._on_device

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        return sliced([self._graph.table(self._index, columns)], start, stop)

    def delayed(self, columns: Sequence[str]) -> Any:
        return self._graph.task(self._index, columns)

    def keep(self) -> None:
        self._graph.keep()

    @property
    def is_standalone(self) -> bool:
        return False


def _select(columns: list[str], table: pa.Table) -> pa.Table:
    return table.select(columns)
