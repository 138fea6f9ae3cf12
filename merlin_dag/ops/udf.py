"""A function as an operator."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from merlin_dag.expressions.node import ColumnSelector
from merlin_dag.expressions.operator import Operator
from merlin_schema import TagsType


class UDF(Operator):
    """Applies `f(column)` or `f(column, frame)` to each selected column."""

    columnwise = True
    dynamic_dtypes = True

    def __init__(
        self,
        f: Callable[..., Any],
        dependency: Any = None,
        label: str | None = None,
        dtype: Any = None,
        tags: TagsType | None = None,
        properties: Mapping[str, Any] | None = None,
    ) -> None:
        self.f, self.dependencies = f, dependency
        self.output_dtype, self.output_tags = dtype, tags or ()
        self.output_properties = properties or {}
        required = [p for p in inspect.signature(f).parameters.values() if p.default is p.empty]
        self._takes_frame = len(required) == 2
        self.columnwise = not self._takes_frame

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return the function's result for each column."""
        frame = (transformable,) if self._takes_frame else ()
        return {name: self.f(transformable[name], *frame) for name in col_selector.names}
