import datetime
import decimal
from importlib.util import find_spec

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema

NAN = float("nan")


def fed(values, kind=None, dims=None, facts=None, **options):
    """Return the one batch of a column `x`."""
    table = pa.table({"x": pa.array(values, kind)})
    schema = dims and Schema([ColumnSchema("x", dims=(None, *dims), **facts or {})])
    (batch,) = Dataset(table, schema=schema).batches(100, **options)
    return batch


def assert_batch(batch, **expected):
    assert list(batch) == list(expected)
    for key, values in expected.items():
        np.testing.assert_array_equal(batch[key], values)
        assert batch[key].shape == np.shape(values)


def test_numbers_keep_their_types(numbers):
    (batch,) = Dataset(numbers).batches(3)
    for name in numbers.column_names[:-2]:
        np.testing.assert_array_equal(batch[name], numbers[name].to_numpy(), strict=True)
    assert (batch["fixed"].dtype, batch["fixed"].shape) == (np.int16, (3, 2))
    assert batch["ragged__offsets"].dtype == np.int64


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("source", ["memory", "cast", "parquet"])
def test_writing_to_a_batch_changes_nothing_else(numbers, shuffle, size, source, tmp_path):
    pq.write_table(numbers, tmp_path / "a.parquet")
    dataset, before = Dataset(tmp_path if source == "parquet" else numbers), numbers.to_pydict()
    if source == "cast":
        dataset.schema["int8"] = ColumnSchema("int8", dtype="int64")
        dataset = dataset.take(3)
    batches = dataset.batches(size, shuffle=shuffle, seed=1)
    expected = [{key: array.tolist() for key, array in batch.items()} for batch in batches]
    for array in dataset.example_batch("numpy", batch_size=size).values():
        array[...] = 1
    for batch, values in zip(batches, expected, strict=True):
        for key, array in batch.items():
            assert array.tolist() == values[key]
            assert array.flags.c_contiguous
            array[...] = 1
    assert numbers.to_pydict() == dataset.to_arrow().to_pydict() == before


@pytest.mark.parametrize(
    "derive",
    [
        lambda data: data,
        lambda data: data.take(3),
        lambda data: data.split(by="x", at=5)[0],
        lambda data: Dataset(data, filters=[("x", "<", 5)]),
        lambda data: Dataset(data, schema=Schema([ColumnSchema("x", dtype="int32")])),
    ],
)
def test_decoded_parquet_is_fed_without_a_copy(derive, tmp_path, monkeypatch):
    pq.write_table(pa.table({"x": [1, 2, 3]}), tmp_path / "a.parquet")
    batches = derive(Dataset(tmp_path)).batches(2)
    monkeypatch.setattr(pa, "concat_arrays", lambda _: pytest.fail("the rows were copied"))
    assert [batch["x"].tolist() for batch in batches] == [[1, 2], [3]]


def test_a_fill_for_columns_of_nulls_does_not_reach_later_batches(tmp_path):
    table = pa.table({"x": [None] * 100, "items": [[None]] * 100})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=50)
    columns = [ColumnSchema("x", dtype="int8"), ColumnSchema("items", dtype="int8", dims=(None, 1))]
    for batch in Dataset(tmp_path, schema=Schema(columns)).batches(3, fill=-1, window=3):
        for array in batch.values():
            assert (array == -1).all()
            array[...] = 85


def test_fixed_lists_are_dense():
    square = [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]
    assert_batch(fed(square, dims=(2, 2)), x=square)
    flat = [[1, 2, 3, 4], [5, 6, 7, 8]]
    assert_batch(fed(flat, dims=(2, 2), facts={"allow_flat": True}), x=square)
    assert_batch(fed([[], []], pa.list_(pa.int8()), dims=(0,)), x=[[], []])
    with pytest.raises(
        ValueError, match=r"'x' has a list of length 1, but .* fixes the length at 2"
    ):
        fed([[1], [2, 3, 4]], dims=(2,))


def test_ragged_lists_of_fixed_lists_have_values_with_two_axes():
    batch = fed([[[1, 2], [3, 4]], [], [[5, 6]]], dims=(None, 2))
    assert_batch(batch, x__values=[[1, 2], [3, 4], [5, 6]], x__offsets=[0, 2, 2, 3])


