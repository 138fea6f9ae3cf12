"""Write a schema in another encoding or dialect."""

import argparse
import os
import re
from typing import Any

from merlin_cli import flags
from merlin_cli.console import Console
from merlin_cli.excerpts import decoded, excerpts_for
from merlin_cli.inputs import InputError, SchemaFile, reason_for
from merlin_cli.outcome import Outcome
from merlin_cli.status import Status, UsageError
from merlin_schema import Report
from merlin_schema.files import save, storage
from merlin_schema.text import counted

_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|(#.*)""")
_EDITOR_HINTS = ("# proto-file:", "# proto-message:")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("source", metavar="IN", help="a schema file, or a dataset's folder")
    add("target", metavar="OUT", help="the file to write: .pbtxt, .json or .pb")
    add("--dialect", choices=("native", "tfmd"), help="by default, the dialect of IN")
    add("--force", action="store_true", help="overwrite OUT even if it has comments")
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
    if _has_comments(file.content):
        summary.append(f"The comments in {file.path} were not carried over.")
    try:
        if not arguments.force and _has_comments(_old_content(target, storage_options)):
            raise UsageError(
                f"{target} has comments, which would be lost; choose another name, or pass --force"
            )
        save(schema, target, dialect, storage_options)
    except (OSError, ValueError, ImportError) as error:
        raise UsageError(f"cannot write {target}: {reason_for(error)}") from None
    outcome = Outcome(report, Status.OK, tuple(summary), excerpts, judged=False)
    return console.report(outcome, arguments.format)


def _old_content(path: str, storage_options: dict[str, Any] | None) -> bytes:
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"cannot write {path}: it is not a file")
    try:
        return storage.read(path, storage_options)[0]
    except FileNotFoundError:
        return b""


def _has_comments(content: bytes) -> bool:
    text = decoded(content)
    binary = re.search(r"[\x00-\x08]", text)
    comments = (match[1] for match in _STRING_OR_COMMENT.finditer(text) if match[1])
    return not binary and any(not comment.startswith(_EDITOR_HINTS) for comment in comments)
