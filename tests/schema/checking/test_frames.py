import math

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, Schema, check
from tests.oracle import verdicts

SCHEMA = Schema(
    [
        ColumnSchema("id", dtype="int64", max=2**53, nullable=False),
        ColumnSchema("kind", dtype="string", allowed_values=["a", "b"]),
        ColumnSchema("items", dtype="int64", dims=(None, (1, 2)), max=9),
    ]
)
DATA = {"id": [1, None, 2**53 + 1], "kind": ["a", "z", None], "items": [[1], [], [2, 70]]}


def as_arrays(data):
    return {
        "id": np.ma.masked_equal([1, 0, 2**53 + 1], 0),
        "kind": np.array(data["kind"], object),
        "items__values": np.array([1, 2, 70]),
        "items__offsets": np.array([0, 1, 1, 3], np.uint32),
    }


@pytest.mark.parametrize(
    "build",
    [
        dict,
        as_arrays,
        pa.table,
        pa.record_batch,
        lambda data: pa.table(data).to_reader(),
        pl.DataFrame,
        lambda data: pl.DataFrame(data, schema_overrides={"kind": pl.Categorical}),
        lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
        lambda data: pd.DataFrame(data, dtype=object, index=[7, 7, 3]),
        lambda data: pd.DataFrame(data, dtype=object).astype({"id": "Int64", "kind": "category"}),
    ],
)
def test_every_kind_of_table_gives_one_report(build):
    assert verdicts(check(build(DATA), SCHEMA, strict_dtypes=True)) == {
        ("value.null", "id"): (1, [1]),
        ("value.max", "id"): (1, [2]),
        ("value.allowed", "kind"): (1, [1]),
        ("list.length", "items"): (1, [1]),
        ("value.max", "items"): (1, [2]),
    }


@pytest.mark.parametrize(
    ("data", "rule"),
    [
        (pd.DataFrame({"x": [math.nan]}), "value.null"),
        (pd.DataFrame({"x": [[math.nan]]}), "value.nan"),
        (pa.table({"x": [math.nan]}).to_pandas(types_mapper=pd.ArrowDtype), "value.nan"),
        (pl.DataFrame({"x": [math.nan]}), "value.nan"),
        ({"x": np.array([math.nan])}, "value.nan"),
    ],
)
def test_nan_means_null_only_in_a_numpy_backed_pandas_column(data, rule):
    schema = Schema([ColumnSchema("x", nullable=False, allow_nan=False)])
    assert [finding.rule for finding in check(data, schema).errors] == [rule]


def test_an_array_of_several_dimensions_holds_fixed_lists():
    grid = np.arange(12, dtype=">i4").reshape(3, 2, 2)[::-1]
    schema = Schema([ColumnSchema("x", dtype="int32", dims=(None, 2, 2), max=9)])
    assert verdicts(check({"x": grid}, schema, strict_dtypes=True)) == {
        ("value.max", "x"): (1, [0])
    }
    words = {"x": np.array([["a", "b"], ["a", "z"]])}
    schema = Schema([ColumnSchema("x", dims=(None, 2), allowed_values=["a", "b"])])
    assert verdicts(check(words, schema)) == {("value.allowed", "x"): (1, [1])}


def test_mixed_objects_are_a_finding_and_the_check_goes_on():
    frame = pd.DataFrame({"mixed": [1, "a"], "x": [1, 70], "ignored": [object(), 1]})
    schema = Schema([ColumnSchema("mixed", nullable=False), ColumnSchema("x", max=9)])
    assert set(verdicts(check(frame, schema))) == {("column.type", "mixed"), ("value.max", "x")}


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ({"a": [1], "b": [1, 2]}, ValueError, "'b' has 2 rows, but 'a' has 1"),
        ({"a": 1}, TypeError, "'a' holds a single value"),
        ({"a__values": [1, 2], "a__offsets": [0, 3]}, ValueError, "offsets of 'a'"),
        ("data.parquet", TypeError, "for files .* use merlin_io.Dataset"),
    ],
)
def test_what_is_not_a_table_is_refused(data, error, message):
    with pytest.raises(error, match=message):
        check(data, SCHEMA)
