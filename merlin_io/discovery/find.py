"""Finding the data files that paths, folders, globs and URLs name."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from merlin_io.discovery import side_files
from merlin_io.discovery.commits import Commit
from merlin_io.discovery.committed_listing import CommittedListing, list_committed
from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.file_lists import FileList, file_lists, is_our_part, spark_sink
from merlin_io.discovery.listing import Entry, list_level
from merlin_io.discovery.location import Parts, PathLike, StorePath, locate
from merlin_io.discovery.log_errors import MissingExtraError
from merlin_io.discovery.patterns import Glob, split_glob
from merlin_io.discovery.table_formats import (
    HUDI,
    LAKES,
    NOT_LIVE,
    SPARK_SINK,
    DetectedTable,
    TableFinder,
)
from merlin_schema.arrays.block import Notice
from merlin_schema.arrays.frames import is_from
from merlin_schema.text import printable

if TYPE_CHECKING:
    from merlin_io.discovery.lakes.live_files import LiveFiles, SnapshotChoice

_FilesByPath = dict[Parts, DataFile]
_Found = list[tuple[DataFile, str]]

NO_SNAPSHOTS = (
    "snapshot (--snapshot) is for Delta Lake and Iceberg tables, and this data is neither"
)
_ALL = Glob()
_DIGITS = re.compile("([0-9]+)")
_NAMES_SHOWN = 8


def find_files(
    paths: PathLike | Iterable[PathLike],
    storage_options: Mapping[str, Any] | None = None,
    snapshot: "SnapshotChoice | None" = None,
) -> list[DataFile]:
    """Return the data files that `paths` name, each once.

    Each path may be a file, a folder, a glob or an fsspec URL. Its files come in natural order
    (`part_2` before `part_10`). Folders and globs leave out side files, such as `_SUCCESS`, and
    parts that their engine has not committed; docs/reference/folders.md has the rules. A file that
    is named outright is taken, unless a table's log rules it out. A write of ours that was
    committed but not finished is seen as finished. A Delta Lake or Iceberg table gives the files
    that are live in its `snapshot`, by default the current one.

    Raises:
        FileNotFoundError: A path is missing, has no data file, or has lost a committed one.
        OSError: A folder cannot be listed.
        ValueError: A path leads into a table that cannot be read, a file is a pipe, or a
            manifest is damaged or too new.
        ImportError: The package for a URL's protocol or a table's format is not installed.
    """
    options = storage_options or {}
    files: list[DataFile] = []
    seen: set[tuple[int, str]] = set()
    known: dict[str, Commit] = {}
    tables = TableFinder(snapshot, options)
    for path in [paths] if isinstance(paths, str | bytes | os.PathLike) else paths:
        if is_table_handle(path):
            from merlin_io.discovery.lakes.handles import from_handle

            live = tables.logs[len(tables.logs)] = from_handle(path, snapshot, options)
            found, store = _of_table(live.folder, live), id(live.folder.filesystem)
        else:
            location = locate(path, options)
            found, store = _find(location, known, tables), id(location.filesystem)
        files += [file for file, target in found if (store, target) not in seen]
        seen.update((store, target) for _, target in found)
    if not files:
        raise FileNotFoundError("no paths were given")
    if snapshot is not None and not tables.logs:
        raise ValueError(NO_SNAPSHOTS)
    return files


def is_table_handle(data: object) -> bool:
    """Return whether something is a table of deltalake or pyiceberg, or one's name in a catalog."""
    if isinstance(data, str):
        return data.startswith("iceberg://")
    return is_from(data, "deltalake", "DeltaTable") or is_from(data, "pyiceberg.table", "Table")


