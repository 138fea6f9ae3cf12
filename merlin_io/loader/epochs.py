"""Iterating over batches epoch by epoch, and checkpointing the position to resume from."""

from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from merlin_io.loader.options import as_seed
from merlin_io.loader.reading import Reading
from merlin_schema.model.shapes import as_count

_STATE_VERSION = 1


@dataclass
class Position:
    """Where the next pass begins."""

    seed: int
    epoch: int = 0
    batch: int = 0


class Batches:
    """One rank's batches. Each `for` loop over them is one pass through the current epoch.

    Args:
        reading: Makes the batches in the background.
        deliver: Finishes a batch on the consumer's thread.
        seed: The seed, or a function that gives one for each epoch.
    """

    def __init__(
        self, reading: Reading[Any], deliver: Callable[[Any], Any], seed: int | Callable[[], int]
    ) -> None:
        self._reading, self._deliver = reading, deliver
        self._seed_fn = seed if callable(seed) else None
        self._fixed_seed = None if callable(seed) else seed
        self._position = Position(self._fixed_seed or 0)
        self._pass: Position | None = None  # How far the newest pass has come, once there is one.
        self._start_epoch(0)

    def __len__(self) -> int:
        return self._reading.plan.count

    def __iter__(self) -> Generator[Any, None, None]:
        if self._pass is not None:
            self._start_epoch(self._epoch_after_pass())
        self._pass = position = replace(self._position)
        yield from self._iterate(position, 1)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass. A state that was just loaded for it stays in force."""
        if as_count(epoch, "epoch") != self._position.epoch or self._pass is not None:
            self._start_epoch(int(epoch))

    def state_dict(self, consumed: int | None = None) -> dict[str, Any]:
        """Return the position in the run as plain values. Any rank's state suits every rank.

        Args:
            consumed: How many of this epoch's batches are done, counted from its start. Give it
                when something else fetches ahead, as loader workers and `tf.data` do.
        """
        position = self._pass or self._position
        batch = position.batch if consumed is None else self._as_batch(consumed, "consumed")
        return self._state_at(replace(position, batch=batch))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass go on from a `state_dict`, which must come from the same plan."""
        self._seek(self._position_in(state))

    def _state_at(self, position: Position) -> dict[str, Any]:
        batch, plan = min(position.batch, len(self)), self._fingerprint()
        return {"epoch": position.epoch, "batch": batch, "seed": position.seed, "plan": plan}

    def _position_in(self, state: Mapping[str, Any]) -> Position:
        saved = state.get("plan") if isinstance(state, Mapping) else None
        if not isinstance(saved, Mapping) or not {"epoch", "batch", "seed"} <= state.keys():
            raise ValueError("this is not a state that state_dict() returned")
        ours = self._fingerprint()
        if self._fixed_seed is not None:
            saved, ours = {**saved, "seed": state["seed"]}, ours | {"seed": self._fixed_seed}
        for name, value in ours.items():
            if saved.get(name) != value:
                raise ValueError(
                    f"the state is from a different plan: its {name} is {saved.get(name)!r}, "
                    f"but here it is {value!r}"
                )
        epoch, batch = as_count(state["epoch"], "epoch"), self._as_batch(state["batch"], "batch")
        return Position(as_seed(state["seed"], "seed"), epoch, batch)

    def __getstate__(self) -> dict[str, Any]:
        # A seed_fn belongs to the process that talks to the other ranks, and seldom pickles.
        return vars(self) | {"_seed_fn": None}

    def _iterate(self, position: Position, step: int) -> Generator[Any, None, None]:
        """Yield every `step`-th batch from a position on, and move the position along."""
        wanted = range(position.batch, len(self), step)
        with closing(self._reading.batches(position.seed, position.epoch, wanted)) as batches:
            for batch in map(self._deliver, batches):
                position.batch += step
                yield batch

    def _epoch_after_pass(self) -> int:
        return self._position.epoch

    def _start_epoch(self, epoch: int) -> None:
        seed = self._seed_fn() if self._seed_fn else self._position.seed
        self._seek(Position(as_seed(seed, "seed_fn's result"), epoch))

    def _seek(self, position: Position) -> None:
        self._position, self._pass = position, None

    def _fingerprint(self) -> dict[str, Any]:
        return {"version": _STATE_VERSION} | self._reading.plan.fingerprint()

    def _as_batch(self, value: Any, name: str) -> int:
        if (count := as_count(value, name)) > len(self):
            raise ValueError(f"{name} is {count}, but an epoch has only {len(self)} batches")
        return count
