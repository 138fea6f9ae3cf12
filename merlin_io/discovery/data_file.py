"""One file of a table, wherever it is stored."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from merlin_io.discovery.caches import cached_copy
from merlin_io.discovery.location import StorePath
from merlin_io.discovery.versions import disk_version, remote_version
from merlin_schema.arrays.block import Notice
from merlin_schema.stores.remote import RemoteFiles
from merlin_schema.text import without_secrets

if TYPE_CHECKING:
    from merlin_io.discovery.table_log import LogEntry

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
    folder: StorePath | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class DataFile:
    """A file that can be opened on any worker.

    Attributes:
        path: Its path within `filesystem`; absolute for a local file.
        name: What reports call it: the path as the user would write it, without credentials.
        size: Its length in bytes.
        filesystem: Its fsspec filesystem. None is the local disk, which spares importing fsspec.
        partition: The `key=value` folders above it, decoded. A null value is None.
        version: What tells the file, as it was listed, from one that has replaced it.
        schema_file: The schema that is stored with it. It is not sent to workers.
        outer_partition: The `key=value` folders above the path that the user named.
        entry: What its table's log says of it, if it is part of a Delta Lake or Iceberg table.
            Its rows then depend on `entry.version` as well as on its bytes.
        notices: Warnings about it that are known before it is opened.
    """

    path: str = field(repr=False)  # a signed URL is its own path
    name: str
    size: int
    filesystem: Any = field(default=None, repr=False)
    partition: tuple[tuple[str, str | None], ...] = ()
    version: str | None = field(default=None, repr=False, compare=False)
    schema_file: SchemaFile | None = field(default=None, repr=False, compare=False)
    outer_partition: tuple[tuple[str, str | None], ...] = ()
    entry: "LogEntry | None" = field(default=None, repr=False, compare=False)
    notices: tuple[Notice, ...] = field(default=(), repr=False, compare=False)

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
            return remote_version(RemoteFiles(self.filesystem).fresh().info(self.path))
        except FileNotFoundError:
            return None
        except Exception as error:
            raise self.refusal(error) from None

    def refusal(self, error: Exception) -> ConnectionError:
        """Return a store's error, whatever its class, as one that cannot be taken for damage."""
        cause = without_secrets(str(error), getattr(self.filesystem, "storage_options", {}))
        return ConnectionError(cause or type(error).__name__)

    @property
    def protocols(self) -> frozenset[str]:
        """The names that its store goes by; none for the local disk."""
        return frozenset(RemoteFiles(self.filesystem).protocols if self.filesystem else ())

    def open(self) -> pa.NativeFile:
        """Return the file, open for reading at any position."""
        if local := self._local_path():
            return pa.OSFile(local)
        remote = RemoteFiles(self.filesystem)
        if "memory" in remote.protocols:  # its open files all share one position
            return pa.BufferReader(remote.read(self.path))
        opened = remote.fresh().open(self.path, "rb", block_size=_READ_AHEAD_BYTES)
        return pa.PythonFile(opened, mode="r")

    def head(self, count: int) -> bytes:
        """Return the first `count` bytes, or all that there are, and fetch no more."""
        if self.filesystem is None:
            with open(self.path, "rb") as opened:
                return opened.read(count)
        end = min(count, self.size)
        return self.read_ranges([(0, end)])[0] if end else b""

    def read_ranges(self, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
        """Return the bytes from each start to its end."""
        if local := self._local_path():
            with pa.OSFile(local) as file:
                return [file.read_at(end - start, start) for start, end in ranges]
        fetched = RemoteFiles(self.filesystem).read_ranges(self.path, ranges)
        return [  # An HTTP server may ignore the range and send everything.
            data[start:end] if len(data) == self.size else data[: end - start]
            for data, (start, end) in zip(fetched, ranges, strict=True)
        ]

    def _local_path(self) -> str | None:
        return self.path if self.filesystem is None else cached_copy(self.filesystem, self.path)
