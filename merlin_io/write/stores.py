"""The file operations of a write, on a local disk or an fsspec filesystem.

Paths start in the dataset's folder. Whatever removes or moves a file does nothing if the file is
gone, because two writers may finish the same write at once.
"""

import errno
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from merlin_io.discovery.listing import list_tree
from merlin_io.discovery.location import StorePath
from merlin_io.discovery.manifest import METADATA_FOLDER
from merlin_io.execute.executor import map_on_threads
from merlin_schema.stores.remote import RemoteFiles

__all__ = ["FolderStore", "store_for"]

_REQUESTS_AT_ONCE = 16
_UPLOAD_BYTES = 16 * 2**20


class FolderStore(ABC):
    """A dataset's folder, which can be sent to a worker."""

    def __init__(self, folder: StorePath) -> None:
        self.folder = folder

    @abstractmethod
    def make_folder(self, path: str) -> None:
        """Make a folder and those above it."""

    @abstractmethod
    def creating(self, path: str) -> AbstractContextManager[Any]:
        """Give a new file to write to, which is durable once the block ends."""

    @abstractmethod
    def put(self, path: str, content: bytes) -> None:
        """Write a small file."""

    @abstractmethod
    def publish(self, staged: str, path: str) -> None:
        """Make a staged file appear at `path` in one step, or fail if something is there."""

    @abstractmethod
    def move(self, moves: Mapping[str, str]) -> None:
        """Move each file to its new path, replacing what is there."""

    @abstractmethod
    def remove(self, paths: Sequence[str], staging: str) -> None:
        """Remove files for the write that owns `staging`."""

    @abstractmethod
    def clear(self, path: str) -> None:
        """Remove a file, or a folder with all that it holds."""

    @abstractmethod
    def prune(self, folders: Iterable[str]) -> None:
        """Remove those of these folders that are empty, in this order."""

    def ignores_case(self) -> bool:
        """Return whether names that differ only in case are one name here."""
        return False

    def exists(self, path: str) -> bool:
        """Return whether something is at `path` now."""
        with self.folder.scrubbing("write"):
            if self.folder.filesystem is not None:
                return self.folder.remote.info(self._at(path)) is not None
            try:  # `lexists` would take any failure for absence.
                os.lstat(self._at(path))
            except (FileNotFoundError, NotADirectoryError):
                return False
        return True

    def _at(self, path: str) -> str:
        return self.folder.child(path).path if path else self.folder.path


class Disk(FolderStore):
    """A folder on the local disk. Each step is on the disk before the next one starts."""

    def make_folder(self, path: str) -> None:
        folder = Path(self._at(path))
        missing = [target for target in (folder, *folder.parents) if not target.exists()]
        os.makedirs(folder, exist_ok=True)
        _sync_folders(map(str, missing))

    @contextmanager
    def creating(self, path: str) -> Iterator[Any]:
        with self.folder.scrubbing("write"):
            file = pa.OSFile(self._at(path), "wb")
        with file:
            yield file
        # Older PyArrow gives no descriptor.
        with self.folder.scrubbing("write"), open(self._at(path), "r+b") as written:
            os.fsync(written.fileno())

    def put(self, path: str, content: bytes) -> None:
        with self.creating(path) as file, self.folder.scrubbing("write"):
            file.write(content)

    def publish(self, staged: str, path: str) -> None:
        source, target = self._at(staged), self._at(path)
        _sync_folders([source])
        try:
            os.link(source, target)
        except OSError as error:
            if isinstance(error, FileExistsError | FileNotFoundError) or os.path.lexists(target):
                raise
            os.rename(source, target)  # This disk has no hard links.
        _sync_folders([target])

    def move(self, moves: Mapping[str, str]) -> None:
        for staged, path in moves.items():
            self.make_folder(path.rpartition("/")[0])
            try:
                os.replace(self._at(staged), self._at(path))
            except FileNotFoundError:
                if self.exists(staged):
                    raise
        _sync_folders(map(self._at, moves.values()))

    def remove(self, paths: Sequence[str], staging: str) -> None:
        # The next write clears `staging`, so a writer that has stalled here can take no more.
        for index, path in enumerate(paths):
            with suppress(FileNotFoundError):
                os.replace(self._at(path), self._at(f"{staging}/removed.{index}"))
        _sync_folders(map(self._at, paths))

    def clear(self, path: str) -> None:
        target = self._at(path)
        while os.path.lexists(target):
            try:
                is_folder = os.path.isdir(target) and not os.path.islink(target)
                shutil.rmtree(target) if is_folder else os.remove(target)
            except OSError as error:  # Another thread or writer may be at work in it.
                if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                    raise

    def prune(self, folders: Iterable[str]) -> None:
        for folder in folders:
            with suppress(OSError):
                os.rmdir(self._at(folder))

    def ignores_case(self) -> bool:
        return self.exists(METADATA_FOLDER.upper())


