"""The columns that a file has through the `key=value` folders above it."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_schema import ColumnSchema, Schema
from merlin_schema.arrays.arrow import from_arrow, from_bytes, from_numpy, string_buffers
from merlin_schema.arrays.block import Block
from merlin_schema.arrays.column import Numbers, Strings
from merlin_schema.checking.column_plan import Statistics
from merlin_schema.model.arrow import arrow_type
from merlin_schema.model.logical_types import fields_from_text, plain_field

# In a file's metadata: the logical types of its partition keys, which folders cannot spell.
KEY_TYPES = b"merlin_schema.partition_types"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def folder_values(file: DataFile, schema: Schema | None) -> list[tuple[str, str | None]]:
    """Return a file's keys and values. Those from above the named path count only if declared."""
    declared = (pair for pair in file.outer_partition if schema and pair[0] in schema)
    return [*declared, *file.partition]


def integer_partitions(files: Sequence[DataFile], schema: Schema | None) -> Schema:
    """Return the folder columns whose values are all plain integers. The others are strings."""
    values: dict[str, set[str]] = {}
    for name, text in {pair for file in files for pair in folder_values(file, schema)}:
        values.setdefault(name, set()).update([] if text is None else [text])
    whole = (name for name, texts in values.items() if all(map(_PLAIN_INTEGER.fullmatch, texts)))
    return Schema(ColumnSchema(name, dtype="int64") for name in sorted(whole))


class PartitionColumns:
    """One file's partition values, parsed as the schema's types. The file's own columns win."""

    def __init__(self, file: DataFile, own: pa.Schema, schema: Schema | None) -> None:
        self._cells = {
            name: _parsed(text, schema.get(name) if schema else None)
            for name, text in folder_values(file, schema)
            if name not in own.names
        }
        self.arrow_schema = own
        stored = (own.metadata or {}).get(KEY_TYPES) if self._cells else None
        logical = {field.name: field for field in fields_from_text(stored)} if stored else {}
        for name, (value, _) in self._cells.items():
            field = plain_field(logical.get(name, pa.field(name, value.type)), value.type)
            self.arrow_schema = self.arrow_schema.append(field)

    def __contains__(self, name: str) -> bool:
        return name in self._cells

    @property
    def unparsed(self) -> set[str]:
        """The columns whose folder's text does not parse."""
        return {name for name, (_, text) in self._cells.items() if text is not None}

    def statistics(self, name: str, rows: int) -> Statistics:
        """Return the statistics of a column in a split with so many rows."""
        column = from_arrow(cell := self._cells[name][0])
        if cell.null_count or not isinstance(column, Numbers | Strings):
            return Statistics(rows if cell.null_count else 0)
        value = (
            column.values.tolist()[0]
            if isinstance(column, Numbers)
            else string_buffers(cell)[1].tobytes()
        )
        return Statistics(0, value, value, True) if value == value else Statistics(0)

    def added_to(self, block: Block, columns: Collection[str]) -> Block:
        """Return the block with those of `columns` that come from folders, dictionary-encoded."""
        wanted = [name for name in self._cells if name in columns]
        if not wanted:
            return block
        table, unparsed = block.table, dict(block.unparsed)
        zeros = from_numpy(np.zeros(len(table), np.int8))
        for name in wanted:
            value, text = self._cells[name]
            repeated = pa.DictionaryArray.from_arrays(zeros, value, safe=False)
            table = table.append_column(name, repeated if value[0].is_valid else value.take(zeros))
            unparsed |= {} if text is None else {name: text.take(zeros)}
        return replace(block, table=table, unparsed=unparsed)


def _parsed(text: str | None, column: ColumnSchema | None) -> tuple[pa.Array, pa.Array | None]:
    """Return a folder's value as an array of one, and its text if that does not parse."""
    if text is None:
        return pa.nulls(1), None
    strings = from_bytes([text.encode(errors="replace")]).cast(pa.string())
    if column is None or column.dtype.name in ("string", "unknown"):
        return strings, None

    from merlin_io.formats.text.cells import parse_cells

    value, unparsed = parse_cells(strings, column)
    with suppress(pa.ArrowException):  # A value that does not fit stays wide, and is reported.
        narrow = value.cast(arrow_type(column))
        value = narrow if narrow.cast(value.type).equals(value) else value
    return value, unparsed
