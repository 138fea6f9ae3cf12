"""A column of merlin-schema that takes Merlin's arguments, and whose dtype carries its shape."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import pyarrow as pa

import merlin_schema
from merlin.dtypes import aliases
from merlin.dtypes.base import DType
from merlin.schema.tags import TagSet, TagsType
from merlin_schema import DefaultShapes, Domain, Shape

# The free property that keeps the name of a dtype which merlin-schema holds in another one.
_DTYPE_KEY = "merlin_dtype"
_RANGE_FACTS = ("min", "max", "domain_name", "float32_bounds")


class ColumnSchema(merlin_schema.ColumnSchema):
    """A column's name, tags, properties, dtype and shape.

    The shape comes from the first of `dims`, `properties["value_count"]`, `is_list=True` and the
    dtype. Keyword facts are those of `merlin_schema.ColumnSchema`.
    """

    dtype: DType
    tags: TagSet

    def __init__(
        self,
        name: str,
        tags: TagsType | None = None,
        properties: Mapping[str, Any] | None = None,
        dtype: Any = None,
        is_list: bool | None = None,
        is_ragged: bool | None = None,
        dims: Any = None,
        **facts: Any,
    ) -> None:
        typed = aliases.unknown if dtype is None else aliases.dtype(dtype)
        carried = typed.shape
        if "free_properties" in facts:  # `dataclasses.replace` passes every field.
            old_properties, old_shape = facts.pop("free_properties"), facts.pop("shape")
            carried = old_shape if carried.is_unknown else carried
            if properties is None:
                properties = _without(old_properties, [_DTYPE_KEY])
            else:
                facts = _without(facts, _RANGE_FACTS)
        if not isinstance(properties, Mapping | None):
            raise TypeError(f"properties must be a dict, not {type(properties).__name__}")
        free = dict(properties or {})
        if not free.get("value_count"):
            free.pop("value_count", None)
        if Shape(dims).is_unknown and "value_count" not in free:
            dims = carried if _agrees(carried, is_list, is_ragged) else None
        if not (is_ragged and is_list is False):  # That is an error, whatever the shape.
            if not Shape(dims).is_unknown:
                is_list = is_ragged = None
            elif "value_count" in free:
                is_list = None
        # Of the types, only Arrow's tells a struct's fields.
        has_fields = typed == aliases.struct and isinstance(dtype, pa.DataType)
        plain = dtype if has_fields else typed.to_native()
        typed = _merlins_own(typed, kept_name=free.pop(_DTYPE_KEY, None))
        if typed in aliases.WITHOUT_EQUAL:
            free[_DTYPE_KEY] = typed.name
        super().__init__(name, TagSet(tags), free, plain, is_list, is_ragged, dims, **facts)
        object.__setattr__(self, "dtype", typed.with_shape(self.shape))

    @classmethod
    def from_native(cls, column: merlin_schema.ColumnSchema) -> "ColumnSchema":
        """Return a column of merlin-schema as one of Merlin, with all its facts."""
        return cls(**_arguments(column, aliases.dtype(column.dtype)))

    def to_native(self) -> merlin_schema.ColumnSchema:
        """Return the plain column of merlin-schema, from which `from_native` gives this again."""
        return merlin_schema.ColumnSchema(**_arguments(self, self.dtype.to_native()))

    @property
    def properties(self) -> Mapping[str, Any]:
        """The properties, with `domain` for a range and `value_count` for a list. Read-only."""
        return _Properties(_without(super().properties, [_DTYPE_KEY]))

    @property
    def int_domain(self) -> Domain | None:
        """The range of an integer column. A bound of 0 that a file leaves out is there."""
        return self._with_zeros(super().int_domain, 0)

    @property
    def float_domain(self) -> Domain | None:
        """The range of a float column. A bound of 0 that a file leaves out is there."""
        return self._with_zeros(super().float_domain, 0.0)

    def with_facts(self, **facts: Any) -> "ColumnSchema":
        """Return a copy with other keyword facts."""
        return self.from_native(self.to_native().with_facts(**facts))

    def with_name(self, name: str) -> "ColumnSchema":
        """Return a copy with another name."""
        return self.from_native(self.to_native().with_name(name))

    def with_tags(self, tags: TagsType) -> "ColumnSchema":
        """Return a copy with these tags added. Old tags that conflict with them go."""
        return self.from_native(self.to_native().with_tags(tags))

    def without_tags(self, tags: TagsType) -> "ColumnSchema":
        """Return a copy without these tags."""
        return self.from_native(self.to_native().without_tags(tags))

    def with_properties(self, properties: Mapping[str, Any]) -> "ColumnSchema":
        """Return a copy with these properties added or replaced."""
        return self.from_native(self.to_native().with_properties(properties))

    def without_properties(self, keys: str | Iterable[str]) -> "ColumnSchema":
        """Return a copy without these properties."""
        return self.from_native(self.to_native().without_properties(keys))

    def with_shape(self, shape: Any) -> "ColumnSchema":
        """Return a copy with another shape."""
        return self.from_native(self.to_native().with_shape(shape))

    def with_dtype(
        self, dtype: Any, is_list: bool | None = None, is_ragged: bool | None = None
    ) -> "ColumnSchema":
        """Return a copy with another dtype. The flags count only if the shape is unknown."""
        typed = ColumnSchema(self.name, dtype=dtype, is_list=is_list, is_ragged=is_ragged)
        retyped = (
            self.to_native().without_properties(_DTYPE_KEY).with_dtype(typed.dtype.to_native())
        )
        retyped = retyped.with_properties(typed.free_properties)
        shape = typed.shape if self.shape.is_unknown else self.shape
        return self.from_native(
            retyped.with_facts(dims=shape, fields=typed.fields or retyped.fields)
        )

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, merlin_schema.ColumnSchema):
            return NotImplemented
        if not isinstance(other, ColumnSchema):
            return self.to_native() == other
        return _scalar_if_unknown(self) == _scalar_if_unknown(other)

    __hash__ = None  # type: ignore[assignment]

    def _with_zeros(self, domain: Any, zero: float) -> Domain | None:
        """Old code counts on these zeros. They may be untrue, so they are not stored or checked."""
        if domain is None:
            return None
        low, high = domain.min, domain.max
        if self.origin.dialect == "tfmd":
            if low is None and high is not None and high >= 0:
                low = zero
            elif high is None and low is not None and low < 0:
                high = zero
        return Domain(low, high, domain.name)


class _Properties(dict[str, Any]):
    """A dict that refuses changes, which would be lost. Its copies take them, at any depth."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("properties are read-only; edit a copy(), and give it to with_properties()")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def copy(self) -> Any:
        return json.loads(json.dumps(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self.copy(),)


def _arguments(column: merlin_schema.ColumnSchema, dtype: merlin_schema.DType) -> dict[str, Any]:
    return {
        "name": column.name,
        "tags": merlin_schema.TagSet(column.tags),
        "properties": column.free_properties,
        "dtype": dtype.without_shape,
        "dims": column.shape,
        "origin": column.origin,
        **column.stated_facts(),
    }


def _without(mapping: Mapping[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    return {key: value for key, value in mapping.items() if key not in keys}


def _agrees(shape: Shape, is_list: bool | None, is_ragged: bool | None) -> bool:
    return is_list in (None, shape.is_list) and is_ragged in (None, shape.is_ragged)


def _merlins_own(dtype: DType, kept_name: Any) -> DType:
    """Return the dtype under a name that a file can hold. A kept one counts while it still fits."""
    plain = dtype.to_native()
    for name in (dtype.name, kept_name):
        for candidate in aliases.WITHOUT_EQUAL:
            if candidate.name == name and candidate.to_native() == plain:
                return candidate
    return aliases.dtype(plain)


def _scalar_if_unknown(column: ColumnSchema) -> merlin_schema.ColumnSchema:
    """Merlin does not tell a scalar from a column whose shape is unknown."""
    plain = column.to_native()
    return plain.with_shape(DefaultShapes.SCALAR) if plain.shape.is_unknown else plain
