"""Loading a schema."""

import warnings
from collections.abc import Mapping
from typing import Any

from merlin_schema.dialects import native, parsing
from merlin_schema.dialects.source import Source
from merlin_schema.dialects.tfmd import reading
from merlin_schema.errors import SchemaWarning
from merlin_schema.model.schema import Schema
from merlin_schema.stores import small_files
from merlin_schema.v1 import schema_pb2

_MOST_WARNINGS = 5


def load(path: small_files.PathOrUrl, storage_options: Mapping[str, Any] | None = None) -> Schema:
    """Return the schema in a file, or the one that is stored with a dataset.

    The file's content decides its encoding and its dialect. A `SchemaWarning` names any field
    that a `tfmd` file has and the dialect does not.

    Args:
        path: A file or a dataset's folder, as a path or any fsspec URL.
        storage_options: Passed to the file system, such as an S3 endpoint and its keys.

    Raises:
        FileNotFoundError: There is no such file, or the folder has no schema.
        SchemaError: The file does not parse, or says what no schema can hold.
    """
    return _warned(read(*small_files.read(path, storage_options)))


def loads(content: bytes | str, name: str = "") -> Schema:
    """Return the schema in a file's content, as `load` does. Findings call the file `name`."""
    return _warned(read(content.encode() if isinstance(content, str) else content, name))


def read(content: bytes, name: str) -> Schema:
    """Return the schema in a file's content, without issuing warnings."""
    source = Source(name)
    message = parsing.parse(content, source)
    if isinstance(message, schema_pb2.Schema):
        return native.read(message, source)
    return reading.read(message, source)


def _warned(schema: Schema) -> Schema:
    dropped = [f for f in schema.origin.findings if f.rule == "schema.unknown_field"]
    if dropped:
        shown = dropped[:_MOST_WARNINGS]
        lines = [f"{f.location}: {f.message}{f' ({f.help})' if f.help else ''}" for f in shown]
        lines += [f"and {len(dropped) - len(shown):,} more"] if shown != dropped else []
        warnings.warn("\n".join(lines), SchemaWarning, stacklevel=3)
    return schema
