import datetime
import json

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from merlin_cli import main
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Rule, Schema

DAYS = ["2024-01-01", "2024-01-02", "2024-01-03"]
SCHEMA = Schema(
    [
        ColumnSchema("id", dtype="int64", min=0, nullable=False),
        ColumnSchema("price", dtype="float64", min=0),
        ColumnSchema("city", dtype="string"),
        ColumnSchema("day", dtype="date"),
    ]
)


def day_table(number):
    random = np.random.default_rng(number)
    return pa.table(
        {
            "id": np.arange(40) + 100 * number,
            "price": pa.array(random.integers(-2, 30, 40) + 0.5, mask=random.random(40) < 0.2),
            "city": random.choice(["Oslo", "Rome", "Lima"], 40),
        }
    )


def write_days(folder, suffix="parquet"):
    for number, day in enumerate(DAYS):
        (place := folder / f"day={day}").mkdir()
        if suffix == "csv":
            pyarrow.csv.write_csv(day_table(number), place / "part.csv")
        else:
            pq.write_table(day_table(number), place / "part.parquet", row_group_size=10)
    return folder


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_files_and_memory_give_duckdbs_rows_and_one_verdict(tmp_path, suffix):
    whole = Dataset(write_days(tmp_path, suffix), schema=SCHEMA).to_arrow()
    for where in [
        "day = '2024-01-02'",
        "day >= DATE '2024-01-02' AND price < 10",
        "day = '2024-01-01' OR city = 'Oslo'",
        "id BETWEEN 110 AND 205 AND price IS NOT NULL",
        "NOT (price > 3)",
        "date_part('day', day) % 2 = 1",
        "day > '2030-01-01'",
        "1 = 1",
    ]:
        expected = duckdb.from_arrow(whole).filter(where).to_arrow_table()
        bad = sum(price is not None and price < 0 for price in expected["price"].to_pylist())
        for data in (tmp_path, whole):
            dataset = Dataset(data, schema=SCHEMA, where=where)
            assert dataset.to_arrow()["id"].to_pylist() == expected["id"].to_pylist(), where
            for scan in (False, True):
                report = dataset.check(scan=scan)
                assert report.rows == len(expected), where
                assert sum(f.rows for f in report.errors if f.rule == "value.min") == bad, where


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_a_folder_that_is_ruled_out_is_not_opened(tmp_path, suffix):
    write_days(tmp_path, suffix)
    dataset = Dataset(tmp_path, where="day >= '2024-01-02'")
    (tmp_path / f"day={DAYS[0]}" / f"part.{suffix}").unlink()
    report = dataset.check(SCHEMA)
    assert (report.rows, report.coverage.files, report.unchecked) == (80, 2, ())
    assert dataset.profile().rows == 80


def test_a_scan_finds_a_file_whose_own_column_overrides_its_folder(tmp_path):
    for day, own in enumerate([{"day": [2], "x": [-1]}, {"x": [-2]}, {"x": [1]}]):
        (folder := tmp_path / f"day={day}").mkdir()
        pq.write_table(pa.table(own), folder / "p.parquet")
    (tmp_path / "day=1/junk.parquet").write_bytes(b"junk")
    schema = Schema([ColumnSchema("x", dtype="int64", min=0)])
    report = Dataset(tmp_path, where="day = 2").check(schema, scan=True)
    assert (report.rows, [f.rows for f in report.errors], report.unchecked) == (2, [1], ())


def test_statistics_skip_row_groups_and_still_prove_rules(tmp_path):
    schema = Schema([SCHEMA["id"]], rules=[Rule("top", table="max(id) = 119")])
    pq.write_table(day_table(1).select(["id"]), path := tmp_path / "t.parquet", row_group_size=10)
    report = Dataset(path, where="id < 120").check(schema)
    assert report.ok
    assert (report.rows, report.coverage.chunks_proved, report.coverage.chunks_read) == (20, 2, 0)


def test_a_failing_row_keeps_its_number_and_line(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,price\n1,-1\n2,5\n3,-2\nx,1\n")
    errors = Dataset(path, where="id > 1").check(SCHEMA[["id", "price"]]).errors
    places = {f.rule: [(e.row, e.line) for e in f.examples] for f in errors}
    assert places == {"value.min": [(2, 4)], "value.parse": [(3, 5)]}


def test_a_row_must_pass_both_filters_and_where(tmp_path):
    write_days(tmp_path)
    dataset = Dataset(tmp_path, filters=[("id", "<", 102)], where="id > 38", columns="id")
    assert dataset.to_arrow()["id"].to_pylist() == [39, 100, 101]


def test_now_is_one_instant_for_the_filter_and_the_rules():
    table = pa.table({"ts": [datetime.datetime(2024, 1, day) for day in (1, 5, 9)]})
    fresh = Rule("fresh", table="max(ts) >= now() - INTERVAL 1 DAY")
    schema = Schema.from_arrow(table.schema).with_facts(rules=[fresh])
    dataset = Dataset(table, where="ts <= now()", now="2024-01-05T12:00")
    assert (dataset.check(schema).rows, dataset.check(schema).ok) == (2, True)
    with pytest.raises(ValueError, match="one instant"):
        dataset.check(schema, now="2024-01-09")


@pytest.mark.parametrize(
    ("where", "said"),
    [
        ("prize > 1", "did you mean price?"),
        ("price >", "^"),
        ("day > DATE '2024-01-01'", "write CAST(day AS DATE)"),
        ("price + 1", "not true or false"),
        ("CAST(city AS INT) > 1", "cannot be computed for the row city = "),
    ],
)
def test_a_mistake_is_named_and_is_no_fault_of_the_file(tmp_path, where, said, capsys):
    (data := tmp_path / "data").mkdir()
    write_days(data)
    for work in (Dataset.to_arrow, lambda dataset: dataset.check(SCHEMA[["id", "price"]])):
        with pytest.raises(ValueError) as caught:  # noqa: PT011
            work(Dataset(data, where=where))
        assert said in str(caught.value)
    assert main(["profile", str(data), "--where", where]) == 2
    output = capsys.readouterr()
    assert said in output.err
    assert "file.unreadable" not in output.out + output.err


def test_the_command_takes_where(tmp_path, capsys):
    write_days(tmp_path)
    assert main(["profile", str(tmp_path), "--where", "id < 7", "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"] == 7
