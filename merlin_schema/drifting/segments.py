"""Comparing two tables segment by segment, where a segment is the rows with one value."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from merlin_schema.drifting.columns import ColumnComparer
from merlin_schema.drifting.default_limits import is_halved_or_doubled
from merlin_schema.drifting.distances import ColumnPair, Reason
from merlin_schema.drifting.results import Results
from merlin_schema.model.schema import Schema
from merlin_schema.near_names import NearNames
from merlin_schema.profiling import Profile
from merlin_schema.profiling.segments import SegmentProfiles, Segments
from merlin_schema.report import Finding
from merlin_schema.runs import DataName
from merlin_schema.shares import share_text
from merlin_schema.text import counted

MOST_SEGMENTS = 50
FEWEST_ROWS = 30
_SEGMENTS_NAMED = 5
# The whole table has these findings too, or else they do not hold.
_OF_STRUCTURE = ("drift.type", "drift.column_added", "drift.column_removed")


class ComparedTable(NamedTuple):
    """A table's profile, and what profiles its segments if its rows are at hand, and its name."""

    profile: Profile
    segments: Callable[[Segments], SegmentProfiles] | None = None
    name: DataName = DataName()


def compare_segments(
    tables: tuple[ComparedTable, ComparedTable],
    by: str,
    schema: Schema,
    results: Results,
    skew: bool,
) -> None:
    """Add the distances and the findings of each segment to those of the whole table."""
    (base, split_base, _), (current, split_current, _) = tables
    chosen = _chosen(base, current, by)
    if isinstance(chosen, Reason) or not (split_base and split_current):
        advice = "name a column of categories that both tables have"
        if not (split_base and split_current):
            chosen = f"the {'current table' if split_base else 'base'} is a profile, which has none"
            advice = "give the data in its place"
        fault = f"segments of `{by}` were not compared: {chosen}"
        results.unchecked.append(Finding("drift.not_compared", by, fault, advice))
        return
    segments, names = chosen
    was, now = split_base(segments), split_current(segments)
    numbers, sizes, empty = was.keys() | now.keys(), (base.rows, current.rows), Profile(0, {})
    compared = []
    for number in sorted(numbers, key=lambda n: (-was.get(n, empty).rows, names[n])):
        pair, found = (was.get(number, empty), now.get(number, empty)), Results(names[number])
        before, after = pair[0].rows / sizes[0], pair[1].rows / sizes[1]
        if is_halved_or_doubled(before, after, sizes, len(numbers)):
            fault = f"the share of rows went from {share_text(before)} to {share_text(after)}"
            advice = "look for a source that was lost or added"
            found.warnings.append(Finding("drift.rows", "", fault, advice))
        if number in was and number in now:
            rows = (pair[0].rows, pair[1].rows)
            ColumnComparer(found, skew).compare(pair[0].columns, pair[1].columns, schema, rows)
        compared.append(found)
    _gather(compared, results)


def _chosen(base: Profile, current: Profile, by: str) -> tuple[Segments, list[str]] | Reason:
    """Return the largest segments of either table and their names, or why there are none."""
    for side, table in (("base", base), ("current", current)):
        if by not in table:
            near = NearNames(list(table.columns)).nearest(by)
            return f"the {side} table has no such column" + (f", but `{near}`" if near else "")
        if table[by].list_lengths:
            return "it holds lists"
    values = ColumnPair(base[by], current[by], (base.rows, current.rows)).values
    if isinstance(values, Reason):
        return f"it {values}"
    shares: dict[object, float] = {}
    for summary in values.summaries.values():
        for key, seen in zip(summary.counts.keys.tolist(), summary.counts.seen, strict=True):
            if seen >= FEWEST_ROWS:
                shares[key] = shares.get(key, 0) + seen / summary.total
    if not shares:
        return f"none of its values has {FEWEST_ROWS} rows"
    largest = sorted(shares, key=lambda key: -shares[key])[:MOST_SEGMENTS]
    keys = np.sort(np.array(largest, summary.counts.keys.dtype))
    names = [f"{by} = {values.text(key)}" for key in keys.tolist()]
    return Segments(by, summary.dtype, keys), [*names, f"{by} is null", f"{by} is another value"]


def _gather(compared: list[Results], results: Results) -> None:
    """Keep few findings of each rule and column, since one fault may show in every segment."""
    ratios = {
        (d.segment, d.rule, d.column): d.value / d.limit if d.limit else d.value
        for found in compared
        for d in found.distances
    }
    named = set()
    for group in ("errors", "warnings"):
        for alike in _by_subject(compared, group).values():
            alike.sort(key=lambda f: -ratios.get((f.segment, f.rule, f.column), 0))
            shown, more = alike[:_SEGMENTS_NAMED], len(alike) - _SEGMENTS_NAMED
            if more > 0:
                note = f"it also moved in {counted(more, 'more segment')}; {shown[-1].help}"
                shown[-1] = replace(shown[-1], help=note)
            getattr(results, group).extend(shown)
            named |= {(finding.segment, finding.rule, finding.column) for finding in shown}
    for distance in (distance for found in compared for distance in found.distances):
        is_named = (distance.segment, distance.rule, distance.column) in named
        results.distances.append(distance if is_named else replace(distance, bins=()))


def _by_subject(compared: list[Results], group: str) -> Mapping[tuple[str, str], list[Finding]]:
    subjects = defaultdict(list)
    for found in compared:
        for finding in getattr(found, group):
            if finding.rule not in _OF_STRUCTURE:
                message = f"where {found.segment}, {finding.message}"
                named = replace(finding, message=message, segment=found.segment)
                subjects[finding.rule, finding.column].append(named)
    return subjects
