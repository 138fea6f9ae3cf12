"""Protobuf's JSON encoding, with a `Struct` in an `Any` as the bare object that Merlin uses."""

import base64
import json
import math
import re
from collections.abc import Iterator
from typing import Any

from google.protobuf import any_pb2
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from merlin_schema.dialects.encodings import structs
from merlin_schema.dialects.encodings.fields import is_map, is_repeated
from merlin_schema.dialects.encodings.nodes import (
    MAX_BRACKETS,
    AstNode,
    Fields,
    Items,
    Unquoted,
    Value,
)
from merlin_schema.dialects.source import SourceFile
from merlin_schema.model.messages import shortest_float32

# Only valid JSON gets here, so commas and colons need no attention.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\w.+-]++|[][{}]')
_DEPTH = {"{": 1, "[": 1, "}": -1, "]": -1}
_WIDE_INTS = (FieldDescriptor.TYPE_INT64, FieldDescriptor.TYPE_UINT64)


def parse(source: SourceFile) -> Value:
    """Return the value that a file holds. The first mistake in its syntax refuses it."""
    try:
        json.loads(source.text, parse_int=str)
    except json.JSONDecodeError as error:
        # How deep Python's parser goes before it gives up depends on its version.
        before = _TOKEN.findall(source.text, 0, error.pos)
        if sum(_DEPTH.get(token, 0) for token in before) > MAX_BRACKETS:
            source.refuse_nesting(None)
        reason = error.msg.removesuffix(" at").removesuffix(" starting")
        message = f"the JSON is not valid: {reason[0].lower()}{reason[1:]}"
        source.refuse("schema.syntax", message, _advice(source.text, error), error.pos)
    except RecursionError:
        source.refuse_nesting(None)
    tokens = _TOKEN.finditer(source.text)
    return _value(next(tokens), tokens, source, 0)


def _advice(text: str, error: json.JSONDecodeError) -> str:
    rest = text[error.pos :].strip()
    if not rest or error.msg.startswith("Unterminated"):
        return "the file may have been cut short"
    if rest[0] in "/#":
        return "JSON has no comments; a .pbtxt file may have them"
    if rest.lstrip(", \n\t").startswith(("}", "]")) and "delimiter" not in error.msg:
        return "JSON allows no comma before a closing bracket"
    return ""


def _value(
    first: re.Match[str], tokens: Iterator[re.Match[str]], source: SourceFile, depth: int
) -> Value:
    token = first[0]
    if token[0] == '"':
        return _string(token)
    if token not in "{[":
        return None if token == "null" else Unquoted(token)
    if depth > MAX_BRACKETS:
        source.refuse_nesting(first.start())
    nodes = Fields() if token == "{" else Items()
    while (match := next(tokens))[0] not in "}]":
        name, start = (_string(match[0]), next(tokens)) if token == "{" else ("", match)
        nodes.append(AstNode(name, _value(start, tokens, source, depth + 1), match.start()))
    return nodes


def _string(token: str) -> str:
    return str(json.loads(token)) if "\\" in token else token[1:-1]


def write(message: Message, *, for_merlin: bool) -> bytes:
    """Return a message as JSON. Merlin needs camelCase names and 64-bit integers as strings."""
    document = _object(message, for_merlin)
    return f"{json.dumps(document, indent=2, ensure_ascii=False)}\n".encode()


def _object(message: Message, for_merlin: bool) -> dict[str, Any]:
    if isinstance(message, any_pb2.Any):
        if structs.holds_struct(message):
            return structs.unpack(message)
        # JSON has no standard form for a message of a type that we do not know.
        return {"@type": message.type_url, "@bytes": base64.b64encode(message.value).decode()}
    document = {}
    for field, value in message.ListFields():
        if is_map(field):
            value = {key: _object(value[key], for_merlin) for key in sorted(value)}
        elif is_repeated(field):
            value = [_plain(field, item, for_merlin) for item in value]
        else:
            value = _plain(field, value, for_merlin)
        document[field.json_name if for_merlin else field.name] = value
    return document


def _plain(field: FieldDescriptor, value: Any, for_merlin: bool) -> Any:
    if isinstance(value, Message):
        return _object(value, for_merlin)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    if field.type in _WIDE_INTS and (for_merlin or abs(value) > 2**53):
        return str(value)
    return shortest_float32(value) if field.type == field.TYPE_FLOAT else value
