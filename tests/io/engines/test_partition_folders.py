"""How `key=value` folders are spelled, and the columns that those above a path give."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from merlin_cli import main
from merlin_io import Dataset
from merlin_io.write.stores import Disk
from merlin_schema import ColumnSchema, Schema, save

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

STORED = Path(__file__).parents[1] / "write"
CITIES = ["Zürich", "東京", "", "a b/%41+", "😀"]


def rows(dataset, *columns):
    return sorted(zip(*dataset.to_arrow(columns).to_pydict().values(), strict=True))


def test_other_tools_read_odd_keys_and_values(disk, tmp_path):
    import duckdb
    import polars as pl

    table = {"x": list(range(len(CITIES))), "große Stadt": CITIES}
    with pytest.warns(UserWarning, match="'große Stadt' holds an empty string, and Spark refuses"):
        disk.write("t", table, partition_on="große Stadt")
    assert {"große Stadt=Zürich", "große Stadt=東京"} < set(os.listdir(tmp_path / "t"))
    glob = f"{disk.url}/t/**/*.parquet"
    for frame in (
        disk.open("t").compute(),
        pd.read_parquet(tmp_path / "t"),
        duckdb.connect(config={"autoinstall_known_extensions": False}).sql(f"from '{glob}'").df(),
        pl.read_parquet(glob, hive_partitioning=True).to_pandas(),
    ):
        assert frame.sort_values("x").to_dict("list") == table


@pytest.mark.parametrize(
    ("spelled", "value"),
    [("a b+c", "a b+c"), ("%7B}%0A%2541", "{}\n%41"), ("Z%C3%BC", "Zü"), ("Z%FC", "Zü")],
)
def test_the_spellings_of_other_tools_are_read(disk, spelled, value):
    disk.put_rows(f"t/k={spelled}/p.parquet", 1)
    assert rows(disk.open("t"), "k") == [(value,)]


def test_percent_encoded_folders_are_extended_and_replaced_by_value(folder):
    for value, city in enumerate(["Z%C3%BCrich", "%E6%9D%B1%E4%BA%AC"]):
        folder.put_rows(f"t/gr%C3%B6%C3%9Fe={city}/part_{value}.parquet", value)
    folder.write("t", {"x": [2], "größe": ["Zürich"]}, partition_on="größe", mode="append")
    assert rows(folder.open("t"), "x", "größe") == [(0, "Zürich"), (1, "東京"), (2, "Zürich")]
    new = {"x": [3], "größe": ["Zürich"]}
    folder.write("t", new, partition_on="größe", mode="overwrite_partitions")
    assert rows(folder.open("t"), "x", "größe") == [(1, "東京"), (3, "Zürich")]
    assert {name.split("/")[1] for name in folder.names()} == {
        *(".merlin", "gr%C3%B6%C3%9Fe=%E6%9D%B1%E4%BA%AC", "gr%C3%B6%C3%9Fe=Zürich")
    }


@pytest.mark.parametrize(
    ("key", "value", "version"), [("k", "a b", 1), ("k", "é", 2), ("a b", "c", 2)]
)
def test_a_manifest_has_the_lowest_version_that_allows_its_paths(tmp_path, key, value, version):
    Dataset({"x": [1], key: [value]}).to_parquet(tmp_path, partition_on=key)
    manifest = json.loads((tmp_path / ".merlin/manifest-1.json").read_text())
    assert manifest["format_version"] == version


def test_an_unfinished_write_in_format_2_is_read_and_added_to(disk, tmp_path):
    shutil.copytree(STORED / "format_2/committed", tmp_path / "t")
    assert rows(disk.open("t"), "x", "home town") == [(1, "Zürich"), (2, "東京")]
    disk.write("t", {"x": [3], "home town": ["Zürich"]}, partition_on="home town", mode="append")
    assert disk.values("t/home town=Zürich") == [1, 3]


def test_a_name_is_measured_in_bytes(disk):
    disk.write("t", {"x": [1], "k": ["東" * 84]}, partition_on="k")
    with pytest.raises(ValueError, match="too long for a folder"):
        disk.write("u", {"x": [1], "k": ["東" * 85]}, partition_on="k")


@pytest.mark.parametrize("twins", [["Ü", "ü"], ["\u00e9", "e\u0301"]])
def test_names_that_a_disk_takes_for_one_are_refused(disk, monkeypatch, twins):
    monkeypatch.setattr(Disk, "ignores_case", lambda _: True)
    with pytest.raises(ValueError, match="cannot tell"):
        disk.write("t", {"x": [1, 2], "k": twins}, partition_on="k")


DAY = "t/day=2026-11-30"


@pytest.fixture
def schema(disk):
    """What is inferred from a whole table."""
    disk.put_rows("t/day=2026-11-29/hour=1/p.parquet", 1)
    disk.put_rows(f"{DAY}/hour=2/p.parquet", 2, 3)
    return disk.open("t").infer()


@pytest.mark.parametrize("inside", ["", "/hour=2", "/*/*.parquet", "/hour=2/p.parquet"])
def test_a_declared_column_may_come_from_a_folder_above_the_path(disk, schema, inside):
    path = DAY + inside
    assert disk.open(path).check(schema).ok
    assert disk.open(path).infer(update=schema) == schema
    expected = disk.open("t", schema=schema).to_arrow()[1:]
    assert disk.open(path, schema=schema).to_arrow() == expected
    assert disk.open(path, schema=schema).profile()["day"].count == 2
    for day, count in [("2026-11-30", 2), ("2026-11-29", 0)]:
        kept = disk.open(path, schema=schema, filters=[("day", "==", day)])
        assert (kept.num_rows, kept.check().rows) == (count, count)
    assert disk.open(path).quarantine(f"{disk.url}/out", schema).ok
    assert disk.open("out/valid").to_arrow().to_pydict() == expected.to_pydict()


def test_without_a_schema_that_declares_it_no_column_comes_from_above(disk, schema):
    assert disk.open(DAY).schema.column_names == ["x", "hour"]
    report = disk.open(DAY).check(schema.excluding_by_name("day"))
    assert (report.errors, report.warnings) == ((), ())
    disk.write("ours", {"x": [1], "day": [5]}, partition_on="day")
    assert disk.open("ours/day=5").schema.column_names == ["x"]


def test_a_value_from_above_is_checked_and_updates_the_schema(disk):
    disk.put_rows("hour=1/t/hour=99/p.parquet", 1)
    schema = Schema(["x", ColumnSchema("hour", dtype="int8", min=0, max=23)])
    data = disk.open("hour=1/t/hour=99")
    assert [(f.rule, f.column) for f in data.check(schema).errors] == [("value.max", "hour")]
    assert data.infer(update=schema)["hour"].max >= 99
    data.quarantine(f"{disk.url}/out", schema)
    assert disk.open("out/invalid").num_rows == 1


def test_the_files_own_column_wins(disk):
    disk.put_rows("x=7/p.parquet", 1)
    assert rows(disk.open("x=7", schema=Schema(["x"])), "x") == [(1,)]


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_folders_above_count_however_the_path_is_written(disk, schema, tmp_path, monkeypatch):
    (tmp_path / "latest").symlink_to(tmp_path / DAY)
    monkeypatch.chdir(tmp_path / "t/day=2026-11-29")
    for path, day in [(".", "29"), ("../day=2026-11-30", "30"), (tmp_path / "latest", "30")]:
        assert rows(Dataset(path, schema=schema), "day")[0] == (f"2026-11-{day}",)


def test_folders_above_count_on_s3(bucket):
    bucket.put_rows("t/day=5/p.parquet", 1)
    schema = Schema(["x", ColumnSchema("day", dtype=pa.int8())])
    assert rows(bucket.open("t/day=5/p.parquet", schema=schema), "x", "day") == [(1, 5)]


def test_the_commands_take_columns_from_above(disk, schema, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(schema, "s.json")
    before = Path("s.json").read_bytes()
    assert main(["validate", "s.json", "--data", DAY, "--fail-on-warning"]) == 0
    assert main(["infer", DAY, "--update", "s.json"]) == 0
    assert Path("s.json").read_bytes() == before

    def drift(*arguments):
        capsys.readouterr()
        main(["drift", *arguments, "--format", "json"])
        report = json.loads(capsys.readouterr().out)
        # Its `run` has the time and the paths, which differ.
        return report | {"distances": sorted(report["distances"], key=str), "run": None}

    as_glob = f"{DAY}*"  # Its folder is below the path, so it has the column anyway.
    assert drift("t", DAY, "--schema", "s.json") == drift("t", as_glob, "--schema", "s.json")
    assert drift(DAY, "t", "--schema", "s.json") == drift(as_glob, "t", "--schema", "s.json")
    assert '"day"' not in json.dumps(drift("t/day=2026-11-29", DAY, "--schema", "s.json"))
    assert "drift.column_removed" in json.dumps(drift("t", DAY))


def test_a_value_from_above_is_typed_as_it_is_in_the_whole_table(disk):
    disk.put_rows("t/day=5/p.parquet", 1)
    disk.put_rows("u/day=abc/p.parquet", 1)
    assert rows(disk.open("t/day=5", schema=Schema(["x", "day"])), "day") == [(5,)]
    old = disk.open("t").infer()
    assert disk.open("u/day=abc").infer(update=old) == disk.open("u").infer(update=old)
