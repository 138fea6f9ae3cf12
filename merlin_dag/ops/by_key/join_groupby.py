"""Giving each row the fitted aggregates of its key."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from merlin_dag.ops.by_key.base import ByKey, Group, Output
from merlin_dag.ops.by_key.totals import KeyTotals, as_floats, as_integers
from merlin_dag.ops.kernels.grouping import sum_type
from merlin_dag.ops.kernels.numbers import integer_limits
from merlin_schema import ColumnSchema, DType, Schema, Tags, dtypes
from merlin_schema.arrays.column import Array, Numbers
from merlin_schema.arrays.sums import DIGIT_BITS
from merlin_schema.model.values import as_names

# What each statistic is computed from.
_KINDS = {
    "count": (),
    "sum": ("sum",),
    "mean": ("sum",),
    "std": ("sum", "squares"),
    "var": ("sum", "squares"),
    "min": ("min",),
    "max": ("max",),
}


class JoinGroupby(ByKey):
    """Gives each row the statistics that the fit found for its key, by each column or group.

    The outputs are `<key>_count`, the key's number of rows, and `<key>_<column>_<statistic>`. Only
    the fit reads `cont_cols`, and leaves out their null, NaN and infinity. Without enough values,
    as for a new key, a count or sum is 0 and the others are null. Null is a key like any other.

    Args:
        cont_cols: The columns of numbers to aggregate: names, a selector or a node.
        stats: One or several of count, sum, mean, std, var, min and max.
        name_sep: What joins the parts of an output's name.
    """

    def __init__(
        self,
        cont_cols: Any = None,
        stats: str | Sequence[str] = ("count",),
        *,
        name_sep: str = "_",
    ) -> None:
        self.cont_cols, self.name_sep = cont_cols, name_sep
        self.stats = list(as_names(stats, "stats"))
        if not self.stats or not set(self.stats) <= _KINDS.keys():
            raise ValueError(f"stats must be among {', '.join(_KINDS)}, not {stats!r}")
        self._kinds = {kind for statistic in self.stats for kind in _KINDS[statistic]}
        self.dependencies = cont_cols
        self._dtypes: dict[Output, DType] = {}
        self.clear()

    def _named(self, groups: list[Group], columns: Sequence[str]) -> Iterable[tuple[str, Output]]:
        if self._kinds and not columns:
            raise ValueError(f"the statistics {self.stats} need columns in cont_cols")
        for keys in groups:
            for column in columns or [""]:
                for statistic in self.stats:
                    own = "" if statistic == "count" else column
                    name = self.name_sep.join(filter(None, [*keys, own, statistic]))
                    yield name, Output(keys, own, statistic)

    def _column_schema(self, name: str, output: Output, inputs: Schema) -> ColumnSchema:
        statistic = output.statistic
        given = inputs[output.column].dtype if output.column else dtypes.unknown
        kind = self._dtypes[output] = _dtype_of(statistic, given)
        column = ColumnSchema(name, [Tags.CONTINUOUS], dtype=kind, dims=(None,))
        least = 0 if statistic in ("count", "std", "var") else None
        return column.with_facts(nullable=statistic not in ("count", "sum"), min=least)

    def _values(self, totals: KeyTotals, output: Output, by_fold: bool) -> Numbers:
        (_, name, statistic), kind = output, self._dtypes[output]
        counts, least = totals.counts(name), 1
        if statistic == "count":
            values, least = _within(totals.rows(), kind, "a count"), 0
        elif statistic == "sum" and kind.is_integer:
            values, least = _within(as_integers(totals.digits(name)), kind, f"a sum of `{name}`"), 0
        elif statistic == "sum":
            values, least = as_floats(totals.digits(name)), 0
        elif statistic == "mean":
            values = as_floats(totals.digits(name)) / np.maximum(counts, 1)
        elif statistic in ("min", "max"):
            values = totals.extremes(name, statistic)
        else:
            values, least = _variances(totals, name) ** (0.5 if statistic == "std" else 1), 2
        with np.errstate(over="ignore"):
            values = values.astype(kind.to_numpy).ravel()
        return Numbers(kind, values, counts.ravel() >= least if least else None)


def _dtype_of(statistic: str, given: DType) -> DType:
    if statistic not in ("sum", "min", "max"):
        return dtypes.int32 if statistic == "count" else dtypes.float32
    if given.precision or given == dtypes.unknown:  # Decimals are read as floats.
        return dtypes.float64
    return sum_type(given) if statistic == "sum" else given


def _within(values: Array, kind: DType, what: str) -> Array:
    low, high = integer_limits(kind)
    if values.min() < low or values.max() > high:
        raise ValueError(f"{what} does not fit {kind}; make the column a float first")
    return values


def _variances(totals: KeyTotals, name: str) -> Array:
    """Return sample variances. In floats, the difference of the two sums would lose its digits."""
    sums, squares = totals.digits(name), totals.digits(name, "squares")
    lowest, counts = min(0, *sums, min(squares) // 2), totals.counts(name).astype(object)
    spread = counts * as_integers(squares, 2 * lowest) - as_integers(sums, lowest) ** 2
    divisor = np.maximum(counts * (counts - 1), 1) << -2 * lowest * DIGIT_BITS
    # Far beyond float32, this bound keeps the quotient from being an error.
    return (np.minimum(spread, divisor << 1000) / divisor).astype(np.float64)
