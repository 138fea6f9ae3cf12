"""List the changes between two schemas, and whom they break."""

import argparse
from collections.abc import Iterator

from merlin_cli import flags
from merlin_cli.console import Console
from merlin_cli.inputs import InputError, SchemaInput
from merlin_cli.outcome import Outcome, Status, UsageError, status_of
from merlin_cli.revisions import content_at
from merlin_schema import Report, diff
from merlin_schema.constraints.descriptions import BREAKS
from merlin_schema.text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add(
        "schemas",
        metavar="SCHEMA",
        nargs="+",
        help="the old schema and the new one; with --against, any number of files",
    )
    add("--against", metavar="REV", help="compare each file with itself at this git revision")
    add(
        "--breaking",
        metavar="KIND,...",
        type=_kinds,
        action="extend",
        help="whom a change must not break: data, code or model; all three by default",
    )
    flags.add_verdict_flags(parser)
    flags.add_schema_flags(parser)
    flags.add_output_flags(parser)


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Compare each pair of schemas, and write one report."""
    paths, revision = arguments.schemas, arguments.against
    if revision is None and len(paths) != 2:
        raise UsageError("name two schemas, as in `diff OLD NEW`, or give --against REV")
    console.send_results_to(arguments.output, paths)
    storage_options = flags.storage_options(arguments)
    changes, failures = Report(), Report()
    summary = []
    for path in paths[1:] if revision is None else dict.fromkeys(paths):
        try:
            new = SchemaInput.read(path, storage_options)
            console.schema_contents[new.path], schema = new.content, new.parse(arguments)
            if revision is None:
                old = SchemaInput.read(paths[0], storage_options)
            elif (content := content_at(revision, new.path)) is not None:
                old = SchemaInput(content, f"{revision}:{new.path}")
            else:
                summary.append(f"{new.path} is new since {revision}.")
                continue
            report = diff(old.parse(arguments), schema, breaking=arguments.breaking or BREAKS)
        except InputError as error:
            failures += error.report
            continue
        changes += report
        summary.append(f"From {old.path} to {new.path}: {', '.join(_tally(report))}.")
    # An input that could not be opened is never waived: nothing was compared in its place.
    report = changes.ignoring(arguments.ignore) + failures
    status = status_of(report, arguments.fail_on_warning) if failures.ok else Status.COULD_NOT_CHECK
    if not failures.ok:
        summary.append("What could not be read was not compared.")
    return console.report(Outcome(report, status, summary), arguments.format)


def _tally(report: Report) -> Iterator[str]:
    findings = (*report.errors, *report.warnings)
    yield counted(len(findings), "change") if findings else "no changes"
    for kind in BREAKS:
        if count := sum(kind in finding.breaks for finding in findings):
            yield f"{count:,} breaking {kind}"


def _kinds(text: str) -> list[str]:
    kinds = [kind.strip() for kind in text.split(",")]
    for kind in kinds:
        if kind not in BREAKS:
            advice = flags.suggestion(kind, BREAKS) or "choose among data, code and model"
            raise argparse.ArgumentTypeError(f"`{kind}` is not a kind of break; {advice}")
    return kinds
