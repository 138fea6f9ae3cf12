"""What a folder holds before a write: the data files, their side files, and foreign files."""

import re
from collections.abc import Collection, Mapping
from posixpath import dirname
from typing import NamedTuple

from merlin_io.discovery.commits import Commit
from merlin_io.discovery.committed_listing import list_committed
from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.file_lists import file_lists
from merlin_io.discovery.find import data_files
from merlin_io.discovery.location import StorePath
from merlin_io.discovery.patterns import Glob
from merlin_io.discovery.side_files import is_other_table, is_parquet
from merlin_io.discovery.table_formats import DetectedTable, TableFinder
from merlin_io.formats.parquet.reader import ParquetReader
from merlin_io.formats.reader import UnreadableFileError

_PART_NAME = re.compile(r"(.*/)?part([-_.][0-9][^/]*|[0-9]+(\.[^/]*)?)", re.IGNORECASE)
_OUR_NAME = re.compile(r"(?:.*/)?part_([0-9]+)\.parquet", re.IGNORECASE)
# Merlin, Dask and Spark list a folder's files in these, so any write makes them stale.
_SUMMARIES = {"_metadata", "_common_metadata", "_metadata.json", "_file_list.txt"}
_MARKER = re.compile(r"_SUCCESS|_(started|committed)_(vacuum)?[0-9]+")
_CHECKSUM = re.compile(r"\.?(.+)\.crc")


class Contents(NamedTuple):
    """A folder's committed state. Paths start in the folder.

    Attributes:
        commit: Its last write and its schema.
        data: The dataset's Parquet files, in order.
        others: Files that a reader has to be told are not data, such as a model.
        ambiguity: Why it is not clear what belongs to the dataset, if it is not.
        paths: Every file.
        leftovers: Those of the data files that another tool's list rules out, with its name.
    """

    commit: Commit
    data: dict[str, DataFile]
    others: list[str]
    ambiguity: str
    paths: set[str]
    leftovers: Mapping[str, str]

    def next_part_number(self) -> int:
        """Return the number after that of every `part_N.parquet`."""
        matches = filter(None, map(_OUR_NAME.fullmatch, self.data))
        return max((int(match[1]) for match in matches), default=-1) + 1

    def stale_side_files(self, replaced: Collection[str]) -> list[str]:
        """Return other tools' files that are stale after a write that replaces these."""
        remaining = {dirname(path) for path in self.data if path not in replaced}
        emptied = ({*map(dirname, replaced), ""} if replaced else set()) - remaining
        stale = {path for path in self.paths if path in _SUMMARIES}
        for path in self.paths:
            name = path.rpartition("/")[2]
            if dirname(path) in emptied and (name in _SUMMARIES or _MARKER.fullmatch(name)):
                stale.add(path)
        gone = {*stale, *replaced}
        return sorted(stale | {path for path in self.paths if _checksummed(path) in gone})


def refuse_if_inside_table(folder: StorePath) -> None:
    """Raise if a folder, which need not exist, is part of a table that has a log."""
    tables = TableFinder()
    for table in filter(None, map(tables.owning, folder.aliases())):
        raise _refusal(folder, table)


def _refusal(folder: StorePath, table: DetectedTable) -> ValueError:
    return ValueError(
        f"cannot write to {folder.name}: {table}, and its log would not record the change; "
        f"write to another folder, or with {table.format.reader}"
    )


def contents_of(folder: StorePath) -> Contents:
    """Return what a folder holds now. It need not exist."""
    try:
        listing = list_committed(folder, Glob())
    except FileNotFoundError:
        return Contents(Commit(folder), {}, [], "", set(), {})
    if () in listing.entries:
        raise NotADirectoryError(f"{folder.name} is a file, and a dataset is written as a folder")
    commit = listing.commits.get((), Commit(folder))
    for table in TableFinder().below(folder, listing.entries, listing.pattern).values():
        raise _refusal(folder, table)
    files = data_files(listing)
    found = {"/".join(parts): file for parts, file in files.items()}
    data = {path: file for path, file in found.items() if is_parquet(file)}
    rest = {path: file for path, file in found.items() if path not in data}
    nested = [c.folder for parts, c in listing.commits.items() if parts and c.manifest]
    reasons = [
        *(f"{inner.name} is a dataset of its own" for inner in nested),
        *(f"{file.name} is a table, but not Parquet" for file in rest.values() if _has_rows(file)),
        *(f"{data[p].name} is in a folder that is not `key=value`" for p in data if _is_nested(p)),
    ]
    written = commit.manifest.files if commit.manifest else {}
    ambiguity = reasons[0] if reasons else _unrelated_file(data, written)
    paths = {"/".join(parts) for parts, entry in listing.entries.items() if entry.kind == "file"}
    ruled_out = {"/".join(p): of.name for of in file_lists(listing, files) for p in of.leftovers}
    leftovers = {path: name for path, name in ruled_out.items() if path in data}
    return Contents(commit, data, list(rest), ambiguity, paths, leftovers)


def _has_rows(file: DataFile) -> bool:
    return is_other_table(file) or bool(_PART_NAME.fullmatch(file.name.rpartition("/")[2]))


def _is_nested(path: str) -> bool:
    return any("=" not in folder[1:] for folder in path.split("/")[:-1])


def _unrelated_file(data: dict[str, DataFile], written: Collection[str]) -> str:
    """Name a Parquet file, such as a vocabulary, that is not a part and is not shaped like one."""
    # Only where no manifest names the parts do we have to go by their names.
    parts = data.keys() & written or set(filter(_PART_NAME.fullmatch, data))
    if len(parts) == len(data):
        return ""
    sample = [*sorted(parts)[:1], *(path for path in data if path not in parts)]
    first, *others = (data[path] for path in sample)
    expected = _columns(first)
    odd = (file for file in others if _columns(file) != expected)
    return next((f"{file.name} has other columns than {first.name}" for file in odd), "")


def _columns(file: DataFile) -> set[str]:
    try:
        return set(ParquetReader(file).arrow_schema.names)
    except UnreadableFileError:  # It is unlike any file that can be read.
        return set()


def _checksummed(path: str) -> str | None:
    folder, slash, name = path.rpartition("/")
    return folder + slash + match[1] if (match := _CHECKSUM.fullmatch(name)) else None
