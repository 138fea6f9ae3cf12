"""Changing a fitted graph: the summary of an update, and a new table for a join."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import pyarrow as pa

from merlin_dag.graph import Graph
from merlin_dag.nodes.operator import Operator, StatOperator
from merlin_dag.storage.saving import arguments_of
from merlin_io import Dataset
from merlin_io.dataset import inherited_schema
from merlin_schema import Schema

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


def with_table(graph: Graph, table: Any, operator: Operator | None) -> Graph:
    """Return a copy of a graph in which one join has another table."""
    dataset, joins = Dataset(table), [op for op in graph.operators(Operator) if op._table_argument]
    held = [op._table_schema().column_names for op in joins]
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
    op = [op for op in twin.operators(Operator) if op._table_argument][found[0]]
    like = _like(dataset, op._table_schema())
    new = type(op)(**arguments_of(op, **{op._table_argument: like}))
    if op.keeps_rows and not new.keeps_rows:
        raise ValueError("the new table repeats a key, so the join would start to multiply rows")
    new.label, new._dropped = op.label, op._dropped
    op.__dict__ = vars(new)  # Nodes are frozen, and this one's operator is the copy's own.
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
