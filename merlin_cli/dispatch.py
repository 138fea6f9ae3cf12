"""From a command line to a command, and from whatever goes wrong to a message."""

import argparse
import re
import traceback
import warnings
from difflib import get_close_matches
from typing import NoReturn

from merlin_cli import commands
from merlin_cli.console import Console
from merlin_cli.credentials import Redactor
from merlin_cli.flags import storage_options, suggestion
from merlin_cli.inputs import InputError
from merlin_cli.modules import load_module, module_names
from merlin_cli.outcome import Outcome, Status, UsageError, status_of

_PROGRAM = "merlin-schema"
_STATUSES = "Exit status: 0 ok, 1 errors found, 2 could not check."


def dispatch(argv: list[str]) -> int:
    """Run the command that `argv` names, and return its exit status."""
    console = Console(Redactor(argv))
    try:
        with warnings.catch_warnings():
            # A warning may quote a file's name, which must be as safe to show as all else.
            warnings.showwarning = lambda message, *_, **__: console.note(f"note: {message}")
            return int(_run(argv, console))
    except SystemExit as stop:  # argparse has printed the help.
        console.write("")
        return int(stop.code or 0)
    except UsageError as error:
        for line in (f"error: {error.args[0]}", *error.args[1:]):
            console.note(line)
    except Exception:  # Left to Python, this would print credentials and exit as "errors found".
        for line in traceback.format_exc().splitlines():
            console.note(line)
        console.note(f"error: this is a fault in {_PROGRAM}; please report it")
    return int(Status.COULD_NOT_CHECK)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see `{self.prog} --help`)")

    def parse(self, argv: list[str]) -> argparse.Namespace:
        arguments, rest = self.parse_known_intermixed_args(argv)
        for word in rest:
            if word.startswith("-"):
                flag = word.partition("=")[0]  # Its value may be a secret.
                self.error(f"`{flag}` is not a flag{self._advice(flag)}")
        if rest:
            self.error(f"too many arguments: {' '.join(rest)}")
        return arguments

    def _advice(self, flag: str) -> str:
        if flag == "--data":
            return " of this command; name the paths without it"
        known, name = re.findall(r"(?<=--)[\w-]+", self.format_usage()), flag.lstrip("-")
        longer = [other for other in known if name and other.startswith(name)]
        near = longer or get_close_matches(name, known, n=1, cutoff=0.7)
        return f"; did you mean `--{near[0]}`?" if near else ""


def _run(argv: list[str], console: Console) -> Status:
    names = module_names(commands)
    if argv and argv[0] in names:
        command = load_module(commands, argv[0])
        parser = _Parser(
            f"{_PROGRAM} {argv[0]}",
            description=command.__doc__,
            epilog=_STATUSES,
            allow_abbrev=False,  # A new flag must not break a script that shortened an old one.
        )
        command.add_arguments(parser)
        arguments = parser.parse(argv[1:])
        console.storage_options = storage_options(arguments)
        try:
            return Status(command.run(arguments, console))
        except InputError as error:
            failure = Outcome(error.report, status_of(error.report))
            return console.complain(failure, arguments.format)
    if argv[:1] == ["--version"]:
        from importlib.metadata import version

        console.write(f"{_PROGRAM} {version(_PROGRAM)}\n")
    elif argv[:1] in (["-h"], ["--help"]):
        console.write(_overview(names))
    else:
        known = f"the commands are {', '.join(names)} (see `{_PROGRAM} --help`)"
        if not argv:
            raise UsageError(f"name a command; {known}")
        known = "`validate SCHEMA` lints a schema" if argv[0] == "lint" else known
        raise UsageError(f"`{argv[0]}` is not a command; {suggestion(argv[0], names) or known}")
    return Status.OK


def _overview(names: list[str]) -> str:
    summaries = {name: (load_module(commands, name).__doc__ or "") for name in names}
    listed = "".join(f"  {name:10}{summary}\n" for name, summary in summaries.items())
    return (
        f"usage: {_PROGRAM} COMMAND [ARGUMENTS]\n"
        f"       {_PROGRAM} --version\n\n"
        "Check feature tables against their schemas.\n\n"
        f"commands:\n{listed}\n"
        f"For a command's arguments: {_PROGRAM} COMMAND --help\n{_STATUSES}\n"
    )
