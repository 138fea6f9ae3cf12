"""A report as one HTML page that needs no network."""

from merlin_cli.outcome import Outcome, Status
from merlin_schema.render.report_page import report_page

_VERDICTS = {Status.OK: "ok", Status.ERRORS: "error", Status.COULD_NOT_CHECK: "unchecked"}


def render(outcome: Outcome, colour: bool) -> str:
    """Return the page, in ASCII. Its verdict is that of the exit status."""
    verdict = _VERDICTS[outcome.status] if outcome.has_verdict else "done"
    excerpts = {place: line.before + line.after for place, line in outcome.excerpts.items()}
    return report_page(outcome.report, verdict, outcome.summary, excerpts)
