"""Time profiles beside Polars: `python -m benchmarks.profiling`."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from benchmarks import checkers
from benchmarks.contracts import CONTRACTS, ROWS
from benchmarks.harness import arguments, race, show, table_folder

_OURS = "`Dataset.profile()`"
_SHARES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


def clicks(options: Namespace) -> None:
    """Time the profile of clicks, reading included, beside like statistics from Polars."""
    folder = table_folder("generated", options.data, "clicks", options.scale)
    contenders = {
        _OURS: partial(_by_merlin, folder),
        "Polars, with exact quantiles and counts": partial(_by_polars, folder),
        "bare decode": partial(checkers.decode, folder),
    }
    timings = race(contenders, options.rounds)
    ours, theirs, _ = (timing.result for timing in timings.values())
    assert ours == theirs
    show("profile of clicks", timings, against="bare decode")
    millions = ROWS["clicks"] * options.scale / 1e6
    print(f"\n{timings[_OURS].seconds / millions:.3f} seconds for each million rows")


def memory(options: Namespace) -> None:
    """Show that the peak memory does not follow the number of rows."""
    folder = table_folder("generated", options.data, "clicks", options.scale)
    contenders = {
        "clicks": partial(_by_merlin, folder),
        "four times over": partial(_by_merlin, table_folder("repeated", Path(folder), 4)),
    }
    show("profile", race(contenders, 1), against="clicks")


def _by_merlin(folder: str) -> dict[str, tuple[float, ...]]:
    from merlin_io import Dataset

    profile = Dataset(folder).profile()
    for column in profile:  # Asking is part of the work.
        _ = column.distinct, column.frequent(), [*map(column.quantile, _SHARES)]
    return {column.name: (column.nulls, column.min, column.max) for column in profile}


def _by_polars(folder: str) -> dict[str, tuple[float, ...]]:
    """One column at a time, which bounds the memory that exact quantiles need."""
    import polars as pl

    found = {}
    for feature in CONTRACTS["clicks"]:
        values = pl.col(feature.name)
        figures = [
            *(values.null_count(), values.min(), values.max(), values.mean(), values.std()),
            values.approx_n_unique(),
            values.quantile(list(_SHARES)),
            values.value_counts(sort=True).head(10).implode(),
        ]
        query = pl.scan_parquet(f"{folder}/*.parquet")
        named = (figure.alias(str(at)) for at, figure in enumerate(figures))
        found[feature.name] = query.select(named).collect().row(0)[:3]
    return found


if __name__ == "__main__":
    parts = {part.__name__: part for part in (clicks, memory)}
    chosen = arguments(__doc__, list(parts))
    for part in chosen.only:
        parts[part](chosen)
