"""Small operators for the cases on graphs. They take Arrow tables, and so need no pandas."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from merlin_conformance.backends import Backend
from merlin_dag import ColumnSelector, Operator, StatOperator, Workflow


def result(backend: Backend, workflow: Workflow, table: pa.Table) -> dict[str, list[Any]]:
    """Return what a workflow gives for a table that comes as a backend's data."""
    return dict(backend.to_arrow(workflow.transform(backend.from_arrow(table))).to_pydict())


class Double(Operator):
    """Multiplies by two."""

    data_form, columnwise = "arrow", True

    def transform(self, col_selector: ColumnSelector, transformable: pa.Table) -> Any:
        """Return the doubled columns."""
        return {name: pc.multiply(transformable[name], 2) for name in col_selector.names}


class Plus(Operator):
    """Adds a column that is not selected."""

    data_form = "arrow"

    def __init__(self, name: str, source: Any = None) -> None:
        self.name, self.source, self.dependencies = name, source, source or name

    def transform(self, col_selector: ColumnSelector, transformable: pa.Table) -> Any:
        """Return the sums."""
        return {n: pc.add(transformable[n], transformable[self.name]) for n in col_selector.names}


class Above(Operator):
    """Keeps the rows in which a column is above a limit."""

    data_form, keeps_rows, keeps_values = "arrow", False, True

    def __init__(self, name: str, limit: int) -> None:
        self.name, self.limit = name, limit

    def transform(self, col_selector: ColumnSelector, transformable: pa.Table) -> Any:
        """Return those rows."""
        return transformable.filter(pc.greater(transformable[self.name], self.limit))


class BelowLargest(StatOperator):
    """Gives how far each value is below the largest that was fitted."""

    data_form, columnwise = "arrow", True

    def partial_fit(self, col_selector: ColumnSelector, transformable: pa.Table) -> Any:
        """Return a batch's largest values, or 0."""
        return {name: pc.max(transformable[name]).as_py() or 0 for name in col_selector.names}

    def merge_partials(self, partials: list[Any]) -> Any:
        """Return the largest of those."""
        return {name: max(partial[name] for partial in partials) for name in partials[0]}

    def fit_finalize(self, stats: Any) -> None:
        """Keep them."""
        self.largest = stats

    def transform(self, col_selector: ColumnSelector, transformable: pa.Table) -> Any:
        """Return the distances."""
        return {n: pc.subtract(self.largest[n], transformable[n]) for n in col_selector.names}

    def state_dict(self) -> dict[str, Any]:
        """Return the largest values."""
        return dict(self.largest)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take them back."""
        self.largest = state
