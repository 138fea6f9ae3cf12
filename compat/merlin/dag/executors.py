"""Merlin's executors. Each translates a graph, and has merlin-schema run it."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

from merlin._bridge.absent import explain_absent
from merlin.core.utils import set_client_deprecated
from merlin.dag import _formats, _running
from merlin.dag._schemas import is_typed, joined
from merlin.dag._walking import iter_nodes
from merlin.dag.graph import Graph, read_from_data
from merlin.dag.node import Node
from merlin.dag.operator import DataFormats, Operator
from merlin.io import Dataset

explain_absent(__name__, {"clear_stats": "use Graph.clear_stats"})

__all__ = ["DaskExecutor", "Device", "LocalExecutor"]


class Device(Enum):
    """Where an executor is asked to work."""

    CPU = 0
    GPU = 1


class LocalExecutor:
    """Runs a graph on a table in memory. It works on the host, whatever `device` says."""

    target_format = Operator.supported_formats

    def __init__(self, device: Any = Device.GPU) -> None:
        self.device = Device.CPU
        self._runner = _running.Runner()

    def transform(
        self,
        transformable: Any,
        graph: Any,
        output_dtypes: Any = None,
        additional_columns: Sequence[str] | None = None,
        capture_dtypes: bool = False,
        strict: bool = False,
        target_format: DataFormats | None = None,
    ) -> Any:
        """Return a graph's output, as the kind of table that it is given.

        Args:
            transformable: A pandas frame, a `TensorTable` or a dict of arrays. It is not changed.
            graph: A graph, a node or a list of nodes.
            output_dtypes: Has no effect, as in Merlin.
            additional_columns: Columns of the input to add to the output.
            capture_dtypes: Write the types that the data shows into the nodes' schemas.
            strict: Raise a TypeError for a type unlike the schema's.
            target_format: Has no effect on the result, as in Merlin.
        """
        more = additional_columns or ()
        return self._runner.transform(transformable, _outputs(graph), more, capture_dtypes, strict)


class DaskExecutor:
    """Fits and runs a graph on all partitions. Giving a `client` makes it the active one."""

    def __init__(self, client: Any = None) -> None:
        if client is not None:
            set_client_deprecated(client, "DaskExecutor")
        self._runner = _running.Runner()

    def transform(
        self,
        ddf: Any,
        graph: Any,
        output_dtypes: Mapping[str, Any] | None = None,
        additional_columns: Sequence[str] | None = None,
        capture_dtypes: bool = False,
        strict: bool = False,
    ) -> Any:
        """Return a graph's output as a lazy Dask frame. The arguments are `LocalExecutor`'s."""
        outputs, more = _outputs(graph), additional_columns or ()
        # A known schema spares the pass that finds the types of a Dask frame's objects.
        known = None if more else joined(map(read_from_data, iter_nodes(outputs)))
        data = Dataset(ddf, schema=known if known and all(map(is_typed, known)) else None)
        return self._runner.transform(data, outputs, more, capture_dtypes, strict).to_ddf()

    def fit(self, dataset: Dataset, graph: Graph, refit: bool = True) -> Graph:
        """Fit the operators and compute the schemas. Without `refit`, fitted operators stay."""
        dataset = dataset if isinstance(dataset, Dataset) else Dataset(dataset)
        if refit:
            graph.clear_stats()
        graph.construct_schema(dataset.schema)
        nodes = [node for node in _running.stat_nodes(graph.output_node) if not node.op.fitted]
        _running.fit(graph, dataset, nodes)
        return graph

    def fit_phase(self, dataset: Dataset, nodes: Iterable[Node], strict: bool = False) -> None:
        """Fit some nodes, each in a pass of its own. Those before them must be fitted."""
        for node in nodes:
            for earlier in node.parents_with_dependencies:
                _running.require_fitted(earlier)
            graph = Graph(node).construct_schema(dataset.schema, preserve_dtypes=True)
            own = _running.stat_nodes(node.op.graph.output_node) if node.op.is_subgraph else []
            _running.fit(graph, dataset, [node, *own])


def _outputs(graph: Any) -> list[Node]:
    nodes = [graph.output_node] if isinstance(graph, Graph) else graph
    nodes = [nodes] if isinstance(nodes, Node) else nodes
    if not (isinstance(nodes, list) and nodes and all(isinstance(node, Node) for node in nodes)):
        raise TypeError(f"`graph` must be a Graph, a Node or a list of nodes, not {graph!r}")
    return nodes


def _data_format(transformable: Any) -> DataFormats:
    return _formats.format_of(transformable)


def _convert_format(tensors: Any, target_format: DataFormats) -> Any:
    return _formats.converted(tensors, target_format)