def test_lists_are_padded_and_cut_only_on_request():
    lists = [[1, 2, 3], [], [4]]
    padded = fed(lists, dims=((0, 4),), pad=True, pad_value=-1)
    assert_batch(padded, x=[[1, 2, 3, -1], [-1] * 4, [4, -1, -1, -1]])
    for pad in (2, {"x": 2}):
        assert_batch(fed(lists, pad=pad), x=[[1, 2], [0, 0], [4, 0]])
    with pytest.raises(ValueError, match=r"'x' has a list of length 3, but .* maximum is 2"):
        fed(lists, dims=((0, 2),), pad=True)
    assert_batch(fed([["a"], []], pad=1), x=[["a"], [""]])


def test_nested_ragged_lists_can_be_padded():
    nested = [[[1], [2, 3]], [[4]]]
    padded = fed(nested, dims=((0, 2), (0, 2)), pad=True)
    assert_batch(padded, x=[[[1, 0], [2, 3]], [[4, 0], [0, 0]]])
    assert_batch(fed(nested, dims=(None, (0, 2)), pad=1), x=[[[1, 0]], [[4, 0]]])


def test_floats_times_and_strings_hold_their_own_nulls():
    assert_batch(fed([1.5, None, -0.5], pa.float32()), x=[1.5, NAN, -0.5])
    assert_batch(fed([[1.5, None], None], dims=(2,)), x=[[1.5, NAN], [NAN, NAN]])
    assert fed(["a", None, "a", "é"])["x"].tolist() == ["a", None, "a", "é"]
    assert fed([b"a\0", None])["x"].tolist() == [b"a\0", None]
    for value in (
        datetime.date(1960, 3, 1),
        datetime.datetime(2024, 3, 1, 12),
        datetime.timedelta(seconds=-5),
    ):
        assert fed([value, None])["x"].tolist() == [value, None]
    noon = fed([datetime.time(12)], pa.time32("s"))["x"]
    assert noon.tolist() == [datetime.timedelta(hours=12)]


@pytest.mark.parametrize(
    ("values", "options", "fill", "expected"),
    [
        ([2**53 + 1, None], {}, -7, {"x": [2**53 + 1, -7]}),
        ([False, None], {}, True, {"x": [False, True]}),
        ([[1, None]], {}, {"x": 7}, {"x__values": [1, 7], "x__offsets": [0, 2]}),
        ([None, [1.5]], {}, 7, {"x__values": [1.5], "x__offsets": [0, 0, 1]}),
        ([None, [1]], {"pad": 2}, 7, {"x": [[0, 0], [1, 0]]}),
        ([None, [1, 2]], {"dims": (2,)}, 7, {"x": [[7, 7], [1, 2]]}),
    ],
)
def test_other_nulls_need_a_fill(values, options, fill, expected):
    with pytest.raises(ValueError, match=r"column 'x' has a null.*fill="):
        fed(values, **options)
    assert_batch(fed(values, fill=fill, **options), **expected)


