"""A named part of a graph."""

from typing import Any

from merlin_dag.nodes.node import Node, as_node, rebuilt
from merlin_dag.nodes.operator import Operator


class Subgraph(Operator):
    """A graph that is used as one operator, and can be taken out again by its name.

    Its nodes join the outer graph, so they are checked, fitted and saved like any others.

    Args:
        name: What `Graph.subgraph` and `Workflow.get_subworkflow` know it by.
        output_node: Its last node. Its first nodes select from what the subgraph is given.
    """

    def __init__(self, name: str, output_node: Any) -> None:
        self.name, self.output_node = name, as_node(output_node)

    def create_node(self, parent: Node) -> Node:
        """Return the subgraph's nodes, reading from another's output."""
        start = Node(parents=(parent,))
        end = Node(parents=(rebuilt(self.output_node, source=start),), subgraph=(self.name, start))
        return self._without_dropped(end)
