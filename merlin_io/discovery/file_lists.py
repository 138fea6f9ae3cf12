"""The lists and markers with which other tools say which files of a folder they committed."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.listing import Parts
from merlin_io.discovery.manifest import PART_NAME
from merlin_io.discovery.merlin_folders import unlisted_files
from merlin_io.discovery.side_files import is_parquet, is_unfinished
from merlin_io.discovery.snapshot import Snapshot
from merlin_io.discovery.table_formats import Table
from merlin_io.discovery.table_logs import read_all

_MAX_LIST_BYTES = 64 * 2**20
_DATABRICKS_MARKER = re.compile(r"_(started|committed)_((?:vacuum)?[0-9]+)")
_DATABRICKS_PART = re.compile(r"-tid-([0-9]+)-")
_REDSHIFT_MANIFEST = re.compile(r"(.*)manifest(\.json)?")
_REDSHIFT_PART = re.compile(r"[0-9]{3,}(_part_[0-9]+)?(\.\w+)*")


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


def file_lists(snapshot: Snapshot, found: Mapping[Parts, DataFile]) -> Iterator[FileList]:
    """Yield the lists that lie in a listing. `found` has those of its files that may be data."""
    folders = defaultdict(set)
    for entry in snapshot.entries:
        if entry.parts and entry.kind == "file":
            folders[entry.parts[:-1]].add(entry.parts[-1])
    for folder, names in folders.items():
        if snapshot.pattern.may_match_below(folder):
            try:
                yield from _databricks(snapshot, folder, names)
                yield from _hugging_face(snapshot, folder, names, found)
                yield from _redshift(snapshot, folder, names, found)
            except (TypeError, KeyError, AttributeError) as error:
                raise ValueError(
                    f"a list of the files in {snapshot.place(folder).name} is damaged ({error!r}); "
                    "remove it to use the files as they lie"
                ) from None
    yield FileList("a finished state", {parts for parts in found if is_unfinished(parts, found)})
    unlisted = unlisted_files(snapshot) & found.keys()
    with snapshot.root.scrubbing():
        left = {parts for parts in unlisted if is_parquet(found[parts])}
    advice = "delete them, or to read them too, give a glob"
    yield FileList("the _file_list.txt of Merlin's last write", left, advice=advice)


def spark_sink(
    snapshot: Snapshot, found: Collection[Parts], sink: Table, at: Parts = (), between: Parts = ()
) -> FileList:
    """Return the log of a sink that is `at` a path of the listing, or `between` above its root."""
    inside = {(*between, *parts[len(at) :]): parts for parts in found if parts[: len(at)] == at}
    committed = _from_folder(sink.files, inside)
    required = [(*at, *p[len(between) :]) for p in committed if p[: len(between)] == between]
    left = {parts for path, parts in inside.items() if path not in committed}
    name = f"the log of the Spark streaming sink {sink.folder.name}"
    return FileList(name, {parts for parts in left if not is_ours(snapshot, parts)}, required)


def is_ours(snapshot: Snapshot, parts: Parts) -> bool:
    """Return whether a file is a part of a dataset that we wrote."""
    name = (parts or snapshot.root.path.split("/"))[-1]
    return bool(PART_NAME.fullmatch(name)) and snapshot.has_manifest_over(parts)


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


def _databricks(snapshot: Snapshot, folder: Parts, names: set[str]) -> Iterator[FileList]:
    """A write marks its start, and then lists the files that it added and removed."""
    markers = [match for name in names if (match := _DATABRICKS_MARKER.fullmatch(name))]
    if not markers:
        return
    place = snapshot.place(folder)
    commits = [_parsed(c) for c in read_all(place, (m[0] for m in markers if m[1] == "committed"))]
    added, removed = ({n for c in commits for n in c.get(key, ())} for key in ("added", "removed"))
    marked = {marker[2] for marker in markers}  # Old markers are deleted with the failed parts.
    begun = {n for n in names if (part := _DATABRICKS_PART.search(n)) and part[1] in marked}
    left = {(*folder, name) for name in (begun - added) | removed}
    yield FileList(f"the last commit that Databricks made to {place.name}", left)


def _hugging_face(
    snapshot: Snapshot, folder: Parts, names: set[str], found: Collection[Parts]
) -> Iterator[FileList]:
    """`save_to_disk` lists splits and shards, and deletes none that an earlier save left."""
    place = snapshot.place(folder)
    if re.search("/datasets--[^/]+/blobs$", place.path) and folder:
        raise ValueError(
            f"{place.parent.name} is a download cache of Hugging Face, which holds every "
            "revision; name one folder of its snapshots/"
        )
    if "dataset_dict.json" in names:
        index = (*folder, "dataset_dict.json")
        if splits := _read(snapshot, index).get("splits"):
            below = (p for p in found if p[:-2] == folder and len(p) > len(index))
            left = {p for p in below if p[-2] not in splits and p[-1].endswith(".arrow")}
            required = [(*folder, split, "state.json") for split in splits]
            yield FileList(snapshot.place(index).name, left, required, [index])
    state = _read(snapshot, (*folder, "state.json")) if "state.json" in names else {}
    if "_data_files" not in state and "dataset_info.json" not in names:
        return
    if any(value for key, value in state.items() if key.startswith("_indices")):
        raise ValueError(
            f"{place.name} is a Hugging Face dataset with an indices file, which selects its "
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
    yield FileList(place.child("state.json").name, others, listed, side_files)


def _redshift(
    snapshot: Snapshot, folder: Parts, names: set[str], found: Collection[Parts]
) -> Iterator[FileList]:
    """`UNLOAD` lists the parts that have its prefix, and deletes none that an earlier one left."""
    for match in filter(None, map(_REDSHIFT_MANIFEST.fullmatch, names)):
        manifest, prefix = (*folder, match[0]), match[1]
        entries = _read(snapshot, manifest).get("entries")
        if not isinstance(entries, list) or not all(
            type(e) is dict and "url" in e for e in entries
        ):
            continue
        parts = {
            p[len(folder) :]
            for p in found
            if p[: len(folder)] == folder
            and all("=" in name for name in p[len(folder) : -1])
            and p[-1].startswith(prefix)
            and _REDSHIFT_PART.fullmatch(p[-1][len(prefix) :])
        }
        # A manifest that was written for `COPY` may name files anywhere.
        listed = _from_folder([entry["url"] for entry in entries], parts) if parts else set()
        left, required = ([(*folder, *p) for p in group] for group in (parts - listed, listed))
        yield FileList(snapshot.place(manifest).name, left, required, [manifest])


def _read(snapshot: Snapshot, parts: Parts) -> dict[str, Any]:
    return _parsed(snapshot.place(parts).read(_MAX_LIST_BYTES))


def _parsed(content: bytes) -> dict[str, Any]:
    """Return a JSON object, or an empty one for anything else."""
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
