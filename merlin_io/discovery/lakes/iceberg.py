"""Reading the metadata of an Iceberg table through pyiceberg."""

import gzip
import io
import re
import struct
import uuid
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_io.discovery.lakes.live_files import (
    LiveFiles,
    SnapshotChoice,
    as_time,
    location_of,
    stored_values,
)
from merlin_io.discovery.listing import list_names
from merlin_io.discovery.location import StorePath
from merlin_io.discovery.log_errors import UnsupportedTableError
from merlin_io.discovery.table_log import FileBounds, TableColumn, TableLog, read_once
from merlin_io.execute.executor import map_on_threads
from merlin_schema.arrays.arrow import to_numpy
from merlin_schema.arrays.column import Array

_METADATA = re.compile(r"(v?)([0-9]+)([-.].*)?\.metadata\.json(\.gz)?")
_READS_AT_ONCE = 16
_PRIMITIVES = {
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "binary": pa.binary(),
    "uuid": pa.uuid(),
    "date": pa.date32(),
    "time": pa.time64("us"),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "timestamp_ns": pa.timestamp("ns"),
    "timestamptz_ns": pa.timestamp("ns", "UTC"),
    "unknown": pa.null(),
}


def read_iceberg(
    folder: StorePath,
    snapshot: SnapshotChoice | None,
    options: Mapping[str, Any],
    metadata_file: StorePath | None = None,
) -> LiveFiles:
    """Return the live files of the table in a folder, which may have been copied there."""
    from pyiceberg.table.metadata import TableMetadataUtil

    content = (metadata_file or _current_metadata(folder.child("metadata"))).read()
    text = gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content
    is_inside = metadata_file is None or metadata_file.parent.path == folder.child("metadata").path
    metadata = TableMetadataUtil.parse_raw(text.decode())
    return live_files(metadata, folder, snapshot, options, is_inside)


def live_files(
    metadata: Any,
    folder: StorePath,
    snapshot: SnapshotChoice | None,
    options: Mapping[str, Any],
    is_inside: bool = True,
) -> LiveFiles:
    """Return the live files of a table with pyiceberg's `metadata`.

    Its paths are absolute. If it `is_inside` the folder, which may be a copy, they are moved there.
    """
    from pyiceberg.manifest import DataFileContent, FileFormat
    from pyiceberg.table.delete_file_index import DeleteFileIndex

    chosen = _snapshot(metadata, snapshot)
    schema = metadata.schema()
    if snapshot is not None and chosen.schema_id is not None:
        schema = metadata.schema_by_id(chosen.schema_id)
    columns = _columns(schema.fields, metadata.name_mapping() or ())
    start = metadata.location.rstrip("/") + "/"
    if not (is_inside and chosen and chosen.manifest_list.startswith(f"{start}metadata/")):
        start = ""

    def read(path: str) -> bytes:
        return location_of(folder, path.removeprefix(start), options).read()

    entries, index = [], DeleteFileIndex()
    for entry in _manifest_entries(chosen, read, folder.filesystem is not None) if chosen else ():
        file = entry.data_file
        content, format = file.content, file.file_format
        if content == DataFileContent.EQUALITY_DELETES:
            raise UnsupportedTableError("it has equality deletes")
        if format != FileFormat.PARQUET and not (content and format == FileFormat.PUFFIN):
            raise UnsupportedTableError(f"it has {format.name} files, where only Parquet is read")
        if file.key_metadata:
            raise UnsupportedTableError("its files are encrypted")
        if content == DataFileContent.DATA:
            entries.append(entry)
        else:
            index.add_delete_file(entry, file.partition)
    files = [entry.data_file for entry in entries]
    deletes = [
        sorted({d.file_path for d in index.for_data_file(e.sequence_number or 0, f, f.partition)})
        for e, f in zip(entries, files, strict=True)
    ]
    paths = [file.file_path for file in files]
    in_delete_file = read_once(partial(_read_deletes, read))
    log = TableLog(
        columns,
        [file.record_count for file in files],
        _partitions(files, metadata.specs(), columns),
        ["\n".join(names) for names in deletes],
        partial(_bounds, files, {column.field.name: column for column in columns}),
        read_once(lambda at: _positions(paths[at], map(in_delete_file, deletes[at]))),
    )
    now = set(_identities(schema))
    is_mapped = any(has_default for *_, has_default in now) or any(
        not now.issuperset(_identities(old)) for old in metadata.schemas
    )
    sizes = [file.file_size_in_bytes for file in files]
    specs = (metadata.specs()[id] for id in {file.spec_id for file in files})
    keys = [{f.name for f in spec.fields if str(f.transform) != "void"} for spec in specs]
    partial_keys = {key for some in keys for key in some if not all(key in each for each in keys)}
    inner_paths = [path.removeprefix(start) for path in paths]
    return LiveFiles(folder, log, inner_paths, sizes, is_mapped, options, partial_keys)


