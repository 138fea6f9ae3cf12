"""Building a vocabulary's values from the user's list, or from counts of the data."""

import os
from collections.abc import Mapping, Sequence, Set
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from merlin_dag.indexing.key_index import KeyIndex, columns_of
from merlin_dag.ops.categorify.counting import ValueCounts, counted, ranked
from merlin_dag.ops.categorify.options import Limits
from merlin_dag.ops.categorify.vocabulary import NULL, UNKNOWN, Vocabulary
from merlin_dag.ops.kernels.numbers import as_scalars
from merlin_io import Dataset
from merlin_io.dataset import contents_of
from merlin_schema import DType
from merlin_schema.arrays.arrow import from_numpy, to_numpy
from merlin_schema.arrays.column import Array
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.frames import named_columns, to_arrow

# By the vocabulary's name, the names of its table's columns, and the types that were counted.
Counted: TypeAlias = dict[tuple[str, tuple[str, ...], tuple[DType, ...]], ValueCounts]


class Counts(NamedTuple):
    """What a fit and its updates have learned beside a vocabulary's values.

    Attributes:
        values: How often each value was seen; None if the vocabulary came without counts.
        nulls: How many nulls were seen.
        unknown: How many values were seen and are not counted in `values`.
        pending: Values that are too rare so far, the most recently seen first.
        pending_counts: How often each of those was seen.
        dimension: The embedding's width, once an update has pinned it.
    """

    values: pa.Table | None = None
    nulls: int = 0
    unknown: int = 0
    pending: pa.Table | None = None
    pending_counts: pa.Table | None = None
    dimension: int | None = None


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
        table = pa.table([as_arrow(as_scalars(c)) for c in columns_of(loose)], loose.column_names)
    except TypeError as error:
        raise TypeError(f"vocabs[{name!r}]: {error}") from None
    if not table.num_columns:
        raise ValueError(f"vocabs[{name!r}] is a table without columns")
    if len(repeated := Vocabulary(table).repeated()):
        value = ", ".join(repr(column[repeated[0]].as_py()) for column in table.columns)
        raise ValueError(f"vocabs[{name!r}] lists {value} twice, but a value has one code")
    return table


def by_vocabulary(stats: Counted) -> dict[tuple[str, tuple[str, ...]], list[ValueCounts]]:
    """Return the counts in all types, by each vocabulary's name and columns."""
    parts: dict[tuple[str, tuple[str, ...]], list[ValueCounts]] = {}
    for (name, columns, _), seen in stats.items():
        parts.setdefault((name, columns), []).append(seen)
    return parts


def learned(
    parts: Sequence[ValueCounts], known: pa.Table, past: Counts | None, limits: Limits, keep: int
) -> tuple[pa.Table, Counts]:
    """Return the known values, then the commonest others within the limits, and the new counts.

    There is one of `parts` for each type that the values came in. Of the values that are left out,
    `keep` go on being counted: first those that were just seen, so that stale ones make way.
    """
    past = past or Counts(_as_table(np.zeros(0, np.int64)))
    seen, names = _together(parts, known.column_names), known.column_names
    arrays, counts = ranked(seen, 0 if len(known) or keep else limits.freq_threshold)
    new = pa.table(arrays, names)
    places = _places(new, known)
    gained = np.zeros(len(known), np.int64)
    np.add.at(gained, places[places >= 0], counts[places >= 0])
    if len(known):
        new, counts = new.filter(from_numpy(places < 0)), counts[places < 0]
    stale, stale_counts = new.slice(0, 0), counts[:0]
    if past.pending is not None and past.pending_counts is not None:
        places, earlier = _places(new, past.pending), to_numpy(past.pending_counts[0])
        counts = counts + np.append(earlier, 0)[places]
        order = np.argsort(-counts, kind="stable")
        new, counts = new.take(from_numpy(order)), counts[order]
        unseen = np.setdiff1d(np.arange(len(earlier)), places)
        stale, stale_counts = past.pending.take(from_numpy(unseen)), earlier[unseen]
    admitted = int(np.count_nonzero(counts >= limits.freq_threshold))
    if limits.max_values is not None:
        admitted = min(admitted, max(limits.max_values - len(known), 0))
    pending = _first(_joined([new.slice(admitted), stale]), keep) if keep else None
    kept = _as_table(np.append(counts[admitted:][:keep], stale_counts)[:keep])
    now = past._replace(pending=pending, pending_counts=kept if keep else None)
    if past.values is not None:
        present, added = int(seen.counts.sum()), int(gained.sum() + counts[:admitted].sum())
        now = now._replace(
            values=_as_table(
                np.concatenate([to_numpy(past.values[0]) + gained, counts[:admitted]])
            ),
            nulls=past.nulls + sum(part.rows for part in parts) - present,
            unknown=past.unknown + present - added,
        )
    new = _first(new, admitted)
    return (_joined([known, new]) if len(known) else new), now


def listing(vocabulary: Vocabulary, counts: Counts) -> pa.Table:
    """Return a vocabulary as `Workflow.vocabulary` describes it."""
    size, table = len(vocabulary), vocabulary.table.combine_chunks()
    values = table.to_struct_array() if table.num_columns > 1 else table[0]
    reserved = pa.array([0, counts.nulls, counts.unknown], pa.int64())
    parts = (
        [pa.nulls(size + 3, pa.int64())]
        if counts.values is None
        else [reserved, *counts.values[0].chunks]
    )
    kinds = from_numpy(np.minimum(np.arange(size + 3), 3).astype(np.int8))
    return pa.table(
        {
            "code": np.append([0, NULL, UNKNOWN], np.arange(size) + vocabulary.first),
            "kind": pa.DictionaryArray.from_arrays(kinds, ["padding", "null", "unknown", "value"]),
            "value": pa.chunked_array([pa.nulls(3, values.type), *values.chunks]),
            "count": pa.chunked_array(parts),
        }
    )


def _as_table(counts: Array) -> pa.Table:
    return pa.table({"count": from_numpy(counts)})


def _together(parts: Sequence[ValueCounts], names: list[str]) -> ValueCounts:
    if len(parts) == 1:
        return parts[0]
    values, counts = zip(*map(ranked, parts), strict=True)
    together = _joined([pa.table(arrays, names) for arrays in values])
    return counted(columns_of(together), np.concatenate(counts))


def _places(values: pa.Table, among: pa.Table) -> Array:
    """Return where each row stands in another table, or -1."""
    return KeyIndex(among).codes(columns_of(values)) if len(among) else np.full(len(values), -1)


def _first(table: pa.Table, rows: int) -> pa.Table:
    """Unlike a slice, this does not hold on to the other rows."""
    return table if rows >= len(table) else table.take(from_numpy(np.arange(rows)))


def _joined(tables: list[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive").combine_chunks()
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
        names, types = tables[0].column_names, [str(t) for x in tables for t in x.schema.types]
        raise ValueError(
            f"no one type holds all values of {', '.join(map(repr, names))}, "
            f"which come as {' and '.join(types)}: {error}"
        ) from None
