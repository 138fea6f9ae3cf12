"""A report as plain text."""

from merlin_schema.report import Report
from merlin_schema.text import counted, printable


def report_text(report: Report) -> str:
    """Return a line for each finding and its first example, then the verdict."""
    groups = {"error": report.errors, "unchecked": report.unchecked, "warning": report.warnings}
    lines = []
    for label, findings in groups.items():
        for finding in findings:
            place = f"{finding.location}: " if finding.location else ""
            advice = f" ({finding.help})" if finding.help else ""
            lines.append(printable(f"{place}{label}[{finding.rule}]: {finding.message}{advice}"))
            lines += [printable(f"  {first}") for first in finding.examples[:1] if str(first)]
    if not report.ok and report.run and report.run.schema_owner:
        lines.append(printable(f"owner: {report.run.schema_owner}"))
    verdict, rows = "ok" if report.ok else "not ok", counted(report.rows, "row")
    if report.distances:
        lines.append(f"{verdict}; {rows} compared with the base")
    elif report.coverage:
        lines.append(f"{verdict}; {rows} checked")
    elif report._of_changes:
        found = (*report.errors, *report.warnings, *report.waived)
        changes = sum(finding.rule.startswith("change.") for finding in found)
        lines.append(f"{verdict}; {counted(changes, 'change') if changes else 'no changes'}")
    elif report.ok:  # Only a pass could be mistaken for a verdict on data.
        lines.append("ok; no data checked")
    return "\n".join(lines)
