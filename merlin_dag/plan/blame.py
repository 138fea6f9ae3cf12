"""Errors that name the node that they come from."""

from dataclasses import replace

from merlin_schema import Finding, Report, ValidationError


def blamed(error: Exception, node: str) -> Exception:
    """Return an error of the same type that names a node."""
    if isinstance(error, ValidationError):
        error.report = naming(error.report, node)
        error.args = (str(error.report),)
    elif type(error) in (ValueError, TypeError, RuntimeError) and len(error.args) == 1:
        error.args = (f"{node}: {error}",)
    else:
        error.add_note(f"in {node}")
    return error


def naming(report: Report, node: str) -> Report:
    """Return a report whose findings name a node."""

    def named(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        return tuple(replace(f, message=f"{node}: {f.message}") for f in findings)

    errors, warnings, unchecked = map(named, (report.errors, report.warnings, report.unchecked))
    return replace(report, errors=errors, warnings=warnings, unchecked=unchecked)
