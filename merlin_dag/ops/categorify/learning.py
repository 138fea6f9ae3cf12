"""Building a vocabulary's values from the user's list, or from counts of the data."""

import os
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_dag.ops.categorify.counting import ValueCounts, counted, ranked
from merlin_dag.ops.categorify.vocabulary import UNKNOWN, Vocabulary, columns_of
from merlin_io import Dataset
from merlin_io.dataset import contents_of
from merlin_schema.arrays.arrow import from_numpy
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.frames import named_columns, to_arrow


def given_values(name: str, source: Any) -> pa.Table:
    """Return an entry of `vocabs` as a table: a sequence, a table, or a file's path."""
    if isinstance(source, str | os.PathLike):
        stored = contents_of(Dataset(source))[0]
        source = stored.whole(stored.arrow_schema.names)
    if isinstance(source, Set) or not hasattr(source, "__len__"):
        kind = type(source).__name__
        raise TypeError(f"vocabs[{name!r}] must list its values in order, and cannot be a {kind}")
    is_table = isinstance(source, Mapping) or hasattr(source, "columns")
    columns = dict(named_columns(source, index=False)[0]) if is_table else {name: source}
    columns = {name: columns[name]} if name in columns else columns
    try:
        loose = pa.table({key: to_arrow(values) for key, values in columns.items()})
        table = pa.table(list(map(as_arrow, columns_of(loose))), loose.column_names)
    except TypeError as error:
        raise TypeError(f"vocabs[{name!r}]: {error}") from None
    if not table.num_columns:
        raise ValueError(f"vocabs[{name!r}] is a table without columns")
    if len(repeated := Vocabulary(table).repeated()):
        value = ", ".join(repr(column[repeated[0]].as_py()) for column in table.columns)
        raise ValueError(f"vocabs[{name!r}] lists {value} twice, but a value has one code")
    return table


def learned_values(
    parts: Sequence[ValueCounts], known: pa.Table, min_count: int, max_values: int | None
) -> pa.Table:
    """Return the known values, then the commonest others seen `min_count` times, up to a size.

    There is one of `parts` for each type that the values came in.
    """
    seen, names = parts[0], known.column_names
    if len(parts) > 1:
        values, counts = zip(*map(ranked, parts), strict=True)
        together = _joined([pa.table(arrays, names) for arrays in values])
        seen = counted(columns_of(together), np.concatenate(counts))
    new = pa.table(ranked(seen, min_count)[0], names)
    if len(known):
        new = new.filter(from_numpy(Vocabulary(known).codes(columns_of(new)) == UNKNOWN))
    if (
        max_values is not None and len(known) + len(new) > max_values
    ):  # A slice would hold on to them all.
        new = new.take(from_numpy(np.arange(max(max_values - len(known), 0))))
    return _joined([known, new]) if len(known) else new


def _joined(tables: list[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive").combine_chunks()
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        names, types = tables[0].column_names, [str(t) for x in tables for t in x.schema.types]
        raise ValueError(
            f"no one type holds all values of {', '.join(map(repr, names))}, "
            f"which come as {' and '.join(types)}: {error}"
        ) from None
