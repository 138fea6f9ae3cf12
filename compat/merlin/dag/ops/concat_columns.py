"""The operator behind `+`."""

from merlin.dag._schemas import joined
from merlin.dag.ops._choosing import Choosing
from merlin.dag.selector import ColumnSelector
from merlin.schema import Schema


class ConcatColumns(Choosing):
    """Gives the columns of a node's parents and dependencies. Of two with one name, the later."""

    def compute_input_schema(
        self,
        root_schema: Schema,
        parents_schema: Schema,
        deps_schema: Schema,
        selector: ColumnSelector | None,
    ) -> Schema:
        """Return the columns of all the terms."""
        return joined([parents_schema, deps_schema])

    def compute_selector(
        self,
        input_schema: Schema,
        selector: ColumnSelector | None,
        parents_selector: ColumnSelector | None = None,
        dependencies_selector: ColumnSelector | None = None,
    ) -> ColumnSelector:
        """Return the columns of all the terms, with their groups."""
        terms = ColumnSelector(parents_selector) + dependencies_selector
        alone = set(terms.grouped_names if terms else input_schema.column_names)
        return ColumnSelector([n for n in input_schema.column_names if n in alone], terms.subgroups)

    def compute_output_schema(
        self,
        input_schema: Schema,
        col_selector: ColumnSelector,
        prev_output_schema: Schema | None = None,
    ) -> Schema:
        """Return the columns as they are, in the order of the terms."""
        return input_schema.copy()
