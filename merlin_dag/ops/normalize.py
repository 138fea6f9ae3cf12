"""Scaling numbers by their fitted statistics."""

from fractions import Fraction
from typing import Any

import numpy as np

from merlin_dag.export import OnnxBuilder, OnnxColumn
from merlin_dag.export import columns as symbolic
from merlin_dag.ops.bases import ColumnStatistics, Elementwise
from merlin_dag.ops.kernels.numbers import finite_numbers, merged_min_max, min_max, numbers_of
from merlin_dag.ops.output_schemas import may_be_nan, renumbered
from merlin_schema import ColumnSchema, Schema, Tags, dtype, dtypes
from merlin_schema.arrays.column import Column, Numbers
from merlin_schema.arrays.sums import ExactSums, exact_sums


class _Scaling(Elementwise, ColumnStatistics):
    """Gives (x - origin) / scale, or only the difference if the scale is 0."""

    _totals: dict[str, Any]  # What an update adds to, as it is saved. Empty unless it follows them.
    _totals_key: str  # Their name in the state.

    def __init__(self, out_dtype: Any = None, *, follow_updates: bool = False) -> None:
        self.follow_updates = follow_updates
        self.out_dtype = None if out_dtype is None else dtype(out_dtype)
        self._dtype = self.out_dtype or dtypes.float64
        if not self._dtype.is_float:
            raise ValueError(f"out_dtype must be a float type, not {self._dtype}")
        self._numpy = self._dtype.to_numpy
        self.clear()

    @property
    def _updates(self) -> bool:
        built_in = Normalize.update_finalize, NormalizeMinMax.update_finalize
        return self.follow_updates or type(self).update_finalize not in built_in  # type: ignore[attr-defined]

    def compute_column_schema(self, col_name: str, input_schema: Schema) -> ColumnSchema:
        """Return a continuous column. It has no range, since later data may lie anywhere."""
        column = input_schema.first
        return renumbered(column, self._dtype, Tags.CONTINUOUS, allow_nan=may_be_nan(column))

    def clear(self) -> None:
        """Forget the statistics."""
        super().clear()
        self._totals = {}

    def state_dict(self) -> dict[str, Any]:
        """Return each statistic by column."""
        totals = {self._totals_key: dict(self._totals)} if self.follow_updates else {}
        return super().state_dict() | totals

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take back what `state_dict` gave."""
        super().load_state_dict(state)
        self._totals = dict(state.get(self._totals_key, {}))

    def _merged_with(self, before: dict[str, Any], stats: dict[str, Any]) -> dict[str, Any]:
        if missing := [name for name in stats if name not in before]:
            raise ValueError(f"{missing} were fitted without follow_updates; fit them again")
        return before | {name: self._merge([before[name], new]) for name, new in stats.items()}

    def _terms(self, name: str) -> tuple[float, float, float, bool]:
        """Return the origin, what it lacks as a float, the scale, and whether to halve x first."""
        raise NotImplementedError

    def _transform_values(self, name: str, column: Column) -> Column:
        origin, remainder, scale, halved = self._terms(name)
        values = numbers_of(column) / 2 if halved else numbers_of(column)
        with np.errstate(all="ignore"):
            if abs(origin) >= 2.0**52 and values.dtype.kind != "f" and values.itemsize == 8:
                # A float cannot hold such integers, but it can hold their two parts.
                low = values & values.dtype.type(2047)
                scaled = (values - low).astype(np.float64) - origin + low
            else:
                scaled = values.astype(np.float64)
                scaled -= origin
            if abs(remainder) > scale * 2.0**-50:
                scaled -= remainder
            if scale:
                scaled /= scale
            return Numbers(self._dtype, scaled.astype(self._numpy, copy=False), column.validity)

    def _lower_column(self, name: str, column: OnnxColumn, onnx: OnnxBuilder) -> OnnxColumn:
        origin, remainder, scale, halved = self._terms(name)
        values, low = symbolic.numbers(column), None
        if abs(origin) >= 2.0**52 and values.dtype in (np.int64, np.uint64) and not halved:
            low = values.op("BitwiseAnd", 2047)
            values = values - low
        scaled = values.astype(np.float64)
        scaled = (scaled / 2 if halved else scaled) - origin
        if low is not None:
            scaled = scaled + low.astype(np.float64)
        if abs(remainder) > scale * 2.0**-50:
            scaled = scaled - remainder
        if scale:
            scaled = scaled / scale
        return column.with_values(scaled.astype(self._numpy))


class Normalize(_Scaling):
    """Gives (x - mean) / deviation, or x - mean if the deviation is 0.

    The statistics are exact, and leave out null, NaN and infinity, which stay as they are.

    Args:
        out_dtype: A float type; float64 by default.
        follow_updates: Let `Workflow.update` add its rows to the statistics, which then are those
            of one fit of all the rows so far.

    Attributes:
        means: Each column's mean; 0 if it had no values.
        stds: Each column's sample standard deviation.
    """

    means: dict[str, float]
    stds: dict[str, float]
    _remainders: dict[str, float]  # What rounding to a float took from each mean.
    _statistics, _totals_key = ("means", "stds", "_remainders"), "sums"
    _summarize = staticmethod(lambda column: exact_sums(finite_numbers(column)))
    _merge = staticmethod(lambda parts: sum(parts, ExactSums()))

    def fit_finalize(self, stats: dict[str, ExactSums]) -> None:
        """Keep the means and deviations."""
        self.means = {name: float(sums.mean) for name, sums in stats.items()}
        self.stds = {name: sums.deviation for name, sums in stats.items()}
        self._remainders = {n: float(m.mean - Fraction(self.means[n])) for n, m in stats.items()}
        self._totals = {
            name: {"count": s.count, "sum": s.total, "squares": s.squares, "exponent": -s.point}
            for name, s in stats.items()
            if self.follow_updates
        }

    def update_finalize(self, stats: dict[str, ExactSums]) -> None:
        """Add the new rows to the sums."""
        before = {
            name: ExactSums(s["count"], s["sum"], s["squares"], -s["exponent"])
            for name, s in self._totals.items()
        }
        self.fit_finalize(self._merged_with(before, stats))

    def _summary(self) -> dict[str, Any]:
        return {"mean": self.means, "std": self.stds}

    def _terms(self, name: str) -> tuple[float, float, float, bool]:
        remainder = self._remainders.get(name, 0.0)  # A mean that was assigned has none.
        return self.means[name], remainder, self.stds[name], False


class NormalizeMinMax(_Scaling):
    """Gives (x - min) / (max - min), or x - min if the two are equal.

    The fitted data comes out from 0 to 1; later data may lie outside. Null, NaN and infinity are
    left out of the statistics, and stay as they are.

    Args:
        out_dtype: A float type; float64 by default.
        follow_updates: Let `Workflow.update` widen the range to that of all the rows so far.

    Attributes:
        mins: Each column's least value; 0 if it had none.
        maxs: Each column's greatest value.
    """

    mins: dict[str, float]
    maxs: dict[str, float]
    _statistics, _totals_key = ("mins", "maxs"), "ranges"
    _summarize = staticmethod(lambda column: min_max(finite_numbers(column)))
    _merge = staticmethod(merged_min_max)

    def fit_finalize(self, stats: dict[str, list[Any]]) -> None:
        """Keep the extremes."""
        self.mins = {name: min(ends, default=0) for name, ends in stats.items()}
        self.maxs = {name: max(ends, default=0) for name, ends in stats.items()}
        self._totals = dict(stats) if self.follow_updates else {}

    def update_finalize(self, stats: dict[str, list[Any]]) -> None:
        """Widen the ranges."""
        self.fit_finalize(self._merged_with(self._totals, stats))

    def _summary(self) -> dict[str, Any]:
        return {"min": self.mins, "max": self.maxs}

    def _terms(self, name: str) -> tuple[float, float, float, bool]:
        low, span = self.mins[name], self.maxs[name] - self.mins[name]
        if halved := span == np.inf:  # Halves of the widest range still fit a float.
            low, span = low / 2, self.maxs[name] / 2 - low / 2
        remainder = low - int(float(low)) if isinstance(low, int) else 0
        return float(low), remainder, float(span), halved
