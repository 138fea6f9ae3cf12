"""The table of cases by area and backend."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pytest

from merlin_conformance.runs.selection import BACKEND_NAMES, BACKEND_PROPERTY, CASE_PROPERTY, Label

NOT_APPLICABLE = "not applicable: "
# From best to worst. Of a test's set-up, call and tear-down, the worst counts.
_OUTCOMES = ("passed", "n/a", "skipped", "known", "FAILED")
_MOST_FAILURES = 20


def lines(stats: Mapping[str, Sequence[Any]]) -> list[str]:
    """Return the summary of a run's reports, which is empty if none is about a case."""
    worst: dict[str, tuple[Label, str]] = {}
    reasons: Counter[str] = Counter()
    for report, label, outcome in _results(stats):
        before = worst.get(report.nodeid, (label, "passed"))[1]
        worst[report.nodeid] = label, max(before, outcome, key=_OUTCOMES.index)
        if outcome == "n/a":
            reasons[str(report.longrepr[2]).partition(NOT_APPLICABLE)[2]] += 1
    failed = sorted(label for label, outcome in worst.values() if outcome == "FAILED")
    notes = [f"n/a ({count}): {reason}" for reason, count in sorted(reasons.items())]
    notes += [f"FAILED: {c}{b and f' on {b}'}" for c, b in failed[:_MOST_FAILURES]]
    notes += [f"and {len(failed) - _MOST_FAILURES} more"] if failed[_MOST_FAILURES:] else []
    return _table(list(worst.values())) + notes if worst else []


def _results(stats: Mapping[str, Sequence[Any]]) -> Iterator[tuple[Any, Label, str]]:
    for report in (report for reports in stats.values() for report in reports):
        if not isinstance(report, pytest.TestReport) or (report.passed and report.when != "call"):
            continue
        properties = {name: value for name, value, *_ in report.user_properties}
        if CASE_PROPERTY in properties:
            label = Label(str(properties[CASE_PROPERTY]), str(properties[BACKEND_PROPERTY]))
            yield report, label, _outcome(report)


def _outcome(report: pytest.TestReport) -> str:
    if not report.skipped:
        return "passed" if report.passed else "FAILED"
    if hasattr(report, "wasxfail"):
        return "known"
    return "n/a" if NOT_APPLICABLE in str(report.longrepr) else "skipped"


def _table(results: Sequence[tuple[Label, str]]) -> list[str]:
    cells: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for label, outcome in results:
        cells[label.area, label.backend][outcome] += 1
    used = {backend for _, backend in cells}
    backends = [name for name in ("", *BACKEND_NAMES) if name in used]
    rows = [["area", *(name or "no backend" for name in backends)]]
    for area in sorted({area for area, _ in cells}):
        counts = [cells[area, backend] for backend in backends]
        rows.append([area, *(", ".join(f"{c[o]} {o}" for o in _OUTCOMES if c[o]) for c in counts)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
