"""Columns and the facts of a table, to and from the messages of the native format."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, cast

import numpy as np

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import UNKNOWN
from merlin_schema.model.rules import CLAUSE_TYPES, Clause, arguments_of
from merlin_schema.model.shapes import Dimension
from merlin_schema.model.tags import tag_name
from merlin_schema.model.values import (
    DriftLimits,
    format_value,
    kind_of,
    parse_decimal,
    parse_temporal,
    stated_limits,
)
from merlin_schema.v1 import schema_pb2
from merlin_schema.v1.tfmd_pb2 import Tfmd

FORMAT_VERSION = 1
INT64_RANGE = range(-(2**63), 2**63)

# The fields whose facts go by another name in the model.
FACT_OF_FIELD = {
    "default_environment": "default_environments",
    "field": "fields",
    "foreign_key": "foreign_keys",
    "in_environment": "in_environments",
    "not_in_environment": "not_in_environments",
    "policy": "policies",
    "property": "properties",
    "rule": "rules",
    "tag": "tags",
    "unique_key": "unique_keys",
}
_FIELD_OF_FACT = {fact: field for field, fact in FACT_OF_FIELD.items()}
_VALUE_LISTS = {"string": "strings", "bool": "bools", "binary": "binaries"}
_RANGES = {
    "ints": "int_range",
    "floats": "float_range",
    "decimals": "decimal_range",
    "times": "time_range",
}


def column_to_message(column: ColumnSchema) -> schema_pb2.Column:
    """Return a message with every fact of a column."""
    facts = column.stated_facts()
    facts |= _range_fields(facts)
    if column.dtype != UNKNOWN:
        facts["dtype"] = column.dtype.name
    if not column.nullable:
        facts["nullable"], facts["min_non_null_fraction"] = False, None
    if column.allowed_values is not None:
        facts["allowed_values"] = dict([_typed(column.allowed_values)])
    if column.tfmd_fields:
        facts["tfmd_fields"] = Tfmd.Feature.FromString(column.tfmd_fields)
    if column.shape.dims and not column.shape[0].is_unknown:
        facts["batch_size"] = _length(column.shape[0])
    facts |= {name: stated_limits(facts[name]) for name in ("drift", "skew") if name in facts}
    facts |= {
        "name": column.name,
        "shape": [_length(dim) for dim in column.shape.list_dims],
        "unknown_shape": column.shape.is_unknown,
        "tags": [tag_name(tag) for tag in column.tags],
        "properties": [_property(*pair) for pair in column.free_properties.items()],
        "fields": [column_to_message(field) for field in column.fields],
    }
    return schema_pb2.Column(**_by_field(facts))


def column_from_message(message: schema_pb2.Column) -> ColumnSchema:
    """Return the column that a message describes."""
    return ColumnSchema(**column_facts(message), fields=map(column_from_message, message.field))


def column_facts(message: schema_pb2.Column) -> dict[str, Any]:
    """Return the arguments of `ColumnSchema` that a message states, apart from `fields`."""
    facts: dict[str, Any] = {"dims": _dims(message)}
    for field, value in message.ListFields():
        match field.name:
            case "shape" | "unknown_shape" | "batch_size" | "field" | "tfmd_spelling":
                pass
            case "int_range" | "float_range" | "decimal_range" | "time_range":
                facts |= _range_facts(field.name, value)
            case "allowed_values":
                facts[field.name] = [
                    _parsed(kind.name, item) for kind, items in value.ListFields() for item in items
                ]
            case "drift" | "skew":
                facts[field.name] = DriftLimits(**{f.name: v for f, v in value.ListFields()})
            case "property":
                facts["properties"] = _mapping(value)
            case "tfmd_fields":
                facts[field.name] = value.SerializeToString(deterministic=True)
            case name:
                facts[FACT_OF_FIELD.get(name, name)] = value
    return facts


def table_to_message(facts: Mapping[str, Any]) -> schema_pb2.Schema:
    """Return a message with the stated facts of a whole table, and no columns."""
    fields = dict(facts)
    for name in ("unique_keys", "equal_lengths"):
        fields[name] = [{"column": group} for group in facts.get(name, ())]
    for name in CLAUSE_TYPES:
        fields[name] = [_clause_fields(clause) for clause in facts.get(name, ())]
    fields["properties"] = [_property(*pair) for pair in facts.get("properties", {}).items()]
    if "tfmd_fields" in facts:
        fields["tfmd_fields"] = Tfmd.Schema.FromString(facts["tfmd_fields"])
    return schema_pb2.Schema(format_version=FORMAT_VERSION, **_by_field(fields))


def table_facts(message: schema_pb2.Schema) -> dict[str, Any]:
    """Return the facts of a table that a message states. A clause is a dict of its arguments."""
    facts: dict[str, Any] = {}
    for field, value in message.ListFields():
        if field.name in ("unique_key", "equal_lengths"):
            value = [list(group.column) for group in value]
        elif FACT_OF_FIELD.get(field.name) in CLAUSE_TYPES:
            value = [_clause_arguments(clause) for clause in value]
        elif field.name == "property":
            value = _mapping(value)
        elif field.name == "tfmd_fields":
            value = value.SerializeToString(deterministic=True)
        if field.name not in ("format_version", "column"):
            facts[FACT_OF_FIELD.get(field.name, field.name)] = value
    return facts


def shortest_float32(value: float) -> float:
    """Return the number with the fewest digits that rounds to the same float32 as `value`."""
    short = float(np.format_float_scientific(np.float32(value)))
    # The digits of the largest float32 lie just above it, where some parsers see infinity.
    return short if abs(short) <= float(np.finfo(np.float32).max) else value


def _by_field(facts: Mapping[str, Any]) -> dict[str, Any]:
    return {_FIELD_OF_FACT.get(name, name): value for name, value in facts.items()}


def _clause_fields(clause: Clause) -> dict[str, Any]:
    return {"column" if k == "columns" else k: v for k, v in arguments_of(clause).items()}


def _clause_arguments(message: Any) -> dict[str, Any]:
    if isinstance(message, schema_pb2.ForeignKey):
        return {"columns": message.column, "table": message.table, "references": message.references}
    required = message.DESCRIPTOR.fields[0].name  # If it is absent, the model says so.
    return {required: ""} | {field.name: value for field, value in message.ListFields()}


def _length(dim: Dimension) -> dict[str, int | None]:
    return {"size": dim.min} if dim.is_fixed else {"min": dim.min or None, "max": dim.max}


def _dims(message: schema_pb2.Column) -> list[tuple[int, int | None]] | None:
    if message.unknown_shape:
        if message.shape or message.HasField("batch_size"):
            raise ValueError("unknown_shape cannot stand beside a shape or a batch_size")
        return None
    return [_dim(length) for length in (message.batch_size, *message.shape)]


def _dim(length: schema_pb2.Length) -> tuple[int, int | None]:
    if not length.HasField("size"):
        return length.min, length.max if length.HasField("max") else None
    if length.HasField("min") or length.HasField("max"):
        raise ValueError("a shape has either a size, or a min and a max")
    return length.size, length.size


def _typed(values: Sequence[Any]) -> tuple[str, list[Any]]:
    """Return the list of `Values` that holds these values exactly, and their form there."""
    kind = kind_of(values[0]) if values else "string"
    if kind in _VALUE_LISTS:
        return _VALUE_LISTS[kind], list(values)
    if kind != "number":
        return "times", [format_value(value) for value in values]
    if all(isinstance(value, int) and value in INT64_RANGE for value in values):
        return "ints", list(values)
    if all(isinstance(v, float) or (isinstance(v, int) and abs(v) <= 2**53) for v in values):
        return "floats", list(values)
    return "decimals", [str(Decimal(value)) for value in values]


def _parsed(kind: str, value: Any) -> Any:
    if kind == "decimals":
        return int(value) if re.fullmatch(r"-?\d{1,100}", value) else parse_decimal(value)
    return parse_temporal(value) if kind == "times" else value


def _range_fields(facts: dict[str, Any]) -> dict[str, Any]:
    """Take the bounds out of `facts`, and return the field that holds them."""
    ends = {end: facts.pop(end) for end in ("min", "max") if end in facts}
    if facts.pop("float32_bounds", False):
        return {
            "float_range": {e: shortest_float32(v) for e, v in ends.items()} | {"float32": True}
        }
    kind, values = _typed(list(ends.values()))
    return {_RANGES[kind]: dict(zip(ends, values, strict=True))} if ends else {}


def _range_facts(name: str, bounds: Any) -> dict[str, Any]:
    kind = next(kind for kind, field in _RANGES.items() if field == name)
    facts = {field.name: _parsed(kind, value) for field, value in bounds.ListFields()}
    return {"float32_bounds": facts.pop("float32", None), **facts}


def _property(key: str, value: Any) -> dict[str, Any]:
    typed: dict[str, Any] = {}
    match value:
        case bool():
            typed = {"bool_value": value}
        case int():
            whole = int(value)
            typed = {"int_value": whole} if whole in INT64_RANGE else {"big_int_value": str(whole)}
        case float():
            typed = {"float_value": value}
        case str():
            typed = {"string_value": value}
        case list():
            typed = {"list_value": {"entry": [_property("", item) for item in value]}}
        case dict():
            typed = {"map_value": {"entry": [_property(*pair) for pair in value.items()]}}
    return {"key": key, **typed}


def _mapping(entries: Iterable[schema_pb2.Property]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for entry in entries:
        if entry.key in mapping:
            raise ValueError(f"the property {entry.key!r} is given twice")
        mapping[entry.key] = _property_value(entry)
    return mapping


def _property_value(entry: schema_pb2.Property) -> Any:
    match kind := cast(str | None, entry.WhichOneof("value")):
        case None:
            return None
        case "big_int_value":
            return int(entry.big_int_value)
        case "map_value":
            return _mapping(entry.map_value.entry)
        case "list_value":
            if any(item.key for item in entry.list_value.entry):
                raise ValueError("the entries of a list_value have no key; use a map_value")
            return [_property_value(item) for item in entry.list_value.entry]
    return getattr(entry, kind)
