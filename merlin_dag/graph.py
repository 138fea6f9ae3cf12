"""A pipeline's nodes in topological order, with their own copies of the operators."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar

from merlin_dag.nodes.node import Node, as_node, in_order, rebuilt
from merlin_dag.nodes.operator import Operator
from merlin_dag.ops.udf import UDF
from merlin_dag.plan.compiler import Compiler
from merlin_dag.plan.plan import Plan
from merlin_dag.plan.tracing import Tracer
from merlin_schema import Schema
from merlin_schema.model.arguments import require_schema
from merlin_schema.model.values import as_names

Op = TypeVar("Op", bound=Operator)


class Graph:
    """A copy of a node and all that comes before it. Each node has its own copy of its operator.

    Args:
        output_node: A node, or anything that starts one, such as an operator or a list of names.
        strict_dtypes: Whether the types that operators need must be met exactly.

    Attributes:
        nodes: Every node once, each after those that it reads.
        removed_inputs: The input columns that `remove_inputs` took out.
    """

    def __init__(self, output_node: Any, strict_dtypes: bool = False) -> None:
        self.nodes = tuple(in_order([rebuilt(as_node(output_node), _own_copy)]))
        self.strict_dtypes = strict_dtypes
        self.removed_inputs: tuple[str, ...] = ()
        self._plan: Plan | None = None
        self._warned: set[tuple[str, str]] = set()

    @property
    def output_node(self) -> Node:
        """The last node."""
        return self.nodes[-1]

    @property
    def root_schema(self) -> Schema | None:
        """All columns of the data that it was built for; None before `construct_schema`."""
        return self._plan.root_schema.copy() if self._plan else None

    @property
    def input_schema(self) -> Schema | None:
        """The columns that the output needs; None before `construct_schema`."""
        return self._plan.input_schema.copy() if self._plan else None

    @property
    def output_schema(self) -> Schema | None:
        """The columns of the output; None before `construct_schema`."""
        return self._plan.output_schema.copy() if self._plan else None

    def construct_schema(self, root_schema: Schema) -> Self:
        """Compute and check every node's schemas, without data, and return the graph.

        Raises:
            ValidationError: A node does not get what it needs. The message names it.
        """
        require_schema(root_schema, "root_schema")
        self._plan = self._compiled(root_schema.copy())
        return self

    def node_schemas(self) -> dict[Node, Schema]:
        """Return the output schema of each of `nodes`, with the types that data has settled."""
        if (plan := self._plan) is None:
            raise RuntimeError("the graph has no schemas yet; call fit or fit_schema first")
        compiler = self._compiler(plan.root_schema, plan.observed)
        compiler.compile(self.nodes)
        return {node: compiler.output_of(node) for node in self.nodes}

    def remove_inputs(self, to_remove: str | Iterable[str]) -> Self:
        """Do without some input columns and all that is made from them, and return the graph."""
        names, plan, before = as_names(to_remove, "inputs"), self._plan, self.removed_inputs
        if plan and (unknown := [name for name in names if name not in plan.root_schema]):
            raise ValueError(f"{unknown} are not among the inputs {plan.input_schema.column_names}")
        self.removed_inputs = tuple(dict.fromkeys([*before, *names]))
        try:
            if plan:
                self._plan = self._compiled(plan.root_schema, plan.observed)
        except Exception:
            self.removed_inputs = before
            raise
        return self

    def operators(self, kind: type[Op]) -> list[Op]:
        """Return the graph's own operators of a class, in order, with what they have learned."""
        return [node.op for node in self.nodes if isinstance(node.op, kind)]

    def subgraph(self, name: str) -> "Graph":
        """Return a copy of the `Subgraph` of this name, with its schemas and statistics."""
        ends = [node for node in self.nodes if node.subgraph and node.subgraph[0] == name]
        if len(ends) != 1 or ends[0].subgraph is None:
            names = [node.subgraph[0] for node in self.nodes if node.subgraph]
            raise ValueError(f"{len(ends)} subgraphs are named {name!r}; the names are {names}")
        inner = rebuilt(ends[0].parents[0], replaced={ends[0].subgraph[1]: Node()})
        graph = Graph(inner, self.strict_dtypes)
        if plan := self._plan:
            root, removed = plan.subgraphs[name]
            seen = {id(plan.steps[number].op): types for number, types in plan.observed.items()}
            ops = enumerate(id(node.op) for node in in_order([inner]))
            graph.removed_inputs = tuple(sorted(removed))
            graph._plan = graph._compiled(root, {n: seen[op] for n, op in ops if op in seen})
        return graph

    def _compiled(
        self, root: Schema, observed: Mapping[int, Schema] = {}, tracer: Tracer | None = None
    ) -> Plan:
        """Return a new plan. The graph keeps its own until the caller's work has succeeded."""
        return self._compiler(root, observed, tracer).compile(self.nodes)

    def _compiler(
        self, root: Schema, observed: Mapping[int, Schema], tracer: Tracer | None = None
    ) -> Compiler:
        removed, strict = self.removed_inputs, self.strict_dtypes
        return Compiler(root, removed, strict, dict(observed), self._warned, tracer)

    def _copy(self) -> "Graph":
        """Return a graph with copies of the operators, and no plan."""
        twin = Graph(self.output_node, self.strict_dtypes)
        twin.removed_inputs = self.removed_inputs
        return twin

    def _repr_svg_(self) -> str:
        return self.output_node._repr_svg_()

    def __deepcopy__(self, memo: Any) -> "Graph":
        twin = self._copy()
        twin._warned = set(self._warned)
        if self._plan:
            twin._plan = twin._compiled(self._plan.root_schema, self._plan.observed)
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "nodes": self.output_node}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"_warned": set()} | state, nodes=tuple(in_order([state["nodes"]])))


def _own_copy(op: Any) -> Operator:
    return copy.deepcopy(op) if isinstance(op, Operator) else UDF(op)
