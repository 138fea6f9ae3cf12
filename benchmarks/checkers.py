"""Each contender's check. All return the failing rows of each column that has any.

Libraries are imported on use, so that a contender's process holds only its own.
"""

from collections import Counter
from pathlib import Path

from benchmarks.contracts import CONTRACTS, Feature


def by_merlin(folder: str, name: str, scan: bool = False) -> dict[str, int]:
    """Load the schema and check the folder."""
    from merlin_io import Dataset
    from merlin_schema import load

    report = Dataset(folder).check(load(f"{folder}/schema.pbtxt"), scan=scan)
    assert not report.unchecked, report
    counts: Counter[str] = Counter()
    for finding in report.errors:
        counts[finding.column] += finding.rows
    return dict(counts)


def by_polars(folder: str, name: str) -> dict[str, int]:
    """Run one hand-written streaming query."""
    from benchmarks.by_polars import faults

    return faults(folder, name)


def by_dataframely(folder: str, name: str) -> dict[str, int]:
    """Filter with a dataframely schema, and count its failures."""
    import dataframely as dy
    import polars as pl

    def column(feature: Feature) -> dy.Column:
        if feature.allowed:
            allowed = feature.allowed
            return dy.String(nullable=feature.nullable, check=lambda value: value.is_in(allowed))
        low, high = feature.bounds or (None, None)
        values = getattr(dy, feature.dtype.title())(min=low, max=high, nullable=feature.nullable)
        if not feature.lengths:
            return values
        shortest, longest = feature.lengths
        return dy.List(values, min_length=shortest, max_length=longest, nullable=feature.nullable)

    schema = type("Contract", (dy.Schema,), {f.name: column(f) for f in CONTRACTS[name]})
    counts: Counter[str] = Counter()
    failures = schema.filter(pl.scan_parquet(f"{folder}/*.parquet"))[1]
    for rule, count in failures.counts().items():
        counts[rule.partition("|")[0]] += count
    return dict(counts)


def by_pandera(folder: str, name: str) -> dict[str, int]:
    """Validate lazily with pandera's Polars backend, and count its failure cases."""
    import pandera.polars as pa
    import polars as pl
    from pandera.errors import SchemaErrors

    from benchmarks.by_polars import wrong

    def column(feature: Feature) -> pa.Column:
        dtype = getattr(pl, feature.dtype.title())
        if feature.lengths:
            check = pa.Check(lambda data: data.lazyframe.select(~wrong(feature)))
            return pa.Column(pl.List(dtype), check, nullable=feature.nullable)
        check = (
            pa.Check.isin(feature.allowed) if feature.allowed else pa.Check.between(*feature.bounds)
        )
        return pa.Column(dtype, check, nullable=feature.nullable)

    schema = pa.DataFrameSchema({feature.name: column(feature) for feature in CONTRACTS[name]})
    try:
        schema.validate(pl.read_parquet(f"{folder}/*.parquet"), lazy=True)
    except SchemaErrors as errors:
        return dict(Counter(errors.failure_cases["column"]))
    return {}


def by_duckdb(folder: str, name: str) -> dict[str, int]:
    """Run one hand-written SQL query."""
    import duckdb

    def wrong(feature: Feature) -> str:
        column, (low, high) = feature.name, feature.bounds or (None, None)
        if feature.allowed:
            return f"{column} NOT IN {feature.allowed}"
        if not feature.lengths:
            return f"{column} NOT BETWEEN {low} AND {high}"
        shortest, longest = feature.lengths
        outside = f"list_min({column}) < {low} OR list_max({column}) > {high}"
        return f"{outside} OR len({column}) NOT BETWEEN {shortest} AND {longest}"

    features = CONTRACTS[name]
    counts = ", ".join(f"count_if(coalesce({wrong(f)}, {not f.nullable}))" for f in features)
    with duckdb.connect() as connection:
        query = f"SELECT {counts} FROM read_parquet(?)"
        row = connection.execute(query, [f"{folder}/*.parquet"]).fetchall()[0]
    return {feature.name: count for feature, count in zip(features, row, strict=True) if count}


def decode(folder: str, name: str = "") -> None:
    """Decode every file with PyArrow on all cores, and test nothing."""
    import pyarrow.parquet as pq

    for path in Path(folder).glob("*.parquet"):
        pq.ParquetFile(path).read()
