"""A table rule, compiled for the types that the data has."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_bytes
from merlin_schema.arrays.column import Column, Numbers, Strings, namespace_of, to_host
from merlin_schema.arrays.selection import take
from merlin_schema.checking.aggregation import (
    Grouping,
    accumulate,
    add_rows,
    group_label,
    stored_column,
)
from merlin_schema.checking.constraint_plan import SplitStatistics
from merlin_schema.checking.key_sets import key_table
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.rule_plan import RulePlan, unparsed_rows
from merlin_schema.checking.tally import Aggregates, Key, Tally
from merlin_schema.expressions import Aggregate, Computed, Expression
from merlin_schema.expressions.tree import Input
from merlin_schema.expressions.types import BIGINT, column_type, scalar_type
from merlin_schema.expressions.values import both, either, settled


class TableRulePlan(RulePlan):
    """Adds each batch to the aggregates. Rows fail only if they cannot be computed."""

    def start_file(self, tally: Tally) -> None:
        """Note the types that the columns are read in."""
        types = (
            pa.schema([(name, column_type(plan.column, plan.arrow_type).arrow)])
            for name, plan in self._plans.items()
            if not plan.found.all_null
        )
        self._partial(tally).types.update(each.serialize().to_pybytes() for each in types)

    def _partial(self, tally: Tally) -> Aggregates:
        return tally.aggregates.setdefault(self._rule.id, Aggregates())

    def settle(self, splits: Sequence[SplitStatistics], tally: Tally) -> list[bool]:
        """Take the aggregates from statistics, where those are exact or no row is selected."""
        return [self._settle_split(split, tally) for split in splits]

    def _settle_split(self, split: SplitStatistics, tally: Tally) -> bool:
        rows, where = split.rows, self._where and self._where.range(self._ranges(split), self._now)
        if where and where.never_true:
            return True
        if rows is None or self._keys or (where and not where.always_true):
            return False
        grouping = add_rows(partial := Aggregates(), (), rows)
        calls = (call for call in self._test.aggregates if call.argument)
        if not all(self._settle_call(call, split, partial, grouping) for call in calls):
            return False
        self._partial(tally).merge(partial)
        return True

    def _settle_call(
        self, call: Aggregate, split: SplitStatistics, into: Aggregates, grouping: Any
    ) -> bool:
        """Take a column's count, least or greatest value from its statistics, if they have it."""
        assert call.argument is not None
        root = call.argument.root
        if not (isinstance(root, Input) and root.name in self._plans):
            return False
        nulls, low, high, is_exact = split.of(root.name)
        if nulls is None or (rows := split.rows) is None or nulls == rows:
            return nulls == split.rows
        if call.function == "count":
            into.add(f"{call.name}.count", grouping.at, rows - nulls)
        if call.function not in ("min", "max") or not is_exact:
            return call.function == "count"
        ends = stored_column(scalar_type(self._plans[root.name].found.dtype), [low, high])
        column, failed = call.argument.evaluate({root.name: ends}, 2)
        accumulate(into, call, column, grouping)
        return failed is None

    def check(self, batch: Mapping[str, Column], recorder: Recorder) -> None:
        """Aggregate the selected rows.

        A cell that did not parse is null for the aggregates that read it. Only in `where` or a key
        does it leave the row out of all, so that no aggregate depends on what the others read.
        """
        batch, rows = self._completed(batch, recorder), len(recorder.block)
        calls = [call for call in self._test.aggregates if call.argument]
        expressions = [*self._keys, *filter(None, (call.argument for call in calls))]
        results = [self._evaluate(each, batch, recorder) for each in expressions]
        selected = failed = None
        if self._where:
            where = self._evaluate(self._where, batch, recorder)
            selected, failed = where.rows_with(True), where.failed
        unparsed = either(*(unparsed_rows(key, recorder.block.unparsed) for key in self._keys))
        selected = selected if unparsed is None else both(selected, ~unparsed)
        if (lost := either(*(result.failed for result in results))) is not None:
            failed, selected = either(failed, both(lost, selected)), both(~lost, selected)
        self._record(batch, recorder, failed, failed)
        columns = [result.column for result in results]
        if selected is not None:
            kept = namespace_of(selected).flatnonzero(selected)
            columns, rows = [take(column, kept) for column in columns], len(kept)
        if rows:
            keys, arguments = columns[: len(self._keys)], columns[len(self._keys) :]
            self._aggregate(keys, dict(zip(calls, arguments, strict=True)), rows, recorder)

    def _evaluate(
        self, expression: Expression, batch: Mapping[str, Column], recorder: Recorder
    ) -> Computed:
        """Return an expression's values, which are null where a cell did not parse."""
        column = batch[expression.root.name] if isinstance(expression.root, Input) else None
        is_narrow = isinstance(column, Numbers) and column.values.itemsize < 8
        if is_narrow and expression.type == BIGINT:  # Aggregates have no need of wider integers.
            return Computed(column)
        result = expression.evaluate(batch, len(recorder.block), self._now)
        if (unparsed := unparsed_rows(expression, recorder.block.unparsed)) is None:
            return result
        failed = None if result.failed is None else both(result.failed, ~unparsed)
        return settled(result.column, both(result.column.validity, ~unparsed), failed)

    def _aggregate(
        self, keys: list[Column], arguments: Mapping[Aggregate, Any], rows: int, recorder: Recorder
    ) -> None:
        if not (grouping := add_rows(partial := self._partial(recorder.tally), keys, rows)):
            return
        for call, column in arguments.items():
            if call.function != "count distinct":
                accumulate(partial, call, column, grouping)
                continue
            key = Key((), aggregate=(self._rule.id, call.name))
            values = [column, _labels(partial, grouping, rows)] if keys else [column]
            recorder.tally.keys.append((key, key_table(values, recorder, False)))


def _labels(partial: Aggregates, grouping: Grouping, rows: int) -> Strings:
    """Return each row's group as text."""
    groups = list(partial.groups)
    labels = from_bytes([group_label(groups[at]) for at in grouping.at.tolist()])
    codes = np.zeros(rows, np.int64) if grouping.ids is None else to_host(grouping.ids)
    return Strings(dtypes.binary, labels, codes)
