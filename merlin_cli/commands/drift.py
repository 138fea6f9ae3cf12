"""Measure how far a table has moved from an earlier one."""

import argparse
from collections.abc import Iterator

import merlin_schema
from merlin_cli import flags
from merlin_cli.cluster import connected
from merlin_cli.console import Console
from merlin_cli.excerpts import excerpts_for
from merlin_cli.inputs import InputError, SchemaFile
from merlin_cli.outcome import Outcome, status_of
from merlin_cli.profiles import profile_at, with_outer_columns
from merlin_cli.status import Status
from merlin_schema import Report, Schema
from merlin_schema.text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("base", metavar="BASE", help="a saved profile, or a file, folder, glob or URL of data")
    add("current", metavar="CURRENT", help="the table to compare with it, in any of those forms")
    add("--schema", metavar="SCHEMA", help="a schema with limits; passing one is an error")
    add("--skew", action="store_true", help="use the limits on skew between training and serving")
    flags.add_verdict_flags(parser)
    flags.add_scheduler_flag(parser)
    flags.add_storage_flag(parser)
    flags.add_output_flags(parser)
    flags.add_reading_flags(parser)


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Profile each side that is data, and report the distances."""
    sides = (arguments.base, arguments.current)
    console.send_results_to(arguments.output, [*sides, *filter(None, [arguments.schema])])
    schema, contents = Schema(), {}
    try:
        if arguments.schema is not None:
            file = SchemaFile.read(arguments.schema, flags.storage_options(arguments))
            schema, contents = file.parse(), {file.path: file.content}
        with connected(arguments.scheduler):
            base, current = (profile_at([path], arguments) for path in sides)
            base = with_outer_columns(base, arguments.base, current, schema, arguments)
            current = with_outer_columns(current, arguments.current, base, schema, arguments)
    except InputError as error:
        excerpts, status = error.outcome.excerpts, Status.COULD_NOT_CHECK
        failure = Outcome(error.report, status, ("Nothing was compared.",), excerpts)
        return console.report(failure, arguments.format)
    # What the schema's reader dropped may have been a misspelt limit.
    report = Report(warnings=schema.origin.findings)
    report += merlin_schema.drift(base, current, schema, skew=arguments.skew)
    report = report.ignoring(arguments.ignore)
    status = status_of(report, arguments.fail_on_warning)
    summary = tuple(_summary(report, status, base.rows))
    return console.report(
        Outcome(report, status, summary, excerpts_for(report, contents)), arguments.format
    )


def _summary(report: Report, status: Status, base_rows: int) -> Iterator[str]:
    if status is Status.ERRORS and report.ok:
        yield "Warnings count as failures, because of --fail-on-warning."
    compared = {distance.column for distance in report.distances if distance.rule != "drift.rows"}
    yield (
        f"Compared {counted(len(compared), 'column')} of {counted(report.rows, 'row')} "
        f"with a base of {base_rows:,}."
    )
