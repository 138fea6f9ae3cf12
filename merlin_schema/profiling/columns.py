"""What a profile says of one column."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from merlin_schema.model.dtype import UNKNOWN, DType, ElementType
from merlin_schema.model.dtype import dtype as dtype_named
from merlin_schema.model.values import as_fraction
from merlin_schema.profiling.physical import key_step, value_of
from merlin_schema.profiling.sketches import hll_estimate
from merlin_schema.profiling.summary import LONGEST_TEXT, Summary


@dataclass(frozen=True, eq=False, repr=False)
class ColumnProfile:
    """The summary of one column, or of one field of a struct. Get it from a `Profile`.

    Each element of a list is a value. Nulls, NaN and infinities are only counted: all else
    describes the `count` other values. Those come as Python's own types, timestamps with a zone
    in UTC, and times that Python cannot hold exactly as NumPy's `datetime64` or `timedelta64`.

    Attributes:
        name: The name of the column or field.
        dtype: The type of single values.
        rows: The table's rows; for a field, the structs that are not null.
        nulls: The rows that are null.
        null_elements: The nulls inside lists, at any depth.
        nans: The values that are NaN.
        negative_infinities: The values that are minus infinity.
        positive_infinities: The values that are plus infinity.
        count: All other values.
        list_lengths: The lengths of the lists that are not null, for each level from the outside.
        string_lengths: The characters in each string, or the bytes in each binary value.
        fields: A struct's fields, by name.
    """

    name: str
    dtype: DType
    rows: int = 0
    nulls: int = 0
    null_elements: int = 0
    nans: int = 0
    negative_infinities: int = 0
    positive_infinities: int = 0
    count: int = 0
    list_lengths: tuple["ColumnProfile", ...] = ()
    string_lengths: "ColumnProfile | None" = None
    fields: Mapping[str, "ColumnProfile"] = field(default_factory=dict)
    _summary: Summary | None = None

    @property
    def min(self) -> Any:
        """The least value, exactly; None for strings and if there is none."""
        return self.quantile(0)

    @property
    def max(self) -> Any:
        """The greatest value, exactly; None for strings and if there is none."""
        return self.quantile(1)

    @property
    def mean(self) -> float | None:
        """The mean of numbers or bools; None for other types and if there is no value."""
        if not (self._summary and (moments := self._summary.moments)) or self.dtype.is_temporal:
            return None
        return float((moments.origin + Fraction(moments.offset)) * key_step(self.dtype))

    @property
    def std(self) -> float | None:
        """The standard deviation of the population, wherever there is a `mean`."""
        if not (self._summary and (moments := self._summary.moments)) or self.dtype.is_temporal:
            return None
        return moments.deviation * float(key_step(self.dtype))

    @property
    def is_exact(self) -> bool:
        """Whether there are so few distinct values, at most 1,024, that nothing is an estimate."""
        return not self._summary.counts.slack if self._summary else not self.count

    @property
    def distinct(self) -> int | None:
        """The number of distinct values, within 3%; None for structs and unknown types."""
        if not (summary := self._summary):
            return None if self.count else 0
        if summary.registers is None:
            return len(summary.counts.keys)
        return min(round(hll_estimate(summary.registers)), self.count)

    @property
    def value_counts(self) -> dict[Any, int] | None:
        """Every value with its exact count, most frequent first.

        None unless `is_exact`, and if a string is longer than 256 bytes.
        """
        texts = self._summary.texts.values() if self._summary else ()
        if not self.is_exact or any(len(text) > LONGEST_TEXT for text in texts):
            return None
        return dict(self.frequent(self.distinct or 0))

    def frequent(self, limit: int = 10) -> list[tuple[Any, int]]:
        """Return the most frequent values with their counts, and long strings cut short.

        A count is never too high, and at most 0.1% of `count` too low. Rarer values may be absent.
        """
        if not (summary := self._summary):
            return []
        keys, seen = summary.counts.keys.tolist(), summary.counts.seen.tolist()
        ranked = sorted(
            zip(keys, seen, strict=True), key=lambda p: (-p[1], summary.texts.get(p[0], p[0]))
        )
        return [(summary.value(key), count) for key, count in ranked[: max(limit, 0)]]

    def quantile(self, fraction: float) -> Any:
        """Return the least value that this fraction of the values does not exceed.

        It is a value of the data, whose rank is off by at most 0.5% of `count`; None for strings.
        """
        share = as_fraction(fraction, "fraction")
        if not (self._summary and (moments := self._summary.moments)):
            return None
        if share in (0, 1):
            return value_of(moments.high if share else moments.low, self.dtype)
        keys, shares = self._summary.weighted()
        at = np.searchsorted(np.cumsum(shares)[:-1], share - 1e-12)
        return value_of(keys.item(at), self.dtype)

    def histogram(self, bins: int = 20) -> list[tuple[Any, Any, int]]:
        """Return `(low, high, count)` for up to `bins` ranges of one width; none for strings.

        A range of floats lacks its `high`, unless it is the last. Other ranges hold both ends.
        """
        if bins < 1:
            raise ValueError(f"bins must be at least 1, not {bins}")
        if not (self._summary and (moments := self._summary.moments)):
            return []
        low, high = moments.low, moments.high
        if self.dtype.is_float:
            span = Fraction(high) - Fraction(low)
            lows = sorted({float(Fraction(low) + span * i / bins) for i in range(bins)})
            highs = [*lows[1:], high]
        else:
            lows = list(range(int(low), int(high) + 1, int(high - low) // bins + 1))
            highs = [*(start - 1 for start in lows[1:]), high]
        below = self._summary.cdf(lows, "left")
        counts = np.diff([*(round(share * self.count) for share in below), self.count]).tolist()
        return [
            (value_of(start, self.dtype), value_of(end, self.dtype), count)
            for start, end, count in zip(lows, highs, counts, strict=True)
        ]

    def __repr__(self) -> str:
        return f"<ColumnProfile {self.name!r}: {type_text(self)}, {self.rows:,} rows>"


def summary_of(column: ColumnProfile) -> Summary | None:
    """Return the sketches behind a column's profile, which are not public."""
    return column._summary


