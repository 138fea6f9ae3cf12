"""Profiling a table by partition, on threads or on a Dask cluster."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from operator import add

import pyarrow as pa

from merlin_io.execute.clusters import compute_dask_object
from merlin_io.tables.lazy_table import LazyTable, streaming_task
from merlin_io.tables.partitions import joined, task
from merlin_schema.profiling.table import Profile, profile_array

_MERGED_AT_ONCE = 8
_FEWEST_ROWS, _ENOUGH_BYTES = 2**16, 2**24


def profile_table(table: LazyTable, names: Sequence[str]) -> Profile:
    """Return the profile of these columns. The order of merging is fixed, and so is the result."""
    tasks = [streaming_task(partition, names, _of_tables) for partition in table.partitions]
    while len(tasks) > 1:
        starts = range(0, len(tasks), _MERGED_AT_ONCE)
        tasks = [task(_total, tasks[at : at + _MERGED_AT_ONCE]) for at in starts]
    result: Profile = compute_dask_object(tasks[0])
    return result


def _of_tables(tables: Iterator[pa.Table]) -> Profile:
    return _total(map(_of_table, _gathered(tables)))


def _of_table(table: pa.Table) -> Profile:
    named = zip(table.column_names, table.columns, strict=True)
    return Profile(len(table), {name: profile_array(name, array) for name, array in named})


def _total(profiles: Iterable[Profile]) -> Profile:
    return reduce(add, profiles)


def _gathered(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Join small tables, since each one costs a merge of every column."""
    waiting: list[pa.Table] = []
    rows = size = 0
    for table in tables:
        waiting.append(table)
        rows, size = rows + len(table), size + table.get_total_buffer_size()
        if rows >= _FEWEST_ROWS or size >= _ENOUGH_BYTES:
            yield joined(waiting)
            waiting, rows, size = [], 0, 0
    if waiting:
        yield joined(waiting)
