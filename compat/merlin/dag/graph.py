"""A node and all that comes before it."""

from collections.abc import Iterable
from typing import Any

import merlin_schema
from merlin.dag._schemas import joined
from merlin.dag._walking import is_subgraph, iter_nodes, postorder_iter_nodes
from merlin.dag.node import Node
from merlin.dag.ops._built_in import BuiltIn
from merlin.dag.ops._choosing import Choosing
from merlin.dag.ops.concat_columns import ConcatColumns
from merlin.dag.ops.stat_operator import StatOperator
from merlin.dtypes import DType
from merlin.schema import Schema

__all__ = ["Graph"]


class Graph:
    """A view of the nodes up to one. As in Merlin, it shares them and their operators.

    Args:
        output_node: A node, or anything that starts one, such as an operator.
    """

    def __init__(self, output_node: Any) -> None:
        self.output_node = Node.construct_from(output_node)
        for node in iter_nodes(self.output_node):
            if node.op is not None:
                node.op.load_artifacts("")
        names = [node.op.name for node in iter_nodes(self.output_node, True) if is_subgraph(node)]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"subgraphs need names of their own, and {repeated} are repeated")

    @property
    def leaf_nodes(self) -> list[Node]:
        """The nodes that have no parents."""
        return [node for node in postorder_iter_nodes(self.output_node) if not node.parents]

    @property
    def input_schema(self) -> Schema:
        """The columns that it reads from the data; none before `construct_schema`."""
        return joined(map(read_from_data, postorder_iter_nodes(self.output_node)))

    @property
    def output_schema(self) -> Schema | None:
        """The columns that it gives; None before `construct_schema`."""
        return self.output_node.output_schema

    @property
    def input_dtypes(self) -> dict[str, DType]:
        """Each input's dtype."""
        return {column.name: column.dtype for column in self.input_schema}

    @property
    def output_dtypes(self) -> dict[str, DType]:
        """Each output's dtype."""
        return {column.name: column.dtype for column in self.output_schema or ()}

    @property
    def column_mapping(self) -> dict[str, list[str]]:
        """Each output with the columns of the data that it is made from."""
        origins: dict[Node, dict[str, list[str]]] = {}
        for node in postorder_iter_nodes(self.output_node):
            given = {name: origins[source][name] for name, source in _sources(node).items()}
            made_from = node.column_mapping
            origins[node] = {
                output: list(
                    dict.fromkeys(o for n in made_from.get(output, ()) for o in given.get(n, [n]))
                )
                for output in node.output_columns.names
            }
        return origins[self.output_node]

    @property
    def subgraphs(self) -> dict[str, "Graph"]:
        """The graph of each `Subgraph` by its name, at any depth."""
        nodes = filter(is_subgraph, iter_nodes(self.output_node, flatten_subgraphs=True))
        return {node.op.name: node.op.graph for node in nodes}

    def subgraph(self, name: str) -> "Graph":
        """Return the graph of the `Subgraph` of this name."""
        if name not in (subgraphs := self.subgraphs):
            raise ValueError(f"No subgraph named {name!r}; the names are {list(subgraphs)}")
        return subgraphs[name]

    def construct_schema(
        self, root_schema: merlin_schema.Schema, preserve_dtypes: bool = False
    ) -> "Graph":
        """Compute and then check every node's schemas, and return the graph.

        With `preserve_dtypes`, the types that data has shown stay.
        """
        if not isinstance(root_schema, merlin_schema.Schema):
            raise TypeError(f"expected a Schema, not a {type(root_schema).__name__}")
        root, nodes = Schema(root_schema), list(postorder_iter_nodes(self.output_node))
        for node in () if preserve_dtypes else iter_nodes(self.output_node, flatten_subgraphs=True):
            node._seen, node.output_schema = Node._seen, None
        for node in nodes:
            node.compute_schemas(root, preserve_dtypes=preserve_dtypes)
        for node in nodes:
            node.validate_schemas(root)
        return self

    def remove_inputs(self, to_remove: str | Iterable[str]) -> "Graph":
        """Take some inputs out of the nodes, with all that is made from them; return the graph."""
        names = {to_remove} if isinstance(to_remove, str) else set(to_remove)
        root = Schema(self.output_node._root).without(names)
        if not any(names.isdisjoint(inputs) for inputs in self.column_mapping.values()):
            raise ValueError(f"no output would be left without {sorted(names)}")
        self._remove(names)
        return self.construct_schema(root, preserve_dtypes=True)

    @classmethod
    def get_nodes_by_op_type(cls, nodes: Any, op_type: Any) -> set[Node]:
        """Return those nodes up to some whose operator is of a class."""
        return {node for node in iter_nodes(nodes) if isinstance(node.op, op_type)}

    def clear_stats(self) -> None:
        """Make every operator forget its statistics."""
        for node in self.get_nodes_by_op_type(self.output_node, StatOperator):
            node.op.fitted = False  # First, since an operator that no fit changes resets it.
            node.op.clear()

    @classmethod
    def _around(cls, output_node: Node) -> "Graph":
        """Return the graph of a node, without having its operators load their files again."""
        graph = cls.__new__(cls)
        graph.output_node = output_node
        return graph

    def _input_columns(self) -> list[str]:
        return self.input_schema.column_names

    def _remove(self, names: set[str]) -> None:
        """Take columns of the data out of each node in turn, and unlink the empty nodes."""
        nodes = list(postorder_iter_nodes(self.output_node))
        sources = {node: _sources(node) for node in nodes}
        lost: dict[Node, set[str]] = {}
        for node in nodes:
            given, outputs = sources[node], node.output_columns.names
            inputs = Schema(node.input_schema).column_names
            gone = [n for n in inputs if n in (lost[given[n]] if n in given else names)]
            if is_subgraph(node):
                node.op.graph._remove(set(gone))
                node.output_schema = node.op.graph.output_schema
            elif _needs_any(node, gone):
                node.output_schema = Schema()
            else:
                node.remove_inputs(gone)
            lost[node] = set(outputs).difference(node.output_columns.names)
            for earlier in node.parents_with_dependencies:
                if lost[earlier] and not earlier.output_schema:
                    earlier.remove_child(node)
            if isinstance(node.op, ConcatColumns) and node.dependencies and not node.parents:
                node.parents = [node.dependencies.pop(0)]


def read_from_data(node: Node) -> Schema:
    """Return the inputs of a node that no other node gives."""
    given = [earlier.output_schema or () for earlier in node.parents_with_dependencies]
    names = {column.name for schema in given for column in schema}
    return Schema([column for column in node.input_schema or () if column.name not in names])


def _sources(node: Node) -> dict[str, Node]:
    """Return the node that gives each column. In a sum the last one wins, and else the parent."""
    in_order = node.parents_with_dependencies
    if not isinstance(node.op, ConcatColumns):
        in_order = [*node.dependencies, *node.parents]
    return {name: earlier for earlier in in_order for name in earlier.output_columns.names}


def _needs_any(node: Node, names: list[str]) -> bool:
    """Return whether an operator reads any of these columns for all its outputs."""
    if isinstance(node.op, Choosing):
        return False
    named = node.op.named_inputs if isinstance(node.op, BuiltIn) else ()
    return any(name in named or name not in node.selector.names for name in names)
