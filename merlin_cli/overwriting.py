"""Writing a schema or a profile without losing what a person wrote."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from merlin_cli.inputs import InputError, SchemaFile, reason_for
from merlin_cli.status import UsageError
from merlin_schema import Report, Schema
from merlin_schema.charsets import decode
from merlin_schema.dialects import saving
from merlin_schema.stores import small_files
from merlin_schema.stores.small_files import Options

_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|(#.*)""")
_EDITOR_HINTS = ("# proto-file:", "# proto-message:")


def spare_comments(path: str, storage_options: Options) -> None:
    """Raise `UsageError` if writing here would replace a file that has comments."""
    if has_comments(_old_content(path, storage_options)):
        raise UsageError(
            f"{path} has comments, which would be lost; choose another name, or pass --force"
        )


def spare_file(path: str, storage_options: Options, unless_it_holds: Schema | None = None) -> None:
    """Raise `UsageError` if writing here would replace a file that is not empty."""
    if not (content := _old_content(path, storage_options)):
        return
    with suppress(InputError):
        if unless_it_holds is not None and SchemaFile(content, path).parse() == unless_it_holds:
            return
    raise UsageError(f"{path} exists; choose another name, or pass --force to replace it")


def lost_comments(source: SchemaFile) -> list[str]:
    """Return a sentence if a schema that is written anew came from a file with comments."""
    lost = f"The comments in {source.path} were not carried over."
    return [lost] if has_comments(source.content) else []


def write_schema(schema: Schema, path: str, dialect: str, storage_options: Options) -> Report:
    """Save a schema and report the facts that its dialect loses, or raise `UsageError`."""
    with writing(path):
        return Report(warnings=tuple(saving.write(schema, path, dialect, storage_options)))


@contextmanager
def writing(path: str) -> Iterator[None]:
    """Turn a failure to write a file at this path into a `UsageError`."""
    if not path or (os.path.exists(path) and not os.path.isfile(path)):
        raise UsageError(f"cannot write {path or 'an empty path'}: it is not a file")
    try:
        yield
    except (OSError, ValueError, ImportError) as error:
        raise UsageError(f"cannot write {path}: {reason_for(error)}") from None


def _old_content(path: str, storage_options: Options) -> bytes:
    with writing(path):
        try:
            return small_files.read(path, storage_options)[0]
        except FileNotFoundError:
            return b""


def has_comments(content: bytes) -> bool:
    """Return whether a schema file has comments that a person wrote."""
    text = decode(content, "replace")
    binary = re.search(r"[\x00-\x08]", text)
    comments = (match[1] for match in _STRING_OR_COMMENT.finditer(text) if match[1])
    return not binary and any(not comment.startswith(_EDITOR_HINTS) for comment in comments)
