"""Following columns back through a plan's steps, to warn of leaked targets and lost results."""

from collections.abc import Iterator, Mapping
from functools import cache

from merlin_dag.nodes.operator import EARLIER, LATER, OWN, FittedToDependencies, RowsRead
from merlin_dag.plan.program import DATA, Projection, Step
from merlin_schema import Schema, Tags

StepColumn = tuple[int, str]  # The number of the step that gives a column, and its name there.


class Lineage:
    """Says where columns come from. `steps` may grow while a graph is compiled."""

    def __init__(self, root: Schema, steps: Mapping[int, Step]) -> None:
        self._root, self._steps = root, steps
        self._unchanged = cache(lambda at: steps[at].op._unchanged(steps[at].selector))
        self._reads = cache(self._rows_read)

    def origin(self, at: int, name: str) -> StepColumn:
        """Return where a column's values were made, before any renaming, tagging or filtering."""
        while at != DATA and (old := self._unchanged(at).get(name)) is not None:
            if old not in self._steps[at].sources:  # It was removed.
                break
            at, name = self._steps[at].sources[old], old
        return at, name

    def holds_codes(self, at: int, name: str) -> bool:
        """Return whether a column's values are codes that one of the steps gave."""
        at = self.origin(at, name)[0]
        return at != DATA and self._steps[at].op._gives_codes

    def undoes(self, name: str, winner: int, loser: int) -> bool:
        """Return whether one step's column is raw, or is what another's was before it changed."""
        kept = self.origin(winner, name)
        if kept == self.origin(loser, name):
            return False
        while loser != DATA and name in self._steps[loser].sources:
            if (loser := self._steps[loser].sources[name]) == kept[0]:
                return True
        return kept == (DATA, name)

    def leaks(self, projection: Projection, output: Schema) -> Iterator[str]:
        """Yield a message for each output that is no target, but depends on its row's target."""
        tagged = self._tagged_targets()
        targets = self._encoded_targets() | tagged
        # For each column: the targets that reach it, each with the rows that it is read in.
        reached = {target: {(target, OWN)} for target in targets}
        for at in self._steps if targets else ():
            for name, inputs in self._reads(at).items():
                found = reached.setdefault((at, name), set())
                for source, row in inputs:
                    for target, its_row in reached.get(source, ()):
                        found.update((target, each) for each in _through(row, its_row))
        for column in output if targets else ():
            found = reached.get((projection.sources[column.name], column.name), set())
            # Where a target is not tagged, neither is a label that is made from it row by row.
            known = tagged.keys() | {target for target, row in found if row != OWN}
            leaked = [target for target, row in found if row == OWN and target in known]
            if leaked and Tags.TARGET not in column.tags:
                label = targets[max(leaked)]
                yield f"`{column.name}` is not a target, but depends on its own row's {label}"

    def _tagged_targets(self) -> dict[StepColumn, str]:
        """Describe each column where it is first tagged, and the one that alone gives it."""
        tagged = [(DATA, column.name) for column in self._root if Tags.TARGET in column.tags]
        for at, step in self._steps.items():
            if names := [c.name for c in step.output_schema if Tags.TARGET in c.tags]:
                before = {c.name for c in step.input_schema if Tags.TARGET in c.tags}
                mapping = step.op.column_mapping(step.selector)
                tagged += [(at, n) for n in names if before.isdisjoint(mapping.get(n, ()))]
        targets = {self.origin(at, name): f"`{name}`" for at, name in tagged}
        for source, label in list(targets.items()):
            while earlier := self._only_input(*source):
                source = self.origin(*earlier)
                own = f"`{source[1]}`"
                targets.setdefault(source, own if own == label else f"{own}, which gives {label}")
        return targets

    def _encoded_targets(self) -> dict[StepColumn, str]:
        """Describe the columns that an operator takes as targets."""
        return {
            self.origin(at, name): f"`{name}`"
            for step in self._steps.values()
            if isinstance(step.op, FittedToDependencies) and step.op._takes_targets
            for name, at in step.fit_sources.items()
        }

    def _only_input(self, at: int, name: str) -> StepColumn | None:
        """Return the one value of its row that a column is computed from. A key is not that."""
        if at == DATA or not (step := self._steps[at]).op.keeps_rows:
            return None
        if step.fit_sources or (step.dependencies and not step.op._maps_dependencies):
            return None
        if len(inputs := self._reads(at).get(name, [])) != 1:
            return None
        # The last item of a list may be the label, and the others a feature.
        return None if step.input_schema[inputs[0][0][1]].is_list else inputs[0][0]

    def _rows_read(self, at: int) -> dict[str, list[tuple[StepColumn, int]]]:
        step, unchanged = self._steps[at], self._unchanged(at)
        shared = () if step.op._maps_dependencies else step.dependencies
        inputs: RowsRead = {
            name: [(unchanged[name], OWN)]
            if name in unchanged
            else [(n, OWN) for n in (*mapped, *shared)]
            for name, mapped in step.op.column_mapping(step.selector).items()
        }
        sources = step.fit_projection.sources
        return {
            name: [((sources[n], n), row) for n, row in read if n in sources]
            for name, read in (inputs | step.op._rows_read(step.selector)).items()
        }


def _through(row: int, its_row: int) -> tuple[int, ...]:
    """Return the rows that two reads in turn may reach. Back and then ahead may reach any."""
    return (EARLIER, OWN, LATER) if {row, its_row} == {EARLIER, LATER} else (row or its_row,)
