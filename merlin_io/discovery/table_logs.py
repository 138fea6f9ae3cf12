"""Reading the live files from the log of a Delta, Iceberg or Hudi table, or of a Spark sink.

Each function takes the table's folder, and returns the path of every live file from there. With
the path comes the reason why that file, read alone, would not give the table's rows; or "".
"""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any
from urllib.parse import unquote

from merlin_io.discovery.listing import list_names, list_tree
from merlin_io.discovery.location import StorePath
from merlin_io.execute.executor import map_on_threads

HUDI_BASE_FILE = r"([^/]+)_[0-9]+-[0-9]+-[0-9]+_([0-9]{14,17})\.\w+"

_READS_AT_ONCE = 16
_DELTA_CHECKPOINT = r"([0-9]{20})\.checkpoint(?:\.[0-9]{10}\.([0-9]{10}))?\.parquet"
_DELTA_COLUMNS = ["add.path", "add.deletionVector", "protocol", "metaData.configuration"]
# Vectors and mapping count only where they are in use.
_DELTA_FEATURES = {"columnMapping", "deletionVectors", "timestampNtz", "vacuumProtocolCheck"}
_ICEBERG_METADATA = r"v?([0-9]+)([-.].*)?\.metadata\.json(\.gz)?"
_ICEBERG_DELETED = 2
_HUDI_INSTANT = r"([0-9]+)(?:_[0-9]+)?\.(.+)"
_HUDI_TIMELINES = ((".hoodie",), (".hoodie", "timeline"))


class UnsupportedTableError(Exception):
    """No file of the table is safe to read alone. The message continues "X is a table, and"."""


def read_all(folder: StorePath, names: Iterable[str]) -> Iterator[bytes]:
    """Yield the content of small files in a folder, which are fetched together."""
    return map_on_threads(lambda name: folder.child(name).read(), names, _READS_AT_ONCE)


def matching(pattern: str, names: Iterable[str]) -> list[re.Match[str]]:
    """Return the matches of those names that match in full."""
    return list(filter(None, map(re.compile(pattern).fullmatch, names)))


def spark_sink_files(table: StorePath) -> dict[str, str]:
    """Return the committed files. Their paths are whole, and may be from before a move."""
    log = table.child("_spark_metadata")
    batches = _numbered(list_names(log), r"([0-9]+)(\.compact)?")
    start = max((n for n, name in batches.items() if name.endswith(".compact")), default=0)
    files = {}
    for content in read_all(log, _from_number(start, batches)):
        version, *lines = content.splitlines()
        if version != b"v1":
            raise UnsupportedTableError(f"its log has the unknown version {version[:20]!r}")
        for entry in map(json.loads, lines):
            files[unquote(entry["path"])] = entry.get("action", "add")
    return {path: "" for path, action in files.items() if action == "add"}


def delta_files(table: StorePath) -> dict[str, str]:
    """Return the files of the newest version."""
    files: dict[str, str] = {}
    state: dict[str, Any] = {}
    for actions in _delta_versions(table.child("_delta_log")):
        for action in actions:
            state |= {key: action[key] for key in ("protocol", "metaData") if action.get(key)}
            if removed := action.get("remove"):
                files.pop(unquote(removed["path"]), None)
        # A file that gets a deletion vector is removed and added in one version, in any order.
        for added in filter(None, (action.get("add") for action in actions)):
            has_vector = added.get("deletionVector")
            files[unquote(added["path"])] = "has a deletion vector" if has_vector else ""
    if unknown := set(state["protocol"].get("readerFeatures") or ()) - _DELTA_FEATURES:
        raise UnsupportedTableError(f"it needs the reader feature {min(unknown)}")
    settings = dict(state["metaData"].get("configuration") or ())
    if settings.get("delta.columnMapping.mode", "none") != "none":
        raise UnsupportedTableError("it has column mapping, so its files name columns otherwise")
    return files


def _delta_versions(log: StorePath) -> Iterator[list[dict[str, Any]]]:
    """Yield the actions of the last whole checkpoint, and then of each later commit."""
    import pyarrow.parquet as pq

    names = list_names(log)
    checkpoints = defaultdict(list)
    for match in matching(_DELTA_CHECKPOINT, names):
        checkpoints[int(match[1]), int(match[2] or 1)].append(match[0])
    whole = ((at, parts) for (at, count), parts in checkpoints.items() if len(parts) == count)
    version, parts = max(whole, default=(-1, []))
    for content in read_all(log, parts):
        yield pq.ParquetFile(io.BytesIO(content)).read(_DELTA_COLUMNS).to_pylist()
    for content in read_all(log, _from_number(version + 1, _numbered(names, r"([0-9]{20})\.json"))):
        yield [json.loads(line) for line in content.splitlines() if line.strip()]


