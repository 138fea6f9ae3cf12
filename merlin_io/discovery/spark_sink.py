"""Reading the committed files from the log of a Spark streaming sink."""

import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from merlin_io.discovery.listing import list_names
from merlin_io.discovery.location import StorePath
from merlin_io.discovery.log_errors import UnsupportedTableError
from merlin_io.execute.executor import map_on_threads

_READS_AT_ONCE = 16


def read_all(folder: StorePath, names: Iterable[str]) -> Iterator[bytes]:
    """Yield the content of small files in a folder, which are fetched together."""
    return map_on_threads(lambda name: folder.child(name).read(), names, _READS_AT_ONCE)


def matching(pattern: str, names: Iterable[str]) -> list[re.Match[str]]:
    """Return the matches of those names that match in full."""
    return list(filter(None, map(re.compile(pattern).fullmatch, names)))


def spark_sink_files(table: StorePath) -> set[str]:
    """Return the committed files. Their URLs are absolute, and may be from before a move."""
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


def _numbered(names: Iterable[str], pattern: str) -> dict[int, str]:
    return {int(match[1]): match[0] for match in matching(pattern, names)}


def _from_number(start: int, log: dict[int, str]) -> list[str]:
    """Return the names of a log's entries from a number on, none of which may be missing."""
    numbers = sorted(number for number in log if number >= start)
    for expected, number in enumerate(numbers, start):
        if number != expected:
            raise UnsupportedTableError(f"entry {expected} of its log is missing")
    return [log[number] for number in numbers]
