"""Progress of long work: a tqdm bar on a terminal or in a notebook, or the caller's callback.

A public call opens `reporting`. Each pass over the data within it is a `Pass`, and each scan of a
pass moves a `Gauge`, from any thread or worker. Callbacks run only in the calling thread.
"""

import os
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context, ContextVar, copy_context
from typing import Any, TypeAlias
from weakref import WeakSet, WeakValueDictionary

from merlin_schema.arrays.block import Block

Progress: TypeAlias = Callable[[int, int], object] | bool | None

_QUIET_SECONDS = 2.0
_REDRAW_SECONDS = 0.2
_TOPIC = "merlin-progress"

_reporter: ContextVar["_Reporter | None"] = ContextVar("reporter", default=None)
_gauge: ContextVar["Gauge | None"] = ContextVar("gauge", default=None)
_passes: WeakValueDictionary[str, "Pass"] = WeakValueDictionary()
_subscribed: WeakSet[Any] = WeakSet()


@contextmanager
def reporting(label: str, progress: Progress = None, on_request: bool = False) -> Iterator[None]:
    """Report the passes that run within. Inside another such block, it joins that one.

    Args:
        label: What the bar calls the work.
        progress: False for silence, or a callback. By default, a bar if someone is watching.
        on_request: Stay silent unless something within calls `request`.
    """
    require_progress(progress)
    outer = _reporter.get()
    token = _reporter.set(reporter := outer or _Reporter(label))
    try:
        if not on_request:
            request(progress)
        yield
    finally:
        _reporter.reset(token)
        if outer is None:
            reporter.close()


@contextmanager
def unreported() -> Iterator[None]:
    """Leave the passes that run within out of the progress."""
    token = _reporter.set(None)
    try:
        yield
    finally:
        _reporter.reset(token)


def require_progress(progress: Progress) -> None:
    """Raise unless this is a value for `progress=`."""
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise TypeError(f"progress is False, or a function of (done, total), not {progress!r}")


def request(progress: Progress) -> None:
    """Ask the enclosing `reporting` for progress. The first choice other than None holds."""
    if reporter := _reporter.get():
        reporter.choose(progress)


def notify() -> None:
    """Call the callback, if this is the calling thread and there is news."""
    if reporter := _reporter.get():
        reporter.notify()


def reached(position: int) -> None:
    """Tell the scan that is being read, if any, how many stored bytes its stream has passed."""
    if gauge := _gauge.get():
        gauge.move_to(position)


def context_for(gauge: "Gauge | None") -> Context:
    """Return a context to read in, where `reached` moves this gauge and nothing starts a pass."""
    context = copy_context()
    context.run(_reporter.set, None)
    context.run(_gauge.set, gauge)
    return context


class Pass:
    """One pass over the data, which replaces the one before it in the report.

    Args:
        total: How much there is to do; 0 if that is not known yet.
        unit: What is counted: "B" for stored bytes, "partition" or "task".
        client: The Dask client whose workers will move its gauges.
        tentative: Whether it counts as a pass only once a gauge moves.
    """

    def __init__(self, total: int, unit: str, client: Any = None, tentative: bool = False) -> None:
        self.done, self.total, self.unit = 0, total, unit
        self._id, self._lock = uuid.uuid4().hex, threading.Lock()
        self._positions: list[int] = []
        self._unaware = _reporter.get()  # The reporter, until it has been told of this pass.
        _passes[self._id] = self
        if not tentative:
            self._announce()
        if client and self.is_watched and client not in _subscribed:
            _subscribed.add(client)
            client.subscribe_topic(_TOPIC, _on_event)

    @property
    def is_watched(self) -> bool:
        """Whether a bar or a callback takes it. Only the calling thread can tell."""
        reporter = _reporter.get()
        return reporter is not None and reporter.is_watched

    def gauges(self, size: int, count: int) -> list["Gauge | None"]:
        """Share a fragment of `size` bytes among `count` scans. What is left over is done."""
        if not self.is_watched or self.unit == "task":
            return [None] * count
        size = size if self.unit == "B" else 1
        share, first = size // count if count else 0, len(self._positions)
        with self._lock:
            self._positions += [0] * count
            self.done += size - share * count
        return [Gauge(self._id, first + at, share) for at in range(count)]

    def move(self, scan: int, position: int) -> None:
        """Record how far a scan is. One that starts again on another worker does not count back."""
        with self._lock:
            self._announce()
            gained = max(position - self._positions[scan], 0)
            self._positions[scan] += gained
            self.done += gained

    def count(self, done: int, total: int) -> None:
        """Record the tasks of a graph. Those that run again after a loss do not count back."""
        self.done, self.total = max(done, self.done), max(total, self.total)

    def finish(self) -> None:
        """Count everything as done, without waiting for the last word from workers."""
        with self._lock:
            _passes.pop(self._id, None)
            self.done = self.total
        notify()

    def _announce(self) -> None:
        if reporter := self._unaware:
            reporter.current, reporter.passes, self._unaware = self, reporter.passes + 1, None


