"""The hash that splits, shuffles and buckets use, for whoever must agree with them."""

from typing import Any

import pyarrow as pa

from merlin_schema.arrays import hashing
from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.column import Numbers, Strings
from merlin_schema.arrays.frames import converted, named_columns, naming_column
from merlin_schema.model.logical_types import require_readable


def hash_rows(data: Any, seed: int = 0) -> Any:
    """Return each row's uint64 hash, which is the same on every platform and in every release.

    Args:
        data: A table, frame or dict of arrays, with one scalar column or more. Their order counts,
            and their names do not.
        seed: Picks the hash.
    """
    columns = []
    for name, values in named_columns(data, index=False)[0]:
        with naming_column(name):
            column = converted(values)
        if isinstance(column, pa.ChunkedArray):
            require_readable(name, column.type)
        column = from_arrow(column) if isinstance(column, pa.ChunkedArray) else column
        if not isinstance(column, Numbers | Strings):
            raise TypeError(f"{name!r} holds lists or structs, and only single values have a hash")
        columns.append(column)
    if not columns:
        raise ValueError("there is no column to hash")
    return hashing.hash_rows(columns, seed)
