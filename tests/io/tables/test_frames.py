import io
import pickle
from decimal import Decimal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, check, profile
from merlin_schema.arrays.export import for_cudf
from tests.io.tables.samples import NAN, awkward, column, exact

SERIES = {
    "int": pd.Series([1, 2, 3], dtype="int16"),
    "float": pd.Series([NAN, 1.5, 2], dtype="float32"),
    "bool": pd.Series([True, False, True]),
    "masked": pd.Series([None, 2**53 + 1, 3], dtype="Int64"),
    "masked bool": pd.Series([None, True, False], dtype="boolean"),
    "default text": pd.Series([None, "a", "b"]),
    "string": pd.Series([None, "a", "b"], dtype="string"),
    "objects": pd.Series([None, "a", "b"], dtype=object),
    "large objects": pd.Series([None, 2**53 + 1, 1], dtype=object),
    "category": pd.Series(pd.Categorical([None, "a", "b"], ["b", "a", "z"], ordered=True)),
    "number category": pd.Series(pd.Categorical([None, 2**53 + 1, 1], [2**53 + 1, 1])),
    "lists": pd.Series([None, [1, 2], []]),
    "dicts": pd.Series([None, {"x": 1}, {"x": None}]),
    "decimals": pd.Series([None, Decimal("0.10"), Decimal("1.00")]),
    "naive": pd.Series([None, "2024-01-01", "2024-01-02"], dtype="datetime64[ns]"),
    "zoned": pd.Series([None, "2024-01-01", "2024-06-01"], dtype="datetime64[us, Europe/Paris]"),
    "durations": pd.Series([None, 1, 2], dtype="timedelta64[s]"),
    "arrow": pd.Series([None, [1], []], dtype=pd.ArrowDtype(pa.list_(pa.int8()))),
}
FRAME = pd.DataFrame(SERIES)


def test_a_pandas_frame_comes_back_as_it_was():
    data = Dataset(FRAME, npartitions=3)
    lazy = data.to_ddf()
    for result in (data.compute(), data.head(), lazy.compute(), pd.concat(data.to_iter())):
        pd.testing.assert_frame_equal(result.reset_index(drop=True), FRAME)
    assert all(part.compute().dtypes.equals(lazy.dtypes) for part in lazy.partitions)
    assert lazy[lazy["int"] > 1]["lists"].compute().tolist() == [[1, 2], []]
    assert column(data, "float") == [None, 1.5, 2]


def test_a_dask_frame_gives_the_same_table():
    with dask.config.set({"dataframe.convert-string": False}):
        lazy = dd.from_pandas(FRAME, npartitions=3)
    data = Dataset(lazy)
    assert exact(data.to_arrow()) == exact(Dataset(FRAME).to_arrow())
    assert data.partition_lens == [1, 1, 1]
    assert data.to_ddf().compute()["lists"].tolist() == [None, [1, 2], []]
    assert data.to_ddf().dtypes.equals(data.head(2).dtypes)
    assert column(pickle.loads(pickle.dumps(data)), "int") == [1, 2, 3]


def test_a_dask_frame_on_a_cluster(client):
    lazy = dd.from_pandas(pd.DataFrame({"id": range(6)}), npartitions=3).shuffle("id")
    data = Dataset(lazy, filters=[("id", ">", 1)])
    assert data.num_rows == 4
    assert sorted(column(data)) == [2, 3, 4, 5]


def test_only_a_named_index_is_data():
    frame = pd.DataFrame({"v": [1, 2]}, index=[7, 8])
    assert Dataset(frame).schema.column_names == ["v"]
    named = frame.rename_axis("user")
    for source in (named, dd.from_pandas(named, npartitions=2)):
        assert Dataset(source).to_arrow() == pa.table({"user": [7, 8], "v": [1, 2]})
    half_named = named.set_index(pd.Index([0, 1]), append=True)
    assert Dataset(half_named).schema.column_names == ["user", "v"]


def test_arrow_and_polars_come_back_as_they_were():
    table = awkward(7)
    assert exact(Dataset(table, npartitions=3).compute()) == exact(table)
    frame = pl.from_arrow(table.drop_columns("pairs"))
    assert Dataset(frame, npartitions=3).compute().equals(frame)
    assert Dataset(frame).head(2).schema == frame.schema
    assert isinstance(Dataset(frame).to_ddf().compute(), pd.DataFrame)


