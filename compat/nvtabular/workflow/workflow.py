"""A graph with the executor that fits and runs it."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self
from weakref import WeakSet

import merlin_io
import merlin_schema
from merlin.dag import Graph, Node, iter_nodes
from merlin.dag._restoring import copied
from merlin.dag._running import Run, Runner
from merlin.dag._translating import Translation
from merlin.dag.executors import DaskExecutor
from merlin.dag.ops.stat_operator import StatOperator
from merlin.dtypes import DType
from merlin.io import Dataset
from merlin.schema import Schema
from nvtabular.workflow import _folder

_with_schemas: "WeakSet[Workflow]" = WeakSet()


class Workflow:
    """A graph and what it has learned. As in NVTabular, a fit fills in the operators it is given.

    If another workflow that shares nodes or operators with it is then fitted or edited, this one
    goes on with copies, so its results do not change.

    Args:
        output_node: The last node.
        client: Deprecated. Makes this Dask client the active one.
    """

    def __init__(self, output_node: Any, client: Any = None) -> None:
        self.graph = Graph(output_node)
        self.executor = DaskExecutor(client)
        self._runner = Runner()

    @property
    def output_node(self) -> Node:
        """The last node."""
        return self.graph.output_node

    @property
    def input_schema(self) -> Schema:
        """The columns that it reads; none until it has seen a schema."""
        return self.graph.input_schema

    @property
    def output_schema(self) -> Schema | None:
        """The columns that it gives; None until it has seen a schema."""
        return self.graph.output_schema

    @property
    def input_dtypes(self) -> dict[str, DType]:
        """Each input's dtype."""
        return self.graph.input_dtypes

    @property
    def output_dtypes(self) -> dict[str, DType]:
        """Each output's dtype."""
        return self.graph.output_dtypes

    @property
    def subworkflows(self) -> list[str]:
        """The names of its subgraphs."""
        return list(self.graph.subgraphs)

    def fit_schema(self, input_schema: merlin_schema.Schema) -> Self:
        """Compute and check every node's schemas, without data, and return the workflow."""
        Run(self._own_graph().construct_schema(input_schema), Translation())
        return self

    def fit(self, dataset: Dataset) -> Self:
        """Learn every operator's statistics anew, and return the workflow."""
        self.executor.fit(dataset, self._own_graph())
        return self

    def transform(self, data: Any) -> Any:
        """Return the output: a lazy dataset for a dataset, and a frame for a frame."""
        if hasattr(data, "map_partitions"):
            return self.transform(Dataset(data)).to_ddf()
        if isinstance(data, merlin_io.Dataset) and not isinstance(data, Dataset):
            data = Dataset(data)
        if self.output_schema is None:
            self._own_graph()
        return self._runner.transform(data, [self.output_node], capture=True)

    def fit_transform(self, dataset: Dataset) -> Any:
        """Return `transform` of the data that it was first fitted to."""
        return self.fit(dataset).transform(dataset)

    def remove_inputs(self, input_cols: str | Iterable[str]) -> Self:
        """Do without some input columns and all that is made from them; return the workflow."""
        self._own_graph().remove_inputs(input_cols)
        return self

    def clear_stats(self) -> None:
        """Make every operator forget its statistics."""
        self._own_graph().clear_stats()

    def get_subworkflow(self, subgraph_name: str) -> "Workflow":
        """Return the `Subgraph` of this name as a workflow, with its schemas and statistics."""
        part = Workflow(self.graph.subgraph(subgraph_name).output_node)
        _with_schemas.add(part)
        return part

    def save(
        self,
        path: str | os.PathLike[str],
        modules_byvalue: Any = None,
        *,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        """Write the workflow to a folder or URL, in the format of merlin-schema.

        No code is stored, whatever `modules_byvalue` says. For lambdas and the classes of a script,
        a warning says how to supply them to `load`.
        """
        _folder.save(self.graph, path, storage_options)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        client: Any = None,
        *,
        allow: Iterable[Any] = (),
        functions: Mapping[str, Callable[..., Any]] | None = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> Self:
        """Return a workflow that `save` wrote. NVTabular's pickles are never loaded.

        Args:
            path: The folder or URL.
            client: Deprecated. Makes this Dask client the active one.
            allow: Your own operators and functions: the objects, their dotted names, or the names
                of their modules or packages. Nothing else is imported.
            functions: The functions that were saved as labels, by label.
            storage_options: Passed to fsspec.
        """
        workflow = cls(_folder.load(path, allow, functions, storage_options).output_node, client)
        _with_schemas.add(workflow)
        return workflow

    def _input_columns(self) -> list[str]:
        return self.graph._input_columns()

    def _own_graph(self) -> Graph:
        """Return the graph, after each other workflow that shares a part of it has taken a copy."""
        parts = _parts(self.graph)
        for other in list(_with_schemas):
            if other is not self and not parts.isdisjoint(_parts(other.graph)):
                other.graph = copied(other.graph)
        _with_schemas.add(self)
        return self.graph


def _parts(graph: Graph) -> set[int]:
    """Return the identities of all in a graph that a fit changes."""
    nodes = list(iter_nodes(graph.output_node, flatten_subgraphs=True))
    return {*map(id, nodes), *(id(node.op) for node in nodes if isinstance(node.op, StatOperator))}
