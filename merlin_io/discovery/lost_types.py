"""The types that Merlin's schema files cannot hold, taken back from the Parquet beside them.

Merlin writes an unsigned integer as a signed one, a struct as a list, and no type at all for
anything but integers and floats. NVTabular's `ValueCount` declares single values to be lists.
"""

import pyarrow as pa

from merlin_io.discovery.companions import has_parquet_suffix, is_hidden
from merlin_io.discovery.data_file import DataFile, SchemaFile
from merlin_io.discovery.listing import list_level
from merlin_io.discovery.location import Location
from merlin_schema import ColumnSchema, Schema, dtypes

_SUMMARY = "_metadata"


def with_lost_types(schema: Schema, file: SchemaFile) -> Schema:
    """Return the schema that was read from `file`, mended if Merlin wrote that."""
    # Merlin's keys are in every column that it writes, and our marker is in every one of ours.
    if file.folder is None or b"is_ragged" not in file.content or b"merlin_schema" in file.content:
        return schema
    held, mended = _columns_in(file.folder), schema.copy()
    for column in schema:
        if column.name in held:
            mended[column.name] = _mended(column, held[column.name])
    return mended


def _mended(column: ColumnSchema, held: ColumnSchema) -> ColumnSchema:
    if column.dtype == dtypes.unknown and held.dtype != dtypes.unknown:
        # Whether such a column is a list, Merlin guessed from its first row.
        if len(column.shape.list_dims) != len(held.shape.list_dims):
            column = column.with_shape(held.shape)
        return column.with_dtype(held.dtype).with_facts(fields=held.fields)
    any_list = [(dim.min, dim.max) for dim in column.shape.list_dims] == [(0, None)]
    if any_list and not held.is_list and held.dtype != dtypes.unknown:
        column = column.with_shape(held.shape)
    lost_its_sign = column.dtype.is_integer and held.dtype.is_integer and not held.dtype.signed
    if lost_its_sign and column.dtype.element_size == held.dtype.element_size:
        return column.with_dtype(held.dtype)
    return column


def _columns_in(folder: Location) -> Schema:
    """Return the columns of the last write's summary, or else of the first part."""
    import pyarrow.parquet as pq  # Commands that open no data need not load it.

    try:
        with folder.scrubbing():
            sizes = {e.parts[0]: e.size for e in list_level(folder) if e.kind == "file" and e.parts}
            parts = [n for n in sizes if has_parquet_suffix(n) and not is_hidden(n, folder=False)]
            if name := _SUMMARY if _SUMMARY in sizes else min(parts, default=None):
                place = folder.child(name)
                with DataFile(place.path, place.name, sizes[name], place.filesystem).open() as file:
                    footer = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
                    return Schema.from_arrow(footer.schema_arrow)
    except (OSError, ValueError, pa.ArrowException):  # Reading the data will tell what is wrong.
        pass
    return Schema()
