"""Giving rows ids that no partitioning changes, for the steps that draw folds from them.

A row's id is its position among the rows that the step gets. After a `Groupby`, whose order does
depend on the partitions, it is the hash of the group's keys plus the row's place in the group.
"""

import warnings
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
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
from merlin_io.tables.partitions import Mapped, uploaded
from merlin_schema import ColumnSchema, Schema, dtypes
from merlin_schema.arrays.arrow import batch_from, from_numpy
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.column import Numbers, namespace_of
from merlin_schema.arrays.devices import common_namespace
from merlin_schema.arrays.hashing import hash_rows

Data = TypeVar("Data", LazyTable, Batch)
Reader = TypeVar("Reader", Step, Projection)

_fitted_to: "weakref.WeakKeyDictionary[Any, weakref.ref[Any]]" = weakref.WeakKeyDictionary()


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
    planned = steps = {number: _with_keys(with_ids(step)) for number, step in steps.items()}
    readers: list[Any] = [*Program(steps, projections).steps.values(), *projections]
    for origin in sorted({reader.rows_from for reader in readers if ROW_ID in reader.sources}):
        keys = _group_keys(origin, planned)
        if origin != DATA:
            needs = [*projections, Projection(dict.fromkeys(keys, origin), origin)]
            data = _output(data, Program(steps, needs).steps, origin, library, strict)
            steps = {n: _rebased(step, origin) for n, step in steps.items() if n > origin}
            projections = [_rebased(projection, origin) for projection in projections]
        data = _numbered(data, keys, library)
    return data, steps, projections


def note_fit(graph: Any, data: Any) -> None:
    """Remember, while both live, which object a graph with folds was last fitted to."""
    if graph._plan.draws_folds:
        with suppress(TypeError):  # A dict or a path has no weak references.
            _fitted_to[graph] = weakref.ref(data)


def warn_if_fitted_to(graph: Any, data: Any) -> None:
    """Warn that the whole fit, applied to its own rows, gives away their targets."""
    if _fitted_to and (known := _fitted_to.get(graph)) and known() is data:
        warnings.warn(
            "the workflow was fitted to this data, so each row's target encoding includes its own "
            "target; to train on it, use fit_transform(data) or transform(data, out_of_fold=True)",
            stacklevel=3,
        )


def with_ids(step: Step) -> Step:
    """Return a step that also reads the rows' ids, if it draws folds."""
    if not step.draws_folds:
        return step
    return replace(
        step,
        sources={**step.sources, ROW_ID: DATA},
        dependencies=(*step.dependencies, ROW_ID),
        input_schema=step.input_schema
        + Schema([ColumnSchema(ROW_ID, dtype="uint64", dims=[None])]),
    )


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
    number = origin
    while number != DATA and not steps[number].op.partition_keys:
        number = steps[number].rows_from
    if number == DATA:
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
        batch = _with_column(keys, 0, data, 0, [*data.columns, ROW_ID])
        return uploaded(batch) if library in ON_DEVICE else batch
    table = data

    def partitions() -> list[Mapped]:
        firsts = [0] * len(table.partitions) if keys else table.first_rows()
        # Groups come in whole partitions, which must not be cut before they are numbered.
        options = {"keeps_rows": not keys, "takes_batches": True, "uses_position": not keys}
        return [
            Mapped(part, partial(_with_column, keys, first), partial(_inputs, keys), **options)
            for part, first in zip(table.partitions, firsts, strict=True)
        ]

    fields = table.arrow_schema.append(pa.field(ROW_ID, pa.uint64()))
    return LazyTable(fields, partitions, table.partitioned_by)


def _inputs(keys: list[str], columns: Sequence[str]) -> list[str]:
    more = keys if ROW_ID in columns else []
    return [name for name in dict.fromkeys([*columns, *more]) if name != ROW_ID]


def _with_column(keys: list[str], first: int, rows: Any, start: int, columns: Sequence[str]) -> Any:
    if ROW_ID not in columns:
        return rows
    if keys:
        held: Any = batch_from(rows.select(keys)).columns
        ids = hash_rows(held.values())
        xp = namespace_of(ids)
        order = xp.argsort(ids, kind="stable")
        places = xp.arange(len(ids), dtype=np.int64) - xp.searchsorted(ids[order], ids[order])
        ids[order] += places.astype(np.uint64)
    else:
        xp = common_namespace(rows.columns.values()) if isinstance(rows, Batch) else np
        ids = xp.arange(first + start, first + start + len(rows), dtype=np.uint64)
    if isinstance(rows, Batch):
        return Batch(rows.columns | {ROW_ID: Numbers(dtypes.uint64, ids)}, len(ids)).select(columns)
    return rows.append_column(ROW_ID, from_numpy(ids)).select(columns)
