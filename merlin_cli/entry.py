"""The process: how the command starts, and how Ctrl-C ends it."""

import os
import sys
from collections.abc import Sequence

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, by default the process's, and return its status."""
    try:
        from merlin_cli.dispatch import dispatch  # Slow enough for Ctrl-C to fall inside it.

        return dispatch(sys.argv[1:] if argv is None else list(argv))
    except KeyboardInterrupt:
        os._exit(_INTERRUPTED)  # A normal exit would wait for every worker thread.
