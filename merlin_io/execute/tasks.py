"""Calls that are made later: Dask's, or where Dask is not installed, plain ones in this thread."""

import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_ON_DEVICE = "merlin-on-device-"


@dataclass(frozen=True, eq=False)
class _Call:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


def task(function: Callable[..., Any], *arguments: Any, on_device: bool = False) -> Any:
    """Return a call as a task, without hashing the data in it. Arguments may hold other tasks."""
    if (dask := imported_dask()) is None:
        return _Call(function, arguments)
    name = _ON_DEVICE + uuid.uuid4().hex if on_device else None
    return dask.delayed(function, pure=False)(*arguments, dask_key_name=name)


def imported_dask() -> Any:
    """Return Dask, or None if it is not installed."""
    try:
        import dask
    except ModuleNotFoundError as error:
        if error.name != "dask":
            raise
        return None
    return dask


def has_device_tasks(collection: Any) -> bool:
    """Return whether a Dask collection has a task that was made to run `on_device`."""
    if "cupy" not in sys.modules or not hasattr(collection, "__dask_graph__"):
        return False
    return any(str(key).startswith(_ON_DEVICE) for key in collection.__dask_graph__() or ())


def called(tasks: Any) -> Any:
    """Return the results of tasks that were made without Dask. Each one runs once."""
    results: dict[_Call, Any] = {}

    def result(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(result, value))
        if not isinstance(value, _Call):
            return value
        if value not in results:
            results[value] = value.function(*result(value.arguments))
        return results[value]

    return result(tasks)
