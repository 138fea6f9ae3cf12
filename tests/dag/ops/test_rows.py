"""Filter, Dropna, JoinExternal and Groupby."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_dag import Workflow, ops
from merlin_dag.ops.kernels import lookup
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError

AWKWARD = pa.table(
    {
        "n": [1, 2, 3, 4],
        "big": [2**62 + 1, None, 2**62 + 3, 0],
        "float": [0.0, math.nan, None, -0.0],
        "time": pa.array([1, 2, None, 4], pa.timestamp("ns", "Europe/Paris")),
        "struct": [{"a": 1}, None, {"a": None}, {"a": 2}],
        "lists": [[1], None, [None, math.nan], []],
    }
)


def run(node, data, npartitions=1):
    dataset = data if isinstance(data, Dataset) else Dataset(data, npartitions=npartitions)
    output = Workflow(node).transform(dataset, strict=True)
    assert output.check().ok
    return output.to_arrow()


def column(name, dtype="int64", **facts):
    return ColumnSchema(name, dtype=dtype, dims=(None,), **facts)


def spoiling(frame):
    frame["big"] = 0
    return frame["n"] > 1


@pytest.mark.parametrize(
    "f",
    [
        lambda frame: frame["n"] > 1,
        lambda frame: (frame["n"] > 1).to_numpy(),
        lambda frame: (frame["n"] > 1).tolist(),
        lambda frame: (frame["n"] > 1)[::-1],
        lambda frame: frame[frame["n"] > 1],
        lambda frame: frame.query("n > 1"),
        spoiling,
    ],
)
@pytest.mark.parametrize("npartitions", [1, 4])
def test_kept_rows_come_through_exactly(f, npartitions):
    output = run(AWKWARD.column_names >> ops.Filter(f), AWKWARD, npartitions)
    assert output.schema.types == AWKWARD.schema.types
    assert str(output.to_pylist()) == str(AWKWARD.slice(1).to_pylist())


@pytest.mark.parametrize("npartitions", [1, 4])
def test_missing_values_compare_the_same_in_any_batch(npartitions):
    names = ["n", "big", "float"]
    kept = run(names >> ops.Filter(lambda frame: frame["big"] != 0), AWKWARD, npartitions)
    assert kept["n"].to_pylist() == [1, 3]
    kept = run(names >> ops.Filter(lambda frame: frame["float"] != 0), AWKWARD, npartitions)
    assert kept["n"].to_pylist() == [2, 3]


@pytest.mark.parametrize(
    ("f", "message"),
    [
        (lambda frame: None, "bool mask or a frame"),
        (lambda frame: frame["n"], "not int64 values"),
        (lambda frame: [True], "mask of 1"),
        (lambda frame: frame[1:].reset_index(drop=True) * 2, "unchanged"),
        (lambda frame: frame.drop(columns="n"), "unchanged"),
        (lambda frame: pd.concat([frame, frame], ignore_index=True), "unchanged"),
        (lambda frame: frame.assign(n=0), "unchanged"),
        (lambda frame: pd.concat([frame, frame]), "unchanged"),
    ],
)
def test_a_filter_that_does_not_choose_rows_is_an_error(f, message):
    with pytest.raises(ValueError, match=message):
        run(["n"] >> ops.Filter(f), AWKWARD)


@pytest.mark.parametrize(
    ("f", "rows"),
    [
        (lambda frame: frame[frame["n"] > 1].reset_index(drop=True), [1, 2, 3, 5, 6, 7]),
        (lambda frame: frame[frame["n"] > 3].reset_index(), [3, 7]),
        (lambda frame: frame[frame["n"] > 9].reset_index(drop=True), []),
        (lambda frame: frame.drop_duplicates("n", ignore_index=True), [0, 1, 2, 3]),
        (lambda frame: frame[:2].sort_values("n", ascending=False, ignore_index=True), [1, 0]),
        (lambda frame: frame.merge(pd.DataFrame({"n": [3]})), [2, 6]),
        (lambda frame: frame[frame["n"] == 3].set_index("n", drop=False), [2, 6]),
    ],
)
def test_a_filter_may_give_its_rows_a_new_index(f, rows):
    twice = pa.concat_tables([AWKWARD, AWKWARD])
    output = Workflow(twice.column_names >> ops.Filter(f)).transform(twice, strict=True)
    assert output.schema.types == AWKWARD.schema.types
    assert str(output.to_pylist()) == str([twice.to_pylist()[row] for row in rows])


@pytest.mark.parametrize("f", [lambda frame: frame["big"] > 0, lambda frame: frame.big > 0])
def test_a_filter_on_an_unselected_column_says_what_it_has(f):
    with pytest.raises((KeyError, AttributeError), match=r"has only \['n'\]; select"):
        run(["n"] >> ops.Filter(f), AWKWARD)


@pytest.mark.parametrize("how", ["left", "inner"])
@pytest.mark.parametrize("keys", [["a"], ["s"], ["a", "s"]])
def test_a_join_gives_pandas_rows_in_the_left_order(how, keys):
    random = np.random.default_rng(0)

    def side(rows, name, kind):
        return pa.table(
            {
                "a": pa.array(random.integers(0, 9, rows), kind, mask=random.random(rows) < 0.1),
                "s": pa.array(random.choice(["", "x", "a longer text", None], rows)),
                name: np.arange(rows),
            }
        ).select([*keys, name])

    left, right = side(60, "left", pa.int8()), side(12, "right", pa.uint64())
    output = run(left.column_names >> ops.JoinExternal(right, keys, how), left, 3)
    wanted = left.to_pandas().merge(right.to_pandas(), how, keys).sort_values(["left", "right"])
    assert output.schema.types[:-1] == left.schema.types
    for name in ("left", "right"):
        assert output[name].to_pylist() == pa.array(wanted[name], pa.int64()).to_pylist()


def test_equal_hashes_do_not_make_a_match(monkeypatch):
    monkeypatch.setattr(lookup, "hash_words", lambda words: words[0].body * np.uint64(0))
    node = ["k"] >> ops.JoinExternal({"k": ["a", "b"], "v": [1, 2]}, "k")
    assert run(node, {"k": ["b", "c"]})["v"].to_pylist() == [2, None]


@pytest.mark.parametrize("kind", ["arrow", "pandas", "dask", "dataset", "parquet", "csv"])
def test_the_right_side_may_be_any_table(kind, tmp_path):
    table = pa.table({"id": [2, 1, 2], "v": [2**62 + 1, 5, 2**62 + 1], "other": [1, 2, 3]})
    pq.write_table(table, tmp_path / "parquet")
    table.to_pandas().to_csv(tmp_path / "csv", index=False)
    held = {"arrow": table, "pandas": table.to_pandas(), "dataset": Dataset(table, npartitions=2)}
    right = (held | {"dask": held["dataset"].to_ddf()}).get(kind, tmp_path / kind)
    op = ops.JoinExternal(right, "k", "left", "id", ["v"], True, kind_ext=kind)
    assert run(["k"] >> op, {"k": [2, 3]}).to_pylist() == [
        {"k": 2, "v": 2**62 + 1, "id": 2},
        {"k": 3, "v": None, "id": None},
    ]


def test_a_join_keeps_both_sides_tags_and_the_rules_that_hold(tmp_path):
    left = Schema([column("row", unique=True), column("k", tags="user")])
    right = Schema([column("k", tags="id"), column("v", tags="item", min=0, nullable=False)])

    def joined(keys, how):
        op = ops.JoinExternal(Dataset({"k": keys, "v": [1, 2]}, schema=right), "k", how)
        Workflow(["row", "k"] >> op).fit_schema(left).save(tmp_path)
        return Workflow.load(tmp_path).output_schema

    schema = joined([1, 2], "left")
    assert (Tags.USER_ID in schema["k"].tags, Tags.ITEM in schema["v"].tags) == (True, True)
    assert (schema["row"].unique, schema["v"].nullable, schema["v"].min) == (True, True, 0)
    schema = joined([1, 1], "inner")
    assert (schema["row"].unique, schema["v"].nullable) == (False, False)


def test_a_lookup_keeps_its_rows_so_it_can_be_joined_to_other_branches():
    found = ["k"] >> ops.JoinExternal({"k": [1], "v": ["a"]}, "k")
    assert Workflow(found + "x").transform({"k": 1, "x": 5}) == {"k": 1, "v": "a", "x": 5}
    with pytest.raises(ValueError, match="may differ"):
        (["k"] >> ops.JoinExternal({"k": [1, 1]}, "k")) + "x"


def test_a_join_keeps_the_type_of_a_key_that_only_data_shows():
    node = ["k"] >> ops.UDF(np.negative) >> ops.JoinExternal({"k": [-1], "v": [2]}, "k", "inner")
    output = run(node, {"k": np.array([1, 2], np.int8)})
    assert (output.to_pylist(), output["k"].type) == ([{"k": -1, "v": 2}], pa.int8())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"n": ["1"]}, "n"), "`n` is int64, but `n` of df_ext is string"),
        (({"n": [1], "big": [1]}, "n"), "both sides have a column `big`"),
        (({"lists": [1]}, "lists"), "needs single values"),
        (({"n": [[1]]}, "n"), "cannot be compared"),
        (({"m": [1]}, "n"), r"df_ext lacks \['n'\]"),
        (({"m": [1]}, "m"), "`m`"),
        (({"n": [1]}, "n", "outer"), "'left' or 'inner'"),
        (({"n": [1]}, "n", "left", ["n", "m"]), "in pairs"),
    ],
)
def test_joins_that_cannot_work(arguments, message):
    with pytest.raises(ValueError, match=message):
        run(AWKWARD.column_names >> ops.JoinExternal(*arguments), AWKWARD)


AGGREGATES = ["count", "nunique", "sum", "mean", "median", "std", "var", "min", "max"]


@pytest.mark.parametrize("kind", [pa.int8(), pa.float64()])
def test_aggregates_are_pandas_for_any_partitioning(kind):
    random = np.random.default_rng(1)
    values = pa.array(random.integers(-128, 128, 400), mask=random.random(400) < 0.3).cast(kind)
    keys = {"a": random.integers(0, 40, 400), "b": random.choice(["x", "y", "z"], 400)}
    table = pa.table({**keys, "v": values})
    node = ["a", "b", "v"] >> ops.Groupby(["a", "b"], aggs=AGGREGATES)
    whole, wanted = run(node, table), table.to_pandas().groupby(["a", "b"])["v"].agg(AGGREGATES)
    for name in AGGREGATES:
        np.testing.assert_allclose(whole[f"v_{name}"].to_pandas(), wanted[name], 1e-6)
    assert run(node, table, 7).sort_by([("a", "ascending"), ("b", "ascending")]).equals(whole)


@pytest.mark.parametrize(
    ("values", "total"),
    [
        (pa.array([True, True]), 2),
        (pa.array([Decimal("0.1"), Decimal("9.9")]), Decimal("10.0")),
    ],
)
def test_bools_and_decimals_are_summed(values, total):
    output = run(["v"] >> ops.Groupby("k", aggs="sum"), pa.table({"k": [0, 0], "v": values}))
    assert output["v_sum"].to_pylist() == [total]


def test_large_integers_keep_their_variance_and_do_not_wrap():
    table = {"k": [0] * 3, "v": [2**62, 2**62 + 1, 2**62 + 2]}
    assert run(["v"] >> ops.Groupby("k", aggs="var"), table)["v_var"].to_pylist() == [1]
    with pytest.raises(ValueError, match="sum of `v` does not fit int64"):
        run(["v"] >> ops.Groupby("k", aggs="sum"), table)


def test_lists_follow_a_column_whose_type_only_data_shows():
    table, listed = pa.table({"k": [1, 1], "v": [None, None]}), ops.Groupby("k")
    assert run(["v"] >> listed, table).to_pylist() == [{"v_list": [None, None]}]
    pairs = ["k"] >> ops.UDF(lambda k: np.ones((len(k), 2)), dtype="float64")
    node = (pairs >> ops.Rename(name="v")) + "k" >> listed
    assert run(node, table)["v_list"].to_pylist() == [[[1, 1], [1, 1]]]


def test_the_schema_of_groups():
    item = column("item", tags=["item_id", "categorical"], min=1, nullable=False)
    node = ["k", "item", "t"] >> ops.Groupby("k", aggs=["list", "count"])
    schema = Workflow(node).fit_schema(Schema([column("k"), item, column("t")])).output_schema
    lists, counts = schema["item_list"], schema["item_count"]
    assert (lists.tags, lists.min, lists.allow_null_elements) == (item.tags, 1, False)
    assert (str(lists.shape), list(counts.tags), counts.min) == ("list[1..]", [Tags.ITEM], 1)
    assert schema["k"].unique


def test_groups_can_be_counted_without_reading_a_column():
    output = Workflow(["v"] >> ops.Groupby("k")).transform(Dataset({"k": [1, 2, 1], "v": [0] * 3}))
    assert output.num_rows == 2


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((), ValueError, "at least one column"),
        (("n", None, "mode"), ValueError, "not an aggregate"),
        (("lists",), ValidationError, "single values"),
        (("n", "struct"), ValidationError, "single values"),
        (("n", None, {"lists": "max"}), ValidationError, "single values"),
        (("n", None, {"time": "mean"}), ValidationError, "needs numbers"),
        (("n", None, {"absent": "sum"}), ValidationError, "aggs names `absent`"),
    ],
)
def test_groupings_that_cannot_work(arguments, error, message):
    with pytest.raises(error, match=message):
        run(AWKWARD.column_names >> ops.Groupby(*arguments), AWKWARD)


def test_a_cluster_gives_what_threads_give(client):
    table = pa.table({"k": np.arange(50) % 7, "v": np.arange(50.0)})
    joined = ["k", "v"] >> ops.JoinExternal({"k": np.arange(5), "w": np.arange(5)}, "k")
    scaled = joined[["v", "w"]] >> ops.FillMedian() >> ops.Normalize() >> ops.Validate()
    node = scaled + joined["k"] >> ops.Groupby("k", aggs=["list", "sum"])
    spread = Workflow(node).fit_transform(Dataset(table, npartitions=4)).to_arrow()
    assert spread.sort_by("k").equals(Workflow(node).fit(table).transform(table))


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("kind", [pa.string(), pa.dictionary(pa.int32(), pa.string())])
def test_string_keys_without_values_are_hashed_as_nulls(kind, rows):
    table = pa.table({"s": pa.nulls(rows, kind)})
    others = pa.table({"s": ["a", None], "v": [1, 2]})
    assert run(["s"] >> ops.JoinExternal(others, "s"), table)["v"].to_pylist() == [2] * rows
    joined = run(["s"] >> ops.JoinExternal(table, "s", "inner"), others)
    assert joined["s"].to_pylist() == [None] * rows
    buckets = ["s"] >> ops.HashBucket(1000)
    assert run(buckets, table)["s"].to_pylist() == [run(buckets, others)["s"][1].as_py()] * rows


def test_ties_keep_their_order_through_many_partitions_and_list_names_its_aggregate():
    table = {"k": [0] * 5, "time": [2, 1, 2, 1, None], "v": list("abcde")}
    output = run(["v"] >> ops.Groupby("k", "time", [list]), table, 5)
    assert output.to_pylist() == [{"v_list": list("bdace")}]
