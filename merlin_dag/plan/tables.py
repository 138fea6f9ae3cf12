"""A program over all partitions of a lazy table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from merlin_dag.plan.column_types import with_logical_types
from merlin_dag.plan.keyed_steps import from_data, looking_up, sharing_a_shuffle, with_outputs
from merlin_dag.plan.program import (
    DATA,
    Program,
    Projection,
    Step,
    verify_pass_through,
)
from merlin_io.execute.sharing import Shared
from merlin_io.tables.casting import cast_batch, cast_table, target_type
from merlin_io.tables.device_shuffle import shuffled_on_device
from merlin_io.tables.frame_kind import ON_DEVICE
from merlin_io.tables.from_device import from_device
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Joined, Mapped, Partition, sliced
from merlin_schema import Schema
from merlin_schema.arrays.arrow import batch_from
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.export import as_table

_FIRST_ROWS = 1000


def transformed(
    table: LazyTable,
    steps: Mapping[int, Step],
    projection: Projection,
    schema: Schema,
    library: str,
    strict: bool = False,
) -> LazyTable:
    """Return the columns at a projection, whose schema this is. Nothing is read yet."""
    logical = Program(steps, [projection]).logical_outputs(table.arrow_schema)
    table, steps, (projection,) = after_shuffles(table, steps, [projection], library, strict)
    plain = _mapped(table, steps, projection, schema, library, strict)
    fields = with_logical_types(plain.arrow_schema, logical)
    return LazyTable(fields, lambda: plain.partitions, plain.partitioned_by)


def after_shuffles(
    table: LazyTable,
    steps: Mapping[int, Step],
    projections: Sequence[Projection],
    library: str,
    strict: bool = False,
) -> tuple[LazyTable, Mapping[int, Step], Sequence[Projection]]:
    """Run the steps that need equal keys together, and return what is left.

    All that follows a step which changes the rows reads from it alone, so the table can be replaced
    by its output. The projections must all have the same `last_row_change`.
    """
    remaining = dict(Program(steps, projections).steps)
    source, table_rows = table, DATA
    for number in list(remaining):
        if not (step := remaining[number]).op.partition_keys:
            continue
        if step.op.keeps_rows:
            if step.rows_from != table_rows:
                table_rows, cut = step.rows_from, remaining[step.rows_from]
                made = Projection(dict.fromkeys(cut.output_schema.keys(), table_rows), table_rows)
                table = _mapped(table, remaining, made, cut.output_schema, library, strict)
                remaining = {n: later for n, later in remaining.items() if n >= table_rows}
                remaining[table_rows] = from_data(cut)
            table = table.in_pieces()
            if _fits_device(source, library) and len(table.partitions) > 1:
                table = _in_one_partition(table)
            group = sharing_a_shuffle(number, remaining)
            sources = {name: at for one in group.values() for name, at in one.sources.items()}
            read = Schema({n: one.input_schema[n] for one in group.values() for n in one.sources})
            inputs = _mapped(
                table, remaining, Projection(sources, table_rows), read, library, strict
            )
            table = with_outputs(table, inputs, group, library, strict)
            remaining |= {n: looking_up(n, remaining[n]) for n in group}
            continue
        keys = list(step.op.partition_keys)
        table = _mapped(table, remaining, step.projection, step.input_schema, library, strict)
        known = table.partitioned_by
        if len(table.partitions) > 1 and not (known and set(known) <= set(keys)):
            table = _shuffled(table, keys, library, source)
        table = LazyTable(table.arrow_schema, _whole_partitions(table), tuple(keys))
        remaining = {n: later for n, later in remaining.items() if n > number}
        remaining[number] = replace(step, sources=dict.fromkeys(step.sources, DATA), rows_from=DATA)
    return table, remaining, projections


def last_row_change(step: Step, steps: Mapping[int, Step]) -> int:
    """Return a number that steps share if `after_shuffles` can give their inputs together."""
    before = Program(steps, [step.fit_projection]).steps.items()
    cuts = (s.rows_from if s.op.keeps_rows else n for n, s in before if s.op.partition_keys)
    return max(cuts, default=DATA)


def samples(table: LazyTable) -> Iterator[Batch]:
    """Yield a table's first rows, and then all of them, a batch at a time."""
    names = table.arrow_schema.names
    yield batch_from(head := table.head(names, _FIRST_ROWS))
    for partition in table.partitions if len(head) == _FIRST_ROWS else ():
        yield from map(batch_from, partition.read(names))


