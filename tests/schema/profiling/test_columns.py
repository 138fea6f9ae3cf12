import datetime
import json
import statistics
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from merlin_schema import dtype, profile
from tests.schema.profiling.tables import EVERY_TYPE, NESTED, NOON, many_values


def of(values, kind=None):
    return profile({"x": pa.array(values, kind)})["x"]


def added(*arrays):
    first, *rest = (profile({"x": array}) for array in arrays)
    return sum(rest, first)["x"]


@pytest.mark.parametrize("name", EVERY_TYPE.column_names)
@pytest.mark.parametrize("cut", [None, 0, 1, 3])
def test_few_values_of_every_type_are_exact(name, cut):
    array = EVERY_TYPE[name]
    column = added(array) if cut is None else added(array[:cut], array[cut:])
    values = array.cast(pa.float64()) if name == "float16" else array
    values = [value for value in values.to_pylist() if value is not None]
    assert (column.dtype, column.rows, column.nulls, column.count) == (dtype(array.type), 4, 1, 3)
    assert (column.value_counts, column.distinct, column.is_exact) == (Counter(values), 2, True)
    assert column.frequent(1) == [(values[0], 2)]
    if isinstance(values[0], str | bytes):
        assert column.string_lengths.value_counts == Counter(map(len, values))
        assert (column.min, column.mean, column.histogram()) == (None, None, [])
        return
    assert [column.min, column.quantile(0.5), column.max] == sorted(values)
    assert sorted(count for *_, count in column.histogram() if count) == [1, 2]
    if not column.dtype.is_temporal:
        assert column.mean == pytest.approx(float(statistics.mean(values)), rel=1e-14)
        assert column.std == pytest.approx(float(statistics.pstdev(values)), rel=1e-14)


def test_odd_floats_are_only_counted():
    odd = profile(NESTED)["odd"]
    assert (odd.nans, odd.negative_infinities, odd.positive_infinities, odd.count) == (1, 1, 1, 1)
    assert repr((odd.min, odd.max, odd.value_counts)) == "(0.0, 0.0, {0.0: 1})"


@pytest.mark.parametrize("cut", [0, 1, 2])
def test_lists_and_structs(cut):
    found = profile(NESTED[:cut]) + profile(NESTED[cut:])
    lists, structs = found["lists"], found["structs"]
    assert (lists.nulls, lists.null_elements, lists.value_counts) == (1, 2, {2: 3, 1: 1})
    lengths = [level.value_counts for level in lists.list_lengths]
    assert lengths == [{0: 1, 1: 1, 3: 1}, {0: 1, 2: 1, 3: 1}]
    assert (structs.nulls, structs.null_elements, structs.count) == (1, 1, 2)
    assert (structs.fields["id"].rows, structs.fields["id"].nulls) == (2, 1)
    assert structs.fields["tags"].value_counts == {"x": 1}
    assert found["map"].fields["key"].value_counts == {"k": 2}
    assert (found["nothing"].distinct, found["nothing"].value_counts) == (0, {})
    assert (found["opaque"].count, found["opaque"].distinct) == (1, None)
    assert found["opaque"].value_counts is None


