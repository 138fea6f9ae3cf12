"""Time row rules, table rules and a foreign key beside peers: `python -m benchmarks.rules`.

Each contender returns the failing rows of each rule. The contract also has the types of all 40
columns, so the peers run twice: with all of it, and with just the 15 columns that the rules name.
"""

from argparse import Namespace
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.contracts import CONTRACTS
from benchmarks.harness import arguments, once, race, show, table_folder

# Each fails in a few rows, and the ranges of a row group seldom settle it.
ROW_RULES = {
    "sum": ("I0 + I1 <= 8000", None),
    "ratio": ("I2 <= I3 * 100 + 5000", None),
    "either": ("I4 < 500 OR I5 < 500", None),
    "ids": ("C4 + C10 + C3 > 0", None),
    "clicked": ("I6 - I7 < 3000", "label = 1"),
}
EVERY = [feature.name for feature in CONTRACTS["clicks"]]
NAMED = ["label", *(f"I{i}" for i in range(9)), "C0", "C3", "C4", "C5", "C10"]


def by_merlin(folder: str, items: str) -> dict[str, int]:
    """Check the folder."""
    from merlin_io import Dataset
    from merlin_schema import ColumnSchema, ForeignKey, Rule, Schema

    schema = Schema(
        [ColumnSchema(f.name, dtype=f.dtype, dims=(None,)) for f in CONTRACTS["clicks"]],
        rules=[
            *(Rule(name, each_row=row, where=where) for name, (row, where) in ROW_RULES.items()),
            Rule("rate", table="avg(label) BETWEEN 0.01 AND 0.08", group_by="C0"),
            Rule("mean", table="avg(I8) BETWEEN 10 AND 40"),
        ],
        foreign_keys=[ForeignKey("C5", "items", "id")],
    )
    report = Dataset(folder).check(schema, tables={"items": items})
    assert not report.unchecked, report
    return {finding.rule.partition(".")[2]: finding.rows for finding in report.errors}


def _in_polars(items: str) -> dict[str, Any]:
    import polars as pl
    from polars import col

    ids = pl.read_parquet(f"{items}/*.parquet")["id"]
    rules = {
        "sum": col("I0") + col("I1") <= 8000,
        "ratio": col("I2") <= col("I3") * 100 + 5000,
        "either": (col("I4") < 500) | (col("I5") < 500),
        "ids": col("C4") + col("C10") + col("C3") > 0,
        "clicked": (col("I6") - col("I7") < 3000) | col("label").ne_missing(1),
        "rate": col("label").mean().over("C0").is_between(0.01, 0.08),
        "mean": col("I8").mean().is_between(10, 40),
        "reference": col("C5").is_in(ids.implode()),
    }
    return {name: rule.fill_null(True) for name, rule in rules.items()}


def by_dataframely(folder: str, items: str, columns: list[str] = EVERY) -> dict[str, int]:
    """Filter with a dataframely schema, and count its failures."""
    import dataframely as dy
    import polars as pl

    def rule(condition: Any) -> Any:
        return dy.rule()(lambda cls: condition)

    named = (f for f in CONTRACTS["clicks"] if f.name in columns)
    members = {f.name: getattr(dy, f.dtype.title())(nullable=True) for f in named}
    members |= {name: rule(condition) for name, condition in _in_polars(items).items()}
    schema = type("Contract", (dy.Schema,), members)
    return dict(schema.filter(pl.scan_parquet(f"{folder}/*.parquet"))[1].counts())


def by_pandera(folder: str, items: str, columns: list[str] = EVERY) -> dict[str, int]:
    """Validate lazily with pandera's Polars backend, and count its failure cases."""
    import pandera.polars as pa
    import polars as pl
    from pandera.errors import SchemaErrors

    def check(name: str, condition: Any) -> pa.Check:
        return pa.Check(lambda data: data.lazyframe.select(condition), name=name)

    named = (f for f in CONTRACTS["clicks"] if f.name in columns)
    members = {f.name: pa.Column(getattr(pl, f.dtype.title()), nullable=True) for f in named}
    schema = pa.DataFrameSchema(members, [check(*pair) for pair in _in_polars(items).items()])
    try:
        schema.validate(pl.read_parquet(f"{folder}/*.parquet", columns=columns), lazy=True)
    except SchemaErrors as errors:
        return dict(Counter(errors.failure_cases["check"]))
    return {}


def peers(options: Namespace) -> None:
    """Time each validator, and see that all count the same failures."""
    folders = _folders(options)
    ways = {"merlin-schema": by_merlin, "dataframely": by_dataframely, "pandera": by_pandera}
    runs = {name: partial(way, *folders) for name, way in ways.items()}
    runs |= {f"{peer}, named columns only": partial(runs[peer], NAMED) for peer in list(ways)[1:]}
    timings = race(runs, options.rounds)
    for timing in timings.values():
        assert timing.result == timings["merlin-schema"].result, timings
    show("rules on clicks", timings, against="dataframely")
    print("\nFailing rows:", timings["merlin-schema"].result)


def growth(options: Namespace) -> None:
    """Measure time and peak memory at ten times the rows."""
    clicks, items = _folders(options)
    folders = {"1x": clicks, "10x": table_folder("repeated", Path(clicks), 10)}
    timings = {size: once(partial(by_merlin, folder, items)) for size, folder in folders.items()}
    assert timings["10x"].result == {rule: 10 * n for rule, n in timings["1x"].result.items()}
    show("rows of clicks", timings, against="1x")


def _folders(options: Namespace) -> tuple[str, str]:
    clicks = table_folder("generated", options.data, "clicks", options.scale)
    return clicks, table_folder("items", options.data)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (peers, growth)}
    chosen = arguments(__doc__, list(parts), rounds=5)
    for part in chosen.only:
        parts[part](chosen)
