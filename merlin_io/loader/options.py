"""The options of `Dataset.batches`."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from merlin_io.tables.sizes import as_positive, as_side
from merlin_schema.model.shapes import as_count

Framework: TypeAlias = Literal["numpy", "torch", "cupy", "tensorflow"]


@dataclass
class BatchOptions:
    """The arguments of `Dataset.batches`, checked."""

    batch_size: int
    framework: Framework = "numpy"
    shuffle: bool = False
    seed: int | None = None
    seed_fn: Callable[[], int] | None = None
    global_size: int = 1
    global_rank: int = 0
    drop_last: bool = False
    labels: bool = False
    pad: bool | int | Mapping[str, int] = False
    pad_value: float = 0
    pad_side: str = "right"
    fill: Any = None
    window: int = 1_000_000

    def __post_init__(self) -> None:
        # NumPy's integers become Python's, which cannot overflow in the plan.
        for name in ("batch_size", "global_size", "window"):
            setattr(self, name, as_positive(getattr(self, name), name))
        for name in ("shuffle", "drop_last", "labels"):
            setattr(self, name, _as_flag(getattr(self, name), name))
        self.global_rank = as_count(self.global_rank, "global_rank")
        self.seed = None if self.seed is None else as_seed(self.seed, "seed")
        self.pad = _as_pad(self.pad)
        self.pad_side = as_side(self.pad_side, self.pad)
        if self.framework not in get_args(Framework):
            known = ", ".join(get_args(Framework))
            raise ValueError(f"framework must be one of {known}, not {self.framework!r}")
        if self.global_rank >= self.global_size:
            raise ValueError(
                f"global_rank counts from 0, so it must be below the global_size of "
                f"{self.global_size}, not {self.global_rank}"
            )
        if self.seed_fn is not None and not callable(self.seed_fn):
            raise TypeError(f"seed_fn must be a function, not {self.seed_fn!r}")
        if self.seed is not None and self.seed_fn is not None:
            raise ValueError("give seed or seed_fn, not both")
        if self.shuffle and self.global_size > 1 and self.seed is None and self.seed_fn is None:
            raise ValueError(
                "ranks that shuffle must agree on the order: give each the same seed, or a seed_fn"
            )


def as_seed(value: Any, name: str) -> int:
    """Return a whole number modulo 2^64, or raise an error that names it."""
    try:
        return operator.index(value) % 2**64
    except TypeError:
        raise ValueError(f"{name} must be a whole number, not {value!r}") from None


def _as_flag(value: Any, name: str) -> bool:
    if not isinstance(value, int | np.bool_) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def _as_pad(pad: Any) -> bool | int | dict[str, int]:
    if isinstance(pad, Mapping):
        return {name: as_positive(length, f"pad[{name!r}]") for name, length in pad.items()}
    return pad if isinstance(pad, bool) else as_positive(pad, "pad")
