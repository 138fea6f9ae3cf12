"""Write a schema in another encoding or dialect."""

import argparse

from merlin_cli import flags
from merlin_cli.console import Console
from merlin_cli.excerpts import excerpts_for
from merlin_cli.inputs import InputError, SchemaFile
from merlin_cli.outcome import Outcome
from merlin_cli.overwriting import lost_comments, spare_comments, spare_file, write_schema
from merlin_cli.status import Status
from merlin_schema import Report
from merlin_schema.text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("source", metavar="IN", help="a schema file, or a dataset's folder")
    add("target", metavar="OUT", help="the file to write: .pbtxt, .json or .pb")
    flags.add_dialect_flag(parser, "that of IN")
    add("--force", action="store_true", help="replace OUT, whatever it holds")
    flags.add_storage_flag(parser)
    flags.add_output_flags(parser)


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Save the schema, and report what the new file does not carry over."""
    source, target = arguments.source, arguments.target
    storage_options = flags.storage_options(arguments)
    console.send_results_to(arguments.output, [source, target])
    try:
        file = SchemaFile.read(source, storage_options)
        schema = file.parse()
    except InputError as error:
        return console.complain(error.outcome, arguments.format)
    dialect = arguments.dialect or schema.origin.dialect
    report = Report(warnings=schema.origin.findings)
    excerpts = excerpts_for(report)  # Now, because OUT may be IN.
    summary = [f"Wrote {counted(len(schema), 'column')} to {target}, in the {dialect} dialect."]
    summary += lost_comments(file)
    if not arguments.force:
        spare_comments(target, storage_options)
        spare_file(target, storage_options, unless_it_holds=schema)
    report += write_schema(schema, target, dialect, storage_options)
    outcome = Outcome(report, Status.OK, tuple(summary), excerpts, judged=False)
    return console.report(outcome, arguments.format)
