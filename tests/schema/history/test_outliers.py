from datetime import timedelta

import numpy as np
import pytest

from merlin_schema.history.measurements import Measured
from merlin_schema.history.series import judge_runs
from merlin_schema.history.storage import RecordedRun
from tests.schema.history.simulation import (
    FAULTS,
    START,
    VOLUMES,
    history_of,
    night,
    numbers_of,
    outlier_days,
)

ROWS = Measured("rows")


def rows_of(counts, **options):
    return history_of([{ROWS: float(count)} for count in counts], **options)


@pytest.mark.parametrize("volume", VOLUMES)
@pytest.mark.parametrize("first", range(0, 7, 3))
def test_rhythm_and_growth_raise_nothing_from_any_first_day(volume, first):
    noise = np.random.default_rng(first).lognormal(0, 0.02, 70)
    counts = [10**6 * VOLUMES[volume](first + day) * noise[day] for day in range(70)]
    assert outlier_days(rows_of(counts)) == []
    assert outlier_days(rows_of([*counts[:-1], counts[-1] * 0.7])) == [69]


def test_a_weekend_volume_on_a_weekday_stands_out():
    week = [1000_000] * 5 + [300_000] * 2
    assert outlier_days(rows_of([*week * 3, 1000_000, 300_000])) == [22]


def test_many_noisy_and_wandering_columns_raise_nothing():
    rng = np.random.default_rng(0)
    means = np.hstack([rng.normal(size=(60, 300)), rng.normal(size=(60, 100)).cumsum(axis=0)])
    figures = {ROWS: 1e6} | {Measured("std", str(at)): 1.0 for at in range(400)}
    nights = [figures | {Measured("mean", str(at)): v for at, v in enumerate(row)} for row in means]
    nights[-1][Measured("mean", "7")] = 15
    history = history_of(nights)
    assert outlier_days(history) == [59]
    assert [series.key for series in history.standing_out] == [Measured("mean", "7")]


@pytest.mark.slow
@pytest.mark.parametrize("volume", ["weekly", "growing"])
def test_the_profiles_of_a_steady_table_and_of_its_faults(volume):
    rng = np.random.default_rng(0)
    nights = [numbers_of(night(rng, day, volume, 5000)) for day in range(30)]
    assert outlier_days(history_of(nights)) == []
    for name, fault in FAULTS.items():
        assert history_of(
            [*nights, numbers_of(fault(night(rng, 30, volume, 5000)))]
        ).standing_out, name


@pytest.mark.parametrize(
    ("last", "metrics"),
    [
        ({"null_fraction": 0, "mean": 1691, "std": 40_800}, ["mean"]),  # Five prices of 999,999.
        ({"null_fraction": 0}, ["numeric"]),
        ({}, ["present"]),
    ],
)
def test_a_fault_hides_neither_behind_its_own_spread_nor_by_leaving_no_number(last, metrics):
    usual = [{"null_fraction": 0, "mean": 24 + n % 3 / 9, "std": 16 + n % 4 / 9} for n in range(12)]
    nights = [{ROWS: 3000} | {Measured(m, "x"): v for m, v in n.items()} for n in (*usual, last)]
    assert [series.key.metric for series in history_of(nights).standing_out] == metrics
    assert outlier_days(history_of([{ROWS: 3000}] * 12 + nights[:1])) == []


def test_the_expected_rows_do_not_depend_on_those_found():
    ranges = [rows_of([3000] * 9 + [found]).series[0] for found in (0, 1500)]
    assert len({(series.low[-1], series.high[-1]) for series in ranges}) == 1


def test_one_bad_night_hides_no_other_and_a_new_level_is_accepted():
    assert outlier_days(rows_of([9000] * 20 + [0, 9000, 6000, 9000])) == [20, 22]
    assert outlier_days(rows_of([9000] * 30 + [20_000] * 30 + [9000])) == [30, 31, 32, 60]


def test_a_small_change_in_a_constant_is_no_outlier():
    assert outlier_days(rows_of([9000] * 20 + [9100])) == []


def test_a_run_is_judged_after_seven_others():
    assert rows_of([9000] * 6 + [0]).latest == []
    assert len(rows_of([9000] * 7 + [0]).standing_out) == 1


def test_a_rule_stands_out_when_it_gets_worse():
    failing, missing = (
        Measured("failing_rows", "x", "value.max"),
        Measured("findings", "x", "column.missing"),
    )

    def last(key, usual, value, **options):
        return bool(history_of([{key: usual}] * 10 + [{key: value}], **options).standing_out)

    assert [last(failing, 0, 2), last(failing, 0, 90), last(failing, 900, 0)] == [
        False,
        True,
        False,
    ]
    assert last(missing, 0, 1)
    for waiver in "value.max", "value.max:x", "failing_rows":
        assert not last(failing, 0, 90, ignore=[waiver])
    assert last(failing, 0, 90, ignore=["value.max:y"])


def test_a_command_that_no_longer_runs_does_not_decide():
    def run(command, day, rows):
        time = START + timedelta(day)
        return RecordedRun(command, time, time, {ROWS: rows})

    runs = [run("profile", day, 9000 * (day < 9)) for day in range(10)]
    for day, count in (10.5, 1), (16.5, 0):
        assert (
            len(judge_runs("", [*runs, run("validate", day, 1)], [], 90, ()).standing_out) == count
        )


def test_extreme_and_absent_values_are_shown_without_a_fault():
    from merlin_schema.render.history_page import history_page
    from merlin_schema.render.history_text import history_json, history_text

    values = [1.7e308, -1.7e308, np.inf, 5e-324, 0, np.nan, 1] * 3
    keys = [Measured(metric, "x") for metric in ("mean", "std", "iqr", "max_time", "top_fraction")]
    history = history_of([dict.fromkeys(keys, value) for value in values])
    for render in history_page, history_json, history_text:
        shown = render(history)
        assert ("max_time" in shown, "nan" in shown.lower()) == (True, False)
