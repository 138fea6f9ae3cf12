"""JSON objects inside an `Any`, where Merlin keeps a column's properties."""

from collections.abc import Mapping
from typing import Any

from google.protobuf import any_pb2, struct_pb2

_STRUCT_URL = "type.googleapis.com/google.protobuf.Struct"


def holds_struct(packed: any_pb2.Any) -> bool:
    """Return whether an `Any` holds a `Struct`."""
    return packed.TypeName() == "google.protobuf.Struct"


def pack(values: Mapping[str, Any], into: any_pb2.Any) -> None:
    """Store a JSON object in an `Any`."""
    struct = struct_pb2.Struct()
    struct.update(values)
    into.type_url, into.value = _STRUCT_URL, struct.SerializeToString(deterministic=True)


def unpack(packed: any_pb2.Any) -> dict[str, Any]:
    """Return the JSON object in an `Any`, with its keys sorted. Every number is a float."""
    return _object(struct_pb2.Struct.FromString(packed.value))


def _object(struct: struct_pb2.Struct) -> dict[str, Any]:
    fields = struct.fields
    return {key: _plain(fields[key]) for key in sorted(fields)}


def _plain(value: struct_pb2.Value) -> Any:
    kind = value.WhichOneof("kind")
    if kind == "struct_value":
        return _object(value.struct_value)
    if kind == "list_value":
        return [_plain(item) for item in value.list_value.values]
    return None if kind is None or kind == "null_value" else getattr(value, kind)