class Remote(FolderStore):
    """A folder in an fsspec filesystem."""

    def make_folder(self, path: str) -> None:
        with self._files() as files:
            files.make_folder(self._at(path))

    @contextmanager
    def creating(self, path: str) -> Iterator[Any]:
        with self._files() as files:
            file = files.fresh().open(self._at(path), "wb", block_size=_UPLOAD_BYTES)
            file.__enter__()  # Some filesystems keep a file only if it was used as a context.
        try:
            yield file
        finally:
            with self._files():
                file.__exit__(None, None, None)

    def put(self, path: str, content: bytes) -> None:
        with self._files() as files:
            files.put(self._at(path), content)

    def publish(self, staged: str, path: str) -> None:
        with self._files() as files:
            files.publish(self._at(staged), self._at(path))

    def move(self, moves: Mapping[str, str]) -> None:

        def move_one(files: RemoteFiles, staged: str) -> None:
            files.make_folder(self._at(moves[staged].rpartition("/")[0]))
            try:
                files.move(self._at(staged), self._at(moves[staged]))
            except Exception:  # Stores have many ways to say that another writer has moved it.
                is_lost = self.exists(staged.rpartition("/")[0]) and not self.exists(moves[staged])
                if is_lost or self.exists(staged):
                    raise

        self._for_each(move_one, moves)

    def remove(self, paths: Sequence[str], staging: str) -> None:

        def remove_one(files: RemoteFiles, path: str) -> None:
            files.remove(self._at(path))
            if self.exists(path) and self.exists(staging):  # Its rows would come back.
                raise OSError(f"the store did not delete {path}")

        if paths and self.exists(staging):  # If not, a later write may have reused the names.
            self._for_each(remove_one, paths)

    def clear(self, path: str) -> None:
        with suppress(FileNotFoundError):
            entries = list_tree(self.folder.child(path), lambda _: True, "write")
            self._for_each(RemoteFiles.remove, [e.target for e in entries if e.kind == "file"])
            if all(entry.parts for entry in entries):
                self.prune([path])

    def prune(self, folders: Iterable[str]) -> None:
        for folder in folders:
            with suppress(OSError, ValueError), self._files() as files:
                files.remove_if_empty(self._at(folder))

    def _for_each(self, action: Callable[[RemoteFiles, str], None], paths: Iterable[str]) -> None:
        with self._files() as files:
            threads = _REQUESTS_AT_ONCE if files.backend.async_impl else 1
            # No request may still be under way when a failure is reported.
            list(map_on_threads(partial(action, files), paths, threads, joins=True))

    @contextmanager
    def _files(self) -> Iterator[RemoteFiles]:
        with self.folder.scrubbing("write"):
            yield self.folder.remote


def store_for(folder: StorePath) -> FolderStore:
    """Return the store that holds a folder."""
    if folder.filesystem is None or folder.remote.is_local:
        return Disk(StorePath(folder.path, folder.name))
    return Remote(folder)


def _sync_folders(paths: Iterable[str]) -> None:
    """Make the names of these files durable. Windows and some disks cannot sync a folder."""
    for folder in set(map(os.path.dirname, paths)):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
