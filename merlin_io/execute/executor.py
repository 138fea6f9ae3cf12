"""The one bounded map: in the calling thread, on threads, or on a Dask cluster.

Every run makes its own threads, so a forked child never waits for those of its parent.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from itertools import chain, islice
from typing import Any, Self, TypeVar

import pyarrow as pa

from merlin_io.execute.progress import notify

Item = TypeVar("Item")
T = TypeVar("T")

_MERGED_AT_ONCE = 8
_TRIES = 4


class Executor:
    """A context that runs calls. Leaving it drops those that have not started.

    Args:
        threads: How many calls run at once on this machine. With 0, the caller makes each itself.
        client: A Dask client, whose workers take the calls of `submit_anywhere`.
        joins: Whether leaving waits for the calls that have started.
        name: What its threads are called.
    """

    def __init__(
        self, threads: int, client: Any = None, joins: bool = False, name: str = "merlin"
    ) -> None:
        self._pool = ThreadPoolExecutor(threads, name) if threads else None
        self._joiner = threading.get_ident() if joins else None
        self._ahead = max(2 * max(threads, sum(client.nthreads().values()) if client else 0) - 1, 0)
        self._client, self._closed = client, False
        self._waiters = ThreadPoolExecutor(self._ahead + 1, "merlin-wait") if client else None
        self._on_cluster: set[Any] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        for pool in filter(None, (self._pool, self._waiters)):
            # The garbage collector may get here on any thread, even one that a call is waiting for.
            pool.shutdown(wait=threading.get_ident() == self._joiner, cancel_futures=True)
        if running := list(self._on_cluster):
            self._client.cancel(running)

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Start a call on this machine."""
        return (self._pool.submit if self._pool else called_now)(function, *arguments)

    def submit_anywhere(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Start a call on a worker of the cluster, if there is one, and else on this machine."""
        if self._waiters:
            return self._waiters.submit(self._from_worker, function, arguments)
        return self.submit(function, *arguments)

    def results(self, calls: Iterable[Future[Any]], ahead: int | None = None) -> Iterator[Any]:
        """Yield the results in order, with `ahead` more calls under way: by default, a few.

        `calls` must start each call only when asked for it, which is what bounds the memory.
        """
        unstarted, width = iter(calls), 1 + (self._ahead if ahead is None else ahead)
        started: deque[Future[Any]] = deque(islice(unstarted, width))
        while started:
            while not started[0].done():
                wait([started[0]], timeout=0.2)  # The timeout lets Ctrl-C through on Windows.
                notify()
            notify()
            yield started.popleft().result()
            started.extend(islice(unstarted, width - len(started)))

    def _from_worker(self, function: Any, arguments: tuple[Any, ...], tries: int = _TRIES) -> Any:
        """Try again if a worker dies before handing over, where Dask's executor fails or hangs."""
        self._on_cluster.add(remote := self._client.submit(function, *arguments, pure=False))
        try:
            return remote.result()
        except CancelledError:
            if self._closed or tries == 1:
                raise
            return self._from_worker(function, arguments, tries - 1)
        finally:
            self._on_cluster.discard(remote)


def map_on_threads(
    function: Callable[[Item], T], items: Iterable[Item], threads: int = 0, joins: bool = False
) -> Iterator[T]:
    """Yield the function's results in order, while threads work on the next few.

    There is a thread for each core, up to eight, unless `threads` says how many.
    """
    threads = threads or min(pa.cpu_count(), 8)
    with Executor(threads, joins=joins) as executor:
        yield from executor.results((executor.submit(function, item) for item in items), threads)


def called_now(function: Callable[..., T], *arguments: Any) -> Future[T]:
    """Make a call in this thread. As from another, an error is raised in its turn."""
    done: Future[T] = Future()
    try:
        done.set_result(function(*arguments))
    except Exception as error:
        done.set_exception(error)
    return done


def merged_in_tree(merge: Callable[[list[T]], T], partials: Iterable[T]) -> T:
    """Merge one partial result or more as they come, always in the same order.

    So floats round alike on every executor, and few partial results are held at once.
    """
    rest = iter(partials)
    if len(first := list(islice(rest, 2))) == 1:
        return first[0]
    rest = chain(first, rest)
    return merged_in_tree(merge, map(merge, iter(lambda: list(islice(rest, _MERGED_AT_ONCE)), [])))
