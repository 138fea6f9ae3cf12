"""The range in which a number is expected, given its values in earlier runs.

Arrays have a row for each series and a column for each run. NaN stands for no value.
"""

import math
from statistics import NormalDist

import numpy as np

from merlin_schema.arrays.column import Array

WINDOW = 56
FEWEST_RUNS = 7
# How many runs each model looks back on, and whether it has a level for each day of the week.
# The short ones recover sooner from a change, and follow growth that is not steady.
_MODELS = ((WINDOW, True), (21, True), (14, False))
_FALSE_ALARMS = 0.002  # For one run, over all its series.
_LEAST_SCORE, _LEAST_FREEDOM = 4.0, 5
_HEAVY_TAILS = 0.4  # Real noise is not normal. Its quantiles grow more like the score's square.
_STEP_SCORE = 0.7  # With independent noise, a step is larger than a residual by the root of 2.
_EXCEPTIONS = 2  # So many outliers in the window are left out. More are the new normal.


def normal_score(series: int) -> float:
    """Return how many standard deviations are too many, when so many series are watched."""
    chance = _FALSE_ALARMS / (2 * len(_MODELS) * max(series, 1))
    return max(-NormalDist().inv_cdf(chance), _LEAST_SCORE)


def expected_ranges(
    days: Array, values: Array, tolerances: Array, score: float
) -> tuple[Array, Array]:
    """Return the least and the greatest expected value; NaN where earlier runs are too few.

    Args:
        days: The time of each run, ascending.
        values: The numbers, on a scale where their noise does not depend on their size.
        tolerances: For each number, the smallest surprise that counts.
        score: As `normal_score` gives it.
    """
    low, high = np.full((2, *values.shape), np.nan)
    is_outlier = np.zeros(values.shape, bool)
    for run in range(FEWEST_RUNS, len(days)):
        past = slice(max(run - WINDOW, 0), run)
        outliers = is_outlier[:, past]
        left_out = outliers & (outliers.sum(axis=1, keepdims=True) <= _EXCEPTIONS)
        earlier, ago = np.where(left_out, np.nan, values[:, past]), days[past] - days[run]
        width = np.full(len(values), np.inf)
        for runs, is_weekly in _MODELS:
            ends = _forecast(ago[-runs:], earlier[:, -runs:], is_weekly, tolerances[:, run], score)
            is_narrower = ends[1] - ends[0] < width
            low[is_narrower, run], high[is_narrower, run] = (end[is_narrower] for end in ends)
            width = np.fmin(width, ends[1] - ends[0])
        is_outlier[:, run] = (values[:, run] < low[:, run]) | (values[:, run] > high[:, run])
    return low, high


def _forecast(
    ago: Array, values: Array, is_weekly: bool, tolerance: Array, score: float
) -> tuple[Array, Array]:
    """Fit one trend, with one level or seven, and return its prediction interval for day 0."""
    # Counting from the new run keeps a job that starts about midnight on one day of the week.
    weekday = np.round(ago).astype(int) % 7
    group = weekday if is_weekly else np.zeros_like(weekday)
    members, known = np.eye(7)[group], np.isfinite(values)
    weights, y = known.astype(float), np.where(known, values, 0)
    sizes = weights @ members
    mean_x, mean_y = ((part @ members) / sizes.clip(1) for part in (weights * ago, y))
    dx, dy = weights * (ago - mean_x[:, group]), weights * (y - mean_y[:, group])
    spread = (dx * dx).sum(axis=1).clip(1e-30)
    slope = (dx * dy).sum(axis=1) / spread
    residuals, count = dy - slope[:, None] * dx, sizes.sum(axis=1)
    freedom = count - (sizes > 0).sum(axis=1) - 1
    can_tell = (freedom >= _LEAST_FREEDOM) & known[:, weekday == 0].any(axis=1)
    freedom = freedom.clip(_LEAST_FREEDOM)
    student = np.sqrt(freedom * np.expm1(score**2 * (freedom - 1.5) / (freedom - 1) ** 2))
    student = student.clip(_HEAVY_TAILS * score**2)
    leverage = 1 + 1 / sizes[:, 0].clip(1) + mean_x[:, 0] ** 2 / spread
    margin = student * np.sqrt((residuals**2).sum(axis=1) / freedom * leverage)
    # A level that wanders leaves its trend, so the step from the last run must be large too.
    steps = np.diff(residuals) * weights[:, 1:] * weights[:, :-1]
    step = _STEP_SCORE * student * np.sqrt((steps**2).sum(axis=1) / freedom * leverage)
    last = residuals[np.arange(len(values)), -1 - known[:, ::-1].argmax(axis=1)]
    centre = np.where(can_tell, mean_y[:, 0] - slope * mean_x[:, 0], math.nan)
    margin, step = np.maximum(margin, tolerance), np.maximum(step, tolerance)
    return centre - np.maximum(margin, step - last), centre + np.maximum(margin, step + last)
