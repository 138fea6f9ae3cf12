"""The data files that paths, folders, globs and URLs name."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from merlin_io.discovery.commits import Commit
from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.file_lists import FileList, file_lists, is_ours, spark_sink
from merlin_io.discovery.listing import Entry, Parts, list_level
from merlin_io.discovery.location import Location, PathLike, locate
from merlin_io.discovery.patterns import split_glob
from merlin_io.discovery.side_files import (
    is_companion,
    is_other_table,
    is_parquet,
    is_workflow_file,
    without_notes,
)
from merlin_io.discovery.snapshot import Snapshot, take_snapshot
from merlin_io.discovery.table_formats import SPARK_SINK, Table, TableFinder, spellings
from merlin_schema.text import printable

_Found = list[tuple[DataFile, Entry]]

_DIGITS = re.compile("([0-9]+)")
_NAMES_SHOWN = 8


def find_files(
    paths: PathLike | Iterable[PathLike], storage_options: Mapping[str, Any] | None = None
) -> list[DataFile]:
    """Return the data files that `paths` name, each once.

    Each path may be a file, a folder, a glob or an fsspec URL. Its files come in natural order
    (`part_2` before `part_10`). Folders and globs leave out side files, such as `_SUCCESS`, and
    parts that their engine has not committed; docs/folders.md has the rules. A file that is named
    outright is taken, unless a table's log speaks against it. A write of ours that was committed
    but not finished is seen as finished.

    Raises:
        FileNotFoundError: A path is missing, has no data file, or has lost a committed one.
        OSError: A folder cannot be listed.
        ValueError: A path leads into a table such as Delta Lake's, a file is a pipe, or a
            manifest is damaged or too new.
        ImportError: The package for a URL's protocol is not installed.
    """
    options = storage_options or {}
    files: list[DataFile] = []
    seen: set[tuple[int, str]] = set()
    known: dict[str, Commit] = {}
    tables = TableFinder()
    for path in [paths] if isinstance(paths, str | bytes | os.PathLike) else paths:
        location = locate(path, options)
        found, store = _find(location, known, tables), id(location.filesystem)
        files += [file for file, target in found if (store, target) not in seen]
        seen.update((store, target) for _, target in found)
    if not files:
        raise FileNotFoundError("no paths were given")
    return files


def _find(
    location: Location, known: dict[str, Commit], tables: TableFinder
) -> list[tuple[DataFile, str]]:
    """Return the files of one argument, each with its path once links are resolved."""
    root = location
    try:
        with location.scrubbing():
            root, pattern = split_glob(location)
        snapshot = take_snapshot(root, pattern, known)
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(f"{location.name} does not exist{_surroundings(root)}") from None
    found = data_files(snapshot)
    if sinks := _sinks(snapshot, found, tables):
        # The logs are read now. A stream that still runs may have finished files since the listing.
        found = data_files(snapshot := take_snapshot(root, pattern, known))
        sinks = _sinks(snapshot, found, tables)
    if found := _committed(snapshot, found, sinks):
        _refuse_dead_files(snapshot, found, tables)
        _notice_departures(snapshot)
        return _without_strangers(snapshot, found)
    content = _content(root, snapshot.entries)
    raise FileNotFoundError(f"found no data files in {location.name}; {content}")


def data_files(snapshot: Snapshot) -> list[tuple[DataFile, Entry]]:
    """Return all that may be data in the listing of one folder, in natural order."""
    pattern, entries = snapshot.pattern, snapshot.entries
    chosen = [
        entry
        for entry in entries
        if entry.kind != "folder"
        and pattern.matches(entry.parts)
        and not (entry.parts and is_companion(entry.parts[-1]))
    ]
    listed = {entry.parts for entry in entries}
    chosen = [entry for entry in chosen if not is_workflow_file(entry.parts, listed)] or (
        chosen if pattern.segments else []  # A glob may well ask for just the vocabularies.
    )
    chosen.sort(key=lambda entry: _natural_order(entry.parts))
    direct = {entry.target for entry in chosen if not entry.linked}
    files: dict[object, DataFile] = {}
    origins = {}
    for entry in chosen:
        if entry.linked and entry.target in direct:
            continue
        file = snapshot.file(entry)
        if entry.kind == "device":
            raise ValueError(f"{file.name} is a pipe or a device; save its content to a file")
        # Links in two partitions to one file stand for different rows.
        files.setdefault((entry.target, file.partition), file)
        origins[file.path] = entry
    return [(file, origins[file.path]) for file in without_notes(list(files.values()))]


def _sinks(snapshot: Snapshot, found: _Found, tables: TableFinder) -> list[FileList]:
    """Return the logs of the streaming sinks that a folder or glob reaches. Refuse other tables."""
    files = [entry.parts for _, entry in found if entry.parts]
    reached: list[tuple[Table, Parts, Parts]] = [
        (table, at, ())
        for at, table in tables.below(snapshot.root, snapshot.entries).items()
        if snapshot.pattern.may_match_below(at)
    ]
    samples = {_kind_of(snapshot, parts): parts for parts in files}
    for root in () if any(not at for _, at, _ in reached) else snapshot.spellings:
        for parts in samples.values():
            if (table := tables.enclosing(root, parts)) and not _is_aside(snapshot, parts, table):
                reached.append((table, (), table.path_to(root)))
                break
    for table, _, _ in reached:
        if table.format is not SPARK_SINK:
            raise table.refusal()
    return [spark_sink(snapshot, files, *sink) for sink in reached]


def _kind_of(snapshot: Snapshot, parts: Parts) -> tuple[object, ...]:
    """Return what files have in common if one will do for all, in looking for a table above."""
    folders = ("=" in name for name in parts[:-1])
    return os.path.splitext(parts[-1])[1], is_ours(snapshot, parts), *folders


def _is_aside(snapshot: Snapshot, parts: Parts, table: Table) -> bool:
    """Return whether a file is ours, and not the table's: early releases wrote into tables."""
    if not is_ours(snapshot, parts):
        return False
    folder = next(commit.folder for commit in snapshot.commits_over(parts) if commit.manifest)
    # A table that was converted from a dataset of ours has the same folder, and its files.
    return table.format is SPARK_SINK or any(map(table.path_to, spellings(folder)))


