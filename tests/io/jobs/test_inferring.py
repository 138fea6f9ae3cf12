from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, infer, load


@pytest.fixture
def inferred(tmp_path):
    """Writes text or Parquet files, and returns a schema that they are shown to meet."""

    def inferred(files, update=None, **options):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_text(content)
            else:
                pq.write_table(pa.table(content), path)
        dataset = Dataset(tmp_path, **options)
        schema = dataset.infer(update=update and Schema(update))
        assert dataset.check(schema).ok
        return schema

    return inferred


def column(name, dtype, **facts):
    return ColumnSchema(name, dtype=dtype, **{"dims": (None,), **facts})


def types(columns):
    return {c.name: c.dtype.name + "*" * c.open_width + "?" * c.optional for c in columns}


def test_text_files_that_differ(inferred):
    schema = inferred({"a.csv": "zip,x,e\n1,1,\n2,2,\n", "b.csv": "zip,x,e,w\nA1,1.5,q,1\n"})
    assert types(schema) == {"zip": "string", "x": "float64", "e": "string", "w": "int64?"}
    assert [c.name for c in schema if c.nullable] == ["e"]


def test_json_whose_structs_differ(inferred):
    one, other = '{"s": {"x": 1, "y": 1}, "l": []}\n', '{"s": {"x": "k", "z": true}, "l": [1]}\n'
    schema = inferred({"a.jsonl": one, "b.jsonl": other})
    assert types(schema["s"].fields) == {"x": "unknown", "y": "int64?", "z": "bool?"}
    assert (schema["l"].dtype.name, schema["l"].is_list) == ("int64", True)


def test_parquet_files_whose_types_differ(inferred):
    pairs = {
        "int32": (pa.array([1], "int8"), pa.array([1], "int32")),
        "float64": ([2**60 + 1], [0.5]),
        "int64*": (pa.array([2**63], "uint64"), [-1]),
        "string*": (["x"], [b"x"]),
        "unknown": ([1], ["x"]),
    }
    files = {
        f"{side}.parquet": {name: pair[side] for name, pair in pairs.items()} for side in (0, 1)
    }
    assert types(inferred(files)) == {name: name for name in pairs}


def test_hive_folders(inferred):
    files = {"d=1/k=a/p.parquet": {"x": [1]}, "d=2/k=1/p.parquet": {"x": [1.5]}}
    assert types(inferred(files)) == {"x": "float64", "d": "int64", "k": "string"}


def test_text_that_does_not_parse_as_declared(inferred):
    text = "i,j,d,t,s,l\n1.5,abc,1.234,2024-01-01T00:00:00.5,007,5\n2,1,1,2024-01-01T00:00:00,1,6\n"
    old = [
        *(column(name, "int32") for name in "ij"),
        column("d", "decimal(4, 2)", max=1),
        column("t", "timestamp[s]"),
        column("s", "string", allowed_values=["1"]),
        column("l", "int8", dims=(None, 2)),
    ]
    new = inferred({"a.csv": text}, old)
    names = ["float64", "unknown", "decimal(5, 3)", "timestamp[ms]", "string", "int8"]
    assert list(types(new).values()) == names
    assert (str(new["d"].max), new["d"].max) == ("1.234", Decimal("1.234"))
    assert new["s"].allowed_values == ("1", "007")


@pytest.mark.parametrize(
    ("options", "highest"), [({"columns": ["a"]}, 9), ({"filters": [("a", "<", 9)]}, 5)]
)
def test_some_columns_or_rows(inferred, options, highest):
    files, other = {"a.csv": "a,b\n1,x\n5,y\n9,z\n"}, column("b", "string")
    new = inferred(files, [column("a", "int8", max=3), other], **options)
    assert new == Schema([column("a", "int8", max=highest), other])
    assert inferred(files, **options).column_names == options.get("columns", ["a", "b"])


def test_on_a_cluster(inferred, client):
    words = [f"w{number}" for number in range(2000)]
    files = {"a.parquet": {"w": words}, "b.parquet": {"w": [*words, "new"]}}
    assert inferred(files) == infer({"w": [*words, *words, "new"]})
    new = inferred(files, [column("w", "string", allowed_values=words)])
    assert new["w"].allowed_values == (*words, "new")


def test_a_dataset_in_memory():
    table = pa.table({"size": ["S", "M"] * 10})
    assert Dataset(table, npartitions=3).infer() == infer(table)
    old = Schema([column("size", "string", allowed_values=["S"])])
    assert Dataset(table, npartitions=3).infer(update=old) == infer(table, update=old)


@pytest.mark.filterwarnings("ignore::merlin_schema.SchemaWarning")
def test_real_files(corpus):
    for path in (*corpus.glob("parquet/*"), *corpus.glob("pairs/*/data.*")):
        dataset = Dataset(path)
        stored = next(map(load, path.parent.glob("schema.*")), None)
        assert dataset.check(dataset.infer(update=stored)).ok, path
