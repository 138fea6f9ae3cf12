"""A workflow as a scikit-learn transformer. Only `Workflow.as_sklearn` imports this module."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from merlin_dag.nodes.node import Node
from merlin_dag.nodes.operator import Operator
from merlin_dag.ops import AddMetadata, TargetEncoding
from merlin_io.tables.frame_kind import numpy_frame
from merlin_schema import ColumnSchema, Schema, Tags, TagSet, ValidationError
from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.column import Lists
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.frames import is_from, named_columns, naming_column, to_arrow
from merlin_schema.model.values import as_names


class WorkflowTransformer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a copy of a workflow, and gives its features as a pandas frame backed by NumPy.

    Args:
        workflow: The workflow, which is never changed.
        target: The names that it has for the columns of `y`; by default, its own targets.

    Attributes:
        workflow_: The fitted copy. It takes no target.
    """

    def __init__(self, workflow: Any, target: str | Sequence[str] | None = None) -> None:
        self.workflow, self.target = workflow, target

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the statistics anew, and return the transformer."""
        self._fit(X, y, "fit")
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the features of these rows. Target encodings are out of fold."""
        return self._frame(self._fit(X, y, "fit_transform").to_arrow(), X)

    def transform(self, X: Any) -> Any:
        """Return the features of a frame, an Arrow table, or an array with two axes."""
        check_is_fitted(self)
        columns = _columns(X, self.feature_names_in_.tolist())
        return self._frame(self.workflow_.transform(pa.table(columns)), X)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return the features' names. A list of fixed length gives `NAME_0`, `NAME_1` and so on."""
        check_is_fitted(self)
        return np.array([name for names in self._features.values() for name in names], object)

    def _fit(self, X: Any, y: Any, method: str) -> Any:
        targets, workflow = self._targets(), copy.deepcopy(self.workflow)
        columns = _columns(X)
        names = list(columns)
        if targets and y is not None:
            values = np.asarray(y).reshape(len(y), -1)
            if values.shape[1] != len(targets):
                raise ValueError(f"y has {values.shape[1]} columns, but the targets are {targets}")
            columns |= {name: to_arrow(values[:, at]) for at, name in enumerate(targets)}
        dataset = workflow._with_known_tags(pa.table(columns))
        for name in filter(columns.__contains__, targets):  # So that a leak gets its warning.
            dataset.schema[name] = dataset.schema[name].with_tags(Tags.TARGET)
        try:
            result = getattr(workflow, method)(dataset)
        except ValidationError as error:
            if any(finding.rule == "column.missing" for finding in error.report.errors):
                error.add_note("If it is the target, pass y, and name it in as_sklearn(target=).")
            raise
        self._adopt(workflow, names)
        return result

    def _targets(self) -> list[str]:
        """Return the columns that `y` holds, and refuse a workflow that cannot keep up with it."""
        graph = self.workflow.graph
        if changing := [op.label for op in graph.operators(Operator) if not op.keeps_rows]:
            raise ValueError(
                f"{changing[0]} changes the rows, so they would no longer line up with y; "
                "apply it to the data first"
            )
        if self.target is not None:
            return list(as_names(self.target, "target"))
        tagged = (graph.root_schema or Schema()).select_by_tag(Tags.TARGET).column_names
        return list(dict.fromkeys([*tagged, *(n for node in graph.nodes for n in _marked(node))]))

    def _adopt(self, workflow: Any, inputs: Sequence[str]) -> None:
        """Keep a fitted workflow, without its targets and all that is made from them."""
        targets, outputs = self._targets(), workflow.output_schema
        workflow.remove_inputs([name for name in targets if name in workflow.graph.root_schema])
        features = outputs.excluding_by_tag(Tags.TARGET).excluding_by_name(targets)
        if lost := [name for name in features.column_names if name not in workflow.output_schema]:
            raise ValueError(
                f"{lost} are made from the target {targets}, which transform does not get; "
                "leave them out, or tag them as targets"
            )
        self._features = {column.name: _feature_names(column) for column in features}
        self.feature_names_in_, self.n_features_in_ = np.array(inputs, object), len(inputs)
        self.workflow_ = workflow

    def _frame(self, output: pa.Table, X: Any) -> Any:
        arrays = []
        for name, names in self._features.items():
            if names == [name]:
                arrays.append(output[name])
                continue
            lists = from_arrow(output[name])
            assert isinstance(lists, Lists)
            items, starts = as_arrow(lists.items), lists.offsets[:-1]
            arrays += [
                items.take(pa.array(starts + at, mask=lists.lengths <= at))
                for at in range(len(names))
            ]
        frame = numpy_frame(pa.table(arrays, list(self.get_feature_names_out())))
        return frame.set_axis(X.index) if isinstance(X, pd.DataFrame) else frame


def transformer_of(workflow: Any, target: str | Sequence[str] | None) -> WorkflowTransformer:
    """Return the transformer of a copy of a workflow. It is fitted if the workflow is."""
    transformer = WorkflowTransformer(copy.deepcopy(workflow), target)
    targets, plan = transformer._targets(), workflow.graph._plan
    if plan and not (plan.unfitted or plan.has_untyped_inputs or plan.needs_tracing):
        inputs = plan.root_schema.excluding_by_name(targets).column_names
        transformer._adopt(copy.deepcopy(workflow), inputs)
    return transformer


def _marked(node: Node) -> Iterator[str]:
    """Yield the columns that a node's operator takes as targets, or tags as such."""
    if isinstance(node.op, AddMetadata) and Tags.TARGET in TagSet(node.op.tags):
        yield from _named(node)
    elif isinstance(node.op, TargetEncoding):
        for each in node.dependencies:
            yield from _named(each) if isinstance(each, Node) else each.names


def _named(node: Node) -> list[str]:
    return node.selector.names or [name for parent in node.parents for name in _named(parent)]


def _feature_names(column: ColumnSchema) -> list[str]:
    dims = column.shape.list_dims
    if len(dims) > 1 or (dims and not dims[0].is_fixed):
        raise ValueError(
            f"the output {column.name!r} has the shape {column.shape}, which no set of features "
            "can hold; give it one length, as with ListSlice(20, pad=True), or leave it out"
        )
    return [f"{column.name}_{at}" for at in range(dims[0].min)] if dims else [column.name]


def _columns(X: Any, known: Sequence[str] | None = None) -> dict[str, pa.ChunkedArray]:
    """Return a table's columns. Those of an array have the `known` names, or `x0`, `x1`..."""
    is_frame = any(is_from(X, library, "DataFrame") for library in ("pandas", "polars"))
    if not (is_frame or isinstance(X, Mapping | pa.Table | pa.RecordBatch)):
        array = X if isinstance(X, np.ndarray) else np.array(X, object)
        if array.ndim != 2 or (known is not None and array.shape[1] != len(known)):
            wanted = "two axes" if known is None else f"the columns {list(known)}"
            raise ValueError(f"X has the shape {array.shape}, but needs {wanted}")
        names = [f"x{at}" for at in range(array.shape[1])] if known is None else known
        X = pd.DataFrame(array, columns=names)
    columns = {}
    for name, values in named_columns(X, index=False)[0]:
        if name in columns:
            raise ValueError(f"X has several columns named {name!r}")
        with naming_column(name):
            columns[name] = to_arrow(values)
    return columns
