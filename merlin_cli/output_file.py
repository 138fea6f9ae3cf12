"""The file or URL of `--output`. A report never overwrites a table or a schema."""

import errno
import glob
import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from merlin_cli.inputs import InputError, SchemaInput, reason_for
from merlin_cli.outcome import UsageError
from merlin_schema.stores import small_files
from merlin_schema.stores.small_files import Options

_SCHEMAS_AND_PROFILES = (".pb", ".pbtxt")
_TABLES = (".arrow", ".avro", ".csv", ".feather", ".jsonl", ".orc", ".parquet", ".pq", ".tsv")
_JSON_REPORT = b'{\n  "ok": '  # It may lie beside the data, where readers pass over it.
_HEAD_BYTES = 4096
_CANNOT_REPLACE = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY)


def check_output(output: str, inputs: Iterable[str], is_schema: bool, options: Options) -> None:
    """Raise `UsageError` unless a result may go here. One that `is_schema` may replace a schema."""
    inputs = list(inputs)
    try:
        if "_delta_log" in _absolute(output).split("/"):
            raise OSError("it would damage the log of a Delta Lake table")
        place = _local_path(output, options)
        if place is None:
            is_input = _check_url(output, inputs, options)
        elif os.path.isdir(place) or not os.path.isdir(os.path.dirname(place) or "."):
            raise OSError("it is a folder" if os.path.isdir(place) else "its folder does not exist")
        else:
            is_input = any(_is_part_of(path.removeprefix("file://"), place) for path in inputs)
        if is_input:
            raise UsageError(f"--output would overwrite {output}, which this command uses")
        if output.lower().endswith(_SCHEMAS_AND_PROFILES + _TABLES):
            raise UsageError(
                f"--output is for the report, and {output} is no name for one; "
                "to save what infer, profile or sample makes, use -o"
            )
        if held := _protected_content(output, is_schema, options):
            raise UsageError(f"--output is for the report, and would overwrite {held} in {output}")
    except (OSError, ValueError, ImportError) as error:
        raise UsageError(f"cannot write to {output}: {reason_for(error)}") from None
    if not output.endswith("report.json") and any(is_read_with(output, path) for path in inputs):
        advice = "keep it outside the data, or start its name with _"
        warnings.warn(f"the next run may take {output} for data; {advice}", stacklevel=2)


def is_read_with(path: str, data: str) -> bool:
    """Return whether a path is in the data's folder, and has no name that readers pass over."""
    inner, outer = (f"{_absolute(each).rstrip('/')}/" for each in (path, data))
    below = inner.removeprefix(outer).split("/")
    return inner.startswith(outer) and not any(part.startswith(("_", ".")) for part in below)


def _absolute(path: str) -> str:
    path = path.removeprefix("file://")
    return (
        path if "://" in path else os.path.realpath(os.path.expanduser(path)).replace(os.sep, "/")
    )


def _local_path(output: str, options: Options) -> str | None:
    if "://" not in output:
        return output
    with small_files.opened(output, options) as (remote, path):
        return path if remote.is_local else None


def _check_url(output: str, inputs: Iterable[str], options: Options) -> bool:
    """Refuse a folder. Return whether an input is this file, or a folder or glob that holds it."""
    with small_files.opened(output, options) as (remote, path):
        info = remote.info(path)
        is_folder = output.endswith("/") or (info and remote.is_folder(path, info))
    if is_folder:
        raise OSError("it is a folder")
    urls = [url.rstrip("/") for url in inputs]
    holds = any(output.startswith(f"{url}/") or fnmatchcase(output, url) for url in urls)
    return output in urls or bool(holds and info and not _is_json_report(output, options))


def write_output(output: str, content: bytes, options: Options) -> None:
    """Write a result, so that a failure leaves the earlier one whole wherever that can be done."""
    if "://" in output:
        return small_files.write(output, content, options)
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
        if place.is_relative_to(found.resolve()) and not _is_json_report(output, None):
            return True
    return False


def _is_json_report(path: str, options: Options) -> bool:
    return _head(path, options).startswith(_JSON_REPORT)


def _protected_content(path: str, is_schema: bool, options: Options) -> str | None:
    if not small_files.is_file(path, options):
        return None
    with suppress(InputError):
        if not is_schema and len(SchemaInput.read(path, options).parse()):
            return "the schema"
    head = _head(path, options)
    # A shell of Windows saves what it is sent as UTF-16.
    return "binary data" if b"\0" in head and not head.startswith(b"\xff\xfe") else None


def _head(path: str, options: Options) -> bytes:
    try:
        return small_files.content_of(path, options, _HEAD_BYTES) or b""
    except OSError:  # Writing will say what is wrong.
        return b""
