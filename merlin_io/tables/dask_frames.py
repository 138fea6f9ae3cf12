"""Between Dask frames and lazy tables."""

import os
import shutil
import tempfile
import threading
import uuid
import weakref
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from merlin_io.runtime.clusters import (
    compute_dask_object,
    global_dask_client,
    without_string_conversion,
)
from merlin_io.tables.casting import cast_table, common_schema, target_type
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.memory import as_arrow, kind_of, with_index_as_columns
from merlin_io.tables.partitions import Partition, sliced, task
from merlin_schema import Schema, dtypes


def to_dask(table: LazyTable, columns: Sequence[str], kind: FrameKind) -> Any:
    """Return a Dask frame with a partition for each of the table's."""
    import dask.dataframe as dd

    meta = kind.frame(table.arrow_schema.empty_table().select(columns))
    parts = table.partitions
    with without_string_conversion():
        if all(part.is_standalone for part in parts):
            loaders = [_Loader(part) for part in parts]
            return dd.from_map(
                _load, loaders, meta=meta, args=[kind, tuple(columns)], label="merlin-read"
            )
        tasks = [task(kind.frame, part.delayed(columns)) for part in parts]
        return dd.from_delayed(tasks, meta=meta)


def from_dask(frame: Any, schema: Schema | None) -> tuple[LazyTable, FrameKind]:
    """Return a Dask frame as a lazy table, and the kind of its partitions.

    Columns of Python objects cost one pass to find their types, unless `schema` states them.
    """
    with without_string_conversion():
        frame = with_index_as_columns(frame).rename(columns=str)
        meta = frame._meta  # Dask's documented example of a partition.
        types = {field.name: field.type for field in as_arrow(meta).schema}
        unknown = [name for name in types if _hides_type(meta[name].dtype)]
        for column in schema.select_by_name(unknown) if schema else ():
            if column.dtype not in (dtypes.unknown, dtypes.struct) and not column.shape.is_unknown:
                types[column.name] = target_type(column, pa.null())
                unknown.remove(column.name)
        if unknown:
            found = compute_dask_object(
                [task(_types, part) for part in frame[unknown].to_delayed()]
            )
            common = common_schema((f"partition {i}", part) for i, part in enumerate(found))
            types |= {field.name: field.type for field in common}
    plain = common_schema([("the frame", pa.schema(types))])
    # Categories that Dask has not seen are unknown, so those columns come back as plain values.
    kind = kind_of(meta, plain).forgetting(n for n in types if str(meta[n].dtype) == "category")
    return computed_by_dask(frame, plain, together=False), kind


def computed_by_dask(frame: Any, arrow_schema: pa.Schema, together: bool) -> LazyTable:
    """Return the partitions of a Dask frame, whose columns fit these types.

    Partitions that depend on each other, as after a shuffle, must be computed `together`. When
    they are first streamed they are then all kept: on the cluster, or in temporary files.
    Either way, the frame must give its rows in the same order each time that it is computed.
    """
    graph = _Graph(frame, arrow_schema, together)
    return LazyTable(arrow_schema, lambda: [_Computed(graph, i) for i in range(frame.npartitions)])


class _Graph:
    """A Dask frame's partitions as tasks that give Arrow tables."""

    def __init__(self, frame: Any, arrow_schema: pa.Schema, together: bool) -> None:
        self._frame, self._together = frame, together
        self._types = dict(zip(arrow_schema.names, arrow_schema.types, strict=True))
        self._tasks: dict[tuple[str, ...], list[Any]] = {}
        self._folder: Path | None = None
        self._persisted: weakref.WeakKeyDictionary[Any, list[Any]] = weakref.WeakKeyDictionary()
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = self._frame, pa.schema(self._types), self._together
        return _Graph, arguments, {"_folder": self._folder}

    def tasks(self, columns: Sequence[str]) -> list[Any]:
        if (key := tuple(columns)) not in self._tasks:
            with without_string_conversion():
                parts = self._frame[list(columns) or self._frame.columns[:1]].to_delayed()
            convert = partial(_converted, self._types, key)
            self._tasks[key] = [task(convert, part) for part in parts]
        return self._tasks[key]

    def table(self, index: int, columns: Sequence[str]) -> pa.Table:
        if not self._together:
            return compute_dask_object(self.tasks(columns)[index])
        client = None if self._folder else global_dask_client()
        with self._lock:
            if client and client not in self._persisted:
                with without_string_conversion():
                    self._persisted[client] = client.persist(self.tasks(list(self._types)))
            elif not client and not self._folder:
                self._folder = self._spilled()
        if client:
            return compute_dask_object(
                task(pa.Table.select, self._persisted[client][index], list(columns))
            )
        with pa.memory_map(f"{self._folder}/{index}") as file:
            return pa.ipc.open_file(file).read_all().select(columns)

    def _spilled(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="merlin-partitions-"))
        weakref.finalize(self, _remove, folder, os.getpid())
        tables = self.tasks(list(self._types))
        compute_dask_object([task(_spill, t, f"{folder}/{i}") for i, t in enumerate(tables)])
        return folder


class _Computed(Partition):
    def __init__(self, graph: _Graph, index: int) -> None:
        self._graph, self._index = graph, index

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        return sliced([self._graph.table(self._index, columns)], start, stop)

    def delayed(self, columns: Sequence[str]) -> Any:
        return self._graph.tasks(columns)[self._index]

    @property
    def is_standalone(self) -> bool:
        return False


class _Loader:
    """A partition that Dask can name without hashing its data."""

    def __init__(self, partition: Partition) -> None:
        self.partition, self._token = partition, uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self._token


def _load(
    loader: _Loader,
    kind: FrameKind,
    all_columns: Sequence[str],
    columns: Sequence[str] | None = None,
) -> Any:
    """Dask passes `columns` when only some are used."""
    return kind.frame(loader.partition.whole(all_columns if columns is None else columns))


def _hides_type(dtype: Any) -> bool:
    return str(dtype) in ("object", "category")


def _types(frame: Any) -> pa.Schema:
    return as_arrow(frame).schema


def _converted(types: dict[str, pa.DataType], columns: Sequence[str], frame: Any) -> pa.Table:
    return cast_table(as_arrow(frame.reset_index(drop=True)), types, columns)


def _spill(table: pa.Table, path: str) -> None:
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # A forked loader worker must not delete its parent's files.
        shutil.rmtree(folder, ignore_errors=True)
