"""Lint schemas, and check data against them."""

import argparse
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import astuple, replace
from typing import Any

from merlin_cli import flags
from merlin_cli.cluster import connected
from merlin_cli.console import Console
from merlin_cli.inputs import InputError, SchemaInput, open_dataset, reading, run_on
from merlin_cli.long_work import with_progress
from merlin_cli.outcome import Outcome, Status, UsageError, status_of
from merlin_schema import Coverage, Finding, Report, Schema, ValidationError, lint
from merlin_schema.near_names import NearNames
from merlin_schema.sql import ExpressionError
from merlin_schema.stores import small_files
from merlin_schema.text import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add(
        "schemas",
        metavar="SCHEMA",
        nargs="*",  # `run` can say better than argparse why there is none.
        help="a schema file, a saved workflow, or a dataset's folder to check against the schema "
        "stored with it",
    )
    add("--data", metavar="PATH", nargs="+", action="extend", help="files, folders, globs or URLs")
    add("--scan", action="store_true", help="trust no footer, and decode every declared column")
    add("--strict-dtypes", action="store_true", help="types must be equal, not just of one kind")
    add("--environment", metavar="NAME", help="require only the columns of this environment")
    add(
        "--table",
        metavar="NAME=PATH",
        type=_binding,
        action="append",
        default=[],
        help="the data of a table that foreign keys refer to; may be repeated",
    )
    add("--quarantine", metavar="FOLDER", help="write each row to valid/ or invalid/ in here")
    flags.add_state_flag(parser)
    flags.add_history_flag(parser)
    flags.add_verdict_flags(parser)
    flags.add_schema_flags(parser)
    flags.add_data_flags(parser)


