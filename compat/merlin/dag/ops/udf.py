"""A function as an operator."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

import merlin_dag
from merlin.dag._formats import in_format_of, to_frame
from merlin.dag.operator import DataFormats, Operator
from merlin.dag.selector import ColumnSelector
from merlin.schema import Schema, TagsType


class UDF(Operator):
    """Applies a function to each selected column. `node >> function` is short for this.

    Args:
        f: `f(column)` or `f(column, frame)`, of pandas objects that NumPy backs.
        dependency: More columns for `frame`: names, a selector or a node. They are not output.
        label: What messages and drawings call it, and what `Workflow.load` knows a lambda by.
        dtype: The result's type. Without it, the first rows that the function sees decide.
        tags: Tags to add to the results.
        properties: Properties to add to the results.
    """

    dynamic_dtypes = True
    keeps_rows = True
    supported_formats = DataFormats.PANDAS_DATAFRAME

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
            raise ValueError(f"f must be a function of a column, not {f!r}")
        native = merlin_dag.ops.UDF(f, bool(dependency), label)
        self.f, self.dependency, self.columnwise = f, dependency, native.columnwise
        self._label, self._dtype = native.label, dtype
        self._tags, self._properties = tags or [], dict(properties or {})

    dependencies = property(lambda self: self.dependency)
    output_dtype = property(lambda self: self._dtype)
    output_tags = property(lambda self: self._tags)
    output_properties = property(lambda self: self._properties)

    @property
    def label(self) -> str:
        """What messages and drawings call it."""
        return self._label

    def compute_selector(
        self,
        input_schema: Schema,
        selector: ColumnSelector | None,
        parents_selector: ColumnSelector | None = None,
        dependencies_selector: ColumnSelector | None = None,
    ) -> ColumnSelector:
        """Return the selected columns, without the dependencies."""
        selected = super().compute_selector(input_schema, selector)
        return selected.filter_columns(ColumnSelector(dependencies_selector))

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each selected column that is not named as a dependency."""
        listed = self.dependency if isinstance(self.dependency, list | tuple) else [self.dependency]
        named = {name for name in listed if isinstance(name, str)}
        return {name: [name] for name in col_selector.names if name not in named}

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return the function's result for each column."""
        frame, names = to_frame(transformable), list(self.column_mapping(col_selector))
        native = merlin_dag.ops.UDF(self.f, dependency=not self.columnwise)
        output = frame[[]].copy()
        for name, values in native.transform(merlin_dag.ColumnSelector(names), frame).items():
            if hasattr(values, "set_axis"):  # It is in the rows' order, whatever its labels.
                values = values.set_axis(frame.index)
            is_dense = isinstance(values, np.ndarray) and values.ndim > 1
            output[name] = list(values) if is_dense else values
        return in_format_of(transformable, output)