class Gauge:
    """How far one scan is. A copy on a Dask worker sends its position to the client."""

    def __init__(self, pass_id: str, scan: int, size: int) -> None:
        self._pass_id, self._scan, self._size = pass_id, scan, size
        self._sent_at = float("-inf")

    def following(self, blocks: Iterable[Block], rows: int | None) -> Iterator[Block]:
        """Yield a scan's blocks. It moves by their share of `rows`, or else as `reached` says."""
        context, rest, passed = context_for(None if rows else self), iter(blocks), 0
        try:
            while (block := context.run(next, rest, None)) is not None:
                yield block
                if rows:
                    self.move_to(self._size * (passed := passed + len(block)) // rows)
                notify()
        finally:
            self._send(self._size)

    def move_to(self, position: int) -> None:
        """Move it, but never to the end, since a stream is read ahead of the work on it."""
        self._send(min(position, self._size - 1))

    def _send(self, position: int) -> None:
        if here := _passes.get(self._pass_id):
            here.move(self._scan, position)
        elif distributed := sys.modules.get("distributed"):
            now = time.monotonic()
            if position == self._size or now - self._sent_at >= _REDRAW_SECONDS:
                self._sent_at = now
                with suppress(ValueError):  # This is no worker, so the pass is over.
                    message = self._pass_id, self._scan, position
                    distributed.get_worker().log_event(_TOPIC, message)


def _on_event(event: tuple[float, tuple[str, int, int]]) -> None:
    pass_id, scan, position = event[1]
    if found := _passes.get(pass_id):
        found.move(scan, position)


class _Reporter:
    """Takes the passes of one public call to its callback, or to a bar that a thread redraws."""

    def __init__(self, label: str) -> None:
        self.current: Pass | None = None
        self.passes = 0
        self._label, self._caller = label, threading.get_ident()
        self._choice: Progress = None
        self._told: object = None
        self._error: BaseException | None = None
        self._closed = threading.Event()
        self._drawer: threading.Thread | None = None

    @property
    def is_watched(self) -> bool:
        return callable(self._choice) or (self._drawer is not None and not self._closed.is_set())

    def choose(self, progress: Progress) -> None:
        if self._choice is None:
            self._choice = progress
        if self._choice not in (None, True):
            self.close()
        elif self._drawer is None and _has_viewer(sys.stderr):
            self._drawer = threading.Thread(target=self._draw, name="merlin-progress", daemon=True)
            self._drawer.start()

    def notify(self) -> None:
        if not (callable(self._choice) and self.current and threading.get_ident() == self._caller):
            return
        if self._error:  # A check may have taken it for a fault of a file, and gone on.
            raise self._error
        total = self.current.total
        done = min(self.current.done, total)
        if total and (self.passes, done) != self._told:
            self._told = self.passes, done
            try:
                self._choice(done, total)
            except BaseException as error:
                self._error = error
                raise

    def close(self) -> None:
        self._closed.set()
        if self._drawer and self._drawer.ident:
            self._drawer.join()

    def _draw(self) -> None:
        if self._closed.wait(_QUIET_SECONDS):
            return
        # Neither a minimal install nor a terminal that went away is a reason to stop the work.
        with suppress(ImportError, OSError, ValueError):
            while not self._closed.is_set():
                self._draw_pass(self.current)

    def _draw_pass(self, shown: Pass | None) -> None:
        total = shown.total if shown else 0
        label = f"{self._label}, pass {self.passes}" if self.passes > 1 else self._label
        with _bar(label, shown if total else None) as bar:
            while self.current is shown and (shown is None or shown.total == total):
                bar.update(min(shown.done, total) - bar.n if shown else 0)
                if self._closed.wait(_REDRAW_SECONDS):
                    return


def _has_viewer(stream: Any) -> bool:
    """Return whether a stream goes to a notebook, or to a terminal that can redraw a line."""
    if type(stream).__module__.startswith("ipykernel."):
        return True
    with suppress(AttributeError, ValueError):  # There is no stream, or it is closed.
        return bool(stream.isatty()) and os.environ.get("TERM") != "dumb"
    return False


def _bar(label: str, shown: Pass | None) -> Any:
    """Return a tqdm bar for a pass, or only a clock while there is none to measure."""
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # Its thread would outlive the call.

    Bar.set_lock(threading.RLock())  # tqdm's own is a semaphore, which Ctrl-C would leak.
    columns = 0
    with suppress(OSError, ValueError):
        columns = os.get_terminal_size(sys.stderr.fileno()).columns
    return Bar(
        desc=label,
        total=shown.total if shown else None,
        initial=min(shown.done, shown.total) if shown else 0,
        unit=shown.unit if shown else "",
        unit_scale=shown is not None and shown.unit == "B",
        # With the cursor at the start of the line, a "^C" is erased along with the bar.
        bar_format="{l_bar}{bar}{r_bar}\r" if shown else "{desc}: {elapsed}\r",
        ncols=min(columns or 80, 100),  # tqdm draws nothing on a terminal that tells no size.
        nrows=20,
        leave=False,
        mininterval=0,
        miniters=0,
        smoothing=0,
    )
