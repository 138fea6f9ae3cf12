"""Summarise each column of a table, and save that for `drift`."""

import argparse

from merlin_cli import flags
from merlin_cli.cluster import connected
from merlin_cli.console import Console
from merlin_cli.inputs import run_on
from merlin_cli.outcome import Status, UsageError
from merlin_cli.overwriting import writing
from merlin_cli.profiles import is_saved, profile_at, redacted
from merlin_schema.stores import small_files
from merlin_schema.stores.small_files import Options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    add = parser.add_argument
    add("paths", metavar="PATH", nargs="+", help="files, folders, globs or URLs; or saved profiles")
    add("-o", dest="target", metavar="PROFILE", help="save the profile to this file or URL")
    add("--force", action="store_true", help="overwrite PROFILE even if it is not a profile")
    flags.add_state_flag(parser)
    flags.add_history_flag(parser)
    flags.add_data_flags(parser, ("html", "json", "text"))


def run(arguments: argparse.Namespace, console: Console) -> Status:
    """Profile the data, or add up saved profiles; save the result if asked, and show it."""
    target, options = arguments.target, flags.storage_options(arguments)
    console.send_results_to(arguments.output, [*arguments.paths, *filter(None, [target])])
    if target is not None:
        _check_target(target, options, arguments.force)
    history = None
    if arguments.history is not None:
        from merlin_cli.recording import HistoryWriter

        history = HistoryWriter(arguments, console, arguments.paths)
    with connected(arguments.scheduler):
        profile = profile_at(arguments.paths, arguments)
    if target is not None:
        with writing(target):
            profile.save(target, options)
    shown = redacted(profile, console)
    render = {"text": shown.__str__, "json": shown.to_json, "html": shown.to_html}
    console.write(render[arguments.format]().rstrip("\n") + "\n")
    if target is not None:
        console.note(f"Saved the profile to {target}.")
    if history:
        history.add_profile(shown, run_on(arguments.paths, None, arguments))
    return Status.OK


def _check_target(path: str, options: Options, force: bool) -> None:
    """Refuse a bad target now, not after a long pass over the data."""
    with writing(path):
        is_other = small_files.is_file(path, options) and not is_saved(path, options)
        if is_other and not force and small_files.content_of(path, options, 0):
            raise UsageError(
                f"{path} is not a profile, and would be lost; choose another name, or pass --force"
            )
