"""Hashing, ordering and matching rows by their key columns.

Keys are equal when their values are, whatever their width. Null equals null, and NaN equals NaN.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from merlin_schema import Schema, dtypes
from merlin_schema.arrays.arrow import from_arrow, from_numpy, to_numpy
from merlin_schema.arrays.column import Array, Numbers, Strings
from merlin_schema.arrays.hashing import hash_rows, words_of
from merlin_schema.model.logical_types import require_readable
from merlin_schema.model.values import as_names


def as_keys(keys: str | Iterable[str] | None, types: pa.Schema, what: str) -> list[str]:
    """Return the names of one key column or more, or raise an error that says why they are not."""
    names = as_names(keys, what)
    if not names:
        raise ValueError(f"{what} must name at least one column")
    for column in Schema(types.names)[names]:
        if pa.types.is_nested(kind := types.field(column.name).type):
            raise ValueError(f"column {column.name!r} holds {kind}, but a key holds single values")
        require_readable(column.name, kind)
    return list(names)


def key_hashes(table: pa.Table, keys: Sequence[str], seed: int = 0) -> Array:
    """Return the hash of each row's keys."""
    return hash_rows((_scalars(table[key]) for key in keys), seed)


def row_hashes(first: int, count: int, seed: int) -> Array:
    """Return the hashes of some consecutive row numbers. No two rows share one."""
    return hash_rows([Numbers(dtypes.int64, np.arange(first, first + count, dtype=np.int64))], seed)


def sort_order(keys: pa.Table, ascending: Sequence[bool]) -> Array:
    """Return the rows of a table of keys in a stable order, with NaN and then null last."""
    columns = [c.cast(pa.float32()) if c.type == pa.float16() else c for c in keys.columns]
    # Arrow would read a name that starts with a dot as a path.
    order = [(str(i), "ascending" if up else "descending") for i, up in enumerate(ascending)]
    table = pa.table(columns, [name for name, _ in order])
    return to_numpy(pc.sort_indices(table, order)).astype(np.int64)


def matching_rows(left: Sequence[Any], right: Sequence[Any]) -> tuple[Array, Array]:
    """Return the left and the right row of each pair with equal keys, in no fixed order."""
    ours, theirs = _comparable(left), _comparable(right)
    # Where only one side has bytes, the kinds already tell those values from the other side's.
    shared = [name for name in ours if name in theirs]
    tables = [
        pa.table({name: words[name] for name in shared} | {side: from_numpy(np.arange(rows))})
        for side, words, rows in (("left", ours, len(left[0])), ("right", theirs, len(right[0])))
    ]
    pairs = tables[0].join(tables[1], shared, join_type="inner", use_threads=False)
    return to_numpy(pairs["left"]).astype(np.int64), to_numpy(pairs["right"]).astype(np.int64)


def _comparable(keys: Sequence[Any]) -> dict[str, pa.Array]:
    """Return columns without nulls that are equal exactly where the keys are."""
    columns = {}
    for index, key in enumerate(keys):
        scalars = _scalars(key)
        words = words_of(scalars)
        columns[f"kind {index}"] = from_numpy(np.broadcast_to(words.kind, len(key)))
        columns[f"body {index}"] = from_numpy(words.body)
        if (text := words.text) is not None:
            if scalars.validity is not None:
                text = pc.if_else(from_numpy(scalars.validity), text, pa.scalar(b"", text.type))
            columns[f"text {index}"] = text
    return columns


def _scalars(values: Any) -> Numbers | Strings:
    column = from_arrow(values)
    assert isinstance(column, Numbers | Strings)
    return column
