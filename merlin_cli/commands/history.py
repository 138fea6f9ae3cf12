"""Show the numbers of past runs over time, and flag a run that stands out."""

import argparse
from datetime import UTC, datetime

from merlin_cli import flags
from merlin_cli.console import Console
from merlin_cli.inputs import reading
from merlin_cli.outcome import Status, UsageError
from merlin_schema.history.forecasts import WINDOW
from merlin_schema.history.scales import SCALES
from merlin_schema.history.series import judge_runs
from merlin_schema.history.storage import read_runs
from merlin_schema.render.history_page import history_page
from merlin_schema.render.history_text import history_json, history_text

_RENDERERS = {"html": history_page, "json": history_json, "text": history_text}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("folder", metavar="URL", help="the folder or URL that --history was given")
    add("--last", metavar="N", type=int, default=90, help="show so many runs; 90 by default")
    add("--now", metavar="TIME", type=flags.instant, help="leave out the runs after this time")
    add(
        "--ignore",
        metavar="METRIC[:COLUMN]",
        type=_metric,
        action="append",
        default=[],
        help="do not judge a metric or a rule, everywhere or for one column; may be repeated",
    )
    flags.add_output_flags(parser, tuple(_RENDERERS))


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Judge each run by those before it. The latest decides the status."""
    folder, last = arguments.folder, arguments.last
    if last < 1:
        raise UsageError(f"--last takes a number of runs from 1 up, not {last}")
    console.send_results_to(arguments.output)
    with reading([folder]):
        # The runs that judge the first one shown must have been judged themselves.
        count = last + 2 * WINDOW
        runs, faults = read_runs(folder, count, arguments.now, flags.storage_options(arguments))
    name, faults = console.redact(folder), console.redact(faults)
    history = judge_runs(
        name, runs, faults, last, arguments.ignore, arguments.now or datetime.now(UTC)
    )
    console.write(_RENDERERS[arguments.format](history).rstrip("\n") + "\n")
    if faults:
        return Status.COULD_NOT_CHECK
    return Status.ERRORS if history.standing_out else Status.OK


def _metric(text: str) -> str:
    name = text.partition(":")[0]
    if "." in name:
        flags.rule_id(name)
    elif name not in SCALES:
        advice = flags.suggestion(name, SCALES) or f"name a rule, or one of {', '.join(SCALES)}"
        raise argparse.ArgumentTypeError(f"`{name}` is not a metric that is judged; {advice}")
    return text
