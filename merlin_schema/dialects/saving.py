"""Saving a schema."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from typing import Any

from merlin_schema.dialects import loading
from merlin_schema.dialects.dialect import DIALECTS
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.schema import Schema
from merlin_schema.report import Finding
from merlin_schema.stores import small_files
from merlin_schema.stores.remote import split_chain
from merlin_schema.text import one_of, without_credentials


def save(
    schema: Schema,
    path: small_files.PathOrUrl,
    dialect: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> None:
    """Write a schema to a file, and make its folder if need be. A failure leaves the old file.

    A `SchemaWarning` names the facts that a plug-in's dialect cannot hold.

    Args:
        schema: What to write.
        path: A path or any fsspec URL. Its suffix picks the encoding: `.pbtxt`, `.json` or `.pb`.
        dialect: `native`, `tfmd` for Merlin and TFX to read, or a plug-in's. By default the
            dialect that the schema was loaded in, and `native` for a new one.
        storage_options: Passed to the file system, such as an S3 endpoint and its keys.

    Raises:
        SchemaError: `load` would refuse the file, as when it passes a limit.
    """
    require_schema(schema, "the first argument")
    dialect = schema.origin.dialect if dialect is None else dialect
    loading.warn_of(write(schema, os.fsdecode(path), dialect, storage_options))


def dumps(schema: Schema, encoding: str, dialect: str | None = None) -> bytes:
    """Return what `save` writes, in the encoding `text`, `json` or `binary`.

    An encoding also goes by its suffix, as in `pbtxt`.
    """
    require_schema(schema, "the first argument")
    dialect = schema.origin.dialect if dialect is None else dialect
    encodings = DIALECTS[dialect].encodings
    known = encodings.get(f".{encoding.removeprefix('.')}", encoding)
    if known not in encodings.values():
        raise ValueError(
            f"the encoding is {one_of(map(repr, encodings.values()))}, not {encoding!r}"
        )
    content, lost = _encode(schema, known, dialect, "")
    loading.warn_of(lost)
    return content


def write(
    schema: Schema, path: str, dialect: str, storage_options: small_files.Options
) -> Sequence[Finding]:
    """Save a schema, and return a finding for each fact that the file does not hold."""
    content, lost = _encode(schema, encoding_of(path, dialect), dialect, without_credentials(path))
    small_files.write(path, content, storage_options)
    return lost


def encoding_of(path: str, dialect: str) -> str:
    """Return the encoding that a path's suffix picks in a dialect, or raise `ValueError`."""
    name, encodings = without_credentials(path), DIALECTS[dialect].encodings
    suffix = posixpath.splitext(split_chain(name)[0])[1].lower()
    if suffix not in encodings:
        raise ValueError(f"cannot tell the encoding of {name!r}: end it in {one_of(encodings)}")
    return encodings[suffix]


def _encode(
    schema: Schema, encoding: str, dialect: str, name: str
) -> tuple[bytes, Sequence[Finding]]:
    content, lost = DIALECTS[dialect].write(schema, encoding)
    loading.read(content, name)  # Never replace a good file with one that would be refused.
    return content, lost
