"""One file of a table, wherever it is stored."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

_READ_AHEAD_BYTES = 4 * 2**20  # s3fs would hold 50 MiB for each open file


@dataclass(frozen=True)
class DataFile:
    """A file that can be opened on any worker.

    Attributes:
        path: Its path within `filesystem`; absolute for a local file.
        name: What reports call it: the path as the user would write it, without credentials.
        size: Its length in bytes.
        filesystem: Its fsspec filesystem. None is the local disk, which spares importing fsspec.
        partition: The `key=value` folders above it, decoded. A null value is None.
    """

    path: str = field(repr=False)  # a signed URL is its own path
    name: str
    size: int
    filesystem: Any = field(default=None, repr=False)
    partition: tuple[tuple[str, str | None], ...] = ()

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
