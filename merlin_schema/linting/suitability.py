"""Which constraints make sense on which dtype."""

import math
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import ElementType, integer_limits, is_text
from merlin_schema.model.value_text import bound_text, values_text
from merlin_schema.model.values import Value, kind_of

STRING_FACTS = ("pattern", "min_string_length", "max_string_length", "parses_as")

_VALUE_KINDS = {
    ElementType.Bool: {"bool"},
    ElementType.String: {"string"},
    ElementType.Binary: {"binary", "string"},
    ElementType.Date: {"date"},
    ElementType.Time: {"time"},
    ElementType.DateTime: {"date", "timestamp"},
    ElementType.Duration: {"duration"},
}


def has_floats(column: ColumnSchema) -> bool:
    """Return whether a column may hold floats, or strings that spell them."""
    untyped = column.dtype.element_type is ElementType.Unknown
    return untyped or column.dtype.is_float or column.parses_as == "float32"


def unsuited_facts(column: ColumnSchema) -> Iterator[tuple[str, str]]:
    """Yield each fact that does not suit the column's dtype, with a phrase that says why."""
    if column.dtype.element_type is ElementType.Unknown:
        return
    yield from _unsuited_bounds(column)
    if unfit := [value for value in column.allowed_values or () if not _holds(column, value)]:
        yield "allowed_values", f"cannot hold the allowed {values_text(unfit)}"
    if not is_text(column.dtype):
        for fact in STRING_FACTS:
            if getattr(column, fact) is not None:
                yield fact, f"has no text for its `{fact}` to apply to"


def pattern_fault(pattern: str) -> str | None:
    """Return why RE2 refuses a pattern, or None if it takes it."""
    import pyarrow.compute as pc

    # One empty string, from buffers because `pa.array` imports pandas.
    buffers = [None, pa.py_buffer(bytes(8)), pa.py_buffer(b"")]
    probe = pa.Array.from_buffers(pa.string(), 1, buffers)
    try:
        for spelling in (pattern, f"^(?:{pattern})$"):
            pc.match_substring_regex(probe, spelling)
    except (pa.ArrowInvalid, UnicodeError) as error:
        return str(error).removeprefix("Invalid regular expression: ")
    return None


def _unsuited_bounds(column: ColumnSchema) -> Iterator[tuple[str, str]]:
    numeric = is_text(column.dtype) or column.dtype.element_type is ElementType.Bool
    kinds = {"number"} if numeric else value_kinds(column)
    low, high = _limits(column)
    for fact, word in (("min", "minimum"), ("max", "maximum")):
        if (bound := getattr(column, fact)) is None:
            continue
        text = bound_text(column, bound)
        if kind_of(bound) not in kinds:
            yield fact, f"cannot be compared with its {word}, the {kind_of(bound)} {text}"
            return  # Both bounds are of one kind, so one finding says it all.
        if column.dtype.is_integer and (bound > high if fact == "min" else bound < low):
            yield fact, f"has no value that meets its {word} of {text}"


def value_kinds(column: ColumnSchema) -> set[str]:
    """Return the kinds of value, as `kind_of` names them, that a column's dtype can hold."""
    dtype = column.dtype
    kinds = {"number"} if dtype.is_numeric else _VALUE_KINDS.get(dtype.element_type, set())
    if dtype.zone:
        return kinds | {"zoned timestamp"}
    if column.open_width and not dtype.is_float:
        return kinds | {"bool" if dtype.is_integer else "binary"}
    return kinds


def _limits(column: ColumnSchema) -> tuple[float, float]:
    exact = column.dtype.is_integer and not column.open_width
    return integer_limits(column.dtype) if exact else (-math.inf, math.inf)


def _holds(column: ColumnSchema, value: Value) -> bool:
    if kind_of(value) not in value_kinds(column):
        return False
    number: Any = value
    low, high = _limits(column)
    return not column.dtype.is_integer or (
        low <= number <= high and abs(number) != math.inf and number == int(number)
    )
