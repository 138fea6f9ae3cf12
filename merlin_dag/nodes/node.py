"""Nodes, and the operators `>>`, `+`, `-` and `[]` that build them. Nodes are immutable."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from merlin_dag.nodes.drawing import drawing
from merlin_dag.nodes.selection import Selection

_BUNDLE = 64


class ColumnSelector(Selection):
    """Columns by name, by tag, or all of them. It is an immutable value.

    Args:
        names: A name or a list of names; `"*"` for all columns. A list inside the list is a group,
            which an operator such as `Categorify` treats as one.
        subgroups: More groups.
        tags: Also select the columns that have any of these tags.
    """

    __slots__ = ()

    def __rshift__(self, operator: object) -> "Node":
        return Node(self) >> operator

    def __sub__(self, columns: object) -> "Node":
        return Node(self) - columns


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    """A step of a pipeline, with all that comes before it. Build nodes with `>>`, `+`, `-`, `[]`.

    Attributes:
        selector: The columns that it takes from its parents, or from the data if it has none.
        op: What it does to them; None if it only chooses and joins columns.
        parents: Whose columns it takes. If two have a column of one name, the later one wins.
        dependencies: More columns that the operator may read.
        without: Columns to leave out.
        grouped: Whether its columns form one group.
        subgraph: For the end of a subgraph, its name and the node where it starts.
    """

    selector: Any = None
    op: Any = None
    parents: tuple["Node", ...] = ()
    dependencies: tuple["Node | ColumnSelector", ...] = ()
    without: "Node | ColumnSelector | None" = None
    grouped: bool = False
    subgraph: tuple[str, "Node"] | None = None
    _source: "Node | None" = field(default=None, kw_only=True)
    """Inside a subgraph, the node that stands for the data when a dependency is named."""
    _rows_from: "Node | None" = field(default=None, init=False)
    """The last node up to here that may add, drop or move rows."""

    def __post_init__(self) -> None:
        selector = "*" if self.selector is None else self.selector
        vars(self)["selector"] = ColumnSelector(selector)
        branches = [*self.parents, *(node for node in self.dependencies if isinstance(node, Node))]
        origins = list(dict.fromkeys(branch._rows_from for branch in branches)) or [None]
        if len(origins) > 1:
            one, other = (origin.label if origin else "the input" for origin in origins[:2])
            raise ValueError(
                f"{self.label} joins the rows from {one} with those from {other}, which may "
                "differ; join the branches first, and change the rows after that"
            )
        vars(self)["_rows_from"] = origins[0] if getattr(self.op, "keeps_rows", True) else self

    @property
    def label(self) -> str:
        """A short description, for messages and drawings."""
        if self.op is not None:
            return str(getattr(self.op, "label", None) or getattr(self.op, "__name__", "UDF"))
        if self.subgraph:
            return self.subgraph[0]
        if self.without is not None:
            return "-" if isinstance(self.without, Node) else f"- [{self.without}]"
        return "+" if len(self.parents) > 1 else f"[{self.selector}]"

    @property
    def upstream(self) -> list["Node"]:
        """The nodes that this one refers to."""
        others = (*self.dependencies, self._source, self.without)
        return [*self.parents, *(node for node in others if isinstance(node, Node))]

    def __rshift__(self, operator: Any) -> "Node":
        if isinstance(operator, type) and hasattr(operator, "create_node"):
            operator = operator()
        if hasattr(operator, "create_node"):
            node: Node = operator.create_node(self)
            return node
        if not callable(operator):
            raise TypeError(f"`>>` needs an operator or a function on its right, not {operator!r}")
        return Node(op=operator, parents=(self,))

    def __add__(self, other: Any) -> "Node":
        if other is None or (not isinstance(other, Node) and not other):
            return self
        both = (*self._terms(), *as_node(other)._terms())
        terms = tuple(dict.fromkeys(reversed(both)))[::-1]
        # Each `+` copies the terms, so a sum of thousands keeps them in bundles.
        latest = terms[-_BUNDLE:]
        if len(terms) > _BUNDLE and all(term._terms() == (term,) for term in latest):
            terms = (*terms[:-_BUNDLE], Node(parents=latest))
        return Node(parents=terms)

    def __radd__(self, other: Any) -> "Node":
        return as_node(other) + self if other else self

    def __sub__(self, columns: Any) -> "Node":
        without = columns if isinstance(columns, Node) else ColumnSelector(columns)
        return Node(parents=(self,), without=without)

    def __rsub__(self, other: Any) -> "Node":
        return as_node(other) - self

    def __getitem__(self, columns: Any) -> "Node":
        return Node(ColumnSelector(columns), parents=(self,))

    __iter__ = None  # Python would otherwise iterate by `node[0]`, `node[1]` and so on.

    def _terms(self) -> tuple["Node", ...]:
        plain = self.op is None and self.without is None and not (self.grouped or self.subgraph)
        return self.parents if plain and self.selector.all and len(self.parents) > 1 else (self,)

    def __deepcopy__(self, memo: Any) -> "Node":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle would recurse once for each node of a chain.
        nodes = list(in_order([self]))
        numbers = {node: number for number, node in enumerate(nodes)}
        return _unpickled, ([_relinked(vars(node), numbers.__getitem__) for node in nodes],)

    def __repr__(self) -> str:
        return f"<Node {self.label}>"

    def _repr_svg_(self) -> str:
        return drawing(list(in_order([self])))


def as_node(value: Any) -> Node:
    """Return the node for a name, a list, a selector or an operator. Listed nodes form a group."""
    if isinstance(value, Node):
        return value
    if hasattr(value, "create_node"):
        return Node().__rshift__(value)
    if isinstance(value, list | tuple) and any(isinstance(item, Node) for item in value):
        return Node(parents=tuple(map(as_node, value)), grouped=True)
    return Node(ColumnSelector(value))


def in_order(outputs: Iterable[Node]) -> Iterator[Node]:
    """Yield each node once, in topological order."""
    seen: set[Node] = set()
    stack = [(node, False) for node in outputs][::-1]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node not in seen:
            seen.add(node)
            stack += [(node, True), *((earlier, False) for earlier in reversed(node.upstream))]


def rebuilt(
    output: Node,
    new_op: Callable[[Any], Any] = lambda op: op,
    source: Node | None = None,
    replaced: Mapping[Node, Node] = {},
) -> Node:
    """Return a copy of a graph.

    Args:
        output: The graph's last node.
        new_op: Gives the operator to put in the place of each.
        source: Feeds the nodes that read from the data.
        replaced: Nodes to swap, with all that comes before them.
    """
    twins = dict(replaced)
    for node in in_order([output]):
        if node not in twins:
            changes = _relinked(vars(node), twins.__getitem__)
            changes["op"] = None if node.op is None else new_op(node.op)
            if source is not None and not node.parents:
                changes["parents"] = (source,)
            reads_more = node.dependencies or getattr(node.op, "partition_keys", ())
            if source is not None and reads_more and node._source is None:
                changes["_source"] = source
            twins[node] = Node(**changes)
    return twins[output]


def _relinked(state: dict[str, Any], twin: Callable[[Any], Any], link: type = Node) -> Any:
    """Return a node's arguments, with each `link` to another node put through `twin`."""

    def follow(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(follow, value))
        return twin(value) if isinstance(value, link) else value

    links = ("parents", "dependencies", "_source", "without", "subgraph")
    values = {name: state[name] for name in ("selector", "op", "grouped")}
    return values | {name: follow(state[name]) for name in links}


def _unpickled(states: list[dict[str, Any]]) -> Node:
    nodes: list[Node] = []
    for state in states:
        nodes.append(Node(**_relinked(state, nodes.__getitem__, int)))
    return nodes[-1]
