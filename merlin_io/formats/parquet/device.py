"""Which columns of a Parquet file cuDF may decode. It has not yet run on a GPU."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile

_GLOB_CHARACTERS = set("*?[")
_NUMBERS = (pa.bool_(), pa.float32(), pa.float64())


def decodable(
    file: DataFile, held: pa.Schema, names: Sequence[str], types: Mapping[str, pa.DataType]
) -> list[str]:
    """Return the columns that cuDF gives just as PyArrow would.

    cuDF fetches a remote file whole, takes a dot in a name for a step into a struct, makes an
    index of pandas' index, and does not know the zones and units in Arrow's metadata.
    """
    if file.filesystem is not None or _GLOB_CHARACTERS.intersection(file.path):
        return []
    index = (held.pandas_metadata or {}).get("index_columns", ())
    if any(isinstance(level, dict) and level.get("step") != 1 for level in index):
        return []  # cuDF raises on the row groups of a `RangeIndex` with another step.
    return [
        name
        for name in names
        if "." not in name and name not in index
        if _holds_numbers(held.field(name).type) and _holds_numbers(types[name])
    ]


def _holds_numbers(kind: pa.DataType) -> bool:
    while pa.types.is_list(kind) or pa.types.is_large_list(kind):
        kind = kind.value_type
    return bool(pa.types.is_integer(kind) or kind in _NUMBERS)
