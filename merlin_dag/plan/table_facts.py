"""How a table's rules, foreign keys, owner and properties follow its columns through a graph."""

from collections.abc import Iterable, Mapping

from merlin_dag.nodes.node import ColumnSelector
from merlin_dag.nodes.operator import Operator
from merlin_schema import ColumnSchema, Schema
from merlin_schema.constraints.descriptions import RowEffect
from merlin_schema.constraints.surviving import (
    ON_COLUMNS,
    carried_facts,
    combined_facts,
    has_carried_facts,
)

OldNames = Mapping[str, str]  # For each column whose values are unchanged, its name before.


def after_operator(
    op: Operator, selector: ColumnSelector, inputs: Schema, outputs: Schema, is_tracked: bool
) -> tuple[Schema, OldNames]:
    """Return an operator's output schema with the facts that survive it, and what it left alone.

    Without `is_tracked`, no later node asks which columns are still those of the data.
    """
    if not (is_tracked or has_carried_facts(inputs)):
        return outputs, {}
    own, unchanged = outputs.stated_facts(), op._unchanged(selector)
    if not op._derives_table_facts:  # It may have returned its input's schema, and other values.
        own |= {f: [e for e in own.get(f, ()) if e not in getattr(inputs, f)] for f in ON_COLUMNS}
    effect = RowEffect() if op.keeps_rows else RowEffect(True, op._may_repeat_rows)
    carried = carried_facts(inputs, _new_names(unchanged), outputs.column_schemas, effect)
    return Schema(list(outputs), origin=outputs.origin, **combined_facts([own, carried])), unchanged


def side_by_side(
    columns: Mapping[str, ColumnSchema], branches: Iterable[tuple[Schema, OldNames]]
) -> Schema:
    """Return the schema of columns from several branches, with the facts that each brings."""
    parts = (carried_facts(s, _new_names(old), columns, RowEffect()) for s, old in branches)
    return Schema(columns, **combined_facts(parts))


def _new_names(unchanged: OldNames) -> dict[str, str]:
    """Of several copies of a column, facts follow the one that kept its name."""
    names = {old: new for new, old in unchanged.items()}
    return names | {old: new for new, old in unchanged.items() if new == old}
