"""File operations that have the same effect on every fsspec filesystem.

fsspec gives all stores one interface, but not one behaviour: `mv` may do nothing, `rmdir` may be
recursive, and a cache may answer for the store. docs/reference/stores.md lists what we rely on.
"""

import errno
import os
import pickle
import posixpath
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

_Info = dict[str, Any]

# The seconds to wait before each look at a store that may be busy.
_PAUSES = (0, 0.05, 0.2, 0.5, 1, 2, 4)
_COMPARED_BYTES = 16 * 2**20
# What filesystems call a file's version, best first. Listings and single look-ups both give these.
VERSION_KEYS = ("ETag", "etag", "mtime", "modificationTime", "modify", "Last-Modified", "created")
_INNER_CACHE = re.compile(r"(?<=::)(simplecache|filecache|blockcache|cached)(?:://)?::(?!http)")


def resolve(url: str, options: Mapping[str, Any]) -> tuple[Any, str]:
    """Return a URL's fsspec filesystem, and its path there."""
    from fsspec.core import url_to_fs

    # Below another layer, as in `zip://::simplecache::`, we could not keep a cache up to date.
    dropped = _INNER_CACHE.findall(url)
    kept = {key: value for key, value in options.items() if key not in dropped}
    filesystem, path = url_to_fs(_INNER_CACHE.sub("", url), **kept)
    return filesystem, path


def split_chain(url: str) -> tuple[str, str]:
    """Split `zip://folder::archive.zip` after the part that holds the path."""
    chain = re.fullmatch("(.*?://.*?)(::.*)", url) if "::" in url else None
    return (chain[1], chain[2]) if chain else (url, "")


_first_process: WeakKeyDictionary[Any, int] = WeakKeyDictionary()


@cache
def _reconnected(filesystem: Any, process: int) -> Any:
    """Return a filesystem anew for a forked process, which has its connections but no threads."""
    return pickle.loads(pickle.dumps(filesystem))


