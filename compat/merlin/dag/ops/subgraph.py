"""A graph as one operator."""

from collections.abc import Callable
from typing import Any

from merlin.dag._running import Runner
from merlin.dag._schemas import joined
from merlin.dag.executors import DaskExecutor
from merlin.dag.graph import Graph
from merlin.dag.node import Node
from merlin.dag.ops.stat_operator import StatOperator
from merlin.dag.selector import ColumnSelector
from merlin.io import Dataset
from merlin.schema import Schema


class Subgraph(StatOperator):
    """A graph that is used as one operator, and can be taken out again by its name.

    Args:
        name: What `Graph.subgraph` and `Workflow.get_subworkflow` know it by.
        output_node: Its last node. Its first nodes read the parent's columns, else the data's.
        loop_until: Apply the graph to its own output until this function of that is true.
    """

    is_subgraph = True

    def __init__(
        self, name: str, output_node: Any, loop_until: Callable[[Any], Any] | None = None
    ) -> None:
        self.name, self.loop_until = name, loop_until
        self.graph = output_node if isinstance(output_node, Graph) else Graph(output_node)
        # The output may have other types than the input, so later rounds have their own.
        self._first, self._later = Runner(), Runner(untyped=True)

    def compute_input_schema(
        self,
        root_schema: Schema,
        parents_schema: Schema,
        deps_schema: Schema,
        selector: ColumnSelector | None,
    ) -> Schema:
        """Compute the graph's schemas, and return the columns that it reads."""
        given = joined([root_schema, deps_schema, parents_schema])
        return self.graph.construct_schema(given, preserve_dtypes=True).input_schema

    def compute_selector(
        self,
        input_schema: Schema,
        selector: ColumnSelector | None,
        parents_selector: ColumnSelector | None = None,
        dependencies_selector: ColumnSelector | None = None,
    ) -> ColumnSelector:
        """Return the columns that the graph reads."""
        return ColumnSelector(input_schema.column_names)

    def compute_output_schema(
        self,
        input_schema: Schema,
        col_selector: ColumnSelector,
        prev_output_schema: Schema | None = None,
    ) -> Schema:
        """Return the schema of the graph's output."""
        if self.graph.output_schema is None or self.loop_until:
            self.graph.construct_schema(input_schema, preserve_dtypes=True)
        return Schema(self.graph.output_schema)

    def column_mapping(self, col_selector: ColumnSelector) -> dict[str, list[str]]:
        """Return each of the graph's outputs with the inputs that it is made from."""
        return self.graph.column_mapping

    def transform(self, col_selector: ColumnSelector, transformable: Any) -> Any:
        """Return the graph's output. It is applied at least once."""
        outputs = [self.graph.output_node]
        result = self._first.transform(transformable, outputs)
        while self.loop_until is not None and not self.loop_until(result):
            result = self._later.transform(result, outputs)
        return result

    def fit(self, col_selector: ColumnSelector, ddf: Any) -> Any:
        """Fit the graph's operators, which keep their statistics themselves."""
        if Graph.get_nodes_by_op_type([self.graph.output_node], StatOperator):
            DaskExecutor().fit(Dataset(ddf, schema=self.graph.input_schema or None), self.graph)

    def fit_finalize(self, dask_stats: Any) -> None:
        """Do nothing, as `fit` has done it all."""

    def clear(self) -> None:
        """Make the graph's operators forget their statistics."""
        self.graph.clear_stats()

    def __add__(self, other: Any) -> Node:
        total: Node = Node.construct_from(self) + other
        return total
