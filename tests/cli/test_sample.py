import math
import os

import pytest

from merlin_io import Dataset
from merlin_io.sampling import write
from merlin_schema import ColumnSchema, Schema, load, sample, save

AWKWARD = ["", " a ", 'say "hi"', "a,b;c", "line\r\nend", "back\\slash\x01", "NA", "é😀"]
SOME_NULLS = {"min_non_null_fraction": 0.5}
VARIED = Schema(
    [
        ColumnSchema("id", dtype="uint64", min=2**63, unique=True),
        ColumnSchema('odd, "name"', dtype="string", allowed_values=AWKWARD, **SOME_NULLS),
        ColumnSchema("far", dtype="float32", allowed_values=[math.inf, -math.inf, 0.1]),
        ColumnSchema("words", dtype="string", dims=(None, None), allowed_values=AWKWARD),
        ColumnSchema("grid", dtype="float64", dims=(None, 2, (0, 2)), **SOME_NULLS),
        ColumnSchema(
            "point", dtype="struct", fields=[ColumnSchema("on", dtype="date")], **SOME_NULLS
        ),
        *(
            ColumnSchema(dtype, dtype=dtype, **SOME_NULLS)
            for dtype in (
                *("bool", "binary", "decimal(20, 9)", "time[s]", "duration[ms]"),
                *("timestamp[s]", "timestamp[us, Europe/Paris]"),
            )
        ),
    ]
)


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(write, "_PIECE_BYTES", 10_000)
    monkeypatch.setattr(write, "ROW_GROUP_BYTES", 20_000)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("path", ["out", "a/b.parquet", "b.csv", "b.jsonl", "memory://s/b.arrow"])
def test_every_format_holds_the_rows_of_sample(run, path):
    save(VARIED, "varied.json")
    result = run("sample varied.json --rows 200 --seed 4 --force -o", path)
    assert (result.status, result.out) == (0, f"Wrote 200 rows of 13 columns to {path}.\n")
    assert run("validate varied.json --strict-dtypes --data", path).status == 0
    assert Dataset(path, schema=VARIED).to_arrow().to_pylist() == sample(VARIED, 200, 4).to_pylist()


def test_a_folder_has_its_schema_and_the_columns_of_its_environment(run):
    label = ColumnSchema("label", dtype="bool", nullable=False, not_in_environments=["serving"])
    save(Schema([label, ColumnSchema("x", dtype="bool", unique=True)]), "two.json")
    result = run("sample two.json -o out --rows 5 --environment serving")
    assert "`x` has 3 nulls, because its values ran out." in result.out
    assert load("out").column_names == ["x"]
    assert run("validate out").status == 0
    assert run("validate two.json --data out --environment serving").status == 0


@pytest.mark.parametrize("path", ["out", "out.csv"])
def test_nothing_is_replaced_without_force(run, path):
    assert run("sample schema.pbtxt --rows 0 -o", path).status == 0
    assert run("sample schema.pbtxt --rows 3 --force -o", path).status == 0
    refused = run("sample schema.pbtxt --rows 4 -o", path)
    assert refused.status == 2
    assert refused.err.endswith("pass --force\n")
    assert Dataset(path).num_rows == 3


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        (
            {"dtype": "binary", "pattern": r"\xff"},
            "-o orders.csv",
            "'x', whose bytes are not UTF-8",
        ),
        (
            {"dtype": "string", "max_string_length": 0, "nullable": False},
            "-o orders.csv",
            "read back",
        ),
        ({"dtype": "struct"}, "-o out.parquet", "Parquet cannot hold column 'x'"),
        ({"dtype": "int8"}, "-o out.jsonl --rows 0", "without rows"),
        ({"dtype": "int8"}, "-o out.csv.gz", "not written as .gz"),
        ({"dtype": "int8"}, "-o out --rows 1e3", "not a whole number"),
        ({"dtype": "int8"}, "-o out --environment x", "no environment 'x'"),
        ({"dtype": "int8"}, "-o .", "would remove schema.pbtxt"),
        ({"dtype": "bool", "unique": True, "nullable": False}, "-o out", "`x` is unique"),
    ],
)
def test_a_refusal_changes_nothing(run, folder, columns, arguments, message):
    save(Schema([ColumnSchema("x", **columns)]), "schema.pbtxt")
    before = {name: (folder / name).read_bytes() for name in os.listdir()}
    result = run(f"sample schema.pbtxt --rows 5 --force {arguments}")
    assert result.status == 2
    assert message in result.err
    assert {name: (folder / name).read_bytes() for name in os.listdir()} == before


def test_a_contradiction_is_shown_with_its_line(run):
    save(Schema([ColumnSchema("x", dtype="int8", min=2, max=1)]), "bad.pbtxt")
    result = run("sample bad.pbtxt -o out --rows 1")
    assert result.status == 1
    assert "error[schema.range]" in result.err


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("name", ["out", "out.arrow"])
def test_a_cluster_writes_the_same_rows_to_s3(run, cluster, s3, name):
    options = [f"--storage-option={key}={value}" for key, value in s3.options.items()]
    url, schema = f"{s3.url}/{name}", load("schema.pbtxt")
    line = f"sample schema.pbtxt --rows 300 --scheduler {cluster.scheduler_address} -o {url}"
    assert run(line, *options).status == 0
    assert Dataset(url, schema=schema, storage_options=s3.options).to_arrow() == sample(schema, 300)
    assert [path.rpartition("/")[2] for path in s3.filesystem.ls(s3.url)] == [name]
