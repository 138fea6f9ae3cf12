"""One column's contract."""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, SupportsFloat, SupportsIndex, TypedDict, Unpack

import numpy as np
import pyarrow as pa

from merlin_schema.limits import MAX_NESTING
from merlin_schema.model.dtype import STRUCT, UNKNOWN, DType, unwrap_arrow_type
from merlin_schema.model.dtype import dtype as as_dtype
from merlin_schema.model.facts import Converter, Flag, checked_facts, stated_facts
from merlin_schema.model.merlin_arguments import (
    DOMAIN_FACTS,
    counted_dimension,
    domain_facts,
    stated_shape,
)
from merlin_schema.model.origin import Origin
from merlin_schema.model.properties import FrozenDict, canonical, frozen
from merlin_schema.model.shapes import DefaultShapes, Shape, ShapeLike, as_count
from merlin_schema.model.tags import TagSet, TagsType
from merlin_schema.model.values import (
    Bound,
    Domain,
    DriftLimits,
    Value,
    as_allowed,
    as_bound,
    as_fraction,
    as_names,
    kind_of,
)

_OPEN_TYPES = tuple(map(as_dtype, ("int64", "float64", "string")))


class ColumnFacts(TypedDict, total=False):
    """The keywords of `ColumnSchema`, for type checkers and editors. None means the default."""

    description: str | None
    fields: Iterable["ColumnSchema"] | None
    open_width: Flag | None
    allow_flat: Flag | None
    order: Literal["ascending", "descending"] | None
    min: Bound | str | np.generic | None
    max: Bound | str | np.generic | None
    float32_bounds: Flag | None
    domain_name: str | None
    allowed_values: Iterable[Value | np.generic] | None
    min_allowed_fraction: SupportsFloat | None
    pattern: str | None
    min_string_length: SupportsIndex | None
    max_string_length: SupportsIndex | None
    parses_as: Literal["int64", "float32"] | None
    nullable: Flag | None
    min_non_null_fraction: SupportsFloat | None
    min_non_null_count: SupportsIndex | None
    allow_null_elements: Flag | None
    allow_nan: Flag | None
    allow_infinity: Flag | None
    unique: Flag | None
    min_distinct: SupportsIndex | None
    max_distinct: SupportsIndex | None
    optional: Flag | None
    deprecated: Flag | None
    in_environments: Iterable[str] | None
    not_in_environments: Iterable[str] | None
    drift: DriftLimits | None
    skew: DriftLimits | None
    unevaluated: Iterable[str] | None
    tfmd_fields: bytes | None
    origin: Origin | None


class ColumnArguments(ColumnFacts, total=False):
    """The keywords of `ColumnSchema.with_facts`: every argument of the constructor."""

    name: str
    tags: TagsType | None
    properties: Mapping[str, Any] | None
    dtype: Any
    is_list: bool | None
    is_ragged: bool | None
    dims: ShapeLike


