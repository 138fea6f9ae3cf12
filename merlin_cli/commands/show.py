"""Print a schema's columns as a table."""

import argparse
import json

from merlin_cli import flags
from merlin_cli.console import Console
from merlin_cli.inputs import SchemaInput
from merlin_cli.outcome import Status
from merlin_schema.dialects import dumps
from merlin_schema.model.tags import tag_name
from merlin_schema.text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "schema", metavar="SCHEMA", help="a schema file, a dataset's folder, or a saved workflow"
    )
    parser.add_argument(
        "--tag",
        action="append",
        default=[],
        help="show only the columns with this tag; if repeated, with any of them",
    )
    flags.add_schema_flags(parser)
    flags.add_output_flags(parser, ("json", "text"))


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Write the columns as a table, or as a native schema in JSON."""
    console.send_results_to(arguments.output, [arguments.schema], arguments.format == "json")
    schema = SchemaInput.read(arguments.schema, flags.storage_options(arguments)).parse(arguments)
    for tag in arguments.tag:
        if not schema.select_by_tag(tag):
            used = sorted({tag_name(used) for column in schema for used in column.tags})
            advice = (
                flags.suggestion(tag, used) or f"the tags in use are: {', '.join(used) or 'none'}"
            )
            console.note(f"note: no column is tagged `{tag}`; {advice}")
    if noticed := schema.origin.findings:
        console.note(f"note: {counted(len(noticed), 'warning')}; see `merlin-schema validate`")
    shown = schema.select_by_tag(arguments.tag) if arguments.tag else schema
    if arguments.format == "json":
        native = json.loads(dumps(shown, "json", "native"))
        console.write(json.dumps(console.redact(native), indent=2) + "\n")
    else:
        console.write(console.redact(str(shown)) + "\n")
    return Status.OK
