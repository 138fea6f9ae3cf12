import json
import random
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, ValidationError, quarantine
from merlin_schema.checking import key_sets as keys
from tests.oracle import random_case

SCHEMA = Schema(
    [
        ColumnSchema("id", dtype="int32", tags=["item"], unique=True),
        ColumnSchema("score", dtype="int8", min=0),
    ]
)


@pytest.fixture
def write(tmp_path):
    def write(*tables, **options):
        (folder := tmp_path / "data").mkdir()
        for index, table in enumerate(tables):
            pq.write_table(pa.table(table), folder / f"{index}.parquet", **options)
        return folder

    return write


def sides(folder, **options):
    return [Dataset(f"{folder}/{side}", **options) for side in ("valid", "invalid")]


def rows_of(dataset, *columns):
    return [tuple(row.values()) for row in dataset.to_arrow(columns).to_pylist()]


def test_rows_keep_their_origin_and_valid_keeps_the_contract(write, tmp_path):
    data = write(
        {"id": [1, 2, 3], "score": [5, -1, 300], "note": ["a", "b", "c"]},
        {"id": [4, 1], "score": [6, 7], "note": ["d", "e"]},
        row_group_size=2,
    )
    report = Dataset(data, part_size=1).quarantine(tmp_path / "out", SCHEMA)
    valid, invalid = sides(tmp_path / "out")
    assert report.errors == Dataset(data).check(SCHEMA).errors
    assert rows_of(valid, "id", "score", "note") == [(1, 5, "a"), (4, 6, "d")]
    assert valid.schema[["id", "score"]] == SCHEMA
    assert valid.check(strict_dtypes=True).ok
    assert rows_of(invalid, "score", "quarantine_file", "quarantine_row", "quarantine_rules") == [
        (-1, str(data / "0.parquet"), 1, ["value.min:score"]),
        (300, str(data / "0.parquet"), 2, ["column.type:score"]),
        (7, str(data / "1.parquet"), 1, ["value.unique:id"]),
    ]


def test_a_file_with_wrong_columns_is_invalid_whole_and_loses_nothing(write, tmp_path):
    data = write({"id": ["x"], "score": [1]}, {"id": [1, 2], "score": [2, -2]}, {"id": [3]})
    Dataset(data).quarantine(tmp_path / "out", SCHEMA)
    valid, invalid = sides(tmp_path / "out")
    assert rows_of(valid, "id") == [(1,)]
    assert rows_of(invalid, "id", "score", "quarantine_rules", "quarantine_cells") == [
        (None, 1, ["column.type:id"], '{"id": "x"}'),
        (2, -2, ["value.min:score"], None),
        (3, None, ["column.missing:score"], None),
    ]


@pytest.mark.parametrize("ignore", [[], ["value.parse", "row.malformed"]])
def test_text_that_is_not_a_value_or_a_row_is_kept_whole(tmp_path, ignore):
    broken = "3,4," + "é" * 500
    text = f"id,score\n1,2\n2,{'x' * 500}\n{broken}\n5,6\n6,7\n"
    (tmp_path / "a.csv").write_text(text, encoding="utf-8")
    Dataset(tmp_path / "a.csv").quarantine(tmp_path / "out", SCHEMA, ignore=ignore)
    valid, invalid = sides(tmp_path / "out")
    assert rows_of(valid, "id") == [(1,), (5,), (6,)]
    cell, record = invalid.to_arrow().to_pylist()
    assert (cell["id"], json.loads(cell["quarantine_cells"])) == (2, {"score": "x" * 500})
    assert cell["quarantine_rules"] == ["value.parse:score"]
    assert (record["quarantine_line"], record["quarantine_record"]) == (4, broken)


def test_columns_from_folders_are_kept(tmp_path):
    for day in ("1", "never"):
        (folder := tmp_path / "data" / f"day={day}").mkdir(parents=True)
        pq.write_table(pa.table({"a": [1]}), folder / "part.parquet")
    schema = Schema(["a", ColumnSchema("day", dtype="int64")])
    Dataset(tmp_path / "data").quarantine(tmp_path / "out", schema)
    valid, invalid = sides(tmp_path / "out")
    assert rows_of(valid, "a", "day") == [(1, 1)]
    assert rows_of(invalid, "a", "quarantine_cells") == [(1, '{"day": "never"}')]


def test_valid_meets_its_schema_where_columns_were_absent_or_waived(write, tmp_path):
    schema = Schema(
        [
            ColumnSchema("a", dtype="int64"),
            ColumnSchema("some", dtype="int64", optional=True, nullable=False),
            ColumnSchema("none", dtype="int64", optional=True, nullable=False),
        ]
    )
    data = write({"a": ["x"], "some": [1]}, {"a": ["y"]})
    assert Dataset(data).quarantine(tmp_path / "out", schema, ignore="column.type:a").ok
    valid, invalid = sides(tmp_path / "out")
    assert valid.to_arrow().to_pydict() == {"a": ["x", "y"], "some": [1, None]}
    assert valid.check().ok
    assert invalid.num_rows == 0


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_large_integers_are_rounded_where_a_float_is_declared(write, tmp_path, dtype):
    big = [2**60 + 1, -(2**60) - 1]
    table = {"x": big, "items": [[n] for n in big], "user": [{"x": n} for n in big]}
    x = ColumnSchema("x", dtype=dtype, min=0)
    items = ColumnSchema("items", dtype=dtype, is_list=True)
    schema = Schema([x, items, ColumnSchema("user", dtype="struct", fields=[x])])
    Dataset(write(table)).quarantine(tmp_path / "out", schema)
    valid, invalid = sides(tmp_path / "out")
    assert rows_of(valid, *table) == [(2.0**60, [2.0**60], {"x": 2.0**60})]
    assert rows_of(invalid, *table) == [(big[1], [big[1]], {"x": big[1]})]


