"""Counts, exact sums and extremes by key, which merge to the same result however rows are split."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from merlin_dag.indexing.key_index import KeyIndex, columns_of
from merlin_dag.ops.kernels.numbers import Scalars, numbers_of
from merlin_schema.arrays.arrow import from_numpy
from merlin_schema.arrays.column import Array, Column, namespace_of, to_host
from merlin_schema.arrays.devices import array_moved_to, common_namespace, moved_to
from merlin_schema.arrays.export import as_arrow
from merlin_schema.arrays.group_ids import group_extremes, group_ids, group_sizes
from merlin_schema.arrays.selection import take
from merlin_schema.arrays.sums import DIGIT_BITS, digits_by_group

Measure = tuple[str, str, int]  # What is measured, of which column, and for a sum which digit.
Digits = dict[int, Array]  # Exact sums. The digit at a place counts 2^(DIGIT_BITS * place).

_ROWS: Measure = ("rows", "", 0)
_EXTREMES = {"min": np.minimum, "max": np.maximum}


@dataclass(frozen=True)
class KeyTotals:
    """Totals on the host, which never change. Null is a key like any other.

    Attributes:
        keys: The distinct keys.
        measures: Arrays with a row for each key and a column for each fold. One that is absent
            is all zeros.
    """

    keys: pa.Table
    measures: Mapping[Measure, Array]

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def as_dict(self) -> dict[str, Any]:
        """Return them as workflows store them. A measure's values count units of 2^`exponent`."""
        measures = [
            {"statistic": kind, "column": name, "exponent": DIGIT_BITS * place, "values": values}
            for (kind, name, place), values in sorted(self.measures.items())
        ]
        return {"keys": self.keys, "measures": measures}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """Take back what `as_dict` gave."""
        measures = {
            (m["statistic"], m["column"], m["exponent"] // DIGIT_BITS): m["values"]
            for m in stored["measures"]
        }
        return cls(stored["keys"], measures)

    @cached_property
    def index(self) -> KeyIndex:
        """Gives each key its row in the other methods' results. Row 0 is for all new keys."""
        return KeyIndex(self.keys, first=1, missing=0)

    def rows(self) -> Array:
        """Return the number of rows, by key and fold."""
        return self._padded(self.measures[_ROWS])

    def counts(self, name: str) -> Array:
        """Return the number of a column's finite values, by key and fold."""
        return self.rows() - self._padded(self.measures.get(("skipped", name, 0)))

    def digits(self, name: str, kind: str = "sum") -> Digits:
        """Return a column's `sum` or its sum of `squares`, by key and fold."""
        own = {key[2]: held for key, held in self.measures.items() if key[:2] == (kind, name)}
        return {place: self._padded(held) for place, held in (own or {0: None}).items()}

    def extremes(self, name: str, kind: str) -> Array:
        """Return a column's `min` or `max`, by key and fold. It is arbitrary without values."""
        return self._padded(self.measures[kind, name, 0])

    def overall(self, name: str) -> list[tuple[Fraction, int]]:
        """Return a column's sum and count over all keys, for each fold."""
        base = Fraction(2**DIGIT_BITS)
        digits = {place: held.sum(0).tolist() for place, held in self.digits(name).items()}
        return [
            (sum((sums[fold] * base**place for place, sums in digits.items()), Fraction()), count)
            for fold, count in enumerate(self.counts(name).sum(0).tolist())
        ]

    def _padded(self, held: Array | None) -> Array:
        held = np.zeros_like(self.measures[_ROWS]) if held is None else held
        return np.pad(held, [(1, 0), (0, 0)])


def totals_of(
    keys: Sequence[Scalars],
    columns: Mapping[str, Column],
    kinds: Collection[str],
    folds: Array | None = None,
    fold_count: int = 1,
) -> KeyTotals:
    """Return a batch's totals. Null, NaN and infinity are left out of a column's.

    `kinds` may hold `sum`, `squares`, `min` and `max`. `folds` has each row's.
    """
    xp = common_namespace([*keys, *columns.values()])
    cells, members, sizes = _grouped(keys)
    cells, size = array_moved_to(cells, xp), len(members) * fold_count
    if folds is not None and size:
        cells = cells * fold_count + array_moved_to(folds, xp)
        sizes = group_sizes(cells, size)
    measures = {_ROWS: sizes}
    for name, column in columns.items():
        values, ids = array_moved_to(numbers_of(column), xp), cells
        values = values.view(np.uint8) if values.dtype == bool else values
        if (kept := _finite(values, column.validity)) is not None:
            measures["skipped", name, 0] = group_sizes(cells, size, ~kept)
            values, ids = values.compress(kept), cells.compress(kept)
        if "sum" in kinds:
            sums = digits_by_group(values, ids, size, "squares" in kinds)
            for (degree, place), digits in sums.items():
                if digits.any():
                    measures["sum" if degree == 1 else "squares", name, place] = digits
        for kind in _EXTREMES.keys() & kinds:
            # In 64 bits, since an update may bring wider values.
            ends = measures[kind, name, 0] = _neutral(kind, size, np.dtype(f"{values.dtype.kind}8"))
            found, extremes = map(to_host, group_extremes(values, ids, size, kind))
            ends[found] = extremes + 0  # Or -0.0 would win or lose by the order of the rows.
    distinct = {str(at): as_arrow(moved_to(take(key, members), np)) for at, key in enumerate(keys)}
    shaped = {measure: held.reshape(-1, fold_count) for measure, held in measures.items()}
    return KeyTotals(pa.table(distinct), shaped)


def merged(parts: Sequence[KeyTotals]) -> KeyTotals:
    """Return the totals of several batches together."""
    parts = [part for part in parts if len(part.keys)] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    keys = pa.concat_tables([part.keys for part in parts], promote_options="permissive")
    ids, members, _ = _grouped(columns_of(keys))
    measures: dict[Measure, Array] = {}
    ends = np.cumsum([len(part.keys) for part in parts])
    folds = parts[0].measures[_ROWS].shape[1]
    for part, rows in zip(parts, np.split(ids, ends[:-1]), strict=True):
        cells = (rows[:, None] * folds + np.arange(folds)).ravel()  # `at` is quick only if flat.
        for measure, held in part.measures.items():
            if measure not in measures:
                measures[measure] = _neutral(measure[0], (len(members), folds), held.dtype)
            _EXTREMES.get(measure[0], np.add).at(measures[measure].ravel(), cells, held.ravel())
    return KeyTotals(keys.take(from_numpy(members)).combine_chunks(), measures)


def as_floats(digits: Digits) -> Array:
    """Return exact sums as floats, which do not depend on how a sum is spread over its digits."""
    low, high = min(digits), max(digits)
    carried, rest = [], np.int64(0)
    for place in range(low, high + 1):
        rest = rest + digits.get(place, 0)
        carried.append(rest & 2**DIGIT_BITS - 1 if place < high else rest)
        rest = rest >> DIGIT_BITS
    sums = np.zeros(carried[-1].shape)
    with np.errstate(over="ignore"):
        for place, digit in zip(range(high, low - 1, -1), reversed(carried), strict=True):
            sums += np.ldexp(digit.astype(np.float64), DIGIT_BITS * place)
    return sums


def as_integers(digits: Digits, lowest: int = 0) -> Array:
    """Return exact sums as Python integers, which count the unit of the place `lowest`."""
    return sum(d.astype(object) << DIGIT_BITS * (place - lowest) for place, d in digits.items())


def _grouped(keys: Sequence[Scalars]) -> tuple[Array, Array, Array]:
    none = np.zeros(0, np.int64)
    return group_ids(keys) if len(keys[0]) else (none, none, none)


def _finite(values: Array, validity: Array | None) -> Array | None:
    """Return which values count, or None if all do."""
    xp = namespace_of(values)
    kept = None if validity is None else array_moved_to(validity, xp)
    if values.dtype.kind == "f":
        kept = xp.isfinite(values) if kept is None else xp.isfinite(values) & kept
    return None if kept is None or kept.all() else kept


def _neutral(kind: str, shape: Any, dtype: np.dtype[Any]) -> Array:
    """Return an array that changes nothing when it is merged."""
    if kind not in _EXTREMES:
        return np.zeros(shape, dtype)
    limits: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    return np.full(shape, limits.max if kind == "min" else limits.min, dtype)
