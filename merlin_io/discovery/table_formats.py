"""Tables whose log or catalog says which files count, and which of them a path is inside."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from merlin_io.discovery import table_logs
from merlin_io.discovery.listing import Entry, Parts, list_level
from merlin_io.discovery.location import Location
from merlin_io.discovery.side_files import is_hidden

_KEYS = "([^/]+=[^/]*/)*"
_NAME = "[^/]+"
_COLUMNAR = r"([^/.]+|[^/]+\.(parquet|parq|pq|orc|avro))"  # Hive gives files no suffix.
_UUID = "[0-9a-f-]{36}"
_ACID = "(base|(delete_)?delta_[0-9]{7})_[0-9]{7}(_v?[0-9]+)*"
_DUCKLAKE = rf"ducklake-{_UUID}(-delete)?\.parquet"


@dataclass(frozen=True)
class TableFormat:
    """How to tell one kind of table. The patterns are for paths from the table's folder.

    Attributes:
        name: What messages call such a table.
        reader: What can read it.
        log: The folder of its log. Without one, the paths of its data give it away.
        sign: The pattern of a file or folder that only such a table has.
        data: The pattern of its data files. Nobody looks for its log above other files.
        read_log: Returns the files that the log lists, as `table_logs` describes.
    """

    name: str
    reader: str
    log: str
    sign: str
    data: str
    read_log: Callable[[Location], Mapping[str, str]] | None = None


SPARK_SINK = TableFormat(
    name="a Spark streaming sink",
    reader="Spark",
    log="_spark_metadata",
    sign="_spark_metadata",
    data=_KEYS + _NAME,
    read_log=table_logs.spark_sink_files,
)
_FORMATS = (
    TableFormat(
        name="a Delta Lake table",
        reader="deltalake or Spark",
        log="_delta_log",
        sign="_delta_log",
        # A random prefix, by default of two characters, may stand in for the partition folders.
        data=rf"(\w\w/|_change_data/)?{_KEYS}{_COLUMNAR}|{_NAME}/part-[0-9]+-{_UUID}{_NAME}",
        read_log=table_logs.delta_files,
    ),
    TableFormat(
        name="an Iceberg table",
        reader="pyiceberg or Spark",
        log="metadata",
        sign=rf"metadata/{_NAME}\.metadata\.json(\.gz)?",
        data=f"(data/(.+/)?|{_KEYS}){_COLUMNAR}",  # A table migrated from Hive has no `data`.
        read_log=table_logs.iceberg_files,
    ),
    TableFormat(
        name="a Hudi table",
        reader="Hudi",
        log=".hoodie",
        sign=r"\.hoodie",
        data=rf"{_KEYS}{_COLUMNAR}|.+/{table_logs.HUDI_BASE_FILE}",
        read_log=table_logs.hudi_files,
    ),
    TableFormat(
        name="a Paimon table",
        reader="Paimon",
        log="snapshot",
        sign="snapshot/snapshot-[0-9]+",
        data=rf"{_KEYS}bucket-\w+/{_NAME}",
    ),
    TableFormat(
        name="a Lance table",
        reader="Lance",
        log="_versions",
        sign=r"_versions/[0-9]+\.manifest",
        data=rf"data/{_NAME}\.lance",
    ),
    TableFormat("a Hive ACID table", "Hive", "", _ACID, f"{_KEYS}{_ACID}/{_NAME}"),
    TableFormat("a DuckLake table", "DuckDB", "", _DUCKLAKE, _KEYS + _DUCKLAKE),
    SPARK_SINK,
)
_ANY_SIGN = re.compile("(.*/)?(" + "|".join(format.sign for format in _FORMATS) + ")")
# The folders that reveal a table only by what they hold.
REVEALING_FOLDERS = {format.log for format in _FORMATS if "/" in format.sign}


@dataclass(frozen=True)
class Table:
    """A table, and the folder that holds it."""

    format: TableFormat
    folder: Location

    def __str__(self) -> str:
        return f"{self.folder.name} is {self.format.name}"

    @cached_property
    def files(self) -> Mapping[str, str]:
        """The files that its log lists. Each has the reason why it cannot be read alone, or ""."""
        if self.format.read_log is None:
            raise self.refusal("and only its log or catalog tells which rows are live")
        try:
            return self.format.read_log(self.folder)
        except table_logs.UnsupportedTableError as error:
            raise self.refusal(f"and {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError, EOFError) as error:
            raise self.refusal(f"and its log is damaged ({error!r})") from None

    def path_to(self, place: Location) -> Parts:
        """Return the path from its folder to a place; empty unless the place is inside."""
        start = self.folder.child("").path
        return tuple(place.path[len(start) :].split("/")) if place.path.startswith(start) else ()

    def refuse_unless_live(self, file: Location) -> None:
        """Raise unless every row of a file is one of the table's, as it stands there."""
        path = "/".join(self.path_to(file))
        if self.format is SPARK_SINK:
            path = next((url for url in self.files if url.endswith(f"/{path}")), path)
        if obstacle := self.files.get(path, "was removed, or never committed"):
            raise self.refusal(f"in which {file.name.rpartition('/')[2]} {obstacle}")

    def refusal(self, cause: str = "whose folders also hold deleted and old rows") -> ValueError:
        """Return the error for a path whose files would not give the table's rows."""
        return ValueError(
            f"{self}, {cause}; read it with {self.format.reader}, and give Dataset the rows or "
            "export them as plain Parquet"
        )


