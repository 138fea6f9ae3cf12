import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa

NAN, INF = float("nan"), float("inf")
NOON = datetime.datetime(2024, 3, 1, 12, tzinfo=datetime.UTC)
HUGE = Decimal(10**30)

EVERY_TYPE = pa.table(
    {
        "bool": [True, None, False, True],
        "int8": pa.array([127, -128, None, 127], pa.int8()),
        "int64": [2**63 - 1, -(2**63), None, 2**63 - 1],
        "uint64": pa.array([2**64 - 1, 2**64 - 2, None, 2**64 - 1], pa.uint64()),
        "float16": pa.array(np.array([0.5, -2, 0, 0.5], np.float16), mask=np.arange(4) == 2),
        "float64": [1e308, -1e308, None, 1e308],
        "decimal": [Decimal("0.10"), Decimal("-9.99"), None, Decimal("0.10")],
        "wide decimal": pa.array([HUGE, -HUGE, None, HUGE], pa.decimal256(50, 2)),
        "date": [NOON.date(), datetime.date.min, None, NOON.date()],
        "time": [datetime.time(1), datetime.time.max, None, datetime.time(1)],
        "timestamp": pa.array(
            [NOON, NOON.replace(year=1960), None, NOON], pa.timestamp("ns", "UTC")
        ),
        "duration": [datetime.timedelta(1), datetime.timedelta(-3), None, datetime.timedelta(1)],
        "string": ["né", "", None, "né"],
        "view": pa.array(["a", "b", None, "a"], pa.string_view()),
        "dictionary": pa.DictionaryArray.from_arrays([0, 1, 2, 3], ["a", "b", None, "a", "unused"]),
        "binary": [b"\xff", b"\x00", None, b"\xff"],
    }
)
NESTED = pa.table(
    {
        "odd": [NAN, INF, -INF, -0.0],
        "lists": [[[1, None], None, []], None, [], [[2, 2, 2]]],
        "structs": [[{"id": 1, "tags": ["x"]}, None], None, [{"id": None, "tags": []}], []],
        "map": pa.array([[("k", 1)], None, [], [("k", 2)]], pa.map_(pa.string(), pa.int8())),
        "nothing": pa.nulls(4),
        "opaque": pa.array([(1, 2, 3), None, None, None], pa.month_day_nano_interval()),
    }
)


def many_values(rows=1100):
    """A table whose columns have too many values to list."""
    steps = np.arange(rows)
    return pa.table(
        {
            "id": steps,
            "price": [Decimal(f"{step}e-2") for step in steps],
            "name": ["top" if step < 50 else f"n{step}" for step in steps],
        }
    )
