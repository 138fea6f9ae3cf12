import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import merlin_schema
from merlin.core import dispatch as d
from merlin.core import protocols
from merlin.core.dispatch.lists import group_values_offsets, ungroup_values_offsets
from merlin.dispatch.lazy import LazyDispatcher, lazy_singledispatch
from merlin.table import NumpyColumn, TensorTable

BIG = 2**53 + 1
LISTS = pd.Series([[1], [], [2, 3]], index=[7, 8, 9], name="l")
FRAME = pd.DataFrame({"a": [1, 2]})


def cells(series):
    return [np.asarray(cell).tolist() for cell in series]


def arrow_series(values, kind):
    return pd.Series(values, dtype=pd.ArrowDtype(kind))


def test_constructors():
    assert (d.get_lib(), d.DataFrameType, d.SeriesType) == (pd, pd.DataFrame, pd.Series)
    assert d.make_df({"a": [1, 2]}, device="cpu").equals(FRAME)
    assert d.make_df().empty
    assert d.make_series([1, 2]).tolist() == [1, 2]
    assert d.nullable_series([BIG, None], FRAME, np.dtype("int64")).tolist() == [BIG, pd.NA]
    assert d.annotate("name", color="green")(len) is len


def test_type_checks():
    checks = (d.is_dataframe_object, d.is_series_object, d.is_cpu_object)
    assert [[check(x) for check in checks] for x in (FRAME, LISTS, [])] == [
        [True, False, True],
        [False, True, True],
        [False, False, False],
    ]
    assert [d.is_string_dtype(np.dtype(t)) for t in (object, int)] == [True, False]
    assert [d.series_has_nulls(pd.Series(v)) for v in ([1, None], [1])] == [True, False]


@pytest.mark.parametrize(
    ("column", "dtype"),
    [
        (LISTS, np.int64),
        (pd.Series([None, np.array([]), np.array([1], "int8")]), np.int8),
        (pd.Series([["a"]]), object),
        (arrow_series([None, [1]], pa.large_list(pa.uint8())), np.uint8),
        (np.zeros((2, 2), "float32"), np.float32),
        (NumpyColumn([[1.5], []]), np.float64),
        *[(scalars, None) for scalars in (FRAME["a"], np.zeros(2), NumpyColumn([1]))],
        *[(pd.Series(values, dtype=object), None) for values in (["a"], [None], [])],
    ],
)
def test_lists_are_told_by_more_than_the_first_row(column, dtype):
    assert d.is_list_dtype(column) == (dtype is not None)
    assert d.list_val_dtype(column) == dtype


def test_lists_come_apart_and_together():
    values, offsets = d.pull_apart_list(LISTS)
    assert (values.to_dict(), offsets.tolist()) == ({0: 1, 1: 2, 2: 3}, [0, 1, 1, 3])
    assert d.flatten_list_column_values(LISTS).equals(values)
    assert d.flatten_list_column(LISTS).to_dict("list") == {"l": [1, 2, 3]}
    assert cells(d.create_multihot_col(offsets, values)) == LISTS.tolist()
    encoded = d.encode_list_column(LISTS, values * 2, dtype="float32")
    assert (cells(encoded), encoded[9].dtype) == ([[2], [], [4, 6]], np.float32)
    with pytest.raises(ValueError, match="3 elements, not 1"):
        d.encode_list_column(LISTS, [1])
    assert d.pull_apart_list(pd.Series([[[1], [2]], [[3]]]))[0].tolist() == [[1], [2], [3]]


@pytest.mark.parametrize("dtype", [object, pd.ArrowDtype(pa.list_(pa.int64()))], ids=str)
def test_nulls_in_lists_change_no_integer(dtype):
    values, offsets = d.pull_apart_list(pd.Series([None, [BIG, None]], dtype=dtype))
    assert (values.tolist(), offsets.tolist()) == ([BIG, pd.NA], [0, 0, 2])


def test_fixed_lists_spread_over_columns():
    frame = pd.DataFrame({"f": [[1, 2], [3, 4]], "a": [5, 6]}, index=[9, 8])
    exploded = d.dataframe_columnwise_explode(frame)
    assert exploded.to_dict("split") == {
        "index": [9, 8],
        "columns": ["a", "f_0", "f_1"],
        "data": [[5, 1, 2], [6, 3, 4]],
    }
    with pytest.raises(ValueError, match="'l' differ in length"):
        d.columnwise_explode(LISTS)