def test_files_of_different_types_meet_in_the_declared_one(write, tmp_path):
    schema = Schema([ColumnSchema("at", dtype=pa.timestamp("ms", "UTC"))])
    data = write(*({"at": pa.array([1], pa.timestamp("ms", z))} for z in ("Asia/Tokyo", "UTC")))
    assert Dataset(data).quarantine(tmp_path / "out", schema).ok
    assert sides(tmp_path / "out")[0].to_arrow()["at"].cast("int64").to_pylist() == [1, 1]


def test_an_invalid_decimal_keeps_its_digits_beside_floats(write, tmp_path):
    digits = "1." + "1" * 30
    data = write({"x": [0.5]}, {"x": [Decimal(digits)]})
    Dataset(data).quarantine(tmp_path / "out", Schema(["absent"]))
    cells = rows_of(sides(tmp_path / "out")[1], "x", "quarantine_cells")
    assert cells == [(0.5, None), (None, json.dumps({"x": digits}))]


@pytest.mark.parametrize("ignore", [[], ["file.unreadable"]])
def test_nothing_is_written_if_a_file_is_unreadable(write, tmp_path, ignore):
    data = write({"id": [1], "score": [1]})
    (data / "cut.parquet").write_bytes((data / "0.parquet").read_bytes()[:50])
    with pytest.raises(ValidationError, match=r"cut\.parquet"):
        Dataset(data).quarantine(tmp_path / "out", SCHEMA, ignore=ignore)
    assert not (tmp_path / "out").exists()


def test_an_earlier_quarantine_is_never_replaced(write, tmp_path):
    dataset = Dataset(write({"id": [1, 1], "score": [1, 1]}))
    dataset.quarantine(tmp_path / "out", SCHEMA)
    with pytest.raises(FileExistsError, match="holds data"):
        dataset.quarantine(tmp_path / "out", Schema(["id"]))
    assert [side.num_rows for side in sides(tmp_path / "out")] == [1, 1]


def test_repeats_are_found_among_keys_that_spilled(write, tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "MEMORY_BYTES", 2**18)
    ids = np.random.default_rng(0).integers(0, 100_000, 80_000)
    data = write(*({"id": part} for part in np.split(ids, [70_000])), row_group_size=30_000)
    Dataset(data, part_size=1).quarantine(tmp_path / "out", SCHEMA[["id"]])
    firsts = np.sort(np.unique(ids, return_index=True)[1])
    assert sides(tmp_path / "out")[0].to_arrow()["id"].to_pylist() == ids[firsts].tolist()


@pytest.mark.parametrize("source", ["files", "dask", "memory", "filtered"])
def test_every_source_is_split_on_a_cluster(write, tmp_path, client, source):
    frame = pd.DataFrame({"id": [1, 2, 3, 2, 5, 6], "score": [1, 1, 1, 1, -1, 1]})
    dataset = {
        "files": lambda: Dataset(write(frame, row_group_size=2), part_size=1),
        "dask": lambda: Dataset(dd.from_pandas(frame, npartitions=3)),
        "memory": lambda: Dataset(frame, npartitions=3),
        "filtered": lambda: Dataset(write(frame), filters=[("id", "<", 9)]),
    }[source]()
    dataset.quarantine(tmp_path / "out", SCHEMA)
    valid, invalid = sides(tmp_path / "out")
    assert rows_of(valid, "id") == [(1,), (2,), (3,), (6,)]
    assert rows_of(invalid, "id", "quarantine_row") == [(2, 3), (5, 4)]


def test_the_folder_may_be_on_s3(s3):
    dataset = Dataset({"id": [1, 1], "score": [1, 1]})
    dataset.quarantine(f"{s3.url}/out", SCHEMA, storage_options=s3.options)
    assert [side.num_rows for side in sides(f"{s3.url}/out", storage_options=s3.options)] == [1, 1]


@pytest.mark.slow
def test_files_are_split_as_tables_in_memory_are(tmp_path):
    rng = random.Random(1)
    for case in range(60):
        table, schema = random_case(rng)
        table = table.append_column("row", pa.array(range(len(table)), pa.int64()))
        pq.write_table(table, path := tmp_path / f"{case}.parquet", row_group_size=4)
        Dataset(path, part_size=500).quarantine(tmp_path / str(case), schema)
        valid, invalid = (side.to_arrow() for side in sides(tmp_path / str(case)))
        kept, failed, _ = quarantine(table, schema)
        assert valid["row"].to_pylist() == kept["row"].to_pylist()
        assert repr(invalid.select(failed.column_names).to_pylist()) == repr(failed.to_pylist())
