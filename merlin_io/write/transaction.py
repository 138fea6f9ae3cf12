"""The steps of a write: stage, commit with one manifest, move into place, clean up."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from merlin_io.discovery.commits import (
    Commit,
    list_metadata,
    newest_number,
    read_manifest,
    staged_files,
)
from merlin_io.discovery.listing import Entry, list_tree
from merlin_io.discovery.manifest import (
    METADATA_FOLDER,
    SCHEMA_JSON,
    Manifest,
    manifest_path,
    obsolete_names,
    staging_path,
)
from merlin_io.write.stores import FolderStore

_WRITES_REMEMBERED = 32


class Staging(NamedTuple):
    """The staging folder of one write. It can be sent to a worker."""

    store: FolderStore
    path: str

    @property
    def marker(self) -> str:
        """A file that exists until the write is aborted or cleaned up."""
        return f"{self.path}/open"

    def discard_if_aborted(self, name: str) -> None:
        """Call this when a file is done. A task may outlive its write, and must leave nothing."""
        if not self.store.exists(self.marker):
            self.store.clear(f"{self.path}/{name}")
            raise FileNotFoundError(f"the write to {self.store.folder.name} was given up")


class Transaction:
    """One write on top of the state `base`. Leaving its block without `commit` rolls it back."""

    def __init__(self, store: FolderStore, base: Commit) -> None:
        self._store, self._base = store, base
        self._id, self._number = os.urandom(8).hex(), base.number + 1
        self._may_be_committed = False
        self.staging = Staging(store, staging_path(self._number, self._id))

    def __enter__(self) -> Self:
        self._made = [path for path in (METADATA_FOLDER, "") if not self._store.exists(path)]
        try:
            self._store.make_folder(self.staging.path)
            self._store.put(self.staging.marker, b"")
        except BaseException as error:
            self.__exit__(type(error), error)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, *_: object) -> None:
        overtaken = False
        with suppress(OSError, ValueError):  # What stays behind is cleared by the next write.
            if self._may_be_committed and (error is None or self._is_committed()):
                return
            self._store.clear(self.staging.marker)
            self._store.clear(self.staging.path)
            self._store.prune(self._made)
            overtaken = newest_number(list_metadata(self._store.folder)) >= self._number
        if overtaken and isinstance(error, OSError):
            raise self._conflict() from None

    def commit(
        self,
        files: Mapping[str, int],
        moves: Mapping[str, str],
        removals: Sequence[str],
        others: Sequence[str],
    ) -> None:
        """Make the staged files the folder's data. The arguments are those of a `Manifest`."""
        store, earlier = self._store, self._base.manifest.writes if self._base.manifest else ()
        writes = [self._id, *earlier][:_WRITES_REMEMBERED]
        manifest = Manifest(self._number, writes, files, moves, removals, others)
        store.put(draft := f"{self.staging.path}/manifest", manifest.to_bytes())
        metadata = list_metadata(store.folder)
        if newest_number(metadata) != self._base.number:
            raise self._conflict()
        staged = staged_files(manifest, metadata)
        for path in moves:
            if path not in staged or staged[path].size != files.get(path, staged[path].size):
                raise OSError(f"{path} did not arrive whole in {store.folder.name}")
        self._may_be_committed = True
        try:
            store.publish(draft, manifest_path(self._number))
        except OSError:
            if not self._is_committed():  # It is, if only the store's answer was lost.
                raise
        if not self._is_committed():  # The number was free only because later writes cleared it.
            raise self._conflict()
        try:
            finish(store, manifest)
        except OSError as error:
            raise OSError(
                f"the new data is committed, and Dataset reads it, but not all of it is in place "
                f"in {store.folder.name}; the next write finishes that ({error})"
            ) from None

    def _is_committed(self) -> bool:
        folder = self._store.folder
        while True:
            metadata = list_metadata(folder)
            with suppress(FileNotFoundError):  # A newer one has replaced it since the listing.
                manifest = read_manifest(folder, metadata)
                return manifest is not None and self._id in manifest.writes

    def _conflict(self) -> OSError:
        return OSError(
            f"another write to {self._store.folder.name} was committed first, so this one "
            "changed nothing; run it again"
        )


def finish(store: FolderStore, manifest: Manifest) -> None:
    """Do what is left of a committed write. It may be interrupted, and repeated, at any point."""
    metadata = list_metadata(store.folder)
    if waiting := staged_files(manifest, metadata):
        moves = {f"{manifest.staging}/{manifest.moves[path]}": path for path in waiting}
        found = entries_along(store, [*manifest.removals, *waiting])
        removals = [p for p in manifest.removals if p in found and found[p].kind == "file"]
        # The schema goes first, as `load(folder)` does not look at the manifest.
        store.move({staged: path for staged, path in moves.items() if path == SCHEMA_JSON})
        store.remove(removals, manifest.staging)
        store.move({staged: path for staged, path in moves.items() if path != SCHEMA_JSON})
        emptied = {folder for path in manifest.removals for folder in folders_above(path)}
        store.prune(sorted(emptied & found.keys(), reverse=True))
    for name in obsolete_names({entry.parts[0] for entry in metadata}, manifest.number):
        store.clear(f"{METADATA_FOLDER}/{name}")


def entries_along(store: FolderStore, paths: Sequence[str]) -> dict[str, Entry]:
    """Return what is in the folders that lead to these paths, none of which may be a link."""
    wanted = {folder for path in paths for folder in folders_above(path)}
    listed = list_tree(store.folder, lambda parts: "/".join(parts) in wanted)
    entries = {"/".join(entry.parts): entry for entry in listed}
    for folder in sorted(wanted & entries.keys()):
        if entries[folder].linked:
            raise ValueError(
                f"{store.folder.child(folder).name} is a link, and a write changes nothing "
                "outside its own folder"
            )
    return entries


def folders_above(path: str) -> list[str]:
    """Return the folders that lead to a path, outermost first."""
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]
