"""A named index of evenly spaced integers, which pandas keeps only in a table's metadata."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy


def stated_index(schema: pa.Schema) -> dict[str, range]:
    """Return the index of the frame that the rows came from, if it is named and is no column."""
    if b'"range"' in (schema.metadata or {}).get(b"pandas", b""):
        with suppress(KeyError, TypeError, ValueError):
            (index,) = schema.pandas_metadata["index_columns"]
            if (name := index["name"]) is not None and str(name) not in schema.names:
                return {str(name): range(index["start"], index["stop"], index["step"])}
    return {}


def range_index(schema: pa.Schema, rows: int | None) -> dict[str, range]:
    """Return the index of a file with so many `rows`. Warn if they may have been cut or moved."""
    index = stated_index(schema)
    for name in (name for name in index if len(index[name]) != rows):
        warnings.warn(
            f"the index {name!r} is not a column: pandas kept only its range, which these rows "
            "may no longer match; to keep it, call reset_index() on the frame first",
            stacklevel=2,
        )
        return {}
    return index


def with_index(
    table: pa.Table, columns: Sequence[str], index: Mapping[str, range], first_row: int
) -> pa.Table:
    """Return a file's rows from `first_row` on with their index, if that is among `columns`."""
    for name in index.keys() & columns:
        rows = index[name][first_row : first_row + len(table)]
        values = from_numpy(rows.start + rows.step * np.arange(len(rows), dtype=np.int64))
        table = table.add_column(columns.index(name), name, values)
    return table
