"""A history's numbers as series over time, each with the range in which it was expected."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np

from merlin_schema.arrays.column import Array
from merlin_schema.history.forecasts import FEWEST_RUNS, expected_ranges, normal_score
from merlin_schema.history.measurements import Measured
from merlin_schema.history.scales import BAD_ONLY_IF_HIGH, SCALES, tolerances
from merlin_schema.history.storage import RecordedRun

_RETIRED_AFTER = timedelta(weeks=1)  # Jobs that run together may date their runs a day apart.


@dataclass(frozen=True, eq=False, repr=False)
class TimeSeries:
    """One number in each run of one command. NaN stands for a run that lacks it.

    Attributes:
        key: What the number is of.
        runs: The runs, in order of time.
        values: The number in each.
        low: The least value that was expected; NaN where it was not judged.
        high: The greatest.
    """

    key: Measured
    runs: Sequence[RecordedRun]
    values: Array
    low: Array
    high: Array

    @property
    def outliers(self) -> Array:
        """Whether the number stood out, in each run."""
        return np.asarray((self.values < self.low) | (self.values > self.high))


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """The last runs of a history, judged.

    Attributes:
        name: Its path or URL.
        runs: The runs of all commands, in order of time.
        series: Their numbers.
        faults: What is wrong with the files that were left out.
        now: When it is looked at.
    """

    name: str
    runs: Sequence[RecordedRun]
    series: Sequence[TimeSeries]
    faults: Sequence[str]
    now: datetime | None = None

    @property
    def is_overdue(self) -> bool:
        """Whether the latest run is over twice as old as its command's longest recent pause."""
        if not (self.now and self.runs):
            return False
        times = [run.run_time for run in self.runs if run.command == self.runs[-1].command]
        pauses = [later - earlier for earlier, later in pairwise(times[-FEWEST_RUNS:])]
        return bool(pauses) and self.now - times[-1] > 2 * max(pauses)

    @property
    def latest(self) -> list[TimeSeries]:
        """The series that were judged in a command's last run, unless that is long past."""
        return [
            series
            for series in self.series
            if self.runs[-1].run_time - series.runs[-1].run_time <= _RETIRED_AFTER
            if not np.isnan(series.values[-1] + series.high[-1])
        ]

    @property
    def standing_out(self) -> list[TimeSeries]:
        """Those of `latest` that are outside their expected range."""
        return [series for series in self.latest if series.outliers[-1]]


def judge_runs(
    name: str,
    runs: Sequence[RecordedRun],
    faults: Sequence[str],
    last: int,
    ignore: Collection[str],
    now: datetime | None = None,
) -> History:
    """Return each command's `last` runs, each judged by those before it.

    `ignore` names what is not judged, as `METRIC`, `RULE`, `METRIC:COLUMN` or `RULE:COLUMN`.
    """
    series, shown = [], []
    for command in sorted({run.command for run in runs}):
        own = [run for run in runs if run.command == command]
        shown += (kept := own[-last:])
        for key, *arrays in _series(own, set(ignore)):
            if np.isfinite(arrays[0][-last:]).any():
                series.append(TimeSeries(key, kept, *(array[-last:] for array in arrays)))
    return History(name, sorted(shown, key=lambda run: run.run_time), series, faults, now)


def _series(
    runs: Sequence[RecordedRun], ignore: set[str]
) -> Iterator[tuple[Measured, Array, Array, Array]]:
    keys = dict.fromkeys(key for run in reversed(runs) for key in run.numbers)
    table = np.array([[run.numbers.get(key, np.nan) for key in keys] for run in runs], float).T
    values, nothing = dict(zip(keys, table, strict=True)), np.full(len(runs), np.nan)
    values |= dict(_losses(values))
    watched = [key for key in values if _is_watched(key, values, ignore)]
    score = normal_score(sum(len(np.unique(values[key])) > 2 for key in watched))
    rows = values.get(Measured("rows"), nothing)
    days = np.array([(run.run_time - runs[0].run_time) / timedelta(days=1) for run in runs])

    def tolerance(key: Measured) -> Array:
        def beside(metric: str) -> Array:
            return values.get(key._replace(metric=metric), nothing)

        # A segment's rows are not recorded, so it counts as small.
        return tolerances(key.metric, beside, np.ones(len(runs)) if key.segment else rows, score)

    ranges, shape = {}, (len(watched), len(runs))
    with np.errstate(all="ignore"):  # Absent and huge values give NaN, which is never an outlier.
        scaled = np.reshape([SCALES[key.metric].forward(values[key]) for key in watched], shape)
        lows, highs = expected_ranges(
            days, scaled, np.reshape([*map(tolerance, watched)], shape), score
        )
        for key, low, high in zip(watched, lows, highs, strict=True):
            low, high = map(SCALES[key.metric].back, (low, high))
            ranges[key] = (
                (abs(low) * 0, high.clip(0)) if key.metric in BAD_ONLY_IF_HIGH else (low, high)
            )
    for key in values:
        low, high = ranges.get(key, (nothing, nothing))
        yield key, values[key], low, high


def _losses(values: dict[Measured, Array]) -> Iterator[tuple[Measured, Array]]:
    """Yield a series of 1 and 0 for each column that a profile lost, or that lost its numbers."""
    for key, nulls in values.items():
        if key.metric != "null_fraction":
            continue
        means = values.get(key._replace(metric="mean"), nulls * np.nan)
        has_rows = values.get(Measured("rows"), 0) > 0
        for metric, figures, can_tell in (
            ("present", nulls, has_rows),
            ("numeric", means, nulls < 1),
        ):
            has = ~np.isnan(figures)
            series = np.where(can_tell & np.maximum.accumulate(has), has, np.nan)
            if (series == 0).any():
                yield key._replace(metric=metric), series


def _is_watched(key: Measured, values: dict[Measured, Array], ignore: set[str]) -> bool:
    names = {key.metric, key.rule}
    if key.metric not in SCALES or ignore & {*names, *(f"{name}:{key.column}" for name in names)}:
        return False
    if key.metric == "findings":  # A count of rows or a distance says more than "it failed".
        failing = values.get(key._replace(metric="failing_rows"), np.zeros(1))
        return not (np.any(failing > 0) or key._replace(metric="distance") in values)
    return key.rule != "drift.rows"
