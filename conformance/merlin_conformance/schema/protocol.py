"""A validator in another process, which answers each line of JSON with one."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import tempfile
import threading
from typing import IO, NoReturn

from merlin_conformance.schema import Json

_LONGEST_ANSWER = 2**26
_SILENCES_BEFORE_GIVING_UP = 3


class Program:
    """Starts a command when it is first asked, and again after it crashed, hung or babbled."""

    def __init__(self, command: str, timeout: float) -> None:
        self._command, self._timeout = shlex.split(command), timeout
        self._running: tuple[subprocess.Popen[bytes], IO[bytes]] | None = None
        self._requests = self._answers = self._silences = 0

    def __call__(self, request: Json) -> Json:
        """Return the answer to a request, or raise `AssertionError` with why there is none."""
        if not self._answers and self._silences >= _SILENCES_BEFORE_GIVING_UP:
            raise AssertionError("the validator was not asked, as it has never answered in time")
        self._requests += 1
        line = self._exchange(json.dumps({"id": self._requests, **request}).encode() + b"\n")
        try:
            answer = json.loads(line)
        except (ValueError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            self._fail(f"wrote {line[:200]!r}, not a JSON object; logs go to standard error")
        if answer.get("id") != self._requests:
            self._fail(f"answered request {self._requests} with the `id` {answer.get('id')!r}")
        self._answers += 1
        return answer

    def close(self, patience: float = 2.0) -> str:
        """End the input, stop the program and its children, and return the end of its log."""
        if not self._running:
            return ""
        (process, log), self._running = self._running, None
        assert process.stdin is not None
        assert process.stdout is not None
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            if patience:
                process.stdin.close()
                process.wait(patience)
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
        process.wait()
        with contextlib.suppress(OSError):
            process.stdin.close()
        with log, process.stdout:
            log.seek(max(0, log.seek(0, os.SEEK_END) - 2000))
            return log.read().decode(errors="replace").strip()

    def _exchange(self, line: bytes) -> bytes:
        process, answer = (self._running or self._start())[0], []

        def talk() -> None:  # In a thread, as writing can block too.
            assert process.stdin is not None
            assert process.stdout is not None
            with contextlib.suppress(OSError, ValueError):
                process.stdin.write(line)
                process.stdin.flush()
            with contextlib.suppress(OSError, ValueError):
                answer.append(process.stdout.readline(_LONGEST_ANSWER))

        thread = threading.Thread(target=talk, daemon=True)
        thread.start()
        thread.join(self._timeout)
        if not answer:
            self._silences += 1
            self._fail(f"gave no answer in {self._timeout:g} s; does it flush after each line?")
        if not answer[0]:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._fail(f"exited with status {process.wait(self._timeout)} and no answer")
            self._fail("closed its output without an answer")
        return answer[0]

    def _start(self) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
        log = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it.
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, stderr=log, start_new_session=True
            )
        except OSError as error:
            log.close()
            raise AssertionError(f"the validator did not start: {error}") from None
        self._running = process, log
        return self._running

    def _fail(self, what: str) -> NoReturn:
        log = self.close(patience=0)
        said = f"\nIts standard error ends:\n{log}" if log else ""
        raise AssertionError(f"the validator {what}{said}")