class TableFinder:
    """Looks for tables above paths, and asks the store about each folder only once."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, str, str], Table | None] = {}

    def enclosing(self, place: Location, below: Parts = ()) -> Table | None:
        """Return the table above `place` in which that file, or the one `below` it, is data."""
        for between in _paths_to(place):
            path = "/".join((*between, *below))
            if formats := [format for format in _FORMATS if re.fullmatch(format.data, path)]:
                folder = _above(place, between)
                for table in filter(None, (self._at(folder, format) for format in formats)):
                    return table
        return None

    def owning(self, place: Location) -> Table | None:
        """Return the table above `place` whose engine may delete or miss what is put there."""
        for between in _paths_to(place):
            for format in (format for format in _FORMATS if format.log):
                is_aside = is_hidden(between[0], folder=True) and between[0] != format.log
                if not is_aside and (table := self._at(_above(place, between), format)):
                    return table
        return self.enclosing(place, ("part_0.parquet",))

    def below(self, root: Location, entries: Iterable[Entry]) -> dict[Parts, Table]:
        """Return the tables that a listing of `root` shows, by their path from it."""
        tables = {}
        for parts in (e.parts for e in entries if _ANY_SIGN.fullmatch("/".join(e.parts[-2:]))):
            for format in _FORMATS:
                length = format.sign.startswith(f"{format.log}/") + 1
                if re.fullmatch(format.sign, "/".join(parts[-length:])):
                    at = parts[:-length]
                    table = Table(format, root.child("/".join(at)) if at else root)
                    known = self._known.setdefault(_key(table.folder, format), table) or table
                    if at not in tables or format is not SPARK_SINK:  # It may have been converted.
                        tables[at] = known
        return tables

    def _at(self, folder: Location, format: TableFormat) -> Table | None:
        if (key := _key(folder, format)) not in self._known:
            self._known[key] = Table(format, folder) if _has_sign(folder, format) else None
        return self._known[key]


def spellings(place: Location) -> list[Location]:
    """Return a place with its links resolved, and as it was named if that is another path."""
    if place.filesystem is not None:
        return [place]
    named = [] if ".." in place.path.split("/") else [place.path]
    paths = dict.fromkeys([Path(os.path.realpath(place.path)).as_posix(), *named])
    return [Location(path, path) for path in paths]


def _key(folder: Location, format: TableFormat) -> tuple[int, str, str]:
    return id(folder.filesystem), folder.path, format.name


def _paths_to(place: Location) -> list[Parts]:
    """Return the path to a place from each folder above it, outermost first."""
    if "http" in place.protocols:  # It has no folders to look in.
        return []
    parts = tuple(place.path.split("/"))
    # The first part is empty, a drive or a bucket, except in an archive.
    first = 0 if place.path and place.protocols & {"zip", "tar"} else 1
    return [parts[start:] for start in range(first, len(parts)) if parts[start]]


def _above(place: Location, between: Parts) -> Location:
    for _ in between:
        place = place.parent
    return place


def _exists(folder: Location) -> bool:
    """fsspec's `exists` would take a lost connection for absence."""
    if folder.filesystem is None:
        return os.path.isdir(folder.path)
    folder.filesystem.invalidate_cache()
    if "s3" in folder.protocols:  # That is one request, and `info` is two.
        return bool(folder.filesystem.isdir(folder.path))
    return bool(folder.filesystem.info(folder.path))


def _has_sign(folder: Location, format: TableFormat) -> bool:
    if not format.log:
        return True
    log = folder.child(format.log)
    try:
        with log.scrubbing():
            if not _exists(log):
                return False
            if format.log not in REVEALING_FOLDERS:
                return True
            paths = ("/".join((format.log, *entry.parts)) for entry in list_level(log))
            return any(re.fullmatch(format.sign, path) for path in paths)
    # One may be allowed to read a folder, and nothing around it.
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return False
