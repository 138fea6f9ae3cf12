"""How each metric is judged: on which scale, and how large a surprise must be to count."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.history.forecasts import WINDOW

_SMALL_COUNT = 25  # Noise grows with the root of a count below this, and in proportion above.
_TAIL_POWER = 8  # Of how much a column's deviation varies between runs: how far it may yet go.
_SAMPLING = 1.3  # An expected value has a sampling error of its own.


class Scale(NamedTuple):
    """A transform that evens out a metric's noise, and its inverse."""

    forward: Callable[[Array], Array]
    back: Callable[[Array], Array]


_LINEAR = Scale(np.asarray, np.asarray)
_LOG = Scale(np.log, np.exp)
_COUNT = Scale(
    lambda count: 2 * np.arcsinh(np.sqrt(count / _SMALL_COUNT)),
    lambda scaled: _SMALL_COUNT * np.sinh(scaled.clip(0) / 2) ** 2,
)
_FRACTION = Scale(
    lambda share: 2 * np.arcsin(np.sqrt(share)),
    lambda scaled: np.sin(scaled.clip(0, np.pi) / 2) ** 2,
)
# Extremes and deviations are absent: one value of a long tail moves them any distance.
SCALES = {
    **dict.fromkeys(("rows", "distinct", "failing_rows"), _COUNT),
    **dict.fromkeys(("null_fraction", "non_finite_fraction", "top_fraction"), _FRACTION),
    **dict.fromkeys(
        ("mean", "median", "mean_length", "distance", "findings", "unchecked"), _LINEAR
    ),
    **dict.fromkeys(("present", "numeric"), _LINEAR),
    "iqr": _LOG,
}
BAD_ONLY_IF_HIGH = ("failing_rows", "findings", "unchecked", "distance")


def tolerances(metric: str, beside: Callable[[str], Array], rows: Array, score: float) -> Array:
    """Return the smallest surprise that matters and that sampling does not explain, on its scale.

    `beside` gives any metric of the same column and rule. NaN leaves a run's number unjudged.
    """
    value, draws = beside(metric), rows * (1 - np.nan_to_num(beside("null_fraction")))
    error = _SAMPLING * score / np.sqrt(np.fmax(draws, 1))
    # A quantile jumps from one common value to the next.
    is_smooth = np.where(beside("top_fraction") < 0.05, 1, np.nan)
    match metric:
        case "rows" | "distinct" | "failing_rows":
            usual = _earlier_quartiles(value)[0]
            return np.maximum(0.04, _SAMPLING * score / np.sqrt(usual + _SMALL_COUNT))
        case "null_fraction":
            return np.maximum(0.08, _SAMPLING * score / np.sqrt(np.fmax(rows, 1)))
        case "non_finite_fraction" | "top_fraction":
            return np.maximum(0.08, error)
        case "mean":
            # A run's own deviation excuses a long tail, but would excuse a few wild values too.
            low, high = _earlier_quartiles(beside("std"))
            std = np.minimum(beside("std"), np.fmin(high * (high / low) ** _TAIL_POWER, np.inf))
            notable = np.minimum(0.05 * abs(value), 0.1 * std)
            return np.maximum(notable, error * std) + 1e-9 * abs(value)
        case "mean_length":
            return np.maximum(0.05, 2 * error) * value
        case "median":
            return np.maximum(0.1, 1.5 * error) * beside("iqr") * is_smooth
        case "iqr":
            return np.maximum(0.15, 3 * error) * is_smooth
        case "distance":  # Below about 10,000 rows, a default limit is all noise.
            return np.maximum(beside("limit") * np.clip(70 / np.sqrt(rows), 0.25, 1), 0.002)
    return np.full(len(value), 0.5)


def _earlier_quartiles(values: Array) -> tuple[Array, Array]:
    """Return, for each run, the lower and the upper quartile of the runs before it."""
    padded = np.concatenate([np.full(WINDOW, np.nan), values[:-1]])
    windows = np.sort(np.lib.stride_tricks.sliding_window_view(padded, WINDOW))  # NaN is last.
    runs, last = np.arange(len(values)), (~np.isnan(windows)).sum(axis=1) - 1
    return windows[runs, last // 4], windows[runs, last - last // 4]
