"""The data files that paths, folders, globs and URLs name."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from merlin_io.locating.commits import Commit
from merlin_io.locating.companions import (
    is_companion,
    is_other_table,
    is_parquet,
    is_workflow_file,
    without_notes,
)
from merlin_io.locating.data_file import DataFile
from merlin_io.locating.listing import Entry, Parts, list_level
from merlin_io.locating.location import Location, locate
from merlin_io.locating.merlin_folders import unlisted_files
from merlin_io.locating.patterns import Pattern, split_glob
from merlin_io.locating.snapshot import Snapshot, take_snapshot
from merlin_schema.text import printable

PathLike = str | os.PathLike[str]

_DIGITS = re.compile("([0-9]+)")
_NAMES_SHOWN = 8


def find_files(
    paths: PathLike | Iterable[PathLike], storage_options: Mapping[str, Any] | None = None
) -> list[DataFile]:
    """Return the data files that `paths` name, each once.

    Each path may be a file, a folder, a glob or an fsspec URL. Its files come in natural order
    (`part_2` before `part_10`). Folders and globs leave out markers such as `_SUCCESS`, schema
    files, documents and NVTabular's workflows; a file that is named outright is always taken. A
    write that was committed but not finished is seen as finished.

    Raises:
        FileNotFoundError: A path is missing, or has no data file.
        OSError: A folder cannot be listed.
        ValueError: A folder is a Delta Lake, Iceberg or Hudi table, a file is a pipe, or a
            manifest is damaged or too new.
        ImportError: The package for a URL's protocol is not installed.
    """
    options = storage_options or {}
    files: list[DataFile] = []
    seen: set[tuple[int, str]] = set()
    known: dict[str, Commit] = {}
    for path in [paths] if isinstance(paths, str | bytes | os.PathLike) else paths:
        location = locate(path, options)
        found, store = _find(location, known), id(location.filesystem)
        files += [file for file, target in found if (store, target) not in seen]
        seen.update((store, target) for _, target in found)
    if not files:
        raise FileNotFoundError("no paths were given")
    return files


def _find(location: Location, known: dict[str, Commit]) -> list[tuple[DataFile, str]]:
    """Return the files of one argument, each with its path once links are resolved."""
    root = location
    try:
        with location.scrubbing():
            root, pattern = split_glob(location)
        snapshot = take_snapshot(root, pattern, known)
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(f"{location.name} does not exist{_surroundings(root)}") from None
    if found := data_files(snapshot):
        _notice_departures(snapshot)
        return _without_strangers(snapshot, _without_leftovers(snapshot, found))
    content = _content(root, snapshot.entries)
    raise FileNotFoundError(f"found no data files in {location.name}; {content}")


def data_files(snapshot: Snapshot) -> list[tuple[DataFile, Entry]]:
    """Return all that may be data in the listing of one folder, in natural order."""
    root, pattern, entries = snapshot.root, snapshot.pattern, snapshot.entries
    _refuse_table_formats(root, pattern, entries)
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


def _without_leftovers(
    snapshot: Snapshot, found: list[tuple[DataFile, Entry]]
) -> list[tuple[DataFile, Entry]]:
    """Drop the Parquet files that Merlin left behind when it wrote to a folder again."""
    unlisted = unlisted_files(snapshot)
    with snapshot.root.scrubbing():
        left = {e.parts: file.name for file, e in found if e.parts in unlisted and is_parquet(file)}
    if left:
        warnings.warn(
            f"not read, for not being in the _file_list.txt of Merlin's last write: "
            f"{_some(left.values())}; delete them, or to read them too, give a glob",
            stacklevel=2,
        )
    return [(file, entry) for file, entry in found if entry.parts not in left]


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


def _refuse_table_formats(root: Location, pattern: Pattern, entries: list[Entry]) -> None:
    for entry in entries:
        match entry.parts:
            case (*table, "_delta_log"):
                kind = "a Delta Lake"
            case (*table, ".hoodie"):
                kind = "a Hudi"
            case (*table, "metadata", name) if name.endswith(".metadata.json"):
                kind = "an Iceberg"
            case _:
                continue
        if pattern.may_match_below(tuple(table)):
            place = root.child("/".join(table)) if table else root
            raise ValueError(
                f"{place.name} is {kind} table, whose folder also holds deleted and replaced "
                "rows; read it with that format's library, or give the list of its live files"
            )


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
