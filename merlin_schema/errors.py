"""The exceptions that carry a report."""

from typing import Any

from merlin_schema.report import Report


class ValidationError(ValueError):
    """A check did not pass. `report` holds every finding."""

    def __init__(self, report: Report) -> None:
        super().__init__(str(report))
        self.report = report

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.report,)


class SchemaError(ValidationError):
    """A schema file does not parse, or says what no schema can hold."""


class SchemaWarning(UserWarning):
    """A schema file holds something that loading it drops."""
