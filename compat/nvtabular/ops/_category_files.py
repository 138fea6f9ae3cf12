"""NVTabular's `categories` folder, which is written for other programs to read."""

import os
from collections.abc import Mapping
from typing import Any

import fsspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from merlin._bridge.numpy_frames import without_arrow

_MARK = b"merlin-schema-compat"  # A key in the footer of each file that is written here.


def path_of(folder: str | os.PathLike[str], name: str, kind: str = "unique") -> str:
    """Return where a vocabulary's file is."""
    return f"{os.fspath(folder).rstrip('/')}/categories/{kind}.{name.replace('/', '%2F')}.parquet"


def is_foreign(path: str) -> bool:
    """Return whether there is a local file or folder that another program wrote."""
    try:
        return os.path.exists(path) and _MARK not in (pq.read_schema(path).metadata or {})
    except (OSError, pa.ArrowException):
        return True


def write(
    folder: str | os.PathLike[str],
    name: str,
    vocabulary: pa.Table,
    buckets: int,
    storage_options: Mapping[str, Any] | None,
) -> None:
    """Write the two files for a result of `merlin_dag.Workflow.vocabulary`."""
    values, counts = vocabulary[3:], vocabulary["count"]
    listed = values["value"]
    is_combination = pa.types.is_struct(listed.type)
    unique = without_arrow(
        pa.Table.from_struct_array(listed) if is_combination else pa.table({name: listed})
    )
    unique.index = pd.Index(values["code"].to_numpy())
    meta = pd.DataFrame(
        {
            "kind": ["pad", "null", "oov", "unique"],
            "offset": [0, 1, 2, 2 + buckets],
            "num_indices": [1, 1, buckets, len(values)],
        }
    )
    if not counts.null_count:  # Values that were given have no counts.
        seen = counts.to_numpy()
        unique[f"{name}_size"], meta["num_observed"] = seen[3:], [*seen[:3], seen[3:].sum()]
    for kind, frame in (("unique", unique), ("meta", meta)):
        filesystem, file = fsspec.url_to_fs(path_of(folder, name, kind), **(storage_options or {}))
        filesystem.makedirs(file.rpartition("/")[0], exist_ok=True)
        table, content = pa.Table.from_pandas(frame), pa.BufferOutputStream()
        pq.write_table(table.replace_schema_metadata(table.schema.metadata | {_MARK: ""}), content)
        filesystem.pipe_file(file, content.getvalue().to_pybytes())
