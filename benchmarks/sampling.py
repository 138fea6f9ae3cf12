"""Time `sample` beside dataframely's: `python -m benchmarks.sampling`."""

from functools import partial
from typing import Any

from benchmarks.contracts import CONTRACTS, Feature
from benchmarks.harness import arguments, race, show

_ROWS = {"clicks": 500_000, "sessions": 100_000, "keys": 100_000}
_SKU = r"[A-Z]{3}-[0-9]{6}"


def _ours(name: str, rows: int) -> int:
    from benchmarks.tables import schema_of
    from merlin_schema import ColumnSchema, Schema, sample

    if name != "keys":
        return len(sample(schema_of(name), rows))
    columns = [
        ColumnSchema("user", dtype="int32", min=0, max=9_999, nullable=False),
        ColumnSchema("item", dtype="int32", min=0, max=999, nullable=False),
        ColumnSchema("sku", dtype="string", pattern=_SKU, unique=True, nullable=False),
    ]
    return len(sample(Schema(columns, unique_keys=[["user", "item"]]), rows))


def _dataframely(name: str, rows: int) -> int:
    import dataframely as dy

    def column(feature: Feature) -> Any:
        if feature.allowed:
            return dy.Enum(feature.allowed, nullable=feature.nullable)
        low, high = feature.bounds or (None, None)
        values = getattr(dy, feature.dtype.title())(min=low, max=high, nullable=feature.nullable)
        if not feature.lengths:
            return values
        shortest, longest = feature.lengths
        return dy.List(values, min_length=shortest, max_length=longest, nullable=feature.nullable)

    if name == "keys":
        columns = {
            "user": dy.Int32(min=0, max=9_999, primary_key=True),
            "item": dy.Int32(min=0, max=999, primary_key=True),
            "sku": dy.String(regex=_SKU, unique=True),
        }
    else:
        columns = {feature.name: column(feature) for feature in CONTRACTS[name]}
    schema: Any = type("Contract", (dy.Schema,), columns)
    return len(schema.sample(rows, generator=dy.random.Generator(0)))


if __name__ == "__main__":
    options = arguments(__doc__, list(_ROWS))
    for table in options.only:
        count = int(_ROWS[table] * options.scale)
        contenders = {
            "`sample`": partial(_ours, table, count),
            "dataframely": partial(_dataframely, table, count),
        }
        timings = race(contenders, options.rounds)
        assert {timing.result for timing in timings.values()} == {count}
        show(f"{count:,} rows of {table}", timings, against="dataframely")
