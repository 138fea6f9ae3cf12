"""Write a schema that data meets, or relax one until it does."""

import argparse
import os
from collections.abc import Sequence
from dataclasses import replace

import merlin_schema
from merlin_cli import flags
from merlin_cli.cluster import connected
from merlin_cli.console import Console
from merlin_cli.inputs import InputError, SchemaInput, open_dataset, reading
from merlin_cli.long_work import with_progress
from merlin_cli.outcome import Outcome, Status, UsageError, status_of
from merlin_cli.overwriting import has_comments, refuse_overwriting, write_schema, writing
from merlin_cli.profiles import is_saved, profile_at
from merlin_schema import Report, Schema, ValidationError, dumps, lint
from merlin_schema.dialects.dialect import DIALECTS, LOSSLESS
from merlin_schema.dialects.saving import dialect_for, dialect_with, encoding_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="+", help="files, folders, globs or URLs; or saved profiles")
    add("-o", dest="target", metavar="SCHEMA", help="the .pbtxt, .json or .pb to write; - prints")
    add("--update", metavar="SCHEMA", help="relax this schema; in place, unless there is -o")
    flags.add_dialect_flag(parser, "native, or with --update that schema's")
    add("--force", action="store_true", help="replace a file, even one with comments")
    flags.add_schema_flags(parser)
    flags.add_data_flags(parser)


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Infer or relax the schema; print it, or save it and report what changed."""
    target, options = arguments.target or arguments.update or "-", flags.storage_options(arguments)
    if target == "-":
        _check_printing(arguments)
    console.send_results_to(arguments.output, [*arguments.paths, target, arguments.update or "-"])
    try:
        source = SchemaInput.read(arguments.update, options) if arguments.update else None
        old = source.parse(arguments) if source else None
        in_place = source is not None and _is_same(source.path, arguments.target or source.path)
        base = Schema() if old is None else old
        if target == "-":
            dialect = arguments.dialect or dialect_with(base, arguments.format)
        else:
            dialect = arguments.dialect or dialect_for(base, target)
            _check_target(target, dialect, source if in_place else None, arguments)
        schema = _inferred(arguments.paths, old, arguments)
    except InputError as error:
        console.complain(Outcome(error.report, status_of(error.report)), arguments.format)
        return Status.COULD_NOT_CHECK
    if target == "-":
        usual = next(iter(DIALECTS[dialect].encodings.values()))
        encoding = usual if arguments.format == "text" else arguments.format
        try:
            console.write(
                dumps(schema, encoding, dialect, sql_dialect=arguments.sql_dialect).decode()
            )
        except ValueError as error:  # The dialect may lack that encoding.
            raise UsageError(str(error)) from None
        if old is not None:
            console.complain(_outcome(old, schema, ["Nothing was saved."]))
        return Status.OK
    if in_place and schema == old and dialect == schema.origin.dialect:
        summary = [f"The data meets {target}, which is unchanged."]
        return console.report(_outcome(old, schema, summary), arguments.format)
    if in_place and not arguments.force and source and has_comments(source.content):
        console.complain(_outcome(old, schema, ["Nothing was saved."]))
        raise UsageError(
            f"{target} has comments, which would be lost; make these changes by hand, "
            "save to another file with -o, or pass --force"
        )
    if in_place and not arguments.force and schema.origin.dialect not in LOSSLESS:
        console.complain(_outcome(old, schema, ["Nothing was saved."]))
        raise UsageError(
            f"{target} may hold more than this table's schema, which would be lost; make these "
            "changes by hand, save to another file with -o, or pass --force"
        )
    lost, summary = write_schema(schema, target, dialect, arguments, source)
    saved = SchemaInput.read(target, options).parse()  # For the lines that findings point at.
    outcome = _outcome(old, saved, summary)
    return console.report(replace(outcome, report=outcome.report + lost), arguments.format)


def _check_printing(arguments: argparse.Namespace) -> None:
    """Refuse the report's flags when the schema is printed. `--output` is easily taken for `-o`."""
    if arguments.output not in (None, "-"):
        raise UsageError(
            f"--output is for the report; to save the schema, use -o {arguments.output}"
        )
    if arguments.format not in ("text", "json"):
        raise UsageError(
            f"a schema is printed as text or json; for a report in {arguments.format}, use -o"
        )


def _is_same(one: str, other: str) -> bool:
    return one == other or os.path.realpath(one) == os.path.realpath(other)


def _check_target(
    path: str, dialect: str, updating: SchemaInput | None, arguments: argparse.Namespace
) -> None:
    """Refuse a bad target now, not after a long pass over the data."""
    if updating and updating.belongs_to:
        raise UsageError(f"{updating.path} belongs to a {updating.belongs_to}; name a file with -o")
    with writing(path):
        encoding_of(path, dialect)
    if not updating and not arguments.force:
        refuse_overwriting(path, flags.storage_options(arguments))


def _inferred(paths: Sequence[str], old: Schema | None, arguments: argparse.Namespace) -> Schema:
    def work() -> Schema:
        dataset = open_dataset(paths, arguments)
        with reading(paths):
            try:
                return dataset.infer(update=old)
            except ValidationError as error:
                raise InputError(error.report) from None

    with connected(arguments.scheduler):
        if any(is_saved(path, flags.storage_options(arguments)) for path in paths):
            return merlin_schema.infer(profile_at(paths, arguments), update=old)
        return with_progress("inferring", work)


def _outcome(old: Schema | None, new: Schema, summary: list[str]) -> Outcome:
    """Return the lint of a new schema, or the changes to an old one as warnings."""
    if old is None:
        report = Report(warnings=lint(new).warnings)
    else:
        report = merlin_schema.diff(old, new, breaking=())
    return Outcome(report, Status.OK, summary, has_verdict=False)
