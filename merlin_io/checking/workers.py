"""Who runs the steps of a check: this machine's threads, or the active Dask cluster."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import pyarrow as pa

from merlin_io.checking.steps import OpenFile, Result, Step, run, run_remotely
from merlin_io.locating.data_file import DataFile
from merlin_io.runtime.clusters import global_dask_client

_FOOTERS_IN_FLIGHT = 32


class Workers:
    """A context that takes steps. Leaving it drops those that have not started.

    Attributes:
        openers: How many files to open at once. On an object store that is mostly waiting.
        readers: How many steps that decode data to have under way at once.
    """

    def __init__(self, files: Sequence[DataFile]) -> None:
        protocols = {str(getattr(file.filesystem, "protocol", "")) for file in files}
        remote, cores = bool(protocols - {"", "memory"}), pa.cpu_count()
        self.openers = _FOOTERS_IN_FLIGHT if remote else cores
        self.readers = 2 * cores
        self._opening = ThreadPoolExecutor(self.openers if remote else 1, "merlin-open")
        self._reading = ThreadPoolExecutor(self.readers if remote else cores, "merlin-read")
        self._cluster = None
        if "memory" not in protocols and (client := global_dask_client()):
            # Dask runs a step again if its worker dies, and each result is counted once.
            self._cluster = client.get_executor(pure=False)
            self.openers = self.readers = 2 * max(cores, sum(client.nthreads().values()))

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *_: object) -> None:
        self._opening.shutdown(wait=False, cancel_futures=True)
        self._reading.shutdown(wait=False, cancel_futures=True)
        if self._cluster:
            self._cluster.shutdown(wait=False)

    def submit(self, step: Step) -> Future[Result]:
        """Start a step."""
        if self._cluster and step.suits_cluster():
            future: Future[Result] = self._cluster.submit(run_remotely, step)
            return future
        return (self._opening if isinstance(step, OpenFile) else self._reading).submit(run, step)
