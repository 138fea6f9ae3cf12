"""`allowed_values`: values come from a list, or enough of them do."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_bytes, to_numpy
from merlin_schema.arrays.column import Array, Numbers, namespace_of
from merlin_schema.constraints.batch_tests import (
    ValueTest,
    as_numbers,
    each_distinct,
    is_comparable,
    storage_span,
    string_test,
)
from merlin_schema.constraints.constraint import Constraint
from merlin_schema.constraints.descriptions import (
    CODE,
    MODEL,
    Evidence,
    Gap,
    Harm,
    RowEffect,
    Totals,
    Wording,
    needed_share,
)
from merlin_schema.constraints.spans import (
    comparable,
    dtype_span,
    implied_span,
    read_for,
    spans_within,
    value_kinds,
)
from merlin_schema.constraints.thresholds import UnsuitableError, overflow_edge, stored
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, is_text
from merlin_schema.model.embeddings import holds_ids
from merlin_schema.model.value_text import values_text
from merlin_schema.model.values import kind_of


class AllowedValues(Constraint[ColumnSchema]):
    """At least a share of the values, by default all, are in a list. NaN always passes."""

    facts, options = ("allowed_values",), ("min_allowed_fraction",)
    rules, change_rule = ("value.allowed",), "change.allowed"

    def __init__(self, owner: ColumnSchema) -> None:
        super().__init__(owner)
        self._values, self._share = owner.allowed_values or (), owner.min_allowed_fraction

    @property
    def counts(self) -> str | None:
        return "values" if self._share < 1 else None

    @property
    def spanning_facts(self) -> list[str]:
        return list(self.options) if 0 < self._share < 1 else []

    def lost_by(self, effect: RowEffect) -> Iterable[str]:
        is_lost = self._share < 1 and (effect.dropped or effect.repeated)
        return (*self.facts, *self.options) if is_lost else ()

    def applies_to(self, found: DType) -> bool:
        return is_comparable(found)

    def value_test(self, fact: str, found: DType) -> ValueTest:
        if is_text(found):
            return _among_strings(self._values)
        return _among_numbers(
            [stored(v, found, self.owner.dtype.zone) for v in self._values], found
        )

    def tolerates(self, failures: int, totals: Totals) -> bool:
        return bool(totals.values) and (totals.values - failures) / totals.values >= self._share

    def wording(self, found: Evidence) -> Wording:
        needed = needed_share(self._share, "of its values must be allowed")
        allowed = values_text(self._values) or "none"
        message = f"{found.name} has a value that is not allowed {found.in_rows}{needed}"
        return Wording(message, f"correct the values, or add them to those allowed ({allowed})")

    def follows_from(self, other: ColumnSchema) -> bool:
        # Values of another kind than the data leave a check undone, whatever share must match.
        kinds = value_kinds(other) | {kind_of(value) for value in (other.allowed_values or ())[:1]}
        if self._values and kind_of(self._values[0]) not in kinds:
            return False
        if not kinds and other.allowed_values is None:
            return False
        offered, share = self._offered(other)
        return not self._share or (share >= self._share and not self._outside(offered, other))

    def _offered(self, other: ColumnSchema) -> tuple[Sequence[Any], float]:
        """Return the values of `other` if they can be listed, and the least share among them."""
        if other.allowed_values is not None and other.min_allowed_fraction:
            return other.allowed_values, other.min_allowed_fraction
        if other.dtype == dtypes.boolean:
            return (False, True), 1.0
        low, high = implied_span(other, "number") if other.dtype.is_integer else (None, None)
        if type(low) is type(high) is int and high - low <= len(self._values):
            return range(low, high + 1), 1.0
        return other.allowed_values or (), 0.0

    def _outside(self, values: Iterable[Any], other: ColumnSchema) -> list[Any]:
        allowed = {read_for(value, self.owner, other) for value in self._values}
        return [value for value in values if comparable(value, other) not in allowed]

    def gap(self, promise: ColumnSchema) -> Gap:
        offered, share = self._offered(promise)
        given = "lists no allowed values"
        if others := self._outside(offered, promise):
            given = f"allows {values_text(others)}"
        elif promise.allowed_values is not None and share < self._share:
            given = f"promises that for only {share * 100:g}% of values"
        apart = share == 1 and self._share > 0 and 0 < len(others) == len(offered)
        among = f"to be one of {values_text(self._values) or 'no values'}"
        advice = "filter or map the values before this step, or list them upstream"
        return Gap("promise.allowed", "allowed_values", among, given, advice, apart)

    def harms_of_loss(self, new: ColumnSchema) -> Iterator[Harm]:
        if not self.follows_from(new):
            yield Harm((CODE,), "code may get values that it has not met")
            if holds_ids(self.owner):
                yield Harm((MODEL,), "a model has no embedding for them")

    def unsuited_facts(self) -> Iterator[tuple[str, str]]:
        kinds, span = value_kinds(self.owner), dtype_span(self.owner)

        def is_held(value: Any) -> bool:
            if kind_of(value) not in kinds:
                return False
            return not self.owner.dtype.is_integer or (
                spans_within((value, value), span)
                and abs(value) != math.inf
                and value == int(value)
            )

        if unfit := [value for value in self._values if not is_held(value)]:
            yield "allowed_values", f"cannot hold the allowed {values_text(unfit)}"

    def __str__(self) -> str:
        among = "one of" if self._share == 1 else f"{self._share * 100:g}% among"
        return f"{among} {values_text(self._values) or 'no values'}"


def _among_numbers(exact: list[Any], found: DType) -> ValueTest:
    allowed: list[Any]
    if found.is_float:
        # A float32 column can only hold the float32 nearest to an allowed 0.1.
        edge = overflow_edge(found)
        held = [value for value in exact if isinstance(value, float) or abs(value) < edge]
        allowed = sorted(set(np.array(held, np.float64).astype(found.to_numpy).tolist()))
    else:
        allowed = sorted({int(v) for v in exact if isinstance(v, Fraction) and v.denominator == 1})

    def holds_between(low: Any, high: Any) -> bool:
        count = bisect_right(allowed, high) - bisect_left(allowed, low)
        return bool(low == high and count if found.is_float else count == high - low + 1)

    def failing(data: Numbers) -> Array | None:
        values, xp = as_numbers(data.values), namespace_of(data.values)
        if values.dtype == object:
            return np.isin(values, np.array(allowed, object), invert=True)
        if not found.is_float and holds_between(int(values.min()), int(values.max())):
            return None
        low, high = storage_span(values.dtype)
        storable = allowed[bisect_left(allowed, low) : bisect_right(allowed, high)]
        return ~xp.isin(values, xp.asarray(np.array(storable, values.dtype))) & (values == values)

    return ValueTest("value.allowed", failing, holds_between, passes=lambda v: holds_between(v, v))


def _among_strings(values: Iterable[Any]) -> ValueTest:
    import pyarrow.compute as pc  # Slow to import.

    allowed = set()
    for value in values:
        if not isinstance(value, str | bytes):
            raise UnsuitableError(f"{value!r} cannot be compared with strings")
        allowed.add(value.encode() if isinstance(value, str) else value)
    as_array = from_bytes(list(allowed))

    def fails(strings: pa.Array) -> Array:
        if len(strings) * 10 < len(allowed):  # Arrow would hash the whole vocabulary again.
            return each_distinct(lambda text: text not in allowed, strings)
        return ~to_numpy(pc.is_in(strings.cast(pa.large_binary()), value_set=as_array))

    def passes(value: str | bytes) -> bool:
        return (value.encode() if isinstance(value, str) else value) in allowed

    return string_test("value.allowed", fails, passes)
