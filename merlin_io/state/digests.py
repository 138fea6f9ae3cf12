"""Digests of all that a stored result depends on. If one changes, the file is read again."""

import hashlib
import os
import time
import warnings
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.execute.executor import map_on_threads
from merlin_io.scan.files import FileFragment, ListedFile
from merlin_io.sources import FileSource, Source
from merlin_io.tables.files import Files

_ASKED_AT_ONCE = 32
_CLOCK_STEP_SECONDS = 2  # The coarsest that a store's times of change are known to be.


def digest(*parts: object) -> str:
    """Return a digest of values whose `repr` says all about them."""
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()


def files_of(source: Source) -> Files:
    """Return a source's files, or raise if it has none."""
    if not isinstance(source, FileSource):
        raise ValueError("state keeps each file's result, so it needs a dataset of files")
    return source.files


def reading_version(files: Files) -> str:
    """Return the digest of the code and the options that turn the files' bytes into rows."""
    options = files.engine, files.text, files.part_size, files.columns, files.row_filter
    return digest(_code_version(), pa.__version__, options)


def file_versions(files: Sequence[DataFile]) -> list[str | None]:
    """Return each file's digest as it is now, or None where a change could go unnoticed."""
    if not any(file.filesystem for file in files):
        return list(map(_file_version, files))
    if unmarked := [file.name for file in files if not (file.entry or _mark(file))]:
        message = f"the store of {unmarked[0]} gives no ETag or time, so no state is kept for it"
        warnings.warn(message, stacklevel=2)
    return list(map_on_threads(_file_version, files, _ASKED_AT_ONCE))


def fragment_versions(fragments: Sequence[FileFragment | ListedFile]) -> list[str | None]:
    """Return each fragment's digest. An opened one has types that the other files had a say in."""
    files = list(dict.fromkeys(fragment.file for fragment in fragments))
    of_file = dict(zip(files, file_versions(files), strict=True))
    return [of_file[f.file] and digest(of_file[f.file], _as_opened(f)) for f in fragments]


def _as_opened(fragment: FileFragment | ListedFile) -> object:
    if isinstance(fragment, ListedFile):
        return None
    types = fragment.arrow_schema.serialize().to_pybytes()
    return types, fragment.splits, fragment.reader.decimal_mark, fragment.mask


def _file_version(file: DataFile) -> str | None:
    try:
        file.refuse_if_replaced()  # It may have been listed long ago.
        status = None if file.filesystem else os.stat(file.path)
    except OSError:
        return None
    # No program can set back a file's ctime, as `cp -p` and rsync do with its mtime.
    mark = repr(status.st_ctime_ns / 1e9) if status else _mark(file)
    if not (mark or file.entry) or _may_recur(mark):
        return None
    place = sorted(file.protocols), file.path, file.partition, file.outer_partition
    local = status and (status.st_ino, status.st_ctime_ns)
    return digest(place, file.size, file.version, local, file.entry and file.entry.version)


def _mark(file: DataFile) -> str:
    return (file.version or "").partition(" ")[2] if file.filesystem else "local"


def _may_recur(mark: str) -> bool:
    """Return whether it is a time in whole seconds, which a rewrite just now would get too."""
    seconds = mark.removesuffix(".0")
    return seconds.isdecimal() and abs(time.time() - float(seconds)) <= _CLOCK_STEP_SECONDS


@cache
def _code_version() -> str:
    """Installs from git share a version number, so their files' hashes count too."""
    installed = distribution("merlin-schema")
    record = (installed.read_text("RECORD") or "").splitlines()
    sources = sorted(line for line in record if line.startswith("merlin_") and ".py," in line)
    return digest(installed.version, sources)
