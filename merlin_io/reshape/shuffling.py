"""Shuffling, grouping and sorting: where each row goes, and its place there."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_io.reshape.exchange import Shipment, exchanged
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
    """The keys, and which way each is sorted. Without `ascending`, rows keep their order.

    A key that has `categories` is sorted as those are.
    """

    keys: list[str]
    ascending: list[bool] | None
    categories: Mapping[str, pa.Array | None] = {}

    def of(self, table: pa.Table) -> Array:
        """Return a table's rows in this order."""
        keys = table.select(self.keys)
        for at, name in enumerate(self.keys):
            if (categories := self.categories.get(name)) is not None:
                keys = keys.set_column(at, name, ranks(keys[name], categories, name))
        return sort_order(keys, self.ascending or ())


def shuffled(table: LazyTable, seed: int, npartitions: int | None) -> LazyTable:
    """Return a table sorted by the hash of each row's number."""
    seed, types = as_seed(seed), table.arrow_schema
    name = "_" + max(types.names, key=len, default="")  # Longer than any other, so it is free.

    def drawn() -> list[Partition]:
        return [
            Mapped(part, partial(_with_draws, name, seed, first), partial(_without, name), True)
            for part, first in zip(table.partitions, table.first_rows(), strict=True)
        ]

    with_draws = LazyTable(types.append(pa.field(name, pa.uint64())), drawn)
    moved = _moved(with_draws, _Order([name], [True]), _draw_route, npartitions)
    return LazyTable(types, lambda: moved.partitions)


def shuffled_by_keys(
    table: LazyTable, keys: str | Iterable[str], npartitions: int | None, adjacent: bool
) -> LazyTable:
    """Return a table with equal keys in one partition, and if `adjacent` next to each other."""
    names = as_keys(keys, table.arrow_schema, "keys")
    order = _Order(names, [True] * len(names) if adjacent else None)
    moved = _moved(table, order, _hash_route, npartitions)
    return LazyTable(moved.arrow_schema, lambda: moved.partitions, partitioned_by=names)


def sorted_by_keys(
    table: LazyTable, keys: str | Iterable[str], ascending: Any, npartitions: int | None
) -> LazyTable:
    """Return a table in the order of its keys."""
    names = as_keys(keys, table.arrow_schema, "keys")
    ways = list(ascending) if isinstance(ascending, list | tuple) else [ascending] * len(names)
    if len(ways) != len(names) or not all(way in (True, False) for way in ways):
        raise ValueError(f"ascending is a bool, or a list of one for each key, not {ascending!r}")
    categories = {name: own_order(table.arrow_schema.field(name)) for name in names}
    return _moved(table, _Order(names, ways, categories), _range_route, npartitions)


def by_hash(keys: Sequence[str], count: int, table: pa.Table) -> Array:
    """Return the partition, out of `count`, that each row's keys belong to."""
    return key_hashes(table, keys) % np.uint64(count)


def _moved(
    table: LazyTable, order: _Order, route: Callable[..., Any], npartitions: int | None
) -> LazyTable:
    asked = None if npartitions is None else as_positive(npartitions, "npartitions")

    def partitions() -> list[Partition]:
        count = asked or len(table.partitions)
        tasks = partial(_tasks, table, order, route, count)
        return computed(table.arrow_schema.names, count, tasks, together=True)

    return LazyTable(table.arrow_schema, partitions)


def _tasks(
    table: LazyTable, order: _Order, route: Callable[..., Any], count: int, columns: Sequence[str]
) -> list[Any]:
    shipment = Shipment(table, also_reading(order.keys, columns), route(table, order, count))
    return exchanged([shipment], count, partial(_arranged, order, columns))


def _arranged(order: _Order, columns: Sequence[str], table: pa.Table) -> pa.Table:
    if order.ascending is None or not columns:
        return table.select(columns)
    return table.select(columns).take(order.of(table))


def _hash_route(_: LazyTable, order: _Order, count: int) -> Any:
    return partial(by_hash, order.keys, count)


def _draw_route(_: LazyTable, order: _Order, count: int) -> Any:
    starts = np.array([2**64 * i // count for i in range(1, count)], np.uint64)
    return partial(_by_draw, order.keys[0], starts)


def _by_draw(name: str, starts: Array, table: pa.Table) -> Array:
    return np.searchsorted(starts, table[name].to_numpy(), side="right")


def _with_draws(
    name: str, seed: int, first: int, table: pa.Table, start: int, columns: Sequence[str]
) -> pa.Table:
    draws = from_numpy(row_hashes(first + start, len(table), seed))
    return table.append_column(name, draws).select(columns)


def _without(name: str, columns: Sequence[str]) -> list[str]:
    return [column for column in columns if column != name]


def _range_route(table: LazyTable, order: _Order, count: int) -> Any:
    """Return a task that samples the keys, to find ranges with about as many rows in each."""
    each = max(_SAMPLES_PER_DESTINATION * count // len(table.partitions), 100)
    samples = [
        task(partial(_sample, each, index), part.delayed(order.keys))
        for index, part in enumerate(table.partitions)
    ]
    return task(partial(_ranges, order, count), samples)


def _sample(size: int, seed: int, keys: pa.Table) -> tuple[pa.Table, Array]:
    """Return some rows, and how many each stands for."""
    if len(keys) <= size:
        return keys, np.ones(len(keys))
    rows = row_hashes(0, size, seed) % np.uint64(len(keys))
    return keys.take(rows), np.full(size, len(keys) / size)


def _ranges(order: _Order, count: int, samples: list[tuple[pa.Table, Array]]) -> Any:
    keys = joined(sample for sample, _ in samples)
    if len(keys):
        rows = order.of(keys)
        passed = np.concatenate([weights for _, weights in samples])[rows].cumsum()
        keys = keys.take(rows[np.searchsorted(passed, passed[-1] * np.arange(1, count) / count)])
    return partial(_by_range, order, keys)


def _by_range(order: _Order, ends: pa.Table, table: pa.Table) -> Array:
    """Return how many ranges end before each row, by sorting the ends in among the rows."""
    rows = order.of(joined([table.select(order.keys), ends]))
    destinations = np.empty(len(rows), np.int64)
    destinations[rows] = np.cumsum(rows >= len(table))
    return destinations[: len(table)]
