"""Giving columns new names."""

from typing import Any

from merlin.dag.ops._built_in import BuiltIn
from merlin.dag.selector import ColumnSelector
from merlin_dag import ops


class Rename(BuiltIn):
    """`Rename(f=None, postfix=None, name=None)`, of which the first that is given applies."""

    wraps = ops.Rename

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return only the selected columns, under their new names."""
        return super().transform(col_selector, self._get_columns(transformable, col_selector))