def test_joining():
    other = pd.DataFrame({"b": [3, 4]}, index=[9, 8])
    assert d.concat_columns([FRAME, other]).to_dict("list") == {"a": [1, 2], "b": [3, 4]}
    assert d.concat_columns([{"a": 1}, {"b": 2}]) == {"a": 1, "b": 2}
    tables = [TensorTable.from_df(frame) for frame in (FRAME, other)]
    assert d.concat_columns(tables).columns == ["a", "b"]
    assert d.concat_columns([FRAME, other.head(1)])["b"].isna().tolist() == [False, True]
    assert d.concat([FRAME, FRAME], ignore_index=True)["a"].to_dict() == {0: 1, 1: 2, 2: 1, 3: 2}
    assert d.add_to_series(FRAME["a"], 0).tolist() == [0, 1, 2]
    assert d.add_to_series(FRAME["a"], [0], prepend=False).tolist() == [1, 2, 0]


def test_arrays():
    made = [d.arange(2, FRAME, "int8"), d.array([0, 1], dtype="int8"), d.zeros(2, dtype="int8")]
    assert [(a.tolist(), a.dtype) for a in made] == [([0, 1], "int8")] * 2 + [([0, 0], "int8")]


def test_random_numbers():
    assert d.random_state(1).rand() == np.random.RandomState(1).rand()

    def draw(rank):
        np.random.seed(0)
        return d.generate_local_seed(rank, 2), *d.random_uniform(2)

    assert draw(0) == draw(0)
    assert set(draw(0)).isdisjoint(draw(1))


def test_a_hash_depends_on_the_value_alone():
    hashes = d.hash_series(pd.Series([5, 6, 5], index=[9, 8, 7]))
    assert hashes.tolist() == merlin_schema.hash_rows({"any": [5, 6, 5]}).tolist()
    assert hashes[0] == hashes[2] != hashes[1]


def test_hexadecimal_text():
    assert d.hex_to_int(pd.Series(["ffffffff", "0a", None])).tolist() == [-1, 10, pd.NA]
    with pytest.raises(ValueError, match="32 bits"):
        d.hex_to_int(pd.Series(["100000000"]))


def test_dicts_of_arrays():
    frame = pd.DataFrame({"l": LISTS, "n": pd.array([BIG, None, 1])})
    arrays = d.dict_from_df(frame)
    assert {key: array.tolist() for key, array in arrays.items()} == {
        "l__values": [1, 2, 3],
        "l__offsets": [0, 1, 1, 3],
        "n": [BIG, None, 1],
    }
    grouped = group_values_offsets(arrays | {"lone__values": np.zeros((3, 2))})
    assert list(grouped) == ["l", "n", "lone__values"]
    assert list(ungroup_values_offsets(grouped)) == [*arrays, "lone__values"]
    assert cells(d.df_from_dict(arrays)["l"]) == LISTS.tolist()
    assert cells(d.df_from_dict(grouped)["lone__values"]) == [[0, 0]] * 3
    with pytest.raises(ValueError, match="rows"):
        d.df_from_dict({"a": np.zeros(1), "b": np.zeros(2)})


def test_converting_and_reading():
    import dask.dataframe as dd

    assert d.convert_data(d.to_arrow(FRAME)).equals(FRAME)
    collection = d.convert_data(LISTS.to_frame(), to_collection=True, npartitions=2)
    assert (collection.npartitions, collection.compute()["l"].tolist()) == (2, LISTS.tolist())
    assert d.convert_data(collection) is collection
    with pytest.raises(NotImplementedError, match=r"cudf\.from_pandas"):
        d.convert_data(FRAME, cpu=False)
    assert d.read_dispatch() is d.read_parquet_dispatch(FRAME) is pd.read_parquet
    assert d.read_dispatch(collection=True, fmt="csv") is dd.read_csv


def test_protocols():
    kinds = (protocols.DictLike, protocols.Transformable, protocols.DataFrameLike)
    met = [sum(isinstance(x, kind) for kind in kinds) for x in ([], {}, TensorTable(), FRAME)]
    assert met == [0, 1, 2, 3]
    columns = (LISTS, NumpyColumn([1]), [])
    assert [isinstance(x, protocols.SeriesLike) for x in columns] == [True, True, False]


def test_lazy_dispatch_registers_a_library_when_it_first_comes_up():
    describe, loaded = lazy_singledispatch("describe"), []
    describe.register((int, float))(lambda value, unit="": f"number{unit}")

    @describe.register_lazy("numpy")
    def _():
        loaded.append("numpy")
        describe.register(np.ndarray, len)

    assert (describe(1), describe(1.5, unit="!"), loaded) == ("number", "number!", [])
    assert (describe(np.zeros(2)), describe.dispatch(np.matrix), loaded) == (2, len, ["numpy"])
    with pytest.raises(NotImplementedError, match=r"`builtins\.str` has no .* of len"):
        LazyDispatcher(len)("text")


def test_nested_lists_have_the_type_of_their_innermost_elements():
    assert d.list_val_dtype(pd.Series([[[1.5], [2.5]]])) == np.float64
    assert (d.is_list_dtype([[1]]), d.is_list_dtype([1])) == (True, False)
