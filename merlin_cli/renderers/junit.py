"""A report as JUnit XML: a test case for each finding, and for each distance within its limit."""

from collections import Counter
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from merlin_cli.outcome import Outcome, Status
from merlin_cli.renderers.text import closing_lines, finding_lines
from merlin_schema.report import Finding, RunInfo, by_severity
from merlin_schema.text import printable

_SUITE = "merlin-schema"
_PASSED = "system-out"  # A case that holds only output has passed.
_RESULTS = {Status.OK: _PASSED, Status.ERRORS: "failure", Status.COULD_NOT_CHECK: "error"}
_RUN_FACTS = ("snapshot", "where", "schema_file", "schema_name", "schema_version", "schema_owner")
_COUNTS = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(outcome: Outcome, colour: bool) -> str:
    """Return one test suite, in ASCII. It fails exactly when the command does."""
    cases = [*_findings(outcome), *_distances(outcome)]
    closing = list(closing_lines(outcome))
    result = _RESULTS[outcome.status]
    if result == _PASSED or not _count(cases, result):
        cases.append(_case(_SUITE, "run", result, closing[0] if closing else "", closing))
    _number_repeats(cases)
    counts = {name: str(_count(cases, tag)) for name, tag in _COUNTS.items()}
    totals = {"name": _SUITE, "tests": str(len(cases)), **counts, "time": "0"}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", totals)
    if run := outcome.report.run:
        suite.set("timestamp", f"{run.time:%Y-%m-%dT%H:%M:%S}")  # JUnit's schema allows no zone.
        suite.append(_properties(run))
    suite.extend(cases)
    SubElement(suite, "system-out").text = "\n".join(closing)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "us-ascii").decode()}\n'


def _properties(run: RunInfo) -> Element:
    facts = {"data": ", ".join(run.data), "base": ", ".join(run.base)}
    facts |= {name: getattr(run, name) for name in _RUN_FACTS}
    properties = Element("properties")
    for name in filter(facts.get, facts):
        SubElement(properties, "property", name=name, value=printable(facts[name]))
    return properties


def _findings(outcome: Outcome) -> Iterator[Element]:
    warning = "failure" if outcome.fails_on_warnings else _PASSED
    results = {"unchecked": "error", "error": "failure", "warning": warning}
    for severity, finding in by_severity(outcome.report):
        yield _finding(finding, results[severity], finding_lines(severity, finding, outcome))
    for finding in outcome.report.waived:
        yield _finding(finding, "skipped", finding_lines("waived", finding, outcome))


def _finding(finding: Finding, result: str, lines: Iterable[str]) -> Element:
    name = " where ".join(filter(None, [finding.column, finding.segment]))
    case = _case(finding.rule, name, result, finding.message, lines)
    if place := finding.location:
        case.set("file", printable(place.file))
        if place.line:
            case.set("line", str(place.line))
    return case


def _distances(outcome: Outcome) -> Iterator[Element]:
    """Yield passing cases, named as the findings they may become so that viewers keep a history."""
    found = {(f.rule, f.column) for _, f in by_severity(outcome.report) if not f.segment}
    found |= {(f.rule, f.column) for f in outcome.report.waived if not f.segment}
    for moved in outcome.report.distances:
        if (
            moved.limit is not None
            and not moved.segment
            and (moved.rule, moved.column) not in found
        ):
            line = f"distance {moved.value:.3g}, limit {moved.limit:.3g}"
            yield _case(moved.rule, moved.column, _PASSED, "", [line])


def _case(rule: str, column: str, result: str, message: str, lines: Iterable[str]) -> Element:
    # Jenkins reads dots in a class name as a hierarchy, which suits rules and not columns.
    case = Element("testcase", classname=rule, name=printable(column) or "(table)", time="0")
    detail = SubElement(case, result)
    detail.text = "\n".join(lines)
    if result != _PASSED:
        detail.set("message", printable(message))
    if result in ("failure", "error"):
        detail.set("type", rule)
    return case


def _count(cases: list[Element], result: str) -> int:
    return sum(case[0].tag == result for case in cases)


def _number_repeats(cases: list[Element]) -> None:
    """GitLab shows only one of the cases that share a name."""
    seen: Counter[tuple[str, str]] = Counter()
    for case in cases:
        rule, name = case.attrib["classname"], case.attrib["name"]
        while seen[rule, name]:
            seen[rule, name] += 1
            name = f"{name} ({seen[rule, name]})"
        seen[rule, name] = 1
        case.set("name", name)
