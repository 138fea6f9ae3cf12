"""The table of cases by area and backend, and the refusal of a run that showed nothing."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import pytest

from merlin_conformance.runs.selection import BACKEND_NAMES, BACKEND_PROPERTY, CASE_PROPERTY, Label

NOT_APPLICABLE = "not applicable: "
# From best to worst. Of a test's set-up, call and tear-down, the worst counts.
_OUTCOMES = ("passed", "n/a", "skipped", "known", "FAILED")
_MOST_FAILURES = 20
_WITHOUT_RUNNING = ("collectonly", "setuponly", "showfixtures", "show_fixtures_per_test")


class Summary:
    """A plugin that follows the cases of one run."""

    def __init__(self) -> None:
        self._worst: dict[str, tuple[Label, str]] = {}
        self._reasons: Counter[str] = Counter()
        self._any_test_passed = False
        self._in_vain: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Note how a case went."""
        if report.passed and report.when != "call":
            return
        self._any_test_passed |= report.passed
        properties = {name: value for name, value, *_ in report.user_properties}
        if CASE_PROPERTY not in properties:
            return
        label = Label(str(properties[CASE_PROPERTY]), str(properties[BACKEND_PROPERTY]))
        outcome, before = _outcome(report), self._worst.get(report.nodeid, (label, "passed"))[1]
        self._worst[report.nodeid] = label, max(before, outcome, key=_OUTCOMES.index)
        if outcome == "n/a" and isinstance(report.longrepr, tuple):
            self._reasons[report.longrepr[2].partition(NOT_APPLICABLE)[2]] += 1

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Refuse a green run in which nothing passed of what was asked for."""
        config = session.config
        only_lists = any(config.getoption(name, False) for name in _WITHOUT_RUNNING)
        if session.exitstatus == pytest.ExitCode.OK and not only_lists:
            self._in_vain = self._without_a_pass(config)
            if self._in_vain:
                session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        """Show the cases by area and backend, if any ran or should have."""
        if not (self._worst or self._in_vain):
            return
        terminalreporter.section("merlin-schema conformance")
        for line in self._lines() if self._worst else ():
            terminalreporter.line(line)
        if self._in_vain:
            hint = "" if self._worst else "; the kit's cases need `--pyargs merlin_conformance`"
            where = " or ".join(self._in_vain)
            terminalreporter.line(f"The run fails, as no case passed {where}{hint}", red=True)

    def _without_a_pass(self, config: pytest.Config) -> list[str]:
        passed = [label for label, outcome in self._worst.values() if outcome == "passed"]
        # A backend in a project's `addopts` need not have a case in each file that is run.
        due = {str(word).rpartition("=")[2] for word in config.invocation_params.args}
        due |= {label.backend for label, _ in self._worst.values()}
        backends = due & set(config.getoption("merlin_backend") or ())
        backends -= {p.backend for p in passed}
        areas = set(config.getoption("merlin_area") or ()) - {p.area for p in passed}
        lacking = [f"on {name}" for name in sorted(backends)]
        lacking += [f"in the area {area}" for area in sorted(areas)]
        if lacking or passed:
            return lacking
        is_only_cases = self._worst and not self._any_test_passed
        return ["at all"] if is_only_cases or config.getoption("merlin_validator") else []

    def _lines(self) -> list[str]:
        results = list(self._worst.values())
        failed = sorted(label for label, outcome in results if outcome == "FAILED")
        notes = [f"n/a ({count}): {reason}" for reason, count in sorted(self._reasons.items())]
        notes += [f"FAILED: {c}{b and f' on {b}'}" for c, b in failed[:_MOST_FAILURES]]
        notes += [f"and {len(failed) - _MOST_FAILURES} more"] if failed[_MOST_FAILURES:] else []
        return _table(results) + notes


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
