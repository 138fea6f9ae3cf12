"""Listing a folder, on a disk or in a store."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from merlin_io.discovery.location import Parts, StorePath
from merlin_io.discovery.versions import disk_version, remote_version
from merlin_schema.stores.remote import RemoteFiles

# These list a whole prefix at once; the rest are asked folder by folder.
_OBJECT_STORES = {"s3", "gs", "abfs", "oss"}

Kind = Literal["file", "folder", "device"]


class Entry(NamedTuple):
    """A file or folder in a listing.

    Attributes:
        parts: Its path from the listed folder. Empty if what was listed is itself a file.
        kind: A pipe or a socket counts as a device.
        size: Its length in bytes.
        target: Its path once links are resolved.
        linked: Whether a link below the listed folder leads to it.
        version: Its size and ETag or modification time, which change when it is replaced.
        staged: Whether it still waits at `target` to be moved to its path.
    """

    parts: Parts
    kind: Kind
    size: int
    target: str
    linked: bool = False
    version: str | None = None
    staged: bool = False


def list_tree(root: StorePath, enter: Callable[[Parts], bool], verb: str = "read") -> list[Entry]:
    """Return the files and folders below `root`, as they are now.

    Folders that `enter` refuses are listed, but their content need not be. Errors say "cannot
    `verb`", and hold no credentials.

    Raises:
        FileNotFoundError: There is nothing at `root`.
        OSError: A folder cannot be listed.
    """
    with root.scrubbing(verb):
        if root.filesystem is None:
            return _list_disk(root.path, enter)
        remote = root.remote
        try:
            if remote.holds_objects and remote.protocols & _OBJECT_STORES:
                return _list_prefix(remote, root)
            info = remote.fresh().info(root.path)
            if not remote.is_folder(root.path, info):
                return [_remote_file((), root.path, info)]
            return _without_markers(list(_walk_remote(remote, root.path, (), enter)))
        finally:
            remote.fresh()  # The user's code shares the filesystem, and would trust this listing.


def list_level(folder: StorePath) -> list[Entry]:
    """Return only the direct children of `folder`, however much is below them."""
    with folder.scrubbing():
        if folder.filesystem is None:
            return _list_disk(folder.path, lambda _: False)
        return _without_markers(list(_walk_remote(folder.remote, folder.path, (), lambda _: False)))


def list_names(folder: StorePath) -> list[str]:
    """Return the sorted names of the direct children of `folder`."""
    return sorted(entry.parts[0] for entry in list_level(folder) if entry.parts)


def _list_disk(path: str, enter: Callable[[Parts], bool]) -> list[Entry]:
    status, target = os.stat(path), os.path.realpath(path)
    if _kind(status) != "folder":
        return [Entry((), _kind(status), status.st_size, target, False, disk_version(status))]
    return list(_walk_disk(Entry((), "folder", 0, target), (), enter))


def _walk_disk(folder: Entry, above: Parts, enter: Callable[[Parts], bool]) -> Iterator[Entry]:
    above = (*above, os.path.join(folder.target, ""))
    with os.scandir(folder.target) as scan:
        children = list(scan)
    for child in children:
        linked = child.is_symlink()
        target = os.path.realpath(child.path) if linked else child.path
        try:
            status = child.stat()
            kind, size, version = _kind(status), status.st_size, disk_version(status)
        except OSError as error:  # a broken link, say: reading it will tell why
            if isinstance(error, FileNotFoundError) and not linked:  # a write has just moved it
                continue
            kind, size, version = "file", 0, None
        parts = (*folder.parts, child.name)
        entry = Entry(parts, kind, size, target, linked or folder.linked, version)
        yield entry
        if kind == "folder" and enter(entry.parts):
            leads_back = entry.linked and any(p.startswith(os.path.join(target, "")) for p in above)
            if not leads_back:
                with suppress(FileNotFoundError):
                    yield from _walk_disk(entry, above, enter)


def _kind(status: os.stat_result) -> Kind:
    if stat.S_ISDIR(status.st_mode):
        return "folder"
    return "file" if stat.S_ISREG(status.st_mode) else "device"


def _list_prefix(remote: RemoteFiles, root: StorePath) -> list[Entry]:
    try:
        objects = remote.objects(root.path)
    except PermissionError:  # one may be allowed to read an object, but not to list
        if not remote.filesystem.isfile(root.path):
            raise
        objects = {root.path: remote.filesystem.info(root.path)}
    if not objects:
        raise FileNotFoundError(root.name)
    files, folders = [], set[Parts]()
    for path, info in objects.items():
        relative = path[len(root.child("").path) :]
        parts = tuple(relative.split("/")) if relative else ()
        folders.update(parts[:depth] for depth in range(1, len(parts)))
        if info["type"] != "directory" and not path.endswith("/"):
            files.append(_remote_file(parts, path, info))
    return _without_markers(files + [Entry(parts, "folder", 0, "") for parts in folders])


def _without_markers(entries: list[Entry]) -> list[Entry]:
    """Drop the empty objects with which some tools mark a folder of the same name."""
    folders = {entry.parts for entry in entries if entry.kind == "folder"}
    folders.update(entry.parts[:-1] for entry in entries if entry.parts)
    return [e for e in entries if e.kind == "folder" or e.size or e.parts not in folders]


def _walk_remote(
    remote: RemoteFiles, path: str, above: Parts, enter: Callable[[Parts], bool]
) -> Iterator[Entry]:
    # fsspec's own walk passes over a folder that it cannot list.
    for info in remote.children(path):
        child = info["name"].rstrip("/")
        parts = (*above, child.rpartition("/")[2])
        if info["type"] == "directory":
            yield Entry(parts, "folder", 0, child)
            if enter(parts):
                with suppress(FileNotFoundError):  # a write has just cleared it
                    yield from _walk_remote(remote, child, parts, enter)
        else:
            yield _remote_file(parts, child, info)


def _remote_file(parts: Parts, path: str, info: dict[str, Any]) -> Entry:
    if info.get("size") is None:
        raise OSError("the server does not give the file's size; download the file first")
    return Entry(parts, "file", info["size"], path, version=remote_version(info))