@dataclass(frozen=True, init=False, eq=False, repr=False)
class ColumnSchema:
    """A column's name, type, shape, tags and constraints. What is not stated is allowed.

    Every attribute from `description` on is a keyword argument, here and in `with_facts`.
    `nullable=False` is short for `min_non_null_fraction=1`. Rules on values reach every
    element of a list.

    Attributes:
        name: The column's name in the data.
        tags: What the column is for.
        dtype: The type of single values.
        shape: How values nest in lists. Given as `dims`, else by `properties["value_count"]`,
            else by a list type as `dtype`, else by `is_list`.
        free_properties: `properties` without the two that are views of other facts.
        description: A note for people.
        fields: The columns inside a struct.
        open_width: Any width meets the dtype, even in a strict check. Then bools also meet
            `int64`, and binary meets `string`. For those two and `float64`.
        allow_flat: Values may come flat: a single value for a list that allows a length of 1,
            or one list for a fixed shape of several dimensions.
        order: `"ascending"` or `"descending"`: the order of the values in each innermost list.
            Equal neighbours pass, and null and NaN are skipped.
        min: The least value, inclusive. On a string column, the strings must spell numbers.
        max: The greatest value, inclusive.
        float32_bounds: The bounds are float32, and data is rounded to that before comparing.
        domain_name: The name of the vocabulary. Columns that share it can share an embedding.
        allowed_values: The only values that may appear.
        min_allowed_fraction: The least share of values that must be among `allowed_values`.
        pattern: An RE2 regular expression that each whole string must match.
        min_string_length: The fewest characters in a string, or bytes in a binary value.
        max_string_length: The most characters or bytes.
        parses_as: `"int64"` or `"float32"`: each string must spell a number of that type.
        min_non_null_fraction: The least share of rows that are not null.
        min_non_null_count: The fewest rows that are not null.
        allow_null_elements: Whether lists may hold nulls.
        allow_nan: Whether floats may be NaN, which is not null.
        allow_infinity: Whether floats may be infinite.
        unique: No value appears twice in the table. Nulls do not count.
        min_distinct: The fewest distinct values in the table.
        max_distinct: The most distinct values in the table.
        optional: The column may be absent.
        deprecated: The column is no longer checked, and may be absent.
        in_environments: Environments that have the column.
        not_in_environments: Environments that lack it.
        drift: How far the column may move from one table to the next.
        skew: How far it may differ between training and serving.
        unevaluated: Constraints from another schema language that cannot be evaluated, as
            text. Every check reports them as unchecked.
        tfmd_fields: A serialised `tfmd` feature with the standard fields that we keep
            without interpreting them.
        origin: Where the column was read from. Pass it on to a copy; its own members may change.
    """

    name: str
    tags: TagSet
    dtype: DType
    shape: Shape
    free_properties: Mapping[str, Any]
    description: str = ""
    fields: tuple["ColumnSchema", ...] = ()
    open_width: bool = False
    allow_flat: bool = False
    order: Literal["ascending", "descending"] | None = None
    min: Bound | None = None
    max: Bound | None = None
    float32_bounds: bool = False
    domain_name: str | None = None
    allowed_values: tuple[Value, ...] | None = None
    min_allowed_fraction: float = 1.0
    pattern: str | None = None
    min_string_length: int | None = None
    max_string_length: int | None = None
    parses_as: Literal["int64", "float32"] | None = None
    min_non_null_fraction: float = 0.0
    min_non_null_count: int = 0
    allow_null_elements: bool = True
    allow_nan: bool = True
    allow_infinity: bool = True
    unique: bool = False
    min_distinct: int | None = None
    max_distinct: int | None = None
    optional: bool = False
    deprecated: bool = False
    in_environments: tuple[str, ...] = ()
    not_in_environments: tuple[str, ...] = ()
    drift: DriftLimits = DriftLimits()  # noqa: RUF009 - immutable
    skew: DriftLimits = DriftLimits()  # noqa: RUF009
    unevaluated: tuple[str, ...] = ()
    tfmd_fields: bytes = b""
    origin: Origin = Origin()  # noqa: RUF009

    def __init__(
        self,
        name: str,
        tags: TagsType | None = None,
        properties: Mapping[str, Any] | None = None,
        dtype: Any = None,
        is_list: bool | None = None,
        is_ragged: bool | None = None,
        dims: ShapeLike = None,
        **facts: Unpack[ColumnFacts],
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"a column's name is a string, not {name!r}")
        if not isinstance(properties, Mapping | None):
            raise TypeError(f"properties must be a dict, not {type(properties).__name__}")
        try:
            free = dict(properties or {})
            typed = UNKNOWN if dtype is None else as_dtype(dtype)
            counts = free.pop("value_count", None)
            shape = stated_shape(Shape(dims), counts, typed.shape, is_list, is_ragged)
            stated = {**_struct_facts(dtype), **domain_facts(free.pop("domain", None)), **facts}
            vars(self).update(
                name=name,
                tags=tags if isinstance(tags, TagSet) else TagSet(tags),
                dtype=typed.without_shape,
                shape=shape,
                free_properties=frozen(free),
                **_checked_facts(stated, typed.without_shape),
            )
        except (TypeError, ValueError) as error:
            error.args = (f"column {name!r}: {error}",)
            raise

    @property
    def properties(self) -> Mapping[str, Any]:
        """The free properties, with `domain` for a range and `value_count` for a list."""
        views: dict[str, Any] = {}
        if (self.min, self.max, self.domain_name) != (None, None, None):
            named = {} if self.domain_name is None else {"name": self.domain_name}
            views["domain"] = FrozenDict(min=self.min, max=self.max, **named)
        if self.is_list:
            views["value_count"] = FrozenDict(min=self.shape[1].min, max=self.shape[1].max)
        return FrozenDict({**self.free_properties, **views})

    @property
    def is_list(self) -> bool:
        """Whether each row holds a list."""
        return self.shape.is_list

    @property
    def is_ragged(self) -> bool:
        """Whether lists may differ in length."""
        return self.shape.is_ragged

    @property
    def nullable(self) -> bool:
        """Whether any row may be null."""
        return self.min_non_null_fraction < 1

    @property
    def int_domain(self) -> Domain | None:
        """The range of an integer column."""
        return self._domain() if self.dtype.is_integer else None

    @property
    def float_domain(self) -> Domain | None:
        """The range of a float column."""
        return self._domain() if self.dtype.is_float else None

    @property
    def value_count(self) -> Domain | None:
        """The lengths of a list column's outermost lists."""
        return Domain(self.shape[1].min, self.shape[1].max) if self.is_list else None

    def _domain(self) -> Domain | None:
        domain = Domain(self.min, self.max, self.domain_name)
        return None if domain == Domain() else domain

    def with_facts(self, **facts: Unpack[ColumnArguments]) -> "ColumnSchema":
        """Return a copy with other values for any of the constructor's keyword facts."""
        return self._rebuilt(**facts)

    def with_name(self, name: str) -> "ColumnSchema":
        """Return a copy with another name."""
        return self._rebuilt(name=name)

    def with_tags(self, tags: TagsType) -> "ColumnSchema":
        """Return a copy with these tags added. Old tags that conflict with them go."""
        return self._rebuilt(tags=self.tags.override(tags))

    def without_tags(self, tags: TagsType) -> "ColumnSchema":
        """Return a copy without these tags."""
        return self._rebuilt(tags=self.tags - tags)

    def remove_tag(self, tag: TagsType) -> "ColumnSchema":
        """Remove one tag or several in place, so also from the owning schema; return the column."""
        vars(self)["tags"] = self.tags - tag
        return self

    def with_properties(self, properties: Mapping[str, Any]) -> "ColumnSchema":
        """Return a copy with these properties added or replaced.

        `domain` replaces the range, and `value_count` the length of the outermost lists.
        """
        if not isinstance(properties, Mapping):
            raise TypeError(f"properties must be a dict, not {type(properties).__name__}")
        free = {**self.free_properties, **properties}
        changes: dict[str, Any] = {}
        if "domain" in free:
            changes = dict.fromkeys(DOMAIN_FACTS.values()) | {"float32_bounds": False}
            changes |= domain_facts(free.pop("domain"))
        if (counts := free.pop("value_count", None)) is not None:
            rows, _, *inner = self.shape if self.is_list else (None, None)
            changes["dims"] = (rows, counted_dimension(counts, fixed=False), *inner)
        return self._rebuilt(properties=free, **changes)

    def without_properties(self, keys: str | Iterable[str]) -> "ColumnSchema":
        """Return a copy without these properties.

        Without `domain` there is no range, and without `value_count` lists may have any length.
        """
        gone = as_names(keys, "property names")
        views: dict[str, Any] = {key: {} for key in ("domain", "value_count") if key in gone}
        if not self.is_list:
            views.pop("value_count", None)
        kept = {key: value for key, value in self.free_properties.items() if key not in gone}
        return self._rebuilt(properties=kept).with_properties(views)

    def with_dtype(
        self, dtype: Any, is_list: bool | None = None, is_ragged: bool | None = None
    ) -> "ColumnSchema":
        """Return a copy with another dtype. The shape stays, unless the arguments state another."""
        typed = as_dtype(dtype)
        if is_ragged is False and is_list is not False and self.is_list:
            is_ragged = None  # It names no length, so it cannot replace the known ones.
        contradicted = is_list not in (None, self.is_list) or (is_ragged and not self.is_ragged)
        keep = typed.shape.is_unknown and not contradicted
        return self._rebuilt(
            dtype=dtype,
            dims=self.shape if keep else None,
            is_list=is_list,
            is_ragged=is_ragged,
            open_width=False,
            **(_struct_facts(dtype) or ({} if typed == STRUCT else {"fields": ()})),
        )

    def with_shape(self, shape: ShapeLike) -> "ColumnSchema":
        """Return a copy with another shape."""
        return self._rebuilt(dims=shape)

    def stated_facts(self) -> dict[str, Any]:
        """Return the keyword facts that differ from their defaults, by name."""
        return stated_facts(self)

    def _rebuilt(self, **changes: Any) -> "ColumnSchema":
        facts = self.stated_facts()
        if "nullable" in changes:
            facts.pop("min_non_null_fraction", None)
        base = {"name": self.name, "tags": self.tags, "dtype": self.dtype, "dims": self.shape}
        kept = {"properties": self.free_properties, "origin": self.origin}
        return ColumnSchema(**{**base, **kept, **facts, **changes})

    def __copy__(self) -> "ColumnSchema":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        if self.fields:
            vars(twin)["fields"] = tuple(map(copy.copy, self.fields))
        return twin

    def _key(self) -> tuple[Any, ...]:
        facts = self.stated_facts()
        facts["fields"] = {field.name: field for field in self.fields}
        if self.allowed_values:  # True and 1 are equal in Python, but are different facts.
            facts["allowed_values"] = kind_of(self.allowed_values[0]), self.allowed_values
        return self.name, self.tags, self.dtype, self.shape, canonical(self.free_properties), facts

    def __eq__(self, other: object) -> bool:
        return self._key() == other._key() if isinstance(other, ColumnSchema) else NotImplemented

    def __repr__(self) -> str:
        stated = {
            "tags": self.tags or None,
            "properties": self.free_properties or None,
            "dtype": None if self.dtype == UNKNOWN else self.dtype.name,
            "dims": self.shape.as_tuple,
            **self.stated_facts(),
        }
        arguments = "".join(f", {k}={value!r}" for k, value in stated.items() if value is not None)
        return f"ColumnSchema({self.name!r}{arguments})"

    def __str__(self) -> str:
        return self.name


