"""The few changes that a write makes to a folder, on a disk or in a store.

Paths start in the dataset's folder. Whatever removes or moves a file does nothing if the file is
gone, because two writers may finish the same write at once.
"""

import errno
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from merlin_io.locating.location import Location
from merlin_io.locating.manifest import BOOKKEEPING

_REQUESTS_AT_ONCE = 16
_UPLOAD_BYTES = 16 * 2**20


class Store(ABC):
    """A dataset's folder, which can be sent to a worker."""

    def __init__(self, folder: Location) -> None:
        self.folder = folder

    @abstractmethod
    def make_folder(self, path: str) -> None:
        """Make a folder and those above it."""

    @abstractmethod
    def creating(self, path: str) -> AbstractContextManager[Any]:
        """Give a new file to write to, which is durable once the block ends."""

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

    def put(self, path: str, content: bytes) -> None:
        """Write a small file."""
        with self.creating(path) as file:
            file.write(content)

    def exists(self, path: str) -> bool:
        """Return whether something is at `path` now."""
        filesystem = self.folder.filesystem
        try:  # The usual `exists` would take any failure for absence.
            with self.folder.scrubbing("write"):
                if filesystem is None:
                    os.lstat(self._at(path))
                else:
                    filesystem.invalidate_cache()
                    filesystem.info(self._at(path))
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def _at(self, path: str) -> str:
        return self.folder.child(path).path if path else self.folder.path


class Disk(Store):
    """A folder on the local disk. Each step is on the disk before the next one starts."""

    def make_folder(self, path: str) -> None:
        """Make a folder and those above it."""
        folder = Path(self._at(path))
        missing = [place for place in (folder, *folder.parents) if not place.exists()]
        os.makedirs(folder, exist_ok=True)
        _sync_folders(map(str, missing))

    @contextmanager
    def creating(self, path: str) -> Iterator[Any]:
        """Give a new file to write to, which is durable once the block ends."""
        with pa.OSFile(self._at(path), "wb") as file:
            yield file
        with open(self._at(path), "r+b") as written:  # Older PyArrow gives no descriptor.
            os.fsync(written.fileno())

    def publish(self, staged: str, path: str) -> None:
        """Make a staged file appear at `path` in one step, or fail if something is there."""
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
        """Move each file to its new path, replacing what is there."""
        for staged, path in moves.items():
            self.make_folder(path.rpartition("/")[0])
            try:
                os.replace(self._at(staged), self._at(path))
            except FileNotFoundError:
                if self.exists(staged):
                    raise
        _sync_folders(map(self._at, moves.values()))

    def remove(self, paths: Sequence[str], staging: str) -> None:
        """Remove files for the write that owns `staging`."""
        # The next write clears `staging`, so a writer that has stalled here can take no more.
        for index, path in enumerate(paths):
            with suppress(FileNotFoundError):
                os.replace(self._at(path), self._at(f"{staging}/removed.{index}"))
        _sync_folders(map(self._at, paths))

    def clear(self, path: str) -> None:
        """Remove a file, or a folder with all that it holds."""
        place = self._at(path)
        while os.path.lexists(place):
            try:
                is_folder = os.path.isdir(place) and not os.path.islink(place)
                shutil.rmtree(place) if is_folder else os.remove(place)
            except OSError as error:  # Another thread or writer may be at work in it.
                if error.errno not in (errno.ENOENT, errno.ENOTEMPTY):
                    raise

    def prune(self, folders: Iterable[str]) -> None:
        """Remove those of these folders that are empty, in this order."""
        for folder in folders:
            with suppress(OSError):
                os.rmdir(self._at(folder))

    def ignores_case(self) -> bool:
        """Return whether names that differ only in case are one name here."""
        return self.exists(BOOKKEEPING.upper())


class Remote(Store):
    """A folder in an fsspec filesystem."""

    def __init__(self, folder: Location) -> None:
        super().__init__(folder)
        self._filesystem = folder.filesystem
        # Such a store has no folders, and an object appears whole or not at all.
        self._holds_objects = bool(self._filesystem.async_impl) or "memory" in folder.protocols

    def make_folder(self, path: str) -> None:
        """Make a folder and those above it."""
        if not self._holds_objects:
            with self._errors():
                self._filesystem.makedirs(self._at(path), exist_ok=True)

    @contextmanager
    def creating(self, path: str) -> Iterator[Any]:
        """Give a new file to write to, which is durable once the block ends."""
        with self._errors():
            file = self._filesystem.open(self._at(path), "wb", block_size=_UPLOAD_BYTES)
            file.__enter__()  # Some filesystems keep a file only if it was used as a context.
        try:
            yield file
        finally:
            with self._errors():
                file.__exit__(None, None, None)

    def publish(self, staged: str, path: str) -> None:
        """Make a staged file appear at `path` in one step, or fail if something is there."""
        if self._holds_objects:
            content = self.folder.child(staged).read()
            with self._errors():
                self._filesystem.pipe_file(self._at(path), content, mode="create")
        elif self.exists(path):
            raise FileExistsError(self.folder.child(path).name)
        else:
            self.move({staged: path})

    def move(self, moves: Mapping[str, str]) -> None:
        """Move each file to its new path, replacing what is there."""

        def move_one(staged: str) -> None:
            self.make_folder(moves[staged].rpartition("/")[0])
            source, target = self._at(staged), self._at(moves[staged])
            try:
                if self._holds_objects:  # `mv` would take the brackets in a path for a glob.
                    self._filesystem.cp_file(source, target)
                    self._filesystem.rm_file(source)
                else:
                    self._filesystem.mv(source, target)
            except Exception:  # Stores have many ways to say that another writer has moved it.
                if self.exists(staged):
                    raise

        self._for_each(move_one, moves)

    def remove(self, paths: Sequence[str], staging: str) -> None:
        """Remove files for the write that owns `staging`."""
        if paths and self.exists(staging):  # If not, a later write may have reused the names.
            self._for_each(self._remove_one, map(self._at, paths))

    def clear(self, path: str) -> None:
        """Remove a file, or a folder with all that it holds."""
        with self._errors():
            files = self._filesystem.find(self._at(path))
        self._for_each(self._remove_one, files)
        self.prune([path])

    def prune(self, folders: Iterable[str]) -> None:
        """Remove those of these folders that are empty, in this order."""
        for folder in () if self._holds_objects else folders:
            with suppress(OSError), self._errors():
                self._filesystem.rmdir(self._at(folder))

    def _remove_one(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._filesystem.rm_file(path)

    def _for_each(self, action: Callable[[str], None], paths: Iterable[str]) -> None:
        workers = _REQUESTS_AT_ONCE if self._filesystem.async_impl else 1
        with self._errors(), ThreadPoolExecutor(workers) as pool:
            list(pool.map(action, paths))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        with self.folder.scrubbing("write"):
            self._filesystem.invalidate_cache()
            yield


def store_for(folder: Location) -> Store:
    """Return the store that holds a folder."""
    if folder.filesystem is None or "file" in folder.protocols:
        return Disk(Location(folder.path, folder.name))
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
