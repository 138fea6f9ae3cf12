"""Dropping columns that hardly vary."""

from merlin.dag import ColumnSelector
from merlin.dag.ops._built_in import BuiltIn
from merlin.schema import Schema
from merlin_dag import ops


class DropLowCardinality(BuiltIn):
    """`DropLowCardinality(min_cardinality=4)` drops the columns whose codes stay below that."""

    wraps = ops.DropLowCardinality

    def compute_output_schema(
        self,
        input_schema: Schema,
        col_selector: ColumnSelector,
        prev_output_schema: Schema | None = None,
    ) -> Schema:
        """Return the columns that stay. Here an empty selector means none, and not all."""
        return Schema(input_schema.select(col_selector)) if col_selector else Schema()
