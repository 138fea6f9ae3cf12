"""Shapes say how a column's values nest in lists."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias

from merlin_schema.limits import MAX_NESTING


def as_count(value: Any, name: str) -> int:
    """Return `value` as a Python int that can count things, or raise an error that names it."""
    try:
        count = -1 if isinstance(value, bool) else operator.index(value)
    except TypeError:
        count = -1
    if not 0 <= count < 2**63:
        raise ValueError(f"{name} must be a whole number from 0 up, not {value!r}")
    return count


@dataclass(frozen=True)
class Dimension:
    """The lengths that one axis may have. Both bounds are inclusive, and `max=None` is open."""

    min: int = 0
    max: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "min", as_count(self.min, "a dimension's minimum"))
        if self.max is not None:
            object.__setattr__(self, "max", as_count(self.max, "a dimension's maximum"))
            if self.max < self.min:
                raise ValueError(f"the minimum length {self.min} is above the maximum {self.max}")

    @property
    def is_bounded(self) -> bool:
        """Whether there is a maximum."""
        return self.max is not None

    @property
    def is_fixed(self) -> bool:
        """Whether only one length is allowed."""
        return self.min == self.max

    @property
    def is_variable(self) -> bool:
        """Whether several lengths are allowed."""
        return not self.is_fixed

    @property
    def is_unknown(self) -> bool:
        """Whether every length is allowed."""
        return self.min == 0 and self.max is None

    def with_min(self, value: int) -> "Dimension":
        """Return a copy with another minimum."""
        return Dimension(value, self.max)

    def with_max(self, value: int | None) -> "Dimension":
        """Return a copy with another maximum."""
        return Dimension(self.min, value)

    def allows(self, length: int) -> bool:
        """Return whether `length` is within the bounds."""
        return self.min <= length and (self.max is None or length <= self.max)

    def __int__(self) -> int:
        if not self.is_fixed:
            raise ValueError(f"a dimension of {self} has no single length")
        return self.min

    def __str__(self) -> str:
        if self.is_fixed:
            return str(self.min)
        return "any" if self.is_unknown else f"{self.min}..{'' if self.max is None else self.max}"


class DefaultShapes(Enum):
    """The two most common shapes."""

    SCALAR = (None,)
    LIST = (None, None)


DimensionLike: TypeAlias = Dimension | int | Sequence[int | None] | None
ShapeLike: TypeAlias = "Shape | DefaultShapes | Sequence[DimensionLike] | None"


def _dimension(value: Any) -> Dimension:
    if isinstance(value, Dimension):
        return value
    if value is None:
        return Dimension()
    if isinstance(value, tuple | list) and len(value) == 2:
        return Dimension(0 if value[0] is None else value[0], value[1])
    if hasattr(value, "__index__"):
        return Dimension(value, value)
    raise ValueError(f"a dimension is a length, a (min, max) pair or None, not {value!r}")


@dataclass(frozen=True, init=False)
class Shape:
    """A column's axes: first the rows, then one for each level of lists.

    `Shape((None,))` is a scalar, `Shape((None, 16))` a list of 16, `Shape((None, (1, 20)))` a
    ragged list and `Shape()` unknown. The row axis describes batches, so checks leave it alone.
    """

    dims: tuple[Dimension, ...] | None

    def __init__(self, dims: ShapeLike = None) -> None:
        if isinstance(dims, Shape):
            dims = dims.dims
        elif isinstance(dims, DefaultShapes):
            dims = dims.value
        elif not isinstance(dims, tuple | list | None):
            raise ValueError(f"a shape is a tuple of dimensions, rows first, not {dims!r}")
        if dims and len(dims) > MAX_NESTING + 1:
            raise ValueError(f"a shape may have at most {MAX_NESTING} levels of nesting")
        object.__setattr__(self, "dims", tuple(map(_dimension, dims)) if dims else None)

    @property
    def list_dims(self) -> tuple[Dimension, ...]:
        """The axes after the rows, outermost list first."""
        return (self.dims or ())[1:]

    @property
    def min(self) -> tuple[int, ...]:
        """Each axis's minimum."""
        return tuple(dim.min for dim in self)

    @property
    def max(self) -> tuple[int | None, ...]:
        """Each axis's maximum."""
        return tuple(dim.max for dim in self)

    @property
    def is_unknown(self) -> bool:
        """Whether even the number of axes is unstated."""
        return self.dims is None

    @property
    def is_list(self) -> bool:
        """Whether each row holds a list."""
        return bool(self.list_dims)

    @property
    def is_ragged(self) -> bool:
        """Whether lists may differ in length."""
        return any(dim.is_variable for dim in self.list_dims)

    @property
    def is_bounded(self) -> bool:
        """Whether every axis, the rows too, has a maximum."""
        return not self.is_unknown and all(dim.is_bounded for dim in self)

    @property
    def is_fixed(self) -> bool:
        """Whether every axis, the rows too, has one length."""
        return not self.is_unknown and all(dim.is_fixed for dim in self)

    @property
    def is_variable(self) -> bool:
        """Whether some axis may vary."""
        return not self.is_fixed

    @property
    def as_tuple(self) -> tuple[int | tuple[int, int | None], ...] | None:
        """An int for each fixed axis and a pair for each other; None when unknown."""
        if self.is_unknown:
            return None
        return tuple(dim.min if dim.is_fixed else (dim.min, dim.max) for dim in self)

    def with_dim(self, index: int, value: DimensionLike) -> "Shape":
        """Return a copy with one axis replaced."""
        dims: list[DimensionLike] = list(self)
        dims[index] = value
        return Shape(dims)

    def with_dim_min(self, index: int, value: int) -> "Shape":
        """Return a copy with another minimum on one axis."""
        return self.with_dim(index, self[index].with_min(value))

    def with_dim_max(self, index: int, value: int | None) -> "Shape":
        """Return a copy with another maximum on one axis."""
        return self.with_dim(index, self[index].with_max(value))

    def __getitem__(self, index: int) -> Dimension:
        return (self.dims or ())[index]

    def __iter__(self) -> Iterator[Dimension]:
        return iter(self.dims or ())

    def __repr__(self) -> str:
        return f"Shape({self.as_tuple!r})"

    def __str__(self) -> str:
        if self.is_unknown:
            return "any"
        return f"list[{', '.join(map(str, self.list_dims))}]" if self.is_list else "scalar"


def is_scalar(shape: Shape) -> bool:
    """Return whether a shape rules out lists, which an unknown one does not."""
    return not (shape.is_unknown or shape.is_list)