def _binding(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    if not (name and path) or "://" in name:
        raise argparse.ArgumentTypeError("write NAME=PATH, as in items=data/items.parquet")
    return name, path


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Lint each schema, check the data that goes with it, and write one report."""
    if not arguments.schemas:
        raise UsageError(
            "name a SCHEMA or a dataset's folder first: `merlin-schema validate SCHEMA "
            "--data PATH...`; every path after --data is taken as data"
        )
    for flag in ("data", "quarantine", "state", "history"):
        if getattr(arguments, flag) is not None and len(arguments.schemas) > 1:
            raise UsageError(f"--{flag} takes one schema, not {', '.join(arguments.schemas)}")
    console.send_results_to(
        arguments.output,
        [*arguments.schemas, *(arguments.data or ()), *(path for _, path in arguments.table)],
    )
    history = None
    if arguments.history is not None:
        from merlin_cli.recording import HistoryWriter

        history = HistoryWriter(arguments, console, arguments.data or arguments.schemas)
    storage_options = flags.storage_options(arguments)
    reports, failures, status = [], [], Status.OK
    schemas: list[Schema] = []
    checked: list[str] = []
    for path in dict.fromkeys(arguments.schemas):
        data = arguments.data
        try:
            file = SchemaInput.read(path, storage_options)
            console.schema_contents[file.path] = file.content
            if not data and file.belongs_to == "dataset":
                data = [path]
            if not data and arguments.table:
                raise UsageError("--table needs rows to hold against it; add --data PATH")
            if not data and arguments.quarantine is not None:
                raise UsageError("--quarantine needs rows to split; add --data PATH")
            schemas.append(schema := file.parse(arguments))
            if arguments.table and len(schemas) == len(set(arguments.schemas)):
                _require_referring_keys(arguments, schemas)
            reports.append(lint(schema))
            if data:
                report = _check(data, schema, arguments)
                reports.append(
                    _only_inputs(report, schema) if file.belongs_to == "workflow" else report
                )
        except InputError as error:
            failures.append(_pointing_to_data(error.report))
            status = Status.COULD_NOT_CHECK if data else status
        checked += data or ()
    # An input that could not be opened is never waived: nothing was checked in its place.
    report = _total([_total(reports).ignoring(arguments.ignore), *failures])
    if checked:
        contract = schemas[0] if schemas and len(set(arguments.schemas)) == 1 else None
        report = replace(report, run=run_on(checked, contract, arguments))
    status = max(status, status_of(report, arguments.fail_on_warning))
    summary = (
        _summary(report),
        *_quarantined(arguments, written=not failures),
        *_misspelt_waivers(arguments.ignore, report, schemas),
    )
    console.report(Outcome(report, status, summary), arguments.format)
    if history:
        history.add_check(report, next(iter(schemas), None))
    return status


def _misspelt_waivers(
    waivers: Sequence[str], report: Report, schemas: list[Schema]
) -> Iterator[str]:
    """Point out each waiver that misses a finding only by the spelling of its rule or column."""
    findings = (*report.errors, *report.unchecked, *report.warnings)
    own = [f"custom.{rule.name}" for schema in schemas for rule in schema.rules]
    declared = {name for schema in schemas for name in schema.column_names}
    known = declared | {finding.column for finding in (*findings, *report.waived)}
    for waiver in waivers:
        rule, _, column = waiver.partition(":")
        if (
            rule.startswith("custom.")
            and rule not in own
            and (near := NearNames(own).nearest(rule))
        ):
            yield f"--ignore {waiver} names no rule of the schema; did you mean `{near}`?"
        failing = NearNames([finding.column for finding in findings if finding.rule == rule])
        if column and column not in known and (near := failing.nearest(column)):
            yield f"--ignore {waiver} names no column; did you mean `{rule}:{near}`?"


def _pointing_to_data(report: Report) -> Report:
    """Say where data goes, since a file that is not a schema is most often the data."""
    errors = tuple(
        replace(error, help=f"{error.help}; data goes after --data")
        if error.rule == "schema.not_a_schema" and "not a schema file" in error.message
        else error
        for error in report.errors
    )
    return replace(report, errors=errors)


def _check(paths: Sequence[str], schema: Schema, arguments: argparse.Namespace) -> Report:
    def work() -> Report:
        dataset = open_dataset(paths, arguments)
        names = ("scan", "strict_dtypes", "environment", "now", "state")
        options = {name: getattr(arguments, name) for name in names}
        options["tables"] = _tables(schema, paths, arguments) or None
        try:
            if arguments.quarantine is None:
                return dataset.check(schema, **options)
            options |= {"storage_options": flags.storage_options(arguments)}
            return dataset.quarantine(
                arguments.quarantine, schema, ignore=arguments.ignore, **options
            )
        except ValidationError as error:  # Something is unchecked, so nothing was written.
            raise InputError(error.report) from None
        except ExpressionError as error:
            raise UsageError(*str(error).splitlines()) from None
        # What is wrong with a file is a finding. These are about the options or the machine.
        except (ValueError, OSError, ImportError) as error:
            raise UsageError(str(error)) from None

    with connected(arguments.scheduler):
        return with_progress("checking", work)


def _require_referring_keys(arguments: argparse.Namespace, schemas: Sequence[Schema]) -> None:
    from merlin_schema.checking.other_tables import require_tables

    try:
        require_tables(dict(arguments.table), *schemas)
    except ValueError as error:
        raise UsageError(f"--table: {error}") from None


def _tables(schema: Schema, data: Sequence[str], arguments: argparse.Namespace) -> dict[str, Any]:
    """Open the tables that a schema refers to. The flags for files describe only the data."""
    from merlin_io import Dataset

    tables = {}
    for name in dict.fromkeys(key.table for key in schema.foreign_keys):
        if paths := [path for bound, path in arguments.table if bound == name]:
            options: dict[str, Any] = {"storage_options": flags.storage_options(arguments)}
            if {*map(posixpath.normpath, paths)} == {*map(posixpath.normpath, data)}:
                # A row may refer to one that --where leaves out.
                options = flags.reading_options(arguments) | {"where": None}
            with reading(paths):
                tables[name] = Dataset(paths, **options)
    return tables


def _quarantined(arguments: argparse.Namespace, written: bool) -> Iterator[str]:
    if arguments.quarantine is None:
        return
    if not written:
        yield f"Nothing was written to {arguments.quarantine}."
        return
    from merlin_io import Dataset

    for kind in ("valid", "invalid"):
        folder = small_files.joined(arguments.quarantine, kind)
        rows = Dataset(folder, storage_options=flags.storage_options(arguments)).num_rows
        yield f"Wrote {counted(rows, f'{kind} row')} to {folder}."


def _only_inputs(report: Report, schema: Schema) -> Report:
    """Drop the findings on other columns than a workflow's inputs, since it never reads them."""
    fields = tuple(f"{column.name}." for column in schema if column.fields)

    def kept(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
        return tuple(
            f for f in findings if f.rule != "column.undeclared" or f.column.startswith(fields)
        )

    return replace(report, errors=kept(report.errors), warnings=kept(report.warnings))


def _total(reports: Sequence[Report]) -> Report:
    """Return every finding, with the rows and the coverage of separate checks added up."""
    counts = [astuple(report.coverage) for report in reports if report.coverage]
    coverage = Coverage(*map(_sum_of_known, zip(*counts, strict=True))) if counts else None
    rows = sum(report.rows for report in reports)
    return replace(sum(reports, Report()), rows=rows, coverage=coverage)


def _sum_of_known(counts: Sequence[int | None]) -> Any:
    return sum(filter(None, counts)) if set(counts) != {None} else None


def _summary(report: Report) -> str:
    if (coverage := report.coverage) is None:
        return "No data was checked." + (" To check some, add --data PATH." if report.ok else "")
    unreadable = sum(f.rule == "file.unreadable" for f in (*report.unchecked, *report.waived))
    if not report.rows and unreadable >= coverage.files > 0:
        return "No data was checked."
    stored = coverage.files_from_state
    known, proof = (f" ({stored:,} unchanged)", "state or metadata") if stored else ("", "metadata")
    return (
        f"Checked {counted(report.rows, 'row')} in {counted(coverage.files, 'file')}{known}: "
        f"{counted(coverage.chunks_proved, 'column chunk')} proved from {proof}, "
        f"{coverage.chunks_read:,} read."
    )
