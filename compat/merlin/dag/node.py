"""Nodes that can be edited, and that hold their schemas."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, TypeAlias

import merlin_dag
import merlin_schema
from merlin.dag._schemas import joined, retyped
from merlin.dag._walking import iter_nodes, postorder_iter_nodes, preorder_iter_nodes
from merlin.dag.operator import Operator, Trimmed
from merlin.dag.ops._built_in import wrapped
from merlin.dag.ops._choosing import Choosing
from merlin.dag.ops.concat_columns import ConcatColumns
from merlin.dag.ops.grouping import GroupingOp
from merlin.dag.ops.selection import SelectionOp
from merlin.dag.ops.subset_columns import SubsetColumns
from merlin.dag.ops.subtraction import SubtractionOp
from merlin.dag.ops.udf import UDF
from merlin.dag.selector import ColumnSelector
from merlin.schema import Schema

__all__ = ["Nodable", "Node", "iter_nodes", "postorder_iter_nodes", "preorder_iter_nodes"]

Nodable: TypeAlias = Any


class Node:
    """A step of a graph. Build nodes with `>>`, `+`, `-` and `[]`, which change no operand.

    Attributes:
        op: What it does.
        parents: The nodes whose columns it works on.
        dependencies: More nodes, whose columns it may read.
        children: The nodes that read it.
        input_schema: The columns that it gets; None until they are computed.
        output_schema: Those that it gives.
    """

    _root: Schema | None = None  # The schema of the data, when its own were computed.
    _seen = merlin_schema.Schema()  # The outputs whose types data has shown.

    def __init__(self, selector: Any = None) -> None:
        if not isinstance(selector, list | ColumnSelector | None):
            raise TypeError(f"the selector must be a list or a ColumnSelector, not {selector!r}")
        self.parents: list[Node] = []
        self.dependencies: list[Node] = []
        self.children: list[Node] = []
        self.input_schema: Schema | None = None
        self.output_schema: Schema | None = None
        self.op: Any = None if selector is None else SelectionOp()
        self.selector = selector

    @classmethod
    def construct_from(cls, nodable: Nodable) -> "Node":
        """Return the node for names, a selector or an operator. Listed nodes form a group."""
        if isinstance(nodable, Node):
            return nodable
        if isinstance(nodable, Operator):
            return _node_of(nodable, [])
        if isinstance(nodable, list | tuple) and any(isinstance(item, Node) for item in nodable):
            return _node_of(GroupingOp(), list(map(cls.construct_from, nodable)))
        if isinstance(nodable, Iterable | ColumnSelector | merlin_schema.Tags):
            return Node(ColumnSelector(nodable))
        raise TypeError(f"Cannot convert {nodable!r} to a Node")

    @property
    def selector(self) -> Any:
        """The columns that it works on. Computing the schemas turns it into names."""
        return self._selector

    @selector.setter
    def selector(self, selector: Any) -> None:
        self._selector = self._stated = None if selector is None else ColumnSelector(selector)
        if type(self.op) is SelectionOp:
            self.op = SelectionOp(self._stated)

    @property
    def label(self) -> str:
        """A short description."""
        return f"input cols={self.selector or []}" if self.op is None else str(self.op.label)

    @property
    def graph(self) -> Any:
        """A picture of this node and all before it, which a notebook shows."""
        boxes: dict[Node, merlin_dag.Node] = {}
        for node in postorder_iter_nodes(self):
            earlier = tuple(boxes[n] for n in node.parents_with_dependencies)
            op = SimpleNamespace(label=node.label) if earlier else None
            boxes[node] = merlin_dag.Node(ColumnSelector(node.selector).to_native(), op, earlier)
        return boxes[self]

    @property
    def parents_with_dependencies(self) -> list["Node"]:
        """The nodes that it reads."""
        return [*self.parents, *self.dependencies]

    grouped_parents_with_dependencies = parents_with_dependencies

    @property
    def input_columns(self) -> ColumnSelector:
        """The columns that it works on."""
        self._require_schemas()
        return ColumnSelector(self.selector)

    @property
    def output_columns(self) -> ColumnSelector:
        """The columns that it gives."""
        return ColumnSelector(self._require_schemas().column_names)

    @property
    def dependency_columns(self) -> ColumnSelector:
        """The columns that its dependencies give."""
        return ColumnSelector(joined(n.output_schema for n in self.dependencies).column_names)

    @property
    def column_mapping(self) -> dict[str, list[str]]:
        """Each output with the inputs that it is made from."""
        return dict(self.op.column_mapping(self.selector or ColumnSelector()))

    @property
    def export_name(self) -> str:
        """What an export calls it."""
        return str(self.op.export_name)

    def add_parent(self, parent: Nodable) -> None:
        """Work on another node's columns too."""
        self.parents.append(node := Node.construct_from(parent))
        node.children.append(self)

    def add_dependency(self, dep: Nodable) -> None:
        """Read another node's columns too."""
        self.dependencies.append(node := Node.construct_from(dep))
        node.children.append(self)

    def add_child(self, child: Nodable) -> None:
        """Become the parent of another node, or of each in a list."""
        for node in _nodes(child):
            node.add_parent(self)

    def remove_child(self, child: Nodable) -> None:
        """Stop feeding another node, or each in a list."""
        for node in _nodes(child):
            self.children = [other for other in self.children if other is not node]
            node.parents = [other for other in node.parents if other is not self]
            node.dependencies = [other for other in node.dependencies if other is not self]

    def compute_schemas(self, root_schema: Schema, preserve_dtypes: bool = False) -> None:
        """Compute the input schema, the selector and the output schema, from those upstream."""
        op, selector, previous = self.op, self._stated, self.output_schema
        parents = joined(node.output_schema for node in self.parents)
        depended = joined(node.output_schema for node in self.dependencies)
        of_parents, of_dependencies = _selector_of(self.parents), _selector_of(self.dependencies)
        if not isinstance(op, Choosing):
            if not self.parents:
                parents = root_schema
            elif selector is None and all(isinstance(n.op, Choosing) for n in self.parents):
                selector = of_parents
            depended = Schema(depended - parents)  # As in the data, the parents' columns win.
        self.input_schema = op.compute_input_schema(root_schema, parents, depended, selector)
        self._selector = op.compute_selector(
            self.input_schema, selector, of_parents, of_dependencies
        )
        kept = previous if preserve_dtypes else None
        output = Schema(op.compute_output_schema(self.input_schema, self._selector, kept))
        self._root, self._seen = root_schema, self._seen if preserve_dtypes else Node._seen
        self.output_schema = retyped(output, self._seen) if self._seen else output

    def validate_schemas(self, root_schema: Schema, strict_dtypes: bool = False) -> None:
        """Raise a ValueError unless the nodes before it, or the data, give its input schema."""
        output, given = self._require_schemas(), self.input_schema or Schema()
        parents = joined(node.output_schema for node in self.parents)
        depended = joined(node.output_schema for node in self.dependencies)
        sources = (depended, parents) if isinstance(self.op, ConcatColumns) else (parents, depended)
        for column in given:
            found = next(
                (s[column.name] for s in (*sources, root_schema) if column.name in s), None
            )
            if found is None:
                raise ValueError(f"Missing column {column.name!r} at the input of {self.label}")
            if found.dtype.without_shape != column.dtype.without_shape:
                raise ValueError(
                    f"Mismatched dtypes for column {column.name!r}: {self.label} expects "
                    f"{column.dtype.name}, but gets {found.dtype.name}"
                )
        self.op.validate_schemas(parents, depended, given, output, strict_dtypes)

    def remove_inputs(self, input_cols: list[str]) -> list[str]:
        """Do without some inputs, and return the outputs that go with them."""
        output, given, gone = self._require_schemas(), Schema(self.input_schema), set(input_cols)
        if gone.isdisjoint(given.column_names):
            return []
        before = self.column_mapping
        self._selector = self.selector.filter_columns(ColumnSelector(input_cols))
        if self._stated is not None or not self.parents or type(self.op) is SelectionOp:
            self.selector = self._selector
        left = self.column_mapping if self._selector else {}
        lost = [n for n in before if n in output and (n not in left or gone & set(before[n]))]
        self.input_schema, self.output_schema = given.without(input_cols), output.without(lost)
        return lost

    def exportable(self, backend: str | None = None) -> bool:
        """Return whether the operator can be exported for a backend."""
        return backend in getattr(self.op, "exportable_backends", ())

    def export(self, output_path: Any, node_id: int | None = None, version: int = 1) -> Any:
        """Export the operator with this node's schemas."""
        schemas = self.input_schema, self.output_schema
        return self.op.export(output_path, *schemas, node_id=node_id, version=version)

    def _require_schemas(self) -> Schema:
        if self.output_schema is None:
            raise RuntimeError("its schemas aren't computed yet; call fit or fit_schema first")
        return self.output_schema

    def __rshift__(self, operator: Any) -> "Node":
        if isinstance(operator, Trimmed):
            return (self >> operator.operator) - operator.dropped
        if isinstance(operator, type) and issubclass(operator, Operator | merlin_dag.Operator):
            operator = operator()
        if isinstance(operator, merlin_dag.Operator):
            operator = wrapped(operator)
        elif not isinstance(operator, Operator):
            if not callable(operator):
                raise ValueError(f"Expected operator or callable after >>, got {operator!r}")
            operator = UDF(operator)
        return _node_of(operator, [self])

    def __add__(self, other: Nodable) -> "Node":
        if not isinstance(other, Node) and not other:
            return self
        first, *others = (*_terms(self), *_terms(Node.construct_from(other)))
        return _node_of(ConcatColumns("+"), [first], others)

    def __radd__(self, other: Nodable) -> "Node":
        return Node.construct_from(other) + self if other else self

    def __sub__(self, other: Nodable) -> "Node":
        listed = other if isinstance(other, list | tuple) else [other]
        if any(isinstance(item, Node) for item in listed):
            return _node_of(SubtractionOp(), [self], listed)
        return _node_of(SubtractionOp(ColumnSelector(other)), [self])

    def __rsub__(self, other: Nodable) -> "Node":
        return Node.construct_from(other) - self

    def __getitem__(self, columns: Any) -> "Node":
        selector = ColumnSelector(columns)
        node = _node_of(SubsetColumns(str(selector.names)), [self])
        node.selector = selector
        return node

    __iter__ = None  # Python would otherwise iterate by `node[0]`, `node[1]` and so on.

    def __repr__(self) -> str:
        return f"<Node {self.label}{'' if self.children else ' output'}>"


def _node_of(op: Operator, parents: list[Node], dependencies: Any = None) -> Node:
    # A subclass of Node is passed on to the nodes after it.
    node: Node = type(parents[0])() if parents else op.create_node(None)
    node.op = op
    for parent in parents:
        node.add_parent(parent)
    listed = dependencies or op.dependencies or []
    for dependency in listed if isinstance(listed, list | tuple) else [listed]:
        if dependency is not None:
            node.add_dependency(dependency)
    return node


def _terms(node: Node) -> list[Node]:
    return node.parents_with_dependencies if type(node.op) is ConcatColumns else [node]


def _nodes(nodable: Nodable) -> list[Node]:
    return list(map(Node.construct_from, nodable if isinstance(nodable, list) else [nodable]))


def _selector_of(nodes: list[Node]) -> ColumnSelector:
    """Return the columns that some nodes give. Groups last until an operator takes them."""
    entries: list[Any] = []
    for node in nodes:
        if isinstance(node.op, Choosing) and node.selector is not None:
            entries += node.selector.grouped_names
        elif node.output_schema is not None:
            entries += node.output_schema.column_names
    return ColumnSelector(entries)
