"""A listing as it will be once every committed write has moved its files into place."""

from collections.abc import Iterator
from dataclasses import replace

from merlin_io.discovery.commits import Commit, list_metadata, read_commit
from merlin_io.discovery.data_file import DataFile, SchemaFile
from merlin_io.discovery.listing import Entry, list_tree
from merlin_io.discovery.location import Parts, StorePath
from merlin_io.discovery.manifest import METADATA_FOLDER, SCHEMA_PBTXT, manifest_number
from merlin_io.discovery.patterns import Glob, partition_of
from merlin_io.discovery.side_files import has_parquet_suffix
from merlin_io.discovery.table_formats import AMBIGUOUS_LOGS

_ATTEMPTS = 5


class CommittedListing:
    """A consistent listing of a root, with the last commit of each dataset that overlaps it.

    Attributes:
        root: What was listed.
        pattern: What is asked for below it.
        entries: The files and folders by their path from it, less the content of any `.merlin`.
        commits: The dataset folders at or below the root, by their path from it.
        above: The dataset folder that the root is a file or a `key=value` folder of.
        aliases: The root with its links resolved, and as it was named if that differs.
    """

    def __init__(
        self,
        root: StorePath,
        pattern: Glob,
        listed: list[Entry],
        commits: dict[Parts, Commit],
        above: Commit | None,
    ) -> None:
        self.root, self.pattern, self.commits, self.above = root, pattern, commits, above
        self.entries = {e.parts: e for e in listed if METADATA_FOLDER not in e.parts[:-1]}
        self.aliases = root.aliases(self.entries[()].target if () in self.entries else None)
        self.all_commits = [*commits.values(), *filter(None, [above])]
        for commit in self.all_commits:
            self._apply(commit)
        paths = (a.path.partition("?")[0] if root.is_http else a.path for a in self.aliases)
        end = -1 if () in self.entries else None
        folders = tuple(name for path in paths for name in path.split("/")[:end] if "=" in name)
        self._outer_partition = tuple(dict(partition_of(folders)).items())  # The nearest wins.

    def file(self, entry: Entry) -> DataFile:
        """Return an entry as a file. One that is still staged goes by the name it will get."""
        location = self.root.child(*entry.parts)
        # No write goes over HTTP, where each mirror of a file may have its own ETag.
        may_be_replaced = not location.is_http
        return DataFile(
            entry.target if entry.staged else location.path,
            location.name,
            entry.size,
            self.root.filesystem,
            partition_of(entry.parts[:-1]),
            entry.version if may_be_replaced else None,
            self._schema_file(entry.parts),
            self._outer_partition,
        )

    def written_by(self, parts: Parts) -> Commit | None:
        """Return the commit of the nearest folder above a file that we wrote, if there is one."""
        for commit in self._commits_over(parts):
            if commit.manifest:
                return commit
        return None

    def changed_files(self, commit: Commit) -> Iterator[str]:
        """Yield the files asked for that a commit wrote, but that are gone or have another size."""
        for path, size in commit.manifest.files.items() if commit.manifest else ():
            parts = self._from_root(commit, path)
            if parts is None or not self.pattern.matches(parts):
                continue
            if parts not in self.entries or self.entries[parts].size != size:
                yield path

    def _apply(self, commit: Commit) -> None:
        for path in commit.pending_removals:
            if (parts := self._from_root(commit, path)) is not None:
                self.entries.pop(parts, None)
        for path, staged in commit.staged.items():
            parts = self._from_root(commit, path)
            if parts is not None and METADATA_FOLDER not in parts:
                self.entries[parts] = staged._replace(parts=parts, staged=True)

    def _from_root(self, commit: Commit, path: str) -> Parts | None:
        return self.root.parts_to(commit.folder.child(path).path)

    def _commits_over(self, parts: Parts) -> list[Commit]:
        """Return the dataset folders that hold a file, nearest first."""
        if not self.commits:
            return self.all_commits
        found = (self.commits.get(parts[:depth]) for depth in reversed(range(len(parts))))
        return [commit for commit in (*found, self.above) if commit]

    def _schema_file(self, parts: Parts) -> SchemaFile | None:
        if (own := self.commits.get(())) and own.schema_file:
            return replace(own.schema_file, is_own=not self.pattern.segments)
        for commit in self._commits_over(parts):
            if commit.schema_file:
                between = self.root.path[len(commit.folder.path) :] if commit is self.above else ""
                folders = tuple(between.split("/"))[: None if parts else -1]
                unseen = tuple(key for key, _ in partition_of(folders))
                return replace(commit.schema_file, unseen_columns=unseen)
        return None


