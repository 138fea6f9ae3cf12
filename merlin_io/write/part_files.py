"""Turning one partition's rows into staged Parquet files, in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from merlin_io.formats.hive import KEY_TYPES
from merlin_io.formats.parquet.logical_types import for_parquet, refuse_unwritable
from merlin_io.tables.casting import cast_table, types_of
from merlin_io.write.hive_folders import HiveFolders
from merlin_io.write.transaction import Staging
from merlin_schema.arrays.arrow import to_numpy
from merlin_schema.model.logical_types import fields_as_text, logical_field

ROW_GROUP_ROWS = 2**20
ROW_GROUP_BYTES = 128 * 2**20
SORTING_BYTES = 256 * 2**20
_DICTIONARY_BYTES = 3 * 2**18  # PyArrow abandons a dictionary soon after, at 1 MiB.
_SAMPLE = 2048


class StagedFile(NamedTuple):
    """A finished file: its name in staging, the folder that it is for, and its bytes."""

    name: str
    folder: str
    size: int


@dataclass(frozen=True)
class FileWriter:
    """How one write makes its files. It can be sent to a worker.

    Attributes:
        staging: Where they go.
        types: The columns, in the types that they are stored in.
        folders: What sorts rows into `key=value` folders, if anything does.
        row_group_size: The most rows in a row group.
        compression: The codec.
    """

    staging: Staging
    types: pa.Schema
    folders: HiveFolders | None
    row_group_size: int | None
    compression: str

    def write_partition(self, label: str, tables: Iterable[pa.Table]) -> list[StagedFile]:
        """Stage a partition's rows, with one file open at a time. No rows make no file."""
        if self.folders is None:
            filled = filter(len, tables)
            if (first := next(filled, None)) is None:
                return []
            return [self._write(label, "", self._row_groups(chain([first], filled)))]
        staged: list[StagedFile] = []
        for table in rechunked(tables, None, SORTING_BYTES):
            for folder, rows in self.folders.split(table):
                name = f"{label}-{len(staged)}"
                staged.append(self._write(name, folder, self._row_groups([rows])))
        return staged

    def write_empty(self) -> StagedFile:
        """Stage a file that has every column and no rows."""
        return self._write("empty", "", [])

    def _row_groups(self, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        if self.row_group_size:
            return rechunked(tables, self.row_group_size, None)
        return rechunked(tables, ROW_GROUP_ROWS, ROW_GROUP_BYTES)

    def _write(self, name: str, folder: str, groups: Iterable[pa.Table]) -> StagedFile:
        store = self.staging.store
        in_folder = self.folders.keys if self.folders and folder else []
        types = pa.schema([field for field in self.types if field.name not in in_folder])
        keys = [key for name in in_folder if (key := logical_field(self.types.field(name)))]
        notes = {KEY_TYPES: fields_as_text(keys)} if keys else None
        first = list(islice(groups := iter(groups), 1))
        coded = _with_dictionary(first[0], types) if first else True
        groups = chain((first.pop() for _ in range(len(first))), groups)
        with store.creating(f"{self.staging.path}/{name}") as file:
            with store.folder.scrubbing("write"):
                empty = _stored(types.empty_table(), types).replace_schema_metadata(notes)
                writer = pq.ParquetWriter(
                    file, empty.schema, compression=self.compression, use_dictionary=coded
                )
            try:
                for group in groups:  # Errors from reading the rows must stay as they are.
                    stored = _stored(group, types)
                    with store.folder.scrubbing("write"):
                        writer.write_table(stored, row_group_size=len(stored))
                    del group, stored  # Or two row groups would be in memory at once.
            finally:
                with store.folder.scrubbing("write"):
                    writer.close()
            size = file.tell()
        self.staging.discard_if_aborted(name)
        return StagedFile(name, folder, size)


def stored_types(found: pa.Schema, compression: str) -> pa.Schema:
    """Return the types that Parquet keeps these columns in, or raise if it cannot keep them."""
    if not found.names:
        raise ValueError("the dataset has no columns, and Parquet cannot hold rows without any")
    for field in found:
        refuse_unwritable(field)
    types = pa.schema(f if logical_field(f) else (f.name, _stored_type(f.type)) for f in found)
    if problem := _write_error(pa.schema([("probe", pa.int8())]), compression):
        raise ValueError(f"cannot write Parquet with compression={compression!r}: {problem}")
    if _write_error(types, "none"):
        field = next(field for field in types if _write_error(pa.schema([field]), "none"))
        raise ValueError(f"Parquet cannot hold column {field.name!r}, which is {field.type}")
    return types


def rechunked(tables: Iterable[pa.Table], rows: int | None, size: int | None) -> Iterator[pa.Table]:
    """Yield the same rows in tables that end at so many rows, or at about so many bytes."""
    held: list[pa.Table] = []
    held_rows, held_bytes = 0, 0.0
    for table in filter(len, tables):
        row_bytes = max(table.nbytes / len(table), 1) if size else 0
        while len(table):
            limits = [rows - held_rows] if rows else []
            limits += [max(int((size - held_bytes) / row_bytes), 1)] if size else []
            space = min(limits)
            held.append(table.slice(0, space))
            held_rows += len(held[-1])
            held_bytes += len(held[-1]) * row_bytes
            if len(held[-1]) == space:
                yield pa.concat_tables(held)
                held, held_rows, held_bytes = [], 0, 0.0
            table = table.slice(min(space, len(table)))
    if held:
        yield pa.concat_tables(held)


def _with_dictionary(group: pa.Table, types: pa.Schema) -> list[str] | bool:
    """Return the columns to dictionary-encode: all but numbers with too many distinct values.

    Building a dictionary that overflows takes several times as long as writing the plain values.
    """
    plain = [name for name in types.names if _has_many_values(group[name])]
    if not plain:
        return True
    pq.write_table(_stored(types.empty_table(), types), sink := pa.BufferOutputStream())
    leaves = pq.read_metadata(pa.BufferReader(sink.getvalue())).schema
    return [leaf.path for leaf in leaves if leaf.path not in plain]


def _has_many_values(column: pa.ChunkedArray) -> bool:
    is_number = pa.types.is_integer(column.type) or column.type in (pa.float32(), pa.float64())
    if not is_number or len(column) * column.type.byte_width < _DICTIONARY_BYTES:
        return False
    if len(column[:_SAMPLE].unique()) < _SAMPLE * 3 // 4:
        return False
    ordered = np.sort(to_numpy(column.drop_null()))
    return bool(
        np.count_nonzero(ordered[1:] != ordered[:-1]) * ordered.itemsize > _DICTIONARY_BYTES
    )


def _stored_type(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.MapType):
        return pa.map_(_stored_type(kind.key_type), _stored_type(kind.item_type))
    # Many releases of PyArrow cannot read a null back into a fixed-size list.
    if isinstance(kind, pa.FixedSizeListType | pa.ListType):
        return pa.list_(_stored_type(kind.value_type))
    if isinstance(kind, pa.StructType):
        return pa.struct([(field.name, _stored_type(field.type)) for field in kind])
    if pa.types.is_timestamp(kind) and kind.unit == "s":  # Parquet has no unit of seconds.
        return pa.timestamp("ms", kind.tz)
    return pa.time32("ms") if kind == pa.time32("s") else kind


def _stored(table: pa.Table, types: pa.Schema) -> pa.Table:
    stored = cast_table(table, types_of(types), types.names)
    for index, (name, column) in enumerate(zip(types.names, stored.columns, strict=True)):
        if column.type != table[name].type and any(map(_has_null_parent, column.chunks)):
            # A null that was a fixed-size list still spans items, which Parquet's writer refuses.
            stored = stored.set_column(index, name, column.take(np.arange(len(column))))
    return for_parquet(stored, types)


def _has_null_parent(array: pa.Array) -> bool:
    children: Sequence[Any] = []
    if isinstance(array, pa.StructArray):
        children = array.flatten()
    elif isinstance(array, pa.ListArray):
        children = [array.values]
    return bool(children) and (array.null_count > 0 or any(map(_has_null_parent, children)))


def _write_error(types: pa.Schema, compression: str) -> str:
    try:
        pq.write_table(
            _stored(types.empty_table(), types), pa.BufferOutputStream(), compression=compression
        )
    except (pa.ArrowException, OSError, TypeError) as error:
        return str(error)
    return ""
