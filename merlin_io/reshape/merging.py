"""Executing a merge, as a broadcast join or a shuffled hash join."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_io.execute.progress import Progress, require_progress
from merlin_io.reshape.exchange import ExchangeInput, exchange_tasks
from merlin_io.reshape.join import Join, JoinSide
from merlin_io.reshape.key_columns import matching_rows
from merlin_io.reshape.shuffling import by_hash
from merlin_io.tables.casting import cast_table
from merlin_io.tables.computed import computed
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Partition, also_reading, joined, task
from merlin_io.tables.sizes import as_positive
from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.column import Array

_NO_ROW = -1


def merged(
    join: Join, left: LazyTable, right: LazyTable, npartitions: int | None, progress: Progress
) -> LazyTable:
    """Return the join of two tables.

    Both are shuffled by their keys, unless the right one can go whole to each left partition.
    """
    require_progress(progress)
    asked = None if npartitions is None else as_positive(npartitions, "npartitions")
    if asked and join.how == "cross":
        raise ValueError("a cross merge keeps the left side's partitions; repartition that")
    left, right = left.in_pieces(), right.in_pieces()

    def partitions() -> list[Partition]:
        names, count = join.arrow_schema.names, len(left.partitions)
        is_broadcast = len(right.partitions) == 1 and not (asked or join.right.keeps_unmatched)
        if is_broadcast or join.how == "cross":
            alone = all(part.is_standalone for part in (*left.partitions, *right.partitions))
            tasks = partial(_broadcast, join, left, right)
            return computed(names, count, tasks, not alone, progress=progress)
        count = asked or max(count, len(right.partitions))
        tasks = partial(_shuffled, join, left, right, count)
        return computed(names, count, tasks, True, progress=progress)

    return LazyTable(join.arrow_schema, partitions)


def merged_kind(join: Join, left: FrameKind, right: FrameKind) -> FrameKind:
    """Return the left side's kind of frame, with the pandas dtypes that still suit."""
    ours = left.renamed(join.left.names, gain_nulls=join.right.keeps_unmatched)
    theirs = right.renamed(join.right.names, gain_nulls=join.left.keeps_unmatched)
    dtypes = {**ours.pandas_dtypes, **theirs.pandas_dtypes}
    key_sources = {"right": [right], "outer": [left, right]}.get(join.how, [left])
    for name in join.shared:
        sources = [kind.pandas_dtypes.get(name, (None, None)) for kind in key_sources]
        # One side's dtype need not hold the other's values: think of categories, or of nulls.
        dtypes[name] = sources[0] if sources[0] == sources[-1] else (None, None)
    return replace(left, pandas_dtypes=dtypes)


def _broadcast(join: Join, left: LazyTable, right: LazyTable, columns: Sequence[str]) -> list[Any]:
    ours, theirs = _needed(join.left, columns), _needed(join.right, columns)
    whole = task(joined, [part.delayed(theirs) for part in right.partitions])
    return [task(partial(_joined, join, columns), p.delayed(ours), whole) for p in left.partitions]


def _shuffled(
    join: Join, left: LazyTable, right: LazyTable, count: int, columns: Sequence[str]
) -> list[Any]:
    inputs = [
        ExchangeInput(table, _needed(side, columns), partial(by_hash, side.keys, count))
        for table, side in ((left, join.left), (right, join.right))
    ]
    return exchange_tasks(inputs, count, partial(_joined, join, columns))


def _needed(side: JoinSide, columns: Sequence[str]) -> list[str]:
    wanted = set(columns)
    return also_reading(side.keys, [old for old, new in side.names.items() if new in wanted])


def _joined(join: Join, columns: Sequence[str], left: pa.Table, right: pa.Table) -> pa.Table:
    left_rows, right_rows = _row_pairs(join, left, right)
    if not columns:
        return table_of_rows(len(left_rows))
    types = dict(zip(join.arrow_schema.names, join.arrow_schema.types, strict=True))
    sides = (join.left, left, left_rows), (join.right, right, right_rows)
    arrays = {}
    for side, table, rows in sides:
        positions = pa.array(rows, mask=rows == _NO_ROW)
        for name in set(table.column_names).difference(join.shared):
            arrays[side.names[name]] = table[name].take(positions)
    for name in set(join.shared).intersection(columns):
        # Rows that only the right side has come last, so the two sources go end to end.
        from_left = left_rows[:0] if join.how == "right" else left_rows[left_rows != _NO_ROW]
        pieces = [
            cast_table(table.select([name]).take(rows), types, [name])
            for table, rows in ((left, from_left), (right, right_rows[len(from_left) :]))
        ]
        arrays[name] = joined(pieces)[name]
    return pa.table([arrays[name] for name in columns], list(columns))


def _row_pairs(join: Join, left: pa.Table, right: pa.Table) -> tuple[Array, Array]:
    """Return each result row's left and right row, in the order of the left and then the right.

    A right join is in the order of the right side, as in pandas.
    """
    if join.how == "cross":
        return np.divmod(np.arange(len(left) * len(right), dtype=np.int64), len(right) or 1)
    keys = left.select(join.left.keys).columns, right.select(join.right.keys).columns
    ours, theirs = matching_rows(*keys)
    if join.left.keeps_unmatched:
        ours, theirs = _with_unmatched(ours, theirs, len(left))
    if join.right.keeps_unmatched:
        theirs, ours = _with_unmatched(theirs, ours, len(right))
    if join.how == "right":
        order = np.lexsort((ours, theirs))
    else:
        order = np.lexsort((theirs, ours, ours == _NO_ROW))
    return ours[order], theirs[order]


def _with_unmatched(rows: Array, others: Array, count: int) -> tuple[Array, Array]:
    matched = np.zeros(count, bool)
    matched[rows[rows != _NO_ROW]] = True
    unmatched = np.flatnonzero(~matched)
    return np.concatenate([rows, unmatched]), np.concatenate(
        [others, np.full(len(unmatched), _NO_ROW)]
    )