class RemoteFiles:
    """The files of a store as they are now, past any cache. Paths are never globs.

    Attributes:
        filesystem: The fsspec filesystem, without a caching wrapper.
        backend: The filesystem that holds the files, which differs only under `dir::`.
        protocols: The names that the backend goes by.
    """

    def __init__(self, filesystem: Any) -> None:
        from fsspec.implementations.cached import CachingFileSystem
        from fsspec.implementations.dirfs import DirFileSystem

        if _first_process.setdefault(filesystem, os.getpid()) != os.getpid():
            filesystem = _reconnected(filesystem, os.getpid())
        while isinstance(filesystem, CachingFileSystem):
            filesystem = filesystem.fs
        self.filesystem = self.backend = filesystem
        while isinstance(self.backend, CachingFileSystem | DirFileSystem):
            self.backend = self.backend.fs
        protocol = self.backend.protocol
        self.protocols = {protocol} if isinstance(protocol, str) else set(protocol)

    @property
    def is_local(self) -> bool:
        """Whether its paths are those of the local disk."""
        return "file" in self.protocols and self.filesystem is self.backend

    @property
    def holds_objects(self) -> bool:
        """Whether it is an object store: it has no folders, and a put is atomic."""
        return bool(self.backend.async_impl) or "memory" in self.protocols

    def backend_path(self, path: str) -> str:
        """Return a path as the backend knows it, with the roots of `dir::` wrappers before it."""
        wrapper = self.filesystem
        while wrapper is not self.backend:
            if "dir" in type(wrapper).protocol:
                path = posixpath.join(wrapper.path, path.lstrip("/")).rstrip("/")
            wrapper = wrapper.fs
        return path

    def fresh(self) -> Any:
        """Return the filesystem with no cached listing, which would hide other writers' changes."""
        self.backend.invalidate_cache()  # Given a path, adlfs would keep the folder's listing.
        return self.filesystem

    def info(self, path: str) -> _Info | None:
        """Return what fsspec says of a path, or None if nothing is there."""
        try:  # fsspec's `exists` would take a refusal or a lost connection for absence.
            return dict(self.fresh().info(path))
        except (FileNotFoundError, NotADirectoryError) as error:
            if getattr(error.__cause__, "status", 404) != 404:  # HTTP says so for any failure.
                raise
            return None

    def is_folder(self, path: str, info: Mapping[str, Any]) -> bool:
        """Return whether `info` is of a folder, or of an empty object that marks one."""
        if info["type"] == "directory":
            return True
        if info.get("size") == 0 and self.holds_objects and "http" not in self.protocols:
            with suppress(FileNotFoundError, PermissionError):
                return any(name != path for name in self.objects(path))
        return False

    def children(self, path: str) -> list[_Info]:
        """Return what fsspec says of each thing in a folder. Some stores list the folder too."""
        listed = self.fresh().ls(path, detail=True)
        return [info for info in listed if info["name"].strip("/") != path.strip("/")]

    def objects(self, path: str) -> dict[str, _Info]:
        """Return what fsspec says of each object at or below a path, from one listing."""
        # Asked to find an object, be it only a folder's marker, adlfs gives nothing but its name.
        if "abfs" in self.protocols and (info := self.info(path)) and info["type"] == "file":
            if info["size"]:
                return {path: info}
            container, _, key = path.partition("/")
            found = self.fresh().find(container, prefix=key, detail=True)
        else:
            found = self.fresh().find(path, detail=True)
        beside = re.compile(rf"{re.escape(path)}(?<=[^/])[^/]")  # `day=10` is not below `day=1`.
        return {name: info for name, info in found.items() if not beside.match(name)}

    def read(self, path: str, limit: int | None = None) -> bytes:
        """Return a small file's content, or its first `limit` bytes."""
        if limit is not None and (self.fresh().info(path).get("size") or 0) > limit:
            return self.read_range(path, 0, limit)[:limit]
        return bytes(self.fresh().cat_file(path))

    def read_range(self, path: str, start: int, end: int) -> bytes:
        """Return some bytes of a file. An HTTP server may send all of them instead."""
        from fsspec.implementations.arrow import ArrowFSWrapper

        if not isinstance(self.backend, ArrowFSWrapper):
            return bytes(self.filesystem.cat_file(path, start=start, end=end))
        with self.filesystem.open(path, "rb") as file:  # Its `cat_file` cannot start at 0.
            file.seek(start)
            return bytes(file.read(end - start))

    def read_ranges(self, path: str, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        """Return several ranges of a file, fetched together if the store can do that."""
        if len(ranges) < 2 or not self.backend.async_impl:
            return [self.read_range(path, start, end) for start, end in ranges]
        starts, ends = map(list, zip(*ranges, strict=True))
        fetched = self.filesystem.cat_ranges([path] * len(ranges), starts, ends)
        for data in fetched:
            if isinstance(data, Exception):
                raise data
        return list(fetched)

    def make_folder(self, path: str) -> None:
        """Make a folder and those above it."""
        if path and not self.holds_objects:
            self.fresh().makedirs(path, exist_ok=True)

    def put(self, path: str, data: bytes) -> None:
        """Write a small file that nobody reads yet, and confirm that it is whole."""
        self.fresh().pipe_file(path, data)
        self._confirm(path, len(data))

    def write(self, path: str, data: bytes) -> None:
        """Write a small file, so that a failure leaves the old one whole."""
        if self.holds_objects:
            self.fresh().pipe_file(path, data)
            return
        self.make_folder(path.rpartition("/")[0])
        staged = f"{path}.{os.urandom(4).hex()}.tmp"
        try:
            self.put(staged, data)
            self.move(staged, path)
        except BaseException:
            with suppress(Exception):
                self.filesystem.rm_file(staged)
            raise

    def publish(self, staged: str, path: str) -> None:
        """Give a small file a name that must be free. Of two racing writers, some let both win."""
        if self.info(path):  # A store may ignore the condition of a put.
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path)
        if self._can_rename:
            self._rename(staged, path)
            return
        data = self.read(staged)
        if not (self.holds_objects and self._put_if_absent(path, data)):
            self.write(path, data)

    def move(self, source: str, target: str) -> None:
        """Move a file over what is at `target`. Nothing is deleted until it has arrived."""
        size, old = self.fresh().info(source)["size"], self.info(target)
        if not self._can_rename:
            self.filesystem.cp_file(source, target)
            self._confirm(target, size, lambda new: self._is_copy(source, target, old, new))
            with suppress(FileNotFoundError):
                self.filesystem.rm_file(source)
            return
        if old and old["type"] == "directory":  # HDFS would move into it.
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), target)
        try:
            self._rename(source, target)
        except Exception:  # Each store has its own way to refuse a name that is taken.
            if not (old and self.info(source)):
                raise
            self._replace_in_two_steps(source, target)
        self._confirm(target, size)

    def remove(self, path: str) -> None:
        """Remove a file, if it is there."""
        with suppress(FileNotFoundError):
            self.fresh().rm_file(path)

    def remove_if_empty(self, folder: str) -> None:
        """Remove a folder, unless it holds something. `rmdir` may be recursive, or do nothing."""
        if not self.holds_objects and not self.children(folder):
            self.filesystem.rmdir(folder)
            if self.info(folder):
                self.filesystem.rm_file(folder)

    @property
    def _can_rename(self) -> bool:
        from fsspec import AbstractFileSystem

        # The inherited `mv` is a copy and a delete, which take brackets in a path for a glob.
        return not self.holds_objects and type(self.backend).mv is not AbstractFileSystem.mv

    def _rename(self, source: str, target: str) -> None:
        self.filesystem.mv(source, target)
        if self.info(source):  # WebHDFS reports no failure.
            raise OSError(f"the store did not rename {source} to {target}")

    def _replace_in_two_steps(self, source: str, target: str) -> None:
        aside = f"{source}.old"
        try:
            self._rename(target, aside)
            self._rename(source, target)
        except BaseException:
            with suppress(Exception):
                if not self.info(target):
                    self._rename(aside, target)
            raise
        with suppress(Exception):  # The move is done, and must not be reported as failed.
            self.remove(aside)

    def _is_copy(self, source: str, target: str, old: _Info | None, new: _Info) -> bool:
        """Tell a copy from the file of the same size that it was to replace."""
        keys = ("size", "LastModified", *VERSION_KEYS)  # S3 keeps the ETag of the same content.
        if old is None or any(old.get(key) != new.get(key) for key in keys):
            return True
        spans = pairwise([*range(0, new["size"], _COMPARED_BYTES), new["size"]])
        return all(self.read_range(source, *s) == self.read_range(target, *s) for s in spans)

    def _confirm(self, path: str, size: int, is_new: Callable[[_Info], bool] = bool) -> None:
        for _ in _attempts(self.holds_objects):  # Azure answers before a copy is done.
            if (info := self.info(path)) and info["size"] == size and is_new(info):
                return
        raise OSError(f"{path} did not arrive whole")

    def _put_if_absent(self, path: str, data: bytes) -> bool:
        """Make a conditional put, and return whether the store has such a thing."""
        for is_last in _attempts(True):
            try:
                self.fresh().pipe_file(path, data, mode="create")
                break
            except (OSError, NotImplementedError) as error:
                status = _s3_status(error)
                if status == 501 or isinstance(error, NotImplementedError):
                    return False
                if status != 409 or is_last:  # 409: another request for this key is under way.
                    raise
        return True


def _attempts(patient: bool) -> Iterator[bool]:
    """Yield whether each attempt is the last, with longer and longer pauses between them."""
    pauses = _PAUSES if patient else _PAUSES[:1]
    for number, pause in enumerate(pauses, 1):
        time.sleep(pause)
        yield number == len(pauses)


def _s3_status(error: Exception) -> int | None:
    """Return the HTTP status behind an error from s3fs, which keeps botocore's as its cause."""
    match getattr(error.__cause__, "response", None):
        case {"ResponseMetadata": {"HTTPStatusCode": int(status)}}:
            return status
    return None
