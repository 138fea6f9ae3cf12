"""Add 7-day counts by user and by item, and each item's price at the time, to 8 million events.

    python -m benchmarks.windows

The events are in no order. Each contender reads Parquet and writes Parquet, and the outputs must be
equal. Only merlin-schema is asked to keep the order of the rows.
"""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import apart, arguments, race, show

EVENTS, FILES, USERS, ITEMS, PRICES, DAYS = 8_000_000, 16, 200_000, 50_000, 1_000_000, 90
COLUMNS = ["id", "user", "item", "time", "user_count_7d", "item_count_7d", "price"]


def generate(root, scale):
    """Return a folder with the events and the prices, and write it if it is not there."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    folder, random = root / f"windows-{scale:g}", np.random.default_rng(0)
    if (folder / "prices.parquet").exists():
        return folder

    def skewed(count, rows):
        return (random.random(rows) ** 2 * count).astype(np.int64)

    def times(seconds):
        return pa.array((1_750_000_000 + seconds) * 10**6, pa.timestamp("us"))

    (folder / "events").mkdir(parents=True, exist_ok=True)
    rows, seconds = int(EVENTS * scale) // FILES, DAYS * 86_400
    for part in range(FILES):
        events = {"id": np.arange(part * rows, (part + 1) * rows), "user": skewed(USERS, rows)}
        events |= {"item": skewed(ITEMS, rows), "time": times(random.integers(0, seconds, rows))}
        pq.write_table(pa.table(events), folder / f"events/part_{part:02}.parquet")
    rows = int(PRICES * scale)
    changes = times(random.choice(seconds, rows, replace=False))
    prices = {"item": skewed(ITEMS, rows), "time": changes, "price": random.random(rows).round(2)}
    pq.write_table(pa.table(prices), folder / "prices.parquet")
    return folder


def by_merlin(folder, out):
    """Run the workflow."""
    from merlin_dag import Workflow, ops
    from merlin_io import Dataset

    counts = [[key] >> ops.Rolling(key, "time", "7d", "count") for key in ("user", "item")]
    priced = COLUMNS[:4] >> ops.JoinAsOf(folder / "prices.parquet", on="time", by="item")
    output = Workflow(priced + counts[0] + counts[1]).transform(Dataset(folder / "events"))
    output.to_parquet(out, mode="overwrite")


def by_polars(folder, out):
    """Sort once by time, as both the windows and the join need."""
    import polars as pl

    def count(key):
        ones = pl.col(key).is_not_null().cast(pl.Int32)
        total = ones.rolling_sum_by("time", "7d", closed="left").over(key)
        return total.fill_null(0).alias(f"{key}_count_7d")

    prices = pl.scan_parquet(folder / "prices.parquet").sort("time")
    events = pl.scan_parquet(folder / "events").sort("time")
    events = events.with_columns(count("user"), count("item"))
    joined = events.join_asof(prices, on="time", by="item", check_sortedness=False)
    joined.sink_parquet(out / "part.parquet", compression="snappy", mkdir=True)


def by_duckdb(folder, out):
    """Run one query."""
    import duckdb

    frame = "RANGE BETWEEN INTERVAL 7 DAYS PRECEDING AND INTERVAL 1 MICROSECOND PRECEDING"
    counts = ", ".join(
        f'count(*) OVER (PARTITION BY "{key}" ORDER BY time {frame})::INTEGER AS {key}_count_7d'
        for key in ("user", "item")
    )
    offline = {"autoinstall_known_extensions": False, "preserve_insertion_order": False}
    out.mkdir(exist_ok=True)
    with duckdb.connect(config=offline) as connection:
        connection.read_parquet(str(folder / "events/*.parquet")).create_view("events")
        connection.read_parquet(str(folder / "prices.parquet")).create_view("prices")
        connection.sql(
            f"SELECT e.*, p.price FROM (SELECT *, {counts} FROM events) e "
            "ASOF LEFT JOIN prices p ON e.item = p.item AND e.time >= p.time"
        ).write_parquet(str(out / "part.parquet"))


def require_equal(outputs):
    """Raise unless the folders hold the same rows."""
    import polars as pl

    first, *others = (
        pl.scan_parquet(out / "*.parquet").select(COLUMNS).sort("id") for out in outputs
    )
    wanted = first.collect()
    assert all(other.collect().equals(wanted) for other in others), "the outputs differ"


def main():
    """Run the benchmark."""
    options = arguments(__doc__, ["windows"], rounds=2)
    folder = apart(generate, options.data, options.scale)
    contenders = {"merlin-schema": by_merlin, "Polars": by_polars, "DuckDB": by_duckdb}
    with tempfile.TemporaryDirectory() as scratch:
        outputs = {name: Path(scratch, name) for name in contenders}
        runs = {name: partial(run, folder, outputs[name]) for name, run in contenders.items()}
        timings = race(runs, options.rounds)
        apart(require_equal, list(outputs.values()))
    fastest = min(("Polars", "DuckDB"), key=lambda name: timings[name].seconds)
    show(f"{int(EVENTS * options.scale):,} events", timings, against=fastest)


if __name__ == "__main__":
    main()
