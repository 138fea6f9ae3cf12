"""The process: how the command starts, and how Ctrl-C ends it."""

import gc
import os
import sys
from collections.abc import Sequence

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, by default the process's, and return its status."""
    try:
        if argv is None:
            return _run_as_process()
        from merlin_cli.dispatch import dispatch

        return dispatch(list(argv))
    except KeyboardInterrupt:
        os._exit(_INTERRUPTED)  # A normal exit would wait for every worker thread.


def _run_as_process() -> int:
    # Imports make many objects and no garbage. Searching them for cycles, while they load and
    # again at exit, would be a large part of a short check.
    gc.disable()
    from merlin_cli.dispatch import dispatch

    gc.freeze()
    gc.enable()
    status = dispatch(sys.argv[1:])
    gc.freeze()
    return status
