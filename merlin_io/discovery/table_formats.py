"""Detecting table formats, such as Delta Lake, whose log or catalog says which files are live."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from merlin_io.discovery.listing import list_level
from merlin_io.discovery.location import Parts, StorePath
from merlin_io.discovery.log_errors import (
    DELTA_NAME,
    ICEBERG_NAME,
    UnsupportedTableError,
    reading_log,
)
from merlin_io.discovery.patterns import Glob
from merlin_io.discovery.side_files import is_hidden
from merlin_io.discovery.spark_sink import spark_sink_files

if TYPE_CHECKING:
    from merlin_io.discovery.lakes.live_files import LiveFiles, SnapshotChoice

_KEYS = "([^/]+=[^/]*/)*"
_NAME = "[^/]+"
_COLUMNAR = r"([^/.]+|[^/]+\.(parquet|parq|pq|orc|avro))"  # Hive gives files no suffix.
NOT_LIVE = "was removed, or never committed"
_UUID = "[0-9a-f-]{36}"
_ACID = "(base|(delete_)?delta_[0-9]{7})_[0-9]{7}(_v?[0-9]+)*"
_DUCKLAKE = rf"ducklake-{_UUID}(-delete)?\.parquet"


class TableFormat(NamedTuple):
    """How to detect one kind of table. The patterns are for paths from the table's folder.

    Attributes:
        name: What messages call such a table.
        reader: What can read it.
        log: The folder of its log. Without one, its data paths identify it.
        marker: The pattern of a file or folder that only such a table has.
        data: The pattern of its data files. Nobody looks for its log above other files.
        content: A pattern that the start of the marker holds, if other files may have its name.
    """

    name: str
    reader: str
    log: str
    marker: str
    data: str
    content: bytes = b""


SPARK_SINK = TableFormat(
    name="a Spark streaming sink",
    reader="Spark",
    log="_spark_metadata",
    marker="_spark_metadata",
    data=_KEYS + _NAME,
)
DELTA = TableFormat(
    name=DELTA_NAME,
    reader="deltalake or Spark",
    log="_delta_log",
    marker="_delta_log",
    # A random prefix, by default of two characters, may stand in for the partition folders.
    data=rf"(\w\w/|_change_data/)?{_KEYS}{_COLUMNAR}|{_NAME}/part-[0-9]+-{_UUID}{_NAME}",
)
ICEBERG = TableFormat(
    name=ICEBERG_NAME,
    reader="pyiceberg or Spark",
    log="metadata",
    marker=rf"metadata/(v?[0-9]+|{_UUID})([-.]{_NAME})?\.metadata\.json(\.gz)?",
    data=f"(data/(.+/)?|{_KEYS}){_COLUMNAR}",  # A table migrated from Hive has no `data`.
    content=b'^[^{]|"(format-version|table-uuid|last-column-id)"',  # It may be gzipped.
)
HUDI = TableFormat(
    name="a Hudi table",
    reader="Hudi",
    log=".hoodie",
    marker=r"\.hoodie",
    data=rf"{_KEYS}{_COLUMNAR}|.+/{_NAME}_[0-9]+-[0-9]+-[0-9]+_[0-9]{{14,17}}\.\w+",
)
LAKES = (DELTA, ICEBERG)  # These are read through their logs.
_FORMATS = (
    *LAKES,
    HUDI,
    TableFormat(
        name="a Paimon table",
        reader="Paimon",
        log="snapshot",
        marker="snapshot/snapshot-[0-9]+",
        data=rf"{_KEYS}bucket-\w+/{_NAME}",
        content=b'"schemaId"',
    ),
    TableFormat(
        name="a Lance table",
        reader="Lance",
        log="_versions",
        marker=r"_versions/[0-9]+\.manifest",
        data=rf"data/{_NAME}\.lance",
    ),
    TableFormat("a Hive ACID table", "Hive", "", _ACID, f"{_KEYS}{_ACID}/{_NAME}"),
    TableFormat("a DuckLake table", "DuckDB", "", _DUCKLAKE, _KEYS + _DUCKLAKE),
    SPARK_SINK,
)
_ANY_MARKER = "(.*/)?(" + "|".join(format.marker for format in _FORMATS) + ")"
# Log folders with ordinary names, such as `metadata`: only their content identifies a table.
AMBIGUOUS_LOGS = {format.log for format in _FORMATS if "/" in format.marker}


class DetectedTable:
    """A table, and the folder that holds it."""

    def __init__(self, format: TableFormat, folder: StorePath) -> None:
        self.format, self.folder = format, folder

    def __str__(self) -> str:
        return f"{self.folder.name} is {self.format.name}"

    @cached_property
    def files(self) -> Collection[str]:
        """The files that a Spark sink's log lists. Any other format is refused."""
        if self.format is not SPARK_SINK:
            raise self.refusal("and only its log or catalog tells which rows are live")
        try:
            return spark_sink_files(self.folder)
        except UnsupportedTableError as error:
            raise self.refusal(f"and {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError, EOFError) as error:
            raise self.refusal(f"and its log is damaged ({error!r})") from None

    def refuse_unless_live(self, file: StorePath) -> None:
        """Raise unless every row of a file is one of the table's, as it stands there."""
        path = "/".join(self.folder.parts_to(file.path) or ())
        if not any(f"/{url}".endswith(f"/{path}") for url in self.files):
            raise self.refusal(f"in which {file.name.rpartition('/')[2]} {NOT_LIVE}")

    def refusal(self, cause: str = "whose folders also hold deleted and old rows") -> ValueError:
        """Return the error for a path whose files would not give the table's rows."""
        return ValueError(
            f"{self}, {cause}; read it with {self.format.reader}, and give Dataset the rows or "
            "export them as plain Parquet"
        )


class TableFinder:
    """Looks for tables above paths. It asks about each folder, and reads each log, only once.

    Attributes:
        logs: The Delta Lake and Iceberg tables that it has read.
    """

    def __init__(
        self, snapshot: "SnapshotChoice | None" = None, options: Mapping[str, Any] | None = None
    ) -> None:
        self._snapshot, self._options = snapshot, options or {}
        self._known: dict[tuple[int, str, str], DetectedTable | None] = {}
        self.logs: dict[object, LiveFiles] = {}

    def lake_at(self, location: StorePath) -> "LiveFiles | None":
        """Return the Delta Lake or Iceberg table with this local folder or metadata file."""
        name = location.path.rpartition("/")[2]
        if ".metadata.json" in name and not location.is_http and location.exists():
            if not _is_marker(location.parent, (name,), ICEBERG):
                return None
            return self.live(DetectedTable(ICEBERG, location.parent.parent), location)
        if location.filesystem is not None:  # Its listing will tell, at no further request.
            return None
        table = self._at(location, DELTA) or self._at(location, ICEBERG)
        return self.live(table) if table else None

    def live(self, table: DetectedTable, metadata_file: StorePath | None = None) -> "LiveFiles":
        """Return the live files of a Delta Lake or Iceberg table."""
        from merlin_io.discovery.lakes.delta import read_delta
        from merlin_io.discovery.lakes.iceberg import read_iceberg

        if (key := _key(metadata_file or table.folder, table.format)) not in self.logs:
            arguments = table.folder, self._snapshot, self._options
            with reading_log(table.format.name, table.folder):
                is_delta = table.format is DELTA
                found = (
                    read_delta(*arguments) if is_delta else read_iceberg(*arguments, metadata_file)
                )
            self.logs[key] = found
        return self.logs[key]

    def enclosing(self, location: StorePath, below: Parts = ()) -> DetectedTable | None:
        """Return the table above `location` in which that file, or the one `below` it, is data."""
        for between in _paths_to(location):
            path = "/".join((*between, *below))
            if formats := [format for format, data in _data_patterns() if data.fullmatch(path)]:
                folder = _above(location, between)
                for table in filter(None, (self._at(folder, format) for format in formats)):
                    return table
        return None

    def owning(self, location: StorePath) -> DetectedTable | None:
        """Return the table above `location` whose engine may delete or miss what is put there."""
        for between in _paths_to(location):
            for format in (format for format in _FORMATS if format.log):
                is_ignored = is_hidden(between[0], folder=True) and between[0] != format.log
                if not is_ignored and (table := self._at(_above(location, between), format)):
                    return table
        return self.enclosing(location, ("part_0.parquet",))

    def below(
        self, root: StorePath, paths: Iterable[Parts], pattern: Glob
    ) -> dict[Parts, DetectedTable]:
        """Return the tables in a listing of `root` that a pattern reaches, by their path."""
        tables = {}
        for parts in (p for p in paths if p and re.fullmatch(_ANY_MARKER, "/".join(p[-2:]))):
            for format in _FORMATS:
                length = format.marker.startswith(f"{format.log}/") + 1
                if re.fullmatch(format.marker, "/".join(parts[-length:])):
                    table = DetectedTable(format, root.child(*(at := parts[:-length])))
                    if format.log in AMBIGUOUS_LOGS and not self._at(table.folder, format):
                        continue
                    known = self._known.setdefault(_key(table.folder, format), table) or table
                    if at not in tables or format is not SPARK_SINK:  # It may have been converted.
                        tables[at] = known
        return {at: table for at, table in tables.items() if pattern.may_match_below(at)}

    def _at(self, folder: StorePath, format: TableFormat) -> DetectedTable | None:
        if (key := _key(folder, format)) not in self._known:
            self._known[key] = (
                DetectedTable(format, folder) if _has_marker(folder, format) else None
            )
        return self._known[key]


def _key(folder: StorePath, format: TableFormat) -> tuple[int, str, str]:
    return id(folder.filesystem), folder.path, format.name


@cache
def _data_patterns() -> list[tuple[TableFormat, re.Pattern[str]]]:
    return [(format, re.compile(format.data)) for format in _FORMATS]


def _paths_to(location: StorePath) -> list[Parts]:
    """Return the path to a location from each folder above it, outermost first."""
    parts = () if location.is_http else tuple(location.path.split("/"))
    # The first part is empty, a drive or a bucket, except in an archive.
    first = 0 if location.path and location.protocols & {"zip", "tar"} else 1
    return [parts[start:] for start in range(first, len(parts)) if parts[start]]


def _above(location: StorePath, between: Parts) -> StorePath:
    for _ in between:
        location = location.parent
    return location


def _exists(folder: StorePath) -> bool:
    """fsspec's `exists` would take a lost connection for absence."""
    if folder.filesystem is None:
        return os.path.isdir(folder.path)
    with folder.scrubbing():
        folder.filesystem.invalidate_cache()
        if "s3" in folder.protocols:  # That is one request, and `info` is two.
            return bool(folder.filesystem.isdir(folder.path))
        return bool(folder.filesystem.info(folder.path))


def _has_marker(folder: StorePath, format: TableFormat) -> bool:
    if not format.log:
        return True
    log = folder.child(format.log)
    try:
        return _exists(log) and (
            format.log not in AMBIGUOUS_LOGS
            or any(_is_marker(log, e.parts, format) for e in list_level(log) if e.kind == "file")
        )
    # One may be allowed to read a folder, and nothing around it.
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return False


def _is_marker(log: StorePath, name: Parts, format: TableFormat) -> bool:
    if not re.fullmatch(format.marker, "/".join((format.log, *name))):
        return False
    try:  # One that is blank or cannot be read may be a table's.
        start = log.child(*name).read(2**16) if format.content else b""
    except OSError:
        return True
    return not start.strip(b"{} \n") or bool(re.search(format.content, start))
