"""Checking that appended rows suit the schema and the partitioning that a folder has."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.parquet.reader import ParquetReader
from merlin_io.tables.casting import conformed, may_be_absent
from merlin_io.tables.common_types import common_schema
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.write.stage import parquet_table
from merlin_schema import Schema, dtypes
from merlin_schema.checking.matching import type_matches
from merlin_schema.model.column import column_from_arrow
from merlin_schema.model.logical_types import type_as_declared


def is_placeholder(data: Mapping[str, DataFile]) -> bool:
    """Return whether the data is just the one file that stands for a table without rows."""
    return len(data) == 1 and not any(s.rows for s in ParquetReader(*data.values()).splits)


def refuse_other_partitioning(data: Mapping[str, DataFile], partition_on: Sequence[str]) -> None:
    """Raise unless the files lie in folders for just these columns, in this order."""
    for file in data.values():
        if (keys := [key for key, _ in file.partition]) != list(partition_on):
            raise ValueError(
                f"partition_on is {list(partition_on)}, but {file.name} is partitioned on {keys}"
            )


def cast_to_stored(table: LazyTable, schema: Schema, folder: str) -> LazyTable:
    """Return new rows in the columns and types of the schema that is stored in `folder`."""
    refusal = f"cannot add to {folder}, as its schema does not describe the new rows"
    found = Schema.from_arrow(table.arrow_schema)
    if undeclared := [column.name for column in found if column.name not in schema]:
        raise ValueError(f"{refusal}: it does not declare {undeclared}")
    if absent := [c.name for c in schema if c.name not in found and not may_be_absent(c)]:
        raise ValueError(f"{refusal}: it requires {absent}")
    for field in table.arrow_schema:
        declared = schema[field.name]
        new = column_from_arrow(pa.field(field.name, type_as_declared(field, declared)))
        if new.dtype != dtypes.unknown and not type_matches(declared, new.dtype, strict=False):
            raise ValueError(f"{refusal}: {new.name!r} is {declared.dtype}, not {new.dtype}")
    try:
        return conformed(table, schema)
    except ValueError as error:
        raise ValueError(f"{refusal}: {error}") from None


def refuse_other_columns(data: Mapping[str, DataFile], schema: Schema, folder: str) -> None:
    """Raise unless files that have no stored schema have the columns of `schema`."""
    refusal = f"cannot add to {folder}, as its files have other columns than the new rows"
    names = parquet_table(data.values(), None).arrow_schema.names
    if different := sorted(set(names) ^ set(schema.column_names)):
        raise ValueError(f"{refusal}: {different}")
    for old in Schema.from_arrow(parquet_table(data.values(), schema).arrow_schema):
        new = schema[old.name]
        alike = type_matches(old, new.dtype, False) and type_matches(new, old.dtype, False)
        if not alike and dtypes.unknown not in (old.dtype, new.dtype):
            raise ValueError(f"{refusal}: {old.name!r} is {old.dtype}, not {new.dtype}")


def shared_types(data: Mapping[str, DataFile], schema: Schema, new: pa.Schema) -> pa.Schema:
    """Return the old files' types where they can hold the new rows, as other readers need."""
    old = parquet_table(data.values(), schema).arrow_schema
    return common_schema([("the folder", old), ("the new rows", new)])
