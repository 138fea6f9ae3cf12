"""Parquet files that are unusual or damaged, and stores that misbehave."""

import random
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fsspec.implementations.local import LocalFileSystem

from merlin_io import Dataset
from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.parquet.reader import ParquetReader
from merlin_io.jobs import check as check_job
from merlin_io.scan.job import scan_all
from merlin_io.tables.files import Files
from merlin_schema import ColumnSchema, Schema, check, save
from merlin_schema.checking.table_plan import Checker
from tests.io.jobs.test_footers import both_ways
from tests.oracle import verdicts

PAIRS = pa.map_(pa.string(), pa.int64())


def on_disk(path, filesystem=None):
    return DataFile(str(path), path.name, path.stat().st_size, filesystem)


def scanned(file, column):
    schema = Schema([column])
    fragments = Files([file]).fragments(schema, whole=False, trust_statistics=False)
    return check_job.check(fragments, Checker(schema, False, None), trust_statistics=False)


def handed_over(file, column):
    """Return the key tables of each time that a scan handed some over."""
    checker, handed = Checker(Schema([column]), False, None), []

    class Sink:
        def take(self, tally):
            handed.append([keys for _, keys in tally.keys])
            tally.keys.clear()

    checker.keys = Sink()
    fragments = Files([file]).fragments(Schema([column]), False, True)
    assert not any(tally.keys for tally in scan_all(check_job.CheckJob(checker), fragments))
    return handed


@pytest.mark.parametrize(
    "before",
    [
        pa.array([{"a": 1}, {}], PAIRS),
        pa.array([[{"a": 1}], []], pa.list_(PAIRS)),
        pa.array([{"m": {"a": 1}, "n": 1}, None], pa.struct({"m": PAIRS, "n": pa.int64()})),
    ],
)
def test_a_column_after_a_map_is_proved_by_its_own_statistics(tmp_path, before):
    pq.write_table(pa.table({"m": before, "x": [1, 70]}), tmp_path / "x.parquet")
    report = both_ways(tmp_path, Schema(["m", ColumnSchema("x", max=9)]))
    assert verdicts(report) == {("value.max", "x"): (1, [1])}


def test_an_empty_map_is_not_a_null_one(tmp_path):
    maps = pa.array([{}, {"a": 1}], PAIRS)
    pq.write_table(pa.table({"m": maps}), tmp_path / "x.parquet")
    assert both_ways(tmp_path, Schema([ColumnSchema("m", min_non_null_count=2)])).ok


def test_row_groups_may_differ_in_encoding(tmp_path):
    names = "SELECT if(i < 2048, 'a', 'b' || i) AS x FROM range(4096) AS t(i)"
    target = f"'{tmp_path / 'x.parquet'}' (PARQUET_VERSION v2, ROW_GROUP_SIZE 2048)"
    duckdb.sql(f"COPY ({names}) TO {target}")
    last = pq.read_metadata(tmp_path / "x.parquet").row_group(1).column(0)
    assert "DELTA_LENGTH_BYTE_ARRAY" in last.encodings
    report = both_ways(tmp_path, Schema([ColumnSchema("x", pattern="a")]))
    assert ([finding.rows for finding in report.errors], report.unchecked) == ([2048], ())


@pytest.mark.parametrize("kind", ["timestamp[s]", "timestamp[s, UTC]", "time[s]"])
def test_seconds_meet_strict_dtypes_though_parquet_stores_milliseconds(tmp_path, kind):
    schema = Schema([ColumnSchema("t", dtype=kind)])

    def faults(values, stored_as):
        arrow = Schema([ColumnSchema("t", dtype=stored_as)]).to_arrow().field("t").type
        pq.write_table(pa.table({"t": pa.array(values, arrow)}), tmp_path / "x.parquet")
        errors = Dataset(tmp_path).check(schema, strict_dtypes=True).errors
        return [(finding.rule, finding.rows) for finding in errors]

    assert faults([1, 2], kind) == []
    assert faults([1000, 2001], kind.replace("[s", "[ms")) == [("column.type", 1)]
    assert faults([0], kind.replace("[s", "[us")) == [("column.type", 0)]


def test_an_unnamed_pandas_index_is_no_column(tmp_path):
    pd.DataFrame({"x": [1, 2, 3]}, index=[7, 3, 4]).to_parquet(tmp_path / "x.parquet")
    assert "__index_level_0__" in pq.read_schema(tmp_path / "x.parquet").names
    assert Dataset(tmp_path).check(Schema(["x"], allow_undeclared=False)).ok


