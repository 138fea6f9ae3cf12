"""The dialects `native` and `tfmd`. Both are protobuf messages, and neither loses a fact."""

from collections.abc import Callable

from google.protobuf.message import Message

from merlin_schema.dialects import native, parsing
from merlin_schema.dialects.dialect import Dialect
from merlin_schema.dialects.encodings import json_text, text
from merlin_schema.dialects.source import SourceFile
from merlin_schema.dialects.tfmd import reading, writing
from merlin_schema.model.schema import Schema
from merlin_schema.v1 import schema_pb2


def _read(content: bytes, name: str, **_: str) -> tuple[Schema, tuple[()]]:
    """Read either dialect, since only parsing tells them apart. Never return None.

    So its diagnosis stands for a file that no other dialect claims.
    """
    source = SourceFile(name)
    message = parsing.parse(content, source)
    if isinstance(message, schema_pb2.Schema):
        return native.read(message, source), ()
    return reading.read(message, source), ()


def _dialect(to_message: Callable[[Schema], Message], *, for_merlin: bool) -> Dialect:
    def write(schema: Schema, encoding: str, **_: str) -> tuple[bytes, tuple[()]]:
        message = to_message(schema)
        if encoding == "text":
            return text.write(message, compact=not for_merlin), ()
        if encoding == "json":
            return json_text.write(message, for_merlin=for_merlin), ()
        return message.SerializeToString(deterministic=True), ()

    encodings = {".pbtxt": "text", ".json": "json", ".pb": "binary"}
    return Dialect(encodings=encodings, read=_read, write=write)


NATIVE = _dialect(native.write, for_merlin=False)
TFMD = _dialect(writing.write, for_merlin=True)
