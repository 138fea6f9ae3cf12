"""The reference page of rules: `python -m merlin_cli.reference docs/reference/rules.md`."""

import sys
from pathlib import Path

from merlin_schema.catalogue import changes, data, drift, lint, promises, schema_files, workflows

_AREAS = {
    "Reading a schema file": schema_files.RULES,
    "Linting a schema": lint.RULES,
    "Checking data": data.RULES,
    "Comparing promises with needs": promises.RULES,
    "Comparing two schemas": changes.RULES,
    "Measuring drift": drift.RULES,
    "Planning a workflow": workflows.RULES,
}
_INTRODUCTION = """\
<!-- Generated from the catalogue by `python -m merlin_cli.reference docs/reference/rules.md`. -->

# Rules

Every finding names a rule. IDs are stable; wording is not. `merlin-schema explain RULE` prints
the same text as this page, and `--ignore RULE[:COLUMN]` waives a rule for one run.

An **error** fails the run. A **warning** does not, unless you pass `--fail-on-warning`.
**Unchecked** means that something could not be checked, and never counts as passed.
The tables give each rule's usual severity.

`validate_schemas` reports the `promise` rules, and also `column.missing`, `column.type` and
`column.shape`: as errors when upstream contradicts the need, and as warnings when it merely does
not guarantee it."""


def page() -> str:
    """Return the page as Markdown."""
    blocks = [_INTRODUCTION]
    for title, rules in _AREAS.items():
        rows = (
            f"| [`{r.id}`](#{r.id.replace('.', '').lower()}) | {r.severity} | {r.summary} |"
            for r in rules
        )
        table = "\n".join(["| Rule | Severity | Meaning |", "| --- | --- | --- |", *rows])
        blocks += [f"## {title}", table]
        blocks += [f"### {rule.id}\n\n{rule.summary} {rule.explanation}" for rule in rules]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(page(), encoding="utf-8", newline="\n")
