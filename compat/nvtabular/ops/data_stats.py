"""Summary statistics as a step of a graph."""

from typing import Any

import numpy as np

from merlin.dag import ColumnSelector, DataFormats
from merlin.dag.ops.stat_operator import StatOperator


class DataStats(StatOperator):
    """Measures columns of numbers or strings, and leaves the data as it is.

    Attributes:
        output: By column, its `dtype`, `min`, `max`, `mean`, `std`, `per_nan` (the percentage of
            nulls) and, unless it holds floats, `cardinality`. Strings are measured by their length.
    """

    keeps_rows = keeps_values = True
    supported_formats = DataFormats.PANDAS_DATAFRAME

    def __init__(self) -> None:
        self.clear()

    def fit(self, col_selector: ColumnSelector, ddf: Any) -> Any:
        """Return each column's statistics, lazily."""
        return {name: _measures(ddf[name]) for name in col_selector.names}

    def fit_finalize(self, dask_stats: Any) -> None:
        """Keep the statistics as Python's own values."""
        for name, found in dask_stats.items():
            self.output[name] = {key: np.asarray(value).item() for key, value in found.items()}

    def clear(self) -> None:
        """Forget the statistics."""
        self.output: dict[str, dict[str, Any]] = {}


def _measures(series: Any) -> dict[str, Any]:
    found = {"dtype": str(series.dtype), "per_nan": series.isna().mean() * 100}
    if series.dtype.kind != "f":
        found["cardinality"] = series.nunique()
    if series.dtype.kind == "O":
        series = series.map(len, na_action="ignore", meta=(series.name, float)).astype(float)
    return found | {name: getattr(series, name)() for name in ("min", "max", "mean", "std")}