def test_too_few_values_are_counted_from_the_data(tmp_path, monkeypatch):
    pq.write_table(pa.table({"x": [1, 2, 3]}), tmp_path / "x.parquet")
    monkeypatch.setattr(
        "merlin_io.formats.parquet.statistics.FooterColumn.statistics", lambda *_: (2, None, None)
    )
    assert Dataset(tmp_path).check(Schema([ColumnSchema("x", min_non_null_count=3)])).ok


def test_the_keys_of_a_huge_row_group_are_handed_over_in_parts(tmp_path, monkeypatch):
    table = pa.table({"id": np.arange(400_000) % 399_999})
    pq.write_table(table, path := tmp_path / "x.parquet")
    monkeypatch.setattr("merlin_schema.checking.table_plan.KEY_BYTES_AT_ONCE", 1000)
    unique = ColumnSchema("id", unique=True)
    held = [sum(map(len, tables)) for tables in handed_over(on_disk(path), unique)]
    assert (sum(held), max(held) < 150_000) == (400_000, True)
    assert verdicts(both_ways(path, Schema([unique]))) == verdicts(check(table, Schema([unique])))


def test_long_repeated_strings_are_not_spelled_out(tmp_path):
    texts = pa.array([letter * 10_000 for letter in "abcdefgh"])
    coded = pa.DictionaryArray.from_arrays(np.arange(4000) % 8, texts)
    pq.write_table(pa.table({"x": coded}), path := tmp_path / "x.parquet", store_schema=False)
    read = (reader := ParquetReader(on_disk(path))).read(["x"], reader.splits, small=True)
    assert sum(block.table.nbytes for block in read) < 200_000
    report = both_ways(path, Schema([ColumnSchema("x", max_distinct=7)]))
    assert "8 distinct values" in report.errors[0].message
    unique = ColumnSchema("x", unique=True)
    results = handed_over(on_disk(path), unique)
    assert max(sum(keys.nbytes for keys in tables) for tables in results) < 20_000_000
    assert verdicts(both_ways(path, Schema([unique])))["value.unique", "x"][0] == 3992


def test_damaged_files_are_named_and_never_end_the_process(tmp_path):
    table = pa.table({"i": range(60), "s": ["a", "b", "c"] * 20, "l": [[1.0], [], None] * 20})
    pq.write_table(table, tmp_path / "x.parquet", compression="none", store_schema=False)
    whole = (tmp_path / "x.parquet").read_bytes()
    footer = len(whole) - 8 - int.from_bytes(whole[-8:-4], "little")
    rng = random.Random(0)
    for at in [*rng.sample(range(4, footer), 100), *range(footer, len(whole) - 8)]:
        changed = bytes([whole[at] ^ rng.choice([2, 16, 64])])
        (tmp_path / f"{at}.parquet").write_bytes(whole[:at] + changed + whole[at + 1 :])
    columns = [ColumnSchema("i", max=99), ColumnSchema("s", pattern="a"), ColumnSchema("l", max=0)]
    save(Schema(columns), tmp_path / "schema.pbtxt")
    script = (
        "import sys, merlin_io\n"
        "report = merlin_io.Dataset(sys.argv[1]).check()\n"
        "print(*{finding.rule for finding in report.unchecked})"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "file.unreadable" in done.stdout


class StoreError(Exception):
    pass


class Refusing(LocalFileSystem):
    def cat_file(self, path, start=None, end=None, **options):
        raise StoreError("403 for https://me:hunter2@example.com/x?signature=hunter2")


class IgnoringRanges(LocalFileSystem):
    def cat_file(self, path, start=None, end=None, **options):
        return super().cat_file(path)


@pytest.mark.parametrize("name", ["x.parquet", "x"])
def test_a_stores_own_error_is_a_finding_without_credentials(tmp_path, name):
    pq.write_table(pa.table({"x": [1]}), tmp_path / name)
    report = scanned(on_disk(tmp_path / name, Refusing()), "x")
    (finding,) = report.unchecked
    assert "403" in finding.message
    assert "damaged" not in finding.message
    assert "hunter2" not in report.to_json()


def test_a_server_may_ignore_ranges(tmp_path):
    pq.write_table(pa.table({"a": [1, 2], "x": [1, 70]}), path := tmp_path / "x.parquet")
    report = scanned(on_disk(path, IgnoringRanges()), ColumnSchema("x", max=9))
    assert ([finding.rows for finding in report.errors], report.unchecked) == ([1], ())
