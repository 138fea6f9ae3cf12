"""Tasks whose large parts go to each worker of a cluster once, and not with every task."""

import io
import pickle
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

from merlin_io.execute.clusters import global_dask_client
from merlin_io.execute.tasks import task

_SMALL = 2**16  # So many bytes cost less than the extra dependency does.


class Shared:
    """A base for what many tasks refer to and none changes, such as fitted operators."""

    @cached_property
    def _task(self) -> Any:
        """The one task that gives it, or None if it is small. Workers keep a task's result."""
        import cloudpickle

        buffers: list[pickle.PickleBuffer] = []
        size = len(cloudpickle.dumps(self, 5, buffers.append))
        size += sum(memoryview(buffer).nbytes for buffer in buffers)
        return task(partial(_same, self)) if size > _SMALL else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_task"}


class SharedPartial(Shared):
    """A `functools.partial` whose arguments are shared."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._function = partial(function, *arguments)

    def __call__(self, *arguments: Any) -> Any:
        """Call the function with further arguments."""
        return self._function(*arguments)


def lean_task(function: Callable[..., Any], *arguments: Any, on_device: bool = False) -> Any:
    """Return `task`, but on a cluster the `Shared` parts of the function are its dependencies."""
    pickled, parts = _apart(function)
    if not parts:
        return task(function, *arguments, on_device=on_device)
    return task(partial(_call, pickled), parts, *arguments, on_device=on_device)


def has_shared_parts(value: Any) -> bool:
    """Return whether `lean_task` would send a part of a value separately."""
    return bool(_apart(value)[1])


def _apart(value: Any) -> tuple[bytes, list[Any]]:
    """Return a value pickled without its large `Shared` parts, and the tasks that give those."""
    if global_dask_client() is None:
        return b"", []
    import cloudpickle

    places: dict[Shared, int] = {}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, part: Any) -> int | None:
            is_apart = isinstance(part, Shared) and part._task is not None
            return places.setdefault(part, len(places)) if is_apart else None

    Pickler(file := io.BytesIO(), 5).dump(value)
    return file.getvalue(), [part._task for part in places]


def _call(pickled: bytes, parts: list[Shared], *arguments: Any) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, place: int) -> Shared:
            return parts[place]

    return Unpickler(io.BytesIO(pickled)).load()(*arguments)


def _same(value: Any) -> Any:
    return value
