"""From Merlin's nodes, with their schemas computed, to those of merlin-schema."""

import copy
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

import merlin_dag
from merlin.dag._formats import FRAME
from merlin.dag._schemas import joined
from merlin.dag._walking import is_subgraph, postorder_iter_nodes
from merlin.dag.adapters import Adapted, AdaptedStat
from merlin.dag.graph import read_from_data
from merlin.dag.node import Node
from merlin.dag.operator import DataFormats
from merlin.dag.ops import ConcatColumns, GroupingOp, SelectionOp, SubsetColumns, SubtractionOp
from merlin.dag.ops._built_in import BuiltIn
from merlin.dag.ops._choosing import Choosing
from merlin.schema import Schema

_CHOOSING = (ConcatColumns, GroupingOp, SelectionOp, SubsetColumns, SubtractionOp)


@dataclass
class Translation:
    """Translates one graph.

    Attributes:
        preferred: The kind of table that operators get, if they take it.
        strict: Whether operators must give the types that they declare.
        rows_may_change: Merlin's operators do not say whether they keep the rows. With this, one
            may change them unless its output is later joined with columns that bypass it.
        to_fit: The nodes to fit. Any others keep their statistics. None if no fit follows.
        origins: The nodes that each operator of the result stands for, by the operator's `id`.
    """

    preferred: DataFormats = FRAME
    strict: bool = False
    rows_may_change: bool = True
    to_fit: Collection[Node] | None = None
    origins: dict[int, Node] = field(default_factory=dict)

    def of(self, output: Node, is_sole: bool = True) -> merlin_dag.Node:
        """Return the translation of a node and all before it."""
        nodes = list(postorder_iter_nodes(output))
        sole = _on_every_path(nodes) if is_sole and self.rows_may_change else ()
        twins: dict[Node, merlin_dag.Node] = {}
        for node in nodes:
            if type(node.op) in _CHOOSING:
                twins[node] = _chosen(node, twins)
            else:
                twins[node] = self._applied(node, twins, node in sole)
        return twins[output]

    def _applied(
        self, node: Node, twins: dict[Node, merlin_dag.Node], is_sole: bool
    ) -> merlin_dag.Node:
        op, parents = node.op, tuple(twins[parent] for parent in node.parents)
        from_data = read_from_data(node).column_names
        if is_subgraph(node) and op.loop_until is None:
            more = [merlin_dag.Node(from_data)] if from_data or not parents else []
            subgraph = merlin_dag.Subgraph(op.name, self.of(op.graph.output_node, is_sole))
            return subgraph.create_node(merlin_dag.Node(parents=(*more, *parents)))
        is_fitted_now = self.to_fit is not None and node in self.to_fit
        is_spared = self.to_fit is not None and not is_fitted_now and hasattr(op, "fitted")
        if isinstance(op, BuiltIn) and op.is_plain and not is_spared:
            native = op.native_for(node.selector)
            if is_fitted_now:  # Each node needs an operator of its own, to be told apart.
                native = copy.copy(native)
        else:
            native = self._adapted(node, is_fitted_now, is_sole)
        self.origins[id(native)] = node
        reads: list[merlin_dag.Node | merlin_dag.ColumnSelector] = []
        given = joined(parent.output_schema for parent in node.parents).column_names
        for dependency in _needed_dependencies(node):
            shared = [name for name in given if name in Schema(dependency.output_schema)]
            reads.append(twins[dependency] - shared if shared else twins[dependency])
        selected = set(node.selector.names).difference(from_data if parents else ())
        inputs = Schema(node.input_schema)
        named = [n for n in (*given, *from_data) if n in inputs and n not in selected]
        if isinstance(op, BuiltIn):
            from_nodes = joined(dependency.output_schema for dependency in node.dependencies)
            named += [name for name in op.named_inputs if name in given or name not in from_nodes]
        reads += [merlin_dag.ColumnSelector(named)] if named else []
        stated = None if node._stated is None else node._stated.to_native()
        selector = None if isinstance(native, Adapted) else stated
        return merlin_dag.Node(selector, native, parents, tuple(reads))

    def _adapted(self, node: Node, is_fitted_now: bool, is_sole: bool) -> Adapted:
        op, inputs = node.op, Schema(node.input_schema).to_native()
        own = getattr(op, "native", op)
        keeps_rows = getattr(own, "keeps_rows", not is_sole)
        is_free = node._stated is None and not (node.dependencies or read_from_data(node))
        selector = None if is_free else node.selector.to_native()
        kind = AdaptedStat if is_fitted_now else Adapted
        adapter = kind(op, None, inputs, selector, node._seen, keeps_rows)
        adapter._preferred, adapter._strict = self.preferred, self.strict
        return adapter


def _chosen(node: Node, twins: dict[Node, merlin_dag.Node]) -> merlin_dag.Node:
    """Return a node without an operator for `+`, `-`, `[]`, a group or a selection."""
    op, parents = node.op, tuple(twins[parent] for parent in node.parents)
    if isinstance(op, ConcatColumns):
        return merlin_dag.Node(
            parents=tuple(twins[term] for term in node.parents_with_dependencies)
        )
    if isinstance(op, GroupingOp):
        return merlin_dag.Node(parents=parents, grouped=True)
    if isinstance(op, SubtractionOp):
        given = joined(parent.output_schema for parent in node.parents)
        gone = merlin_dag.ColumnSelector((given - node.output_schema).column_names)
        return merlin_dag.Node(parents=parents, without=gone)
    stated = getattr(op, "selector", None) or node._stated
    return merlin_dag.Node(None if stated is None else stated.to_native(), parents=parents)


def _needed_dependencies(node: Node) -> list[Node]:
    """Return the dependencies that give a column which the parents do not."""
    if isinstance(node.op, SubtractionOp):
        return []
    if isinstance(node.op, Choosing):
        return node.dependencies
    given = joined(parent.output_schema for parent in node.parents) if node.dependencies else None
    return [other for other in node.dependencies if Schema(other.output_schema) - given]


def _on_every_path(nodes: list[Node]) -> set[Node]:
    """Return those of some nodes in order that all data passes on its way to the last."""
    upstream = {node: [*node.parents, *_needed_dependencies(node)] for node in nodes}
    from_data: dict[Node, int] = {}
    for node in nodes:
        direct = not node.parents or bool(read_from_data(node))
        from_data[node] = direct + sum(from_data[earlier] for earlier in upstream[node])
    to_output = Counter(nodes[-1:])
    for node in reversed(nodes):
        for earlier in upstream[node]:
            to_output[earlier] += to_output[node]
    return {node for node in nodes if from_data[node] * to_output[node] == from_data[nodes[-1]]}
