"""A schema file while it is being read: the position of each field, and the findings so far."""

import bisect
import re
from collections.abc import Mapping
from functools import cached_property
from typing import NoReturn, TypeAlias

from merlin_schema.catalogue import RULES
from merlin_schema.errors import SchemaError
from merlin_schema.limits import MAX_COLUMNS, MAX_NESTING
from merlin_schema.model.origin import QUOTED
from merlin_schema.report import Finding, Location, Report
from merlin_schema.text import printable, without_credentials

FieldPath: TypeAlias = tuple[str | int, ...]
"""The names and positions that lead to a field, as in `("feature", 3, "int_domain", "max")`."""

_LONGEST_QUOTE = 60
_MOST_ERRORS = 1000
_STRING_FIELD = re.compile(rf'"?\w+"?\s*:(?:(?:\s|#.*+)*+(?:{QUOTED}))+')


class SourceFile:
    """One file's name, text and findings. A binary file has no text, and so no lines."""

    def __init__(self, name: str) -> None:
        self.name = without_credentials(name)
        self.text = ""
        self.offsets: dict[FieldPath, int] = {}
        self.errors: list[Finding] = []
        self.warnings: list[Finding] = []

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line(self, path: FieldPath) -> int | None:
        """Return the line of a field, if the file has lines and states that field."""
        offset = self.offsets.get(path)
        return None if offset is None else bisect.bisect(self._line_starts, offset)

    def paths(self, path: FieldPath, fields: Mapping[FieldPath, str]) -> dict[str, FieldPath]:
        """Return the field path of each fact below `path`, given the facts of each field."""
        stated = (field for field in fields if path + field in self.offsets)
        return {fact: path + field for field in stated for fact in fields[field].split()}

    def locate(self, at: int | FieldPath | None) -> Location:
        """Return the line and column of an offset in the text, or of a field."""
        offset = self.offsets.get(at) if isinstance(at, tuple) else at
        if offset is None:
            return Location(self.name)
        line = bisect.bisect(self._line_starts, offset)
        return Location(self.name, line, offset - self._line_starts[line - 1] + 1)

    def spelling(self, path: FieldPath) -> tuple[int, str] | None:
        """Return the column where a field of one string starts, and its text up to its end."""
        match = _STRING_FIELD.match(self.text, self.offsets[path])
        return (self.locate(path).column or 1, match[0]) if match else None

    def note(
        self,
        rule: str,
        message: str,
        advice: str = "",
        at: int | FieldPath | None = None,
        column: str = "",
        *,
        error: bool = False,
    ) -> None:
        """Record a finding at its rule's severity, or as an error, and let reading go on."""
        finding = Finding(rule, column, message, advice, location=self.locate(at))
        (self.errors if error or RULES[rule].severity == "error" else self.warnings).append(finding)
        if len(self.errors) == _MOST_ERRORS:
            stop = f"reading stopped after {_MOST_ERRORS:,} errors"
            self.errors.append(Finding("schema.limit", "", stop, location=finding.location))
            raise self.error()

    def refuse(
        self, rule: str, message: str, advice: str = "", at: int | FieldPath | None = None
    ) -> NoReturn:
        """Record an error that reading cannot get past, and raise all that was found."""
        self.note(rule, message, advice, at, error=True)
        raise self.error() from None

    def refuse_nesting(self, at: int | FieldPath | None) -> NoReturn:
        """Refuse a file that is nested too deeply."""
        self.refuse(
            "schema.limit", f"a schema may have at most {MAX_NESTING} levels of nesting", at=at
        )

    def limit_columns(self, count: int) -> None:
        """Refuse a file with too many columns."""
        if count > MAX_COLUMNS:
            self.refuse("schema.limit", f"a schema may have at most {MAX_COLUMNS:,} columns")

    def error(self) -> SchemaError:
        """Return the exception that carries the findings so far."""
        return SchemaError(Report(errors=_in_order(self.errors), warnings=_in_order(self.warnings)))


def _in_order(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda f: (f.location and f.location.line) or 0))


def quoted(text: str) -> str:
    """Return a piece of a file in backticks, shortened and without credentials."""
    shown = printable(without_credentials(text)[:_LONGEST_QUOTE])
    return f"`{shown}{'...' if len(text) > _LONGEST_QUOTE else ''}`"
