"""Giving rows ids that no partitioning changes, for the steps that draw folds from them.

A row's id is its position in the data. After a `Groupby`, whose order does depend on the
partitions, it is the hash of the group's keys plus the row's place in the group. Filters and joins
pass ids on, so copies of a row share a fold. After any other change of the rows, ids start anew.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from merlin_dag.nodes.operator import ROW_ID
from merlin_dag.plan.lineage import Lineage
from merlin_dag.plan.program import DATA, Program, Projection, Step
from merlin_dag.plan.tables import transformed
from merlin_io.tables.frame_kind import ON_DEVICE
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped, uploaded, with_column, with_row_numbers
from merlin_schema import ColumnSchema, Schema
from merlin_schema.arrays.arrow import batch_from
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import namespace_of
from merlin_schema.arrays.hashing import hash_rows

Data = TypeVar("Data", LazyTable, Batch)
Reader = TypeVar("Reader", Step, Projection)

_IDS = Schema([ColumnSchema(ROW_ID, dtype="uint64", dims=[None])])


def out_of_fold(
    data: Data,
    steps: Mapping[int, Step],
    projections: Sequence[Projection],
    library: str,
    strict: bool = False,
) -> tuple[Data, Mapping[int, Step], Sequence[Projection]]:
    """Return the data, steps and projections to run so that steps with folds get their rows' ids.

    Where earlier steps change the rows, their output becomes the data. So the projections must all
    have the same rows. The steps must not be pruned, as that may drop a group's keys.
    """
    planned = {number: _with_keys(with_ids(step, steps)) for number, step in steps.items()}
    passing = {n: _passing_ids(s, steps) for n, s in steps.items() if _id_source(n, steps) != DATA}
    needed: dict[int, Step] = Program(planned | passing, projections).steps
    readers: list[Step | Projection] = [step for step in needed.values() if step.draws_folds]
    readers += projections
    origins = set()
    for reader in readers:
        if ROW_ID in reader.sources:
            number = reader.rows_from
            while number in passing:
                planned[number], number = passing[number], steps[number].rows_from
            origins.add(number)
    steps = planned
    for origin in sorted(origins):
        keys = _group_keys(origin, planned)
        if origin != DATA:
            needs = [*projections, Projection(dict.fromkeys(keys, origin), origin)]
            data = _output(data, Program(steps, needs).steps, origin, library, strict)
            steps = {n: _rebased(step, origin) for n, step in steps.items() if n > origin}
            projections = [_rebased(projection, origin) for projection in projections]
        data = _numbered(data, keys, library)
    return data, steps, projections


def with_ids(step: Step, steps: Mapping[int, Step]) -> Step:
    """Return a step that also reads the rows' ids, if it draws folds."""
    if not step.draws_folds:
        return step
    return replace(_reading_ids(step, steps), dependencies=(*step.dependencies, ROW_ID))


def last_shuffle(number: int, steps: Mapping[int, Step]) -> int:
    """Return the last step up to this one that groups the rows, or else `DATA`."""
    while number != DATA and not steps[number].op.partition_keys:
        number = steps[number].rows_from
    return number


def _id_source(number: int, steps: Mapping[int, Step]) -> int:
    """Return this step if it can pass ids on as it changes the rows, or else `DATA`."""
    if number == DATA or (op := steps[number].op).keeps_rows:
        return DATA
    if op.data_form != "columns" or op.partition_keys:
        return DATA
    return number if ROW_ID in op._unchanged(steps[number].selector + ROW_ID) else DATA


def _reading_ids(step: Step, steps: Mapping[int, Step]) -> Step:
    sources = {**step.sources, ROW_ID: _id_source(step.rows_from, steps)}
    return replace(step, sources=sources, input_schema=step.input_schema + _IDS)


def _passing_ids(step: Step, steps: Mapping[int, Step]) -> Step:
    selector, schema = step.selector + ROW_ID, step.output_schema + _IDS
    return replace(_reading_ids(step, steps), selector=selector, output_schema=schema)


def _with_keys(step: Step) -> Step:
    """Return a step that groups rows with its keys among its outputs, if it can give them."""
    unchanged = {} if step.op.keeps_rows else step.op._unchanged(step.selector)
    if keys := [
        k for k in step.op.partition_keys if k in unchanged and k not in step.output_schema
    ]:
        schema = step.output_schema + step.input_schema.select_by_name(keys)
        return replace(step, selector=step.selector + keys, output_schema=schema)
    return step


def _group_keys(origin: int, steps: Mapping[int, Step]) -> list[str]:
    """Return a step's outputs that are the keys of the last shuffle up to it, if there is one."""
    if (number := last_shuffle(origin, steps)) == DATA:
        return []
    lineage, keys = Lineage(Schema(), steps), list(steps[number].op.partition_keys)
    outputs = {lineage.origin(origin, n): n for n in steps[origin].output_schema.column_names}
    try:
        return [outputs[lineage.origin(number, key)] for key in keys]
    except KeyError:
        raise ValueError(
            f"after {steps[number].name}, a target encoding draws its folds from the keys {keys}; "
            f"keep them unchanged among the outputs of {steps[origin].name}"
        ) from None


def _output(data: Any, steps: Mapping[int, Step], number: int, library: str, strict: bool) -> Any:
    schema = steps[number].output_schema
    projection = Projection(dict.fromkeys(schema.column_names, number), number)
    if isinstance(data, Batch):
        return Program(steps, [projection]).run(data, library, strict)[0]
    return transformed(data, steps, projection, schema, library, strict)


def _rebased(reader: Reader, origin: int) -> Reader:
    sources = {name: DATA if at == origin else at for name, at in reader.sources.items()}
    rows_from = DATA if reader.rows_from == origin else reader.rows_from
    return replace(reader, sources=sources, rows_from=rows_from)


def _numbered(data: LazyTable | Batch, keys: list[str], library: str) -> Any:
    if isinstance(data, Batch):
        columns = [*data.columns, ROW_ID]
        if keys:
            batch = _with_group_ids(keys, data, 0, columns)
        else:
            batch = with_row_numbers(ROW_ID, np.uint64, 0, data, 0, columns)
        return uploaded(batch) if library in ON_DEVICE else batch
    if not keys:
        return data.with_row_numbers(ROW_ID, np.uint64)
    # Groups come in whole partitions, which must not be cut before they are numbered.
    table, ids, inputs = data, partial(_with_group_ids, keys), partial(_inputs, keys)
    return LazyTable(
        table.arrow_schema.append(pa.field(ROW_ID, pa.uint64())),
        lambda: [Mapped(part, ids, inputs, False, takes_batches=True) for part in table.partitions],
        table.partitioned_by,
    )


def _inputs(keys: list[str], columns: Sequence[str]) -> list[str]:
    more = keys if ROW_ID in columns else []
    return [name for name in dict.fromkeys([*columns, *more]) if name != ROW_ID]


def _with_group_ids(keys: list[str], rows: Any, _: int, columns: Sequence[str]) -> Any:
    if ROW_ID not in columns:
        return rows
    held: Any = batch_from(rows.select(keys)).columns
    ids = hash_rows(held.values())
    xp = namespace_of(ids)
    order = xp.argsort(ids, kind="stable")
    places = xp.arange(len(ids), dtype=np.int64) - xp.searchsorted(ids[order], ids[order])
    ids[order] += places.astype(np.uint64)
    return with_column(rows, ROW_ID, ids).select(columns)
