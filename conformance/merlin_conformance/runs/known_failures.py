"""The cases that an implementer expects to fail, from a TOML file.

"rules/value.pattern/*" = "patterns are not implemented"

[pandas]
"rules/value.null/nan-is-not-null" = "NaN is read as null"
"""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import pytest

from merlin_conformance.runs.selection import BACKEND_NAMES, Label

_FORM = 'an entry is "AREA/TOPIC/NAME" = "the reason", with both in quotes'


class Entry(NamedTuple):
    """A case's name, in which `*` stands for anything; its backend or None for all; and why."""

    pattern: str
    backend: str | None
    reason: str


def read(path: Path) -> list[Entry]:
    """Return a file's entries."""
    import tomllib

    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        form = "" if isinstance(error, OSError) else f"\nThe file is TOML in UTF-8, and {_FORM}"
        message = f"the known failures in {path} cannot be read: {error}{form}"
        raise pytest.UsageError(message) from None
    entries = []
    for key, value in document.items():
        if not isinstance(value, dict):
            entries.append(Entry(key, None, value))
        elif key in BACKEND_NAMES:
            entries += [Entry(pattern, key, reason) for pattern, reason in value.items()]
        else:
            names = ", ".join(BACKEND_NAMES)
            raise pytest.UsageError(f"{path}: [{key}] is none of {names}, and {_FORM}")
    for entry in entries:
        if not isinstance(entry.reason, str) or not entry.reason.strip():
            raise pytest.UsageError(f"{path}: {entry.pattern!r} needs a reason, in quotes")
    return entries


def mark(
    entries: Iterable[Entry], labels: Mapping[pytest.Item, Label], backends: Collection[str]
) -> list[str]:
    """Have the listed cases fail the run if they pass, and return the entries that name none."""
    mistakes = []
    for pattern, backend, reason in entries:
        names = re.compile(".*".join(map(re.escape, pattern.split("*"))))
        matched = [
            item
            for item, label in labels.items()
            if names.fullmatch(label.case) and backend in (None, label.backend)
        ]
        for item in matched:
            why = f"the known failures list {pattern!r}: {reason}"
            item.add_marker(pytest.mark.xfail(reason=why, strict=True))
        if labels and not matched and backend in (None, *backends):
            under = f" under [{backend}]" if backend else ""
            hint = _hint(pattern, labels.values())
            mistakes.append(f"the known failure {pattern!r}{under} names no case{hint}")
    return mistakes


def _hint(pattern: str, labels: Iterable[Label]) -> str:
    from difflib import get_close_matches

    cases = {label.case for label in labels}
    if pattern in cases:
        return " on that backend; list it above the first section"
    topic = f"{pattern.rstrip('/')}/"
    if any(case.startswith(topic) for case in cases):
        return f"; did you mean '{topic}*'?"
    return "".join(
        f"; did you mean {case!r}?" for case in get_close_matches(pattern, cases, 1, 0.8)
    )
