"""Writing a schema or a profile without losing what a person wrote."""

import argparse
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from merlin_cli import flags
from merlin_cli.inputs import InputError, SchemaInput, reason_for
from merlin_cli.outcome import UsageError
from merlin_schema import Report, Schema
from merlin_schema.charsets import decode
from merlin_schema.dialects import saving
from merlin_schema.dialects.dialect import LOSSLESS
from merlin_schema.stores import small_files
from merlin_schema.stores.small_files import Options
from merlin_schema.text import counted

_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|(#.*)""")
_EDITOR_HINTS = ("# proto-file:", "# proto-message:")


def refuse_overwriting(path: str, storage_options: Options, unless: Schema | None = None) -> None:
    """Raise `UsageError` if a file is here, `unless` it holds that schema and nothing else."""
    with writing(path):
        try:
            content = small_files.read(path, storage_options)[0]
        except FileNotFoundError:
            return
    if unless is not None:
        if has_comments(content):
            raise UsageError(
                f"{path} has comments, which would be lost; choose another name, or pass --force"
            )
        with suppress(InputError):
            old = SchemaInput(content, path).parse()
            if old == unless and old.origin.dialect in LOSSLESS:
                return
    if content:
        raise UsageError(f"{path} exists; choose another name, or pass --force to replace it")


def write_schema(
    schema: Schema,
    path: str,
    dialect: str,
    arguments: argparse.Namespace,
    source: SchemaInput | None,
) -> tuple[Report, list[str]]:
    """Save a schema, or raise `UsageError`. Return the facts that were lost, and a summary."""
    if dialect not in LOSSLESS and arguments.table_name and not schema.name:
        schema = schema.with_facts(name=arguments.table_name)
    sql_dialect = arguments.sql_dialect
    if source and not sql_dialect and schema.origin.dialect == dialect == "sql":
        from merlin_schema.dialects.foreign.sql.engines import named_in

        sql_dialect = named_in(decode(source.content))
    with writing(path):
        options = flags.storage_options(arguments)
        lost = saving.write(schema, path, dialect, options, sql_dialect)
    summary = [f"Wrote {counted(len(schema), 'column')} to {path}, in the {dialect} dialect."]
    if source and has_comments(source.content):
        summary.append(f"The comments in {source.path} were not carried over.")
    return Report(warnings=tuple(lost)), summary


@contextmanager
def writing(path: str) -> Iterator[None]:
    """Turn a failure to write a file at this path into a `UsageError`."""
    if not path or (os.path.exists(path) and not os.path.isfile(path)):
        raise UsageError(f"cannot write {path or 'an empty path'}: it is not a file")
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        raise UsageError(f"cannot write {path}: {reason_for(error)}") from None


def has_comments(content: bytes) -> bool:
    """Return whether a schema file has comments that a person wrote."""
    text = decode(content, "replace")
    binary = re.search(r"[\x00-\x08]", text)
    comments = (match[1] for match in _STRING_OR_COMMENT.finditer(text) if match[1])
    if re.search(r"(?m)^[ \t]*--(?! SQL dialect: |-)", text):
        return not binary
    return not binary and any(not comment.startswith(_EDITOR_HINTS) for comment in comments)
