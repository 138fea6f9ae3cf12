"""Seeded nights of made-up tables. Run it to measure: python -m tests.schema.history.simulation."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa

from merlin_schema import profile
from merlin_schema.history.measurements import of_profile
from merlin_schema.history.series import judge_runs
from merlin_schema.history.storage import RecordedRun

START = datetime(2026, 1, 5, tzinfo=UTC)  # A Monday, at midnight.
# A table's size on each day, as a factor.
VOLUMES = {
    "steady": lambda day: 1,
    "weekly": lambda day: (1, 1.05, 1, 1.1, 1.3, 0.45, 0.3)[day % 7],
    "growing": lambda day: 1 + day / 10,
    "growing and weekly": lambda day: 1.02**day * (1, 1, 1, 1, 1, 2.5, 2)[day % 7],
}
FAULTS = {
    "half of the rows": lambda t: {name: values[: len(values) // 2] for name, values in t.items()},
    "rows twice": lambda t: {name: np.ma.concatenate([values] * 2) for name, values in t.items()},
    "prices up by half": lambda t: t | {"price": t["price"] * 1.5},
    "a tenth null": lambda t: t | {"price": np.ma.array(t["price"], mask=t["user"] % 10 == 0)},
    "no clicks": lambda t: t | {"clicked": t["clicked"] & False},
    "one country": lambda t: t | {"country": t["country"] * 0},
}


def night(rng, day, volume, rows):
    """Beside sampling, each night has noise of its own, and weekends differ."""
    count, weekend = rng.poisson(rows * VOLUMES[volume](day) * rng.lognormal(0, 0.03)), day % 7 > 4
    shift = 0.2 * (weekend and "weekly" in volume)
    return {
        "price": rng.lognormal(3 + shift + rng.normal(0, 0.01), 0.6, count),
        "spend": rng.pareto(1.2, count),
        "score": rng.normal(rng.normal(0, 0.05), 1, count),
        "clicked": rng.random(count) < 0.03 * (1 + shift),
        "rare": rng.random(count) < 0.0002,
        "country": rng.geometric(0.3, count),
        "user": rng.integers(10**5, size=count),
        "age": np.ma.array(rng.poisson(35, count), mask=rng.random(count) < 0.1 + shift / 4),
    }


def numbers_of(table):
    arrays = {n: pa.array(np.ma.getdata(v), mask=np.ma.getmaskarray(v)) for n, v in table.items()}
    return of_profile(profile(arrays))


def history_of(nights, ignore=(), command="profile"):
    """Runs start within an hour of midnight, on either side."""
    minutes = np.random.default_rng(0).uniform(-60, 60, len(nights))
    times = (START + timedelta(day, minutes=late) for day, late in enumerate(minutes))
    runs = [
        RecordedRun(command, time, time, numbers)
        for time, numbers in zip(times, nights, strict=True)
    ]
    return judge_runs("history", runs, [], len(runs), ignore)


def outlier_days(history):
    return sorted({int(day) for series in history.series for day in series.outliers.nonzero()[0]})


def measure(seeds=5, days=90, rows=5000):
    print("volume: false alarms / runs; then for each fault, caught / tried")
    for volume in VOLUMES:
        alarms, caught = 0, dict.fromkeys(FAULTS, 0)
        for seed in range(seeds):
            rng = np.random.default_rng([seed, len(volume)])
            nights = [numbers_of(night(rng, day, volume, rows)) for day in range(days)]
            alarms += len(outlier_days(history_of(nights)))
            for name, fault in FAULTS.items():
                for day in 28 + seed, 42 + seed:
                    spoilt = numbers_of(fault(night(rng, day, volume, rows)))
                    caught[name] += bool(history_of([*nights[:day], spoilt]).standing_out)
        print(f"{volume}: {alarms} / {seeds * (days - 7)};", caught, "/", 2 * seeds)


if __name__ == "__main__":
    measure()
