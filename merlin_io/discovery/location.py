"""A path or URL, resolved to a filesystem and a path in it."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from merlin_schema.stores.remote import RemoteFiles, resolve, split_chain
from merlin_schema.text import without_credentials, without_secrets

PathLike = str | os.PathLike[str]
Parts = tuple[str, ...]  # The segments of a relative path.

_URL = re.compile(r"(\w+::)*[A-Za-z][\w+.-]+://")


@dataclass(frozen=True)
class StorePath:
    """A file, folder or glob, which may not exist. The fields are those of a `DataFile`."""

    path: str = field(repr=False)
    name: str
    filesystem: Any = field(default=None, repr=False)

    @property
    def remote(self) -> RemoteFiles:
        """The operations of its filesystem, which must not be None."""
        return RemoteFiles(self.filesystem)

    @property
    def protocols(self) -> set[str]:
        """The fsspec protocols of its store, under any wrapper; none for the local disk."""
        return set() if self.filesystem is None else self.remote.protocols

    @property
    def is_http(self) -> bool:
        """Whether it is on a web server, which has no folders to list."""
        return self.filesystem is not None and "http" in self.protocols

    @property
    def parent(self) -> "StorePath":
        """The folder above. That of a root is the root."""
        if self.filesystem is None:
            return StorePath(os.path.dirname(self.path), os.path.dirname(self.name) or ".")
        inner, outer = split_chain(self.name)
        scheme, _, rest = inner.partition("://")
        return StorePath(
            self.path.rpartition("/")[0] or self.filesystem.root_marker,
            f"{scheme}://{rest.rpartition('/')[0]}{outer}",
            self.filesystem,
        )

    def child(self, *parts: str) -> "StorePath":
        """Return the location at a relative path. No parts give this one."""
        if not parts:
            return self
        (inner, outer), relative = split_chain(self.name), "/".join(parts)
        name = relative if inner == "." else _join(inner, relative) + outer
        return StorePath(_join(self.path, relative), name, self.filesystem)

    def parts_to(self, path: str) -> Parts | None:
        """Return `path` relative to this location, or None if it is neither here nor below."""
        if path == self.path:
            return ()
        start = _join(self.path, "")
        return tuple(path[len(start) :].split("/")) if path.startswith(start) else None

    def aliases(self, resolved: str | None = None) -> list["StorePath"]:
        """Return this location with its links `resolved`, and as it was named if that differs."""
        if self.filesystem is not None:
            remote = self.remote
            if remote.filesystem is remote.backend or self.is_http:
                return [self]
            path = remote.backend_path(self.path)  # `dir::` hides the folders above its root.
            if "file" in remote.protocols:
                return StorePath(path, path).aliases()
            return [StorePath(path, remote.backend.unstrip_protocol(path), remote.backend)]
        real = (resolved or os.path.realpath(self.path)).replace(os.sep, "/")
        named = [] if real == self.path or ".." in self.path.split("/") else [self.path]
        return [StorePath(path, path) for path in (real, *named)]

    def exists(self) -> bool:
        """Return whether there is a file or a folder here."""
        if self.filesystem is None:
            return os.path.lexists(self.path)
        return bool(self.remote.fresh().exists(self.path))

    def read(self, limit: int | None = None) -> bytes:
        """Return a small file's content as it is now, or its first `limit` bytes."""
        with self.scrubbing():
            if self.filesystem is None:
                with open(self.path, "rb") as file:
                    return file.read(limit)
            return self.remote.read(self.path, limit)

    def scrubbing(self, verb: str = "read") -> AbstractContextManager[None]:
        """Return `scrubbed_errors` for this location, which hides its credentials."""
        return scrubbed_errors(self.name, getattr(self.filesystem, "storage_options", {}), verb)


def locate(path: PathLike, storage_options: Mapping[str, Any]) -> StorePath:
    """Resolve a path or URL. Only a URL loads fsspec."""
    text = os.fsdecode(path)
    if not text:
        raise FileNotFoundError("the path is an empty string")
    if text.startswith("file://"):
        text = re.sub(r"^file://(localhost(?=/))?(/(?=[A-Za-z]:))?", "", text)
        text = text if os.path.lexists(text) else unquote(text)
    if not _URL.match(text):
        named = Path(text)
        expanded = Path(os.path.expanduser(text)) if text.startswith("~") else named
        return StorePath(expanded.absolute().as_posix(), named.as_posix())

    name = without_credentials(text)
    try:
        with scrubbed_errors(name, storage_options):
            filesystem, inner = resolve(text, storage_options)
    except ImportError as error:
        needs_s3 = re.search(r"(^|::)s3a?://", text)
        advice = "run: pip install 'merlin-schema[s3]'" if needs_s3 else str(error)
        raise ImportError(f"the package that reads {name} is not installed; {advice}") from None
    if not re.match("https?://", inner):
        inner = inner.rstrip("/") or filesystem.root_marker
    return StorePath(inner, re.sub(r"(?<=[^:/])/+$", "", name), filesystem)


@contextmanager
def scrubbed_errors(
    name: str, storage_options: Mapping[str, Any], verb: str = "read"
) -> Iterator[None]:
    """Turn whatever a storage backend raises into a built-in error without credentials."""
    try:
        yield
    except ImportError:
        raise
    except Exception as error:
        cause = without_secrets(str(error), storage_options) or type(error).__name__
        kinds = (FileNotFoundError, NotADirectoryError, PermissionError, ValueError)
        kind = next((kind for kind in kinds if isinstance(error, kind)), OSError)
        raise kind(f"cannot {verb} {name}: {cause}") from None


def _join(folder: str, relative: str) -> str:
    return folder + relative if not folder or folder.endswith("/") else f"{folder}/{relative}"
