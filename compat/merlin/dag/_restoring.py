"""From the nodes of merlin-schema back to Merlin's, and copies of those."""

import copy
from typing import Any

import merlin_dag
from merlin.dag._walking import is_subgraph, iter_nodes
from merlin.dag.adapters import Adapted
from merlin.dag.graph import Graph
from merlin.dag.node import Node
from merlin.dag.ops import GroupingOp
from merlin.dag.ops._built_in import BuiltIn, wrapped
from merlin.dag.ops.stat_operator import StatOperator
from merlin.dag.ops.subgraph import Subgraph
from merlin.dag.selector import ColumnSelector


def restored(graph: merlin_dag.Graph) -> Graph:
    """Return a graph of merlin-schema as Merlin's, with its statistics and without schemas."""
    twins: dict[merlin_dag.Node, Node] = {}
    starts = {node.subgraph[1] for node in graph.nodes if node.subgraph}
    for node in graph.nodes:
        if node.subgraph:
            name, start = node.subgraph
            twins[node] = twins[start] >> Subgraph(name, twins[node.parents[0]])
        else:  # In Merlin, a subgraph's first nodes have no parents.
            twins[node] = _twin(node, [twins[n] for n in node.parents if n not in starts], twins)
    return Graph(twins[graph.output_node])


def copied(graph: Graph) -> Graph:
    """Return a graph with nodes and statistics of its own."""
    nodes = list(iter_nodes(graph.output_node, flatten_subgraphs=True))
    twins: dict[int, Any] = {id(node): copy.copy(node) for node in nodes}
    for node in nodes:
        twin = twins[id(node)]
        for links in ("parents", "dependencies", "children"):
            setattr(twin, links, [twins[id(n)] for n in getattr(node, links) if id(n) in twins])
        if is_subgraph(node):
            twin.op = copy.copy(node.op)
            twin.op.graph = Graph._around(twins[id(node.op.graph.output_node)])
        elif isinstance(node.op, BuiltIn) and node.op.is_plain:
            twin.op = copy.copy(node.op)  # It replaces its statistics, and never edits them.
        elif isinstance(node.op, StatOperator):
            twin.op = copy.deepcopy(node.op, twins)
    return Graph._around(twins[id(graph.output_node)])


def _twin(node: merlin_dag.Node, parents: list[Node], twins: dict[merlin_dag.Node, Node]) -> Node:
    selector = ColumnSelector(node.selector)
    if not parents:
        chosen = Node(selector)
    else:
        chosen = sum(parents[1:], parents[0])
        chosen = chosen if selector.all else chosen[selector]
    if node.without is not None:
        chosen -= twins[node.without] if isinstance(node.without, merlin_dag.Node) else node.without
    if node.grouped:
        return chosen >> GroupingOp()
    if node.op is None:
        return chosen
    is_adapted = isinstance(node.op, Adapted)
    op = node.op.op if is_adapted else wrapped(node.op)
    twin = Node()
    twin.op = op
    if parents or not selector.all:
        twin.add_parent(chosen)
    for dependency in node.dependencies:
        if isinstance(dependency, merlin_dag.Node):
            twin.add_dependency(twins[dependency])
    if is_adapted:
        twin.selector, twin._seen = node.op.selector, node.op.seen
    return twin
