"""Progress of a Dask graph, in tasks, on threads and on a cluster."""

from contextlib import suppress
from functools import partial
from typing import Any

from merlin_io.execute.progress import Pass, notify

_POLL_SECONDS = 0.5
_UNFINISHED = {"waiting", "queued", "no-worker", "processing"}


def watching(client: Any, progress: Pass) -> dict[str, Any]:
    """Return the arguments of `dask.compute` that keep a pass up to date."""
    if client:
        return {"scheduler": partial(_get, client, progress)}
    from dask.callbacks import Callback

    def after_task(key: Any, result: Any, graph: Any, state: dict[str, Any], worker: Any) -> None:
        if progress.unit == "task":
            left = sum(len(state[name]) for name in ("waiting", "ready", "running"))
            progress.count(len(state["finished"]), len(state["finished"]) + left)
        notify()

    ours = None, None, None, after_task, None
    return {"callbacks": [*Callback.active, ours]}


def wait_for(client: Any, collections: Any, progress: Pass) -> None:
    """Wait until some futures are done or one has failed, and count the tasks behind them."""
    from distributed import futures_of, wait

    futures = futures_of(collections)
    while states := {future.status for future in futures} - {"finished"}:
        if states & {"error", "cancelled"}:
            break
        if progress.unit == "task":
            progress.count(*client.run_on_scheduler(_count_tasks, [f.key for f in futures]))
        notify()
        with suppress(TimeoutError):
            wait(futures, timeout=_POLL_SECONDS)
    if not progress.total:  # It ended before the scheduler could be asked.
        progress.count(0, len(futures))


def _get(client: Any, progress: Pass, graph: Any, keys: Any, **options: Any) -> Any:
    from distributed import futures_of

    futures = client.get(graph, keys, sync=False, **options)
    try:
        wait_for(client, futures, progress)
        return client.gather(futures)
    finally:
        for future in futures_of(futures):  # Whoever holds on to an error would keep them running.
            future.release()


def _count_tasks(keys: list[Any], dask_scheduler: Any) -> tuple[int, int]:
    """Return how many of the tasks that lead to these keys are done, and how many there are."""
    found = {dask_scheduler.tasks[key] for key in keys if key in dask_scheduler.tasks}
    unvisited = list(found)
    while unvisited:
        unvisited += (new := unvisited.pop().dependencies - found)
        found |= new
    return sum(task.state not in _UNFINISHED for task in found), len(found)
