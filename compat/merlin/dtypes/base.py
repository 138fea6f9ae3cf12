"""A dtype of merlin-schema that goes by Merlin's name, and carries a shape."""

from dataclasses import dataclass, fields
from enum import Enum
from typing import Any

import merlin_schema
from merlin.dtypes import mapping
from merlin.dtypes.shape import Shape
from merlin_schema import dtypes

__all__ = ["DType", "ElementType", "ElementUnit"]

_FACTS = [field.name for field in fields(merlin_schema.DType) if field.name != "shape"]


class _Named(Enum):
    """A dtype holds the members of merlin-schema's enums, which equal these by name."""

    def __eq__(self, other: object) -> bool:
        theirs = isinstance(other, dtypes.ElementType | dtypes.ElementUnit)
        return self is other or (theirs and self.name == getattr(other, "name", None))

    __hash__ = Enum.__hash__


class ElementType(_Named):
    """The family that a dtype belongs to."""

    Bool = "bool"
    Int = "int"
    UInt = "uint"
    Float = "float"
    String = "string"
    DateTime = "datetime"
    Object = "object"
    Unknown = "unknown"
    Struct = "struct"


class ElementUnit(_Named):
    """The step of a datetime."""

    Year = "year"
    Month = "month"
    Day = "day"
    Hour = "hour"
    Minute = "minute"
    Second = "second"
    Millisecond = "millisecond"
    Microsecond = "microsecond"
    Nanosecond = "nanosecond"


@dataclass(frozen=True, init=False, eq=False, repr=False)
class DType(merlin_schema.DType):
    """The type of a column's values, with the column's shape.

    A name that is known decides the type. For any other, `element_type` and `element_size` do.
    """

    name: str = ""
    signed: bool | None = None  # type: ignore[assignment]

    def __init__(
        self,
        name: str,
        element_type: Any,
        element_size: int | None = None,
        element_unit: Any = None,
        signed: bool | None = None,
        shape: Any = None,
        **replaced: Any,  # `dataclasses.replace` also passes the fields that the name decides.
    ) -> None:
        if unknown := replaced.keys() - _FACTS:
            raise TypeError(f"DType has no argument {min(unknown)!r}")
        plain = _plain(name, f"{element_type.value}{element_size or ''}")
        vars(self).update({fact: getattr(plain, fact) for fact in _FACTS})
        vars(self).update(name=name, signed=signed, shape=Shape(shape))

    def to_native(self) -> merlin_schema.DType:
        """Return the dtype of merlin-schema that holds these values, without a shape."""
        return merlin_schema.DType(**{fact: getattr(self, fact) for fact in _FACTS})

    def to(self, mapping_name: str) -> Any:
        """Return this dtype as a framework spells it, such as `numpy`, `torch` or `tensorflow`."""
        return self if mapping_name == "merlin" else mapping.to_external(self, mapping_name)

    @property
    def to_numpy(self) -> Any:
        """The NumPy type of one value; `object` where NumPy has none."""
        return self.to_native().to_numpy

    @property
    def to_arrow(self) -> Any:
        """The Arrow type of one value."""
        return self.to_native().to_arrow

    @property
    def without_shape(self) -> "DType":
        """The same type with no shape."""
        return self if self.shape.is_unknown else self.with_shape(None)

    def with_shape(self, shape: Any) -> "DType":
        """Return a copy that carries a shape."""
        shaped = object.__new__(type(self))
        vars(shaped).update(vars(self), shape=Shape(shape))
        return shaped

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, merlin_schema.DType):
            return NotImplemented
        if isinstance(other, DType):
            return self.name == other.name and self.shape == other.shape
        return self.to_native() == other.without_shape and self.shape == other.shape

    def __hash__(self) -> int:
        # The dataloader groups columns in a dict by dtype, and needs lists apart from scalars.
        plain = hash(self.to_native())
        return hash((plain, self.shape)) if self.shape.is_list else plain


def _plain(*spellings: str) -> merlin_schema.DType:
    for spelling in spellings:
        try:
            return merlin_schema.dtype(spelling)
        except ValueError:
            continue
    return dtypes.unknown
