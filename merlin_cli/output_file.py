"""The file of `--output`. A report never overwrites a table or a schema."""

import errno
import glob
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from merlin_cli.inputs import InputError, SchemaInput
from merlin_cli.outcome import UsageError
from merlin_schema.stores import small_files

_SCHEMAS_AND_PROFILES = (".pb", ".pbtxt")
_TABLES = (".arrow", ".avro", ".csv", ".feather", ".jsonl", ".orc", ".parquet", ".pq", ".tsv")
_JSON_REPORT = b'{\n  "ok": '  # It may lie beside the data, where readers pass over it.
_HEAD_BYTES = 4096
_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


def check_output(output: str, inputs: Iterable[str], is_schema: bool) -> None:
    """Raise `UsageError` unless a result may go here. One that `is_schema` may replace a schema."""
    if "://" in output:
        raise UsageError(f"--output takes a local file, not the URL {output}")
    if os.path.isdir(output) or not os.path.isdir(os.path.dirname(output) or "."):
        reason = "it is a folder" if os.path.isdir(output) else "its folder does not exist"
        raise UsageError(f"cannot write to {output}: {reason}")
    if any(_is_part_of(path, output) for path in inputs):
        raise UsageError(f"--output would overwrite {output}, which this command uses")
    if output.lower().endswith(_SCHEMAS_AND_PROFILES + _TABLES):
        raise UsageError(
            f"--output is for the report, and {output} is no name for one; "
            "to save what infer, profile or sample makes, use -o"
        )
    if os.path.isfile(output) and (held := _protected_content(output, is_schema)):
        raise UsageError(f"--output is for the report, and would overwrite {held} in {output}")


def write_output(output: str, content: bytes) -> None:
    """Write a result, so that a failure leaves the earlier one whole wherever that can be done."""
    if _is_replaceable(output):
        try:
            return small_files.write(os.path.abspath(output), content, None)
        except OSError as error:  # The file may be writable in a folder that is not, or a mount.
            if error.errno not in _CANNOT_REPLACE:
                raise
    Path(output).write_bytes(content)
    return None


def _is_replaceable(output: str) -> bool:
    """Return False for a pipe, a device, a read-only file, and an open file such as /dev/stdout."""
    if not os.path.exists(output):
        return True
    is_open = os.path.realpath(os.path.dirname(output)) == os.path.realpath("/dev/fd")
    for descriptor in (1, 2):
        with suppress(OSError):
            is_open |= os.path.samestat(os.stat(output), os.fstat(descriptor))
    return os.path.isfile(output) and os.access(output, os.W_OK) and not is_open


def _is_part_of(path: str, output: str) -> bool:
    """Return whether an input is this file, or a folder or a glob that holds it."""
    if not os.path.isfile(output):
        return os.path.abspath(path) == os.path.abspath(output)
    place = Path(output).resolve()
    for found in map(Path, [path] if os.path.exists(path) else glob.glob(path, recursive=True)):
        if found.is_file() and found.samefile(place):
            return True
        if place.is_relative_to(found.resolve()) and not _head(output).startswith(_JSON_REPORT):
            return True
    return False


def _protected_content(path: str, is_schema: bool) -> str | None:
    with suppress(InputError):
        if not is_schema and len(SchemaInput.read(path, None).parse()):
            return "the schema"
    head = _head(path)
    # A shell of Windows saves what it is sent as UTF-16.
    return "binary data" if b"\0" in head and not head.startswith(b"\xff\xfe") else None


def _head(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(_HEAD_BYTES)
    except OSError:  # Writing will say what is wrong.
        return b""
