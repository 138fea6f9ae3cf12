"""How a command ends: its exit status, and its findings, ready for any renderer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

from merlin_cli.excerpts import Excerpt
from merlin_schema.report import Report


class Status(IntEnum):
    """The exit statuses. A higher one outranks a lower one."""

    OK = 0
    ERRORS = 1
    COULD_NOT_CHECK = 2


class UsageError(Exception):
    """The command cannot do what it was asked. Each argument is a line that says why."""


@dataclass(frozen=True)
class Outcome:
    """A report, and what a renderer needs beside it.

    Attributes:
        report: The findings.
        status: The exit status.
        summary: Sentences on what was done, to go under the findings.
        has_verdict: Whether the command checked something, and so passed or failed.
        excerpts: The schema lines that findings point at, by `str(location)`. `Console` adds them.
    """

    report: Report
    status: Status
    summary: Sequence[str] = ()
    has_verdict: bool = True
    excerpts: Mapping[str, Excerpt] = field(default_factory=dict)

    @property
    def fails_on_warnings(self) -> bool:
        """Whether warnings alone make the run fail."""
        return self.status is Status.ERRORS and self.report.ok


def status_of(report: Report, fail_on_warning: bool = False) -> Status:
    """Return the exit status that a report earns."""
    if report.unchecked:
        return Status.COULD_NOT_CHECK
    return Status.ERRORS if report.errors or (fail_on_warning and report.warnings) else Status.OK