@pytest.mark.parametrize(
    "values",
    [
        pa.array(["x", "a", None], pa.string_view()),
        pa.array(["x", "a", None], pa.large_string()),
        pa.array(["x", "a", None]).dictionary_encode(),
        pa.array([["x"], ["a"], None], pa.large_list_view(pa.string())),
        pa.array([["x"], ["a"], None], pa.list_(pa.dictionary(pa.int8(), pa.string()))),
        pa.RunEndEncodedArray.from_arrays([2, 3], ["a", None]),
    ],
    ids=lambda values: str(values.type),
)
def test_layouts_become_plain(values):
    held = Dataset(pa.table({"v": values[1:]})).to_arrow()["v"]
    assert held == pa.chunked_array([values[1:].to_pylist()])


def test_a_dict_of_arrays():
    arrays = {"m": np.eye(2), "l__values": np.arange(3), "l__offsets": np.array([0, 1, 3])}
    data = Dataset(arrays, npartitions=2)
    arrays["m"][0, 0] = arrays["l__values"][0] = 9
    assert data.compute().to_pydict() == {"m": [[1, 0], [0, 1]], "l": [[0], [1, 2]]}


def test_edits_to_a_frame_do_not_reach_the_dataset():
    frame = pd.DataFrame({"id": [1, 2], "masked": pd.array([1, 2], "Int64")})
    data = Dataset(frame)
    result = data.compute()
    frame.iloc[0] = result.iloc[1] = 9
    assert data.to_arrow().to_pydict() == {"id": [1, 2], "masked": [1, 2]}


def test_arrow_metadata_gives_the_schema():
    schema = Schema([ColumnSchema("id", Tags.ITEM_ID, dtype="int32", max=5)], name="items")
    assert Dataset(pa.table({"id": [1]}, schema.to_arrow())).schema == schema


def test_the_schema_can_be_assigned_and_edited():
    given = Schema([ColumnSchema("b", Tags.ITEM, dtype="int64"), ColumnSchema("a", dtype="int64")])
    data = Dataset({"a": [1], "b": [2]}, schema=given)
    earlier = data.take(1)
    data.schema["b"].remove_tag(Tags.ITEM)
    data.schema["a"] = ColumnSchema("a", dtype="float32")
    assert data.to_arrow().schema == pa.schema({"b": pa.int64(), "a": pa.float32()})
    assert not data.take(1).schema["b"].tags
    assert earlier.schema == given
    assert Tags.ITEM in given["b"].tags
    data.schema = Schema(["a", ColumnSchema("later", dtype="string", optional=True)])
    assert data.to_arrow() == pa.table({"a": [1], "later": pa.nulls(1, pa.string())})


@pytest.mark.parametrize("as_source", [dict, lambda data: dd.from_dict(data, npartitions=2)])
def test_a_check_sees_the_data_as_it_is_held(as_source):
    schema = Schema([ColumnSchema("id", dtype="int8", min=1)])
    data = Dataset(as_source({"id": [1, 2, 0, 300], "extra": [1] * 4}), schema=schema)
    report = data.check()
    assert sorted(f.examples[0].row for f in report.errors) == [2, 3]
    assert [(f.rule, f.column) for f in report.warnings] == [("column.undeclared", "extra")]
    assert "column.type" in [f.rule for f in data.check(strict_dtypes=True).errors]


