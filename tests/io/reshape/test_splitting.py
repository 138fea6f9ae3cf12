import datetime
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_io import Dataset
from tests.io.tables.samples import NAN, column, write_parts


def ids(parts):
    return [column(part) for part in parts]


def of(values, kind=None):
    return Dataset({"id": range(len(values)), "v": pa.array(values, kind)}, npartitions=2)


def test_parts_do_not_depend_on_partitions(tmp_path):
    table = pa.table({"id": range(5000)})
    expected = ids(Dataset(table).split([0.7, 0.1, 0.2], seed=1))
    assert [len(part) for part in expected] == pytest.approx([3500, 500, 1000], abs=100)
    files = Dataset(write_parts(tmp_path, table[:7], table[7:], row_group_size=900))
    for data in (files, Dataset(table, npartitions=7), files.repartition(3)):
        assert ids(data.split([0.7, 0.1, 0.2], seed=1)) == expected
    assert column(files.split(0.8, seed=1)[1]) == expected[2]
    assert column(files.split(0.8, seed=2)[1]) != expected[2]


def test_none_and_all():
    assert ids(of([1, 2]).split(1)) == [[0, 1], []]
    assert ids(of([1, 2]).split([0, 1, 0])) == [[], [0, 1], []]


def test_a_frame_that_dask_shuffles_is_split_once():
    runs = iter(range(1000))
    frame = dd.from_pandas(pd.DataFrame({"id": range(100)}), npartitions=3).shuffle("id")
    unsteady = frame.map_partitions(
        lambda part: part.sample(frac=1, random_state=next(runs)), meta={"id": "int64"}
    )
    first, second = ids(Dataset(unsteady).split(0.5))
    assert sorted(first + second) == list(range(100))


def test_on_values():
    data = of(["us", "de", None, "fr", "us", "jp"])
    assert ids(data.split(by="v", values=["us", ["de", "fr"]])) == [[0, 4], [1, 3], [2, 5]]
    assert ids(data.split(by="v", values=[None])) == [[2], [0, 1, 3, 4, 5]]
    assert ids(data.split(by="v", values="de")) == [[1], [0, 2, 3, 4, 5]]
    assert ids(of([0.1, NAN, None], pa.float32()).split(by="v", values=[0.1, NAN])) == [
        [0],
        [1],
        [2],
    ]
    days = of([datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)])
    assert ids(days.split(by="v", values=["2024-01-02", None])) == [[1], [], [0]]
    assert ids(of([2**64 - 1, 0], pa.uint64()).split(by="v", values=[2**64 - 1])) == [[0], [1]]


@pytest.mark.parametrize(
    "midnight",
    [
        "2024-01-02",
        "2024-01-01T23:00:00Z",
        datetime.date(2024, 1, 2),
        datetime.datetime(2024, 1, 2),
        np.datetime64("2024-01-02"),
        pd.Timestamp("2024-01-02", tz="Europe/Paris"),
    ],
)
def test_at_a_time_in_the_columns_zone(midnight):
    instant = int(datetime.datetime(2024, 1, 1, 23, tzinfo=datetime.UTC).timestamp())
    data = of([instant, None, instant - 1, instant + 1], pa.timestamp("s", "Europe/Paris"))
    assert ids(data.split(by="v", at=midnight)) == [[2], [0, 1, 3]]


@pytest.mark.parametrize("point", [pd.Timestamp(1001), np.datetime64(1001, "ns")])
def test_at_a_nanosecond(point):
    assert ids(of([1000, 1001], pa.timestamp("ns")).split(by="v", at=point)) == [[0], [1]]


def test_at_numbers():
    assert ids(of([1.0, NAN, 2.0, None, 3.0]).split(by="v", at=[2, 3])) == [[0], [2], [1, 3, 4]]
    assert ids(of([2**53, 2**53 + 1]).split(by="v", at=2**53 + 1)) == [[0], [1]]
    assert ids(of([1, 2], pa.int8()).split(by="v", at=[1.5, 1000])) == [[0], [1], []]
    assert ids(of([Decimal("0.28"), Decimal("0.29")]).split(by="v", at=0.29)) == [[0], [1]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "give fractions"),
        ({"fractions": 0.5, "by": "id", "at": 1}, "give fractions"),
        ({"by": "id"}, "either values= or at="),
        ({"fractions": 70}, "from 0 to 1"),
        ({"fractions": NAN}, "from 0 to 1"),
        ({"fractions": [0.7, 0.2]}, "sum to 0.9"),
        ({"fractions": 0.5, "seed": 0.5}, "seed must be"),
        ({"fractions": 0.5, "key": "idd"}, "did you mean 'id'"),
        ({"fractions": 0.5, "key": "items"}, "a key holds single values"),
        ({"by": "id", "values": [1, [2, 1]]}, "two parts"),
        ({"by": "id", "values": ["1"]}, "cannot compare the int64 values of 'id' with '1'"),
        ({"by": "id", "values": []}, "at least one"),
        ({"by": "id", "at": [2, 1]}, "rising order"),
        ({"by": "id", "at": "2024-01-01"}, "cannot compare"),
        ({"by": "id", "at": [None]}, "one point"),
        ({"by": "name", "at": 1}, "cannot compare"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises((ValueError, TypeError, KeyError), match=message):
        Dataset({"id": [1], "name": ["a"], "items": [[1]]}).split(**arguments)


def test_keys_that_are_text_or_null_keep_their_parts():
    data = Dataset({"id": range(12), "user": list("abcdefabcdef")})
    parts = ids(data.split([0.5, 0.25, 0.25], seed=2, key="user"))
    assert parts == [[0, 1, 2, 3, 6, 7, 8, 9], [], [4, 5, 10, 11]]
    narrow, wide = (of([None], kind).split(0.5, key="v") for kind in (pa.int8(), pa.float64()))
    assert ids(narrow) == ids(wide)
