"""The types that can hold the columns of several files or partitions."""

import warnings
from collections.abc import Iterable

import pyarrow as pa

from merlin_schema.arrays.categoricals import common_categories
from merlin_schema.model.column import column_from_arrow
from merlin_schema.model.logical_types import (
    SPARK_INT96,
    categories_of,
    children_of,
    extension_name,
    is_ordered,
    logical_field,
    marked,
    plain_field,
    type_as_declared,
    with_categories,
    with_children,
)


def common_schema(schemas: Iterable[tuple[str, pa.Schema]]) -> pa.Schema:
    """Return the plain fields that can hold the columns of all these named parts."""
    fields: dict[str, pa.Field] = {}
    first_seen: dict[str, str] = {}
    previous = None
    for part, schema in schemas:
        if previous is not None and schema.equals(previous, check_metadata=True):
            continue
        previous = schema
        if len(set(schema.names)) < len(schema):
            twice = next(name for name in schema.names if schema.names.count(name) > 1)
            raise ValueError(f"{part} has several columns named {twice!r}")
        for field in map(plain_field, schema):
            known = fields.get(field.name)
            if known is None or pa.types.is_null(known.type):
                fields[field.name], first_seen[field.name] = field, part
            elif not known.equals(field, check_metadata=True):
                fields[field.name] = _common_field(known, field, first_seen[field.name], part)
    return pa.schema(fields.values())


def common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    """Return the type that can hold the values of two plain types, if there is one."""
    try:
        both = [pa.schema([("", one)]), pa.schema([("", other)])]
        return pa.unify_schemas(both, promote_options="permissive").types[0]
    except (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError):
        return None


def _common_field(known: pa.Field, new: pa.Field, first: str, part: str) -> pa.Field:
    def contrast(one: pa.Field, other: pa.Field) -> str:
        return f"column {new.name!r} is {_named(one)} in {first}, but {_named(other)} in {part}"

    def common(plain: pa.Field, one: pa.Field | None, other: pa.Field | None) -> pa.Field:
        """Return the logical field for `plain`, or for a field inside it."""
        parts = [f for f in (one, other) if f is not None and not pa.types.is_null(f.type)]
        logical = [f for f in parts if is_ordered(f) or extension_name(f)]
        if not logical:
            inner = [{c.name: c for c in children_of(f.type)} if f else {} for f in (one, other)]
            children = [common(c, *(i.get(c.name) for i in inner)) for c in children_of(plain.type)]
            return plain.with_type(with_children(plain.type, children))
        if parts[0].equals(parts[-1], check_metadata=True) or logical[0].type == SPARK_INT96:
            return logical[0]
        if all(map(is_ordered, logical)):
            if len(logical) == 1:  # Plain values take the order of the others.
                return logical[0]
            orders = list(map(categories_of, logical))
            categories = common_categories(*orders)
            if categories is None and all(order is not None for order in orders):
                warnings.warn(f"{contrast(*parts)}, so it has no order", stacklevel=2)
            same = (f for f in logical if categories is not None and categories_of(f) == categories)
            return next(same, with_categories(with_categories(logical[0], None), categories))
        if len(logical) > 1:
            raise ValueError(contrast(*parts))
        warnings.warn(f"{contrast(*parts)}, so it is read as {plain.type}", stacklevel=2)
        return plain

    if (kind := common_type(known.type, new.type)) is None:
        for one, other in ((known, new), (new, known)):  # One may hold the other's storage.
            if type_as_declared(one, column_from_arrow(other)) == other.type:
                return other
        raise ValueError(contrast(known, new))
    plain = pa.field(new.name, kind)
    sides = [logical_field(field) or field for field in (known, new)]
    return plain_field(marked(plain, common(plain, *sides)), kind)


def _named(field: pa.Field) -> str:
    if (categories := categories_of(field)) is not None:
        return f"ordered as {categories[:8].to_pylist()}"
    if (name := extension_name(field)) is None:
        return str(field.type)
    if isinstance(kind := field.type, pa.FixedShapeTensorType):
        return str(kind)
    return f"{name}[{kind.freq}]" if hasattr(kind, "freq") else name
