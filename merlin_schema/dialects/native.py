"""The native dialect, whose messages hold the model's facts as they are."""

from collections.abc import Iterable

from google.protobuf.message import Message

from merlin_schema.dialects.assembly import Definition, make_column, make_schema, without_duplicates
from merlin_schema.dialects.source import FieldPath, SourceFile
from merlin_schema.dialects.tfmd.spelling import shortest_spelling
from merlin_schema.model import messages
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.v1 import schema_pb2


def _facts_by_field(kind: type[Message]) -> dict[FieldPath, str]:
    names = (field.name for field in kind.DESCRIPTOR.fields)
    return {(name,): messages.FACT_OF_FIELD.get(name, name) for name in names}


_RANGES = ("int_range", "float_range", "decimal_range", "time_range")
_TABLE_FACTS = _facts_by_field(schema_pb2.Schema)
_COLUMN_FACTS: dict[FieldPath, str] = {
    **_facts_by_field(schema_pb2.Column),
    ("nullable",): "nullable min_non_null_fraction",
    **{(name, end): end for name in _RANGES for end in ("min", "max")},
    **{
        (fact, limit.name): f"{fact}.{limit.name}"
        for fact in ("drift", "skew")
        for limit in schema_pb2.DriftLimits.DESCRIPTOR.fields
    },
}


def read(message: schema_pb2.Schema, source: SourceFile) -> Schema:
    """Return the schema that a message describes."""
    source.limit_columns(len(message.column))
    columns = _columns(message.column, "column", Definition(source))
    paths = source.paths((), _TABLE_FACTS)
    try:
        facts = messages.table_facts(message)
    except ValueError as error:
        Definition(source).reject(error, at=paths.get("properties"))
        message.ClearField("property")
        facts = messages.table_facts(message)
    return make_schema(source, columns, facts, paths, "native")


def _columns(
    listed: Iterable[schema_pb2.Column], field: str, outer: Definition
) -> list[ColumnSchema]:
    defined = ((outer.inside((field, i), one.name), one) for i, one in enumerate(listed))
    return without_duplicates((definition, _column(one, definition)) for definition, one in defined)


def _column(message: schema_pb2.Column, definition: Definition) -> ColumnSchema | None:
    fields = _columns(message.field, "field", definition)
    try:
        facts = messages.column_facts(message) | {"fields": fields}
    except ValueError as error:
        definition.reject(error)
        return None
    paths = definition.source.paths(definition.path, _COLUMN_FACTS)
    spelling = message.tfmd_spelling.SerializeToString(deterministic=True)
    return make_column(definition, facts, paths, tfmd_spelling=spelling)


def write(schema: Schema) -> schema_pb2.Schema:
    """Return the message for a schema."""
    message = messages.table_to_message(schema.stated_facts())
    for column in schema:
        message.column.append(messages.column_to_message(column))
        _add_spelling(column, message.column[-1])
    return message


def _add_spelling(column: ColumnSchema, message: schema_pb2.Column) -> None:
    if (spelling := shortest_spelling(column)).ListFields():
        message.tfmd_spelling.CopyFrom(spelling)
    for field, inner in zip(column.fields, message.field, strict=True):
        _add_spelling(field, inner)
