"""Between Dask frames and lazy tables."""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from merlin_io.execute.clusters import compute_dask_object, without_string_conversion
from merlin_io.execute.sharing import has_shared_parts
from merlin_io.tables.casting import cast_batch, cast_table, target_type
from merlin_io.tables.common_types import common_schema
from merlin_io.tables.computed import computed
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.from_device import from_device
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.memory import as_arrow, as_batch, kind_of, plain_fields
from merlin_io.tables.partitions import Partition, task
from merlin_schema import Schema, dtypes
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.frames import device_library, with_index_as_columns


def to_dask(table: LazyTable, columns: Sequence[str], kind: FrameKind) -> Any:
    """Return a Dask frame with a partition for each of the table's."""
    import dask.dataframe as dd

    frame = partial(kind.frame, types=table.arrow_schema)
    meta = frame(table.arrow_schema.empty_table().select(columns))
    parts = kind.rows_of(table.in_pieces()).partitions
    with without_string_conversion():
        # Dask pushes a selection of columns into `from_map`, whose tasks have no dependencies.
        if all(part.is_standalone for part in parts) and not has_shared_parts(parts[0]):
            loaders = [_Loader(part, frame) for part in parts]
            return dd.from_map(
                _load, loaders, meta=meta, args=[tuple(columns)], label="merlin-read"
            )
        tasks = [task(frame, part.delayed(columns)) for part in parts]
        return dd.from_delayed(tasks, meta=meta, verify_meta=False)


def from_dask(frame: Any, schema: Schema | None) -> tuple[LazyTable, FrameKind]:
    """Return a Dask frame as a lazy table, and the kind of its partitions.

    Columns of Python objects cost one pass to find their types, unless `schema` states them.
    """
    with without_string_conversion():
        frame = with_index_as_columns(frame)
        if not all(isinstance(name, str) for name in frame.columns):
            frame = frame.rename(columns=str)  # Dask pushes no selection down through this.
        meta = frame._meta  # Dask's documented example of a partition.
        types = {field.name: field for field in _types(meta)}
        unknown = [name for name in types if _hides_type(meta[name].dtype)]
        for column in schema.select_by_name(unknown) if schema else ():
            # Binary objects may be UUIDs, and only the partitions know their categories.
            is_plain = column.dtype not in (dtypes.unknown, dtypes.struct, dtypes.binary)
            is_ordered = getattr(meta[column.name].dtype, "ordered", False)
            if is_plain and not (is_ordered or column.shape.is_unknown):
                types[column.name] = pa.field(column.name, target_type(column, pa.null()))
                unknown.remove(column.name)
        if unknown:
            found = compute_dask_object(
                [task(_types, part) for part in frame[unknown].to_delayed()]
            )
            common = common_schema((f"partition {i}", part) for i, part in enumerate(found))
            types |= {field.name: field for field in common}
    plain = pa.schema(types.values())
    # Categories that Dask has not seen are unknown, so those columns come back as plain values.
    kind = kind_of(meta, plain).forgetting(n for n in types if str(meta[n].dtype) == "category")
    together = _is_shuffled(frame)
    if kind.on_device and not together:  # What a shuffle gave is kept on the host.
        return from_device(_computed_by_dask(frame, plain, False, on_device=True)), kind
    return _computed_by_dask(frame, plain, together), kind


def _computed_by_dask(
    frame: Any, arrow_schema: pa.Schema, together: bool, on_device: bool = False
) -> LazyTable:
    """Return the partitions of a Dask frame, whose columns fit these types.

    Partitions that depend on each other, as after a shuffle, must be computed `together`.
    With `on_device` they give batches.
    """
    types = dict(zip(arrow_schema.names, arrow_schema.types, strict=True))
    tasks = partial(_tasks, frame, partial(_on_device if on_device else _converted, types))
    return LazyTable(
        arrow_schema,
        lambda: computed(arrow_schema.names, frame.npartitions, tasks, together, on_device),
    )


class _Loader:
    """A partition that Dask can name without hashing its data."""

    def __init__(self, partition: Partition, frame: Callable[[pa.Table], Any]) -> None:
        self.partition, self.frame, self._token = partition, frame, uuid.uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self._token


def _load(loader: _Loader, all_columns: Sequence[str], columns: Sequence[str] | None = None) -> Any:
    """Dask passes `columns` when only some are used."""
    return loader.frame(loader.partition.whole(all_columns if columns is None else columns))


def _hides_type(dtype: Any) -> bool:
    return str(dtype) in ("object", "category")


def _types(frame: Any) -> pa.Schema:
    return plain_fields(as_arrow(frame))


def _converted(types: dict[str, pa.DataType], columns: Sequence[str], frame: Any) -> pa.Table:
    return cast_table(as_arrow(frame.reset_index(drop=True)), types, columns)


def _on_device(types: dict[str, pa.DataType], columns: Sequence[str], frame: Any) -> Batch:
    return cast_batch(as_batch(frame.reset_index(drop=True))[0], types, columns)


def _tasks(frame: Any, convert: Callable[..., Any], columns: Sequence[str]) -> list[Any]:
    with without_string_conversion():
        chosen = frame[list(columns or frame.columns[:1])]
        # Simplifying pushes the columns down. Optimising would also fuse small partitions.
        parts = chosen.simplify().to_delayed(optimize_graph=False)
    is_cudf = device_library(frame._meta) is not None
    return [task(partial(convert, columns), part, on_device=is_cudf) for part in parts]


def _is_shuffled(frame: Any) -> bool:
    """Return whether Dask shuffles the frame, which gives its rows a new order on each run."""
    from dask.utils import key_split

    return any("shuffle" in key_split(key) for key in frame.__dask_graph__())
