"""Adding columns that are computed from all the rows of each key.

Only the columns that the computation reads are shuffled. Its results are then shuffled back to the
rows that they belong to, so the table keeps its partitions and its order.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from merlin_io.execute.sharing import lean_task
from merlin_io.reshape.exchange import ExchangeInput, exchange_tasks
from merlin_io.reshape.shuffling import by_hash
from merlin_io.tables.computed import computed
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped, Partition, sliced, task
from merlin_schema.arrays.arrow import from_numpy, to_numpy
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Array

POSITION = "(position)"  # The column of a shuffled row's number in its table.


class PerKey(NamedTuple):
    """A computation that gives one row for each of `inputs`.

    Attributes:
        inputs: What it reads, in the rows and the partitions of the table that it adds to.
        others: More tables with the same key columns. Their positions count up to -1.
        keys: The columns whose equal values it needs together.
        function: Takes some keys' rows of `inputs` and of each of `others`, in their order.
        fields: The columns that it returns.
        uses_device: Whether it calls CUDA. Then it also turns a batch on a device into another.
    """

    inputs: LazyTable
    others: Sequence[LazyTable]
    keys: Sequence[str]
    function: Callable[..., pa.Table]
    fields: pa.Schema
    uses_device: bool


def with_columns_per_key(table: LazyTable, work: PerKey) -> LazyTable:
    """Return a table with more columns. Its partitions must be `in_pieces`."""

    def partitions() -> list[Partition]:
        names, parts, known = work.fields.names, work.inputs.partitions, work.inputs.partitioned_by
        added: Sequence[Partition]
        if not work.others and (len(parts) == 1 or (known and set(known) <= set(work.keys))):
            added = [_InPlace(part, work) for part in parts]
        else:
            added = computed(names, len(parts), partial(_shuffled_outputs, table, work), True)
        return [_WithColumns(*pair, names) for pair in zip(table.partitions, added, strict=True)]

    fields = pa.schema([*table.arrow_schema, *work.fields])
    return LazyTable(fields, partitions, table.partitioned_by)


def _shuffled_outputs(table: LazyTable, work: PerKey, _: Sequence[str]) -> list[Any]:
    for part in table.partitions:  # The rows are read twice, and must come in one order.
        part.keep()
    lengths = table.lengths()
    sent = [work.inputs.with_row_numbers(POSITION, np.int64, table.first_rows())]
    for other in map(LazyTable.in_pieces, work.others):
        rows = sum(other.lengths())
        firsts = [first - rows for first in other.first_rows()]
        sent.append(other.with_row_numbers(POSITION, np.int64, firsts))
    count = sum(len(one.partitions) for one in sent) - len(work.others)
    by_key = partial(by_hash, work.keys, count)
    inputs = [ExchangeInput(one, one.arrow_schema.names, by_key) for one in sent]
    tasks = [
        lean_task(partial(_with_positions, work.function), tables, on_device=work.uses_device)
        for tables in exchange_tasks(inputs, count, lambda *tables: tables)
    ]
    fields = work.fields.append(pa.field(POSITION, pa.int64()))
    results = LazyTable(fields, lambda: computed(fields.names, count, lambda _: tasks, False))
    back = ExchangeInput(results, fields.names, partial(_source_of, np.cumsum(lengths)))
    return exchange_tasks([back], len(lengths), _in_order)


def _with_positions(function: Callable[..., pa.Table], tables: Sequence[pa.Table]) -> pa.Table:
    return function(*tables).append_column(POSITION, tables[0][POSITION])


def _source_of(ends: Array, table: pa.Table) -> Array:
    """A shuffle keeps the rows' order, so the positions rise."""
    cuts = np.searchsorted(to_numpy(table[POSITION]), ends)
    return np.repeat(np.arange(len(ends)), np.diff(cuts, prepend=0))


def _in_order(table: pa.Table) -> pa.Table:
    positions, rows = to_numpy(table[POSITION]), np.zeros(len(table), np.int64)
    if len(table):
        rows[positions - positions.min()] = np.arange(len(table))
    return table.drop_columns(POSITION).take(from_numpy(rows))


class _InPlace(Mapped):
    """The results for a partition that has all the rows of its keys."""

    def __init__(self, inner: Partition, work: PerKey) -> None:
        self._names, self._work = work.inputs.arrow_schema.names, work.function
        self._on_device = work.uses_device
        super().__init__(inner, partial(_of_all, self._work), partial(_all, self._names), False)

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        return sliced([self._work(self.inner.whole(self._names))], start, stop)

    def on_device(self) -> Partition:
        if not self._on_device:
            return super().on_device()
        twin = copy(self)
        twin.inner = self.inner.on_device()
        return twin

    @property
    def uses_device(self) -> bool:
        return self._on_device or self.inner.uses_device


def _of_all(function: Callable[..., pa.Table], table: pa.Table, *_: Any) -> pa.Table:
    return function(table)


def _all(names: Sequence[str], _: Sequence[str]) -> Sequence[str]:
    return names


class _WithColumns(Partition):
    """A partition with the columns of another beside its own. Those are always read together."""

    def __init__(self, inner: Partition, added: Partition, names: Sequence[str]) -> None:
        self._inner, self._added, self._names = inner, added, names
        self.rows, self.size, self.stays_local = inner.rows, inner.size, inner.stays_local

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        if len(own := self._own(columns)) == len(columns):
            return self._inner.read(columns, start, stop)
        added = self._added.whole(self._names, start, stop)
        return iter([_side_by_side(columns, added, self._inner.whole(own, start, stop))])

    def delayed(self, columns: Sequence[str]) -> Any:
        if len(own := self._own(columns)) == len(columns):
            return self._inner.delayed(columns)
        added = self._added.delayed(self._names)
        return task(partial(_side_by_side, list(columns)), added, self._inner.delayed(own))

    def on_device(self) -> Partition:
        return _WithColumns(self._inner.on_device(), self._added.on_device(), self._names)

    @property
    def uses_device(self) -> bool:
        return self._inner.uses_device or self._added.uses_device

    def keep(self) -> None:
        self._inner.keep()
        self._added.keep()

    @property
    def is_standalone(self) -> bool:
        return self._inner.is_standalone and self._added.is_standalone

    def _own(self, columns: Sequence[str]) -> list[str]:
        return [name for name in columns if name not in self._names]


def _side_by_side(columns: Sequence[str], added: pa.Table, own: pa.Table) -> pa.Table:
    if len(own) != len(added):
        raise RuntimeError(
            f"a partition had {len(added):,} rows and now has {len(own):,}; a step with "
            "partition_keys reads its input twice, so write it with to_parquet first"
        )
    if isinstance(own, Batch):
        return Batch(added.columns | own.columns, len(own)).select(columns)
    held = dict(
        zip(added.column_names + own.column_names, added.columns + own.columns, strict=True)
    )
    return pa.table([held[name] for name in columns], list(columns))
