"""A report as JSON."""

from merlin_cli.outcome import Outcome


def render(outcome: Outcome, colour: bool) -> str:
    """Return the report as JSON, in ASCII."""
    return outcome.report.to_json() + "\n"
