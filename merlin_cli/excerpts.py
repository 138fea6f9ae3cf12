"""The lines of schema files that findings point at."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from merlin_schema.charsets import decode
from merlin_schema.limits import MAX_SCHEMA_BYTES
from merlin_schema.report import Report, by_severity
from merlin_schema.text import without_credentials

_WIDTH = 100


@dataclass(frozen=True)
class Excerpt:
    """A shortened line, split where a finding points. `before` is empty if that is all of it."""

    before: str
    after: str


def excerpts_for(report: Report, contents: Mapping[str, bytes]) -> dict[str, Excerpt]:
    """Return the text at each finding's location, where that is a line of a local file.

    `contents` has files as they were read. One may have been replaced since, and after an
    interrupted write a dataset's schema is not yet at its path.
    """
    lines_of = cache(lambda file: _lines(file, contents.get(file)))
    excerpts = {}
    for _, finding in by_severity(report):
        place = finding.location
        if place and place.line and place.line <= len(lines := lines_of(place.file)):
            excerpt = _cut(lines[place.line - 1], place.column)
            if excerpt.before or excerpt.after:
                excerpts[str(place)] = excerpt
    return excerpts


def _lines(file: str, content: bytes | None) -> list[str]:
    try:
        if not os.path.isfile(file) or os.path.getsize(file) > MAX_SCHEMA_BYTES:
            return []
        text = decode(Path(file).read_bytes() if content is None else content, "replace")
    except OSError:
        return []
    return [] if "\0" in text else text.split("\n")


def _cut(line: str, column: int | None) -> Excerpt:
    if column is None and len(line) > 10 * _WIDTH:
        return Excerpt("", "")  # The start of a file that is all on one line shows nothing.
    # A cut URL would no longer look like one, so its credentials go first.
    if "://" in line and (clean := without_credentials(line)) != line:
        line, column = clean, None
    at = (column or 1) - 1
    start = max(0, at - _WIDTH // 2) if len(line) > _WIDTH else 0
    before, after = line[start:at], line[at : start + _WIDTH]
    before = ("..." if start else "") + before.replace("\t", " ").lstrip()
    after = after.replace("\t", " ").rstrip() + ("..." if len(line) > start + _WIDTH else "")
    return Excerpt(before, after if before else after.lstrip())
