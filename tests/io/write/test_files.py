"""What the files of a write hold."""

import datetime as dt
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from merlin_io import Dataset
from merlin_io.write import part_files
from merlin_io.write.stores import Disk
from merlin_schema import ColumnSchema, Schema, load


def test_rows_keep_their_order_across_many_files(disk):
    disk.write({"x": range(25)}, npartitions=4, output_files=12)
    assert disk.read() == {"x": list(range(25))}
    assert sorted(disk.open().partition_lens) == [2] * 11 + [3]


@pytest.mark.parametrize("options", [{"npartitions": 5}, {"output_files": 5}])
def test_no_file_is_empty(disk, options):
    disk.write({"x": [1, 2]}, **options)
    assert disk.parts() == ["part_0.parquet", "part_1.parquet"]


@pytest.mark.parametrize("options", [{}, {"output_files": 2}, {"partition_on": "k"}])
def test_no_rows_make_one_real_file_which_the_first_rows_replace(disk, options):
    table = pa.table({"k": [1], "s": ["a"]})
    disk.write(table.slice(0, 0), **options)
    assert pq.read_table(f"{disk.url}/part_0.parquet") == disk.open().to_arrow() == table[:0]
    disk.write(table, mode="append", **options)
    assert (len(disk.parts()), disk.open().to_arrow()) == (1, table)


def test_row_groups_are_full_whatever_the_partitions(disk):
    disk.write(
        {"x": range(10)}, npartitions=7, output_files=1, row_group_size=4, compression="zstd"
    )
    footer = pq.read_metadata(f"{disk.url}/part_0.parquet")
    assert [footer.row_group(i).num_rows for i in range(footer.num_row_groups)] == [4, 4, 2]
    assert footer.row_group(0).column(0).compression == "ZSTD"


