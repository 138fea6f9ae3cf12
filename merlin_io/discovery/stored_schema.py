"""The schema that is stored with a table's files."""

import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from merlin_io.discovery.committed_listing import list_committed
from merlin_io.discovery.data_file import DataFile, SchemaFile
from merlin_io.discovery.listing import list_level
from merlin_io.discovery.location import PathLike, StorePath, locate
from merlin_io.discovery.patterns import Glob
from merlin_io.discovery.side_files import has_parquet_suffix, is_hidden
from merlin_schema import ColumnSchema, Schema, dtypes
from merlin_schema.dialects import loads
from merlin_schema.model.embeddings import with_grown_vocabularies

_SUMMARY = "_metadata"


class StoredSchema(NamedTuple):
    """A schema, the name of its file, and whether it belongs to the very folders that were named.

    One that only lies beside, above or below what was named may describe other files.
    """

    schema: Schema
    name: str
    is_own: bool


def shared_schema(files: Collection[SchemaFile | None]) -> StoredSchema | None:
    """Return the one schema that these files hold. None stands for data that has no such file.

    They may differ in how far a vocabulary had grown, and then the widest range holds.
    """
    found = [(file, parse_schema_file(file)) for file in files if file]
    if not found:
        return None
    first, schema = found[0]
    for file, other in found[1:]:
        if other == schema:
            continue
        schema = with_grown_vocabularies(schema, other)
        if with_grown_vocabularies(other, schema) != schema:
            warnings.warn(
                f"{first.name} and {file.name} differ, so neither is used; pass schema= to choose",
                stacklevel=2,
            )
            return None
    return StoredSchema(schema, first.name, all(file and file.is_own for file in files))


def parse_schema_file(file: SchemaFile) -> Schema:
    """Return the schema in a file, less the columns that the data at hand does not show."""
    if file.problem:
        raise OSError(file.problem)
    schema = with_lost_types(loads(file.content, file.name), file)
    return schema.excluding_by_name(file.unseen_columns) if file.unseen_columns else schema


def committed_schema_file(
    folder: PathLike, storage_options: Mapping[str, Any] | None = None
) -> SchemaFile | None:
    """Return the schema that goes with a folder's data, even after a write was killed."""
    # This pattern keeps the listing to the folder's top.
    listing = list_committed(locate(folder, storage_options or {}), Glob(("*.parquet",)))
    file = listing.commits[()].schema_file if () in listing.commits else None
    if file and file.problem:
        raise OSError(file.problem)
    return file


def with_lost_types(schema: Schema, file: SchemaFile) -> Schema:
    """Return the schema that was read from `file`, with the Parquet types if Merlin wrote it.

    Merlin writes an unsigned integer as a signed one, a struct as a list, and no type at all for
    anything but integers and floats. NVTabular's `ValueCount` declares single values to be lists.
    """
    # Merlin's keys are in every column that it writes, and our marker is in every one of ours.
    if file.folder is None or b"is_ragged" not in file.content or b"merlin_schema" in file.content:
        return schema
    in_parquet, mended = _columns_in(file.folder), schema.copy()
    for column in schema:
        if column.name in in_parquet:
            mended[column.name] = _with_parquet_type(column, in_parquet[column.name])
    return mended


def _with_parquet_type(column: ColumnSchema, actual: ColumnSchema) -> ColumnSchema:
    if column.dtype == dtypes.unknown and actual.dtype != dtypes.unknown:
        # Whether such a column is a list, Merlin guessed from its first row.
        if len(column.shape.list_dims) != len(actual.shape.list_dims):
            column = column.with_shape(actual.shape)
        return column.with_dtype(actual.dtype).with_facts(fields=actual.fields)
    any_list = [(dim.min, dim.max) for dim in column.shape.list_dims] == [(0, None)]
    if any_list and not actual.is_list and actual.dtype != dtypes.unknown:
        column = column.with_shape(actual.shape)
    lost_its_sign = column.dtype.is_integer and actual.dtype.is_integer and not actual.dtype.signed
    if lost_its_sign and column.dtype.element_size == actual.dtype.element_size:
        return column.with_dtype(actual.dtype)
    return column


def _columns_in(folder: StorePath) -> Schema:
    """Return the columns of the last write's summary, or else of the first part."""
    import pyarrow.parquet as pq  # Commands that open no data need not load it.

    with suppress(OSError, ValueError):  # Reading the data will tell what is wrong.
        sizes = {e.parts[0]: e.size for e in list_level(folder) if e.kind == "file" and e.parts}
        parts = [n for n in sizes if has_parquet_suffix(n) and not is_hidden(n, folder=False)]
        if name := _SUMMARY if _SUMMARY in sizes else min(parts, default=None):
            at = folder.child(name)
            with at.scrubbing(), DataFile(at.path, at.name, sizes[name], at.filesystem).open() as f:
                footer = pq.ParquetFile(f, coerce_int96_timestamp_unit="us")
                return Schema.from_arrow(footer.schema_arrow)
    return Schema()
