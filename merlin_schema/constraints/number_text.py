"""`parses_as`: strings spell numbers, in TensorFlow Data Validation's syntax."""

import math
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial

from merlin_schema import dtypes
from merlin_schema.constraints.batch_tests import ValueTest, each_distinct, string_test
from merlin_schema.constraints.descriptions import CODE, Evidence, Gap, Harm, Wording
from merlin_schema.constraints.strings import TextConstraint
from merlin_schema.constraints.thresholds import overflow_edge
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, ElementType, is_text
from merlin_schema.model.shapes import is_scalar

_DIGITS = rb"(\d+(\.\d*)?|\.\d+)"
_DECIMAL = re.compile(rb"[+-]?%b([eE][+-]?\d{1,4})?" % _DIGITS)
_INTEGER = re.compile(rb"[+-]?\d+")
_FLOAT = re.compile(rb"[+-]?(%b(e[+-]?\d+)?|inf|infinity)" % _DIGITS)
_HEX_FLOAT = re.compile(rb"[+-]?0x([\da-f]+(\.[\da-f]*)?|\.[\da-f]+)(p[+-]?\d+)?")
_NAN = re.compile(rb"[+-]?nan(\(\w*\))?")
_TFRECORD_FEATURE = re.compile(r"\b(bytes|float|int64)_list \[")  # As its reader shows one.
_OVERFLOW = float(overflow_edge(dtypes.float32))


class ParsesAs(TextConstraint):
    """Each string spells a number. A range alone asks for plain decimal numbers."""

    facts, rules, change_rule = ("parses_as",), ("value.parse",), "change.parse"
    implied_by = ("min", "max")

    def value_test(self, fact: str, found: DType) -> ValueTest:
        return number_test("value.parse", self.owner, None)

    def wording(self, found: Evidence) -> Wording:
        column, name = self.owner, found.name
        if _TFRECORD_FEATURE.search(found.seen):
            wanted = "a list of" if column.is_list else "one" if is_scalar(column.shape) else "of"
            message = f"{name} has a feature that is not {wanted} {column.dtype} {found.in_rows}"
            advice = "write it in the declared kind and shape, and leave it out where it is null"
            return Wording(message, advice, "dtype")
        if column.parses_as:
            message = f"{name} has text that does not parse as {column.parses_as} {found.in_rows}"
            return Wording(message, "correct the values, or make them null")
        # The rule also covers the cells of a text file that are not of the column's dtype.
        single = "a number" if is_text(column.dtype) else column.dtype.name
        wanted = f"a list of {column.dtype}" if column.is_list else single
        advice = "correct the cells; if they stand for null, name them with --null-values"
        if column.dtype.element_type in (ElementType.Date, ElementType.DateTime):
            advice = f"state how dates are written with --date-format, or {advice}"
        return Wording(f"{name} has text that is not {wanted} {found.in_rows}", advice, "dtype")

    def follows_from(self, other: ColumnSchema) -> bool:
        if self.owner.parses_as is None:  # A range alone takes neither white space nor "nan".
            return other.parses_as is None
        return other.parses_as in (self.owner.parses_as, "int64")

    def gap(self, promise: ColumnSchema) -> Gap:
        needed = f"to parse as {self.owner.parses_as or 'plain decimal numbers'}"
        return Gap("promise.constraint", "parses_as", needed)

    def harms_of_loss(self, new: ColumnSchema) -> Iterator[Harm]:
        if self.owner.parses_as and not self.follows_from(new):
            yield Harm((CODE,), f"code may parse the strings as {self.owner.parses_as}")

    def __str__(self) -> str:
        return f"parses as {self.owner.parses_as}" if self.owner.parses_as else ""


def number_test(
    rule: str, column: ColumnSchema, is_wrong: Callable[[Decimal], bool] | None
) -> ValueTest:
    """Return the test that fails strings whose number `is_wrong`, or with None, that spell none."""

    def fails(text: bytes) -> bool:
        number = parse_number(text, column.parses_as)
        return number is not None and is_wrong(number) if is_wrong else number is None

    return string_test(rule, partial(each_distinct, fails))


def holds_numbers(column: ColumnSchema) -> bool:
    """Return whether a column's strings must spell numbers."""
    return bool(ParsesAs.of(column))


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
