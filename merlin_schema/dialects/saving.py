"""Saving a schema."""

import os
import posixpath
from collections.abc import Mapping
from typing import Any

from merlin_schema.dialects import loading, native
from merlin_schema.dialects.encodings import binary, json_text, text
from merlin_schema.dialects.tfmd import writing
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.schema import Schema
from merlin_schema.stores import small_files
from merlin_schema.stores.remote import split_chain
from merlin_schema.text import without_credentials

_ENCODINGS = {".pbtxt": "text", ".json": "json", ".pb": "binary"}


def save(
    schema: Schema,
    path: small_files.PathOrUrl,
    dialect: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """Write a schema to a file, and make its folder if need be. A failure leaves the old file.

    Args:
        schema: What to write.
        path: A path or any fsspec URL. Its suffix picks the encoding: `.pbtxt`, `.json` or `.pb`.
        dialect: `native`, or `tfmd` for Merlin and TFX to read. By default the dialect that the
            schema was loaded in, and `native` for a new one.
        storage_options: Passed to the file system, such as an S3 endpoint and its keys.

    Raises:
        SchemaError: `load` would refuse the file, as when it passes a limit.
    """
    require_schema(schema, "the first argument")
    name = without_credentials(os.fsdecode(path))
    suffix = posixpath.splitext(split_chain(name)[0])[1].lower()
    if suffix not in _ENCODINGS:
        raise ValueError(f"cannot tell the encoding of {name!r}: end it in .pbtxt, .json or .pb")
    small_files.write(path, _encoded(schema, _ENCODINGS[suffix], dialect, name), storage_options)


def dumps(schema: Schema, encoding: str, dialect: str | None = None) -> bytes:
    """Return what `save` writes, in the encoding `text`, `json` or `binary`.

    An encoding also goes by its suffix, as in `pbtxt`.
    """
    require_schema(schema, "the first argument")
    known = _ENCODINGS.get(f".{encoding.removeprefix('.')}", encoding)
    if known not in _ENCODINGS.values():
        raise ValueError(f"the encoding is 'text', 'json' or 'binary', not {encoding!r}")
    return _encoded(schema, known, dialect, "")


def _encoded(schema: Schema, encoding: str, dialect: str | None, name: str) -> bytes:
    dialect = schema.origin.dialect if dialect is None else dialect
    if dialect not in ("native", "tfmd"):
        raise ValueError(f"the dialect is 'native' or 'tfmd', not {dialect!r}")
    message = native.write(schema) if dialect == "native" else writing.write(schema)
    if encoding == "text":
        data = text.write(message, compact=dialect == "native")
    elif encoding == "json":
        data = json_text.write(message, for_merlin=dialect == "tfmd")
    else:
        data = binary.write(message)
    loading.read(data, name)  # Never replace a good file with one that would be refused.
    return data
