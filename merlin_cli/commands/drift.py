"""Measure how far a table has moved from an earlier one."""

import argparse

import merlin_schema
from merlin_cli import flags
from merlin_cli.cluster import connected
from merlin_cli.console import Console
from merlin_cli.inputs import InputError, SchemaInput
from merlin_cli.outcome import Outcome, Status, status_of
from merlin_cli.profiles import profile_at, text_types, with_outer_columns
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
    flags.add_data_flags(parser)


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Profile each side that is data, and report the distances."""
    sides = (arguments.base, arguments.current)
    console.send_results_to(arguments.output, [*sides, *filter(None, [arguments.schema])])
    schema = Schema()
    try:
        if arguments.schema is not None:
            file = SchemaInput.read(arguments.schema, flags.storage_options(arguments))
            schema, console.schema_contents[file.path] = file.parse(), file.content
        with connected(arguments.scheduler):
            types = text_types(schema, sides, arguments)
            base, current = (profile_at([path], arguments, types) for path in sides)
            base = with_outer_columns(base, arguments.base, current, schema, arguments)
            current = with_outer_columns(current, arguments.current, base, schema, arguments)
    except InputError as error:
        failure = Outcome(error.report, Status.COULD_NOT_CHECK, ["Nothing was compared."])
        return console.report(failure, arguments.format)
    # What the schema's reader dropped may have been a misspelt limit.
    report = Report(warnings=schema.origin.findings)
    report += merlin_schema.drift(base, current, schema, skew=arguments.skew)
    report = report.ignoring(arguments.ignore)
    status = status_of(report, arguments.fail_on_warning)
    compared = {distance.column for distance in report.distances if distance.rule != "drift.rows"}
    size = f"{counted(len(compared), 'column')} of {counted(report.rows, 'row')}"
    summary = [f"Compared {size} with a base of {base.rows:,}."]
    return console.report(Outcome(report, status, summary), arguments.format)
