"""Reading the log of a Delta Lake table through deltalake."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from merlin_io.discovery.lakes.delta_s3 import deltalake_address
from merlin_io.discovery.lakes.live_files import (
    LiveFiles,
    SnapshotChoice,
    as_time,
    stored_values,
)
from merlin_io.discovery.location import StorePath
from merlin_io.discovery.log_errors import UnsupportedTableError
from merlin_io.discovery.table_log import (
    FileBounds,
    TableColumn,
    TableLog,
    read_once,
    unknown_bounds,
)
from merlin_schema.arrays.arrow import to_numpy
from merlin_schema.arrays.column import Array

# A variant column is refused by its type, since writers list the feature without having one.
_READER_FEATURES = {
    "columnMapping",
    "deletionVectors",
    "timestampNtz",
    "typeWidening",
    "v2Checkpoint",
    "vacuumProtocolCheck",
    "variantType",
}
_PRIMITIVES = {
    "boolean": pa.bool_(),
    "byte": pa.int8(),
    "short": pa.int16(),
    "integer": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "binary": pa.binary(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
    "void": pa.null(),
}
_DIGITS_OF_A_DOUBLE = 15  # Some writers pass a decimal's bounds through a double.
# Bounds are text. Before 1583 calendars differ, and before 1973 some zones' offsets had seconds.
_FIRST_DAY, _FIRST_MICROSECOND = -141_349, 94_694_400 * 10**6


def read_delta(
    folder: StorePath,
    snapshot: SnapshotChoice | None,
    options: Mapping[str, Any],
    handle: Any = None,
) -> LiveFiles:
    """Return a table's live files. Without a snapshot, they are those of a `DeltaTable` handle."""
    table = handle if handle is not None and snapshot is None else _opened(folder, snapshot)
    protocol, metadata = table.protocol(), table.metadata()
    if protocol.min_reader_version > 3:
        raise UnsupportedTableError(f"it needs reader version {protocol.min_reader_version}")
    if unknown := set(protocol.reader_features or ()) - _READER_FEATURES:
        raise UnsupportedTableError(f"it needs the reader feature {min(unknown)}")
    mode = metadata.configuration.get("delta.columnMapping.mode", "none").lower()
    if protocol.min_reader_version < 2:
        mode = "none"
    fields = json.loads(table.schema().to_json())["fields"]
    columns = [_column(field, mode) for field in fields]
    adds = _batches(table.get_add_actions(flatten=False)).read_all()
    paths = [unquote(path) for path in adds["path"].to_pylist()]
    constants = {
        name: stored_values(_child(adds, "partition", name)) if paths else []
        for name in metadata.partition_columns
    }
    vectors = adds["deletion_vector"].to_pylist() if "deletion_vector" in adds.schema.names else []
    deletes = [repr(vector) if vector and vector["storageType"] else "" for vector in vectors]
    # The bound 3.4 of a float is another number when it is read as a double.
    widened = {field["name"] for field in fields if "delta.typeChanges" in field["metadata"]}
    # deltalake gives all of a table's vectors at once, so that waits until one is needed.
    all_vectors = partial(read_once(lambda _: _deletion_vectors(table, folder, set(paths))), None)
    if table is handle and any(deletes):  # The caller's object may move on to another version.
        with suppress(OSError, ValueError):  # It is raised again for each file that has one.
            all_vectors()
    log = TableLog(
        columns,
        adds["num_records"].to_pylist(),
        [{name: values[at] for name, values in constants.items()} for at in range(len(paths))],
        deletes or [""] * len(paths),
        partial(_bounds, adds, {column.field.name: column for column in columns}, widened),
        lambda at: _vector_of(paths[at], all_vectors()),
    )
    sizes = adds["size_bytes"].to_pylist()
    return LiveFiles(folder, log, paths, sizes, mode != "none" or bool(widened), options)


def _opened(folder: StorePath, snapshot: SnapshotChoice | None) -> Any:
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    url, options = deltalake_address(folder)
    time = as_time(snapshot)
    if snapshot is None:
        return DeltaTable(url, storage_options=options)
    if isinstance(snapshot, int) and snapshot >= 0:
        try:
            return DeltaTable(url, snapshot, options)
        except DeltaError as error:
            if snapshot > (last := DeltaTable(url, storage_options=options).version()):
                raise UnsupportedTableError(f"its last version is {last}, not {snapshot}") from None
            raise ValueError(f"version {snapshot} cannot be loaded: {error}") from None
    if time is None:
        raise UnsupportedTableError(f"its snapshots are versions or times, not {snapshot!r}")
    table = DeltaTable(url, storage_options=options)
    table.load_as_version(time)
    # Asked for a time before its first version, deltalake gives that version.
    commit = folder.child("_delta_log", f"{table.version():020}.json")
    if _modified(commit) > time.timestamp() + 0.001:
        raise UnsupportedTableError(f"it has no version as old as {time.isoformat()}")
    return table


