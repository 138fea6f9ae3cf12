"""A listing as it will be once every committed write has moved its files into place."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

from merlin_io.discovery.commits import Commit, list_bookkeeping, read_commit
from merlin_io.discovery.data_file import DataFile, SchemaFile
from merlin_io.discovery.listing import Entry, Parts, list_tree
from merlin_io.discovery.location import Location
from merlin_io.discovery.manifest import BOOKKEEPING, SCHEMA_PBTXT, manifest_number
from merlin_io.discovery.patterns import Pattern, partition_of
from merlin_io.discovery.side_files import has_parquet_suffix
from merlin_io.discovery.table_formats import REVEALING_FOLDERS, spellings

_ATTEMPTS = 5


@dataclass(frozen=True)
class Snapshot:
    """What lies below a root, and the state of each dataset's folder that has a say in it.

    Attributes:
        root: What was listed.
        pattern: What is asked for below it.
        entries: The files and folders, less the content of any `.merlin`.
        commits: The dataset folders at or below the root, by their path from it.
        above: The dataset folder that the root is a file or a `key=value` folder of.
    """

    root: Location
    pattern: Pattern
    entries: list[Entry]
    commits: dict[Parts, Commit]
    above: Commit | None

    def place(self, parts: Parts) -> Location:
        """Return what lies at a path from the root."""
        return self.root.child("/".join(parts)) if parts else self.root

    @cached_property
    def spellings(self) -> list[Location]:
        """The root with its links resolved, and as it was named if that differs."""
        return spellings(self.root)

    def file(self, entry: Entry) -> DataFile:
        """Return an entry as a file. One that is still staged goes by the name it will get."""
        place = self.place(entry.parts)
        # No write goes over HTTP, where each mirror of a file may have its own ETag.
        may_be_replaced = has_parquet_suffix(place.name) and "http" not in place.protocols
        return DataFile(
            entry.target if entry.staged else place.path,
            place.name,
            entry.size,
            self.root.filesystem,
            partition_of(entry.parts[:-1]),
            entry.version if may_be_replaced else None,
            self._schema_file(entry.parts),
            self._outer_partition,
        )

    @cached_property
    def _outer_partition(self) -> tuple[tuple[str, str | None], ...]:
        is_file = any(not entry.parts for entry in self.entries)
        is_http = "http" in self.root.protocols
        paths = (s.path.partition("?")[0] if is_http else s.path for s in self.spellings)
        folders = (name for path in paths for name in path.split("/")[: -1 if is_file else None])
        return tuple(dict(partition_of(tuple(folders))).items())  # The nearest folder wins.

    def commits_over(self, parts: Parts) -> list[Commit]:
        """Return the dataset folders that hold a file, nearest first."""
        found = (self.commits.get(parts[:depth]) for depth in reversed(range(len(parts))))
        return [commit for commit in (*found, self.above) if commit]

    def has_manifest_over(self, parts: Parts) -> bool:
        """Return whether a file is in a folder that we wrote."""
        return any(commit.manifest for commit in self.commits_over(parts))

    def departures(self, commit: Commit) -> list[str]:
        """Return the files asked for that a manifest lists, but that are gone or changed."""
        sizes = {entry.parts: entry.size for entry in self.entries}
        written = commit.manifest.files if commit.manifest else {}
        placed = ((path, _from_root(self.root, commit, path)) for path in written)
        return [
            path
            for path, parts in placed
            if parts is not None
            and self.pattern.matches(parts)
            and sizes.get(parts) != written[path]
        ]

    def _schema_file(self, parts: Parts) -> SchemaFile | None:
        if (own := self.commits.get(())) and own.schema_file:
            return replace(own.schema_file, is_own=not self.pattern.segments)
        for commit in self.commits_over(parts):
            if commit.schema_file:
                between = self.root.path[len(commit.folder.path) :] if commit is self.above else ""
                folders = tuple(between.split("/"))[: None if parts else -1]
                unseen = tuple(key for key, _ in partition_of(folders))
                return replace(commit.schema_file, unseen_columns=unseen)
        return None


def take_snapshot(
    root: Location, pattern: Pattern, known: dict[str, Commit] | None = None
) -> Snapshot:
    """List `root`. With `known`, which remembers their states, the folders above it count too.

    Raises:
        FileNotFoundError: There is nothing at `root`.
        OSError: It cannot be listed, or keeps changing.
        ValueError: A manifest is damaged or too new.
    """
    listed = _listed(root, pattern)
    for _ in range(_ATTEMPTS):
        try:
            commits = dict(_commits(root, pattern, listed or []))
            above = None if known is None or () in commits else _above(root, listed, known)
        except FileNotFoundError:  # A newer write has cleared the manifest that was listed.
            listed = _listed(root, pattern)
            continue
        if any(commit.manifest for commit in commits.values()):
            # Listing and reading take time, so they show one state only if it is still there.
            earlier, listed = listed, _listed(root, pattern)
            if _state(earlier, commits) != _state(listed, commits):
                continue
        entries = _followed(root, listed or [], [*commits.values(), *filter(None, [above])])
        if listed is None and not entries:
            raise FileNotFoundError(root.name)
        return _whole(Snapshot(root, pattern, entries, commits, above))
    raise OSError(f"{root.name} keeps changing, as another write is under way; try again")


def _state(listed: list[Entry] | None, commits: dict[Parts, Commit]) -> set[Entry]:
    """Return the entries that a commit, or a step after it, would change."""
    staged = {entry.target for commit in commits.values() for entry in commit.waiting.values()}
    return {
        entry
        for entry in listed or ()
        for name in entry.parts[-1:]
        if entry.target in staged or manifest_number(name) or has_parquet_suffix(name)
    }


def _listed(root: Location, pattern: Pattern) -> list[Entry] | None:
    try:
        with root.scrubbing():
            return list_tree(root, partial(_is_worth_listing, pattern))
    except (FileNotFoundError, NotADirectoryError):
        return None


def _is_worth_listing(pattern: Pattern, folder: Parts) -> bool:
    is_bookkeeping = folder[-1] in REVEALING_FOLDERS or BOOKKEEPING in folder
    return is_bookkeeping or pattern.may_match_below(folder)


def _commits(
    root: Location, pattern: Pattern, listed: list[Entry]
) -> Iterator[tuple[Parts, Commit]]:
    with_pbtxt = {e.parts[:-1] for e in listed if e.parts[-1:] == (SCHEMA_PBTXT,)}
    books: dict[Parts, list[Entry]] = {folder: [] for folder in with_pbtxt}
    for entry in listed:
        if BOOKKEEPING in entry.parts[:-1]:
            at = entry.parts.index(BOOKKEEPING)
            inside = entry._replace(parts=entry.parts[at + 1 :])
            books.setdefault(entry.parts[:at], []).append(inside)
    for parts, bookkeeping in books.items():
        if pattern.may_match_below(parts):
            folder = root.child("/".join(parts)) if parts else root
            yield parts, read_commit(folder, bookkeeping, parts in with_pbtxt)


def _above(root: Location, listed: list[Entry] | None, known: dict[str, Commit]) -> Commit | None:
    if "http" in root.protocols:  # It has no folders to look in.
        return None
    place = root
    climbs = bool(listed and not listed[0].parts) or has_parquet_suffix(root.path)
    while (climbs or "=" in place.path.rpartition("/")[2]) and place.parent.path != place.path:
        place, climbs = place.parent, False
        if place.name not in known:
            try:
                known[place.name] = read_commit(place, list_bookkeeping(place), True)
            except PermissionError:  # One may be allowed to read a file, and nothing around it.
                known[place.name] = Commit(place)
        commit = known[place.name]
        if commit.manifest or (commit.schema_file and not commit.schema_file.problem):
            return commit
    return None


def _followed(root: Location, listed: list[Entry], commits: list[Commit]) -> list[Entry]:
    entries = {entry.parts: entry for entry in listed if BOOKKEEPING not in entry.parts[:-1]}
    for commit in commits:
        for path in commit.pending_removals:
            if (parts := _from_root(root, commit, path)) is not None:
                entries.pop(parts, None)
        for path, staged in commit.waiting.items():
            parts = _from_root(root, commit, path)
            if parts is not None and BOOKKEEPING not in parts:
                entries[parts] = staged._replace(parts=parts, staged=True)
    return list(entries.values())


def _whole(snapshot: Snapshot) -> Snapshot:
    """Refuse an unfinished write that has lost a file, as an old one may lie in its place."""
    for commit in filter(None, [*snapshot.commits.values(), snapshot.above]):
        if commit.manifest and commit.waiting:
            moves = commit.manifest.moves
            if lost := [path for path in snapshot.departures(commit) if path in moves]:
                raise OSError(
                    f"a write to {commit.folder.name} was interrupted, and its file {lost[0]} "
                    "has been lost since; remove the folder and write it again"
                )
    return snapshot


def _from_root(root: Location, commit: Commit, path: str) -> Parts | None:
    """Return a manifest's path as it is seen from the root, or None if it is not below it."""
    full, start = commit.folder.child(path).path, root.child("").path
    if full == root.path:
        return ()
    return tuple(full[len(start) :].split("/")) if full.startswith(start) else None