def _current_metadata(log: StorePath) -> StorePath:
    """Return the newest metadata file. Which one is committed only a catalog knows for sure."""
    names, versions = list_names(log), defaultdict(list)
    if "version-hint.text" in names:  # A mere number may lag, and then the newest is committed.
        hint = log.child("version-hint.text").read().decode().strip()
        if (name := f"{hint.removesuffix('.metadata.json')}.metadata.json") in names:
            return log.child(name)
    for match in filter(None, map(_METADATA.fullmatch, names)):
        versions[int(match[2])].append(match[0])
    # With two first versions, a table was dropped and another was made in its folder.
    advice = "name the table as iceberg://CATALOG/NAMESPACE.TABLE or by its metadata file"
    if not versions or len(newest := versions[max(versions)]) > 1 or len(versions[0]) > 1:
        raise UnsupportedTableError(f"only its catalog tells which version is current, so {advice}")
    if not newest[0].startswith("v"):  # Without a catalog, a file is committed by taking its name.
        warnings.warn(
            f"{log.child(newest[0]).name} is the newest, but only the catalog knows whether it was "
            f"committed; {advice}",
            stacklevel=2,
        )
    return log.child(newest[0])


def _snapshot(metadata: Any, choice: SnapshotChoice | None) -> Any:
    if choice is None:
        wanted = metadata.current_snapshot_id
        if wanted is None:
            return None
    elif choice in metadata.refs:
        wanted = metadata.refs[choice].snapshot_id
    elif time := as_time(choice):
        earlier = (e for e in metadata.snapshot_log if e.timestamp_ms <= time.timestamp() * 1000)
        wanted = [None, *(entry.snapshot_id for entry in earlier)][-1]
    else:
        wanted = choice
    if (found := metadata.snapshot_by_id(wanted)) is None:
        raise UnsupportedTableError(f"it has no snapshot {wanted if choice is None else choice}")
    return found


def _manifest_entries(snapshot: Any, read: Callable[[str], bytes], remote: bool) -> Iterator[Any]:
    """Yield the live entries. pyiceberg would take a file that is cut short for a shorter list."""
    import fastavro
    from pyiceberg.manifest import read_manifest_list

    content = read(snapshot.manifest_list)
    list(fastavro.block_reader(io.BytesIO(content)))
    manifests = [
        manifest
        for manifest in read_manifest_list(_Fetched(content))  # type: ignore[arg-type]
        if manifest.has_added_files() or manifest.has_existing_files()
    ]
    if not manifests and snapshot.summary and int(snapshot.summary["added-data-files"] or 0):
        raise ValueError(f"{snapshot.manifest_list} is cut short")
    paths = [manifest.manifest_path for manifest in manifests]
    contents = map_on_threads(read, paths, _READS_AT_ONCE) if remote else map(read, paths)
    for manifest, content in zip(manifests, contents, strict=True):
        if len(content) < manifest.manifest_length:
            list(fastavro.block_reader(io.BytesIO(content)))
        entries = manifest.fetch_manifest_entry(_Fetched(content))  # type: ignore[arg-type]
        if len(entries) < (manifest.added_files_count or 0) + (manifest.existing_files_count or 0):
            raise ValueError(f"{manifest.manifest_path} is cut short")
        yield from entries


class _Fetched:
    """A file's content, as the `FileIO` and the `InputFile` from which pyiceberg reads it."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def new_input(self, location: str) -> "_Fetched":
        return self

    def open(self, seekable: bool = True) -> io.BytesIO:
        return io.BytesIO(self._content)


def _columns(fields: Sequence[Any], mapping: Any, nested: bool = False) -> tuple[TableColumn, ...]:
    """Return pyiceberg's fields. A name `mapping` finds them in files that have no field IDs."""
    mapped = {entry.field_id: (tuple(entry.names), entry.fields) for entry in mapping}
    columns = []
    for field in fields:
        kind = field.field_type
        names, inner_mapping = mapped.get(field.field_id, ((), ()))
        parts = (getattr(kind, f"{part}_field", None) for part in ("element", "key", "value"))
        inner = getattr(kind, "fields", None) or list(filter(None, parts))
        children = _columns(inner, inner_mapping, nested=True)
        arrow = _arrow_type(field, [child.field for child in children])
        default = field.initial_default
        if default is not None:
            storage = getattr(arrow, "storage_type", arrow)
            default = stored_values(pa.array([_plain(default)], storage))[0]
        arrow_field = pa.field(field.name, arrow, nested or not field.required)
        columns.append(TableColumn(arrow_field, field.field_id, names, children, default))
    return tuple(columns)


