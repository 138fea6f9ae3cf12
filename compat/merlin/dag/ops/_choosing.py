"""The base of the operators behind `+`, `-` and `[]`."""

from typing import Any

from merlin.dag.operator import Operator
from merlin.dag.selector import ColumnSelector
from merlin.schema import Schema


class Choosing(Operator):
    """Only chooses columns. In a graph of merlin-schema it is a node without an operator."""

    def __init__(self, label: str | None = None) -> None:
        self._label = label

    @property
    def label(self) -> str:
        """What messages and drawings call it."""
        return self._label or type(self).__name__

    def compute_output_schema(
        self,
        input_schema: Schema,
        col_selector: ColumnSelector,
        prev_output_schema: Schema | None = None,
    ) -> Schema:
        """Return the chosen columns as they are."""
        return Schema(input_schema.select(col_selector))

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return the chosen columns."""
        return self._get_columns(transformable, col_selector)
