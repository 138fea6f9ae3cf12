"""Write a schema in another encoding or dialect."""

import argparse

from merlin_cli import flags
from merlin_cli.console import Console
from merlin_cli.inputs import SchemaInput
from merlin_cli.outcome import Outcome, Status
from merlin_cli.overwriting import refuse_overwriting, write_schema
from merlin_schema import Report
from merlin_schema.dialects.dialect import LOSSLESS
from merlin_schema.dialects.saving import dialect_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("source", metavar="IN", help="a schema file, or a dataset's folder")
    add("target", metavar="OUT", help="the file to write: .pbtxt, .json, .pb, .yaml or .sql")
    flags.add_dialect_flag(parser, "that of IN, or else the one that has OUT's suffix")
    add("--force", action="store_true", help="replace OUT, whatever it holds")
    flags.add_schema_flags(parser)
    flags.add_output_flags(parser)


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Save the schema, and report what the new file does not carry over."""
    source, target = arguments.source, arguments.target
    storage_options = flags.storage_options(arguments)
    console.send_results_to(arguments.output, [source, target])
    file = SchemaInput.read(source, storage_options)
    schema = file.parse(arguments)
    console.schema_contents[file.path] = file.content  # OUT may be IN.
    if not arguments.force:
        refuse_overwriting(target, storage_options, unless=schema)
    dialect = arguments.dialect or dialect_for(schema, target)
    lost, summary = write_schema(schema, target, dialect, arguments, file)
    if not arguments.dialect and dialect in LOSSLESS and target.lower().endswith(".schema.json"):
        summary.append("For a JSON Schema, pass --dialect json-schema.")
    report = Report(warnings=schema.origin.findings) + lost
    return console.report(Outcome(report, Status.OK, summary, has_verdict=False), arguments.format)
