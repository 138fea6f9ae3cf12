"""The operator of a graph's first nodes."""

from typing import Any

from merlin.dag.ops._choosing import Choosing
from merlin.dag.selector import ColumnSelector
from merlin.schema import Schema


class SelectionOp(Choosing):
    """Takes columns from a node's parents, or from the data if it has none."""

    def __init__(self, selector: ColumnSelector | None = None) -> None:
        super().__init__()
        self.selector = selector

    def compute_input_schema(
        self,
        root_schema: Schema,
        parents_schema: Schema,
        deps_schema: Schema,
        selector: ColumnSelector | None,
    ) -> Schema:
        """Return the selected columns."""
        given, selector = parents_schema or root_schema, self.selector or selector
        self._validate_matching_cols(given, selector, "compute_input_schema")
        return Schema(given.select(selector))

    def compute_selector(
        self,
        input_schema: Schema,
        selector: ColumnSelector | None,
        parents_selector: ColumnSelector | None = None,
        dependencies_selector: ColumnSelector | None = None,
    ) -> ColumnSelector:
        """Return the selected columns by name."""
        return super().compute_selector(input_schema, self.selector or selector)

    def compute_output_schema(
        self,
        input_schema: Schema,
        col_selector: ColumnSelector,
        prev_output_schema: Schema | None = None,
    ) -> Schema:
        """Return the selected columns as they are."""
        return super().compute_output_schema(input_schema, col_selector or self._own())

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return the selected columns."""
        return super().transform(col_selector or self._own(), transformable)

    def _own(self) -> ColumnSelector:
        return self.selector or ColumnSelector()
