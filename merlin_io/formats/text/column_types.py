"""The Arrow types that text is read as: declared, found in JSON values, or both."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import pyarrow as pa

from merlin_io.formats.reader import UnreadableFileError
from merlin_io.formats.text.nested import Number, is_entry
from merlin_schema import ColumnSchema, dtypes, limits

# Stands for values of several kinds. JSON has no bytes, so nothing else has this type.
MIXED = pa.binary()
_MOST_FIELDS = 1000  # An object with more keys, in all records together, is a map.
_NUMBERS = (pa.int64(), pa.uint64(), pa.float64())


def text_type(column: ColumnSchema) -> pa.DataType:
    """Return the type of a column. Lists may have any length, so that it can be reported."""
    return in_lists(element_type(column), len(column.shape.list_dims))


def element_type(column: ColumnSchema) -> pa.DataType:
    """Return a column's leaf type; Arrow's null type if the dtype is unknown.

    Integers and decimals are widened, so that a value that does not fit can be reported.
    Floats keep their width, so that they are rounded as they would be in Parquet.
    """
    arrow = column.dtype.to_arrow
    if column.fields:
        return pa.struct([(field.name, text_type(field)) for field in column.fields])
    if column.dtype.is_integer and column.dtype != dtypes.uint64:
        return pa.int64()
    if pa.types.is_decimal128(arrow):
        return pa.decimal128(38, arrow.scale)
    return pa.decimal256(76, arrow.scale) if pa.types.is_decimal256(arrow) else arrow


def in_lists(arrow: pa.DataType, depth: int) -> pa.DataType:
    """Return a type inside `depth` levels of lists."""
    return pa.list_(in_lists(arrow, depth - 1)) if depth else arrow


def too_deep() -> UnreadableFileError:
    """Return the error for values that nest beyond the limit."""
    return UnreadableFileError(f"values nest deeper than the limit of {limits.MAX_NESTING} levels")


def type_of(values: Sequence[Any], depth: int = 0) -> pa.DataType:
    """Return the one type that holds these values of `load_json`."""
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if len(kinds) != 1:
        return MIXED if kinds else pa.null()
    kind = kinds.pop()
    if kind in (list, dict) and depth > limits.MAX_NESTING:
        raise too_deep()
    if kind is list:
        return pa.list_(type_of([item for value in values for item in value], depth + 1))
    if kind is dict:
        by_key: dict[str, list[Any]] = {}
        for value in values:
            for key, item in value.items():
                by_key.setdefault(key, []).append(item)
        return _object({key: type_of(items, depth + 1) for key, items in by_key.items()})
    if kind is Number:
        return _number_type(values)
    return pa.bool_() if kind is bool else pa.string()


def _number_type(numbers: Sequence[str]) -> pa.DataType:
    whole = [number for number in numbers if number.lstrip("-").isdigit()]
    if len(whole) < len(numbers):
        return pa.float64()
    long = [int(number[:30]) for number in whole if len(number) > 18]
    if all(-(2**63) <= number < 2**63 for number in long):
        return pa.int64()
    unsigned = max(long) < 2**64 and not any(number.startswith("-") for number in whole)
    return pa.uint64() if unsigned else MIXED


def unified(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    """Return the type that holds the values of both."""
    if one == other or pa.types.is_null(other):
        return one
    if pa.types.is_null(one):
        return other
    if pa.types.is_list(one) and pa.types.is_list(other):
        return pa.list_(unified(one.value_type, other.value_type))
    if pa.types.is_struct(one) and pa.types.is_struct(other):
        fields = {field.name: field.type for field in one}
        for field in other:
            fields[field.name] = unified(fields.get(field.name, pa.null()), field.type)
        return _object(fields)
    if _is_object(one) and _is_object(other):
        return pa.map_(pa.string(), unified(_value_type(one), _value_type(other)))
    if one in _NUMBERS and other in _NUMBERS:
        return max(one, other, key=_NUMBERS.index)
    return MIXED


def _object(fields: dict[str, pa.DataType]) -> pa.DataType:
    """Return a struct. Past the limit on columns, the keys are no longer remembered."""
    if len(fields) > limits.MAX_COLUMNS:
        return pa.map_(pa.string(), reduce(unified, fields.values()))
    return pa.struct(fields)


def _is_object(arrow: pa.DataType) -> bool:
    return bool(pa.types.is_struct(arrow) or pa.types.is_map(arrow))


def _value_type(arrow: pa.DataType) -> pa.DataType:
    if pa.types.is_map(arrow):
        return arrow.item_type
    return reduce(unified, (field.type for field in arrow), pa.null())


def _undeclared_type(seen: pa.DataType) -> pa.DataType:
    if pa.types.is_list(seen):
        return pa.list_(_undeclared_type(seen.value_type))
    if pa.types.is_struct(seen) and seen.num_fields <= _MOST_FIELDS:
        return pa.struct([(field.name, _undeclared_type(field.type)) for field in seen])
    if _is_object(seen):
        return pa.map_(pa.string(), _undeclared_type(_value_type(seen)))
    return pa.string() if seen == MIXED else seen


def width(arrow: pa.DataType) -> int:
    """Return the number of fields in a type, at all depths."""
    return sum(1 + width(arrow.field(index).type) for index in range(arrow.num_fields))


def with_leaves(arrow: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """Return a type with the same lists and structs, around changed leaf types."""
    if pa.types.is_list(arrow):
        return pa.list_(with_leaves(arrow.value_type, change))
    if pa.types.is_struct(arrow):
        return pa.struct([(field.name, with_leaves(field.type, change)) for field in arrow])
    return change(arrow)


def leaves(arrow: pa.DataType, depth: int = 0) -> set[pa.DataType]:
    """Return the leaf types: those inside all lists and structs."""
    if not pa.types.is_nested(arrow):
        return {arrow}
    if depth > limits.MAX_NESTING:
        raise too_deep()
    inner = (arrow.field(index).type for index in range(arrow.num_fields))
    return set().union(*(leaves(child, depth + 1) for child in inner))


def read_type(seen: pa.DataType, column: ColumnSchema | None) -> pa.DataType:
    """Return the type to read: the file's lists and keys, around the declared leaf types.

    So a wrong shape or a missing field is found as it would be in Parquet.
    """
    if column is None:
        return _undeclared_type(seen)
    depth = 0
    while pa.types.is_list(seen):
        seen, depth = seen.value_type, depth + 1
    if _is_object(seen) and depth < len(column.shape.list_dims) and is_entry(element_type(column)):
        seen, depth = pa.struct({"key": pa.string(), "value": _value_type(seen)}), depth + 1
    if seen in (pa.null(), MIXED):
        depth = max(depth, len(column.shape.list_dims))
    arrow = element_type(column)
    if pa.types.is_null(arrow):
        arrow = read_type(seen, None)
    elif pa.types.is_struct(arrow) and _is_object(seen):
        declared = {field.name: field for field in column.fields}
        if pa.types.is_map(seen) or seen.num_fields > len(declared) + _MOST_FIELDS:
            raise UnreadableFileError(
                f"the objects in {column.name!r} have more than {_MOST_FIELDS:,} undeclared keys",
                "declare it as a map: a list of structs with the fields `key` and `value`",
            )
        arrow = pa.struct([(f.name, read_type(f.type, declared.get(f.name))) for f in seen])
    return in_lists(arrow, depth)
