"""The check as someone would write it by hand in Polars. It also runs as a script."""

import sys

import polars as pl

from benchmarks.contracts import CONTRACTS, Feature


def wrong(feature: Feature) -> pl.Expr:
    """Return whether a row's value, which is not null, breaks a rule."""
    column = pl.col(feature.name)
    if feature.allowed:
        return ~column.is_in(feature.allowed)
    low, high = feature.bounds or (None, None)
    if feature.lengths:
        outside = (column.list.min() < low) | (column.list.max() > high)
        return outside | ~column.list.len().is_between(*feature.lengths)
    return ~column.is_between(low, high)


def faults(folder: str, name: str) -> dict[str, int]:
    """Return the failing rows of each column that has any."""
    counts = [wrong(f).fill_null(not f.nullable).sum().alias(f.name) for f in CONTRACTS[name]]
    frame = pl.scan_parquet(f"{folder}/*.parquet").select(counts).collect(engine="streaming")
    return {column: count for column, count in frame.row(0, named=True).items() if count}


if __name__ == "__main__":
    print(faults(*sys.argv[1:]))
