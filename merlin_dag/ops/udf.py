"""A function as an operator."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from merlin_dag.expressions.node import ColumnSelector
from merlin_dag.expressions.operator import Operator
from merlin_schema import TagsType


class UDF(Operator):
    """Applies a function to each selected column. `node >> function` is short for this.

    Args:
        f: `f(column)`, or `f(column, frame)`. It gets a pandas or cuDF series and returns a series,
            an array or a list with a value for each row, by position. An array of two dimensions
            becomes a list column.
        dependency: More columns for `frame`: names, a selector or a node. They are not output.
        label: What messages and drawings call it, and what `load` knows a lambda by.
        dtype: The result's type. Without it, the first rows that the function sees decide.
        tags: Tags to add to the results.
        properties: Properties to add to the results.
    """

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
        if not callable(f):
            raise TypeError(f"UDF needs a function, not {f!r}")
        self.f, self.label = f, label or getattr(f, "__name__", "UDF").replace("<lambda>", "UDF")
        self.dependency = self.dependencies = dependency
        self.dtype = self.output_dtype = dtype
        self.tags = self.output_tags = tags or ()
        self.properties = self.output_properties = properties or {}
        self.columnwise = not _takes_frame(f)

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return the function's result for each column."""
        frame = () if self.columnwise else (transformable,)
        return {name: self.f(transformable[name], *frame) for name in col_selector.names}

    def __deepcopy__(self, memo: Any) -> "UDF":
        return copy.copy(self)  # It has no state, and the function may hold a large model.


def _takes_frame(function: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-in functions do not tell.
        return False
    placed = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    required = sum(parameter.default is parameter.empty for parameter in placed)
    if required > 2 or not (placed or any(p.kind is p.VAR_POSITIONAL for p in parameters)):
        raise ValueError("a UDF's function takes a column, or a column and a frame")
    return required == 2


LambdaOp = UDF
