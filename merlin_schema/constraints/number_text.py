"""Parsing numbers from strings. With `parses_as`, the syntax is TensorFlow Data Validation's."""

import math
import re
from decimal import Decimal

from merlin_schema import dtypes
from merlin_schema.constraints.thresholds import overflow_edge
from merlin_schema.model.column import ColumnSchema

_DIGITS = rb"(\d+(\.\d*)?|\.\d+)"
_DECIMAL = re.compile(rb"[+-]?%b([eE][+-]?\d{1,4})?" % _DIGITS)
_INTEGER = re.compile(rb"[+-]?\d+")
_FLOAT = re.compile(rb"[+-]?(%b(e[+-]?\d+)?|inf|infinity)" % _DIGITS)
_HEX_FLOAT = re.compile(rb"[+-]?0x([\da-f]+(\.[\da-f]*)?|\.[\da-f]+)(p[+-]?\d+)?")
_NAN = re.compile(rb"[+-]?nan(\(\w*\))?")
_OVERFLOW = float(overflow_edge(dtypes.float32))


def holds_numbers(column: ColumnSchema) -> bool:
    """Return whether a column's strings must spell numbers."""
    return (column.parses_as, column.min, column.max) != (None, None, None)


def parse_number(text: bytes, parses_as: str | None) -> Decimal | None:
    """Return the number that `text` spells, or None. Only "float32" gives NaN and infinities."""
    if parses_as is None:
        return Decimal(text.decode()) if _DECIMAL.fullmatch(text) else None
    text = text.strip().lower()
    if parses_as == "float32":
        return _parse_float(text)
    number = Decimal(text.decode()) if _INTEGER.fullmatch(text) else None
    return number if number is not None and -(2**63) <= number < 2**63 else None


def _parse_float(text: bytes) -> Decimal | None:
    if _FLOAT.fullmatch(text):
        number = float(text)
        return Decimal(text.decode()) if 0 < abs(number) < _OVERFLOW else _saturated(number)
    if _HEX_FLOAT.fullmatch(text):
        try:
            return _saturated(float.fromhex(text.decode()))
        except OverflowError:
            return Decimal("-inf" if text.startswith(b"-") else "inf")
    return Decimal("nan") if _NAN.fullmatch(text) else None


def _saturated(number: float) -> Decimal:
    return Decimal(number if abs(number) < _OVERFLOW else math.copysign(math.inf, number))
