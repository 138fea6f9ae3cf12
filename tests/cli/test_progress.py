import io
import sys
import threading

import pytest

from merlin_cli import progress


@pytest.mark.parametrize(
    ("terminal", "quiet_seconds", "shown"), [(True, 0, True), (False, 0, False), (True, 1e9, False)]
)
def test_progress_needs_a_terminal_and_a_moment(monkeypatch, terminal, quiet_seconds, shown):
    stream, draws = io.StringIO(), threading.Semaphore(0)
    draw = progress._ProgressLine.draw
    stream.isatty = lambda: terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", quiet_seconds)
    monkeypatch.setattr(progress._ProgressLine, "draw", lambda line: (draw(line), draws.release()))

    def work(report):
        report(1_000_000, 4_000_000)
        while draws.acquire(blocking=False):
            pass
        return draws.acquire() and draws.acquire()

    assert progress.with_progress("checking", work)
    assert ("checking: 25% of 4.0 MB" in stream.getvalue()) == shown
    assert bool(stream.getvalue()) == shown
