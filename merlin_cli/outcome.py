"""What a command found, ready for any renderer."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from merlin_cli.status import Status
from merlin_schema.report import Finding, Report


@dataclass(frozen=True)
class Outcome:
    """A report, and what a renderer needs beside it.

    Attributes:
        report: The findings.
        status: The exit status.
        summary: Sentences on what was done, to go under the findings.
        excerpts: The lines of schema files that findings point at, by `str(location)`.
        judged: Whether the command checked something, and so has a verdict to give.
    """

    report: Report
    status: Status
    summary: tuple[str, ...] = ()
    excerpts: Mapping[str, "Excerpt"] = field(default_factory=dict)
    judged: bool = True

    @property
    def fails_on_warnings(self) -> bool:
        """Whether warnings alone make the run fail."""
        return self.status is Status.ERRORS and self.report.ok

    def findings(self) -> Iterator[tuple[str, Finding]]:
        """Yield each finding that is not waived with its severity, the most serious first."""
        yield from (("unchecked", finding) for finding in self.report.unchecked)
        yield from (("error", finding) for finding in self.report.errors)
        yield from (("warning", finding) for finding in self.report.warnings)


@dataclass(frozen=True)
class Excerpt:
    """A line of a schema file, cut to a readable length.

    Attributes:
        before: The text up to the place that is meant; empty if the whole line is.
        after: The rest.
    """

    before: str
    after: str


def status_of(report: Report, fail_on_warning: bool = False) -> Status:
    """Return the exit status that a report earns."""
    if report.unchecked:
        return Status.COULD_NOT_CHECK
    return Status.ERRORS if report.errors or (fail_on_warning and report.warnings) else Status.OK
