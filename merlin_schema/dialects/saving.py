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
    *,
    sql_dialect: str | None = None,
) -> None:
    """Write a schema to a file, and make its folder if need be. A failure leaves the old file.

    A `SchemaWarning` names the facts that the dialect cannot hold.

    Args:
        schema: What to write.
        path: A path or any fsspec URL. Its suffix picks the encoding: `.pbtxt`, `.json` or `.pb`;
            `.yaml` for ODCS, and `.sql` for SQL.
        dialect: `native`, `tfmd` for Merlin and TFX to read, `odcs`, `json-schema`, `sql`, or a
            plug-in's. By default the dialect that the schema was loaded in, or `native` for a new
            one. If that dialect lacks the suffix, it is the first of these that has it.
        storage_options: Passed to the file system, such as an S3 endpoint and its keys.
        sql_dialect: For `sql`, a dialect such as `postgres`; by default `duckdb`.

    Raises:
        SchemaError: `load` would refuse the file, as when it passes a limit.
    """
    require_schema(schema, "the first argument")
    path = os.fsdecode(path)
    dialect = dialect_for(schema, path) if dialect is None else dialect
    loading.warn_of(write(schema, path, dialect, storage_options, sql_dialect))


def dumps(
    schema: Schema, encoding: str, dialect: str | None = None, *, sql_dialect: str | None = None
) -> bytes:
    """Return what `save` writes, in the encoding `text`, `json`, `binary`, `yaml` or `sql`.

    An encoding also goes by its suffix, as in `pbtxt`.
    """
    require_schema(schema, "the first argument")
    dialect = dialect_with(schema, encoding) if dialect is None else dialect
    encodings = DIALECTS[dialect].encodings
    known = encodings.get(f".{encoding.removeprefix('.')}", encoding)
    if known not in encodings.values():
        raise ValueError(
            f"the encoding is {one_of(map(repr, encodings.values()))}, not {encoding!r}"
        )
    content, lost = _encode(schema, known, dialect, "", sql_dialect)
    loading.warn_of(lost)
    return content


def write(
    schema: Schema,
    path: str,
    dialect: str,
    storage_options: small_files.Options,
    sql_dialect: str | None = None,
) -> Sequence[Finding]:
    """Save a schema, and return a finding for each fact that the file does not hold."""
    encoding = encoding_of(path, dialect)
    content, lost = _encode(schema, encoding, dialect, without_credentials(path), sql_dialect)
    small_files.write(path, content, storage_options)
    return lost


def dialect_for(schema: Schema, path: str) -> str:
    """Return the dialect in which to save a schema when none is named."""
    return dialect_with(schema, _suffix(path))


def dialect_with(schema: Schema, encoding: str) -> str:
    """Return the schema's own dialect, unless only another has this encoding or suffix."""
    own = schema.origin.dialect
    for name in (own, *DIALECTS.builtin):
        encodings = DIALECTS[name].encodings
        if f".{encoding.removeprefix('.')}" in encodings or encoding in encodings.values():
            return name
    return own


def encoding_of(path: str, dialect: str) -> str:
    """Return the encoding that a path's suffix picks in a dialect, or raise `ValueError`."""
    suffix, encodings = _suffix(path), DIALECTS[dialect].encodings
    if suffix in encodings:
        return encodings[suffix]
    advice = f"end it in {one_of(encodings)}"
    raise ValueError(f"cannot tell the encoding of {without_credentials(path)!r}: {advice}")


def _suffix(path: str) -> str:
    return posixpath.splitext(split_chain(without_credentials(path))[0])[1].lower()


def _encode(
    schema: Schema, encoding: str, dialect: str, name: str, sql_dialect: str | None
) -> tuple[bytes, Sequence[Finding]]:
    options = loading.given({"sql_dialect": sql_dialect})
    content, lost = DIALECTS[dialect].write(schema, encoding, **options)
    loading.read(content, name)  # Never replace a good file with one that would be refused.
    return content, lost
