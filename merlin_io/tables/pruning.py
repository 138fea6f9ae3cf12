"""Ruling out files for a filter without opening them: by a table's log, or by their folders."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pyarrow as pa

from merlin_io.execute.executor import map_on_threads
from merlin_io.formats.hive import PartitionColumns, folder_values
from merlin_io.formats.reader import Split, UnreadableFileError
from merlin_io.scan.files import FileFragment, ListedFile
from merlin_io.scan.logged_files import LoggedFile
from merlin_io.tables.filters import FilterMask, RowFilter

_OPENED_AT_ONCE = 16
_ALL, _SOME, _NONE = "all", "some", "none"  # Which of a file's rows may pass.


def pruned(
    listed: Sequence[ListedFile],
    headers: Sequence[ListedFile],
    row_filter: RowFilter,
    trust_statistics: bool,
) -> tuple[list[ListedFile], set[int]]:
    """Return the files in which a row may pass, and the new indices of those in which all do.

    One file is always left, to give the columns. `headers` are the same files, to be opened
    without typing text from all its rows.
    """
    logged = [file for file in listed if isinstance(file, LoggedFile)]
    if len(logged) == len(listed):
        passing = _by_logs(logged, row_filter, trust_statistics)
    elif row_filter.where:
        passing = _by_folders(headers, row_filter, trust_statistics)
    else:  # With `filters` alone, every file has a say in the columns and types.
        return list(listed), set()
    kept = [pair for pair in zip(listed, passing, strict=True) if pair[1] != _NONE]
    files = [replace(file, index=at) for at, (file, _) in enumerate(kept)]
    return files or [listed[0]], {at for at, (_, rows) in enumerate(kept) if rows == _ALL}


def without_ruled_out(
    files: list[FileFragment | ListedFile], row_filter: RowFilter
) -> list[FileFragment | ListedFile]:
    """Leave out the files that did not open, if their folders rule them out."""
    opened = [file for file in files if isinstance(file, FileFragment) and not file.is_empty]
    if not opened or not any(isinstance(f, ListedFile) and _has_folders(f) for f in files):
        return files
    mask = row_filter.mask_for(opened)
    # Where the other files hold a column themselves, a folder's text need not be its value.
    stored = pa.schema({n: pa.null() for file in opened for n in file.stored(mask.columns)})
    return [
        file
        for file in files
        if isinstance(file, FileFragment)
        or mask.possible_in(PartitionColumns(file.file, stored, file.folder_types))
    ]


def _has_folders(listed: ListedFile) -> bool:
    return bool(listed.file.partition or listed.file.outer_partition)


def _by_logs(listed: Sequence[LoggedFile], row_filter: RowFilter, trust: bool) -> list[str]:
    tables = {file.entry.log: file for file in listed}
    mask = row_filter.mask_for([file.from_log() for file in tables.values()])

    def alike(file: LoggedFile) -> object:
        """A filter on partition columns alone treats all the files of a partition the same."""
        entry = file.entry
        if not entry.rows or not entry.partition.keys() >= set(mask.columns):
            return file.index
        return entry.log, repr([entry.partition[name] for name in mask.columns])

    keys = list(map(alike, listed))
    samples = dict(zip(keys, listed, strict=True))
    passing = {key: _by_log(file, mask, trust) for key, file in samples.items()}
    return [passing[key] for key in keys]


def _by_log(listed: LoggedFile, mask: FilterMask, trust: bool) -> str:
    whole = listed.from_log()
    constant = [name for name in mask.columns if name in listed.entry.partition]
    left = mask.applied_to(whole, trust, next(whole.reader.read(constant, [Split(rows=1)])))
    if not left or not left.splits:
        return _NONE
    return _ALL if left.mask is whole.mask else _SOME


def _by_folders(listed: Sequence[ListedFile], row_filter: RowFilter, trust: bool) -> list[str]:
    """A column in a file wins over its folder's. With `trust`, the last file speaks for all."""
    last, places = listed[-1], [(f.file.outer_partition, f.file.partition) for f in listed]
    one_in_each = dict(zip(places, (each.file for each in listed), strict=True))
    pairs = (folder_values(file, last.folder_types) for file in one_in_each.values())
    keys = {key for each in pairs for key, _ in each if key in row_filter.columns}
    possible = set(places)
    # If that file does not suit the filter, opening them all will settle it.
    with suppress(UnreadableFileError, OSError, ValueError):
        if keys and not (sample := last.open()).is_empty:
            alike = {}
            for place, file in one_in_each.items():
                folders = PartitionColumns(file, sample.reader.arrow_schema, last.folder_types)
                alike[place] = replace(sample, folders=folders, arrow_schema=folders.arrow_schema)
            mask = row_filter.mask_for(list(alike.values()))
            possible = {place for place, file in alike.items() if mask.possible_in(file.folders)}
    ruled_out = [file for file, place in zip(listed, places, strict=True) if place not in possible]
    if not trust:
        overrides = list(map_on_threads(partial(_stores_any, keys), ruled_out, _OPENED_AT_ONCE))
        ruled_out = [file for file, own in zip(ruled_out, overrides, strict=True) if not own]
    skipped = {file.index for file in ruled_out}
    return [_NONE if file.index in skipped else _SOME for file in listed]


def _stores_any(columns: set[str], listed: ListedFile) -> bool:
    try:
        return bool(listed.open().stored(list(columns)))
    except (UnreadableFileError, OSError):
        return False