def _committed(snapshot: Snapshot, found: _Found, sinks: list[FileList]) -> _Found:
    """Drop the files that their engine would not read, and refuse a table that lacks some."""
    files = {entry.parts: file for file, entry in found}
    present = {entry.parts for entry in snapshot.entries}
    side_files = set[Parts]()
    for listed in (*sinks, *file_lists(snapshot, dict(files))):
        lost = [
            snapshot.place(parts).name
            for parts in sorted(set(listed.required) - present)
            if snapshot.pattern.matches(parts) and not snapshot.has_manifest_over(parts)
        ]
        if lost:
            raise FileNotFoundError(
                f"files that are in {listed.name} are missing: {_some(lost)}; restore them, or "
                "remove that list to use the files as they lie"
            )
        if left := [files.pop(p).name for p in sorted(listed.leftovers) if p in files]:
            warnings.warn(
                f"not read, for not being in {listed.name}: {_some(left)}; {listed.advice}",
                stacklevel=2,
            )
        side_files.update(listed.side_files)
    # A glob may well ask for just the side files.
    kept = files.keys() - side_files or (files.keys() if snapshot.pattern.segments else set())
    return [(file, entry) for file, entry in found if entry.parts in kept]


def _refuse_dead_files(snapshot: Snapshot, found: _Found, tables: TableFinder) -> None:
    """Take a file that is named or linked outright only if its table holds all of its rows."""
    for parts in (entry.parts for _, entry in found if entry.linked or not entry.parts):
        for place in spellings(snapshot.place(parts)) if parts else snapshot.spellings:
            if (table := tables.enclosing(place)) and not _is_aside(snapshot, parts, table):
                table.refuse_unless_live(place)


def _without_strangers(
    snapshot: Snapshot, found: list[tuple[DataFile, Entry]]
) -> list[tuple[DataFile, str]]:
    """Drop what lies in a folder that we wrote, and is no table: a model, say."""
    kept, unknown = [], []
    for file, entry in found:
        commit = next((c for c in snapshot.commits_over(entry.parts) if c.manifest), None)
        with snapshot.root.scrubbing():
            is_data = not (commit and entry.parts) or is_other_table(file) or is_parquet(file)
        if is_data:
            kept.append((file, entry.target))
        elif commit and commit.manifest:
            path = file.path[len(commit.folder.child("").path) :]
            unknown += [] if path in commit.manifest.others else [file.name]
    if not kept:
        raise FileNotFoundError(f"found no data files among {_some(f.name for f, _ in found)}")
    if unknown:
        warnings.warn(f"not read, for not being Parquet: {_some(unknown)}", stacklevel=2)
    return kept


def _notice_departures(snapshot: Snapshot) -> None:
    for commit in filter(None, [*snapshot.commits.values(), snapshot.above]):
        if paths := snapshot.departures(commit):
            warnings.warn(
                f"{commit.folder.name} is read as it is now, but files that were written there "
                f"have been removed or changed since: {_some(paths)}",
                stacklevel=2,
            )


def _some(names: Iterable[str]) -> str:
    listed = [printable(name) for name in names]
    more = len(listed) - _NAMES_SHOWN
    return ", ".join(listed[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _natural_order(parts: Parts) -> list[tuple[list[str | int], str]]:
    return [
        ([int(run) if i % 2 else run for i, run in enumerate(_DIGITS.split(part))], part)
        for part in parts
    ]


def _surroundings(missing: Location) -> str:
    """Describe the nearest folder above `missing` that exists."""
    place = missing
    while "http" not in place.protocols and place.parent.path not in ("", place.path):
        place = place.parent
        try:
            with place.scrubbing():
                return f"; {_content(place, list_level(place))}"
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValueError):
            break
    return ""


def _content(folder: Location, entries: list[Entry]) -> str:
    if entries and not entries[0].parts:
        return f"{folder.name} is a file"
    top = sorted((e for e in entries if len(e.parts) == 1), key=lambda e: _natural_order(e.parts))
    names = _some(e.parts[0] + "/" * (e.kind == "folder") for e in top)
    name = folder.path if folder.name == "." else folder.name
    return f"{name} holds {names}" if names else f"{name} is empty"
