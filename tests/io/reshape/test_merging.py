import datetime
from collections import Counter
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from merlin_io import Dataset, Serial
from merlin_schema import ColumnSchema, Schema, Tags
from tests.io.tables.samples import NAN, awkward, column, exact

HOWS = ["inner", "left", "right", "outer"]


def test_keys_of_different_widths_match(scheduler):
    keys = list(range(-2, 4))
    left = Dataset({"k": pa.array(keys, pa.int32())}, npartitions=3)
    right = Dataset({"k": pa.array(keys, pa.int64()), "v": keys}, npartitions=2)
    table = Dataset.merge(left, right, on="k", how="inner").to_arrow()
    assert table.sort_by("k").to_pydict() == {"k": keys, "v": keys}


@pytest.mark.parametrize("partitions", [1, 2])
def test_every_type_survives_on_either_side(scheduler, partitions):
    table = awkward(20)
    ids = Dataset({"id": range(-3, 20)}, npartitions=3)
    data = Dataset(table, npartitions=partitions)
    assert exact(data.merge(ids).to_arrow().sort_by("id")) == exact(table)
    padded = ids.merge(data, how="left").to_arrow().sort_by("id")
    assert exact(padded[3:]) == exact(table)
    assert {values.null_count for values in padded[:3].columns[1:]} == {3}


@pytest.mark.parametrize(
    ("left", "right", "pairs"),
    [
        ([2**53, 2**53 + 1], [float(2**53)], [(0, 0)]),
        ([-1, 1], pa.array([2**64 - 1, 1], pa.uint64()), [(1, 1)]),
        ([NAN, None, -0.0], [None, 0.0, NAN], [(0, 2), (1, 0), (2, 1)]),
        ([Decimal("1.50"), Decimal("2.00")], [2, 1], [(1, 0)]),
        ([Decimal("1.50")], [Decimal("1.5")], [(0, 0)]),
        (["", None, "a"], ["a\0", None, ""], [(0, 2), (1, 1)]),
        ([None], ["a", None], [(0, 1)]),
        (
            pa.array([1, 2], pa.timestamp("s", "UTC")),
            pa.array([2000, 1001], pa.timestamp("ms", "Asia/Tokyo")),
            [(1, 0)],
        ),
    ],
)
def test_keys_match_by_value(left, right, pairs):
    sides = [Dataset({"k": keys, "row": range(len(keys))}) for keys in (left, right)]
    merged = Dataset.merge(*sides, on="k", npartitions=2)
    assert (
        sorted(zip(*merged.to_arrow(["row_x", "row_y"]).to_pydict().values(), strict=True)) == pairs
    )


@pytest.mark.parametrize("how", [*HOWS, "cross"])
def test_frames_merge_as_in_pandas(how):
    left = pd.DataFrame({"k": ["b", "a", None, "b"], "v": [1.0, 2, 3, 4]})
    right = pd.DataFrame({"k": ["c", "b", None, "b"], "v": [5.0, 6, 7, 8]})
    arguments = {"how": how, "suffixes": (None, "_r")} | ({} if how == "cross" else {"on": "k"})
    ours, theirs = Dataset(left).merge(right, **arguments).compute(), left.merge(right, **arguments)
    if how == "outer":  # pandas sorts these by key.
        ours = ours.sort_values("k", kind="stable", ignore_index=True)
    pd.testing.assert_frame_equal(ours, theirs)


def test_pandas_columns_that_gain_nulls_or_values_lose_none():
    left = pd.DataFrame({"k": pd.Categorical(["a"]), "n": [2**53 + 1]})
    merged = Dataset(left).merge(pd.DataFrame({"k": pd.Categorical(["b"])}), how="outer")
    assert [v.tolist() for _, v in merged.compute().items()] == [["a", "b"], [2**53 + 1, pd.NA]]
    assert merged.to_ddf().dtypes.equals(merged.compute().dtypes)


def test_a_lookup_keeps_the_left_sides_order_and_partitions():
    left = Dataset({"item": [3, 1, 2, 1]}, npartitions=2)
    merged = left.merge({"id": [1, 3], "v": ["a", "c"]}, "left", left_on="item", right_on="id")
    assert merged.partition_lens == [2, 2]
    assert merged.schema.column_names == ["item", "id", "v"]
    assert column(merged, "v") == ["c", "a", None, "a"]


def clicks_and_items(how):
    tight = {"dtype": "int32", "nullable": False, "min": 0}
    clicks = Schema(
        [
            ColumnSchema("id", tags="click", unique=True, min_distinct=2, max=9, **tight),
            ColumnSchema("item", tags=Tags.CATEGORICAL, max=5, **tight),
        ],
        name="clicks",
        min_rows=2,
        max_rows=100,
        unique_keys=[["id", "item"]],
    )
    items = Schema(
        [
            ColumnSchema("item", Tags.ITEM_ID, {"dim": 8}, unique=True, max=7, **tight),
            ColumnSchema("id", tags="shop", unique=True, max=9, **tight),
        ]
    )
    left = Dataset({"id": [1, 2], "item": [5, 5]}, schema=clicks)
    return left.merge(Dataset({"item": [5, 7], "id": [3, 4]}, schema=items), how, on="item").schema