@given(st.lists(st.integers(0, 9), max_size=6), st.integers(1, 7), st.integers(1, 60))
def test_chunks_keep_every_row_within_both_limits(lengths, rows, size):
    numbers = iter(range(sum(lengths)))
    tables = [pa.table({"x": np.fromiter(numbers, np.int64, n)}) for n in lengths]
    chunks = list(part_files.rechunked(tables, rows, size))
    assert [x for chunk in chunks for x in chunk["x"].to_pylist()] == list(range(sum(lengths)))
    assert all(0 < len(chunk) <= min(rows, max(size // 8, 1)) for chunk in chunks)


def test_dtypes_cast_data_and_schema(disk):
    schema = Schema([ColumnSchema("n", ["item"], dtype="string"), ColumnSchema("l", is_list=True)])
    disk.write({"n": ["12"], "l": [[1]]}, schema, dtypes={"n": "int16", "l": np.float32})
    assert pq.read_schema(f"{disk.url}/part_0.parquet").types == [
        *(pa.int16(), pa.list_(pa.float32()))
    ]
    assert load(disk.url)["n"] == ColumnSchema("n", ["item"], dtype="int16")
    assert disk.read() == {"n": [12], "l": [[1.0]]}


def test_a_value_does_not_round_past_its_bound(disk):
    schema = Schema([ColumnSchema("x", dtype="float64", min=-0.1, max=0.1)])
    disk.write({"x": [-0.1, 0.1]}, schema, dtypes={"x": "float32"})
    assert disk.open().check().ok


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dtypes": {"y": "int8"}}, r"dtypes names \['y'\]"),
        ({"dtypes": {"x": "int8"}}, "'x' does not fit int8"),
        ({"partition_on": "y"}, r"partition_on names \['y'\]"),
        ({"partition_on": "l"}, "cannot partition on 'l'"),
        ({"partition_on": "x", "output_files": 2}, "drop output_files"),
        ({"mode": "replace"}, "mode must be one of"),
        ({"mode": "overwrite_partitions"}, "needs partition_on"),
        ({"output_files": 0}, "output_files must be"),
        ({"row_group_size": "1MB"}, "row_group_size"),
        ({"compression": "rar"}, "compression='rar'"),
    ],
)
def test_bad_options_leave_nothing(disk, tmp_path, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        disk.write({"x": [300], "l": [[1]]}, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [{}, {"partition_on": "k"}])
def test_types_that_parquet_lacks_read_back(disk, options):
    pair = pa.list_(pa.int8(), 2)
    table = pa.table(
        {
            "k": [1, 1, 1],
            "at": pa.array([1, None, 3], pa.timestamp("s", "UTC")),
            "ats": pa.array([[1], None, []], pa.list_(pa.timestamp("s"))),
            "time": pa.array([1, None, 3], pa.time32("s")),
            "pair": pa.array([[1, None], None, [3, 4]], pair),
            "pairs": pa.array([[[1, 2], None], None, []], pa.list_(pair)),
            "inner": pa.array([{"p": None}, None, {"p": [1, 2]}], pa.struct({"p": pair})),
            "map": pa.array([[("a", 1)], None, []], pa.map_(pa.string(), pa.int8())),
            "nothing": pa.nulls(3),
        }
    )
    disk.write(table, **options)
    back = disk.open().to_arrow()
    assert back.to_pydict() == table.to_pydict()
    assert back.select(["at", "ats", "time"]) == table.select(["at", "ats", "time"])
    assert disk.open().schema == Schema.from_arrow(table.schema)
    assert disk.open().check().ok


STRINGS = ["", " ", "a/b", "%", "%41", "NA", "null", "007", "a=b", "..", "_x", "é:*?", "a\nb"]
KEYS = [
    pa.array([*STRINGS, "__HIVE_DEFAULT_PARTITION__", None]),
    pa.array(["1", "2"]),
    pa.array([True, False, None]),
    pa.array([-(2**63), 2**63 - 1]),
    pa.array([2**64 - 1], pa.uint64()),
    pa.array([0.0, -0.0, 0.1, 1.234, 1e300, float("inf"), float("nan"), None]),
    pa.array([0.1], pa.float32()),
    pa.array(np.array([0.1], np.float16)),
    pa.array([Decimal("-1.500"), Decimal("0.000")]),
    pa.array([b"a/b"]),
    pa.array([dt.date(1, 1, 1), dt.date(2024, 3, 1)]),
    pa.array([0, 86399], pa.time32("s")),
    pa.array([-1, 1], pa.timestamp("ns")),
    pa.array([-(2**32), 1], pa.timestamp("s", "Europe/Paris")),
    pa.array([-5, 7], pa.duration("us")),
    pa.array([None], pa.int8()),
    pa.nulls(1),
]


@pytest.mark.parametrize("keys", KEYS, ids=lambda keys: str(keys.type))
def test_partition_values_read_back_exactly(disk, keys):
    disk.write({"_k /": keys, "v": range(len(keys))}, partition_on="_k /")
    back = disk.open().to_arrow().sort_by("v")["_k /"].combine_chunks()
    assert len(disk.parts()) == len(keys)
    assert back.type == keys.type
    assert back.cast(pa.string()) == keys.cast(pa.string())


def test_odd_partition_values_on_s3(bucket):
    bucket.write({"k": STRINGS[:5], "v": range(5)}, partition_on="k")
    assert bucket.open().to_arrow().sort_by("v")["k"].to_pylist() == STRINGS[:5]


def test_a_partition_column_without_a_type_gets_one(disk):
    disk.write({"k": ["1"], "v": [1]}, Schema(["k", "v"]), partition_on="k")
    assert disk.read() == {"k": ["1"], "v": [1]}


@pytest.mark.parametrize(
    ("value", "message"), [(b"\xff", "not text"), (b"", "not read back"), ("x" * 300, "too long")]
)
def test_a_value_that_no_folder_can_hold_is_refused(disk, value, message):
    with pytest.raises(ValueError, match=f"'k'.*{message}"):
        disk.write({"k": [value], "v": [1]}, partition_on="k")
    assert disk.names() == []


def test_case_twins_are_refused_where_case_is_ignored(disk, monkeypatch):
    monkeypatch.setattr(Disk, "ignores_case", lambda _: True)
    disk.write({"k": ["a"], "v": [1]}, partition_on="k")
    for keys in (["A"], ["b", "B"]):
        with pytest.raises(ValueError, match="ignores case"):
            disk.write({"k": keys, "v": [2] * len(keys)}, partition_on="k", mode="append")
    assert disk.read() == {"k": ["a"], "v": [1]}


def test_rows_beyond_the_sorting_buffer_keep_their_order(disk, monkeypatch):
    monkeypatch.setattr(part_files, "SORTING_BYTES", 24 * 8)
    rows = np.arange(24)
    disk.write({"a": rows % 2, "b": rows % 4 // 2, "v": rows}, partition_on=["a", "b"])
    assert len(disk.parts()) == 12
    assert (disk / "a=1/b=0").read() == {"v": list(range(1, 24, 4))}


@pytest.mark.parametrize("keys", [[], ["k"]])
def test_other_tools_read_the_folder(disk, keys):
    import duckdb
    import polars as pl

    rows = {"v": [1, 2, 3], "k": ["a/b", "c d", "a/b"]}
    disk.write({"v": [0], "k": ["old"]})
    disk.write(rows, npartitions=2, partition_on=keys, mode="overwrite")
    assert pd.read_parquet(disk.url).sort_values("v").to_dict("list") == rows
    found = duckdb.sql(f"select v, k from read_parquet('{disk.url}') order by v").fetchall()
    assert found == list(zip(*rows.values(), strict=True))
    frame = pl.read_parquet(f"{disk.url}/**/*.parquet", hive_partitioning=bool(keys))
    assert frame.sort("v").to_dict(as_series=False) == rows


@pytest.mark.parametrize("options", [{}, {"output_files": 3}])
@pytest.mark.parametrize("unique", [False, True])
def test_a_checked_write_computes_shared_work_once(disk, options, unique):
    calls = []

    def source():
        calls.append(1)
        return pd.DataFrame({"x": range(10)})

    whole = dask.delayed(source)()
    frame = dd.from_delayed([whole[i : i + 1] for i in range(10)], meta={"x": "int64"})
    schema = Schema([ColumnSchema("x", dtype="int64", max=9, unique=unique)])
    disk.write(Dataset(frame, schema=schema), check=True, **options)
    assert (calls, disk.read()) == ([1], {"x": list(range(10))})
