"""Measure how far a table has moved from an earlier one."""

import argparse
from dataclasses import replace

from merlin_cli import flags
from merlin_cli.cluster import connected
from merlin_cli.console import Console
from merlin_cli.inputs import InputError, SchemaInput, run_on
from merlin_cli.outcome import Outcome, Status, UsageError, status_of
from merlin_cli.profiles import DriftSide, text_types
from merlin_schema import Profile, Report, Schema
from merlin_schema.drifting import compare_tables
from merlin_schema.text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("base", metavar="BASE", help="a saved profile, or a file, folder, glob or URL of data")
    add("current", metavar="CURRENT", help="the table to compare with it, in any of those forms")
    add("--schema", metavar="SCHEMA", help="a schema with limits; passing one is an error")
    add("--skew", action="store_true", help="use the limits on skew between training and serving")
    add("--by", metavar="COLUMN", help="also compare the rows with each value of this column")
    add("--base-snapshot", metavar="SNAPSHOT", type=flags.snapshot, help="as --snapshot, for BASE")
    flags.add_history_flag(parser)
    flags.add_verdict_flags(parser)
    flags.add_schema_flags(parser)
    flags.add_data_flags(parser)


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Profile each side that is data, and report the distances."""
    sides = (arguments.base, arguments.current)
    console.send_results_to(arguments.output, [*sides, *filter(None, [arguments.schema])])
    history = None
    if arguments.history is not None:
        from merlin_cli.recording import HistoryWriter

        history = HistoryWriter(arguments, console, sides)
    outcome = _compared(arguments, console)
    console.report(outcome, arguments.format)
    if history:
        history.add_drift(outcome.report, arguments.skew)
    return outcome.status


def _compared(arguments: argparse.Namespace, console: Console) -> Outcome:
    sides = (arguments.base, arguments.current)
    schema, run = Schema(), run_on(sides[1:], None, arguments, sides[:1])
    try:
        if arguments.schema is not None:
            file = SchemaInput.read(arguments.schema, flags.storage_options(arguments))
            schema, console.schema_contents[file.path] = file.parse(arguments), file.content
            run = run_on(sides[1:], schema, arguments, sides[:1])
        for_base = argparse.Namespace(**vars(arguments) | {"snapshot": arguments.base_snapshot})
        old, new = DriftSide(arguments.base, for_base), DriftSide(arguments.current, arguments)
        if arguments.where is not None and new.saved is not None:
            raise UsageError(f"{run.data[0]} is a profile, which has no rows for --where to pick")
        with connected(arguments.scheduler):
            types = text_types(schema, (old, new))
            was, now = old.table(types), new.table(types)
            base = old.with_outer_columns(was.profile, now.profile, schema)
            current = new.with_outer_columns(now.profile, base, schema)
            keys = new.partition_keys(arguments.base) & current.columns.keys()
            base, current = (
                Profile(side.rows, {n: c for n, c in side.columns.items() if n not in keys})
                if keys
                else side
                for side in (base, current)
            )
            tables = (was._replace(profile=base), now._replace(profile=current))
            found = compare_tables(tables, schema, arguments.skew, arguments.by, run)
    except InputError as error:
        report = replace(error.report, run=run)
        return Outcome(report, Status.COULD_NOT_CHECK, ["Nothing was compared."])
    # What the schema's reader dropped may have been a misspelt limit.
    report = (Report(warnings=schema.origin.findings) + found).ignoring(arguments.ignore)
    status = status_of(report, arguments.fail_on_warning)
    compared = {distance.column for distance in report.distances if distance.rule != "drift.rows"}
    size = f"{counted(len(compared), 'column')} of {counted(report.rows, 'row')}"
    summary = [f"Compared {size} with a base of {base.rows:,}."]
    if arguments.where is not None and old.saved is not None:
        summary.append("The base is a saved profile, so --where did not filter it.")
    if segments := {distance.segment for distance in report.distances} - {None}:
        summary.append(f"Also compared {counted(len(segments), 'segment')} of `{arguments.by}`.")
    return Outcome(report, status, summary)
