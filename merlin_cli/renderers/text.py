"""A report for people: each finding with its evidence and help, then a tally."""

from collections import Counter
from collections.abc import Callable, Iterator

from merlin_cli.outcome import Outcome, Status
from merlin_schema.render.alignment import display_width
from merlin_schema.report import Finding, Report
from merlin_schema.text import counted, printable

_STYLES = {
    "error": "1;31",
    "unchecked": "1;35",
    "warning": "1;33",
    "ok": "1;32",
    "message": "1",
    "label": "36",
}
_VERDICTS = {
    Status.OK: ("ok", "Passed"),
    Status.ERRORS: ("error", "Failed"),
    Status.COULD_NOT_CHECK: ("unchecked", "Could not check"),
}
_BROKEN = {"data": "data already written", "code": "code that reads it", "model": "a trained model"}
_LABEL_WIDTH = 8

Paint = Callable[[str, str], str]


def render(outcome: Outcome, colour: bool) -> str:
    """Return the findings, the most serious last so that they stay on the screen."""
    paint = _coloured if colour else _plain
    report = outcome.report
    groups = {"warning": report.warnings, "error": report.errors, "unchecked": report.unchecked}
    blocks = [
        "\n".join(finding_lines(severity, finding, outcome, paint))
        for severity, findings in groups.items()
        for finding in findings
    ]
    if outcome.summary:
        blocks.append("\n".join(closing_lines(outcome, paint)))
    return "\n\n".join(blocks) + "\n"


def _coloured(style: str, text: str) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def _plain(style: str, text: str) -> str:
    return text


def finding_lines(
    severity: str, finding: Finding, outcome: Outcome, paint: Paint = _plain
) -> Iterator[str]:
    """Yield a finding's heading, then its evidence and help. Every line is printable."""
    title = paint(severity, f"{severity}[{finding.rule}]")
    yield f"{title}: {paint('message', printable(finding.message))}"
    sections = {
        "schema": _schema_lines(finding, outcome),
        "at": _data_lines(finding),
        "breaks": [", ".join(_BROKEN[whom] for whom in finding.breaks)] if finding.breaks else [],
        "help": [finding.help] if finding.help else [],
    }
    for label, lines in sections.items():
        for index, line in enumerate(lines):
            margin = paint("label", label.ljust(_LABEL_WIDTH)) if index == 0 else " " * _LABEL_WIDTH
            yield f"  {margin}{printable(line)}"


def _schema_lines(finding: Finding, outcome: Outcome) -> Iterator[str]:
    place = finding.location
    if place is None:
        return
    yield str(place)
    if excerpt := outcome.excerpts.get(str(place)):
        yield f"| {excerpt.before}{excerpt.after}"
        if excerpt.before:
            yield f"| {' ' * display_width(printable(excerpt.before))}^"


def _data_lines(finding: Finding) -> Iterator[str]:
    for example in finding.examples:
        whole_file = example.row is None and example.line is None and not example.value
        if not (whole_file and example.file in finding.message):
            yield str(example)
    shown = len({(example.file, example.row) for example in finding.examples})
    if finding.rows > shown and any(example.row is not None for example in finding.examples):
        yield f"and {counted(finding.rows - shown, 'more row')}"


def closing_lines(outcome: Outcome, paint: Paint = _plain) -> Iterator[str]:
    """Yield the verdict, and what was done and waived. Every line is printable."""
    report = outcome.report
    if outcome.has_verdict:
        style, verdict = _VERDICTS[outcome.status]
        yield f"{paint(style, verdict)}: {_tally(report)}."
    yield from map(printable, outcome.summary)
    if outcome.status is not Status.OK and report.run and report.run.schema_owner:
        yield printable(f"Owner: {report.run.schema_owner}")
    if report.waived:
        names = Counter(f"{f.rule}:{f.column}" if f.column else f.rule for f in report.waived)
        listed = (name if count == 1 else f"{name} ({count})" for name, count in names.items())
        yield printable(f"Waived: {', '.join(listed)}.")
    if findings := report.errors or report.unchecked or report.warnings:
        yield f"For a rule's meaning: merlin-schema explain {findings[0].rule}"


def _tally(report: Report) -> str:
    parts = (
        report.errors and counted(len(report.errors), "error"),
        report.ok and "no errors",
        report.warnings and counted(len(report.warnings), "warning"),
        report.unchecked and f"{len(report.unchecked):,} unchecked",
    )
    return ", ".join(part for part in parts if isinstance(part, str))
