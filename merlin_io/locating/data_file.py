"""One file of a table, wherever it is stored."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa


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

    path: str
    name: str
    size: int
    filesystem: Any = None
    partition: tuple[tuple[str, str | None], ...] = ()

    def open(self) -> pa.NativeFile:
        """Return the file, open for reading at any position."""
        if self.filesystem is None:
            return pa.OSFile(self.path)
        return pa.PythonFile(self.filesystem.open(self.path, "rb"), mode="r")
