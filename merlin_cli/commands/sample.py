"""Write seeded rows that meet a schema."""

import argparse
import os

from merlin_cli import flags
from merlin_cli.cluster import connected
from merlin_cli.console import Console
from merlin_cli.inputs import InputError, SchemaInput, reason_for
from merlin_cli.long_work import with_progress
from merlin_cli.outcome import Outcome, Status, UsageError
from merlin_schema import Report, lint
from merlin_schema.text import counted

_MOST_DIGITS = 18


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("schema", metavar="SCHEMA", help="a schema file, or a dataset's folder")
    add(
        "-o",
        dest="target",
        metavar="PATH",
        required=True,
        help="a folder for a dataset, or one file: .parquet, .csv, .jsonl or .arrow",
    )
    add("--rows", metavar="N", type=_rows, required=True, help="how many rows to make")
    add("--seed", metavar="N", type=int, default=0, help="the same seed gives the same rows")
    add("--environment", metavar="NAME", help="make only the columns of this environment")
    add("--force", action="store_true", help="replace the data at PATH")
    flags.add_scheduler_flag(parser)
    flags.add_schema_flags(parser)
    flags.add_output_flags(parser)


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Write the sample, and say where nulls stand in for values that ran out."""
    from merlin_io.sampling.write import write_sample
    from merlin_schema.sampling.sampler import Sampler

    target, storage_options = arguments.target, flags.storage_options(arguments)
    if target == "-":
        raise UsageError("a sample goes to a file or a folder, not to standard output")
    console.send_results_to(arguments.output, [arguments.schema, target])
    file = SchemaInput.read(arguments.schema, storage_options)
    schema = file.parse(arguments)
    if errors := lint(schema).errors:
        raise InputError(Report(errors=errors))
    if arguments.force and _resolved(file.path) == _resolved(f"{target}/schema.pbtxt"):
        raise UsageError(f"replacing {target} would remove {file.path}; choose another folder")
    try:
        sampler = Sampler(schema, arguments.rows, arguments.seed, arguments.environment)
        sampler.require_rules_met()
    except ValueError as error:
        raise UsageError(str(error)) from None
    try:
        with connected(arguments.scheduler):
            with_progress(
                "sampling",
                lambda: write_sample(sampler, target, arguments.force, storage_options),
            )
    except (OSError, ValueError, ImportError) as error:
        raise UsageError(_write_failure(target, error, arguments.force)) from None
    size = f"{counted(sampler.rows, 'row')} of {counted(len(sampler.columns), 'column')}"
    summary = (*sampler.notes, f"Wrote {size} to {target}.")
    return console.report(
        Outcome(Report(), Status.OK, summary, has_verdict=False), arguments.format
    )


def _rows(text: str) -> int:
    digits = text.replace("_", "")
    if not (digits.isascii() and digits.isdigit()):
        raise argparse.ArgumentTypeError(f"`{text}` is not a whole number from 0 up")
    if len(digits.lstrip("0")) > _MOST_DIGITS:
        raise argparse.ArgumentTypeError(f"{text} rows are more than a table can hold")
    return int(digits)


def _resolved(path: str) -> str:
    return os.path.normpath(path) if "://" in path else os.path.realpath(os.path.expanduser(path))


def _write_failure(target: str, error: Exception, forced: bool) -> str:
    reason = reason_for(error)
    if isinstance(error, FileExistsError) and not forced and not error.errno:
        reason, _, advice = reason.partition("; pass mode=")
        if advice or reason.endswith(" exists"):
            return f"{reason}; choose another name, or pass --force"
    return reason if reason.startswith("cannot write") else f"cannot write {target}: {reason}"
