"""Shuffling, grouping and sorting: the partition that each row goes to, and its order there."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_io.execute.progress import Progress, reporting, require_progress
from merlin_io.reshape.exchange import ExchangeInput, exchange_tasks
from merlin_io.reshape.key_columns import as_keys, key_hashes, row_hashes, sort_order
from merlin_io.tables.computed import computed
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped, Partition, also_reading, joined, task
from merlin_io.tables.sizes import as_positive
from merlin_schema.arrays.arrow import from_numpy
from merlin_schema.arrays.categoricals import own_order, ranks
from merlin_schema.arrays.column import Array
from merlin_schema.model.arguments import as_seed

_SAMPLES_PER_DESTINATION = 1000


class _Order(NamedTuple):
    """Sort keys, some with ordered `categories`. Without `ascending`, rows keep their order."""

    keys: list[str]
    ascending: list[bool] | None
    categories: Mapping[str, pa.Array | None] = {}

    def indices(self, table: pa.Table) -> Array:
        """Return the indices that sort a table."""
        keys = table.select(self.keys)
        for at, name in enumerate(self.keys):
            if (categories := self.categories.get(name)) is not None:
                keys = keys.set_column(at, name, ranks(keys[name], categories, name))
        return sort_order(keys, self.ascending or ())


# Makes the partitioner for some number of output partitions.
_Strategy = Callable[[LazyTable, _Order, int], Any]


def shuffled(table: LazyTable, seed: int, npartitions: int | None, progress: Progress) -> LazyTable:
    """Return a table sorted by the hash of each row's number."""
    seed, types, table = as_seed(seed), table.arrow_schema, table.in_pieces()
    name = "_" + max(types.names, key=len, default="")  # Longer than any other, so it is free.

    def partitions() -> list[Partition]:
        return [
            Mapped(
                part, partial(_with_random_key, name, seed, first), partial(_without, name), True
            )
            for part, first in zip(table.partitions, table.first_rows(), strict=True)
        ]

    keyed = LazyTable(types.append(pa.field(name, pa.uint64())), partitions)
    result = _exchanged(keyed, _Order([name], [True]), _random_partitioner, npartitions, progress)
    return LazyTable(types, lambda: result.partitions)


def shuffled_by_keys(
    table: LazyTable,
    keys: str | Iterable[str],
    npartitions: int | None,
    adjacent: bool,
    progress: Progress = None,
) -> LazyTable:
    """Return a table with equal keys in one partition, and if `adjacent` next to each other."""
    names = as_keys(keys, table.arrow_schema, "keys")
    order = _Order(names, [True] * len(names) if adjacent else None)
    return _exchanged(table, order, _hash_partitioner, npartitions, progress)


def sorted_by_keys(
    table: LazyTable,
    keys: str | Iterable[str],
    ascending: Any,
    npartitions: int | None,
    progress: Progress,
) -> LazyTable:
    """Return a table in the order of its keys."""
    names = as_keys(keys, table.arrow_schema, "keys")
    directions = (
        list(ascending) if isinstance(ascending, list | tuple) else [ascending] * len(names)
    )
    if len(directions) != len(names) or not all(up in (True, False) for up in directions):
        raise ValueError(f"ascending is a bool, or a list of one for each key, not {ascending!r}")
    categories = {name: own_order(table.arrow_schema.field(name)) for name in names}
    order = _Order(names, directions, categories)
    return _exchanged(table, order, _range_partitioner, npartitions, progress)


def by_hash(keys: Sequence[str], count: int, table: pa.Table) -> Array:
    """Return the partition, out of `count`, that each row's keys belong to."""
    return key_hashes(table, keys) % np.uint64(count)


def _exchanged(
    table: LazyTable,
    order: _Order,
    strategy: _Strategy,
    npartitions: int | None,
    progress: Progress,
) -> LazyTable:
    require_progress(progress)
    asked = None if npartitions is None else as_positive(npartitions, "npartitions")
    table = table.in_pieces()

    def partitions() -> list[Partition]:
        with reporting("shuffling", progress):  # A random shuffle counts the rows first.
            count = asked or len(table.partitions)
        tasks = partial(_tasks, table, order, strategy, count)
        return computed(table.arrow_schema.names, count, tasks, together=True, progress=progress)

    keys = order.keys if strategy is _hash_partitioner else ()
    return LazyTable(table.arrow_schema, partitions, partitioned_by=keys)


def _tasks(
    table: LazyTable, order: _Order, strategy: _Strategy, count: int, columns: Sequence[str]
) -> list[Any]:
    rows = ExchangeInput(table, also_reading(order.keys, columns), strategy(table, order, count))
    return exchange_tasks([rows], count, partial(_sorted, order, columns))


def _sorted(order: _Order, columns: Sequence[str], table: pa.Table) -> pa.Table:
    if order.ascending is None or not columns:
        return table.select(columns)
    return table.select(columns).take(order.indices(table))


def _hash_partitioner(_: LazyTable, order: _Order, count: int) -> Any:
    return partial(by_hash, order.keys, count)


def _random_partitioner(_: LazyTable, order: _Order, count: int) -> Any:
    starts = np.array([2**64 * i // count for i in range(1, count)], np.uint64)
    return partial(_by_random_key, order.keys[0], starts)


def _by_random_key(name: str, starts: Array, table: pa.Table) -> Array:
    return np.searchsorted(starts, table[name].to_numpy(), side="right")


def _with_random_key(
    name: str, seed: int, first: int, table: pa.Table, start: int, columns: Sequence[str]
) -> pa.Table:
    keys = from_numpy(row_hashes(first + start, len(table), seed))
    return table.append_column(name, keys).select(columns)


def _without(name: str, columns: Sequence[str]) -> list[str]:
    return [column for column in columns if column != name]


def _range_partitioner(table: LazyTable, order: _Order, count: int) -> Any:
    """Return a task that samples the keys, to find ranges with about as many rows in each."""
    each = max(_SAMPLES_PER_DESTINATION * count // len(table.partitions), 100)
    samples = [
        task(partial(_sample, each, index), part.delayed(order.keys))
        for index, part in enumerate(table.partitions)
    ]
    return task(partial(_boundaries, order, count), samples)


def _sample(size: int, seed: int, keys: pa.Table) -> tuple[pa.Table, Array]:
    """Return some rows, and how many each stands for."""
    if len(keys) <= size:
        return keys, np.ones(len(keys))
    rows = row_hashes(0, size, seed) % np.uint64(len(keys))
    return keys.take(rows), np.full(size, len(keys) / size)


def _boundaries(order: _Order, count: int, samples: list[tuple[pa.Table, Array]]) -> Any:
    keys = joined(sample for sample, _ in samples)
    if len(keys):
        rows = order.indices(keys)
        passed = np.concatenate([weights for _, weights in samples])[rows].cumsum()
        keys = keys.take(rows[np.searchsorted(passed, passed[-1] * np.arange(1, count) / count)])
    return partial(_by_range, order, keys)


def _by_range(order: _Order, ends: pa.Table, table: pa.Table) -> Array:
    """Return how many ranges end before each row, by sorting the ends in among the rows."""
    rows = order.indices(joined([table.select(order.keys), ends]))
    destinations = np.empty(len(rows), np.int64)
    destinations[rows] = np.cumsum(rows >= len(table))
    return destinations[: len(table)]
