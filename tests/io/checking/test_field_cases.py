"""Inputs that are known to trip validators up. Each runs in memory, by footer and by scan."""

import datetime as dt
import math
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, check


def shown(report):
    assert not report.unchecked
    return [(f.rule, f.rows, [(e.row, e.value) for e in f.examples]) for f in report.errors]


@pytest.fixture(params=["memory", "footer", "scan"])
def faults(request, tmp_path):
    def run(values, **facts):
        table, schema = pa.table({"x": values}), Schema([ColumnSchema("x", **facts)])
        if request.param == "memory":
            return shown(check(table, schema, strict_dtypes=True))
        pq.write_table(table, tmp_path / "x.parquet")
        scan = request.param == "scan"
        return shown(Dataset(tmp_path).check(schema, scan=scan, strict_dtypes=True))

    return run


def test_nan_is_not_null(faults):
    found = faults([0.5, None, math.nan], dtype="float64", nullable=False)
    assert found == [("value.null", 1, [(1, "null")])]


def test_null_rows_null_elements_and_empty_lists_differ(faults):
    facts = {"dtype": "int64", "is_list": True, "nullable": False, "allow_null_elements": False}
    assert faults([[4, 5], [], None, [6, None]], **facts) == [
        ("list.null_element", 1, [(3, "null")]),
        ("value.null", 1, [(2, "null")]),
    ]


def test_rules_reach_inner_lists(faults):
    found = faults([[[1, 2], [3, 4]], [[5, 6], [70]]], dtype="int64", dims=(None, 2, 2), max=9)
    assert found == [("list.length", 1, [(1, "length 1")]), ("value.max", 1, [(1, "70")])]


def test_each_chunk_has_its_own_dictionary(faults):
    chunks = [pa.array(chunk).dictionary_encode() for chunk in (["b", "c"], ["c", "z"])]
    found = faults(pa.chunked_array(chunks), dtype="string", allowed_values=["b", "c"])
    assert found == [("value.allowed", 1, [(3, "z")])]


def test_decimal_bounds_are_inclusive_and_zero_is_one(faults):
    prices = pa.array(map(Decimal, ["-0.01", "0.00", "9.99", "10.00"]), pa.decimal128(8, 2))
    assert faults(prices, dtype="decimal(8, 2)", min=0, max=9.99) == [
        ("value.min", 1, [(0, "-0.01")]),
        ("value.max", 1, [(3, "10.00")]),
    ]


@pytest.mark.parametrize("utc", [dt.UTC, ZoneInfo("UTC")])
def test_utc_is_one_zone_however_it_is_spelled(tmp_path, utc):
    frame = pd.DataFrame(
        {"at": pd.Series([dt.datetime(2024, 3, 1, 12, tzinfo=utc)]).dt.as_unit("us")}
    )
    frame.to_parquet(tmp_path / "at.parquet")
    schema = Schema([ColumnSchema("at", dtype="timestamp[us, UTC]")])
    for report in (
        check(frame, schema, strict_dtypes=True),
        Dataset(tmp_path).check(schema, strict_dtypes=True),
    ):
        assert (report.ok, report.warnings, report.rows) == (True, (), 1)


def test_absent_statistics_mean_unknown(tmp_path):
    pq.write_table(pa.table({"x": [1, 2]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"x": [3, None]}), tmp_path / "2.parquet", write_statistics=False)
    report = Dataset(tmp_path).check(Schema([ColumnSchema("x", dtype="int64", nullable=False)]))
    assert shown(report) == [("value.null", 1, [(1, "null")])]
    assert report.errors[0].examples[0].file.endswith("2.parquet")
    assert (report.coverage.chunks_proved, report.coverage.chunks_read) == (1, 1)


def test_a_lazy_dataset_is_read_and_a_cut_file_is_unchecked(tmp_path):
    schema = Schema([ColumnSchema("x", dtype="int64", min=1, max=9)])
    pq.write_table(pa.table({"x": [0, 1, 9, 10]}), tmp_path / "a.parquet")
    assert shown(Dataset(tmp_path).check(schema)) == [
        ("value.min", 1, [(0, "0")]),
        ("value.max", 1, [(3, "10")]),
    ]
    pq.write_table(pa.table({"x": [1, 9]}), tmp_path / "a.parquet")
    whole = (tmp_path / "a.parquet").read_bytes()
    (tmp_path / "cut.parquet").write_bytes(whole[: len(whole) // 2])
    report = Dataset(tmp_path).check(schema)
    assert (report.ok, report.rows, report.errors) == (False, 2, ())
    assert [(f.rule, "cut.parquet" in f.message) for f in report.unchecked] == [
        ("file.unreadable", True)
    ]


def test_a_file_without_rows_still_has_its_columns_checked(tmp_path):
    schema = Schema(
        [ColumnSchema("id", dtype="int64", min=1, max=9), ColumnSchema("name", dtype=str)]
    )
    empty = schema.to_arrow().empty_table()
    pq.write_table(empty, tmp_path / "both.parquet")
    pq.write_table(empty.select(["id"]), tmp_path / "one.parquet")
    both = Dataset(tmp_path / "both.parquet").check(schema)
    assert (both.ok, both.rows, [f.rule for f in both.warnings]) == (True, 0, ["table.empty"])
    one = Dataset(tmp_path / "one.parquet").check(schema)
    assert [(f.rule, f.column) for f in one.errors] == [("column.missing", "name")]


def test_quoted_line_breaks_do_not_split_rows(tmp_path):
    (tmp_path / "notes.csv").write_bytes(b"id,note\n" + b'7,"up\ndown"\n' * 200_000)
    note = ColumnSchema("note", dtype="string", allowed_values=["up\ndown"], nullable=False)
    report = Dataset(tmp_path).check(Schema([ColumnSchema("id", dtype="int64"), note]))
    assert (report.ok, report.warnings, report.rows) == (True, (), 200_000)