def _modified(file: StorePath) -> float:
    if file.filesystem is None:
        return os.path.getmtime(file.path)
    return float(file.remote.fresh().modified(file.path).timestamp())


def _column(field: Mapping[str, Any], mode: str) -> TableColumn:
    """Return a field of Delta's JSON schema. Only a whole column keeps its NOT NULL."""
    name, kind, metadata = field["name"], field["type"], field.get("metadata", {})
    inner: list[Any] = []
    if isinstance(kind, dict):
        parts = ("elementType", "keyType", "valueType")
        inner = kind.get("fields") or [
            {"name": p[:-4], "type": kind[p]} for p in parts if p in kind
        ]
    children = tuple(_column(child | {"nullable": True}, mode) for child in inner)
    types = [child.field.type for child in children]
    match kind:
        case {"type": "struct"}:
            arrow = pa.struct([child.field for child in children])
        case {"type": "array"}:
            arrow = pa.list_(*types)
        case {"type": "map"}:
            arrow = pa.map_(*types)
        case str() if kind.startswith("decimal("):
            arrow = pa.decimal128(*map(int, kind[8:-1].split(",")))
        case str() if kind in _PRIMITIVES:
            arrow = _PRIMITIVES[kind]
        case _:
            raise UnsupportedTableError(f"its column {name!r} has the type {kind}")
    return TableColumn(
        pa.field(name, arrow, field["nullable"] or arrow == pa.null()),
        metadata.get("delta.columnMapping.id") if mode == "id" else None,
        (name if mode == "none" else metadata.get("delta.columnMapping.physicalName", name),),
        children,
    )


def _bounds(
    adds: pa.Table, columns: Mapping[str, TableColumn], widened: set[str], name: str
) -> FileBounds:
    (stored,), kind = columns[name].stored_names, columns[name].field.type
    found = unknown_bounds(len(adds))
    if (nulls := _child(adds, "null_count", stored)) is not None:
        found = found._replace(nulls=nulls.to_pylist())
    low, high = _child(adds, "min", stored), _child(adds, "max", stored)
    if low is None or high is None or name in widened or low.type != kind:
        return found
    if pa.types.is_decimal(kind) and kind.precision <= _DIGITS_OF_A_DOUBLE:
        lows, highs = (
            [v if v is None else int(v.scaleb(kind.scale)) for v in a.to_pylist()]
            for a in (low, high)
        )
    elif pa.types.is_primitive(kind):  # Strings are cut, and prove none of our rules.
        lows, highs = stored_values(low), stored_values(high)
    else:
        return found
    is_timestamp = pa.types.is_timestamp(kind)
    if pa.types.is_temporal(kind):
        first = _FIRST_MICROSECOND if is_timestamp else _FIRST_DAY
        lows = [None if value is None or value < first else value for value in lows]
    if is_timestamp:  # Both bounds are rounded down to milliseconds.
        highs = [None if value is None else value + 999 for value in highs]
    return FileBounds(found.nulls, lows, highs, not (is_timestamp or pa.types.is_floating(kind)))


def _child(adds: pa.Table, column: str, name: str) -> Any:
    if column not in adds.schema.names or (at := adds[column].type.get_field_index(name)) < 0:
        return None
    return adds[column].flatten()[at].combine_chunks()


def _batches(stream: Any) -> pa.RecordBatchReader:
    return pa.RecordBatchReader.from_stream(stream)  # `pa.table` would import pandas.


def _deletion_vectors(table: Any, folder: StorePath, paths: set[str]) -> dict[str, Array]:
    found = {}
    with folder.scrubbing("read the deletion vectors of"):
        root = unquote(table.table_uri).rstrip("/") + "/"
        for batch in _batches(table.deletion_vectors()):
            for url, keep in zip(batch["filepath"], batch["selection_vector"], strict=True):
                path = unquote(url.as_py())
                key = path if path in paths else path.removeprefix(root)
                found[key] = np.flatnonzero(~to_numpy(keep.values))
    return found


def _vector_of(path: str, vectors: Mapping[str, Array]) -> Array:
    if path not in vectors:
        raise ValueError("deltalake gives no deletion vector for it")
    return vectors[path]
