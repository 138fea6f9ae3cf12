"""The verdicts on table rules, once the aggregates of the whole table are in."""

import heapq
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema import limits
from merlin_schema.arrays.column import Column
from merlin_schema.arrays.formatting import cell_text
from merlin_schema.checking.aggregation import NAN, results, stored_column, sums_of
from merlin_schema.checking.column_plan import PlanOptions
from merlin_schema.checking.rule_plan import now_text, unchecked
from merlin_schema.checking.tally import EXAMPLES, Aggregates, Group, Subject, Tally
from merlin_schema.constraints.custom import CustomRule, RuleError
from merlin_schema.model.schema import Schema
from merlin_schema.text import counted, shortened


def unmet_table_rules(schema: Schema, tally: Tally, options: PlanOptions) -> Iterator[Subject]:
    """Yield a subject for each table rule that is not true, or that cannot be judged."""
    skipped = {subject.rule for subject in tally.violations if subject.unchecked}
    for rule in CustomRule.of(schema):
        if not rule.counts or rule.id in skipped:
            continue
        declared = (schema[name] for name in rule.columns if name in schema)
        if rule.id not in tally.aggregates and not all(map(options.is_expected, declared)):
            continue
        if tally.unreadable:
            yield unchecked(
                rule, "it needs every row, and a file is unreadable", "repair that file"
            )
            continue
        try:
            fault = _fault(rule, tally.aggregates.get(rule.id, Aggregates()), options.now)
            yield from [Subject((), rule.id, fault)] if fault else ()
        except RuleError as error:
            yield unchecked(rule, str(error), error.help)


def _fault(rule: CustomRule, partial: Aggregates, now: datetime) -> str:
    """Return what follows a rule's text in its finding, or nothing if it is true."""
    compiled = rule.compiled(_agreed_types(rule, partial))
    if partial.has_too_many_groups:
        message = f"it has more than {limits.MAX_GROUPS:,} groups"
        raise RuleError("group_by", message, "group by fewer or coarser columns")
    partial.positions([] if compiled.keys else [()])  # A table without rows is a group too.
    groups, least = list(partial.groups), rule.rule.min_group_rows if compiled.keys else 0
    keys = {
        key.columns[0]: stored_column(key.type, [group[at] for group in groups])
        for at, key in enumerate(compiled.keys)
    }
    values = {c.name: stored_column(c.type, results(partial, c)) for c in compiled.test.aggregates}
    verdict = compiled.test.evaluate(keys | values, len(groups), now)
    judged = np.array(sums_of(partial, "rows")) >= least
    if not len(failing := np.flatnonzero(judged & ~verdict.rows_with(True)) if groups else ()):
        return ""
    clock = now_text(compiled, now)
    if not keys:
        outcome = "is null" if verdict.failed is None else "cannot be computed"
        outcome = "is false" if verdict.rows_with(False)[0] else outcome
        seen = ", ".join(filter(None, [_row_text(values, 0), clock]))
        return f"{outcome}: {seen}".removesuffix(": ")
    firsts = heapq.nsmallest(EXAMPLES, map(int, failing), key=lambda at: _in_order(groups[at]))
    shown = [f"{_row_text(keys, at)} has {_row_text(values, at)}" for at in firsts]
    shown += [f"and {len(failing) - EXAMPLES:,} more"] * (len(failing) > EXAMPLES)
    listed = "; ".join(text.removesuffix(" has ") for text in (*shown, clock) if text)
    return f"is not true for {len(failing):,} of {counted(int(judged.sum()), 'group')}: {listed}"


def _agreed_types(rule: CustomRule, partial: Aggregates) -> dict[str, pa.DataType]:
    """Return the type that each column was read in. Only one without a dtype can have several."""
    types: dict[str, pa.DataType] = {}
    for stored in sorted(partial.types):
        (field,) = pa.ipc.read_schema(pa.py_buffer(stored))
        if types.setdefault(field.name, field.type) != field.type:
            message = f"the files differ in the type of `{field.name}`"
            raise RuleError("table", message, "declare its dtype and its shape")
    return {name: types.get(name, pa.null()) for name in rule.columns if name in rule.owner}


def _in_order(group: Group) -> list[tuple[int, Any]]:
    """Sort NaN after the values, and null last."""
    return [(2, 0) if key is None else (1, 0) if key == NAN else (0, key) for key in group]


def _row_text(columns: Mapping[str, Column], at: int) -> str:
    return ", ".join(f"{shortened(name)} = {cell_text(c, at)}" for name, c in columns.items())
