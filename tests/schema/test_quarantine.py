import random
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, Schema, ValidationError, check, quarantine
from tests.oracle import random_case

SCHEMA = Schema(
    [
        ColumnSchema("id", dtype="int64", unique=True),
        ColumnSchema("items", dtype="int64", dims=(None, (1, 2)), max=9),
    ]
)
ROWS = {"id": [1, 2, 1, 4], "items": [[1], [10, 11, 12], [3], [4, 5]]}
RULES = [["list.length:items", "value.max:items"], ["value.unique:id"]]


@pytest.mark.parametrize("make", [pa.table, pa.record_batch, pd.DataFrame, pl.DataFrame, dict])
def test_both_sides_are_of_the_kind_that_came_in(make):
    data = make(ROWS)
    valid, invalid, report = quarantine(data, SCHEMA)
    assert type(valid) is type(invalid) is type(data)
    assert pa.table(valid).select(["id", "items"]).to_pydict() == {
        "id": [1, 4],
        "items": [[1], [4, 5]],
    }
    assert pa.table(invalid)["quarantine_row"].to_pylist() == [1, 2]
    assert pa.table(invalid)["quarantine_rules"].to_pylist() == RULES
    assert report == check(data, SCHEMA)


def test_pandas_keeps_its_index_and_its_dtypes():
    frame = pd.DataFrame(ROWS, index=[7, 7, 3, 0]).astype({"id": "Int8"})
    valid, invalid, _ = quarantine(frame, SCHEMA)
    assert (list(valid.index), list(invalid.index), valid["id"].dtype) == ([7, 0], [7, 3], "Int8")
    assert list(frame.columns) == ["id", "items"]


def test_values_and_offsets_are_split_as_lists():
    arrays = {
        "id": np.array(ROWS["id"]),
        "items__values": np.array([1, 10, 11, 12, 3, 4, 5]),
        "items__offsets": np.array([0, 1, 4, 5, 7], np.int32),
    }
    valid, invalid, _ = quarantine(arrays, SCHEMA)
    assert valid["items__values"].tolist() == [1, 4, 5]
    assert valid["items__offsets"].tolist() == [0, 1, 3]
    assert valid["items__offsets"].dtype == np.int32
    assert invalid["items__values"].tolist() == [10, 11, 12, 3]


def test_layouts_that_arrow_cannot_take_from_are_split_too():
    table = pa.table({"s": pa.array(["a", "b", "bad", "a"], pa.string_view())})
    schema = Schema([ColumnSchema("s", dtype="string", allowed_values=["a", "b"])])
    valid, invalid, _ = quarantine(table, schema)
    assert (valid["s"].to_pylist(), invalid["s"].to_pylist()) == (["a", "b", "a"], ["bad"])


def test_a_fault_of_a_column_falls_on_every_row():
    valid, invalid, _ = quarantine(pa.table({"id": [1, 2]}), SCHEMA)
    assert len(valid) == 0
    assert invalid["quarantine_rules"].to_pylist() == [["column.missing:items"]] * 2


def test_a_fault_of_the_total_falls_on_no_row():
    valid, invalid, report = quarantine(pa.table({"a": [1]}), Schema(["a"], min_rows=2))
    assert (len(valid), len(invalid), report.ok) == (1, 0, False)


@pytest.mark.parametrize(("least", "rows"), [(0.5, []), (0.75, [1, 2])])
def test_a_share_blames_rows_only_if_it_is_missed(least, rows):
    schema = Schema([ColumnSchema("a", min_non_null_fraction=least)])
    _, invalid, _ = quarantine(pa.table({"a": [1, None, None, 4]}), schema)
    assert invalid["quarantine_row"].to_pylist() == rows


def test_a_waived_rule_blames_no_row():
    _, invalid, report = quarantine(pa.table(ROWS), SCHEMA, ignore="value.unique:id")
    assert invalid["quarantine_row"].to_pylist() == [1]
    assert [finding.rule for finding in report.waived] == ["value.unique"]


def test_no_row_is_valid_while_something_is_unchecked():
    with pytest.raises(ValidationError, match=r"constraint\.unsupported"):
        quarantine(pa.table({"a": [1]}), Schema([ColumnSchema("a", pattern="x")]))


def test_a_second_quarantine_keeps_the_columns_of_the_first():
    invalid = quarantine(quarantine(pa.table(ROWS), SCHEMA)[1], SCHEMA)[1]
    assert (invalid["quarantine_row"][0].as_py(), invalid["_quarantine_row"][0].as_py()) == (1, 0)


def test_rows_are_found_across_batches_and_pages():
    rows = [0, 2**16 - 1, 2**16, 2**18, 299_999]
    values = np.zeros(300_000, np.int8)
    values[rows] = 1
    _, invalid, _ = quarantine(pa.table({"a": values}), Schema([ColumnSchema("a", max=0)]))
    assert invalid["quarantine_row"].to_pylist() == rows


def test_each_rule_blames_as_many_rows_as_the_report_counts():
    rng, blamed = random.Random(0), 0
    for _ in range(300):
        table, schema = random_case(rng)
        valid, invalid, report = quarantine(table, schema)
        counts = Counter(r for rules in invalid["quarantine_rules"].to_pylist() for r in rules)
        errors = [error for error in report.errors if error.rows]
        assert counts == {f"{e.rule}:{e.column}".rstrip(":"): e.rows for e in errors}
        assert len(valid) + len(invalid) == len(table)
        blamed += len(invalid)
    assert blamed > 300


def test_a_dict_of_arrow_arrays_that_can_only_be_sliced():
    texts = pa.array(["a", "x", "a"], pa.string_view())
    data = {"one": texts, "chunks": pa.chunked_array([texts[:1], texts[1:]])}
    schema = Schema(ColumnSchema(name, dtype="string", allowed_values=["a"]) for name in data)
    valid, invalid, _ = quarantine(data, schema)
    for name, given in data.items():
        assert (valid[name].to_pylist(), invalid[name].to_pylist()) == (["a", "a"], ["x"])
        assert type(valid[name]) is type(given)
