"""Filling nulls."""

from typing import Any, Self

from merlin.dag import ColumnSelector
from merlin.dag.ops._built_in import BuiltIn, BuiltInStat
from merlin.schema import Schema
from merlin_dag import ops


class _Filling(BuiltIn):
    def compute_output_schema(
        self,
        input_schema: Schema,
        col_selector: ColumnSelector,
        prev_output_schema: Schema | None = None,
    ) -> Schema:
        """Return the filled columns, and after all of them any flags."""
        output = super().compute_output_schema(input_schema, col_selector)
        return output.select_by_name([*col_selector.names, *output.column_names])


class FillMissing(_Filling):
    """`FillMissing(fill_val=0, add_binary_cols=False)` puts one value in place of each null."""

    wraps = ops.FillMissing

    def inference_initialize(self, col_selector: ColumnSelector, inference_config: Any) -> Self:
        """Return the operator itself, as its `transform` takes a dict of arrays too."""
        return self


class FillMedian(_Filling, BuiltInStat):
    """`FillMedian(add_binary_cols=False)` fills with the fitted `medians`."""

    wraps = ops.FillMedian
