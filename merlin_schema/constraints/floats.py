"""`allow_nan` and `allow_infinity`: floats, and strings that spell them, are ordinary numbers."""

import math
import sys
from decimal import Decimal

from merlin_schema import dtypes
from merlin_schema.arrays.column import namespace_of
from merlin_schema.constraints.batch_tests import ValueTest
from merlin_schema.constraints.constraint import Constraint
from merlin_schema.constraints.descriptions import Evidence, Wording, to_readers
from merlin_schema.constraints.number_text import number_test
from merlin_schema.constraints.spans import numeric_bounds
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, is_text

_ADVICE = "look for a division by zero or an overflow"
_ANY_NUMBER = (-math.inf, math.inf)


class _FloatConstraint(Constraint[ColumnSchema]):
    def _spells_floats(self, found: DType) -> bool:
        return is_text(found) and self.owner.parses_as == "float32"

    def no_effect(self) -> str | None:
        dtype = self.owner.dtype
        if _has_floats(self.owner):
            return None
        return 'without `parses_as: "float32"`' if is_text(dtype) else f"on {dtype} values"


class NoNaN(_FloatConstraint):
    """No value is NaN. Statistics never prove it, since they leave NaN out."""

    facts, rules, change_rule = ("allow_nan",), ("value.nan",), "change.nan"
    loss = to_readers("replace NaN before code and models see it")

    def value_test(self, fact: str, found: DType) -> ValueTest | None:
        if self._spells_floats(found):
            return number_test("value.nan", self.owner, Decimal.is_nan)
        test = ValueTest("value.nan", lambda data: data.values != data.values, span=_ANY_NUMBER)
        return test if found.is_float else None

    def wording(self, found: Evidence) -> Wording:
        return Wording(f"{found.name} is NaN {found.in_rows}", _ADVICE)

    def follows_from(self, other: ColumnSchema) -> bool:
        return not (other.allow_nan and _has_floats(other))

    def __str__(self) -> str:
        return "no NaN"


class NoInfinity(_FloatConstraint):
    """No value is infinite."""

    facts, rules, change_rule = ("allow_infinity",), ("value.infinity",), "change.infinity"
    loss = to_readers("clip infinite values before code and models see them")

    def value_test(self, fact: str, found: DType) -> ValueTest | None:
        if self._spells_floats(found):
            return number_test("value.infinity", self.owner, Decimal.is_infinite)
        test = ValueTest(
            "value.infinity",
            lambda data: namespace_of(data.values).isinf(data.values),
            lambda low, high: math.isfinite(low) and math.isfinite(high),
            span=(-sys.float_info.max, sys.float_info.max),
        )
        return test if found.is_float else None

    def wording(self, found: Evidence) -> Wording:
        return Wording(f"{found.name} is infinite {found.in_rows}", _ADVICE)

    def follows_from(self, other: ColumnSchema) -> bool:
        unbounded = math.inf in map(abs, numeric_bounds(other))
        return not (other.allow_infinity and _has_floats(other) and unbounded)

    def __str__(self) -> str:
        return "no infinity"


def _has_floats(column: ColumnSchema) -> bool:
    return column.dtype == dtypes.unknown or column.dtype.is_float or column.parses_as == "float32"