def _find(location: StorePath, known: dict[str, Commit], tables: TableFinder) -> _Found:
    """Return the files of one argument, each with its path once links are resolved."""
    with location.scrubbing():
        root, pattern = split_glob(location)
    if live := tables.lake_at(root):
        return _of_table(location, live, (), pattern)
    try:
        listing = list_committed(root, pattern, known)
    except (FileNotFoundError, NotADirectoryError):
        # A table may keep a partition's files under any prefix.
        table = "=" in root.path.rpartition("/")[2] and tables.enclosing(root, ("part.parquet",))
        if table and table.format in LAKES:
            inside = table.folder.parts_to(root.path) or ()
            return _of_table(location, tables.live(table), inside, pattern)
        raise FileNotFoundError(f"{location.name} does not exist{_surroundings(root)}") from None
    found = data_files(listing)
    of_tables: _Found = []
    if listing.entries.keys() != {()}:  # A file that is named outright is on no list.
        reached = _reached_tables(listing, found, tables)
        if [table.files for table, _, _ in reached if table.format is SPARK_SINK]:
            # The logs are read now. A running stream may have finished files since the listing.
            found = data_files(listing := list_committed(root, pattern, known))
            reached = _reached_tables(listing, found, tables)
        for table, at, inside in (each for each in reached if each[0].format in LAKES):
            found = {parts: file for parts, file in found.items() if parts[: len(at)] != at}
            of_tables += _live_in(listing, tables.live(table), at, inside, location)
        files = list(filter(None, found))
        sinks = [
            spark_sink(listing, files, *each) for each in reached if each[0].format is SPARK_SINK
        ]
        found = _committed(listing, found, sinks)
    if not found:
        if of_tables:
            return of_tables
        content = _content(root, list(listing.entries.values()))
        raise FileNotFoundError(f"found no data files in {location.name}; {content}")
    found |= _as_in_their_tables(listing, found, tables)
    for commit in listing.all_commits:
        if changed := _some(listing.changed_files(commit)):
            warnings.warn(
                f"{commit.folder.name} is read as it is now, but files that were written there "
                f"have been removed or changed since: {changed}",
                stacklevel=2,
            )
    plain = _only_tables(listing, found)
    return [(file, listing.entries[parts].target) for parts, file in plain] + of_tables


def _of_table(
    named: StorePath, live: "LiveFiles", inside: Parts = (), pattern: Glob = _ALL
) -> _Found:
    if not (files := live.files(inside, pattern)):
        raise FileNotFoundError(f"the table {live.folder.name} has no live file in {named.name}")
    return [(file, file.path) for file in files]


def _live_in(
    listing: CommittedListing, live: "LiveFiles", at: Parts, inside: Parts, named: StorePath
) -> _Found:
    """Return the files of a table that is `at` a path of the listing, or that it is `inside`."""
    if at:
        is_whole = listing.pattern.matches((*at, "any"))
        matches = (
            f
            for f in live.files()
            if is_whole or listing.pattern.matches(listing.root.parts_to(f.path) or ())
        )
        return [(file, file.path) for file in matches]
    folder = listing.root
    if folder.name.endswith("/".join(inside)):  # Reports name files as the user would.
        for _ in inside:
            folder = folder.parent
    if folder.path == live.folder.path:
        live = replace(live, folder=folder)
    return _of_table(named, live, inside, listing.pattern)


def data_files(listing: CommittedListing) -> _FilesByPath:
    """Return all that may be data in a listing, by its path from the root, in natural order."""
    pattern, entries = listing.pattern, listing.entries
    matched = [
        parts
        for parts, entry in entries.items()
        if entry.kind != "folder"
        and pattern.matches(parts)
        and not (parts and side_files.is_side_file(parts[-1]))
    ]
    chosen = [parts for parts in matched if not side_files.is_workflow_file(parts, entries)]
    if pattern.segments and not chosen:  # A glob may well ask for just the vocabularies.
        chosen = matched
    direct = {entries[parts].target for parts in chosen if not entries[parts].linked}
    distinct: dict[object, tuple[Parts, DataFile]] = {}
    for entry in map(entries.__getitem__, sorted(chosen, key=_natural_order)):
        if entry.linked and entry.target in direct:
            continue
        file = listing.file(entry)
        if entry.kind == "device":
            raise ValueError(f"{file.name} is a pipe or a device; save its content to a file")
        # Links in two partitions to one file stand for different rows.
        distinct.setdefault((entry.target, file.partition), (entry.parts, file))
    return side_files.without_metadata_json(dict(distinct.values()))


def _reached_tables(
    listing: CommittedListing, found: _FilesByPath, tables: TableFinder
) -> list[tuple[DetectedTable, Parts, Parts]]:
    """Return the tables that a folder or glob reaches, and refuse those that cannot be read.

    With each comes its path in the listing, and the listing's path in it. One of them is empty.
    """
    files = list(filter(None, found))
    below = tables.below(listing.root, listing.entries, listing.pattern)
    reached: list[tuple[DetectedTable, Parts, Parts]] = [
        (table, at, ()) for at, table in below.items()
    ]
    samples = {_path_shape(listing, parts): parts for parts in files}
    for root in () if () in below else listing.aliases:
        for parts in samples.values():
            if (table := tables.enclosing(root, parts)) and _belongs_to(table, listing, parts):
                reached.append((table, (), table.folder.parts_to(root.path) or ()))
                break
        if any(inside and table.format in LAKES for table, _, inside in reached):
            break  # The other alias would give the same files again.
    for table, _, _ in reached:
        if table.format not in (*LAKES, SPARK_SINK):
            raise table.refusal()
    return reached


def _path_shape(listing: CommittedListing, parts: Parts) -> tuple[object, ...]:
    """Files with the same shape of path are in the same table above, so one is asked for all."""
    folders = ["=" in name for name in parts[:-1]]
    return os.path.splitext(parts[-1])[1], is_our_part(listing, parts), *folders