def test_a_check_of_a_derived_dataset_sees_its_rows():
    schema = Schema([ColumnSchema("id", dtype="int64", min=1, max=9)])
    data = Dataset({"id": [10, 1, 9, 0], "extra": [1] * 4}, npartitions=2).sort_by_keys("id")
    report = data.check(schema)
    found = {f.rule: f.examples[0].row for f in report.errors}
    assert found == {"value.min": 0, "value.max": 3}
    assert [f.column for f in report.warnings] == ["extra"]


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        (5, {}, "expected a table"),
        ([1, 2], {}, "must hold paths"),
        ({"a": [1, "x"]}, {}, "'a' holds Python objects of no single type"),
        ({"a": [1], "b": [1, 2]}, {}, "'b' has 2 rows"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), {}, "several columns named 'a'"),
        ({"a": [1]}, {"schema": "schema.pbtxt"}, "must be a Schema"),
        ({"a": [1]}, {"schema": Schema(["b"])}, "lacks the column 'b'"),
        ({"abc": [1]}, {"columns": ["abd"]}, "did you mean 'abc'"),
        ({"a": [1]}, {"npartitions": 0}, "npartitions must be"),
        ({"a": [1]}, {"colums": ["a"]}, "no argument 'colums'; did you mean 'columns'"),
        ({"a": [1]}, {"client": None}, "no argument 'client'; work runs on the active"),
        ({"a": [1]}, {"dtypes": {"a": "int8"}}, "types come from schema="),
        ({"a": [1]}, {"lineterminator": ";"}, "for text files it takes sep, "),
        ({"a": [1]}, {"schema": pa.schema({"a": pa.int8()})}, "Schema.from_arrow"),
        (pd.Series([1]), {}, "or paths or URLs, not Series$"),
        (io.BytesIO(b"a\n1\n"), {}, "or paths or URLs, not BytesIO$"),
        ([pd.DataFrame()], {}, "not DataFrame; make one table"),
        (Dataset({"a": [1]}), {"npartitions": 2}, "use part_size or repartition"),
    ],
)
def test_bad_arguments(source, arguments, message):
    with pytest.raises((TypeError, ValueError, KeyError), match=message):
        Dataset(source, **arguments).to_arrow()


def test_cudf_is_given_only_types_that_it_takes():
    """This runs no cuDF. It holds our side to the types that cuDF's source accepts."""
    fixed = pa.list_(pa.float32(), 1)
    table = pa.table(
        {
            "half": pa.array(np.ones(1, np.float16)),
            "large": pa.array([[1]], pa.large_list(pa.int8())),
            "inside": pa.array([{"v": [1.0]}], pa.struct({"v": fixed})),
            "coded": pa.array(["a"]).dictionary_encode(),
        },
        metadata={"pandas": "{}"},
    )
    given = for_cudf(Dataset(table).to_arrow())
    inside = pa.struct({"v": pa.list_(pa.float32())})
    assert given.schema.types == [pa.float32(), pa.list_(pa.int8()), inside, pa.string()]
    assert not given.schema.metadata
    with pytest.raises(TypeError, match="cuDF cannot hold the binary values of 'b'"):
        for_cudf(pa.table({"b": [b"x"]}))


_KINDS = pa.array([0, 1, 0, 0], pa.int8())


@pytest.mark.parametrize(
    "field",
    [
        pa.UnionArray.from_sparse(_KINDS, [pa.array([1, 2, 3, None]), pa.array(list("abcd"))]),
        pa.UnionArray.from_dense(
            _KINDS, pa.array([0, 0, 1, 2], pa.int32()), [pa.array([1, 3, None]), pa.array(["b"])]
        ),
        pa.RunEndEncodedArray.from_arrays([3, 4], pa.array([1, None])),
    ],
    ids=["sparse union", "dense union", "runs"],
)
def test_a_field_without_a_bitmap_of_its_own_in_structs_with_nulls(field):
    nulls = pa.array([False, False, True, False])
    table = pa.table({"s": pa.StructArray.from_arrays([field], ["f"], mask=nulls)})[1:]
    fields = [ColumnSchema("f", nullable=False)]
    schema = Schema([ColumnSchema("s", dtype="struct", fields=fields)])
    for report in (check(table, schema), Dataset(table).check(schema)):
        (error,) = report.errors
        assert (error.rule, error.column, error.rows) == ("value.null", "s.f", 1)
    inner = profile(table)["s"].fields["f"]
    assert (inner.rows, inner.nulls, inner.count) == (2, 1, 1)


def test_a_check_computes_each_partition_once_and_counts_rows_from_the_start():
    computed = []

    def part(first):
        computed.append(first)
        return pd.DataFrame({"a": [first, first + 1, 1]})

    meta = pd.DataFrame({"a": [0]})[:0]
    frame = dd.from_delayed([dask.delayed(part)(n) for n in (10, 20, 30)], meta=meta)
    report = Dataset(frame).check(Schema([ColumnSchema("a", dtype="int64", max=20, unique=True)]))
    rows = {error.rule: [example.row for example in error.examples] for error in report.errors}
    assert rows == {"value.max": [4, 6, 7], "value.unique": [5, 8]}
    assert sorted(computed) == [10, 20, 30]