def _fits_device(source: LazyTable, library: str) -> bool:
    """Rows that come from a device's memory fit there. Others may not, and go through Dask."""
    in_memory = (partition.cuts is None for partition in source.partitions)
    return library == "cupy" or (library == "cudf" and all(in_memory))


def _in_one_partition(table: LazyTable) -> LazyTable:
    return LazyTable(table.arrow_schema, lambda: [Joined(table.spans())])


def _shuffled(table: LazyTable, keys: list[str], library: str, source: LazyTable) -> LazyTable:
    if _fits_device(source, library):
        return shuffled_on_device(table, keys)

    from merlin_io.reshape.shuffling import shuffled_by_keys

    return shuffled_by_keys(table, keys, None, adjacent=False)


def _mapped(
    table: LazyTable,
    steps: Mapping[int, Step],
    projection: Projection,
    schema: Schema,
    library: str,
    strict: bool,
) -> LazyTable:
    runner = _Runner(Program(steps, [projection]).steps, projection, schema, library, strict)
    keys = table.partitioned_by
    given = table.on_device() if library in ON_DEVICE else table
    mapped = LazyTable(
        pa.schema(runner.types),
        lambda: [
            Mapped(p, runner, runner.inputs, projection.rows_from == DATA) for p in given.partitions
        ],
        keys if all(_is_unchanged(key, projection, steps) for key in keys) else (),
    )
    return from_device(mapped) if library in ON_DEVICE else mapped


def _is_unchanged(name: str, projection: Projection, steps: Mapping[int, Step]) -> bool:
    source = projection.sources.get(name)
    while source is not None and source != DATA:
        step = steps[source]
        is_own = step.op._unchanged(step.selector).get(name) == name
        if name in step.op.partition_keys and not step.op.keeps_rows:
            is_own = step.op.column_mapping(step.selector).get(name) == [name]
        source = step.sources.get(name) if is_own else None
    return source == DATA


class _Runner(Shared):
    """Runs just the steps that the columns asked for need."""

    def __init__(
        self,
        steps: Mapping[int, Step],
        projection: Projection,
        schema: Schema,
        library: str,
        strict: bool,
    ) -> None:
        self._steps, self._outlet, self._schema = steps, projection, schema
        self.types = {column.name: target_type(column, pa.null()) for column in schema}
        self._library, self._strict = library, strict
        self._programs: dict[tuple[str, ...], Program] = {}

    def inputs(self, columns: Sequence[str]) -> Sequence[str]:
        return self._program(tuple(columns)).inputs

    def __call__(self, table: pa.Table | Batch, _: int, columns: Sequence[str]) -> pa.Table | Batch:
        program = self._program(tuple(columns))
        (batch,) = program.run(batch_from(table), self._library, self._strict)
        if self._strict:
            verify_pass_through(batch, self._outlet, self._schema)
        if isinstance(table, Batch):
            return cast_batch(batch, self.types, columns)
        return cast_table(as_table(batch), self.types, columns)

    def _program(self, columns: tuple[str, ...]) -> Program:
        if columns not in self._programs:
            sources = {name: self._outlet.sources[name] for name in columns}
            self._programs[columns] = Program(self._steps, [replace(self._outlet, sources=sources)])
        return self._programs[columns]


def _whole_partitions(table: LazyTable) -> Any:
    return lambda: [_Whole(partition) for partition in table.partitions]


class _Whole(Partition):
    """A partition that is read as one table."""

    def __init__(self, inner: Partition) -> None:
        self._inner, self.rows = inner, inner.rows

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        return sliced([self._inner.whole(columns)], start, stop)

    def delayed(self, columns: Sequence[str]) -> Any:
        return self._inner.delayed(columns)

    def on_device(self) -> Partition:
        return _Whole(self._inner.on_device())

    @property
    def uses_device(self) -> bool:
        return self._inner.uses_device

    def keep(self) -> None:
        self._inner.keep()

    @property
    def is_standalone(self) -> bool:
        return self._inner.is_standalone