def columns_by_path(
    columns: Iterable[ColumnSchema], parent: tuple[str, ...] = ()
) -> dict[tuple[str, ...], ColumnSchema]:
    """Return columns and the fields inside them, in order."""
    found = {}
    for column in columns:
        found[path := (*parent, column.name)] = column
        found |= columns_by_path(column.fields, path)
    return found


def column_from_arrow(field: pa.Field) -> ColumnSchema:
    """Return the column that an Arrow field's name, type and nullability describe."""
    shape = as_dtype(field.type).shape
    dims = DefaultShapes.SCALAR if shape.is_unknown else shape
    unknown = pa.types.is_null(field.type)
    return ColumnSchema(
        field.name, dtype=field.type, dims=None if unknown else dims, nullable=field.nullable
    )


def _struct_facts(dtype: Any) -> dict[str, Any]:
    arrow = getattr(dtype, "pyarrow_dtype", dtype)
    leaf = unwrap_arrow_type(arrow)[0] if isinstance(arrow, pa.DataType) else None
    return {"fields": map(column_from_arrow, leaf)} if isinstance(leaf, pa.StructType) else {}


def _as_fields(fields: Iterable[ColumnSchema], name: str) -> tuple[ColumnSchema, ...]:
    owned = tuple(map(copy.copy, fields))
    if not all(isinstance(field, ColumnSchema) for field in owned):
        raise TypeError(f"{name} must be ColumnSchemas")
    if len({field.name for field in owned}) < len(owned):
        raise ValueError("two fields of the struct have one name")
    if _nesting(owned) > MAX_NESTING:
        raise ValueError(f"structs may have at most {MAX_NESTING} levels of nesting")
    return owned