def test_a_fill_replaces_null_but_not_nan_and_keeps_to_its_kind():
    dataset = Dataset(pa.table({"f": [NAN, None], "s": ["a", None]}))
    (batch,) = dataset.batches(2, fill=2)
    assert_batch(batch, f=[NAN, 2], s=["a", None])
    (batch,) = dataset.batches(2, fill="?")
    assert_batch(batch, f=[NAN, NAN], s=["a", "?"])
    assert dataset.to_arrow()["f"].null_count == 1


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (pa.uint8(), -1),
        (pa.int8(), 128),
        (pa.int64(), 0.5),
        (pa.int64(), NAN),
        (pa.int64(), 2.0**63),
        (pa.int64(), "0"),
        (pa.bool_(), 2),
        (pa.float32(), 1e39),
        (pa.timestamp("s"), 0.5),
        (pa.string(), b"?"),
    ],
)
def test_values_that_do_not_fit_are_refused_at_once(kind, value):
    dataset = Dataset(pa.table({"x": pa.array([[]], pa.list_(kind))}))
    with pytest.raises(ValueError, match=r"fill .* does not fit column 'x'"):
        dataset.batches(1, fill={"x": value})
    with pytest.raises(ValueError, match=r"pad_value .* does not fit column 'x'"):
        dataset.batches(1, pad=2, pad_value=value)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"x": [{"a": 1}]}, {}, "'x' holds struct"),
        ({"x": [None]}, {}, "'x' holds unknown.*declare its dtype"),
        ({"x": ["a"]}, {"framework": "torch"}, "'x' holds string.*torch"),
        ({"x": [[b"a"]]}, {"framework": "cupy"}, "'x' holds binary.*cupy"),
        ({"x": [[[1]]]}, {}, "'x' holds ragged lists within lists"),
        ({"x": [[[1]]]}, {"pad": 2}, "'x' has lists with no maximum length"),
        ({"x": [[1]]}, {"pad": True}, "'x' has lists with no maximum length"),
        ({"x": [1]}, {"pad": {"x": 2}}, "'x', which does not hold ragged lists"),
        ({"x": [1]}, {"pad": {"y": 2}}, "pad names 'y'"),
        ({"x": [1]}, {"fill": {"y": 2}}, "fill names 'y'"),
        ({"x": [1]}, {"fill": "none"}, "fits none of the columns"),
        ({"x": [[1]], "x__values": [1]}, {}, "'x' is fed as 'x__values'"),
        ({"x": [1]}, {"columns": []}, "no columns"),
    ],
)
def test_what_cannot_be_fed_is_refused_at_once(columns, options, message):
    with pytest.raises(ValueError, match=message):
        Dataset(pa.table(columns)).batches(1, **options)


def test_decimals_are_fed_as_floats_and_whole_ones_as_integers():
    prices, ids = [[decimal.Decimal("1.5")]], [decimal.Decimal(2**60 + 1)]
    dataset = Dataset(pa.table({"prices": prices, "id": pa.array(ids, pa.decimal128(38, 0))}))
    for batch in (*dataset.batches(1), dataset.example_batch("numpy")):
        assert (batch["prices__values"].tolist(), batch["id"].tolist()) == ([1.5], [2**60 + 1])
    assert dataset.check(dataset.schema).ok
    with pytest.raises(ValueError, match="'id' does not fit int64"):
        list(Dataset({"id": [decimal.Decimal(2**63)]}).batches(1))


def test_decimals_are_fed_as_the_floats_that_they_are_declared_as():
    schema = Schema([ColumnSchema("x", dtype="float64")])
    (batch,) = Dataset(pa.table({"x": [decimal.Decimal("1.5")]}), schema=schema).batches(1)
    assert_batch(batch, x=[1.5])


@pytest.mark.skipif(find_spec("cupy") is not None, reason="CuPy is installed")
def test_a_missing_framework_is_named():
    with pytest.raises(ImportError, match="needs the package cupy"):
        Dataset({"x": np.arange(2)}).batches(1, framework="cupy")


def tagged(*targets):
    table = pa.table({"a": [1, 2, 3], "b": [4, 5, 6], "c": [[7], [], [8]]})
    columns = Schema.from_arrow(table.schema)
    schema = Schema([c.with_tags("target") if c.name in targets else c for c in columns])
    return Dataset(table, schema=schema)


def test_labels_are_none_or_one_array_or_a_dict():
    ((features, labels),) = tagged().batches(3, ["a"], labels=True)
    assert (list(features), labels) == (["a"], None)
    ((features, labels),) = tagged("b").batches(3, labels=True)
    assert (list(features), labels.tolist()) == (["a", "c__values", "c__offsets"], [4, 5, 6])
    ((features, labels),) = tagged("b", "c").batches(3, labels=True)
    assert_batch(features, a=[1, 2, 3])
    assert_batch(labels, b=[4, 5, 6], c__values=[7, 8], c__offsets=[0, 1, 1, 2])


def test_an_example_is_the_features_of_the_first_rows(files, decoded):
    example = tagged("b").example_batch("numpy", pad=2, fill={"b": 0})
    assert_batch(example, a=[1, 2], c=[[7, 0], [0, 0]])
    assert files([0, 1, 50], 10).example_batch("numpy")["id"].tolist() == [0, 1]
    assert sum(decoded) == 11
    with pytest.raises(ValueError, match="no rows"):
        files([0], 10).example_batch("numpy")
    with pytest.raises(ValueError, match="no features"):
        tagged("a", "b", "c").example_batch("numpy")
