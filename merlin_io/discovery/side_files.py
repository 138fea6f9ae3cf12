"""The files that lie beside data without being data.

Passing over data would let a check succeed on rows that it never saw. So a file is a companion
only if it is known to be one, and every doubtful file is left for a reader to inspect.
"""

import json
import re
from collections.abc import Collection
from itertools import pairwise

from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.listing import Parts
from merlin_schema.stores.remote import split_chain

_COMPANION = re.compile(
    r"""
      thumbs\.db | desktop\.ini | icon\r | ~\$.* | .*\$folder\$ | .*:zone\.identifier
    | .*\.(crc|md5|sha1|sha256|sha512) | (md5|sha1|sha256|sha512)sums(\.txt)?
    | (.*\.)?schema\.(json|pb|ini) | .*\.(pbtxt|textproto|txtpb|proto|avsc)
    | (readme|licen[cs]e|notice|copying|changelog|citation)(\.txt)?
    | [0-9a-f-]{36}(-manifest\.csv|(\.csv|\.txt)?\.metadata)  # Athena
    | .*\.(lock|md|rst|pdf|png|jpe?g|svg|py|ipynb|sh|ya?ml|toml|cff|dvc)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NOTE = re.compile(
    r"""
    (.*[/._-])?
    ( config | expected | faults | infos? | manifest | meta | metadata | params | profile
    | report | schema([._-][^/]*)? | settings | state | statistics | stats | summary )
    \.json
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OTHER_SUFFIX = r"\.(csv|tsv|psv|tab|jsonl|ndjson|orc|avro|arrows?|feather|ipc)"
_TABLE = re.compile(rf".*{_OTHER_SUFFIX}(\.\w+)?", re.IGNORECASE)
# Dask calls whole files `0.part`, so the vaguer suffixes count only after that of a format.
_UNFINISHED = re.compile(
    rf"""
      .*\.(_copying_|crdownload|gstmp|incomplete|in-?progress(\.[\w-]+)?)
    | .*({_OTHER_SUFFIX}|\.json|\.parquet|\.pq)(\.\w+)?\.(download|filepart|part|partial|pending)
    | .*({_OTHER_SUFFIX}|\.json)(\.\w+)?\.tmp
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WORKFLOW_PART = re.compile(r"table-[0-9a-f]{32}\.parquet|schema-[0-9a-f]{32}\.pbtxt")
_NVTABULAR_STATISTICS = re.compile(r"(unique|meta|cat_stats)\..+\.parquet|tmp\.uniques\..+")
_MAX_NOTE_BYTES = 4 * 2**20


def is_hidden(name: str, *, folder: bool) -> bool:
    """Return whether Hadoop's convention hides a name. A `key=value` folder is never hidden."""
    return name.startswith(("_", ".")) and not (folder and "=" in name[1:])


def is_companion(name: str) -> bool:
    """Return whether a file's name shows it to be a marker, checksum, schema or document."""
    return _COMPANION.fullmatch(name) is not None


def is_unfinished(parts: Parts, files: Collection[Parts]) -> bool:
    """Return whether a file's name shows it to be a download or a copy that has not ended."""
    name = "".join(parts[-1:])
    is_draft = name.endswith(".tmp") and (*parts[:-1], name.removesuffix(".tmp")) in files
    return is_draft or _UNFINISHED.fullmatch(name) is not None


def is_workflow_file(parts: Parts, listed: Collection[Parts]) -> bool:
    """Return whether a file belongs to a workflow that we or NVTabular saved or fitted here."""
    folder, name = parts[:-1], "".join(parts[-1:])
    if name == "workflow.json":
        return any(p[:-1] == folder and _WORKFLOW_PART.fullmatch(p[-1]) for p in listed if p)
    if _WORKFLOW_PART.fullmatch(name):
        return (*folder, "workflow.json") in listed
    if name in ("workflow.pkl", "metadata.json"):
        return (*folder, "workflow.pkl") in listed
    return any(
        above == "categories" and _NVTABULAR_STATISTICS.fullmatch(below)
        for above, below in pairwise(parts)
    )


def has_parquet_suffix(name: str) -> bool:
    """Return whether a name, which may be a chained URL, says that its file is Parquet."""
    return split_chain(name)[0].lower().endswith((".parquet", ".pq"))


def is_parquet(file: DataFile) -> bool:
    """Return whether a file's suffix, or else its start, says that it is Parquet."""
    return has_parquet_suffix(file.name) or file.head(4) == b"PAR1"


def is_other_table(file: DataFile) -> bool:
    """Return whether a file's suffix says that it holds rows in another format than Parquet."""
    return _TABLE.fullmatch(_base_name(file)) is not None


def without_notes(files: list[DataFile]) -> list[DataFile]:
    """Drop JSON files that describe the data beside them, such as `stats.json`.

    One row of JSON Lines looks the same inside. So a note has a name that notes have, holds a
    single object, lies beside other data, and shares its name with no data file.
    """
    notes = {file.path for file in files if file.name[-5:].lower() == ".json" and _is_note(file)}
    if not notes or len(notes) == len(files):
        return files
    data_names = {_base_name(file) for file in files if file.path not in notes}
    return [file for file in files if _base_name(file) in data_names]


def _base_name(file: DataFile) -> str:
    return file.path.rpartition("/")[2]


def _is_note(file: DataFile) -> bool:
    if file.size > _MAX_NOTE_BYTES or not _NOTE.fullmatch(_base_name(file)):
        return False
    try:
        return isinstance(json.loads(file.head(file.size)), dict)
    except (OSError, ValueError, RecursionError):
        return False
