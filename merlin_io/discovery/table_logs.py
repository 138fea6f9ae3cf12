"""Reading the live files from the log of a Hudi table or of a Spark sink."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from merlin_io.discovery.lakes.refusals import UnsupportedTableError
from merlin_io.discovery.listing import list_names, list_tree
from merlin_io.discovery.location import StorePath
from merlin_io.execute.executor import map_on_threads

HUDI_BASE_FILE = r"([^/]+)_[0-9]+-[0-9]+-[0-9]+_([0-9]{14,17})\.\w+"

_READS_AT_ONCE = 16
_HUDI_INSTANT = r"([0-9]+)(?:_[0-9]+)?\.(.+)"
_HUDI_TIMELINES = ((".hoodie",), (".hoodie", "timeline"))


def read_all(folder: StorePath, names: Iterable[str]) -> Iterator[bytes]:
    """Yield the content of small files in a folder, which are fetched together."""
    return map_on_threads(lambda name: folder.child(name).read(), names, _READS_AT_ONCE)


def matching(pattern: str, names: Iterable[str]) -> list[re.Match[str]]:
    """Return the matches of those names that match in full."""
    return list(filter(None, map(re.compile(pattern).fullmatch, names)))


def spark_sink_files(table: StorePath) -> set[str]:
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
    return {path for path, action in files.items() if action == "add"}


def hudi_files(table: StorePath) -> set[str]:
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
    return {max(versions)[1] for versions in groups.values()}


def _numbered(names: Iterable[str], pattern: str) -> dict[int, str]:
    return {int(match[1]): match[0] for match in matching(pattern, names)}


def _from_number(start: int, log: dict[int, str]) -> list[str]:
    """Return the names of a log's entries from a number on, none of which may be missing."""
    numbers = sorted(number for number in log if number >= start)
    for expected, number in enumerate(numbers, start):
        if number != expected:
            raise UnsupportedTableError(f"entry {expected} of its log is missing")
    return [log[number] for number in numbers]
