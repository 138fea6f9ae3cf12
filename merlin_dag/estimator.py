"""A workflow as a scikit-learn transformer. Only `Workflow.as_sklearn` imports this module.

Users' pickles name this module, `WorkflowTransformer` and its attributes, so none may be renamed.
"""

import copy
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from merlin_dag.nodes.node import Node, in_order
from merlin_dag.nodes.operator import Operator
from merlin_dag.ops import AddMetadata, JoinGroupby, TargetEncoding
from merlin_io import Dataset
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
        self._fit(X, y, with_output=False)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the features of these rows. Target encodings are out of fold."""
        return self._frame(self._fit(X, y, with_output=True).to_arrow(), X)

    def transform(self, X: Any) -> Any:
        """Return the features of a frame, an Arrow table, or an array with two axes."""
        check_is_fitted(self)
        columns = _columns(X, self.feature_names_in_.tolist())
        # Predicting for the training rows is usual here, so it gets no warning.
        return self._frame(self.workflow_.transform(pa.table(columns), out_of_fold=False), X)

    def get_feature_names_out(self, input_features: Any = None) -> Any:
        """Return the features' names. A list of fixed length gives `NAME_0`, `NAME_1` and so on."""
        check_is_fitted(self)
        return np.array([name for names in self._features.values() for name in names], object)

    def _fit(self, X: Any, y: Any, with_output: bool) -> Any:
        workflow, columns = copy.deepcopy(self.workflow), _columns(X)
        targets = self._targets()
        if any(op._frozen for op in workflow.graph.operators(TargetEncoding)):
            warnings.warn(
                "the TargetEncoding inside TransformWorkflow is not fitted again, so scores are "
                "too high on rows that it has seen; use it as a step, or in a Subgraph",
                stacklevel=3,
            )
        given = {} if y is None else self._from_y(y, columns, targets)
        if absent := [name for name in targets if name not in columns | given]:
            raise ValueError(f"X lacks the targets {absent}; pass y")
        dataset, known = Dataset(pa.table(columns | given)), workflow.graph.root_schema or Schema()
        for column in known.select_by_name(dataset.schema.column_names):
            dataset.schema[column.name] = dataset.schema[column.name].with_tags(column.tags)
        for name in (names := [*(targets | given)]):  # So that a leak gets its warning.
            dataset.schema[name] = dataset.schema[name].with_tags(Tags.TARGET)
        try:
            result = workflow.fit_transform(dataset) if with_output else workflow.fit(dataset)
        except ValidationError as error:
            if any(finding.rule == "column.missing" for finding in error.report.errors):
                error.add_note("If it is the target, pass y, and name it in as_sklearn(target=).")
            raise
        self._adopt(workflow, list(columns), names)
        return result

    def _targets(self) -> dict[str, bool]:
        """Return the inputs that are targets, each with whether steps make the label from it."""
        graph = self.workflow.graph
        for op in graph.operators(Operator):
            if not op.keeps_rows or op._needs_history:
                why = "changes the rows, so they would no longer line up with y"
                why = "needs earlier rows, which a pipeline cannot pass" if op.keeps_rows else why
                raise ValueError(f"{op.label} {why}; apply it to the data first")
        if self.target is not None:
            return dict.fromkeys(as_names(self.target, "target"), False)
        tagged = (graph.root_schema or Schema()).select_by_tag(Tags.TARGET).column_names
        tagging = [n for n in graph.nodes if _tags_target(n.op)]
        targets, encoded = dict.fromkeys(tagged, False) | _inputs_of(tagging), self._encoded()
        return {n: is_raw or encoded.get(n, False) for n, is_raw in targets.items()} or encoded

    def _encoded(self) -> dict[str, bool]:
        """Return the inputs of the target encodings, in the form of `_targets`."""
        nodes = (node for node in self.workflow.graph.nodes if isinstance(node.op, TargetEncoding))
        return _inputs_of([each for node in nodes for each in node.dependencies])

    def _from_y(
        self, y: Any, columns: Mapping[str, pa.ChunkedArray], targets: Mapping[str, bool]
    ) -> dict[str, pa.ChunkedArray]:
        """Return the columns that `y` stands for. It replaces none of X by other values."""
        values, rows = np.asarray(y), len(next(iter(columns.values()), y))
        if len(values) != rows:
            raise ValueError(f"y has {len(values):,} rows, but X has {rows:,}")
        parts = list(values.reshape(rows, -1).T)
        labels = zip(getattr(y, "columns", [getattr(y, "name", None)]), parts, strict=False)
        left_in_x = {n: columns[n] for n, part in labels if _are_equal(columns.get(n), part)}
        if all(is_raw and name in columns for name, is_raw in targets.items()):
            return left_in_x  # The workflow has no targets, or makes its labels from X.
        advice = "name the columns of y in as_sklearn(target=)"
        if len(parts) != len(targets):
            raise ValueError(f"y has {len(parts)} columns, for the targets {[*targets]}; {advice}")
        given, encoded = {}, self._encoded()
        learns = encoded or self.workflow.graph.operators(JoinGroupby)
        for (name, is_raw), part in zip(targets.items(), parts, strict=True):
            if name in columns and not is_raw and not _are_equal(columns[name], part):
                raise ValueError(f"the target {name!r} is in X, and differs from y; {advice}")
            if name not in columns and is_raw and learns:
                raise ValueError(
                    f"the workflow makes its label from {name!r}, and would apply those steps to "
                    f"y; keep {name!r} in X, or pass target={name!r} if y holds its raw values"
                )
            column = columns[name] if is_raw and name in columns else to_arrow(pd.Series(part))
            given[name] = _as_binary(column) if encoded.get(name) is False else column
        return left_in_x | given

    def _adopt(self, workflow: Any, inputs: Sequence[str], targets: list[str]) -> None:
        """Keep a fitted workflow, without its targets and all that is made from them."""
        outputs = workflow.output_schema
        workflow.remove_inputs([name for name in targets if name in workflow.graph.root_schema])
        features = outputs.excluding_by_tag(Tags.TARGET).excluding_by_name(targets)
        if lost := [name for name in features.column_names if name not in workflow.output_schema]:
            raise ValueError(
                f"{lost} are made from the target {targets}, which transform does not get; "
                "leave them out, or tag them as targets"
            )
        self._features = {column.name: _feature_names(column) for column in features}
        counts = Counter(name for names in self._features.values() for name in names)
        if shared := [name for name, count in counts.items() if count > 1]:
            raise ValueError(f"{shared} name both an output and an element of a list; rename one")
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
    """Return a workflow's transformer. It is fitted if the workflow is."""
    transformer = WorkflowTransformer(workflow, target)
    targets, plan = list(transformer._targets()), workflow.graph._plan
    if plan and not (plan.unfitted or plan.has_untyped_inputs or plan.needs_tracing):
        inputs = plan.root_schema.excluding_by_name(targets).column_names
        transformer._adopt(copy.deepcopy(workflow), inputs, targets)
    return transformer


def _tags_target(op: Operator | None) -> bool:
    return isinstance(op, AddMetadata) and Tags.TARGET in TagSet(op.tags)


def _inputs_of(labels: Sequence[Any]) -> dict[str, bool]:
    """Return the inputs of some nodes or selectors, each with whether a step changes it."""
    inputs: dict[str, bool] = {}
    for label in labels:
        nodes = in_order([label]) if isinstance(label, Node) else ()
        is_raw = any(node.op and not node.op.keeps_values for node in nodes)
        for name in _named(label) if nodes else label.names:
            inputs[name] = inputs.get(name, False) or is_raw
    return inputs


def _are_equal(column: pa.ChunkedArray | None, values: Any) -> bool:
    return column is not None and column.to_pylist() == to_arrow(pd.Series(values)).to_pylist()


def _as_binary(labels: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return two classes of text as whether each is the later one, as scikit-learn has them."""
    is_text = pa.types.is_string(labels.type) or pa.types.is_large_string(labels.type)
    is_binary = is_text and pc.count_distinct(labels).as_py() <= 2
    return pc.not_equal(labels, pc.min(labels)) if is_binary else labels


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