def test_a_lookup_loses_only_what_it_may_break():
    schema = clicks_and_items("left")
    assert schema.stated_facts() == {
        "name": "clicks",
        "min_rows": 2,
        "max_rows": 100,
        "unique_keys": (("id_x", "item"),),
    }
    facts = {"dtype": "int32", "min": 0, "max": 9}
    assert list(schema) == [
        ColumnSchema("id_x", "click", unique=True, min_distinct=2, nullable=False, **facts),
        ColumnSchema(
            "item",
            [Tags.CATEGORICAL, Tags.ITEM_ID],
            {"dim": 8},
            nullable=False,
            **facts | {"max": 5},
        ),
        ColumnSchema("id_y", "shop", **facts),
    ]


def test_other_joins_lose_other_facts():
    inner, outer = clicks_and_items("inner"), clicks_and_items("outer")
    assert (inner.min_rows, inner.max_rows, outer.min_rows, outer.max_rows) == (None, 100, 2, None)
    assert (inner["id_x"].min_distinct, outer["id_x"].min_distinct) == (None, 2)
    assert [c.nullable for c in inner] == [False, False, False]
    assert [c.nullable for c in outer] == [True, False, True]
    assert [c.unique for c in inner] == [c.unique for c in outer] == [True, False, False]
    assert (inner["item"].max, outer["item"].max, clicks_and_items("right")["item"].max) == (
        5,
        7,
        7,
    )
    assert outer["item"].tags == inner["item"].tags


def described(rows, kind, partitions):
    """A dataset whose schema states all that is true of its rows."""
    names, columns = ("a", "b", "v"), []
    data = {name: [row[i] for row in rows] for i, name in enumerate(names)}
    for name, values in data.items():
        known = [value for value in values if value is not None]
        facts = {
            "min": min(known, default=None),
            "max": max(known, default=None),
            "allowed_values": known[:1] or None,
            "min_allowed_fraction": known.count(known[0]) * 4 // len(known) / 4 if known else 1,
            "min_non_null_fraction": len(known) * 4 // len(values) / 4 if values else 1,
            "min_non_null_count": len(known),
            "unique": len(set(known)) == len(known),
            **dict.fromkeys(("min_distinct", "max_distinct"), len(set(known))),
        }
        columns.append(ColumnSchema(name, dtype=kind, **facts))

    def is_unique(key):
        seen = [row for row in zip(*(data[name] for name in key), strict=True) if None not in row]
        return len(set(seen)) == len(seen)

    keys = list(filter(is_unique, ["a", "ab", "av"]))
    schema = Schema(columns, min_rows=len(rows), max_rows=len(rows), unique_keys=map(list, keys))
    table = pa.table({name: pa.array(values, kind) for name, values in data.items()})
    return Dataset(table, schema=schema, npartitions=partitions)


tables = st.lists(st.tuples(*[st.sampled_from([0, 1, 2, None])] * 3), max_size=4)


@pytest.mark.slow
@settings(max_examples=150)
@given(tables, tables, st.sampled_from([*HOWS, "cross"]), st.integers(1, 2), st.integers(1, 8))
def test_a_merge_has_the_right_rows_and_meets_its_schema(left, right, how, width, draw):
    width = 0 if how == "cross" else width
    expected = [x + y[width:] for x in left for y in right if x[:width] == y[:width]]
    gap = (None,) * (3 - width)
    if how in ("left", "outer"):
        expected += [x + gap for x in left if x[:width] not in [y[:width] for y in right]]
    if how in ("right", "outer"):
        lone = [y for y in right if y[:width] not in [x[:width] for x in left]]
        expected += [y[:width] + gap + y[width:] for y in lone]
    partitions = 3 if draw == 8 else 1
    sides = described(left, "int8", partitions), described(right, "int64", partitions)
    with Serial():
        merged = Dataset.merge(*sides, how=how, on=["a", "b"][:width] or None)
        rows = [tuple(row.values()) for row in merged.to_arrow().to_pylist()]
        assert Counter(rows) == Counter(expected)
        assert merged.check().errors == ()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"how": "semi"}, "how must be one of"),
        ({"on": "name"}, "on the right, the schema has no column 'name'"),
        ({"on": "k", "left_on": "k", "right_on": "k"}, "either on, or both"),
        ({"left_on": "k"}, "either on, or both"),
        ({"left_on": ["k", "v"], "right_on": "k"}, "differ in length"),
        ({"left_on": "name", "right_on": "k"}, "cannot match the string values of 'name'"),
        ({"left_on": "k", "right_on": "day"}, "cannot match"),
        ({"on": "k", "suffixes": ("", None)}, "two columns 'v'"),
        ({"on": "k", "suffixes": "_x"}, "suffixes is a pair"),
        ({"on": "k", "how": "cross"}, "takes no keys"),
    ],
)
def test_bad_arguments(arguments, message):
    left = Dataset({"k": [1], "v": [1], "name": ["a"]})
    with pytest.raises((ValueError, KeyError), match=message):
        left.merge({"k": [1], "v": [1], "day": [datetime.date(2024, 1, 1)]}, **arguments)
