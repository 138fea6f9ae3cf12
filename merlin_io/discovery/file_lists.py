"""The lists of committed files that Spark, Databricks, Hugging Face, Redshift and Merlin write."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from merlin_io.discovery.committed_listing import CommittedListing
from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.location import Parts, StorePath
from merlin_io.discovery.manifest import PART_NAME
from merlin_io.discovery.side_files import is_parquet, is_unfinished
from merlin_io.discovery.spark_sink import matching, read_all
from merlin_io.discovery.table_formats import DetectedTable

_MAY_BE_LIST = re.compile(r"^_|manifest$|\.json$")  # Most folders need no closer look.
_MERLIN_LIST = "_file_list.txt"
_MAX_LIST_BYTES = 64 * 2**20
_DATABRICKS_MARKER = r"_(started|committed)_((?:vacuum)?[0-9]+)"
_DATABRICKS_PART = r"-tid-([0-9]+)-"
_REDSHIFT_MANIFEST = r"(.*)manifest(\.json)?"
_REDSHIFT_PART = r"[0-9]{3,}(_part_[0-9]+)?(\.\w+)*"


class FileList(NamedTuple):
    """What one list says of the files in a listing.

    Attributes:
        name: What messages call it, after "not being in".
        leftovers: The files that it rules out, as they are uncommitted or from an earlier write.
        required: The files that have to be there.
        side_files: The files that belong with it, and are not data.
        advice: What to do about leftovers.
    """

    name: str
    leftovers: Collection[Parts]
    required: Collection[Parts] = ()
    side_files: Collection[Parts] = ()
    advice: str = "delete them, unless a write is under way"


def file_lists(listing: CommittedListing, found: Mapping[Parts, DataFile]) -> Iterator[FileList]:
    """Yield the lists that lie in a listing. `found` has those of its files that may be data."""
    folders = defaultdict(set)
    for parts, entry in listing.entries.items():
        if parts and entry.kind == "file":
            folders[parts[:-1]].add(parts[-1])
    for folder, names in folders.items():
        may_have_list = folder[-1:] == ("blobs",) or any(map(_MAY_BE_LIST.search, names))
        if may_have_list and listing.pattern.may_match_below(folder):
            at = listing.root.child(*folder)
            try:
                yield from _databricks(at, folder, names)
                yield from _hugging_face(at, folder, names, found)
                yield from _redshift(at, folder, names, found)
            except (TypeError, KeyError, AttributeError) as error:
                raise ValueError(
                    f"a list of the files in {at.name} is damaged ({error!r}); "
                    "remove it to use the files as they lie"
                ) from None
    yield FileList("a finished state", {parts for parts in found if is_unfinished(parts, found)})
    if not listing.pattern.segments:  # A glob gets every match, in Merlin as here.
        yield _merlin(listing, folders, found)


def spark_sink(
    listing: CommittedListing,
    found: Collection[Parts],
    sink: DetectedTable,
    at: Parts = (),
    between: Parts = (),
) -> FileList:
    """Return the log of a sink that is `at` a path of the listing, or `between` above its root."""
    inside = {(*between, *parts[len(at) :]): parts for parts in found if parts[: len(at)] == at}
    committed = _from_folder(sink.files, inside)
    required = [(*at, *p[len(between) :]) for p in committed if p[: len(between)] == between]
    left = {parts for path, parts in inside.items() if path not in committed}
    name = f"the log of the Spark streaming sink {sink.folder.name}"
    return FileList(name, {parts for parts in left if not is_our_part(listing, parts)}, required)


def is_our_part(listing: CommittedListing, parts: Parts) -> bool:
    """Return whether a file is a part of a dataset that we wrote."""
    name = (parts or listing.root.path.split("/"))[-1]
    return bool(listing.written_by(parts) and PART_NAME.fullmatch(name))


def _from_folder(urls: Collection[str], present: Collection[Parts]) -> set[Parts]:
    """Return the paths of listed files from their table's folder, which may have been moved.

    They start with `key=value` folders or with the name, but the table's folder may be such a
    folder too. So the files at hand decide how many belong to the path.
    """
    paths = [tuple(url.split("/")) for url in urls]
    length = 1
    while paths and all(len(path) > length and "=" in path[-length - 1] for path in paths):
        length += 1
    tails = ({path[-n:] for path in paths} for n in range(length, 0, -1))
    return max(tails, key=lambda tail: len(tail.intersection(present)))


def _databricks(where: StorePath, folder: Parts, names: set[str]) -> Iterator[FileList]:
    """A write marks its start, and then lists the files that it added and removed."""
    if not (markers := matching(_DATABRICKS_MARKER, names)):
        return
    commits = [_parsed(c) for c in read_all(where, (m[0] for m in markers if m[1] == "committed"))]
    added, removed = ({n for c in commits for n in c.get(key, ())} for key in ("added", "removed"))
    marked = {marker[2] for marker in markers}  # Old markers are deleted with the failed parts.
    begun = {n for n in names if (part := re.search(_DATABRICKS_PART, n)) and part[1] in marked}
    left = {(*folder, name) for name in (begun - added) | removed}
    yield FileList(f"the last commit that Databricks made to {where.name}", left)


def _hugging_face(
    where: StorePath, folder: Parts, names: set[str], found: Collection[Parts]
) -> Iterator[FileList]:
    """`save_to_disk` lists splits and shards, and deletes none that an earlier save left."""
    if folder[-1:] == ("blobs",) and re.search("/datasets--[^/]+/blobs$", where.path):
        raise ValueError(
            f"{where.parent.name} is a download cache of Hugging Face, which holds every "
            "revision; name one folder of its snapshots/"
        )
    if "dataset_dict.json" in names:
        index = (*folder, "dataset_dict.json")
        if splits := _read(where.child(index[-1])).get("splits"):
            below = (p for p in found if p[:-2] == folder and len(p) > len(index))
            left = {p for p in below if p[-2] not in splits and p[-1].endswith(".arrow")}
            required = [(*folder, split, "state.json") for split in splits]
            yield FileList(where.child(index[-1]).name, left, required, [index])
    state = _read(where.child("state.json")) if "state.json" in names else {}
    if "_data_files" not in state and "dataset_info.json" not in names:
        return
    if any(value for key, value in state.items() if key.startswith("_indices")):
        raise ValueError(
            f"{where.name} is a Hugging Face dataset with an indices file, which selects its "
            "rows; load it with datasets, and save it again"
        )
    shards = {file["filename"] for file in state.get("_data_files", ())}
    arrows = {name for name in names if name.endswith(".arrow")} - shards
    side = {name for name in arrows if name.startswith("cache-")}  # from `map` and `filter`
    stale = set()
    if "_data_files" in state:
        stale = arrows - side
        side |= {"state.json", "dataset_info.json", *(n for n in names if n.startswith("tmp"))}
    others, listed, side_files = ([(*folder, n) for n in each] for each in (stale, shards, side))
    yield FileList(where.child("state.json").name, others, listed, side_files)


def _redshift(
    where: StorePath, folder: Parts, names: set[str], found: Collection[Parts]
) -> Iterator[FileList]:
    """`UNLOAD` lists the parts that have its prefix, and deletes none that an earlier one left."""
    for match in matching(_REDSHIFT_MANIFEST, names):
        manifest, prefix = where.child(match[0]), match[1]
        entries = _read(manifest).get("entries")
        if type(entries) is not list or not all(type(e) is dict and "url" in e for e in entries):
            continue
        parts = {
            p[len(folder) :]
            for p in found
            if p[: len(folder)] == folder
            and all("=" in name for name in p[len(folder) : -1])
            and p[-1].startswith(prefix)
            and re.fullmatch(_REDSHIFT_PART, p[-1][len(prefix) :])
        }
        # A manifest that was written for `COPY` may name files anywhere.
        listed = _from_folder([entry["url"] for entry in entries], parts) if parts else set()
        left, required = ([(*folder, *p) for p in group] for group in (parts - listed, listed))
        yield FileList(manifest.name, left, required, [(*folder, match[0])])


def _merlin(
    listing: CommittedListing, folders: Mapping[Parts, set[str]], found: Mapping[Parts, DataFile]
) -> FileList:
    """Merlin overwrites without deleting, and reads only the files that its last write listed."""
    lists = {
        folder: _merlin_list(listing, folder)
        for folder, names in folders.items()
        if _MERLIN_LIST in names and listing.pattern.may_match_below(folder)
        if not listing.written_by((*folder, _MERLIN_LIST))
    }
    left = set()
    for parts, file in found.items() if lists else ():
        folder = parts[:-1]
        while folder and folder not in lists and "=" in folder[-1][1:]:
            folder = folder[:-1]
        if lists.get(folder) and parts not in lists[folder] and is_parquet(file):
            left.add(parts)
    advice = "delete them, or to read them too, give a glob"
    return FileList(f"the {_MERLIN_LIST} of Merlin's last write", left, advice=advice)


def _merlin_list(listing: CommittedListing, folder: Parts) -> set[Parts]:
    """Return the listed files; none if the list is cut short, or names a file that is gone.

    The list has a count, then paths that start wherever the folder was when it was written.
    """
    text = listing.root.child(*folder, _MERLIN_LIST).read().decode("utf-8-sig", "replace")
    count, *lines = [line.strip() for line in text.splitlines() if line.strip()] or [""]
    paths = [line.split("/") for line in lines] if count == str(len(lines)) else []
    for start in range(min(map(len, paths), default=0)):
        listed = {(*folder, *path[start:]) for path in paths}
        if all(p in listing.entries and listing.entries[p].kind == "file" for p in listed):
            return listed
    return set()


def _read(file: StorePath) -> dict[str, Any]:
    return _parsed(file.read(_MAX_LIST_BYTES))


def _parsed(content: bytes) -> dict[str, Any]:
    """Return a JSON object, or an empty one for anything else."""
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