def iceberg_files(table: StorePath) -> dict[str, str]:
    """Return the files of the current snapshot."""
    import fastavro

    def records(paths: Iterable[str]) -> Iterator[Any]:
        contents = read_all(log, (path.rpartition("/")[2] for path in paths))
        return chain.from_iterable(fastavro.reader(io.BytesIO(content)) for content in contents)

    log = table.child("metadata")
    metadata = _iceberg_metadata(log)
    schemas = {s.get("schema-id"): s for s in metadata.get("schemas") or [metadata["schema"]]}
    current = schemas[metadata.get("current-schema-id", next(iter(schemas)))]
    if not set(_iceberg_fields(list(schemas.values()))) <= set(_iceberg_fields(current)):
        raise UnsupportedTableError("columns were renamed or dropped, which its files do not show")
    if any(has_default for *_, has_default in _iceberg_fields(current)):
        raise UnsupportedTableError("a column has a default, which its files do not hold")
    snapshots = metadata.get("snapshots") or ()
    wanted = metadata.get("current-snapshot-id")
    manifests = records(s["manifest-list"] for s in snapshots if s["snapshot-id"] == wanted)
    entries = records([manifest["manifest_path"] for manifest in manifests])
    live = [entry["data_file"] for entry in entries if entry["status"] != _ICEBERG_DELETED]
    if any(file.get("content") for file in live):
        raise UnsupportedTableError("it has delete files")
    start = metadata["location"].rstrip("/") + "/"
    return {file["file_path"].removeprefix(start): "" for file in live}


def _iceberg_metadata(log: StorePath) -> Any:
    """Return the newest metadata. Which is current only a catalog knows, so a tie is refused."""
    import gzip

    versions = defaultdict(list)
    for match in matching(_ICEBERG_METADATA, list_names(log)):
        versions[int(match[1])].append(match[0])
    if not versions or len(newest := versions[max(versions)]) > 1:
        raise UnsupportedTableError("only its catalog tells which version is current")
    content = log.child(newest[0]).read()
    return json.loads(gzip.decompress(content) if content[:2] == b"\x1f\x8b" else content)


def _iceberg_fields(node: Any) -> Iterator[tuple[int, str, bool]]:
    """Yield each field's ID, its name, and whether older rows get a default, at any depth."""
    if isinstance(node, dict):
        if "id" in node:
            yield node["id"], node["name"], node.get("initial-default") is not None
        node = [node.get(key) for key in ("fields", "type", "element", "key", "value")]
    if isinstance(node, list):
        yield from chain.from_iterable(map(_iceberg_fields, node))


def hudi_files(table: StorePath) -> dict[str, str]:
    """Return the newest committed base file of each file group of a copy-on-write table."""
    entries = list_tree(table, lambda at: at[0] != ".hoodie" or at in _HUDI_TIMELINES)
    timeline = (e.parts[-1] for e in entries if e.parts[:-1] in _HUDI_TIMELINES)
    instants = [match.groups() for match in matching(_HUDI_INSTANT, timeline)]
    if b"MERGE_ON_READ" in table.child(".hoodie/hoodie.properties").read():
        raise UnsupportedTableError("it merges log files into its rows as it is read")
    if any(action == "replacecommit" for _, action in instants):
        raise UnsupportedTableError("it was clustered or overwritten, which only Hudi can follow")
    done = {time for time, action in instants if action == "commit"}
    pending = {time for time, _ in instants} - done
    oldest = min(done, default="")  # Commits before it have been archived.
    groups = defaultdict(list)
    for entry in entries:
        if match := re.fullmatch(HUDI_BASE_FILE, entry.parts[-1]):
            group, time = match.groups()
            if time in done or (time < oldest and time not in pending):
                groups[entry.parts[:-1], group].append((time, "/".join(entry.parts)))
    return {max(versions)[1]: "" for versions in groups.values()}


def _numbered(names: Iterable[str], pattern: str) -> dict[int, str]:
    return {int(match[1]): match[0] for match in matching(pattern, names)}


def _from_number(start: int, log: dict[int, str]) -> list[str]:
    """Return the names of a log's entries from a number on, none of which may be missing."""
    numbers = sorted(number for number in log if number >= start)
    for expected, number in enumerate(numbers, start):
        if number != expected:
            raise UnsupportedTableError(f"entry {expected} of its log is missing")
    return [log[number] for number in numbers]
