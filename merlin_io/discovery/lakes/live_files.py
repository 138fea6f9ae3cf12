"""The live files of one snapshot of a table, and those among them that a path names."""

import datetime
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.location import Parts, StorePath, locate
from merlin_io.discovery.log_errors import UnsupportedTableError
from merlin_io.discovery.patterns import Glob, partition_of
from merlin_io.discovery.table_log import FileBounds, LogEntry, TableLog, unknown_bounds
from merlin_schema.text import without_credentials

# A Delta version, the ID of an Iceberg snapshot, the name of a branch or tag, or a time.
SnapshotChoice: TypeAlias = int | str | datetime.datetime

_ALL = Glob()
_ABSOLUTE = re.compile(r"/|[A-Za-z][\w+.-]*:/")


@dataclass(frozen=True)
class LiveFiles:
    """A table's folder and log, with each live file's path from that folder, or its whole URL.

    Attributes:
        is_mapped: Whether a data file, read alone, may have other columns than it has here.
        partial_keys: The partition fields that only some files have, as the spec was changed.
    """

    folder: StorePath
    log: TableLog
    paths: Sequence[str]
    sizes: Sequence[int]
    is_mapped: bool
    storage_options: Mapping[str, Any] = field(repr=False)
    partial_keys: Collection[str] = ()

    def files(self, inside: Parts = (), pattern: Glob = _ALL) -> list[DataFile]:
        """Return the files in a folder of the table that match a pattern.

        Without any, the whole table is one file without rows, so that it still has its columns.
        """
        chosen: Sequence[int] = sorted(range(len(self.paths)), key=self.paths.__getitem__)
        if inside or pattern.segments:
            for key, _ in partition_of((*inside, *pattern.segments)):
                if key in self.partial_keys:
                    raise ValueError(
                        f"only some files of {self.folder.name} are partitioned by {key!r}, so a "
                        "path would miss rows; name the table, and choose rows with where (--where)"
                    )
            values = None if pattern.segments else self._partition_values(inside)
            return [
                self.file(at)
                for at in chosen
                if _is_named(tuple(self.paths[at].split("/")), inside, pattern)
                or (values and values.items() <= self.log.partitions[at].items())
            ]
        if chosen:
            return list(map(self.file, chosen))
        log = TableLog(self.log.columns, [0], [{}], [""], _no_bounds, self.log.read_deleted)
        folder = self.folder
        return [DataFile(folder.path, folder.name, 0, folder.filesystem, entry=LogEntry(log, 0))]

    def file(self, at: int) -> DataFile:
        """Return one file. A table never replaces its files, so it has no version to watch."""
        place = location_of(self.folder, self.paths[at], self.storage_options)
        entry = LogEntry(self.log, at)
        return DataFile(place.path, place.name, self.sizes[at], place.filesystem, entry=entry)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each file's position, by its path."""
        return {path: at for at, path in enumerate(self.paths)}

    def _partition_values(self, inside: Parts) -> dict[str, object] | None:
        """Return what `key=value` folders spell, since a partition's files may lie anywhere."""
        values = {}
        for name, text in partition_of(inside):
            if name not in self.log.by_name:
                return None
            kind = self.log.by_name[name].field.type
            try:
                naive = pa.timestamp(kind.unit) if pa.types.is_timestamp(kind) else kind
                values[name] = stored_values(pa.array([text], pa.string()).cast(naive))[0]
            except pa.ArrowException:
                return None
        return values if "=" in inside[-1] else None


def location_of(folder: StorePath, path: str, options: Mapping[str, Any]) -> StorePath:
    """Return where a file of a table is. A table in a store cannot lead out of that store."""
    if not _ABSOLUTE.match(path):
        return folder.child(path)
    if folder.filesystem is None:
        return locate(re.sub("^file:(?=/[^/])", "", path), options)
    if path.partition("://")[0] not in folder.protocols:
        raise UnsupportedTableError(f"its file {without_credentials(path)} is in another store")
    return locate(path, folder.remote.backend.storage_options)


def stored_values(values: pa.Array) -> list[Any]:
    """Return an array's values, with dates and times as the integers that store them."""
    if pa.types.is_temporal(values.type):
        values = values.view(pa.int32() if values.type.bit_width == 32 else pa.int64())
    return list(values.to_pylist())


def as_time(snapshot: SnapshotChoice | None) -> datetime.datetime | None:
    """Return the time that a choice of snapshot spells, if any. Without a zone it is in UTC."""
    if isinstance(snapshot, str):
        try:
            snapshot = datetime.datetime.fromisoformat(snapshot)
        except ValueError:
            return None
    if not isinstance(snapshot, datetime.datetime):
        return None
    return snapshot if snapshot.tzinfo else snapshot.replace(tzinfo=datetime.UTC)


def _is_named(parts: Parts, inside: Parts, pattern: Glob) -> bool:
    is_inside = parts[: len(inside)] == inside
    return is_inside and (not pattern.segments or pattern.matches(parts[len(inside) :]))


def _no_bounds(_: str) -> FileBounds:
    return unknown_bounds(1)
