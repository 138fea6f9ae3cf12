from itertools import groupby

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_io import Dataset
from tests.io.tables.samples import NAN, awkward, column, write_parts


def by_partition(data, name):
    return [[repr(value) for value in part[name].to_pylist()] for part in data.to_iter()]


def assert_keys_do_not_span(partitions):
    assert sum(len(set(keys)) for keys in partitions) == len(set().union(*partitions))


def test_a_partition_of_nulls_takes_the_type_of_the_others(tmp_path, scheduler):
    write_parts(tmp_path, {"k": [1, 2], "s": [None, None]}, {"k": [2, 1], "s": ["p", "q"]})
    data = Dataset(tmp_path).shuffle_by_keys("k")
    table = data.to_arrow().sort_by("k")
    assert table.to_pydict() == {"k": [1, 1, 2, 2], "s": [None, "q", None, "p"]}
    assert table["s"].type == pa.string()
    assert_keys_do_not_span([set(part["k"]) for part in data.to_iter()])


@pytest.mark.parametrize("key", ["k", "big", "text", "price", "when", "flag", "nothing"])
def test_equal_keys_share_a_partition_and_keep_their_order(key, serial):
    data = Dataset(awkward(50), npartitions=2)
    shuffled, grouped = data.shuffle_by_keys(key, npartitions=3), data.group_by_keys(key)
    assert_keys_do_not_span(by_partition(shuffled, key))
    assert all((np.diff(part["id"]) > 0).all() for part in shuffled.to_iter())
    runs = [list(run) for _, run in groupby(grouped.to_arrow().to_pylist(), lambda row: row[key])]
    assert len(runs) == len(set(column(data, key)))
    assert all(run == sorted(run, key=lambda row: row["id"]) for run in runs)


def test_keys_go_where_our_hash_says_whatever_their_width():
    for kind in (pa.int8(), pa.uint64(), pa.float32()):
        data = Dataset({"k": pa.array(range(8), kind)}).shuffle_by_keys("k", npartitions=3)
        assert [part["k"].to_pylist() for part in data.to_iter()] == [[0, 6], [1, 2, 3, 5, 7], [4]]


@pytest.mark.parametrize(("ascending", "order"), [(True, [4, 1, 5, 3]), (False, [3, 1, 5, 4])])
def test_half_floats_sort_as_others_do(ascending, order):
    values = pa.array([None, 0.0, NAN, 2.0, -1.0, -0.0, NAN]).cast(pa.float16())
    data = Dataset({"id": range(7), ".v": values}, npartitions=3).sort_by_keys(".v", ascending)
    assert column(data) == [*order, 2, 6, 0]


def test_a_sort_is_global_stable_and_balanced():
    random = np.random.default_rng(0)
    keys = {"a": random.integers(0, 3, 20_000), "b": (random.pareto(1, 20_000) * 100).astype(int)}
    table = pa.table({"id": range(20_000), **keys})
    data = Dataset(table, npartitions=3).sort_by_keys(["a", "b"], [False, True], npartitions=4)
    assert data.to_arrow() == table.sort_by([("a", "descending"), ("b", "ascending")])
    assert data.partition_lens == pytest.approx([5000] * 4, rel=0.15)
    assert_keys_do_not_span(by_partition(data.sort_by_keys("a"), "a"))


def test_a_shuffles_order_depends_on_the_seed_alone():
    table = pa.table({"id": range(1000), "_id": range(1000)})
    order = column(Dataset(table).shuffle(1))
    assert sorted(order) == list(range(1000))
    assert abs(np.corrcoef(order, range(1000))[0, 1]) < 0.1
    data = Dataset(table, npartitions=6).shuffle(1, npartitions=4)
    assert data.to_arrow().to_pydict() == {"id": order, "_id": order}
    assert data.partition_lens == pytest.approx([250] * 4, rel=0.2)
    assert column(Dataset(table).shuffle(2)) != order


def test_a_shuffled_frame_comes_back_as_it_came(scheduler):
    frame = pd.DataFrame({"k": [2, 1, 0], "l": [[1], [], None], "c": pd.Categorical(list("aba"))})
    data = Dataset(frame, npartitions=2).sort_by_keys("k")
    for result in (data.to_ddf().compute(), data.compute()):
        expected = frame[::-1].reset_index(drop=True)
        pd.testing.assert_frame_equal(result.reset_index(drop=True), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: data.shuffle_by_keys([]), "at least one column"),
        (lambda data: data.group_by_keys("point"), "a key holds single values"),
        (lambda data: data.sort_by_keys("kk"), "no column 'kk'"),
        (lambda data: data.sort_by_keys("k", [True, False]), "one for each key"),
        (lambda data: data.sort_by_keys("k", "id"), "ascending is a bool"),
        (lambda data: data.shuffle(None), "seed must be"),
        (lambda data: data.shuffle(npartitions=0), "npartitions must be"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((ValueError, TypeError, KeyError), match=message):
        call(Dataset(awkward(2)))