def _belongs_to(table: DetectedTable, listing: CommittedListing, parts: Parts) -> bool:
    """Return whether a file is the table's, and not ours: early releases wrote into tables."""
    if not (is_our_part(listing, parts) and (commit := listing.written_by(parts))):
        return True
    # A table that was converted from a dataset of ours has the same folder, and its files.
    is_below = any(table.folder.parts_to(alias.path) for alias in commit.folder.aliases())
    return table.format is not SPARK_SINK and not is_below


def _committed(
    listing: CommittedListing, found: _FilesByPath, sinks: list[FileList]
) -> _FilesByPath:
    """Drop the files that their engine would not read, and refuse a table that lacks some."""
    files, not_data = dict(found), set[Parts]()
    for listed in (*sinks, *file_lists(listing, found)):
        lost = [
            listing.root.child(*parts).name
            for parts in sorted({p for p in listed.required if p not in listing.entries})
            if listing.pattern.matches(parts) and not listing.written_by(parts)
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
        not_data.update(listed.side_files)
    kept = {parts: file for parts, file in files.items() if parts not in not_data}
    return kept or (files if listing.pattern.segments else {})  # A glob may ask for side files.


def _as_in_their_tables(
    listing: CommittedListing, found: _FilesByPath, tables: TableFinder
) -> _FilesByPath:
    """Refuse a file that is named or linked outright, unless it is live in its table.

    Return those that are read through their table's log, and those whose log we cannot read.
    """
    logged = {}
    for parts in (parts for parts in found if not parts or listing.entries[parts].linked):
        for alias in listing.root.child(*parts).aliases() if parts else listing.aliases:
            if not ((table := tables.enclosing(alias)) and _belongs_to(table, listing, parts)):
                continue
            if table.format not in (*LAKES, HUDI):
                table.refuse_unless_live(alias)
                continue
            try:
                live = tables.live(table) if table.format in LAKES else None
                cause = f"{table}, whose timeline is not read"
            except MissingExtraError as error:
                live, cause = None, str(error)
            if live is None:
                doubt = Notice("file.unconfirmed", "the file may hold old or deleted rows", cause)
                logged[parts] = replace(found[parts], notices=(doubt,))
                continue
            at = live.positions.get("/".join(table.folder.parts_to(alias.path) or ()))
            if at is None:
                raise ValueError(
                    f"{table}, in which {alias.name.rpartition('/')[2]} {NOT_LIVE}; "
                    "name the table's folder"
                )
            if live.is_mapped or live.log.deletes[at]:
                logged[parts] = replace(live.file(at), name=found[parts].name)
    return logged


def _only_tables(listing: CommittedListing, found: _FilesByPath) -> list[tuple[Parts, DataFile]]:
    """Drop files that are no table, such as a model, from folders that we wrote."""
    kept, unknown = [], []
    for parts, file in found.items():
        commit = listing.written_by(parts) if parts else None
        if not commit or side_files.is_other_table(file) or side_files.is_parquet(file):
            kept.append((parts, file))
        elif commit.manifest:
            path = "/".join(commit.folder.parts_to(file.path) or ())
            unknown += [] if path in commit.manifest.others else [file.name]
    if not kept:
        names = _some(file.name for file in found.values())
        raise FileNotFoundError(f"found no data files among {names}")
    if unknown:
        warnings.warn(f"not read, for not being Parquet: {_some(unknown)}", stacklevel=2)
    return kept


def _some(names: Iterable[str]) -> str:
    listed = [printable(name) for name in names]
    more = len(listed) - _NAMES_SHOWN
    return ", ".join(listed[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _natural_order(parts: Parts) -> list[tuple[list[str | int], str]]:
    return [
        ([int(run) if i % 2 else run for i, run in enumerate(_DIGITS.split(part))], part)
        for part in parts
    ]


def _surroundings(missing: StorePath) -> str:
    """Describe the nearest folder above `missing` that exists."""
    folder = missing
    while not folder.is_http and folder.parent.path not in ("", folder.path):
        folder = folder.parent
        try:
            return f"; {_content(folder, list_level(folder))}"
        except (FileNotFoundError, NotADirectoryError):
            continue
        except (OSError, ValueError):
            break
    return ""


def _content(folder: StorePath, entries: list[Entry]) -> str:
    if entries and not entries[0].parts:
        return f"{folder.name} is a file"
    top = sorted((e for e in entries if len(e.parts) == 1), key=lambda e: _natural_order(e.parts))
    names = _some(e.parts[0] + "/" * (e.kind == "folder") for e in top)
    name = folder.path if folder.name == "." else folder.name
    return f"{name} holds {names}" if names else f"{name} is empty"