def _arrow_type(field: Any, children: list[pa.Field]) -> pa.DataType:
    kind = field.field_type
    match re.split(r"[(<\[]", str(kind))[0]:
        case "struct":
            return pa.struct(children)
        case "list":
            return pa.list_(children[0].type)
        case "map":
            return pa.map_(children[0].type, children[1].type)
        case "decimal":
            return pa.decimal128(kind.precision, kind.scale)
        case "fixed":
            return pa.binary(len(kind))
        case name if name in _PRIMITIVES:
            return _PRIMITIVES[name]
    raise UnsupportedTableError(f"its column {field.name!r} has the type {kind}")


def _identities(schema: Any) -> Iterator[tuple[int, str, bool]]:
    for id in schema.field_ids:
        field = schema.find_field(id)
        yield id, field.name, field.initial_default is not None


def _partitions(
    files: Sequence[Any], specs: Mapping[int, Any], columns: Sequence[TableColumn]
) -> list[dict[str, Any]]:
    """Return each file's values of the columns that it is partitioned by as they are."""
    names = {column.id: column.field.name for column in columns}
    identities = {
        id: [
            (names[field.source_id], at)
            for at, field in enumerate(spec.fields)
            if str(field.transform) == "identity" and field.source_id in names
        ]
        for id, spec in specs.items()
    }
    return [{name: _plain(f.partition[at]) for name, at in identities[f.spec_id]} for f in files]


def _plain(value: Any) -> Any:
    return value.bytes if isinstance(value, uuid.UUID) else value


def _bounds(files: Sequence[Any], columns: Mapping[str, TableColumn], name: str) -> FileBounds:
    id, kind = columns[name].id, columns[name].field.type
    nulls = [(file.null_value_counts or {}).get(id) for file in files]
    decode = _decoder(kind)
    if decode is None:
        return FileBounds(nulls, [None] * len(files), [None] * len(files))
    lows = [decode((file.lower_bounds or {}).get(id)) for file in files]
    highs = [decode((file.upper_bounds or {}).get(id)) for file in files]
    return FileBounds(nulls, lows, highs, not pa.types.is_floating(kind))


def _decoder(kind: pa.DataType) -> Callable[[bytes | None], Any] | None:
    """Return what decodes a bound. Its length tells the type that the column had at the time."""
    if pa.types.is_decimal(kind):
        return lambda raw: int.from_bytes(raw, signed=True) if raw else None
    if pa.types.is_floating(kind):
        codes = "fd"
    elif pa.types.is_integer(kind):
        codes = "iq"
    elif pa.types.is_temporal(kind):  # Days would be taken for microseconds after a promotion.
        codes = "i" if kind == pa.date32() else "q"
    elif pa.types.is_boolean(kind):
        codes = "?"
    else:
        return None  # Strings are cut, and prove none of our rules.
    unpack = {s.size: s.unpack for s in (struct.Struct(f"<{code}") for code in codes)}
    return lambda raw: unpack[len(raw)](raw)[0] if raw and len(raw) in unpack else None


def _positions(path: str, delete_files: Iterable[Mapping[str, Array]]) -> Array:
    return np.unique(np.concatenate([np.asarray(d.get(path, ()), np.int64) for d in delete_files]))


def _read_deletes(read: Callable[[str], bytes], name: str) -> dict[str, Array]:
    content = read(name)
    try:
        return _deleted_positions(content)
    except Exception as error:  # Damaged bytes bring all kinds.
        raise ValueError(f"{name.rpartition('/')[2]} is damaged: {error}") from None


def _deleted_positions(content: bytes) -> dict[str, Array]:
    """Return the positions in a delete file, or in a Puffin file's vectors, by data file."""
    if content.startswith(b"PFA1"):
        from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file
        from pyiceberg.table.puffin import PuffinFile

        vectors = deletion_vectors_from_puffin_file(PuffinFile(content))
        return {vector.referenced_data_file: to_numpy(vector.to_vector()) for vector in vectors}

    import pyarrow.parquet as pq

    parquet = pq.ParquetFile(pa.BufferReader(content), read_dictionary=["file_path"])
    table = parquet.read(["file_path", "pos"], use_threads=False)
    paths = table["file_path"].unify_dictionaries().combine_chunks()
    codes = to_numpy(paths.indices)
    order = np.argsort(codes, kind="stable")
    starts = np.searchsorted(codes[order], np.arange(1, len(paths.dictionary)))
    groups = np.split(to_numpy(table["pos"])[order], starts)
    return dict(zip(paths.dictionary.to_pylist(), groups, strict=False))
