"""Changing a fitted graph: what an update did and broke, and a new table for a join."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, cast

import pyarrow as pa

from merlin_dag.graph import Graph
from merlin_dag.nodes.operator import Operator, StatOperator
from merlin_dag.ops import Categorify, ReduceDtypeSize
from merlin_dag.ops.join import TableJoin
from merlin_dag.plan.errors import warn
from merlin_dag.plan.plan import Plan
from merlin_dag.plan.program import Step
from merlin_io import Dataset
from merlin_io.dataset import inherited_schema
from merlin_schema import Schema
from merlin_schema.model.embeddings import with_grown_vocabularies

_TEXT, _NUMBER = pa.string(), pa.float64()
_CHANGES = pa.schema(
    {"operator": _TEXT, "name": _TEXT, "statistic": _TEXT, "before": _NUMBER, "after": _NUMBER}
)


def changes(before: Graph, after: Graph) -> pa.Table:
    """Return a row for each number that differs between a graph's statistics and its copy's."""
    rows = []
    for old, new in zip(before.operators(StatOperator), after.operators(StatOperator), strict=True):
        was, now = (dict(_numbers(op)) if new._updates else {} for op in (old, new))
        rows += [(new.label, *key, was.get(key), n) for key, n in now.items() if was.get(key) != n]
    return pa.Table.from_pylist([dict(zip(_CHANGES.names, r, strict=True)) for r in rows], _CHANGES)


def warn_of_effects(before: Graph, after: Graph) -> None:
    """Warn if an update's output no longer suits earlier rows, or differs from that of one fit."""
    old, new = cast(Plan, before._plan), cast(Plan, after._plan)
    if changed := list(_schema_changes(old.output_schema, new.output_schema)):
        warn(
            "update",
            f"{'; '.join(changed)}, so its output no longer fits the schema of rows written before",
            "write it to a new folder, or transform the earlier days again",
        )
    moved: set[tuple[int, str]] = set()  # The columns whose values change for earlier rows.
    for number, step in new.steps.items():
        reads = [name for name, at in step.fit_projection.sources.items() if (at, name) in moved]
        if reads and _accumulates(step.op):
            warn(
                step.name,
                f"the update changes the values of {reads} in earlier rows, but this step keeps "
                "what it learned from the old values, so it differs from one fit of all the rows",
                "give it the raw columns, or fit again",
            )
        moved |= {(number, name) for name in _moved_outputs(old.steps[number].op, step, reads)}


def _schema_changes(old: Schema, new: Schema) -> Iterator[str]:
    """Yield what keeps two days' rows apart. A vocabulary that has grown does not."""
    old = with_grown_vocabularies(old, new)
    for column in new:
        if (was := old.get(column.name)) is None:
            yield f"`{column.name}` is a new column"
        elif was.dtype != column.dtype:
            yield f"`{column.name}` was {was.dtype} and is now {column.dtype}"
        elif (was.min, was.max) != (column.min, column.max):
            yield f"the range of `{column.name}` is now {column.min} to {column.max}"


def _accumulates(op: Operator) -> bool:
    """Return whether an update adds to statistics that shape an operator's values."""
    is_updated = isinstance(op, StatOperator) and op.fitted and op._updates and not op._frozen
    return is_updated and not isinstance(op, ReduceDtypeSize)


def _moved_outputs(old: Any, step: Step, moved_inputs: list[str]) -> set[str]:
    """Return the outputs that an updated step would give other values than it gave earlier rows."""
    op: Any = step.op
    mapping, unchanged = op.column_mapping(step.selector), op._unchanged(step.selector)
    shared = () if op._maps_dependencies else (*step.dependencies, *step.fit_sources)
    moved = {
        name
        for name, inputs in mapping.items()
        if set(moved_inputs) & ({unchanged[name]} if name in unchanged else {*inputs, *shared})
    }
    if not _accumulates(op):
        return moved
    was, now = dict(_numbers(old)), dict(_numbers(op))
    if not isinstance(op, Categorify):
        return moved if was == now else set(mapping)
    # Codes stay, but a value that earlier rows had as unknown may now have its own.
    return moved | {
        output
        for output, name, _ in op._outputs(step.selector)
        if was.get((name, "unknown")) and was[name, "cardinality"] != now[name, "cardinality"]
    }


def with_table(graph: Graph, table: Any, operator: Operator | None) -> Graph:
    """Return a copy of a graph in which one join has another table."""
    dataset, joins = Dataset(table), graph.operators(TableJoin)
    held = [op._schema.column_names for op in joins]
    if operator is not None and not any(op is operator for op in joins):
        raise ValueError("operator must be one of the joins in workflow.graph.operators(...)")
    found = [
        at
        for at, op in enumerate(joins)
        if (operator is None or op is operator) and all(name in dataset.schema for name in held[at])
    ]
    if len(found) > 1:
        raise ValueError(
            f"the table suits {len(found)} joins; choose one of workflow.graph.operators(...) "
            "and pass it as operator="
        )
    if not found:
        raise ValueError(
            f"the table has {dataset.schema.column_names}, but must have all the columns of the "
            f"one that it replaces; the joined tables have {held}"
        )
    twin = graph._copy()
    op = twin.operators(TableJoin)[found[0]]
    op._set_table(_like(dataset, op._schema))
    if joins[found[0]].keeps_rows and not op.keeps_rows:
        raise ValueError("the new table repeats a key, so the join would start to multiply rows")
    if plan := graph._plan:
        twin._plan = twin._compiled(plan.root_schema, plan.observed)
    return twin


def _like(dataset: Dataset, old: Schema) -> Dataset:
    """Return the old table's columns, in the types and with the tags that later steps rely on."""
    schema = inherited_schema(dataset)[old.column_names]
    for known in old:
        schema[known.name] = schema[known.name].with_dtype(known.dtype).with_tags(known.tags)
    return Dataset(dataset, schema=schema)


def _numbers(op: StatOperator) -> Iterator[tuple[tuple[str, str], float]]:
    """Yield an operator's numbers by name and statistic. A table counts as its rows."""

    def within(path: list[str], value: Any) -> Iterator[tuple[tuple[str, str], float]]:
        if isinstance(value, Mapping):
            for key, inner in value.items():
                yield from within([*path, str(key)], inner)
        elif isinstance(value, pa.Table):
            yield (".".join(path), "rows"), float(len(value))
        elif isinstance(value, Real) and value == value:
            yield (".".join(path[1:]), path[0]), float(value)

    with suppress(NotImplementedError):  # It cannot be saved, so it shows no statistics.
        yield from within([], op._summary())
