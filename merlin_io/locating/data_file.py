"""One file of a table, wherever it is stored."""

import os
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from merlin_io.locating.location import Location
from merlin_io.locating.versions import disk_version, remote_version

_READ_AHEAD_BYTES = 4 * 2**20  # s3fs would hold 50 MiB for each open file


@dataclass(frozen=True)
class SchemaFile:
    """A stored schema, read at the same time as the list of the files that it lies with.

    Attributes:
        name: What reports call it.
        content: Its bytes, which are parsed only when they are needed.
        problem: Why it could not be read, if it could not.
        is_own: Whether it belongs to the very folder that was named.
        unseen_columns: The keys of the `key=value` folders between it and what was named.
        folder: The dataset's folder.
    """

    name: str
    content: bytes = field(default=b"", repr=False)
    problem: str = ""
    is_own: bool = False
    unseen_columns: tuple[str, ...] = ()
    folder: Location | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class DataFile:
    """A file that can be opened on any worker.

    Attributes:
        path: Its path within `filesystem`; absolute for a local file.
        name: What reports call it: the path as the user would write it, without credentials.
        size: Its length in bytes.
        filesystem: Its fsspec filesystem. None is the local disk, which spares importing fsspec.
        partition: The `key=value` folders above it, decoded. A null value is None.
        version: What tells a Parquet file, as it was listed, from one that has replaced it.
        schema_file: The schema that is stored with it. It is not sent to workers.
        outer_partition: The `key=value` folders above the path that the user named.
    """

    path: str = field(repr=False)  # a signed URL is its own path
    name: str
    size: int
    filesystem: Any = field(default=None, repr=False)
    partition: tuple[tuple[str, str | None], ...] = ()
    version: str | None = field(default=None, repr=False, compare=False)
    schema_file: SchemaFile | None = field(default=None, repr=False, compare=False)
    outer_partition: tuple[tuple[str, str | None], ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"schema_file": None}

    def refuse_if_replaced(self) -> None:
        """Raise unless this is still the file that was listed, which vouches for earlier reads."""
        if self.version is not None and self.version != self._current_version():
            raise FileNotFoundError(
                "it was replaced or removed after it was listed; open the data again"
            )

    def _current_version(self) -> str | None:
        try:
            if self.filesystem is None:
                return disk_version(os.stat(self.path))
            self.filesystem.invalidate_cache(self.path)
            return remote_version(self.filesystem.info(self.path))
        except FileNotFoundError:
            return None

    def open(self) -> pa.NativeFile:
        """Return the file, open for reading at any position."""
        if self.filesystem is None:
            return pa.OSFile(self.path)
        if self.filesystem.protocol == "memory":  # its open files all share one position
            return pa.BufferReader(self.filesystem.cat_file(self.path))
        opened = self.filesystem.open(self.path, "rb", block_size=_READ_AHEAD_BYTES)
        return pa.PythonFile(opened, mode="r")

    def head(self, count: int) -> bytes:
        """Return the first `count` bytes, or all that there are, and fetch no more."""
        if self.filesystem is None:
            with open(self.path, "rb") as opened:
                return opened.read(count)
        end = min(count, self.size)
        return bytes(self.filesystem.cat_file(self.path, start=0, end=end)[:end]) if end else b""
