"""Merlin's helpers for clusters, memory and downloads."""

import os
import tarfile
import urllib.request
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from merlin._bridge.absent import explain_absent
from merlin.core.compat import device_mem_size
from merlin_io import Distributed, Serial, global_dask_client

explain_absent(
    __name__, {"ensure_optimize_dataframe_graph": "leave it out, as Dask optimises on its own"}
)

__all__ = [
    "Distributed",
    "Serial",
    "device_mem_size",
    "download_file",
    "get_rmm_size",
    "global_dask_client",
    "run_on_worker",
    "set_client_deprecated",
    "set_dask_client",
]

_chosen: list[Distributed | Serial] = []  # What `set_dask_client` made active, if anything.


def set_dask_client(
    client: Any = "auto",
    new_cluster: str | None = None,
    force_new: bool = False,
    **cluster_options: Any,
) -> Any:
    """Choose where work runs until the next call, and return the client if there is one.

    A cluster that an earlier call started is closed once it is no longer the chosen one.

    Args:
        client: A client, None for the calling thread, or `"auto"` for Dask's default client.
        new_cluster: Start a `"cpu"` or `"cuda"` cluster, unless there is a client.
        force_new: Start it even then.
        **cluster_options: Options for that cluster.
    """
    current = _chosen[0].client if _chosen else None
    if current is not None and current.status == "closed":
        current = None
    stays = not force_new and client in (None, "auto") if new_cluster else client is current
    if current is not None and stays:
        return current
    if _chosen:
        _chosen.pop().deactivate()
    if new_cluster or client not in (None, "auto"):
        _chosen.append(Distributed(client, new_cluster, force_new, **cluster_options))
    elif client is None:
        _chosen.append(Serial())
    return global_dask_client()


def set_client_deprecated(client: Any, caller_str: str) -> None:
    """Warn that `caller_str` was given a `client` argument, and make that client the active one."""
    warnings.warn(
        f"the `client` argument of {caller_str} is deprecated; use `with Distributed(client):`",
        FutureWarning,
        stacklevel=3,
    )
    set_dask_client(client)


def run_on_worker(func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Return what a function gives on a worker of the active cluster, or here if there is none."""
    if client := global_dask_client():
        return client.submit(lambda: func(*args, **kwargs), pure=False).result()
    return func(*args, **kwargs)


def get_rmm_size(size: int) -> int:
    """Return a size rounded down to the 256 bytes that a pool of RMM is a multiple of."""
    return int(size) // 256 * 256


def download_file(
    url: str,
    local_filename: str | os.PathLike[str],
    unzip_files: bool = True,
    redownload: bool = True,
) -> None:
    """Fetch a file over HTTP, and unpack a `.zip` or `.tgz` archive into the file's folder."""
    if not url.startswith(("http://", "https://")):
        raise ValueError("download_file takes only http and https URLs")
    file = Path(local_filename)
    if redownload or not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_name(f".{file.name}.partial")
        try:  # So that `redownload=False` never takes half a file for the whole.
            urllib.request.urlretrieve(url, partial)
            partial.replace(file)
        finally:
            partial.unlink(missing_ok=True)
    if unzip_files and file.suffix == ".zip":
        with zipfile.ZipFile(file) as zipped:
            zipped.extractall(file.parent)
    elif unzip_files and file.name.endswith((".tgz", ".tar.gz")):
        with tarfile.open(file) as tar:
            tar.extractall(file.parent, filter="data")
