"""Inputs that are known to trip validators up, beyond what a conformance case can state."""

import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, check


def test_examples_show_what_was_wrong(tmp_path):
    prices = pa.array(
        [[Decimal("-0.01"), Decimal(10)], [None], None], pa.list_(pa.decimal128(8, 2))
    )
    pq.write_table(pa.table({"x": prices}), tmp_path / "x.parquet")
    facts = {"min": 0, "max": 9, "nullable": False, "allow_null_elements": False}
    report = Dataset(tmp_path).check(Schema([ColumnSchema("x", dims=(None, 2), **facts)]))
    assert {f.rule: [e.value for e in f.examples] for f in report.errors} == {
        "list.length": ["length 1"],
        "list.null_element": ["null"],
        "value.null": ["null"],
        "value.min": ["-0.01"],
        "value.max": ["10.00"],
    }


def test_a_report_says_what_was_proved_and_names_a_cut_file(tmp_path):
    pq.write_table(pa.table({"x": [1, 2]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"x": [3]}), tmp_path / "2.parquet", write_statistics=False)
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "1.parquet").read_bytes()[:100])
    report = Dataset(tmp_path).check(Schema([ColumnSchema("x", nullable=False)]))
    assert (report.coverage.chunks_proved, report.coverage.chunks_read) == (1, 1)
    assert ["cut.parquet" in finding.message for finding in report.unchecked] == [True]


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


def test_quoted_line_breaks_do_not_split_rows(tmp_path):
    (tmp_path / "notes.csv").write_bytes(b"id,note\n" + b'7,"up\ndown"\n' * 200_000)
    note = ColumnSchema("note", dtype="string", allowed_values=["up\ndown"], nullable=False)
    report = Dataset(tmp_path).check(Schema([ColumnSchema("id", dtype="int64"), note]))
    assert (report.ok, report.warnings, report.rows) == (True, (), 200_000)
