"""Data and operators for the tests of devices. Nothing here imports pandas or Dask."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa

from merlin_dag import ops

ROWS = 40_000
FEW_BYTES = ROWS // 2  # Less than one mask of the rows takes.
SCALARS, LISTS = ["small", "large", "float"], ["fixed", "ragged"]
NUMBERS = SCALARS + LISTS
AGGREGATES = "list first last count nunique sum mean median std var min max".split()  # noqa: SIM905
EXTERNAL = {"small": [1, 2, 2, 7], "v": [4, 5, 6, 7], "w": np.arange(8.0).reshape(4, 2)}

VERSIONS = {"float": [0.25, 0.25, 7], "small": [1, 6, 0], "n": [4, 5, 6]}
NODES = {
    "AddMetadata": NUMBERS >> ops.AddMetadata(tags=["a"]) >> ops.Rename(postfix="_"),
    "Bucketize": ["small", "large", *LISTS] >> ops.Bucketize([0.5, 20, 2**62 + 10]),
    "Categorify": NUMBERS >> ops.Categorify(max_size=20, num_buckets=3),
    "Categorify combo": [["small", "float"]] >> ops.Categorify(encode_type="combo", max_size=20),
    "Clip": NUMBERS >> ops.Clip(1, 40),
    "ColumnSimilarity": (["small", "large"] >> ops.HashBucket(6))[[["small", "large"]]]
    >> ops.ColumnSimilarity(np.arange(18).reshape(6, 3) % 4),
    "Decategorify": ["small"] >> ops.Decategorify({"small": pa.table({"v": np.arange(50.0)})}),
    "Derive": NUMBERS
    >> ops.Derive(large="large % 7 + 1", y="CASE WHEN small > 3 THEN float ELSE 0 END"),
    "DifferenceLag": ["large", "float"] >> ops.DifferenceLag("small", [1, -1]) >> ops.FillMissing(),
    "JoinAsOf": ["small"] >> ops.JoinAsOf(VERSIONS, "small", "float", 3) >> ops.FillMissing(),
    "Lag": ["float", "large"] >> ops.Lag("large", "small", [1, 2]) >> ops.FillMissing(),
    "Rolling": ["small", "float"]
    >> ops.Rolling("large", "small", [3, "4s"], ["count", "sum", "std", "min", "last"], unit="s")
    >> ops.FillMissing(),
    "DropLowCardinality": NUMBERS >> ops.DropLowCardinality(),
    "Dropna": NUMBERS >> ops.Dropna(),
    "FillMedian": NUMBERS >> ops.FillMedian(),
    "FillMissing": NUMBERS >> ops.FillMissing(3, add_binary_cols=True),
    "Filter": NUMBERS >> ops.Filter("small > 5 AND NOT float < 0.2"),
    "Groupby": SCALARS >> ops.Groupby("small", "float", AGGREGATES[:5] + AGGREGATES[6:]),
    "Groupby falling": NUMBERS
    >> ops.Groupby(["small"], ["float", "large"], {"float": "sum", "large": "list"}, "_", False),
    "HashBucket": NUMBERS >> ops.HashBucket(1000),
    "HashedCross": SCALARS >> ops.HashedCross(1000),
    "JoinExternal": NUMBERS >> ops.JoinExternal(EXTERNAL, "small", "inner"),
    "JoinExternal left": NUMBERS
    >> ops.JoinExternal(EXTERNAL, "small", columns_ext="v")
    >> ops.FillMissing(),
    "JoinGroupby": ["small", "large"]
    >> ops.JoinGroupby("float", ["count", "sum", "max"])
    >> ops.FillMissing(),
    "ListSlice": LISTS >> ops.ListSlice(1, -1),
    "ListSlice left": LISTS >> ops.ListSlice(-5, pad=True, pad_side="left"),
    "ListSlice padded": LISTS >> ops.ListSlice(-5, pad=True, pad_value=7),
    "LogOp": NUMBERS >> ops.LogOp(),
    "Normalize": NUMBERS >> ops.Normalize(),
    "NormalizeMinMax": NUMBERS >> ops.NormalizeMinMax("float32"),
    "ReduceDtypeSize": NUMBERS >> ops.ReduceDtypeSize(),
    "TargetEncoding": ["small", "large"] >> ops.TargetEncoding("float") >> ops.Normalize(),
    "Validate": NUMBERS >> ops.Validate(),
    "ValueCount": NUMBERS >> ops.ValueCount(),
}


def many_rows(xp, rows=ROWS):
    """Return a dict of arrays with few distinct values, so that their statistics are small."""
    rng = np.random.default_rng(0)
    lengths = rng.integers(0, 4, rows)
    arrays = {
        "small": rng.integers(0, 12, rows).astype(np.int8),
        "large": 2**62 + rng.integers(0, 20, rows),
        "float": rng.choice(np.array([np.nan, -0.0, 0.0, 0.25, 1.5, 7], np.float32), rows),
        "fixed": rng.integers(0, 9, (rows, 2)) / 4,
        "ragged__values": rng.integers(0, 20, lengths.sum()).astype(np.int32),
        "ragged__offsets": np.concatenate([[0], lengths.cumsum()]),
    }
    return {name: xp.asarray(array) for name, array in arrays.items()}


def plain_table(rows):
    """Return a table of many types, with nulls at every level."""
    rng = np.random.default_rng(1)

    def drawn(kind, *pool):
        return pa.array([[*pool, None][i] for i in rng.integers(len(pool) + 1, size=rows)], kind)

    at = [datetime.datetime(2020, 1, day, tzinfo=datetime.UTC) for day in (1, 5)]
    return pa.table(
        {
            "row": np.arange(rows),
            "small": drawn(pa.int8(), 0, 1, 2, 7, 11),
            "large": drawn(pa.uint64(), 0, 3, 2**63 + 1, 2**64 - 1),
            "float": drawn(pa.float32(), np.nan, -0.0, 0.0, 0.25, 1.5, np.inf),
            "flag": drawn(pa.bool_(), True, False),
            "at": drawn(pa.timestamp("ms", "UTC"), *at),
            "text": drawn(pa.string(), "a", "bb", ""),
            "price": drawn(pa.decimal128(5, 2), Decimal("1.50"), Decimal("-3.00")),
            "fixed": drawn(pa.list_(pa.float64()), [0.5, 2.0], [None, 1.0]),
            "ragged": drawn(pa.list_(pa.int32()), [], [3], [4, None, 4], [1, 2, 3, 9]),
            "nested": drawn(pa.list_(pa.list_(pa.int16())), [], [[1, 2], None], [[], [None, 5]]),
            "words": drawn(pa.list_(pa.string()), [], ["x", None], ["y"]),
            "pair": drawn(pa.struct({"a": pa.int8()}), {"a": 1}, {"a": None}),
        }
    )


def on_device(cupy, table):
    """Return a dict in which one CuPy array takes the other columns, nulls and all, with it."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    return columns | {"row": cupy.asarray(np.arange(len(table)))}


def assert_same_rows(found, wanted, close=False):
    """`close` is for the logarithm and the sums of floats, whose last bits differ on a GPU."""
    assert found.schema == wanted.schema
    for name in wanted.column_names:
        one, other = found[name].to_pylist(), wanted[name].to_pylist()
        assert _shown(one, close) == _shown(other, close), name


def _shown(value, close):
    if isinstance(value, list):
        return [_shown(item, close) for item in value]
    if isinstance(value, float):
        return f"{value + 0.0:.3e}" if close else repr(value + 0.0)
    return value
