"""Batches over the epochs of a run: which one is next, and how to get back there."""

import secrets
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
        self._place = Position(self._fixed_seed or 0)
        self._pass: Position | None = None  # How far the newest pass has come, once there is one.
        self._move(0)

    def __len__(self) -> int:
        return self._reading.plan.count

    def __iter__(self) -> Generator[Any, None, None]:
        if self._pass is not None:
            self._move(self._epoch_after_pass())
        self._pass = place = Position(self._place.seed, self._place.epoch, self._place.batch)
        yield from self._counted(place, 1)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass. A state that was just loaded for it stays in force."""
        if as_count(epoch, "epoch") != self._place.epoch or self._pass is not None:
            self._move(int(epoch))

    def state_dict(self, consumed: int | None = None) -> dict[str, Any]:
        """Return the place in the run as plain values. Any rank's state suits every rank.

        Args:
            consumed: How many of this epoch's batches are done, counted from its start. Give it
                when something else fetches ahead, as loader workers and `tf.data` do.
        """
        place = self._pass or self._place
        batch = place.batch if consumed is None else self._as_batch(consumed, "consumed")
        return self._state_at(replace(place, batch=batch))

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass go on from a `state_dict`, which must come from the same plan."""
        self._go(self._place_in(state))

    def _state_at(self, place: Position) -> dict[str, Any]:
        batch = min(place.batch, len(self))
        return {"epoch": place.epoch, "batch": batch, "seed": place.seed, "plan": self._facts()}

    def _place_in(self, state: Mapping[str, Any]) -> Position:
        saved = state.get("plan") if isinstance(state, Mapping) else None
        if not isinstance(saved, Mapping) or not {"epoch", "batch", "seed"} <= state.keys():
            raise ValueError("this is not a state that state_dict() returned")
        facts = self._facts()
        if self._fixed_seed is not None:
            saved, facts = {**saved, "seed": state["seed"]}, facts | {"seed": self._fixed_seed}
        for name, value in facts.items():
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

    def _counted(self, place: Position, step: int) -> Generator[Any, None, None]:
        """Yield every `step`-th batch from a place on, and move the place along."""
        wanted = range(place.batch, len(self), step)
        with closing(self._reading.batches(place.seed, place.epoch, wanted)) as batches:
            for batch in map(self._deliver, batches):
                place.batch += step
                yield batch

    def _epoch_after_pass(self) -> int:
        return self._place.epoch

    def _move(self, epoch: int) -> None:
        draw = self._seed_fn
        self._go(Position(as_seed(draw(), "seed_fn's result") if draw else self._place.seed, epoch))

    def _go(self, place: Position) -> None:
        self._place, self._pass = place, None

    def _facts(self) -> dict[str, Any]:
        return {"version": _STATE_VERSION} | self._reading.plan.facts()

    def _as_batch(self, value: Any, name: str) -> int:
        if (count := as_count(value, name)) > len(self):
            raise ValueError(f"{name} is {count}, but an epoch has only {len(self)} batches")
        return count


def random_seed() -> int:
    """Return a seed for a run that was given none."""
    return secrets.randbits(63)
