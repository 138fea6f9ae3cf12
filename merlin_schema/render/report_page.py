"""The page of a check, a diff or a drift: the verdict, then a card for each column."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from merlin_schema.render import charts
from merlin_schema.render.document import card, document, section
from merlin_schema.render.markup import Content, Markup, tag
from merlin_schema.report import Distance, Finding, Report, RunInfo, by_severity
from merlin_schema.shares import largest_changes
from merlin_schema.text import counted

_VERDICTS = {"ok": "Passed", "error": "Failed", "unchecked": "Could not check", "done": "Done"}
_PATHS_SHOWN = 3
_QUOTED = re.compile(r"(?<![^\s(])`([^`]+)`(?![^\s,.;:?)])")


@dataclass
class _Column:
    findings: list[tuple[str, Finding]] = field(default_factory=list)
    distances: list[Distance] = field(default_factory=list)


def report_page(
    report: Report,
    verdict: str | None = None,
    summary: Sequence[str] | None = None,
    excerpts: Mapping[str, str] | None = None,
) -> str:
    """Return a report as one HTML page.

    Args:
        report: What to show.
        verdict: `ok`, `error`, `unchecked`, or `done` if nothing was checked; by default, as the
            report has it.
        summary: Sentences on what was done.
        excerpts: The lines of schema files that findings point at, by `str(location)`.
    """
    verdict = verdict or ("unchecked" if report.unchecked else "error" if report.errors else "ok")
    cards: dict[str, list[Markup]] = defaultdict(list)
    for name, column in _columns(report).items():
        severity = column.findings[0][0] if column.findings else "ok"
        cards[severity].append(_card(name, severity, column, excerpts or {}))
    key = charts.legend() if any(distance.bins for distance in report.distances) else None
    sections = (
        section("stack", "Not fully checked", cards["unchecked"], key),
        section("stack", "Failing", cards["error"], key),
        section("stack", "With warnings", cards["warning"], key),
        section("stack", "Waived", cards["waived"], key),
        section("grid", "No findings", cards["ok"], key),
    )
    header = tag(
        f"div.verdict.{verdict}",
        tag("h1", _VERDICTS[verdict]),
        tag("ul.tally", _tally(report)),
        (tag("p", _prose(line)) for line in (_summary(report) if summary is None else summary)),
        _circumstances(report.run) if report.run else None,
    )
    return document(_kind(report), _VERDICTS[verdict], header, sections)


def _circumstances(run: RunInfo) -> Markup:
    version = run.schema_version and f"version {run.schema_version}"
    facts = {
        "Run": f"{run.time:%Y-%m-%d %H:%M:%S} UTC",
        "Data": _first_paths(run.data),
        "Snapshot": run.snapshot,
        "Where": run.where,
        "Base": _first_paths(run.base),
        "Contract": ", ".join(filter(None, [run.schema_name, version])),
        "Owner": run.schema_owner,
        "Schema file": run.schema_file,
    }
    stated = (tag("div", tag("dt", name), tag("dd", text)) for name, text in facts.items() if text)
    return tag("dl.facts", stated)


def _first_paths(paths: Sequence[str]) -> str:
    more = len(paths) - _PATHS_SHOWN
    return ", ".join(paths[:_PATHS_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def _findings(report: Report) -> list[tuple[str, Finding]]:
    return [*by_severity(report), *(("waived", finding) for finding in report.waived)]


def _columns(report: Report) -> dict[str, _Column]:
    """Gather what is known of each column, with its most serious finding first."""
    columns: dict[str, _Column] = defaultdict(_Column)
    for severity, finding in _findings(report):
        columns[finding.column].findings.append((severity, finding))
    named = {(finding.segment, finding.rule, finding.column) for _, finding in _findings(report)}
    for distance in report.distances:
        if not distance.segment or (distance.segment, distance.rule, distance.column) in named:
            columns[distance.column].distances.append(distance)
    return columns


def _kind(report: Report) -> str:
    if any(f.rule.startswith("change.") for _, f in _findings(report)):
        return "diff"
    return "drift" if report.distances else "check" if report.coverage else "report"


def _summary(report: Report) -> Iterator[str]:
    if report.distances:
        compared = {distance.column for distance in report.distances} - {""}
        yield f"Compared {counted(len(compared), 'column')}."
    elif report.coverage:
        files = f" in {counted(report.coverage.files, 'file')}" if report.coverage.files else ""
        yield f"Checked {counted(report.rows, 'row')}{files}."
    elif report.ok:  # Only a pass could be mistaken for a verdict on data.
        yield "This verdict is on schemas alone."


def _tally(report: Report) -> Iterator[Markup]:
    for severity, count in Counter(severity for severity, _ in _findings(report)).items():
        is_noun = severity in ("error", "warning")
        text = counted(count, severity) if is_noun else f"{count:,} {severity}"
        yield tag(f"li.badge.{severity}", text)


def _card(name: str, severity: str, column: _Column, excerpts: Mapping[str, str]) -> Markup:
    too_far = (d for d in column.distances if d.value > (d.limit or 0))
    moved = {(d.rule, d.segment): largest_changes(d.bins) for d in too_far}
    findings = [
        _finding(level, f, moved.get((f.rule, f.segment), []), excerpts)
        for level, f in column.findings
    ]
    distances = [charts.distance_figure(distance) for distance in column.distances]
    body = tag("div.body", (tag("div", part) for part in (findings, distances) if part))
    words = [word for level, f in column.findings for word in (level, f.rule, *_broken(f))]
    words += [finding.segment for _, finding in column.findings if finding.segment]
    return card(severity if name else f"{severity}.wide", name, None, body, words)


def _broken(finding: Finding) -> list[str]:
    return [f"breaks {whom}" for whom in finding.breaks]


def _finding(
    severity: str, finding: Finding, moved: Sequence[str], excerpts: Mapping[str, str]
) -> Markup:
    labels = tag(
        "p.labels",
        tag(f"span.badge.{severity}", severity),
        tag("span.rule", finding.rule),
        (tag("span.breaks", text) for text in _broken(finding)),
    )
    place = str(finding.location or "")
    excerpt = tag("pre", excerpts[place]) if place in excerpts else None
    claim = finding.message.removesuffix(f": {', '.join(moved)}")  # They read better as a list.
    evidence = {
        "Moved": tag("ul", (tag("li", move) for move in moved)) if moved else None,
        "Seen": _examples(finding),
        "Schema": place and (excerpt, tag("span.place", place)),
        "Help": finding.help and _prose(finding.help, finding.column),
    }
    rows = [(tag("dt", label), tag("dd", part)) for label, part in evidence.items() if part]
    message = tag("p.message", _prose(claim, finding.column))
    return tag("div.finding", labels, message, tag("dl", rows) if rows else None)


def _examples(finding: Finding) -> Markup | None:
    items = [
        tag(
            "li",
            tag("code", example.value) if example.value else None,
            " ",
            tag("span.place", str(replace(example, value=""))),
        )
        for example in finding.examples
    ]
    rows = {(example.file, example.row) for example in finding.examples if example.row is not None}
    if finding.rows > len(rows) > 0:
        items.append(tag("li.place", f"and {counted(finding.rows - len(rows), 'more row')}"))
    return tag("ul.examples", items) if items else None


def _prose(text: str, column: str = "") -> Content:
    """Set what a sentence has between backticks as code, unless they are part of a name."""
    parts = [text] if "`" in column else _QUOTED.split(text)
    return [tag("code", part) if index % 2 else part for index, part in enumerate(parts)]
