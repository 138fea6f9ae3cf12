"""Following columns back through a plan's steps, to warn of leaked targets and lost results."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache

from merlin_dag.plan.program import DATA, Projection, Step
from merlin_schema import Finding, Schema, Tags

StepColumn = tuple[int, str]  # The number of the step that gives a column, and its name there.


class Lineage:
    """Says where columns come from. `steps` may grow while a graph is compiled."""

    def __init__(self, root: Schema, steps: Mapping[int, Step]) -> None:
        self._root, self._steps = root, steps
        self._unchanged = cache(lambda at: steps[at].op._unchanged(steps[at].selector))

    def origin(self, at: int, name: str) -> StepColumn:
        """Return where a column's values were made, before any renaming, tagging or filtering."""
        while at != DATA and (old := self._unchanged(at).get(name)) is not None:
            if old not in self._steps[at].sources:  # It was removed.
                break
            at, name = self._steps[at].sources[old], old
        return at, name

    def undoes(self, name: str, winner: int, loser: int) -> bool:
        """Return whether one step's column is raw, or is what another's was before it changed."""
        kept = self.origin(winner, name)
        if kept == self.origin(loser, name):
            return False
        while loser != DATA and name in self._steps[loser].sources:
            if (loser := self._steps[loser].sources[name]) == kept[0]:
                return True
        return kept == (DATA, name)

    def leaks(self, projection: Projection, output: Schema) -> Iterator[Finding]:
        """Yield a finding for each output that is no target, but depends on its row's target."""
        reached = {self.origin(*target): target[1] for target in self._targets()}
        for at, step in self._steps.items() if reached else ():
            reads = step.fit_projection.sources
            for name, inputs in self._own_row_inputs(at).items():
                sources = ((reads[n], n) for n in inputs if n in reads)
                if target := next(filter(None, map(reached.get, sources)), None):
                    reached.setdefault((at, name), target)
        for column in output if reached else ():
            target = reached.get((projection.sources[column.name], column.name))
            if target and Tags.TARGET not in column.tags:
                yield Finding(
                    "workflow.leak",
                    column.name,
                    f"`{column.name}` is not a target, but depends on its own row's `{target}`",
                    "tag it with Tags.TARGET if it is a label; for a feature, use TargetEncoding "
                    "with folds, Lag or Rolling",
                )

    def _targets(self) -> Iterator[StepColumn]:
        """Yield each column where it is first tagged. One that inherits the tag may be a lag."""
        yield from ((DATA, column.name) for column in self._root if Tags.TARGET in column.tags)
        for at, step in self._steps.items():
            if tagged := [c.name for c in step.output_schema if Tags.TARGET in c.tags]:
                before = {c.name for c in step.input_schema if Tags.TARGET in c.tags}
                mapping = step.op.column_mapping(step.selector)
                yield from ((at, n) for n in tagged if before.isdisjoint(mapping.get(n, ())))

    def _own_row_inputs(self, at: int) -> Mapping[str, Iterable[str]]:
        step, unchanged = self._steps[at], self._unchanged(at)
        shared = () if step.op._maps_dependencies else step.dependencies
        inputs = {
            name: [unchanged[name]] if name in unchanged else [*mapped, *shared]
            for name, mapped in step.op.column_mapping(step.selector).items()
        }
        return inputs | step.op._own_row_inputs(step.selector)
