"""The arguments of Merlin's Dataset, as those of `merlin_io.Dataset`."""

import os
import posixpath
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

import fsspec
import numpy as np
from dask.utils import natural_sort_key, parse_bytes

import merlin.dtypes as md
import merlin_io
from merlin._bridge.absent import unsupported
from merlin.core.compat import device_mem_size
from merlin.core.dispatch import hex_to_int
from merlin_schema import Schema

# Merlin hands its other keywords to `read_csv` of pandas.
_OUR_NAMES = {"delimiter": "sep", "skiprows": "skip_lines", "usecols": "columns"}
_WITHOUT_EFFECT = (
    "batch_size",
    "calculate_divisions",
    "gather_statistics",
    "legacy",
    "low_memory",
    "strings_to_categorical",
)


def opened(
    source: Any,
    engine: Any,
    npartitions: int | None,
    part_size: int | str | None,
    part_mem_fraction: float | None,
    row_groups_per_part: int | None = None,
    aggregate_files: bool | str | None = None,
    **options: Any,
) -> merlin_io.Dataset:
    """Return the source as it is. Arguments for another kind of source have no effect."""
    if not isinstance(engine, str | None):
        advice = "name a format, or read the files into a Dask frame and give Dataset that"
        raise NotImplementedError(unsupported("an engine class", advice))
    if part_mem_fraction is not None and not part_size:
        if not 0 < part_mem_fraction < 1:
            raise ValueError(f"part_mem_fraction is between 0 and 1, not {part_mem_fraction}")
        part_size = max(int(device_mem_size(cpu=True) * part_mem_fraction), 1)
    if not isinstance(source, str | os.PathLike | Sequence):
        is_cut = hasattr(type(source), "npartitions")
        return merlin_io.Dataset(source, npartitions=None if is_cut else npartitions, **options)
    if row_groups_per_part:
        part_size = 1  # A partition has at least one row group.
    options = {"part_size": part_size or "128MB", **_translated(options)}
    files = merlin_io.Dataset(_in_order(source), engine, **options)
    if row_groups_per_part and row_groups_per_part > 1:
        return files.repartition(-(-files.npartitions // row_groups_per_part))
    if aggregate_files and not row_groups_per_part:
        return _aggregated(files, parse_bytes(options["part_size"]), aggregate_files)
    return files


def grouped(dataset: merlin_io.Dataset, groups: Sequence[Sequence[int]]) -> merlin_io.Dataset:
    """Return a dataset with one partition for each group of this one's partitions."""
    frame = dataset.to_ddf()
    parts = [frame.partitions[list(group)].repartition(npartitions=1) for group in groups]
    return merlin_io.Dataset(import_module("dask.dataframe").concat(parts), schema=dataset.schema)


def _aggregated(files: merlin_io.Dataset, part_size: int, within: bool | str) -> merlin_io.Dataset:
    """Join neighbouring partitions up to a size, and only those with one value of a hive column."""
    lengths, sample = files.partition_lens, files.take(1000).to_arrow()
    keys: Any = [None] * len(lengths)
    if isinstance(within, str):
        if within not in files.schema:
            raise ValueError(f"aggregate_files is True or a column's name, not {within!r}")
        firsts = files.to_ddf([within]).map_partitions(lambda part: part.head(1)).compute()
        values = iter(firsts[within].factorize()[0])
        keys = [next(values) if length else None for length in lengths]
    most_rows = part_size * len(sample) / max(sample.nbytes, 1)
    groups, rows = [[0]], lengths[0]
    for index, length in enumerate(lengths[1:], 1):
        if keys[index] != keys[index - 1] or rows + length > most_rows:
            groups.append([])
            rows = 0
        groups[-1].append(index)
        rows += length
    return grouped(files, groups)


def fitted(declared: Schema, held: Schema) -> Schema:
    """Return a schema without the columns that a frame lacks, and that takes no number for text."""
    schema = declared.select_by_name([column.name for column in declared if column.name in held])
    for column in list(schema):
        dtype = held[column.name].dtype
        if column.dtype.name == "string" and (dtype.is_integer or dtype.is_float):
            schema[column.name] = column.with_dtype(dtype)
    return schema


def files_in(source: Any, options: Mapping[str, Any]) -> list[str]:
    """Return the files that paths, folders and patterns name, in the order of their rows."""
    found = []
    for path in map(os.fspath, _in_order(source)):
        store, inner = fsspec.core.url_to_fs(path, **options)
        if store.isfile(inner):
            found.append(store.unstrip_protocol(inner))
        else:
            listed = store.ls(inner, detail=False) if store.isdir(inner) else store.glob(inner)
            files = (f for f in listed if _is_data(f) and store.isfile(f))
            found += _in_order([store.unstrip_protocol(file) for file in files])
    return found


def partitions_by_file(
    files: Sequence[str], open_one: Callable[[str], merlin_io.Dataset]
) -> dict[str, Any]:
    """Return the numbers of each file's partitions, by the file's name."""
    found, start = {}, 0
    for file in files:
        stop = start + open_one(file).npartitions
        found[posixpath.basename(file)], start = np.arange(start, stop), stop
    return found


def _is_data(path: str) -> bool:
    return not posixpath.basename(path).startswith((".", "_", "schema."))


def _in_order(paths: Any) -> list[Any]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return sorted(listed, key=lambda path: natural_sort_key(str(path)))


def _translated(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return keywords in the spelling of pandas as ours."""
    ours = {_OUR_NAMES.get(k, k): v for k, v in options.items() if k not in _WITHOUT_EFFECT}
    header = ours.pop("header", "infer")
    if header is None or (header == "infer" and ours.get("names") is not None):
        ours["header"] = False
    elif header != "infer":
        ours["header"] = True if header == 0 and header is not False else header
    return ours


def cast(dataset: merlin_io.Dataset, dtypes: Mapping[str, Any]) -> merlin_io.Dataset:
    """Return a dataset that reads columns in other types. The type `"hex"` parses their text."""
    hexadecimal = [name for name, to in dtypes.items() if isinstance(to, str) and to == "hex"]
    schema = dataset.schema
    for name, to in dtypes.items():
        plain = "string" if name in hexadecimal else md.dtype(to).to_native()
        schema[name] = schema[name].with_dtype(plain)
    if not hexadecimal:
        return dataset
    frame, schema = dataset.to_ddf(), schema.copy()
    for name in hexadecimal:
        frame[name] = frame[name].map_partitions(hex_to_int, meta=(name, "Int32"))
        schema[name] = schema[name].with_dtype("int32")
    return merlin_io.Dataset(frame, schema=schema)
