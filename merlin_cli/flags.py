"""The flags that several commands share."""

import argparse
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from difflib import get_close_matches
from typing import Any

from merlin_cli import renderers
from merlin_cli.credentials import storage_option
from merlin_cli.modules import module_names
from merlin_cli.outcome import UsageError
from merlin_schema.catalogue import RULES, entry_id
from merlin_schema.dialects import DIALECTS
from merlin_schema.model.values import instant_of
from merlin_schema.sql import ExpressionError, parse

_DATA_FORMATS = ("parquet", "arrow", "feather", "orc", "avro", "tfrecord", "csv", "tsv", "jsonl")
_LIST: dict[str, Any] = {"metavar": "A,B", "type": lambda text: text.split(","), "action": "extend"}
_TEXT_FLAGS: dict[str, dict[str, Any]] = {
    "sep": {"metavar": "TEXT", "help": "what stands between cells, such as `;`, `::` or `tab`"},
    "quote": {"metavar": "CHAR", "help": "the character around a quoted cell; empty for none"},
    "encoding": {"metavar": "NAME", "help": "the text encoding, such as cp1251"},
    "decimal": {"metavar": "CHAR", "help": "the decimal mark: `.` or `,`"},
    "thousands": {"metavar": "CHAR", "help": "the mark between thousands; empty for none"},
    "header": {"action": argparse.BooleanOptionalAction, "help": "whether a row names the columns"},
    "names": _LIST | {"help": "the columns' names, in the file's order"},
    "skip_lines": {"metavar": "N", "type": int, "help": "the lines above the table"},
    "null_values": _LIST | {"help": "the texts that mean null, in place of the usual spellings"},
    "date_format": {
        "metavar": "FORMAT",
        "help": "day-first, month-first, a strptime format, unix-s, unix-ms, unix-us, unix-ns "
        "or excel",
    },
    "dtypes": {
        "metavar": "A=TYPE,B=TYPE",
        "type": lambda text: re.findall(r"([^=,]+)=?((?:\[.*?\]|\(.*?\)|[^,])*)", text),
        "action": "extend",
        "help": "the types of some columns; `hex` reads hexadecimal digits as an integer",
    },
}


def add_output_flags(parser: argparse.ArgumentParser, formats: Sequence[str] = ()) -> None:
    """Add `--format`, `--output` and `--storage-option`. By default, every renderer is a format."""
    choices = formats or module_names(renderers)
    parser.add_argument("--format", choices=choices, default="text", help="text by default")
    parser.add_argument(
        "--output", metavar="FILE", help="write what would be printed to this file or URL"
    )
    parser.add_argument(
        "--storage-option",
        metavar="KEY=VALUE",
        type=storage_option,
        action="append",
        default=[],
        help="an fsspec option for URLs, such as anon=true; may be repeated",
    )


def add_verdict_flags(parser: argparse.ArgumentParser) -> None:
    """Add `--ignore` and `--fail-on-warning`."""
    parser.add_argument(
        "--ignore",
        metavar="RULE[:COLUMN]",
        type=_waiver,
        action="append",
        default=[],
        help="waive a rule, everywhere or for one column; may be repeated",
    )
    parser.add_argument(
        "--fail-on-warning", action="store_true", help="exit with status 1 on warnings too"
    )


def add_state_flag(parser: argparse.ArgumentParser) -> None:
    """Add `--state`."""
    help = "keep each file's result in this folder, and read only new and changed files"
    parser.add_argument("--state", metavar="URL", help=help)


def add_history_flag(parser: argparse.ArgumentParser) -> None:
    """Add `--history`."""
    help = "add this run's numbers to the history in this folder"
    parser.add_argument("--history", metavar="URL", help=help)


def add_dialect_flag(parser: argparse.ArgumentParser, default: str) -> None:
    """Add `--dialect`. The metavar keeps argparse from listing plug-ins until it has to."""
    help = f"one of %(choices)s; by default, {default}"
    parser.add_argument("--dialect", metavar="NAME", choices=DIALECTS, help=help)


