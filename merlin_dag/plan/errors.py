"""Adding a node's name to the errors that it raises, and to the warnings of planning."""

import sys
import warnings
from dataclasses import replace

from merlin_schema import Finding, Report, ValidationError

_OUR_PACKAGES = ("merlin_dag", "merlin_io", "merlin_schema", "merlin", "nvtabular")


def warn(name: str, message: str, advice: str) -> None:
    """Warn at the user's own line. `name` is a node's, or the ID of a rule on the whole graph."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] in _OUR_PACKAGES:
        frame, level = frame.f_back, level + 1
    warnings.warn(f"{name}: {message} ({advice})", stacklevel=level)


class ErrorContext:
    """Puts a name before the message of an error in its block. The error keeps its type."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            self.add_to(error)

    def add_to(self, error: Exception) -> None:
        """Name an error that was caught."""
        if isinstance(error, ValidationError):
            error.report = _prefixed(error.report, self._name)
            error.args = (str(error.report),)
        elif type(error) in (ValueError, TypeError, RuntimeError) and len(error.args) == 1:
            error.args = (f"{self._name}: {error}",)
        else:
            error.add_note(f"in {self._name}")


def _prefixed(report: Report, name: str) -> Report:
    def named(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        return tuple(replace(f, message=f"{name}: {f.message}") for f in findings)

    errors, warnings, unchecked = map(named, (report.errors, report.warnings, report.unchecked))
    return replace(report, errors=errors, warnings=warnings, unchecked=unchecked)
