"""The rules on strings and binary values. A dictionary's entries are tested once each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from merlin_schema.arrays.arrow import from_bytes, string_buffers, to_numpy
from merlin_schema.arrays.column import Array, Strings
from merlin_schema.checking.value_test import ValueTest
from merlin_schema.constraints.number_text import holds_numbers, parse_number
from merlin_schema.constraints.thresholds import UnsuitableError, stored
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType


@dataclass(frozen=True)
class _StringTest(ValueTest):
    fails: Callable[[pa.Array], Array]

    def failing(self, column: Strings) -> Array | None:
        mask = self.fails(column.strings)
        return column.spread(mask) if mask.any() else None


def string_tests(column: ColumnSchema, found: DType) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Yield each stated fact that bears on strings of type `found`, and what builds its test."""
    if holds_numbers(column):
        yield "parses_as", lambda: _StringTest("value.parse", _no_number(column))
    if column.parses_as == "float32" and not column.allow_nan:
        yield "allow_nan", lambda: _StringTest("value.nan", _number_is(column, Decimal.is_nan))
    if column.parses_as == "float32" and not column.allow_infinity:
        infinite = _number_is(column, Decimal.is_infinite)
        yield "allow_infinity", lambda: _StringTest("value.infinity", infinite)
    if column.min is not None:
        yield "min", lambda: _StringTest("value.min", _past(column, column.min, -1, found))
    if column.max is not None:
        yield "max", lambda: _StringTest("value.max", _past(column, column.max, 1, found))
    if column.allowed_values is not None:
        yield "allowed_values", lambda: _StringTest("value.allowed", _not_among(column))
    if column.pattern is not None:
        yield "pattern", lambda: _StringTest("value.pattern", _not_matching(column.pattern, found))
    if column.min_string_length or column.max_string_length is not None:
        yield "min_string_length", lambda: _StringTest("value.length", _wrong_length(column, found))


def _each_distinct(fails: Callable[[bytes], bool]) -> Callable[[pa.Array], Array]:
    def test(strings: pa.Array) -> Array:
        encoded = strings.cast(pa.large_binary()).dictionary_encode()
        verdicts = np.array([*map(fails, encoded.dictionary.to_pylist()), False])
        return verdicts[to_numpy(encoded.indices)]

    return test


def _no_number(column: ColumnSchema) -> Callable[[pa.Array], Array]:
    return _each_distinct(lambda text: parse_number(text, column.parses_as) is None)


def _number_is(
    column: ColumnSchema, wrong: Callable[[Decimal], bool]
) -> Callable[[pa.Array], Array]:
    def fails(text: bytes) -> bool:
        number = parse_number(text, column.parses_as)
        return number is not None and wrong(number)

    return _each_distinct(fails)


def _past(column: ColumnSchema, bound: Any, side: int, found: DType) -> Callable[[pa.Array], Array]:
    limit = stored(bound, found)

    def is_past(exact: Decimal) -> bool:
        if exact.is_nan():
            return False
        with np.errstate(over="ignore"):
            number = float(np.float32(float(exact))) if column.float32_bounds else exact
        return bool(number > limit if side > 0 else number < limit)

    return _number_is(column, is_past)


def _not_among(column: ColumnSchema) -> Callable[[pa.Array], Array]:
    allowed = set()
    for value in column.allowed_values or ():
        if not isinstance(value, str | bytes):
            raise UnsuitableError(f"{value!r} cannot be compared with strings")
        allowed.add(value.encode() if isinstance(value, str) else value)
    as_array = from_bytes(list(allowed))
    look_up = _each_distinct(lambda text: text not in allowed)

    def test(strings: pa.Array) -> Array:
        if len(strings) * 10 < len(allowed):  # Arrow would hash the whole vocabulary again.
            return look_up(strings)
        return ~to_numpy(pc.is_in(strings.cast(pa.large_binary()), value_set=as_array))

    return test


def _not_matching(pattern: str | None, found: DType) -> Callable[[pa.Array], Array]:
    whole = rf"\A(?:{pattern})\z"
    try:
        for tried in (pattern, whole):
            pc.match_substring_regex(from_bytes([b""]).cast(found.to_arrow), tried)
    except pa.ArrowInvalid as error:
        raise UnsuitableError(str(error)) from None
    return lambda strings: ~to_numpy(pc.match_substring_regex(strings, whole))


def _wrong_length(column: ColumnSchema, found: DType) -> Callable[[pa.Array], Array]:
    def test(strings: pa.Array) -> Array:
        if found.element_type is ElementType.String:
            lengths = to_numpy(pc.utf8_length(strings)).astype(np.int64)
        else:
            lengths = np.diff(string_buffers(strings)[0]).astype(np.int64)
        wrong = lengths < (column.min_string_length or 0)
        if column.max_string_length is not None:
            wrong |= lengths > column.max_string_length
        return wrong

    return test