@pytest.mark.parametrize("kind", ["int32", "string", pa.dictionary(pa.int8(), pa.string())])
def test_one_list_longer_than_a_batch(kind):
    steps = np.arange(300_000)
    items = pa.array(steps // 100_000, mask=steps % 10 == 0)
    items = (items if kind == "int32" else items.cast("string")).cast(kind)
    column = added(pa.ListArray.from_arrays([0, len(items)], items))
    assert (column.rows, column.nulls, column.null_elements) == (1, 0, 30_000)
    assert list(column.value_counts.values()) == [90_000] * 3


@pytest.mark.parametrize("origin", [2**62, 1e9])
def test_moments_survive_a_large_offset(origin):
    values = origin + np.arange(3000) % 7
    column = added(*np.array_split(values, 40))
    assert (column.min, column.max) == (origin, origin + 6)
    assert column.std == pytest.approx((np.arange(3000) % 7).std(), rel=1e-7)


def test_times_that_python_cannot_hold_stay_exact():
    assert of([1], pa.timestamp("ns")).min == np.datetime64(1, "ns")
    assert of([10**7], pa.date32()).min == np.datetime64(10**7, "D")
    assert of([-1], pa.duration("ns")).max == np.timedelta64(-1, "ns")


def test_long_strings_are_told_apart_but_cut_short():
    column = added(["é" * 500 + "a"], ["é" * 500 + "b"] * 2)
    assert (column.distinct, column.value_counts, column.string_lengths.max) == (2, None, 501)
    assert column.frequent(1) == [("é" * 128 + "...", 2)]
    assert of(["a" * 256]).value_counts == {"a" * 256: 1}


def test_histograms_have_ranges_of_one_width():
    assert of([0, 1, 5, 9, 9]).histogram(2) == [(0, 4, 2), (5, 9, 3)]
    assert of([0.0, 1.0, 2.0, 4.0]).histogram(2) == [(0, 2, 2), (2, 4, 2)]


def test_every_kind_of_table_gives_one_profile():
    table = pa.table({"n": [1, 2], "pairs": [[1.0, 2.0], [3.0, 4.0]], "s": ["a", None]})
    ragged = {"pairs__values": np.arange(1.0, 5), "pairs__offsets": np.array([0, 2, 4])}
    for data in (
        table.to_pandas(),
        pl.from_arrow(table),
        {"n": np.array([1, 2], ">i8"), "pairs": np.arange(1.0, 5).reshape(2, 2), "s": ["a", None]},
        {"n": [1, 2], **ragged, "s": ["a", None]},
    ):
        assert profile(data) == profile(table)
    assert profile(table) != profile(table[:1])
    assert profile(pd.DataFrame({"x": [1.0, np.nan]}))["x"].nulls == 1
    assert "n" in profile(table)
    assert [column.name for column in profile(table)] == table.column_names


def test_bad_tables_are_refused_by_name():
    with pytest.raises(TypeError, match="'x' holds Python objects of no single type"):
        profile({"x": [1, "a"]})
    with pytest.raises(ValueError, match="2 columns named 'x'"):
        profile(pa.table([[1], [2]], names=["x", "x"]))


@pytest.mark.parametrize(
    ("one", "other", "name", "counts"),
    [
        (np.int8([1]), np.uint8([1, 200]), "int16", {1: 2, 200: 1}),
        ([-1], np.uint64([2**64 - 1]), "decimal(20, 0)", {-1: 1, 2**64 - 1: 1}),
        ([1, 2], [1.0, 0.5], "float64", {1: 2, 2: 1, 0.5: 1}),
        ([2**60, 2**60 + 1], [0.5], "float64", {2**60: 2, 0.5: 1}),
        ([Decimal("1.5")], [Decimal("1.50")], "decimal(3, 2)", {1.5: 2}),
        (pa.array([NOON], pa.timestamp("s", "CET")), [NOON], "timestamp[us, UTC]", {NOON: 2}),
        (["a"], [b"a"], "binary", {b"a": 2}),
        ([None], [[datetime.date.max]], "date", {datetime.date.max: 1}),
    ],
)
def test_adding_widens_types(one, other, name, counts):
    for column in added(one, other), added(other, one):
        assert (column.dtype.name, column.value_counts) == (name, counts)
        assert column.mean is None or column.mean == pytest.approx(
            statistics.fmean(Counter(counts).elements())
        )


def test_a_value_counts_once_whatever_its_width_or_scale():
    table = many_values()
    wider = table.cast(pa.schema({"id": "f8", "price": pa.decimal128(30, 5), "name": "binary"}))
    both = profile(table) + profile(wider)
    assert [c.distinct for c in both] == pytest.approx([1100, 1100, 1051], rel=0.03)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([1], ["a"]),
        ([1], [[1]]),
        ([NOON], [NOON.replace(tzinfo=None)]),
        ([Decimal(1)], [1.0]),
        (pa.array([10**12], pa.timestamp("s")), pa.array([0], pa.timestamp("ns"))),
    ],
)
def test_adding_refuses_other_kinds(one, other):
    with pytest.raises(ValueError, match="cannot add profiles in which 'x' is"):
        added(one, other)


def test_an_absent_column_is_null():
    both = profile({"a": [1, 2]}) + profile({"b": [[1]]})
    assert [(c.name, c.rows, c.nulls) for c in both] == [("a", 3, 1), ("b", 3, 2)]


def test_text_is_aligned_and_printable():
    assert str(profile({"a\x1b": [[1, None], None], "s": ["x\n", "x\n"]})).splitlines() == [
        "column  type         nulls  distinct  min  median  max  notes",
        r"a\x1b   list<int64>  50%    1         1    1       1    length 2..2; 1 null inside",
        r"s       string       0%     1                           'x\n' 100%",
        "",
        "2 rows and 2 columns.",
    ]


@pytest.mark.parametrize("table", [EVERY_TYPE, NESTED, NESTED[:0], many_values(), pa.table({})])
def test_every_profile_can_be_shown(table):
    found = profile(table)
    figures = json.loads(found.to_json(), parse_constant=pytest.fail)
    assert [column["name"] for column in figures["columns"]] == table.column_names
    for name in table.column_names:
        assert name in str(found)
        assert name in found.to_html()
