"""Results in order, while threads work on the next few."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def results_of(tasks: Iterable[Future[T]], ahead: int) -> Iterator[T]:
    """Yield the tasks' results in order, with `ahead` more tasks under way."""
    started: deque[Future[T]] = deque()
    for task in tasks:
        started.append(task)
        if len(started) > ahead:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()
