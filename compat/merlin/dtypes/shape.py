"""Shapes, whose first dimension is the rows."""

from typing import Any

import merlin_schema
from merlin_schema import DefaultShapes, Dimension

__all__ = ["DefaultShapes", "Dimension", "Shape"]


class Shape(merlin_schema.Shape):
    """A shape that, when it is unknown, equals every other. `Shape(())` is a known one."""

    def __init__(self, dims: Any = None) -> None:
        super().__init__(dims)
        if getattr(dims, "dims", dims) in ((), []):
            object.__setattr__(self, "dims", ())

    def with_dim(self, index: int, value: Any) -> "Shape":
        """Return a copy with one dimension replaced."""
        return Shape(super().with_dim(index, value))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, merlin_schema.Shape):
            return NotImplemented
        return self.is_unknown or other.is_unknown or self.dims == other.dims

    __hash__ = merlin_schema.Shape.__hash__
