"""A buf plugin that writes the JSON Schema of the native JSON form.

The schema follows protobuf's JSON mapping: a field has two spellings, `null` leaves it unset, and
a number may be quoted. The comments in the proto files become its descriptions.
"""

import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.compiler.plugin_pb2 import CodeGeneratorRequest, CodeGeneratorResponse
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FileDescriptorProto,
)
from google.protobuf.descriptor_pb2 import FieldDescriptorProto as Field

Json = dict[str, Any]

ROOT = ".merlin_schema.v1.Schema"
OUTPUT = "merlin_schema/v1/schema.schema.json"

_FLOAT_TEXT = r"^(NaN|-?Infinity|[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?)$"
_FLOAT32_MAX = (2 - 2**-23) * 2**127


def _integer(low: int, high: int) -> Json:
    sign = "[+-]?" if low else r"\+?"
    text = rf"^{sign}[0-9]+(\.0*|(\.[0-9]*)?[eE]\+?[0-9]+)?$"
    return {"type": ["integer", "string"], "pattern": text, "minimum": low, "maximum": high}


def _number(limit: float) -> Json:
    return {
        "type": ["number", "string"],
        "pattern": _FLOAT_TEXT,
        "minimum": -limit,
        "maximum": limit,
    }


# The first entry of each "type" is the usual way to write the value, and messages name that one.
_SCALARS: dict[int, Json] = {
    Field.TYPE_BOOL: {"type": ["boolean"]},
    Field.TYPE_STRING: {"type": ["string"]},
    Field.TYPE_BYTES: {
        "type": ["string"],
        "contentEncoding": "base64",
        "pattern": "^([A-Za-z0-9+/_-]{4})*([A-Za-z0-9+/_-]{2,3})?=*$",
    },
    Field.TYPE_INT32: _integer(-(2**31), 2**31 - 1),
    Field.TYPE_INT64: _integer(-(2**63), 2**63 - 1),
    Field.TYPE_UINT32: _integer(0, 2**32 - 1),
    Field.TYPE_UINT64: _integer(0, 2**64 - 1),
    Field.TYPE_FLOAT: _number(_FLOAT32_MAX),
    Field.TYPE_DOUBLE: _number(sys.float_info.max),
}
_WELL_KNOWN: dict[str, Json] = {
    ".google.protobuf.Any": {"type": ["object"]},
    ".google.protobuf.ListValue": {"type": ["array"]},
    ".google.protobuf.Struct": {"type": ["object"]},
    ".google.protobuf.Value": {},
}


