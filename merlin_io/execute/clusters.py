"""Which scheduler runs a Dask computation.

Dask is imported only when it is needed, so that asking for the client costs nothing.
"""

import os
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self

import pyarrow as pa

from merlin_io.execute.dask_setting import DaskSetting
from merlin_io.execute.devices import has_gpu, visible_devices
from merlin_io.execute.graph_progress import watching
from merlin_io.execute.progress import Pass
from merlin_io.execute.tasks import called, has_device_tasks, imported_dask
from merlin_schema.stores.temporary import reporting_full_disk

_CONVERT_STRING = DaskSetting("dataframe.convert-string")
_SCHEDULER = DaskSetting("scheduler")
_SHUFFLE = DaskSetting("dataframe.shuffle.method")
_DEVICE_LIBRARIES = {"cudf", "cupy", "dask_cudf"}

# The innermost is last. Like Dask's own default client, these hold for every thread.
_active: list["_Scope"] = []
_inherited: list[Any] = []


class _Scope:
    """A choice of scheduler that holds from its construction until it is deactivated."""

    client: Any = None

    def _configure(self, scheduler: str, shuffle: str | None) -> ExitStack:
        """Make the user's own `compute()` calls follow, until the returned stack is closed."""
        resources = ExitStack()
        for setting, value in ((_SCHEDULER, scheduler), (_SHUFFLE, shuffle)):
            setting.hold(self, value)
            resources.callback(setting.release, self)
        return resources

    def _activate(self, resources: ExitStack) -> None:
        self._resources = resources
        _active.append(self)

    def deactivate(self) -> None:
        """Go back to the scheduler from before, and close whatever this object started."""
        if self in _active:
            _active.remove(self)
            self._resources.close()
            # The setting from before may be that of a client which has been closed since.
            config = import_module("dask").config
            if config.get("scheduler", None) == "dask.distributed" and not _default_client():
                config.set(scheduler=None)

    def __enter__(self) -> Self:
        if self not in _active:
            raise RuntimeError(f"this {type(self).__name__} was deactivated; make a new one")
        return self

    def __exit__(self, *exception: object) -> None:
        self.deactivate()


class Serial(_Scope):
    """Runs every computation in the calling thread, even if there is a cluster.

    It is active from its construction until `deactivate()` or the end of its `with` block.
    """

    def __init__(self) -> None:
        # While any client is open, Dask would choose a shuffle that only a cluster can run.
        self._activate(self._configure("synchronous", shuffle="disk"))


class Distributed(_Scope):
    """Runs every computation on a Dask cluster, which it starts if there is none.

    It is active from its construction until `deactivate()` or the end of its `with` block.
    Then it closes the client and the cluster, if it made them. Closing its client deactivates it.

    Args:
        client: A client to use, or a cluster or a scheduler's address to connect to.
            By default, the active client.
        cluster_type: `"cpu"` starts a `LocalCluster`, and `"cuda"` a `LocalCUDACluster` (not yet
            run on a GPU). The default is `"cuda"` if there is a GPU and dask-cuda is installed.
        force_new: Start a cluster even if there is a client.
        **cluster_options: Options for a new cluster, such as `n_workers` or `rmm_pool_size`.

    Attributes:
        client: The `distributed.Client`.
        cluster: Its cluster, or None if it only knows an address.
    """

    cluster: Any

    def __init__(
        self,
        client: Any = None,
        cluster_type: str | None = None,
        force_new: bool = False,
        **cluster_options: Any,
    ) -> None:
        if cluster_type not in (None, "cpu", "cuda"):
            raise ValueError(f"cluster_type must be 'cpu' or 'cuda', not {cluster_type!r}")
        distributed = _require("distributed", "pip install 'merlin-schema[cluster]'")
        if client is None or client == "auto":
            client = global_dask_client()
        # With no scheduler named, Dask takes its default client for as long as that is open.
        with self._configure("", shuffle=None) as resources:
            if client is None or force_new:
                client = resources.enter_context(_start_cluster(cluster_type, cluster_options))
            elif cluster_type or cluster_options:
                warnings.warn(
                    "there is a client already, so the options for a new cluster have no effect; "
                    "pass force_new=True to start one",
                    stacklevel=2,
                )
            if not isinstance(client, distributed.Client):
                client = distributed.Client(client)
                resources.callback(client.close)
            if client.status != "running":
                raise ValueError(f"the client is {client.status}, not running")
            if client is not _default_client():
                # Dask cannot make a client its default for a while, so a twin stands in.
                twin = distributed.Client(client.scheduler.address, security=client.security)
                resources.callback(twin.close)
            self.client, self.cluster = client, client.cluster
            self._activate(resources.pop_all())


