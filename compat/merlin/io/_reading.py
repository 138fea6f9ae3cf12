"""The arguments of Merlin's Dataset, as those of `merlin_io.Dataset`."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import merlin.dtypes as md
import merlin_io
from merlin._bridge.absent import unsupported
from merlin.core.compat import device_mem_size
from merlin.core.dispatch import hex_to_int


def opened(
    source: Any,
    engine: Any,
    npartitions: int | None,
    part_size: int | str | None,
    part_mem_fraction: float | None,
    row_groups_per_part: int | None = None,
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
    files = merlin_io.Dataset(source, engine, part_size=part_size or "128MB", **options)
    if row_groups_per_part and row_groups_per_part > 1:
        return files.repartition(-(-files.npartitions // row_groups_per_part))
    return files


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
