"""Telling side files, such as checksums, schemas and READMEs, from data files.

Skipping data would let a check succeed on rows that it never saw. So only known side files are
skipped, and every doubtful file is left for a reader to inspect.
"""

import json
import re
from collections.abc import Collection
from itertools import pairwise

from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.location import Parts, StorePath
from merlin_schema.stores.remote import split_chain

# `re` compiles each at its first use. All of them at import would slow down every command.
_SIDE_FILE = r"""(?xi)
      thumbs\.db | desktop\.ini | icon\r | ~\$.* | .*\$folder\$ | .*:zone\.identifier
    | .*\.(crc|md5|sha1|sha256|sha512) | (md5|sha1|sha256|sha512)sums(\.txt)?
    | (.*\.)?schema\.(json|pb|ini) | .*\.(pbtxt|textproto|txtpb|proto|avsc)
    | (readme|licen[cs]e|notice|copying|changelog|citation)(\.txt)?
    | [0-9a-f-]{36}(-manifest\.csv|(\.csv|\.txt)?\.metadata)  # Athena
    | featurestats\.pb | schemadiff\.pb | stats_tfrecord  # TFX
    | .*\.(lock|md|rst|pdf|png|jpe?g|svg|py|ipynb|sh|ya?ml|toml|cff|dvc)
"""
_METADATA_JSON = r"""(?xi)
    (.*[/._-])?
    ( config | expected | faults | infos? | manifest | meta | metadata | params | profile
    | report | schema([._-][^/]*)? | settings | state | statistics | stats | summary )
    \.json
"""
_OTHER_SUFFIX = r"\.(csv|tsv|psv|tab|jsonl|ndjson|orc|avro|tfrecords?|arrows?|feather|ipc)"
_TABLE = rf"(?i).*{_OTHER_SUFFIX}(\.\w+)?"
# Dask calls whole files `0.part`, so the vaguer suffixes count only after that of a format.
_UNFINISHED = rf"""(?xi)
      .*\.(_copying_|crdownload|gstmp|incomplete|in-?progress(\.[\w-]+)?)
    | .*({_OTHER_SUFFIX}|\.json|\.parquet|\.pq)(\.\w+)?\.(download|filepart|part|partial|pending)
    | .*({_OTHER_SUFFIX}|\.json)(\.\w+)?\.tmp
"""
_WORKFLOW_PART = re.compile(r"table-[0-9a-f]{32}\.parquet|schema-[0-9a-f]{32}\.pbtxt")
_NVTABULAR_STATISTICS = r"(unique|meta|cat_stats)\..+\.parquet|tmp\.uniques\..+"
_MAX_METADATA_BYTES = 4 * 2**20


def is_hidden(name: str, *, folder: bool) -> bool:
    """Return whether Hadoop's convention hides a name. A `key=value` folder is never hidden."""
    return name.startswith(("_", ".")) and not (folder and "=" in name[1:])


def is_side_file(name: str) -> bool:
    """Return whether a file's name shows it to be a marker, checksum, schema or document."""
    return re.fullmatch(_SIDE_FILE, name) is not None


def is_unfinished(parts: Parts, files: Collection[Parts]) -> bool:
    """Return whether a file's name shows it to be a download or a copy that has not ended."""
    name = "".join(parts[-1:])
    is_draft = name.endswith(".tmp") and (*parts[:-1], name.removesuffix(".tmp")) in files
    return is_draft or re.fullmatch(_UNFINISHED, name) is not None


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
        above == "categories" and re.fullmatch(_NVTABULAR_STATISTICS, below)
        for above, below in pairwise(parts)
    )


def has_parquet_suffix(name: str) -> bool:
    """Return whether a name, which may be a chained URL, says that its file is Parquet."""
    return split_chain(name)[0].lower().endswith((".parquet", ".pq"))


def is_parquet(file: DataFile) -> bool:
    """Return whether a file's suffix, or else its start, says that it is Parquet."""
    if has_parquet_suffix(file.name):
        return True
    with StorePath(file.path, file.name, file.filesystem).scrubbing():
        return file.head(4) == b"PAR1"


def is_other_table(file: DataFile) -> bool:
    """Return whether a file's suffix says that it holds rows in another format than Parquet."""
    return re.fullmatch(_TABLE, _base_name(file)) is not None


def without_metadata_json(files: dict[Parts, DataFile]) -> dict[Parts, DataFile]:
    """Drop JSON files that describe the data beside them, such as `stats.json`.

    One row of JSON Lines looks the same inside. So such a file has a typical name, holds a single
    object, lies beside other data, and shares its name with no data file.
    """
    data_names = {_base_name(file) for file in files.values() if not _is_metadata_json(file)}
    return {parts: file for parts, file in files.items() if _base_name(file) in data_names} or files


def _base_name(file: DataFile) -> str:
    return file.path.rpartition("/")[2]


def _is_metadata_json(file: DataFile) -> bool:
    is_small_json = file.name[-5:].lower() == ".json" and file.size <= _MAX_METADATA_BYTES
    if not is_small_json or not re.fullmatch(_METADATA_JSON, _base_name(file)):
        return False
    try:
        return isinstance(json.loads(file.head(file.size)), dict)
    except (OSError, ValueError, RecursionError):
        return False
