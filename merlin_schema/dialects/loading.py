"""Loading a schema."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from merlin_schema.dialects.dialect import DIALECTS
from merlin_schema.errors import SchemaError, SchemaWarning
from merlin_schema.model.origin import Origin
from merlin_schema.model.schema import Schema
from merlin_schema.report import Finding
from merlin_schema.stores import small_files
from merlin_schema.text import without_credentials

_MOST_WARNINGS = 5


def load(
    path: small_files.PathOrUrl,
    storage_options: Mapping[str, Any] | None = None,
    *,
    table_name: str | None = None,
    sql_dialect: str | None = None,
) -> Schema:
    """Return the schema in a file, or the one that is stored with a dataset.

    The file's content decides its encoding and its dialect. A `SchemaWarning` names what is
    dropped, such as an unknown field of a `tfmd` file.

    Args:
        path: A file or a dataset's folder, as a path or any fsspec URL.
        storage_options: Passed to the file system, such as an S3 endpoint and its keys.
        table_name: The table to read, if an ODCS, JSON Schema or SQL file has several.
        sql_dialect: The dialect of a SQL file that does not name its own, such as `postgres`.

    Raises:
        FileNotFoundError: There is no such file, or the folder has no schema.
        SchemaError: The file does not parse, or says what no schema can hold.
    """
    content, name = small_files.read(path, storage_options)
    schema, dropped = read(content, name, table_name=table_name, sql_dialect=sql_dialect)
    warn_of(dropped)
    return schema


def loads(
    content: bytes | str,
    name: str = "",
    *,
    table_name: str | None = None,
    sql_dialect: str | None = None,
) -> Schema:
    """Return the schema in a file's content, as `load` does. Findings call the file `name`."""
    content = content.encode() if isinstance(content, str) else content
    schema, dropped = read(content, name, table_name=table_name, sql_dialect=sql_dialect)
    warn_of(dropped)
    return schema


def read(content: bytes, name: str, **options: str | None) -> tuple[Schema, list[Finding]]:
    """Return the schema from the first dialect that can read the file, and what it dropped.

    If none can, raise the error of the last one that took the file for its own.
    """
    errors, tried = [], []
    for dialect_name, dialect in DIALECTS.items():
        if dialect.read in tried:  # Dialects may share a reader.
            continue
        tried.append(dialect.read)
        try:
            found = dialect.read(content, name, **given(options))
        except SchemaError as error:
            errors.append(error)
            continue
        if found is None:
            continue
        schema, lost = found
        unknown = [f for f in schema.origin.findings if f.rule == "schema.unknown_field"]
        if dialect_name not in DIALECTS.builtin:  # A plug-in cannot make an `Origin`.
            origin = Origin(without_credentials(name), dialect=dialect_name, findings=tuple(lost))
            schema = schema.with_facts(origin=origin)
        return schema, [*unknown, *lost]
    raise errors[-1]


def given(options: Mapping[str, str | None]) -> dict[str, str]:
    """Return the options that a dialect is passed."""
    return {name: value for name, value in options.items() if value is not None}


def warn_of(dropped: Sequence[Finding]) -> None:
    """Issue one `SchemaWarning` for these findings, at the line that called the public function."""
    lines = []
    for finding in dropped[:_MOST_WARNINGS]:
        place = f"{finding.location}: " if finding.location else ""
        lines.append(place + finding.message + (f" ({finding.help})" if finding.help else ""))
    if len(dropped) > len(lines):
        lines.append(f"and {len(dropped) - len(lines):,} more")
    if lines:
        warnings.warn("\n".join(lines), SchemaWarning, stacklevel=3)
