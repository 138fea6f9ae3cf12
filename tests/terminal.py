"""Running a real process on a pseudo-terminal."""

import os
import select
import subprocess
from contextlib import contextmanager

import pytest

PATIENCE = 60
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")


@contextmanager
def on_a_terminal(command, **environment):
    import pty

    screen, device = pty.openpty()
    settings = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
    with subprocess.Popen(command, stdout=device, stderr=device, env=settings) as process:
        os.close(device)
        try:
            yield process, screen
        finally:
            process.kill()
            os.close(screen)


def read_screen(screen, until=None):
    seen = b""
    while until is None or until not in seen:
        assert select.select([screen], [], [], PATIENCE)[0], seen
        try:
            chunk = os.read(screen, 4096)
        except OSError:  # Linux's way to say that the process has gone.
            chunk = b""
        if not chunk:
            break
        seen += chunk
    return seen
