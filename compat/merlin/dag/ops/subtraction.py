"""The operator behind `-`."""

from typing import Any

from merlin.dag.ops._choosing import Choosing
from merlin.dag.selector import ColumnSelector
from merlin.schema import Schema


class SubtractionOp(Choosing):
    """Leaves out the columns of a selector, and those of its node's dependencies."""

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
        """Return the columns that stay."""
        return Schema(parents_schema.excluding(self.selector) - deps_schema)

    def compute_selector(
        self,
        input_schema: Schema,
        selector: ColumnSelector | None,
        parents_selector: ColumnSelector | None = None,
        dependencies_selector: ColumnSelector | None = None,
    ) -> ColumnSelector:
        """Return the columns that stay, with what is left of their groups."""
        return (parents_selector or ColumnSelector("*")).resolve(input_schema)

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return the columns that stay."""
        kept = col_selector.filter_columns(ColumnSelector(self.selector))
        return super().transform(kept, transformable)