def as_integers(column: ColumnProfile) -> ColumnProfile:
    """Return a column of decimals as int64 if its known values are such, and any other as it is."""
    summary, dtype = column._summary, dtype_named("int64")
    if not (summary and summary.moments and column.dtype.element_type is ElementType.Decimal):
        return column
    unit, ends = 10 ** (column.dtype.scale or 0), (summary.moments.low, summary.moments.high)
    known = [*ends, *summary.counts.keys.tolist(), *summary.weighted()[0].tolist()]
    if unit < 1 or any(key % unit or abs(key) >= 2**63 * unit for key in known):
        return column
    return replace(column, dtype=dtype, _summary=summary.as_dtype(dtype))


def is_untyped(column: ColumnProfile) -> bool:
    """Return whether a column has Arrow's null type, which meets every dtype."""
    return column.dtype == UNKNOWN and not column.count


def non_null_count(column: ColumnProfile) -> int:
    """Return the number of values that are not null, with NaN and the infinities."""
    return column.count + column.nans + column.negative_infinities + column.positive_infinities


def type_text(column: ColumnProfile) -> str:
    """Return a column's type with its lists, as in `list<int32>`."""
    depth = len(column.list_lengths)
    return f"{'list<' * depth}{column.dtype}{'>' * depth}"


def with_text_changed(
    columns: Mapping[str, ColumnProfile], change: Callable[[str], str]
) -> dict[str, ColumnProfile]:
    """Return columns whose names and frequent strings have been put through a function."""
    changed = {}
    for name, column in columns.items():
        if summary := column._summary:
            texts = {
                key: change(text.decode(errors="surrogateescape")).encode(errors="surrogateescape")
                for key, text in summary.texts.items()
            }
            summary = replace(summary, texts=texts)
        name, fields = change(name), with_text_changed(column.fields, change)
        while name in changed:
            name += "'"
        changed[name] = replace(column, name=name, fields=fields, _summary=summary)
    return changed


def flattened(
    columns: Mapping[str, ColumnProfile], prefix: str = ""
) -> Iterator[tuple[str, ColumnProfile]]:
    """Yield each column and then its fields, with names such as `a.b`."""
    for column in columns.values():
        yield prefix + column.name, column
        yield from flattened(column.fields, f"{prefix}{column.name}.")
