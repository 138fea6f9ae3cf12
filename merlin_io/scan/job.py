"""Jobs, and running one over a source's fragments on the executor that suits them."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

from merlin_io.execute.clusters import compute_graph, global_dask_client, is_serial, thread_count
from merlin_io.execute.executor import Executor, called_now, merged_in_tree
from merlin_io.execute.progress import Gauge, Pass
from merlin_io.execute.tasks import task
from merlin_io.scan.files import ListedFile
from merlin_io.scan.fragment import Fragment, Scan
from merlin_schema.arrays.block import Block

Partial = TypeVar("Partial")
Result = TypeVar("Result")
Fragments: TypeAlias = Sequence[Fragment | ListedFile]

_FOOTERS_IN_FLIGHT = 32


class Mapper(ABC, Generic[Partial]):
    """Turns each fragment into a result of its own. It is sent to workers.

    Attributes:
        columns: The columns to read.
        small_blocks: Whether it only looks at the rows, so that blocks should fit the cache.
    """

    columns: Sequence[str] = ()
    small_blocks = False

    def plan(self, fragment: Fragment | ListedFile) -> tuple[list[Partial], list[Scan]]:
        """Return the results that need no reading, and the scans that are left."""
        return [], [Scan(fragment.open(), self.columns)]

    def for_workers(self, client: Any) -> Any:
        """Return what a cluster's tasks get in its place: itself, or the future of a mapper."""
        return self

    @abstractmethod
    def fold(self, scan: Scan, blocks: Iterator[Block]) -> Partial:
        """Return the result of one scan."""


class Job(Mapper[Partial], Generic[Partial, Result]):
    """An accumulator: blocks update partial results, which merge and are then finished."""

    @abstractmethod
    def update(self, partial: Partial | None, scan: Scan, block: Block) -> Partial:
        """Return a partial result with one more block in it. It may be changed in place."""

    @abstractmethod
    def merge(self, partials: list[Partial]) -> Partial:
        """Return consecutive partial results as one."""

    @abstractmethod
    def finish(self, partials: Iterator[Partial]) -> Result:
        """Return the final result from the partial ones, which Dask may already have merged."""

    def fold(self, scan: Scan, blocks: Iterator[Block]) -> Partial:
        """Return the partial result of one scan."""
        result = self.update(None, scan, next(blocks))  # Even without rows there is one block.
        for block in blocks:
            result = self.update(result, scan, block)
        return result

    def run(self, fragments: Fragments) -> Result:
        """Scan the fragments, and return the result."""
        with closing(scan_all(self, fragments)) as partials:
            return self.finish(partials)


def scan_all(mapper: Mapper[Partial], fragments: Fragments) -> Generator[Partial, None, None]:
    """Yield the results of all scans, while a few more are under way.

    With one scan for each fragment, they come in the fragments' order.
    """
    protocols = {protocol for fragment in fragments for protocol in fragment.protocols}
    client = None if "memory" in protocols else global_dask_client()
    partitions = [f for f in fragments if isinstance(f, Fragment) and f.name is None]
    if partitions and (client or not all(part.is_standalone for part in partitions)):
        yield from _through_graph(mapper, partitions, client)
        return
    in_place = is_serial() or any(part.uses_device for part in partitions)
    is_remote = bool(protocols - {"memory"})  # Reading from an object store is mostly waiting.
    readers = 0 if in_place else thread_count() * (2 if is_remote else 1)
    # Opening a local file holds the GIL, so handing it to a thread would only add waits.
    openers = _FOOTERS_IN_FLIGHT if is_remote and not in_place else 0
    progress = _pass_over(fragments, client)
    sent = mapper.for_workers(client) if client else mapper
    with Executor(openers, client) as opening, Executor(readers, client) as reading:
        plans = opening.results(_planned(mapper, sent, f, opening) for f in fragments)
        gauged = map(partial(_gauged, progress), fragments, plans)
        yield from reading.results(_started(sent, gauged, reading))
    progress.finish()


def _pass_over(fragments: Fragments, client: Any) -> Pass:
    size = sum(fragment.size for fragment in fragments)
    return Pass(size, "B", client) if size else Pass(len(fragments), "partition", client)


def _gauged(
    progress: Pass, fragment: Fragment | ListedFile, plan: tuple[list[Any], list[Scan]]
) -> tuple[list[Any], list[Scan]]:
    """Give each scan of a fragment its share of the progress."""
    settled, scans = plan
    gauges = progress.gauges(fragment.size, len(scans))
    return settled, [scan._replace(gauge=gauge) for scan, gauge in zip(scans, gauges, strict=True)]


def _planned(mapper: Any, sent: Any, fragment: Fragment | ListedFile, opening: Executor) -> Any:
    if isinstance(fragment, ListedFile):
        return opening.submit_anywhere(type(mapper).plan, sent, fragment)
    return opening.submit(mapper.plan, fragment)


def _started(sent: Any, plans: Iterable[Any], reading: Executor) -> Iterator[Future[Any]]:
    for settled, scans in plans:
        yield from (called_now(_same, result) for result in settled)
        yield from (reading.submit_anywhere(_fold, sent, scan) for scan in scans)


def _through_graph(
    mapper: Mapper[Any], fragments: Sequence[Fragment], client: Any
) -> Iterator[Any]:
    """Let Dask run the scans, so that partitions share their work and workers do the merging."""
    # Behind a shuffle, most of the work comes before the first scan, so its tasks are counted.
    only_scans = all(fragment.is_standalone for fragment in fragments)
    progress = _pass_over(fragments, client) if only_scans else Pass(0, "task")
    # As the result of a task, a job with large vocabularies reaches each worker once.
    sent, tasks = mapper.for_workers(client) if client else mapper, []
    shared = task(partial(_same, mapper)) if sent is mapper else sent
    for fragment in fragments:
        settled, scans = _gauged(progress, fragment, mapper.plan(fragment))
        yield from settled
        for scan in scans:
            fold = partial(_in_graph, scan.columns, scan.gauge)
            tasks.append(scan.fragment.task(scan.columns, fold, shared))
    if isinstance(mapper, Job):
        tasks = [merged_in_tree(partial(task, type(mapper).merge, shared), tasks)]
    yield from compute_graph(tasks, progress)
    progress.finish()


def _fold(mapper: Mapper[Any], scan: Scan) -> Any:
    blocks = scan.fragment.blocks(scan.columns, mapper.small_blocks)
    if scan.gauge:
        blocks = scan.gauge.following(blocks, scan.fragment.expected_rows)
    return mapper.fold(scan, blocks)


def _in_graph(
    columns: Sequence[str], gauge: Gauge | None, fragment: Fragment, mapper: Mapper[Any]
) -> Any:
    return _fold(mapper, Scan(fragment, columns, gauge=gauge))


def _same(value: Any) -> Any:
    return value
