"""Long work: a line of progress on a terminal, and a main thread left free for Ctrl-C."""

import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from typing import TypeVar

from merlin_cli.console import is_terminal

Result = TypeVar("Result")

_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


class _ProgressLine:
    def __init__(self, label: str) -> None:
        self._label = label
        self._start = time.monotonic()
        self._bytes = (0, 0)
        self._width = 0

    def update(self, done: int, total: int) -> None:
        self._bytes = done, total

    def draw(self) -> None:
        seconds = time.monotonic() - self._start
        if seconds >= _QUIET_SECONDS and is_terminal(sys.stderr):
            done, total = self._bytes
            share = f" {min(done / total, 1):.0%} of {total / 1e6:,.1f} MB," if total else ""
            self._show(f"{self._label}:{share} {seconds:.0f} s")

    def clear(self) -> None:
        if self._width:
            self._show("")

    def _show(self, text: str) -> None:
        padded = text.ljust(self._width)
        self._width = max(self._width, len(text) + len("^C"))  # First, as Ctrl-C may come next.
        with suppress(OSError):  # A terminal that went away is no reason to stop the work.
            sys.stderr.write(f"\r{padded}\r")
            sys.stderr.flush()


def with_progress(label: str, work: Callable[[Callable[[int, int], None]], Result]) -> Result:
    """Return what `work` gives. It is passed a function to call with bytes done and in all.

    Python sees Ctrl-C only between its own steps, so the work runs on a thread of its own.
    """
    line = _ProgressLine(label)
    result: Future[Result] = Future()

    def run() -> None:
        try:
            result.set_result(work(line.update))
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    with _scratch_folder():
        try:
            thread.start()
            while thread.is_alive():
                line.draw()
                thread.join(_REDRAW_SECONDS)
        finally:
            line.clear()
    return result.result()


@contextmanager
def _scratch_folder() -> Iterator[None]:
    """Gather temporary files in one folder, since abandoned work cannot remove its own."""
    usual = tempfile.tempdir
    with ExitStack() as stack:
        with suppress(OSError):  # Most work needs no temporary files.
            folder = tempfile.TemporaryDirectory(prefix="merlin-", ignore_cleanup_errors=True)
            tempfile.tempdir = stack.enter_context(folder)
        try:
            yield
        finally:
            tempfile.tempdir = usual
