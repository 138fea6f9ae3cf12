"""The folder that holds one job's state: an index, and blobs that are named by their content.

Blobs are written first, and then the index is replaced in one step. So a killed run leaves the
old state whole, and of two runs at once the later one's state stays.
"""

import gzip
import hashlib
import json
import os
import re
import time
import warnings
import zlib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from merlin_io.discovery.listing import list_names
from merlin_io.discovery.location import PathLike, StorePath, locate
from merlin_schema.stores import small_files

T = TypeVar("T")

_FORMAT_VERSION = 1
_INDEX = "index.json.gz"
_BLOB_NAME = re.compile("[0-9a-f]{64}")
_ABANDONED_AFTER_SECONDS = 3600


class DamagedStateError(Exception):
    """Some of the state cannot be used. The message completes "the state ..."."""


class StateFolder:
    """The state of one `job` at a path or URL. Other readers skip its name, which starts with _."""

    def __init__(self, url: PathLike, job: str, options: Mapping[str, Any] | None) -> None:
        self._url, self._options = small_files.joined(os.fsdecode(url), f"_{job}"), options
        self._root = locate(url, options or {})
        self._folder, self._is_damaged = self._root.child(f"_{job}"), False

    def rebuilding(self, work: Callable[[], T]) -> T:
        """Return the result of `work`. If that meets damage, warn and do it again without."""
        try:
            return work()
        except DamagedStateError as error:
            warnings.warn(f"the state in {self._root.name} {error}, so it is rebuilt", stacklevel=3)
            self._is_damaged = True
            return work()

    def load(self, settings: str) -> Any:
        """Return what was last saved, unless that was under other settings or there is none."""
        if self._is_damaged:
            return None
        try:
            index = json.loads(gzip.decompress(self._folder.child(_INDEX).read()))
            if index["format_version"] > _FORMAT_VERSION:
                raise DamagedStateError("was written by a newer merlin-schema")
            return index["content"] if index["settings"] == settings else None
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (gzip.BadGzipFile, zlib.error, EOFError, ValueError, LookupError, TypeError):
            raise DamagedStateError("is damaged") from None
        except OSError as error:
            raise DamagedStateError(f"cannot be read ({error})") from None

    def save(self, settings: str, content: Any, blobs: Collection[str]) -> None:
        """Replace the index, and delete every blob but these. A failure is only a warning."""
        index = {"format_version": _FORMAT_VERSION, "settings": settings, "content": content}
        try:
            self._write(_INDEX, gzip.compress(json.dumps(index).encode(), 1))
            for name in set(list_names(self._folder)) - set(blobs):
                file = self._folder.child(name)
                with suppress(FileNotFoundError), file.scrubbing("delete"):
                    if _BLOB_NAME.fullmatch(name) or _is_abandoned(file):
                        (file.remote.remove if file.filesystem else os.remove)(file.path)
        except OSError as error:
            warnings.warn(f"the state in {self._root.name} was not saved: {error}", stacklevel=2)

    def put(self, data: bytes) -> str:
        """Store a blob, and return its name. If that fails, `get` says so in the next run."""
        name = hashlib.sha256(data).hexdigest()
        with suppress(OSError):
            self._write(name, data)
        return name

    def get(self, name: str) -> bytes:
        """Return a blob."""
        with suppress(OSError):
            data = self._folder.child(name).read() if _BLOB_NAME.fullmatch(name) else b""
            if hashlib.sha256(data).hexdigest() == name:
                return data
        raise DamagedStateError("has a part that is missing or damaged")

    def _write(self, name: str, data: bytes) -> None:
        small_files.write(small_files.joined(self._url, name), data, self._options)


def _is_abandoned(file: StorePath) -> bool:
    """Return whether it is a killed run's staged file, and not one that is being written."""
    if file.filesystem or not file.path.endswith(".tmp"):
        return False
    return time.time() - os.path.getmtime(file.path) > _ABANDONED_AFTER_SECONDS