def list_committed(
    root: StorePath, pattern: Glob, known: dict[str, Commit] | None = None
) -> CommittedListing:
    """List `root`. Given `known`, a cache of commits, a dataset that encloses it counts too.

    Raises:
        FileNotFoundError: There is nothing at `root`.
        OSError: It cannot be listed, or keeps changing.
        ValueError: A manifest is damaged or too new.
    """
    listed = _listed(root, pattern)
    for _ in range(_ATTEMPTS):
        try:
            commits = dict(_commits(root, pattern, listed or []))
            is_top = () in commits or root.is_http
            above = None if known is None or is_top else _above(root, listed, known)
        except FileNotFoundError:  # A newer write has cleared the manifest that was listed.
            listed = _listed(root, pattern)
            continue
        if any(commit.manifest for commit in commits.values()):
            # Listing and reading take time, so they show one state only if it is still there.
            earlier, listed = listed, _listed(root, pattern)
            if _state(earlier, commits) != _state(listed, commits):
                continue
        listing = CommittedListing(root, pattern, listed or [], commits, above)
        if listed is None and not listing.entries:
            raise FileNotFoundError(root.name)
        _refuse_lost_files(listing)
        return listing
    raise OSError(f"{root.name} keeps changing, as another write is under way; try again")


def _state(listed: list[Entry] | None, commits: dict[Parts, Commit]) -> set[Entry]:
    """Return the entries that a commit, or a step after it, would change."""
    staged = {entry.target for commit in commits.values() for entry in commit.staged.values()}
    return {
        entry
        for entry in listed or ()
        for name in entry.parts[-1:]
        if entry.target in staged or manifest_number(name) or has_parquet_suffix(name)
    }


def _listed(root: StorePath, pattern: Glob) -> list[Entry] | None:
    def enter(folder: Parts) -> bool:
        is_metadata = folder[-1] in AMBIGUOUS_LOGS or METADATA_FOLDER in folder
        return is_metadata or pattern.may_match_below(folder)

    try:
        return list_tree(root, enter)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _commits(root: StorePath, pattern: Glob, listed: list[Entry]) -> Iterator[tuple[Parts, Commit]]:
    with_pbtxt = {e.parts[:-1] for e in listed if e.parts[-1:] == (SCHEMA_PBTXT,)}
    listings: dict[Parts, list[Entry]] = {folder: [] for folder in with_pbtxt}
    for entry in listed:
        if METADATA_FOLDER in entry.parts[:-1]:
            at = entry.parts.index(METADATA_FOLDER)
            inside = entry._replace(parts=entry.parts[at + 1 :])
            listings.setdefault(entry.parts[:at], []).append(inside)
    for parts, metadata in listings.items():
        if pattern.may_match_below(parts):
            yield parts, read_commit(root.child(*parts), metadata, parts in with_pbtxt)


def _above(root: StorePath, listed: list[Entry] | None, known: dict[str, Commit]) -> Commit | None:
    at, is_file = root, bool(listed and not listed[0].parts) or has_parquet_suffix(root.path)
    while (is_file or "=" in at.path.rpartition("/")[2]) and (parent := at.parent).path != at.path:
        at, is_file = parent, False
        if at.name not in known:
            try:
                known[at.name] = read_commit(at, list_metadata(at), True)
            except PermissionError:  # One may be allowed to read a file, and nothing around it.
                known[at.name] = Commit(at)
        commit = known[at.name]
        if commit.manifest or (commit.schema_file and not commit.schema_file.problem):
            return commit
    return None


def _refuse_lost_files(listing: CommittedListing) -> None:
    """Refuse an unfinished write that has lost a file, as an old one may lie in its place."""
    for commit in listing.all_commits:
        moves = commit.manifest.moves if commit.manifest and commit.staged else {}
        if moves and (lost := [path for path in listing.changed_files(commit) if path in moves]):
            raise OSError(
                f"a write to {commit.folder.name} was interrupted, and its file {lost[0]} "
                "has been lost since; remove the folder and write it again"
            )
