"""Writing a command's results and notes."""

import errno
import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from typing import TextIO

from merlin_cli import renderers
from merlin_cli.credentials import Redactor
from merlin_cli.excerpts import excerpts_for
from merlin_cli.inputs import reason_for
from merlin_cli.modules import load_module
from merlin_cli.outcome import Outcome, Status, UsageError
from merlin_cli.output_file import check_output, write_output
from merlin_schema.stores.small_files import Options
from merlin_schema.text import printable


class Console:
    """Sends results to standard output, a file or a URL, and notes to standard error."""

    def __init__(self, redact: Redactor) -> None:
        self.redact = redact
        self.schema_contents: dict[str, bytes] = {}  # By path, for excerpts.
        self.storage_options: Options = None
        self._output: str | None = None

    def send_results_to(
        self, output: str | None, inputs: Iterable[str] = (), is_schema: bool = False
    ) -> None:
        """Choose the file for results. A bad one is refused now, not after a long check."""
        if output not in (None, "-"):
            check_output(output, inputs, is_schema, self.storage_options)
            self._output = output

    def report(self, outcome: Outcome, format_name: str) -> Status:
        """Write an outcome as the result, and return its status."""
        colour = self._output is None and _takes_colour(sys.stdout)
        self.write(self._render(outcome, format_name, colour))
        return outcome.status

    def complain(self, outcome: Outcome, format_name: str = "text") -> Status:
        """Write findings that take the place of a result. As text, they go to standard error."""
        if format_name != "text":
            return self.report(outcome, format_name)
        _send(sys.stderr, self._render(outcome, format_name, _takes_colour(sys.stderr)))
        return outcome.status

    def _render(self, outcome: Outcome, format_name: str, colour: bool) -> str:
        why = ["Warnings count as failures, because of --fail-on-warning."]
        summary = [*(why if outcome.fails_on_warnings else ()), *outcome.summary]
        excerpts = excerpts_for(outcome.report, self.schema_contents)
        shown = self.redact(replace(outcome, summary=summary, excerpts=excerpts))
        return str(load_module(renderers, format_name).render(shown, colour))

    def write(self, text: str) -> None:
        """Write a result that is already escaped and free of credentials."""
        try:
            if self._output is None:
                _send(sys.stdout, text)
            else:
                content = text.encode("utf-8", "backslashreplace")
                write_output(self._output, content, self.storage_options)
        except OSError as error:
            place = self._output or "standard output"
            raise UsageError(f"cannot write to {place}: {reason_for(error)}") from None

    def note(self, line: str) -> None:
        """Write one line to standard error."""
        _send(sys.stderr, printable(self.redact(line)) + "\n")


def _takes_colour(stream: TextIO | None) -> bool:
    # The old Windows console prints escape codes as they are.
    capable = os.name != "nt" or "WT_SESSION" in os.environ or "TERM" in os.environ
    is_terminal = stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"
    return capable and is_terminal and not os.environ.get("NO_COLOR")


def _send(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    try:
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        # Python flushes again as it exits, and would then complain and change the status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        reader_left = error.errno in (errno.EPIPE, errno.EINVAL)  # The second is Windows's.
        if not reader_left and stream is not sys.stderr:
            raise
