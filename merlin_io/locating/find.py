"""The data files that paths, folders, globs and URLs name."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any
from urllib.parse import unquote

from merlin_io.locating.companions import is_companion, without_notes
from merlin_io.locating.data_file import DataFile
from merlin_io.locating.listing import Entry, Parts, list_level, list_tree
from merlin_io.locating.location import Location, locate, scrubbed_errors
from merlin_io.locating.patterns import Pattern, split_glob
from merlin_schema.text import printable

PathLike = str | os.PathLike[str]

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_DIGITS = re.compile("([0-9]+)")
_NAMES_SHOWN = 8


def find_files(
    paths: PathLike | Iterable[PathLike], storage_options: Mapping[str, Any] | None = None
) -> list[DataFile]:
    """Return the data files that `paths` name, each once.

    Each path may be a file, a folder, a glob or an fsspec URL. Its files come in natural order
    (`part_2` before `part_10`). Folders and globs leave out markers such as `_SUCCESS`, schema
    files and documents; a file that is named outright is always taken.

    Raises:
        FileNotFoundError: A path is missing, or has no data file.
        OSError: A folder cannot be listed.
        ValueError: A folder is a Delta Lake, Iceberg or Hudi table, or a file is a pipe.
        ImportError: The package for a URL's protocol is not installed.
    """
    options = storage_options or {}
    files: list[DataFile] = []
    seen: set[tuple[int, str]] = set()
    for path in [paths] if isinstance(paths, str | bytes | os.PathLike) else paths:
        location = locate(path, options)
        found, store = _find(location, options), id(location.filesystem)
        files += [file for file, target in found if (store, target) not in seen]
        seen.update((store, target) for _, target in found)
    if not files:
        raise FileNotFoundError("no paths were given")
    return files


def _find(location: Location, options: Mapping[str, Any]) -> list[tuple[DataFile, str]]:
    """Return the files of one argument, each with its path once links are resolved."""
    root, pattern = location, Pattern()
    try:
        with scrubbed_errors(location.name, options):
            root, pattern = split_glob(location)
            entries = list_tree(root, partial(_is_worth_listing, pattern))
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(f"{location.name} does not exist{_surroundings(root)}") from None
    if found := _data_files(root, pattern, entries):
        return found
    raise FileNotFoundError(f"found no data files in {location.name}; {_content(root, entries)}")


def _is_worth_listing(pattern: Pattern, folder: Parts) -> bool:
    return folder[-1] == "metadata" or pattern.may_match_below(folder)  # it may reveal Iceberg


def _data_files(
    root: Location, pattern: Pattern, entries: list[Entry]
) -> list[tuple[DataFile, str]]:
    """Choose the data files from the listing of one folder."""
    _refuse_table_formats(root, pattern, entries)
    chosen = [
        entry
        for entry in entries
        if entry.kind != "folder"
        and pattern.matches(entry.parts)
        and not (entry.parts and is_companion(entry.parts[-1]))
    ]
    chosen.sort(key=lambda entry: _natural_order(entry.parts))
    direct = {entry.target for entry in chosen if not entry.linked}
    files: dict[object, DataFile] = {}
    targets = {}
    for entry in chosen:
        if entry.linked and entry.target in direct:
            continue
        place = root.child("/".join(entry.parts)) if entry.parts else root
        if entry.kind == "device":
            raise ValueError(f"{place.name} is a pipe or a device; save its content to a file")
        partition = _partition(entry.parts[:-1])
        file = DataFile(place.path, place.name, entry.size, root.filesystem, partition)
        # Links in two partitions to one file stand for different rows.
        files.setdefault((entry.target, partition), file)
        targets[file.path] = entry.target
    return [(file, targets[file.path]) for file in without_notes(list(files.values()))]


def _natural_order(parts: Parts) -> list[tuple[list[str | int], str]]:
    return [
        ([int(run) if i % 2 else run for i, run in enumerate(_DIGITS.split(part))], part)
        for part in parts
    ]


def _partition(folders: Parts) -> tuple[tuple[str, str | None], ...]:
    pairs = (folder.partition("=") for folder in folders)
    return tuple(
        (unquote(key), None if value == _HIVE_NULL else unquote(value))
        for key, equals, value in pairs
        if key and equals
    )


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
            with scrubbed_errors(place.name, {}):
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
    names = [printable(e.parts[0]) + "/" * (e.kind == "folder") for e in top[:_NAMES_SHOWN]]
    more = f" and {len(top) - len(names):,} more" if len(top) > len(names) else ""
    name = folder.path if folder.name == "." else folder.name
    return f"{name} holds {', '.join(names)}{more}" if names else f"{name} is empty"
