"""Who runs the steps of a check: this machine's threads, or the active Dask cluster."""

from collections.abc import Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

import pyarrow as pa

from merlin_io.checking.steps import OpenFile, Result, Step, run, run_remotely
from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.location import Location
from merlin_io.execute.clusters import global_dask_client

_FOOTERS_IN_FLIGHT = 32
_TRIES = 4


class Workers:
    """A context that takes steps. Leaving it drops those that have not started.

    Attributes:
        openers: How many files to open at once. On an object store that is mostly waiting.
        readers: How many steps that decode data to have under way at once.
    """

    def __init__(self, files: Sequence[DataFile]) -> None:
        protocols = {p for f in files for p in Location(f.path, f.name, f.filesystem).protocols}
        remote, cores = bool(protocols - {"memory"}), pa.cpu_count()
        self.openers = _FOOTERS_IN_FLIGHT if remote else cores
        self.readers = 2 * cores
        self._opening = ThreadPoolExecutor(self.openers if remote else 1, "merlin-open")
        self._reading = ThreadPoolExecutor(self.readers if remote else cores, "merlin-read")
        self._cluster = None
        if "memory" not in protocols and (client := global_dask_client()):
            self.openers = self.readers = 2 * max(cores, sum(client.nthreads().values()))
            self._cluster = _Cluster(client, self.openers + self.readers)

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._opening.shutdown(wait=False, cancel_futures=True)
        self._reading.shutdown(wait=False, cancel_futures=True)
        if self._cluster:
            self._cluster.close()

    def submit(self, step: Step) -> Future[Result]:
        """Start a step."""
        if self._cluster and step.suits_cluster():
            return self._cluster.submit(step)
        return (self._opening if isinstance(step, OpenFile) else self._reading).submit(run, step)


class _Cluster:
    """Runs steps on Dask's workers, again if one dies. Each result is counted once.

    Dask's own executor fails or hangs if a worker dies between finishing and handing over.
    """

    def __init__(self, client: Any, at_once: int) -> None:
        self._client, self._closed = client, False
        self._waiting = ThreadPoolExecutor(at_once, "merlin-wait")
        self._running: set[Any] = set()

    def submit(self, step: Step) -> Future[Result]:
        return self._waiting.submit(self._result_of, step)

    def close(self) -> None:
        self._closed = True
        self._waiting.shutdown(wait=False, cancel_futures=True)
        if running := list(self._running):
            self._client.cancel(running)

    def _result_of(self, step: Step, tries: int = _TRIES) -> Result:
        self._running.add(remote := self._client.submit(run_remotely, step, pure=False))
        try:
            result: Result = remote.result()
        except CancelledError:
            if self._closed or tries == 1:
                raise
            return self._result_of(step, tries - 1)
        finally:
            self._running.discard(remote)
        return result