def _nesting(fields: Iterable[ColumnSchema]) -> int:
    return max((1 + _nesting(field.fields) for field in fields), default=0)


def _as_choice(choices: tuple[str, ...], value: Any, name: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value


_CONVERTERS: dict[str, Converter] = {
    "fields": _as_fields,
    "parses_as": partial(_as_choice, ("int64", "float32")),
    "order": partial(_as_choice, ("ascending", "descending")),
    **dict.fromkeys(("min_allowed_fraction", "min_non_null_fraction"), as_fraction),
    **dict.fromkeys(("in_environments", "not_in_environments", "unevaluated"), as_names),
    **dict.fromkeys(("min_string_length", "max_string_length", "min_non_null_count"), as_count),
    **dict.fromkeys(("min_distinct", "max_distinct"), as_count),
}


def _checked_facts(facts: dict[str, Any], dtype: DType) -> dict[str, Any]:
    """Return the facts in their plain forms, leaving out those at their defaults."""
    if "shape" in facts:
        raise TypeError("a shape is given as dims=, or with with_shape()")
    nullable = facts.pop("nullable", None)
    if not isinstance(nullable, bool | np.bool_ | None):
        raise TypeError(f"nullable must be a bool, not {nullable!r}")
    if nullable is not None:
        share = facts.setdefault("min_non_null_fraction", 0.0 if nullable else 1.0)
        if (share < 1) != nullable:
            raise ValueError(f"nullable={nullable} disagrees with min_non_null_fraction={share}")
    float32 = bool(facts.get("float32_bounds"))
    by_dtype: dict[str, Converter] = {
        **dict.fromkeys(("min", "max"), lambda value, _: as_bound(value, dtype, float32)),
        "allowed_values": lambda values, _: as_allowed(values, dtype),
    }
    checked = checked_facts(
        ColumnSchema, facts, _CONVERTERS | by_dtype, ColumnArguments.__annotations__
    )
    _check_together(checked, dtype)
    return checked


def _check_together(facts: dict[str, Any], dtype: DType) -> None:
    bounds = [facts[end] for end in ("min", "max") if end in facts]
    if len({kind_of(bound) for bound in bounds}) > 1:
        raise TypeError(f"the bounds {bounds[0]!r} and {bounds[1]!r} are of different kinds")
    if "open_width" in facts and dtype not in _OPEN_TYPES:
        raise ValueError(f"only int64, float64 and string can have an open width, not {dtype}")
    if "fields" in facts and dtype != STRUCT:
        raise ValueError(f"only a struct has fields, not {dtype}")
    if not bounds:
        facts.pop("float32_bounds", None)
