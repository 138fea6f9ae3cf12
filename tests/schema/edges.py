"""One-column tables at the edges of every dtype and shape, and random schemas for that column."""

import contextlib
import datetime as dt
from decimal import Decimal
from math import inf, nan

import numpy as np
import pyarrow as pa

from merlin_schema import ColumnSchema, Schema, check, lint

DAY, NEW_YEAR = dt.date(2024, 1, 1), dt.datetime(2024, 1, 1)
_TYPED = [
    ([0, 1], "int8"),
    ([], "int8"),
    ([1, None], "int32"),
    ([-1, 70_000], "int32"),
    ([1, 1], "int64"),
    ([2**24 + 1], "int64"),
    ([-(2**63), 2**63 - 1], "int64"),
    ([2**64 - 1], "uint64"),
    ([False, True, None], "bool"),
    ([0.1], "float32"),
    ([inf], "float32"),
    ([0.5, nan], "float64"),
    ([-inf, 1e300], "float64"),
    ([0.1, 1.00000001], "float64"),
    (["a"], "string"),
    (["1", "1"], "string"),
    (["0.5", "200", None], "string"),
    (["a", "b"], "string"),
    ([" 1"], "string"),
    (["nan", "0.5"], "string"),
    (["inf", "1e39"], "string"),
    (["x" * 300], "string"),
    ([b"a"], "binary"),
    ([b"\xff"], "binary"),
    ([None], "null"),
    ([Decimal("0.123"), Decimal(1)], pa.decimal128(8, 3)),
    ([Decimal(99_999_999)], pa.decimal128(8, 0)),
    ([DAY], "date32"),
    ([2**30], "date32"),
    ([NEW_YEAR, dt.datetime(9999, 1, 1)], "timestamp[s]"),
    ([1_704_067_200 * 10**9 - 1, 1_804_067_200 * 10**9 + 1], "timestamp[ns]"),
    ([dt.datetime(2023, 12, 31, 23, 30)], pa.timestamp("ms", "+01:00")),
    ([NEW_YEAR], pa.timestamp("us", "UTC")),
    ([86_400 * 10**9 - 1], "time64[ns]"),
    ([-5], "duration[ns]"),
    ([2**60], "duration[s]"),
    ([[("k", 1)]], pa.map_(pa.string(), pa.int8())),
]
_NESTED = [
    [[1]],
    [[1, 2], []],
    [[0, None], None],
    [[0, 1, 1, 0]],
    [[[0, 1], [1, 0]]],
    [[]],
    [["a"]],
    [{"f": 1}],
    [{"f": None, "g": "a"}, None],
    [[{"f": 5}]],
    [{"g": "a"}],
    np.array([0.5], np.float16),
]
TABLES = [
    pa.table({"a": array})
    for array in (*(pa.array(*typed) for typed in _TYPED), *map(pa.array, _NESTED))
]

_FIELD = ColumnSchema("f", dtype="int8", dims=(None,))
_LISTS = [(), (None,), (1,), (4,), ((0, 2),), (2, 2), (None, None), (2, (1, 2))]
_FLAGS = "open_width allow_flat float32_bounds unique optional deprecated allow_nan allow_infinity"
CHOICES = {
    "dtype": [
        *(None, "bool", "int8", "uint8", "int32", "int64", "uint64", "float16", "float32"),
        *("float64", "string", "binary", "decimal(8, 2)", "decimal(9, 3)", "date", "struct"),
        *("timestamp[s]", "timestamp[ns]", "timestamp[s, UTC]", "timestamp[us, +01:00]"),
        *("time[s]", "time[ns]", "duration[s]", "duration[ns]"),
    ],
    "dims": [None, *((None, *lists) for lists in _LISTS)],
    "min": [None, 0, 1, 0.1, -inf, DAY, NEW_YEAR.replace(tzinfo=dt.UTC), dt.timedelta(0)],
    "max": [None, 1, 0.1, 200, 2**24, inf, DAY, dt.datetime(2025, 1, 1), dt.time(12)],
    "allowed_values": [None, [], [0, 1], [0.1, 1], ["a"], ["a", "1"], [b"a"], [True], [NEW_YEAR]],
    "pattern": [None, "a"],
    "parses_as": [None, "int64", "float32"],
    "fields": [(), [_FIELD], [_FIELD.with_facts(nullable=False, max=1)]],
    **dict.fromkeys((*_FLAGS.split(), "allow_null_elements"), (True, False)),
    **dict.fromkeys(("min_allowed_fraction", "min_non_null_fraction"), (0, 0.5, 1)),
    **dict.fromkeys(("min_string_length", "min_distinct", "min_non_null_count"), (None, 0, 2)),
    **dict.fromkeys(("max_string_length", "max_distinct"), (None, 1)),
}
_WEIGHTED = [*CHOICES, "dtype", "dtype", "dims", "min", "max", "allowed_values"]


def edited(rng, facts, count):
    """Return other facts, with a schema of the column that has them."""
    while True:
        changed = facts | {fact: rng.choice(CHOICES[fact]) for fact in rng.sample(_WEIGHTED, count)}
        with contextlib.suppress(TypeError, ValueError):
            return changed, Schema([ColumnSchema("a", **changed)])


def some_schema(rng):
    """Return facts that lint passes, with their schema."""
    while True:
        plain = {"dtype": rng.choice(CHOICES["dtype"]), "dims": (None,)}
        facts, schema = edited(rng, plain, rng.randint(0, 6))
        if lint(schema).ok:
            return facts, schema


def meets(table, schema):
    report = check(table, schema)
    return report.ok and all(warning.rule != "column.undeclared" for warning in report.warnings)
