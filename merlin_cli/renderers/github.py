"""A report as GitHub Actions annotations, each on its line of the schema."""

import os
from collections.abc import Iterator
from pathlib import Path

from merlin_cli.outcome import Outcome
from merlin_cli.renderers.text import closing_lines, finding_lines
from merlin_schema.report import Finding, by_severity
from merlin_schema.text import printable

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})
_TITLE_LENGTH = 255


def render(outcome: Outcome, colour: bool) -> str:
    """Return a workflow command for each finding, the most serious first, then the verdict."""
    lines = [
        _annotation(severity, finding, outcome) for severity, finding in by_severity(outcome.report)
    ]
    # The runner obeys `::` at the start of a line, and its older `##[` anywhere in one.
    lines += [f"merlin-schema: {line}" for line in closing_lines(outcome)]
    return "".join(line.replace("##[", r"##\x5b") + "\n" for line in lines)


def _annotation(severity: str, finding: Finding, outcome: Outcome) -> str:
    level = "warning" if severity == "warning" and not outcome.fails_on_warnings else "error"
    properties = (f"{key}={value.translate(_IN_PROPERTY)}" for key, value in _properties(finding))
    message = "\n".join(finding_lines(severity, finding, outcome))
    return f"::{level} {','.join(properties)}::{message.translate(_IN_MESSAGE)}"


def _properties(finding: Finding) -> Iterator[tuple[str, str]]:
    place = finding.location
    if place and (path := _in_repository(place.file)):
        yield "file", path
        if place.line:
            yield "line", str(place.line)
        if place.line and place.column:
            yield "col", str(place.column)
    title = f"{finding.rule}: {finding.column}" if finding.column else finding.rule
    yield "title", printable(title)[:_TITLE_LENGTH]


def _in_repository(file: str) -> str | None:
    """Return a file's path from the root of its checkout; None for a URL or a file elsewhere."""
    if not os.path.isfile(file):
        return None
    path = Path(file).resolve()
    # A job may check out below its workspace, and run a step in any folder.
    checkouts = (folder for folder in path.parents if os.path.isdir(folder / ".git"))
    root = next(checkouts, Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve())
    inside = path.relative_to(root).as_posix() if path.is_relative_to(root) else None
    return inside if inside and inside.isprintable() else None
