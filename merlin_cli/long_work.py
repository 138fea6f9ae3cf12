"""Long work: one progress bar for all of it, and a main thread left free for Ctrl-C."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from typing import TypeVar

Result = TypeVar("Result")


def with_progress(label: str, work: Callable[[], Result]) -> Result:
    """Return what `work` gives.

    Python sees Ctrl-C only between its own steps, so the work runs on a thread of its own.
    """
    from merlin_io.execute.progress import reporting

    result: Future[Result] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    with _scratch_folder(), reporting(label):
        thread = threading.Thread(target=copy_context().run, args=[run], daemon=True)
        thread.start()
        while thread.is_alive():
            thread.join(0.1)  # Without a timeout, Windows would not let Ctrl-C through.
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
