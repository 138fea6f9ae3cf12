"""Digests of all that a stored result depends on. If one changes, the file is read again."""

import hashlib
import os
import time
import warnings
import zoneinfo
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distributions, entry_points
from pathlib import Path

import pyarrow as pa

import merlin_schema
from merlin_io.discovery.data_file import DataFile
from merlin_io.execute.executor import map_on_threads
from merlin_io.formats.hive import folder_values
from merlin_io.formats.registry import FORMATS
from merlin_io.scan.files import FileFragment, ListedFile
from merlin_io.scan.logged_files import DeleteMask, LoggedFile
from merlin_io.sources import FileSource, Source
from merlin_io.tables.files import Files

_LIBRARIES = ("merlin-schema", "fastavro", "numpy", "sqlglot", "tzdata")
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
    options = files.engine, files.text, files.part_size, files.columns
    return digest(_code_version(), options)


def fragment_versions(
    files: Files, fragments: Sequence[FileFragment | ListedFile]
) -> list[str | None]:
    """Return each fragment's digest as it is now, or None where a change could go unnoticed."""
    listed = list(dict.fromkeys(fragment.file for fragment in fragments))
    if unmarked := [file.name for file in listed if not (file.entry or _mark(file))]:
        message = f"the store of {unmarked[0]} gives no ETag or time, so no state is kept for it"
        warnings.warn(message, stacklevel=2)
    if any(file.filesystem for file in listed):
        found = map_on_threads(_file_version, listed, _ASKED_AT_ONCE)
    else:
        found = map(_file_version, listed)
    versions, row_filter = dict(zip(listed, found, strict=True)), digest(files.row_filter)
    return [
        versions[f.file] and digest(versions[f.file], _how_read(f, row_filter)) for f in fragments
    ]


def _how_read(fragment: FileFragment | ListedFile, row_filter: str) -> object:
    """Return what the filter and the other files decide: its types, and which rows count."""
    if isinstance(fragment, LoggedFile):  # All its live rows count, in the log's types.
        return None
    if isinstance(fragment, ListedFile):
        types = fragment.folder_types
        keys = (key for key, _ in folder_values(fragment.file, types) if key in types)
        return row_filter, [(key, types[key].dtype) for key in keys]
    # If the filter only picks whole splits, another filter that picks them gives the same rows.
    tests_rows = not isinstance(fragment.mask, DeleteMask | None)
    rows = fragment.splits, tests_rows and (row_filter, fragment.mask)
    return fragment.arrow_schema.serialize().to_pybytes(), fragment.reader.decimal_mark, rows


def _file_version(file: DataFile) -> str | None:
    try:
        file.refuse_if_replaced()  # It may have been listed long ago.
        status = None if file.filesystem else os.stat(file.path)
    except OSError:
        return None
    # No program can set back a file's ctime, as `cp -p` and rsync do with its mtime.
    mark = repr(status.st_ctime_ns / 1e9) if status else _mark(file)
    if not (mark or file.entry) or _is_current_second(mark):
        return None
    url = file.filesystem and file.name  # The path lacks a server's name, and the root of `dir::`.
    place = url, file.path, file.partition, file.outer_partition
    local = status and (status.st_ino, status.st_ctime_ns)
    logged = file.entry and (file.entry.version, file.entry.rows)
    return digest(place, file.size, file.version, file.notices, local, logged)


def _mark(file: DataFile) -> str:
    return (file.version or "").partition(" ")[2] if file.filesystem else "local"


def _is_current_second(mark: str) -> bool:
    """Return whether it is a time in whole seconds, which a rewrite just now would get too."""
    seconds = mark.removesuffix(".0")
    return seconds.isdecimal() and abs(time.time() - float(seconds)) <= _CLOCK_STEP_SECONDS


@cache
def _code_version() -> str:
    """Checkouts and installs from git share a version number, so our source counts too."""
    ours = hashlib.sha256()
    for package in (Path(merlin_schema.__file__).parent, Path(__file__).parents[1]):
        for path in sorted(package.rglob("*.py")):
            ours.update(path.read_bytes())
    libraries = [found.version for name in _LIBRARIES for found in distributions(name=name)]
    plugins = {(p.value, p.dist and p.dist.version) for p in entry_points(group=FORMATS.group)}
    zones = (Path(folder, name) for folder in zoneinfo.TZPATH for name in ("tzdata.zi", "+VERSION"))
    zone_rules = [path.read_bytes() for path in zones if path.is_file()]
    return digest(ours.digest(), pa.__version__, libraries, sorted(plugins), zone_rules)
