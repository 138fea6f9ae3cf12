"""Steps with `partition_keys` that keep their rows, on a table of several partitions.

Their outputs become more columns of the table, which the steps then only look up.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import Operator
from merlin_dag.plan.earlier_rows import HistoryStep
from merlin_dag.plan.program import DATA, Step
from merlin_io.execute.sharing import SharedPartial
from merlin_io.reshape.per_key import POSITION, PerKey, with_columns_per_key
from merlin_io.tables.casting import cast_batch, cast_table, target_type
from merlin_io.tables.frame_kind import ON_DEVICE
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import uploaded
from merlin_schema import Schema
from merlin_schema.arrays.arrow import batch_from
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.export import as_table


def sharing_a_shuffle(first: int, steps: Mapping[int, Step]) -> dict[int, Step]:
    """Return a step, and the later ones with the same keys that wait for no other shuffle."""
    leader, group = steps[first], dict[int, Step]()
    sources: dict[str, int] = {}
    blocked: set[int] = set()
    for number, step in steps.items():
        if not blocked.isdisjoint({step.rows_from, *step.sources.values()}):
            blocked.add(number)
        elif step.op.partition_keys and number >= first:
            blocked.add(number)
            step = step.narrowed(_made(step))
            same_keys = set(step.op.partition_keys) == set(leader.op.partition_keys)
            same_columns = all(sources.get(n, at) == at for n, at in step.sources.items())
            same_rows = step.op.keeps_rows and step.rows_from == leader.rows_from
            if same_keys and same_columns and same_rows:
                group[number] = step
                sources |= step.sources
    return group


def with_outputs(
    table: LazyTable, inputs: LazyTable, group: Mapping[int, Step], library: str, strict: bool
) -> LazyTable:
    """Return a table with the outputs of some steps, which read `inputs`, under hidden names."""
    others = {n: other for n, step in group.items() if (other := _other_table(step)) is not None}
    light = {n: _given(step, None) if n in others else step for n, step in group.items()}
    fields = pa.schema(
        (_hidden(number, name), target_type(step.output_schema[name], pa.null()))
        for number, step in group.items()
        for name in _made(step)
    )
    if not fields:
        return table
    keys = next(iter(group.values())).op.partition_keys
    function = SharedPartial(_outputs, light, list(others), fields, library, strict)
    work = PerKey(inputs, list(others.values()), keys, function, fields, library in ON_DEVICE)
    return with_columns_per_key(table, work)


def looking_up(number: int, step: Step) -> Step:
    """Return a step that takes its outputs from the table that `with_outputs` gave."""
    made = _made(step)
    names = {n: _hidden(number, n) if n in made else n for n in step.output_schema.column_names}
    sources = {old: DATA if new in made else step.sources[old] for new, old in names.items()}
    return _renaming(step, names, sources, step.rows_from)


def from_data(step: Step) -> Step:
    """Return a step that has already run, and whose output is now the data."""
    names = step.output_schema.column_names
    return _renaming(step, {name: name for name in names}, dict.fromkeys(names, DATA), DATA)


class _Renaming(Operator):
    data_form, columnwise, keeps_values = "columns", True, True

    def __init__(self, old_names: Mapping[str, str]) -> None:
        self._new_names = {old: new for new, old in old_names.items()}

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        return {self._new_names[old]: [old] for old in col_selector.names}

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        return {self._new_names[old]: transformable[old] for old in col_selector.names}


def _renaming(step: Step, names: Mapping[str, str], sources: Mapping[str, int], rows: int) -> Step:
    selector, inputs = ColumnSelector(list(sources)), Schema(list(sources))
    return Step(
        step.name, _Renaming(names), selector, sources, (), rows, inputs, step.output_schema
    )


def _hidden(number: int, name: str) -> str:
    return f"{name} (of node {number})"


def _made(step: Step) -> list[str]:
    """Return the outputs that are not an input as it was, which need not travel."""
    unchanged = step.op._unchanged(step.selector)
    return [name for name in step.output_schema.column_names if unchanged.get(name) != name]


def _other_table(step: Step) -> LazyTable | None:
    other: LazyTable | None = (
        step.history if isinstance(step, HistoryStep) else step.op._large_table
    )
    return other


def _given(step: Step, other: pa.Table | None) -> Step:
    """Return a step with some keys' rows in place of its other table, or with none."""
    if isinstance(step, HistoryStep):
        return replace(step, history=None if other is None else batch_from(other))
    op: Any = step.op
    return replace(step, op=op._with_rows(other))


def _outputs(
    steps: Mapping[int, Step],
    with_others: Sequence[int],
    fields: pa.Schema,
    library: str,
    strict: bool,
    rows: pa.Table | Batch,
    *tables: pa.Table,
) -> pa.Table | Batch:
    batch = uploaded(rows) if library in ON_DEVICE else batch_from(rows)
    others, made = dict(zip(with_others, tables, strict=True)), dict[str, Any]()
    for number, step in steps.items():
        step = _given(step, others[number]) if number in others else step
        numbered = step.op.data_form == "columns" and POSITION in batch.columns
        output = step.run(batch.select([*step.sources, *[POSITION] * numbered]), library)
        if strict:
            step.verify(output)
        made |= {_hidden(number, name): output.columns[name] for name in _made(step)}
    types = dict(zip(fields.names, fields.types, strict=True))
    if isinstance(rows, Batch):
        return cast_batch(Batch(made, batch.rows), types, fields.names)
    return cast_table(as_table(Batch(made, batch.rows)), types, fields.names)
