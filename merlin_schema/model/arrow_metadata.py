"""Every fact of a schema in Arrow's metadata. What the Arrow fields themselves say comes first."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import pyarrow as pa
from google.protobuf.message import DecodeError, Message

from merlin_schema.model import messages
from merlin_schema.model.arrow import arrow_field
from merlin_schema.model.column import ColumnSchema, column_from_arrow
from merlin_schema.model.renaming import columns_in_facts, with_new_names
from merlin_schema.model.rules import CLAUSE_TYPES
from merlin_schema.v1 import schema_pb2

M = TypeVar("M", bound=Message)

_COLUMN_KEY = b"merlin_schema.column"
_TABLE_KEY = b"merlin_schema.table"
# Readers of version 1 pass over fields after these. So metadata that has one is of version 2,
# whose readers refuse any field that they do not know.
_VERSION = 2
_LAST_FIELD_OF_VERSION_1 = {"Schema": 112, "Column": 39, "DriftLimits": 4}


def to_arrow(columns: Iterable[ColumnSchema], facts: Mapping[str, Any]) -> pa.Schema:
    """Return the Arrow schema for some columns and the stated facts of their table."""
    stored = [(arrow_field(column), messages.column_to_message(column)) for column in columns]
    fields = [field.with_metadata({_COLUMN_KEY: _text(message)}) for field, message in stored]
    table = messages.table_to_message(facts)
    if any(map(_is_past_version_1, (table, *(message for _, message in stored)))):
        table.format_version = _VERSION
    # With these names, a reader can tell that a column which a fact needs has been dropped since.
    named = columns_in_facts(facts)
    table.column.extend(schema_pb2.Column(name=f.name) for f in fields if f.name in named)
    return pa.schema(fields, {_TABLE_KEY: _text(table)})


def from_arrow(arrow_schema: pa.Schema) -> tuple[list[ColumnSchema], dict[str, Any]]:
    """Return the columns of an Arrow schema, and the facts of its table."""
    table = _stored(schema_pb2.Schema, arrow_schema.metadata, _TABLE_KEY) or schema_pb2.Schema()
    if table.format_version > _VERSION:
        raise ValueError(
            f"the Arrow metadata has format version {table.format_version}; upgrade merlin-schema"
        )
    columns = []
    new_names: dict[str, str | None] = dict.fromkeys(column.name for column in table.column)
    for field in arrow_schema:
        column = column_from_arrow(field)
        if (stored := _stored(schema_pb2.Column, field.metadata, _COLUMN_KEY)) is not None:
            if new_names.get(stored.name) != stored.name:  # A copy does not take over its groups.
                new_names[stored.name] = field.name
            column = _reconciled(messages.column_from_message(stored), column)
        columns.append(column)
    new_names |= {name: name for name in arrow_schema.names if not new_names.get(name)}
    facts = messages.table_facts(table)
    for fact in facts.keys() & CLAUSE_TYPES:
        facts[fact] = [CLAUSE_TYPES[fact](**arguments) for arguments in facts[fact]]
    return columns, with_new_names(facts, new_names)


def _is_past_version_1(message: Any) -> bool:
    last = _LAST_FIELD_OF_VERSION_1[message.DESCRIPTOR.name]
    return any(
        field.number > last
        or (field.name == "field" and any(map(_is_past_version_1, value)))
        or (field.name in ("drift", "skew") and _is_past_version_1(value))
        for field, value in message.ListFields()
    )


def _text(message: Message) -> bytes:
    # Other readers of Parquet and Arrow files expect metadata to be text.
    return base64.b64encode(message.SerializeToString(deterministic=True))


def _stored(kind: type[M], metadata: Mapping[bytes, bytes] | None, key: bytes) -> M | None:
    if key not in (metadata or {}):
        return None
    try:
        message = kind.FromString(base64.b64decode((metadata or {})[key], validate=True))
    except (DecodeError, ValueError):
        raise ValueError(f"the Arrow metadata under {key.decode()!r} is damaged") from None
    size = message.ByteSize()
    message.DiscardUnknownFields()
    if message.ByteSize() < size:
        raise ValueError("the Arrow metadata has facts of a later version; upgrade merlin-schema")
    return message


def _reconciled(stored: ColumnSchema, seen: ColumnSchema) -> ColumnSchema:
    """Return the stored column, with whatever has changed in its Arrow field since."""
    written = column_from_arrow(arrow_field(stored))
    if written == seen:
        return stored
    inner = {field.name: field for field in stored.fields}
    changes: dict[str, Any] = {
        "name": seen.name,
        "fields": [_reconciled(inner[f.name], f) if f.name in inner else f for f in seen.fields],
    }
    if seen.dtype != written.dtype:
        changes |= {"dtype": seen.dtype, "open_width": False}
    if seen.shape != written.shape:
        changes["dims"] = seen.shape
    if seen.nullable != written.nullable:
        changes["nullable"] = seen.nullable
    try:
        return stored.with_facts(**changes)
    except (TypeError, ValueError):  # Such as allowed strings, in what is now a column of dates.
        return stored.with_facts(**changes, allowed_values=None, min=None, max=None)
