"""Batches as a torch `IterableDataset`."""

from collections.abc import Callable, Generator, Mapping
from typing import Any

import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info

from merlin_io.execute.clusters import Serial
from merlin_io.loader.epochs import Batches, Position
from merlin_io.loader.reading import Reading
from merlin_io.loader.to_arrays import Arrays
from merlin_schema.arrays.column import is_on_device

_MOST_WORKERS = 1024
# The shared state: a position, whether workers have taken it, and which have in the present pass.
_SEED, _EPOCH, _BATCH, _TAKEN, _STARTED = range(5)


def to_tensors(arrays: Arrays) -> Arrays:
    """Return arrays as tensors, without a copy."""
    return {  # CuPy's arrays have not yet been run on a GPU.
        key: torch.from_dlpack(array) if is_on_device(array) else torch.from_numpy(array)
        for key, array in arrays.items()
    }


class TorchBatches(Batches, IterableDataset):  # type: ignore[misc]
    """Batches that a `DataLoader`'s workers take turns to make, so that the order is unchanged.

    Persistent workers keep their copy of this object, so the position is in shared memory.
    """

    def __init__(
        self, reading: Reading[Any], deliver: Callable[[Any], Any], seed: int | Callable[[], int]
    ) -> None:
        self._shared = torch.zeros(_STARTED + _MOST_WORKERS, dtype=torch.int64, device="cpu")
        self._shared.share_memory_()
        # In a worker: where its own batches go on, and where a state that it was given says so.
        self._own: Position | None = None
        self._resumed: Position | None = None
        self._epoch_before_load = 0
        super().__init__(reading, deliver, seed)

    def __iter__(self) -> Generator[Any, None, None]:
        if (worker := get_worker_info()) is None:
            if self._pass is None and 0 < len(self) == self._position.batch:
                return self._past_the_end()
            return self._without_workers()
        if any(partition.uses_device for partition in self._reading.partitions):
            raise ValueError("a loader's workers cannot share data on a GPU; pass num_workers=0")
        if worker.num_workers > _MOST_WORKERS:
            raise ValueError(f"a loader can have at most {_MOST_WORKERS} workers")
        if not all(partition.is_standalone for partition in self._reading.partitions):
            Serial()  # A worker has no use of the cluster that its parent has.
        shared = self._shared_state()
        position = Position(*shared[:_TAKEN].tolist())
        # A resumed position is for one pass. The last worker to have seen it takes it away.
        shared[_TAKEN] = shared[_STARTED + worker.id] = 1
        if shared[_STARTED:][: worker.num_workers].all():
            shared[_BATCH] = shared[_STARTED:] = 0
        position.batch += worker.id
        self._own, self._resumed = self._resumed or position, None
        return self._iterate(self._own, worker.num_workers)

    def state_dict(self, consumed: int | None = None) -> dict[str, Any]:
        """Return the position in the run. Under loader workers, `consumed` must be given.

        In a worker, where torchdata's `StatefulDataLoader` calls it, it is that worker's position.
        """
        if consumed is None and self._own and (worker := get_worker_info()):
            return self._state_at(self._own) | {"workers": worker.num_workers}
        if consumed is None and self._pass is None and self._shared_state()[_TAKEN]:
            raise ValueError(
                "a loader's workers fetch ahead, so only the loop knows how far it has come; "
                "pass the number of this epoch's batches that are done as consumed="
            )
        return super().state_dict(consumed)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass go on from a `state_dict`, which must come from the same plan."""
        position = self._position_in(state)
        if "workers" not in state:
            self._epoch_before_load = self._position.epoch
            self._seek(position)
        elif state["workers"] == getattr(get_worker_info(), "num_workers", 0):
            self._resumed = position
        else:
            raise ValueError(f"the state is from a loader with {state['workers']} workers")

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._shared.share_memory_()

    def _without_workers(self) -> Generator[Any, None, None]:
        shared = self._shared_state()
        self._position.batch, shared[_BATCH] = int(shared[_BATCH]), 0
        yield from super().__iter__()

    def _past_the_end(self) -> Generator[Any, None, None]:
        """torchdata loads a finished epoch after `set_epoch`, and drops its pass without a step."""
        if self._epoch_before_load > self._position.epoch:
            self._start_epoch(self._epoch_before_load)
        else:
            self._pass, self._shared_state()[_BATCH] = self._position, 0
        return self._iterate(Position(0, 0, len(self)), 1)

    def _seek(self, position: Position) -> None:
        super()._seek(position)
        shared = self._shared_state()
        shared[_TAKEN:] = 0
        shared[:_TAKEN] = np.array([position.seed, position.epoch, position.batch], np.uint64)

    def _shared_state(self) -> Any:
        return self._shared.numpy().view(np.uint64)