def global_dask_client() -> Any:
    """Return the active `distributed.Client`, or None if there is none or `Serial` is active."""
    for scope in [s for s in _active if s.client is not None and s.client.status == "closed"]:
        scope.deactivate()
    client = _active[-1].client if _active else _default_client()
    return None if client in _inherited else client


def thread_count() -> int:
    """Return how many threads to work on: Dask's `num_workers` if it is set, else PyArrow's."""
    is_set = "dask.config" in sys.modules or "DASK_NUM_WORKERS" in os.environ
    dask = imported_dask() if is_set else None
    return int((dask and dask.config.get("num_workers", None)) or pa.cpu_count())


def is_serial() -> bool:
    """Return whether `Serial` is active."""
    return bool(_active) and _active[-1].client is None


def _disown_client() -> None:
    """In a forked child, the thread that drives the parent's client is gone."""
    _inherited.append(global_dask_client())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown_client)


def _default_client() -> Any:
    # Another thread may be halfway through the import. Until its end, nobody can have a client.
    if (clients := getattr(sys.modules.get("distributed"), "Client", None)) is None:
        return None
    try:
        client = clients.current()
    except ValueError:
        return None
    return client if client.status == "running" else None


def compute_dask_object(collection: Any) -> Any:
    """Compute a Dask collection, or a list of them together, giving a list.

    It runs on the active client if there is one. Otherwise host data uses threads, and device
    data, or anything under `Serial`, uses the calling thread.
    """
    tasks = Pass(0, "task")
    result = compute_graph(collection, tasks)
    tasks.finish()
    return result


def compute_graph(collection: Any, progress: Pass) -> Any:
    """Do what `compute_dask_object` does, as a part of a pass over the data."""
    many = isinstance(collection, list | tuple)
    collections = list(collection) if many else [collection]
    if (dask := imported_dask()) is None:
        return called(collections if many else collection)
    serial = is_serial() or any(map(_is_on_device, collections))
    pool = ThreadPoolExecutor(thread_count(), "merlin")  # Dask's own would hang a forked child.
    client = global_dask_client()
    options = {"scheduler": client or ("synchronous" if serial else pool)}
    options |= watching(client, progress) if progress.is_watched else {}
    # Shuffles and kept partitions spill. A task that writes anything else names its own errors.
    with without_string_conversion(), reporting_full_dask_folder(), ExitStack() as stack:
        stack.callback(pool.shutdown, wait=False, cancel_futures=True)
        results = dask.compute(*collections, **options)
    return list(results) if many else results[0]


def dask_folder() -> str | None:
    """Return the folder that Dask is set to use for temporary files, if it is set to any."""
    dask = imported_dask()
    return dask.config.get("temporary_directory", None) if dask else None


def reporting_full_dask_folder() -> AbstractContextManager[None]:
    """Return `reporting_full_disk` for files that go where Dask puts its own."""
    return reporting_full_disk(dask_folder(), "Dask's temporary-directory")


@contextmanager
def without_string_conversion() -> Iterator[None]:
    """Stop Dask from turning object columns, lists included, into strings.

    Use it wherever a graph of frames is built.
    """
    holder = object()
    _CONVERT_STRING.hold(holder, False)
    try:
        yield
    finally:
        _CONVERT_STRING.release(holder)


def _is_on_device(collection: Any) -> bool:
    # `_meta` is Dask's documented example of a partition.
    meta = getattr(collection, "_meta", None)
    return has_device_tasks(collection) or any(
        type(x).__module__.partition(".")[0] in _DEVICE_LIBRARIES for x in (collection, meta)
    )


def _start_cluster(cluster_type: str | None, options: dict[str, Any]) -> Any:
    defaults: dict[str, Any] = {"dashboard_address": None}
    if not options.keys() & {"host", "ip", "interface"}:
        defaults["host"] = "127.0.0.1"
        if options.get("processes") is False:  # Dask's own choice for threads takes no host.
            defaults["protocol"] = "tcp://"
    if "dashboard_address" not in options and "scheduler_kwargs" not in options:
        # Even without a dashboard the scheduler serves HTTP, by default on a fixed port.
        defaults["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    if cluster_type == "cpu" or (not cluster_type and not (has_gpu() and find_spec("dask_cuda"))):
        return import_module("distributed").LocalCluster(**defaults | options)
    if not has_gpu():
        raise RuntimeError(
            "a CUDA cluster needs a GPU, and none is visible; "
            "check the driver and CUDA_VISIBLE_DEVICES, or pass cluster_type='cpu'"
        )
    # Not yet run on a GPU; written against the source of dask-cuda 26.10.
    defaults["CUDA_VISIBLE_DEVICES"] = list(visible_devices())
    return _require("dask_cuda", "pip install dask-cuda").LocalCUDACluster(**defaults | options)


def _require(module: str, command: str) -> Any:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module:
            raise
        raise ImportError(f"this cluster needs the package {module}; run: {command}") from None
