"""Ordered categoricals: their categories, and the ranks that sort and compare their values."""

from functools import reduce

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy, to_numpy, unwrapped
from merlin_schema.model.logical_types import (
    SPARK_INT96,
    categories_of,
    children_of,
    extension_name,
    is_ordered,
    logical_field,
    logical_parts,
    plain_type,
    with_categories,
    with_children,
)

_ORDERED_AS_STORED = ("arrow.uuid", "arrow.json", "arrow.bool8", "pandas.period")


def lacks_categories(field: pa.Field) -> bool:
    """Return whether a field has an ordered categorical whose order only its values can tell."""
    coded = (part for part in logical_parts(field) if pa.types.is_dictionary(part.type))
    return any(is_ordered(part) and categories_of(part) is None for part in coded)


def described(field: pa.Field, *arrays: pa.Array) -> pa.Field:
    """Return a field with the categories that its ordered dictionaries share in some arrays."""
    if not lacks_categories(field):
        return field
    arrays = arrays or (pa.nulls(0, field.type),)
    if is_ordered(field):
        entries = sorted((a.dictionary.drop_null() for a in arrays), key=len, reverse=True)
        orders = (e if isinstance(e, pa.ExtensionArray) else _plain(e) for e in entries)
        return with_categories(field, reduce(common_categories, orders))
    inner = (a.flatten() if isinstance(a, pa.StructArray) else [a.values] for a in arrays)
    children = list(map(described, children_of(field.type), *inner))
    return field.with_type(with_children(field.type, children))


def decoded(table: pa.Table) -> pa.Table:
    """Return a table whose order of categories survives Parquet, which encodes only strings."""
    for at, field in enumerate(table.schema):
        if lacks_categories(field):
            values = table.column(at)
            field = described(field, *values.chunks[:1])
            if is_ordered(field) and not pa.types.is_string(kind := field.type.value_type):
                values = pa.chunked_array([c.dictionary_decode() for c in values.chunks], kind)
                field = field.with_type(kind)
            table = table.set_column(at, field, values)
    return table


def own_order(field: pa.Field) -> pa.Array | None:
    """Return a column's categories, lowest first, or None if its plain values sort correctly.

    Raises:
        ValueError: Its logical type has no order that we know.
    """
    if (logical := logical_field(field)) is None or logical.type == SPARK_INT96:
        return None
    if not is_ordered(logical):
        if (name := extension_name(logical)) in (None, *_ORDERED_AS_STORED):
            return None
        raise ValueError(f"column {field.name!r} holds {name} values, which have no known order")
    if (categories := categories_of(logical)) is None:
        raise ValueError(
            f"column {field.name!r} is an ordered categorical, but its parts do not agree on the "
            "order of its values; give them all the same categories"
        )
    return None if _is_sorted(categories) else categories


def has_own_order(logical: pa.Field) -> bool:
    """Return whether a field is an ordered categorical whose values would sort wrongly."""
    categories = categories_of(logical)
    return is_ordered(logical) and (categories is None or not _is_sorted(categories))


def ranks(values: pa.Array | pa.ChunkedArray, categories: pa.Array, name: str) -> pa.Array:
    """Return the position of each value among the categories, and null for null."""
    values = values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    found = positions(values, categories)
    if found.null_count > values.null_count:
        unknown = values.filter(found.is_null()).drop_null()[0].as_py()
        raise ValueError(f"{unknown!r} is not among the ordered categories of column {name!r}")
    return found


def positions(values: pa.Array, categories: pa.Array) -> pa.Array:
    """Return the position of each plain value among the categories, or null if it is not there."""
    import pyarrow.compute as pc

    categories = _plain(categories)
    if isinstance(values, pa.StructArray):  # Such as the intervals of `pandas.cut`.
        keys = [np.zeros(len(values), np.int64), np.zeros(len(categories), np.int64)]
        for ours, theirs in zip(values.flatten(), categories.flatten(), strict=True):
            codes = (pc.add(positions(array, theirs), 1) for array in (ours, theirs))
            keys = [k * (len(theirs) + 1) + to_numpy(c) for k, c in zip(keys, codes, strict=True)]
        values, categories = map(from_numpy, keys)
    return pc.index_in(values.cast(categories.type), categories)


def common_categories(one: pa.Array | None, other: pa.Array | None) -> pa.Array | None:
    """Return the categories that keep the orders of both, if there is no doubt about them."""
    if one is None or other is None or one.type != other.type:
        return None
    few, many = sorted((one, other), key=len)
    found = positions(_plain(few), many)
    if not found.null_count and _is_sorted(found):
        return many
    # Words may be in the order of the alphabet by chance, as a single one always is.
    are_apart = pa.types.is_string(few.type) and found.null_count == len(few)
    if _is_sorted(few) and _is_sorted(many) and not are_apart:
        return pa.concat_arrays([few, many]).unique().sort()
    return None


def _plain(values: pa.Array) -> pa.Array:
    return unwrapped(values).cast(plain_type(values.type))


def _is_sorted(values: pa.Array) -> bool:
    return not isinstance(values, pa.ExtensionArray) and bool(values.sort().equals(values))
