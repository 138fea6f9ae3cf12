"""The columns that nodes give while a graph is compiled, and those that they leave out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from merlin_dag.nodes.node import Node
from merlin_dag.plan.table_facts import side_by_side
from merlin_schema import Schema


@dataclass(frozen=True)
class NodeOutput:
    """A node's output.

    `sources` and `rows_from` are as in a `Step`. `lost` columns are made from removed inputs.
    `unchanged` gives the data's name for each column that is still as the data has it.
    """

    schema: Schema
    sources: Mapping[str, int]
    rows_from: int
    groups: tuple[tuple[str, ...], ...] = ()
    lost: frozenset[str] = frozenset()
    also_alone: frozenset[str] = frozenset()
    unchanged: Mapping[str, str] = field(default_factory=dict)

    @property
    def alone(self) -> list[str]:
        """The columns that are selected outside a group. One may be in a group as well."""
        only_grouped = {name for group in self.groups for name in group} - self.also_alone
        return [name for name in self.sources if name not in only_grouped]

    def only(self, names: Sequence[str]) -> "NodeOutput":
        """Return some of the columns, in no groups."""
        schema, sources = self.schema.select_by_name(names), {n: self.sources[n] for n in names}
        lost = self.lost.intersection(names)
        return NodeOutput(schema, sources, self.rows_from, lost=lost, unchanged=self.unchanged)


def joined(views: Sequence[NodeOutput], root: NodeOutput) -> NodeOutput:
    """Return outputs side by side. Of two columns with one name, the later wins."""
    if len(views) == 1:
        return views[0]
    winners = {name: view for view in views for name in view.sources}
    unchanged = {n: view.unchanged[n] for n, view in winners.items() if n in view.unchanged}
    # A rule of the data may name columns that arrive by different branches.
    branches = [(root.schema, unchanged)] + [
        (view.schema, {name: name for name in view.sources if winners[name] is view})
        for view in views
    ]
    return NodeOutput(
        side_by_side({name: view.schema[name] for name, view in winners.items()}, branches),
        {name: view.sources[name] for name, view in winners.items()},
        views[0].rows_from,
        tuple(dict.fromkeys(group for view in views for group in view.groups)),
        frozenset(name for name, view in winners.items() if name in view.lost),
        frozenset(name for view in views for name in view.alone),
        unchanged,
    )


def unselected(
    node: Node, outputs: Mapping[Node, NodeOutput], starts: Collection[Node]
) -> list[NodeOutput]:
    """Return the columns that `[]` and `-` left out on the way to a node, to be `joined`.

    The nearest wins, and of two branches the right one. The search ends where the rows change, and
    at the `starts` of subgraphs. It passes over a subgraph, whose inner columns are its own.
    """
    found, seen, stack = [], set(), list(node.parents)
    while stack:
        if (at := stack.pop()) in seen or at in starts:
            continue
        seen.add(at)
        own = outputs[at]
        parents = at.subgraph[1].parents if at.subgraph else at.parents
        parents = tuple(p for p in parents if p not in starts)
        stack += [parent for parent in parents if outputs[parent].rows_from == own.rows_from]
        for parent in reversed(parents) if at.op is None and not at.subgraph else ():
            if names := [name for name in outputs[parent].sources if name not in own.sources]:
                found.append(outputs[parent].only(names))
    return found[::-1]
