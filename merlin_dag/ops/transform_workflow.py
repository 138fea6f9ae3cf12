"""A fitted workflow as a step of another."""

import copy
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from merlin_dag.export import OnnxBuilder
from merlin_dag.export.columns import converted
from merlin_dag.nodes.constraints import for_new_values
from merlin_dag.nodes.node import ColumnSelector, Node, rebuilt
from merlin_dag.nodes.operator import Operator, StatOperator
from merlin_dag.nodes.subgraph import Subgraph
from merlin_dag.ops.bases import Columns, OnnxColumns
from merlin_dag.plan.conversion import cast_column
from merlin_schema import ColumnSchema, Schema


class TransformWorkflow(Subgraph):
    """Applies a fitted workflow. Fitting the outer workflow leaves its statistics alone.

    Its nodes join the outer graph, as a subgraph called `name`.
    """

    def __init__(self, workflow: Any, name: str = "workflow") -> None:
        graph, plan = workflow.graph, workflow.graph._plan
        if plan is None or plan.unfitted:
            raise ValueError("TransformWorkflow needs a workflow that has been fitted")
        inputs = Node(op=WorkflowInputs(plan.root_schema, plan.program.inputs))
        outputs = rebuilt(graph.output_node, _frozen, source=inputs)
        super().__init__(name, outputs[plan.output_schema.column_names])


class WorkflowInputs(Operator):
    """Gives an inner workflow the schema that it was fitted to, and its inputs in those types.

    Columns of that schema which it does not read are null.
    """

    data_form = "columns"
    columnwise = True
    _moves_values = True

    def __init__(self, schema: Schema, inputs: Sequence[str]) -> None:
        self.schema, self.inputs = schema, list(inputs)

    def compute_selector(self, input_schema: Schema, selector: ColumnSelector) -> ColumnSelector:
        """Return the inner workflow's inputs."""
        return ColumnSelector(self.inputs)

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return the selected inputs, and the columns that are not read."""
        chosen, read = set(col_selector.names), set(self.inputs)
        names = self.schema.column_names
        return {n: [n] if n in read else [] for n in names if n in chosen or n not in read}

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return the fitted column's type and tags, with the rules that hold for these values."""
        fitted = self.schema[col_name]
        if not input_schema:
            return for_new_values(fitted)
        given = input_schema.first
        rules = given.stated_facts() if given.dtype == fitted.dtype else {}
        return for_new_values(fitted).with_facts(**rules)

    def needs(self, input_schema: Schema) -> Schema:
        """Return the inputs' types and nesting."""
        return Schema(
            ColumnSchema(c.name, dtype=c.dtype, dims=[None] * len(c.shape.dims or ()))
            for c in self.schema.select_by_name(input_schema.column_names)
        )

    def transform(self, col_selector: ColumnSelector, transformable: Columns) -> Columns:
        """Return the inputs in the fitted types."""
        nulls = pa.chunked_array([pa.nulls(next(map(len, transformable.values()), 0))])
        mapping = self.column_mapping(col_selector)
        return {
            name: cast_column(transformable.get(name, nulls), self.schema[name]) for name in mapping
        }

    def to_onnx(
        self, col_selector: ColumnSelector, columns: OnnxColumns, onnx: OnnxBuilder
    ) -> OnnxColumns:
        """Return the inputs in the fitted types."""
        return {n: converted(columns[n], self.schema[n]) for n in col_selector.names}


def _frozen(op: Operator) -> Operator:
    twin = copy.deepcopy(op)
    if isinstance(twin, StatOperator):
        twin._frozen = True
    return twin