class Translator:
    """Turns a message, and the messages that it holds, into JSON Schema."""

    def __init__(self, files: Iterable[FileDescriptorProto]) -> None:
        self._messages: dict[str, DescriptorProto] = {}
        self._enums: dict[str, EnumDescriptorProto] = {}
        self._comments: dict[str, str] = {}
        self._definitions: dict[str, Json] = {}
        for file in files:
            comments = {
                tuple(place.path): place.leading_comments or place.trailing_comments
                for place in file.source_code_info.location
            }
            for name, path, part in _declarations(file, f".{file.package}", ()):
                self._comments[name] = _unwrapped(comments.get(path, ""))
                if isinstance(part, DescriptorProto):
                    self._messages[name] = part
                elif isinstance(part, EnumDescriptorProto):
                    self._enums[name] = part

    def document(self, root: str) -> Json:
        """Return the whole JSON Schema for files that hold the message `root`."""
        top = self._message(root)
        top["properties"]["$schema"] = {
            "description": "Where editors find the JSON Schema of this file.",
            "type": ["string"],
        }
        return {
            "$schema": "https://json-schema.org/draft/2020-12/schema",
            "$comment": "Generated from proto/ by scripts/generate.sh. Do not edit.",
            "title": root.lstrip("."),
            "type": ["object"],
            **top,
            "$defs": dict(sorted(self._definitions.items())),
        }

    def _message(self, name: str) -> Json:
        # No "type" here: each use adds its own, since a field may be null and an element may not.
        message = self._messages[name]
        schema: Json = self._description(name) | {
            "properties": {field.name: self._field(name, field) for field in message.field},
            "additionalProperties": False,
        }
        # As patterns, the camelCase spellings are accepted but editors do not offer each twice.
        if aliases := {
            f"^{field.json_name}$": schema["properties"][field.name]
            for field in message.field
            if field.json_name != field.name
        }:
            schema["patternProperties"] = aliases
        oneofs: dict[int, list[str]] = {}
        for field in message.field:
            if field.HasField("oneof_index") and not field.proto3_optional:
                spellings = dict.fromkeys([field.name, field.json_name])
                oneofs.setdefault(field.oneof_index, []).extend(spellings)
        if oneofs:
            schema["allOf"] = [_at_most_one(names) for names in oneofs.values()]
        return schema

    def _field(self, owner: str, field: Field) -> Json:
        entry = self._messages.get(field.type_name)
        if entry is not None and entry.options.map_entry:
            key, value = entry.field
            if key.type != Field.TYPE_STRING:
                raise NotImplementedError(f"{owner}.{field.name}: a map's keys must be strings")
            schema: Json = {"type": ["object"], "additionalProperties": self._value(value)}
        elif field.label == Field.LABEL_REPEATED:
            schema = {"type": ["array"], "items": self._value(field)}
        else:
            schema = self._value(field)
        if "type" in schema:
            schema = schema | {"type": [*schema["type"], "null"]}
        return self._description(f"{owner}.{field.name}") | schema

    def _value(self, field: Field) -> Json:
        name = field.type_name
        if not name:
            return _SCALARS[field.type]
        if name.startswith(".google.protobuf."):
            return _WELL_KNOWN[name]
        if name in self._enums:
            return self._enum(name)
        key = name.lstrip(".")
        if key not in self._definitions:
            self._definitions[key] = {}  # A message may hold itself.
            self._definitions[key] = self._message(name)
        return {"type": ["object"], "$ref": f"#/$defs/{key}"}

    def _enum(self, name: str) -> Json:
        labels = [value.name for value in self._enums[name].value]
        comments = [self._comments[f"{name}.{label}"] for label in labels]
        by_name = {"enum": labels} | ({"enumDescriptions": comments} if any(comments) else {})
        by_number = _SCALARS[Field.TYPE_INT32] | {"type": ["integer", "string", "null"]}
        return {"type": ["string", "integer"], "anyOf": [by_name, by_number]}

    def _description(self, name: str) -> Json:
        return {"description": self._comments[name]} if self._comments[name] else {}


def _declarations(
    parent: Any, prefix: str, path: tuple[int, ...]
) -> Iterator[tuple[str, tuple[int, ...], Any]]:
    """Yield what `parent` declares, at any depth, with its full name and its source path."""
    for kind in ("message_type", "nested_type", "enum_type", "field", "value"):
        for index, part in enumerate(getattr(parent, kind, ())):
            name = f"{prefix}.{part.name}"
            place = (*path, parent.DESCRIPTOR.fields_by_name[kind].number, index)
            yield name, place, part
            yield from _declarations(part, name, place)


def _unwrapped(comment: str) -> str:
    """Join the lines of each paragraph, except where indents show a list or an example."""
    paragraphs = []
    for paragraph in comment.strip("\n").split("\n\n"):
        lines = [line.removeprefix(" ") for line in paragraph.splitlines()]
        laid_out = any(line.startswith((" ", "- ")) for line in lines)
        paragraphs.append(("\n" if laid_out else " ").join(lines))
    return "\n\n".join(paragraphs)


def _at_most_one(names: list[str]) -> Json:
    is_set = [
        {"type": "object", "required": [name], "properties": {name: {"not": {"type": "null"}}}}
        for name in names
    ]
    none_is_set = {"properties": {name: {"type": "null"} for name in names}}
    return {"oneOf": [none_is_set, *is_set]}


def main() -> None:
    """Answer buf's request, which arrives on standard input."""
    request = CodeGeneratorRequest.FromString(sys.stdin.buffer.read())
    document = Translator(request.proto_file).document(ROOT)
    response = CodeGeneratorResponse(
        supported_features=CodeGeneratorResponse.FEATURE_PROTO3_OPTIONAL
    )
    response.file.add(name=OUTPUT, content=json.dumps(document, indent=2) + "\n")
    sys.stdout.buffer.write(response.SerializeToString())


if __name__ == "__main__":
    main()
