"""The operator behind a list of nodes."""

from merlin.dag.ops.selection import SelectionOp
from merlin.dag.selector import ColumnSelector
from merlin.schema import Schema


class GroupingOp(SelectionOp):
    """Makes one group of the columns of a node's parents."""

    def compute_selector(
        self,
        input_schema: Schema,
        selector: ColumnSelector | None,
        parents_selector: ColumnSelector | None = None,
        dependencies_selector: ColumnSelector | None = None,
    ) -> ColumnSelector:
        """Return all the columns as one group."""
        return ColumnSelector([input_schema.column_names])
