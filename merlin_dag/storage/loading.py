"""Loading a graph from a folder."""

from collections.abc import Mapping, Sequence
from typing import Any

from merlin_dag.graph import Graph
from merlin_dag.nodes.node import ColumnSelector, Node, in_order
from merlin_dag.nodes.operator import Operator, StatOperator
from merlin_dag.plan.errors import ErrorContext
from merlin_dag.storage.code import BUILTINS, Permissions
from merlin_dag.storage.folder import Folder
from merlin_dag.storage.values import restored, selector_from, within
from merlin_schema import Schema
from merlin_schema.model.messages import column_from_message
from merlin_schema.v1 import workflow_pb2 as pb


def load_graph(folder: Folder, permissions: Permissions) -> Graph:
    """Return the graph in a folder. Nothing is imported unless all of it is allowed."""
    message = folder.graph()
    operators = [node.operator for node in message.node]
    values = [value for op in operators for value in _values(op)]
    permissions.require(
        filter(None, [*(op.import_path for op in operators), *(v.import_path for v in values)]),
        [label for op in operators for label in _labels(op)],
        folder.name,
    )
    nodes: list[Node] = []
    for number, stored in enumerate(message.node):
        with ErrorContext(f"node {number}"):
            has_op = stored.HasField("operator")
            op = _operator(stored.operator, folder, permissions) if has_op else None
            nodes.append(_node(stored, op, nodes, folder))
    if not nodes:
        raise folder.damaged("it has no nodes")
    graph = Graph(nodes[-1], message.strict_dtypes)
    if len(graph.nodes) != len(nodes):
        raise folder.damaged("some of its nodes do not lead to the output")
    graph.removed_inputs = tuple(message.removed_input)
    if message.root_schema:
        seen = dict(zip(nodes, (stored.observed for stored in message.node), strict=True))
        observed = {
            number: Schema(map(column_from_message, seen[node]))
            for number, node in enumerate(in_order(nodes[-1:]))
            if seen[node]
        }
        graph._plan = graph._compiled(folder.schema(message.root_schema), observed)
    return graph


def _values(op: pb.WorkflowOperator) -> list[pb.StoredValue]:
    return [
        inner for value in (*op.argument.values(), *op.state.values()) for inner in within(value)
    ]


def _labels(op: pb.WorkflowOperator) -> list[str]:
    """Return the labels of an operator's functions, in the order in which they were numbered."""
    labels = (value.supplied for value in _values(op) if value.HasField("supplied"))
    return sorted(labels, key=lambda label: (len(label), label))


def _node(
    stored: pb.WorkflowNode, op: Operator | None, earlier: Sequence[Node], folder: Folder
) -> Node:
    def node_at(number: int) -> Node:
        if not 0 <= number < len(earlier):
            raise folder.damaged(f"it refers to node {number}, which does not come before")
        return earlier[number]

    def columns(reference: pb.ColumnReference) -> Node | ColumnSelector:
        by_node = reference.HasField("node")
        return node_at(reference.node) if by_node else selector_from(reference.selector)

    named = stored.subgraph if stored.HasField("subgraph") else None
    return Node(
        selector_from(stored.selector),
        op,
        tuple(map(node_at, stored.parent)),
        tuple(map(columns, stored.dependency)),
        _source=node_at(stored.source) if stored.HasField("source") else None,
        without=columns(stored.without) if stored.HasField("without") else None,
        grouped=stored.grouped,
        subgraph=None if named is None else (named.name, node_at(named.start)),
    )


def _operator(stored: pb.WorkflowOperator, folder: Folder, permissions: Permissions) -> Operator:
    def values(messages: Mapping[str, pb.StoredValue]) -> dict[str, Any]:
        return {name: restored(messages[name], folder, permissions) for name in sorted(messages)}

    path = stored.import_path
    kind = permissions.imported(path) if path else BUILTINS.get(stored.builtin)
    if kind is None:
        raise ValueError(f"this release has no operator {stored.builtin!r}; upgrade merlin-schema")
    if not (isinstance(kind, type) and issubclass(kind, Operator)):
        raise TypeError(f"{path} is not an Operator")
    op = kind(**values(stored.argument))
    if stored.fitted and isinstance(op, StatOperator):
        op.load_state_dict(values(stored.state))
        op.fitted, op._frozen = True, stored.frozen
    return op
