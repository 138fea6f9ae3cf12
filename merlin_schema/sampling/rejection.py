"""Meeting row rules by drawing a failing row's values again.

A row takes the first draw that passes, so it does not depend on which other rows are made with it.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import datetime
from operator import methodcaller

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import columns_of, from_numpy
from merlin_schema.arrays.column import Array
from merlin_schema.constraints.custom import CustomRule, RuleError
from merlin_schema.constraints.policies import Policies
from merlin_schema.model.schema import Schema
from merlin_schema.text import printable

MOST_DRAWS = 256


class RowRules:
    """Row rules that share columns, and so are met together.

    Attributes:
        columns: Those that they read, and those whose lists must stay as long as these.
    """

    def __init__(self, rules: list[CustomRule], columns: list[str], types: pa.Schema) -> None:
        self.columns = columns
        found = dict(zip(types.names, types.types, strict=True))
        self._compiled = {}
        for rule in rules:
            try:
                self._compiled[rule] = rule.compiled(found)
            except RuleError as error:
                raise ValueError(f"cannot sample: {rule}: {error}; declare the dtypes") from None

    def failures(self, table: pa.Table, now: datetime) -> dict[CustomRule, Array]:
        """Return the rows that fail each rule, or for which it cannot be computed."""
        evaluate = methodcaller("evaluate", columns_of(table), len(table), now)
        return {rule: each.failing_rows(evaluate)[0] for rule, each in self._compiled.items()}

    def failing(self, table: pa.Table, now: datetime) -> Array:
        """Return which rows fail any rule."""
        return np.logical_or.reduce(list(self.failures(table, now).values()))

    def met(
        self, table: pa.Table, draw: Callable[[int], pa.Table] | None, now: datetime
    ) -> pa.Table:
        """Return a table whose failing rows have the values of a later `draw` of some columns."""
        at = np.flatnonzero(self.failing(table, now))
        pieces, sources, size = [table], np.arange(len(table)), len(table)
        tried = table.take(from_numpy(at))
        for number in range(1, MOST_DRAWS):
            if not len(at) or draw is None:
                break
            drawn = draw(number).take(from_numpy(at))
            tried = table.take(from_numpy(at))
            for name in drawn.column_names:
                tried = tried.set_column(table.column_names.index(name), name, drawn[name])
            fails = self.failing(tried, now)
            pieces.append(tried.take(from_numpy(passing := np.flatnonzero(~fails))))
            sources[at[passing]] = np.arange(size, size + len(passing))
            at, size = at[fails], size + len(passing)
        if len(at):
            counts = {rule: mask.sum() for rule, mask in self.failures(tried, now).items()}
            rule = max(counts, key=counts.__getitem__)
            why = f"still fails after {MOST_DRAWS} draws of a row"
            why = why if draw else "fails, and unique values cannot be drawn again"
            raise ValueError(
                f"cannot sample: {printable(str(rule))} {why}; state ranges or allowed values "
                "that make it likely, or sample a schema without it"
            )
        return pa.concat_tables(pieces).take(from_numpy(sources)) if size > len(table) else table


def enforced_rules(schema: Schema, columns: Collection[str]) -> list[CustomRule]:
    """Return the rules that a table with these columns could fail a check by."""
    warns = Policies(schema).warns
    rules = (rule for rule in CustomRule.of(schema) if not warns(rule.id, ""))
    return [rule for rule in rules if all(name in columns for name in rule.columns)]


def row_rules(
    schema: Schema, types: pa.Schema, length_groups: Iterable[Collection[str]]
) -> list[RowRules]:
    """Return the row rules in sets that share no column."""
    rules = [rule for rule in enforced_rules(schema, types.names) if not rule.counts]
    sets: list[tuple[set[str], list[CustomRule]]] = []
    tied: Mapping[str, Collection[str]] = {n: group for group in length_groups for n in group}
    for rule in rules:
        names = {other for name in rule.columns for other in tied.get(name, [name])}
        joined = [each for each in sets if each[0] & names]
        sets = [each for each in sets if not each[0] & names]
        names = names.union(*(columns for columns, _ in joined))
        sets.append((names, [*(r for _, others in joined for r in others), rule]))
    return [RowRules(own, [n for n in types.names if n in names], types) for names, own in sets]