def add_schema_flags(parser: argparse.ArgumentParser) -> None:
    """Add `--table-name` and `--sql-dialect`, which `SchemaInput.parse` takes."""
    help = (
        "the table to read, if an ODCS, JSON Schema or SQL file has several; "
        "on writing one of those, the name for a schema that has none"
    )
    parser.add_argument("--table-name", metavar="NAME", help=help)
    help = (
        "the dialect of SQL files, such as postgres, mysql, bigquery or snowflake; "
        "a file whose first line names its own is read in that"
    )
    parser.add_argument("--sql-dialect", metavar="NAME", type=_sql_dialect, help=help)


def _sql_dialect(name: str) -> str:
    from merlin_schema.dialects.foreign.sql.engines import checked  # It imports sqlglot.

    try:
        return checked(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_scheduler_flag(parser: argparse.ArgumentParser) -> None:
    """Add `--scheduler`, which `cluster.connected` takes."""
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on the Dask cluster of this scheduler"
    )


def add_data_flags(parser: argparse.ArgumentParser, formats: Sequence[str] = ()) -> None:
    """Add the flags of a command that reads data, among them those for `reading_options`."""
    add_scheduler_flag(parser)
    add_output_flags(parser, formats)
    add = parser.add_argument
    add("--where", metavar="EXPR", type=expression, help="only the rows for which this is true")
    help = "the run's time, which now() gives, in ISO 8601"
    add("--now", metavar="TIME", type=instant, default=instant_of(None), help=help)
    group = parser.add_argument_group("data files", "What is not given is detected.")
    group.add_argument("--data-format", choices=_DATA_FORMATS, help="the format of every file")
    group.add_argument(
        "--snapshot",
        type=snapshot,
        help="a Delta version, an Iceberg snapshot's ID, branch or tag, or a time in ISO 8601",
    )
    for name, settings in _TEXT_FLAGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", **settings)


def storage_options(arguments: argparse.Namespace) -> dict[str, Any] | None:
    """Return the options for fsspec."""
    return dict(arguments.storage_option) or None


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments for `Dataset`."""
    from merlin_io.formats.text_options import TextOptions

    text = {name: value for name in _TEXT_FLAGS if (value := getattr(arguments, name)) is not None}
    if "dtypes" in text:
        text["dtypes"] = dict(text["dtypes"])
    try:
        TextOptions(**text)
    except ValueError as error:
        raise UsageError(str(error)) from None
    stored = {"storage_options": storage_options(arguments), "snapshot": arguments.snapshot}
    rows = {"where": arguments.where, "now": arguments.now}
    return {"engine": arguments.data_format, **stored, **rows, **text}


def snapshot(text: str) -> int | str:
    """Return a version or an ID as a number, and a name or a time as it is; an argparse type."""
    return int(text) if re.fullmatch("-?[0-9]+", text) else text


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a question that offers the nearest known name, or nothing if none is near."""
    near = get_close_matches(name, list(known), n=1)
    return f"did you mean `{near[0]}`?" if near else ""


def rule_id(text: str) -> str:
    """Return `text` if it names a rule; an argparse type."""
    if entry_id(text) not in RULES:
        advice = suggestion(text, RULES) or "`merlin-schema explain` lists them"
        if "," in text:
            advice = "name one rule at a time"
        elif family := [rule for rule in RULES if rule.partition(".")[0] == text.rstrip(".*")]:
            advice = f"name one of {', '.join(family)}"
        raise argparse.ArgumentTypeError(f"`{text}` is not a rule; {advice}")
    return text


def instant(text: str) -> datetime:
    """Return the instant that `text` spells; an argparse type."""
    try:
        return instant_of(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def expression(text: str) -> str:
    """Return `text` if it parses as an expression; an argparse type."""
    try:
        parse(text)
    except ExpressionError as error:
        raise UsageError(*str(error).splitlines()) from None
    return text


def _waiver(text: str) -> str:
    rule_id(text.partition(":")[0])
    return text
