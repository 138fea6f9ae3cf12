"""Reshaping keeps the schema and every row, and puts each row where the specification says."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import pyarrow as pa
import pytest

from merlin_conformance.backends import BACKENDS, Backend
from merlin_conformance.dataset.awkward import awkward
from merlin_conformance.dataset.expecting import assert_same_schema, needs
from merlin_conformance.tables import assert_same_table
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags

RESHAPES: dict[str, Callable[[Dataset], Sequence[Dataset]]] = {
    "repartition": lambda data: [data.repartition(5)],
    "take": lambda data: [data.take(1000)],
    "split": lambda data: data.split([0.5, 0.2, 0.3], seed=1),
    "split-by-key": lambda data: data.split(0.5, key="k"),
    "split-on-values": lambda data: data.split(by="k", values=[1, [2, 3]]),
    "split-at-points": lambda data: data.split(by="id", at=[5, 20]),
    "shuffle": lambda data: [data.shuffle(7, npartitions=4)],
    "shuffle_by_keys": lambda data: [data.shuffle_by_keys("k", npartitions=4)],
    "group_by_keys": lambda data: [data.group_by_keys(["k", "whole"], npartitions=2)],
    "sort_by_keys": lambda data: [data.sort_by_keys(["k", "whole"], [False, True])],
}
_MOVING = ("shuffle", "shuffle_by_keys", "group_by_keys", "sort_by_keys")


def specified_hash(number: int, seed: int) -> int:
    """Return the hash of a whole number, by the two steps of SplitMix64 that specify it."""

    def mix(word: int) -> int:
        word = (word + 0x9E3779B97F4A7C15) % 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        return word ^ word >> 31

    return mix(mix(seed) + number)


def _reshaped(name: str, data: Dataset) -> Sequence[Dataset]:
    if name in _MOVING:
        needs("dask")
    return RESHAPES[name](data)


def _assert_rows_kept(name: str, backend: Backend, rows: int, npartitions: int) -> None:
    table, schema = awkward(backend, rows)
    parts = _reshaped(name, backend.dataset(table, schema, npartitions))
    assert sum(part.num_rows for part in parts) == rows
    assert_same_table(pa.concat_tables(part.to_arrow() for part in parts).sort_by("id"), table)


def _ids(data: Dataset, name: str = "id") -> list[int]:
    return list(data.to_arrow(name)[name].to_pylist())


def _by_partition(backend: Backend, data: Dataset, name: str) -> list[list[int]]:
    return [backend.to_arrow(part)[name].to_pylist() for part in data.to_iter()]


@pytest.mark.parametrize("name", RESHAPES)
def test_the_schema_is_kept(name: str, merlin_backend: Backend) -> None:
    """With its tags, properties and facts."""
    table, schema = awkward(merlin_backend)
    for part in _reshaped(name, merlin_backend.dataset(table, schema, 2)):
        assert_same_schema(part.schema, schema)


@pytest.mark.parametrize("name", RESHAPES)
def test_each_row_is_kept_exactly_once(name: str, merlin_backend: Backend) -> None:
    """With all its values."""
    _assert_rows_kept(name, merlin_backend, 24, 3)


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("name", RESHAPES)
def test_empty_partitions_lose_nothing(name: str, rows: int) -> None:
    """Neither a row nor a type."""
    _assert_rows_kept(name, BACKENDS["arrow"], rows, 2)


@pytest.mark.parametrize(("count", "lengths"), [(1, [7]), (3, [2, 2, 3]), (8, [0] + [1] * 7)])
def test_new_partitions_are_equal_and_in_order(
    count: int, lengths: list[int], merlin_backend: Backend
) -> None:
    """Their lengths differ by one at most."""
    data = merlin_backend.dataset(pa.table({"id": range(7)}), npartitions=2).repartition(count)
    assert sorted(data.partition_lens) == lengths
    assert _ids(data) == list(range(7))


def test_take_gives_the_first_rows(merlin_backend: Backend) -> None:
    """On both sides of a partition's end."""
    data = merlin_backend.dataset(pa.table({"id": range(8)}), npartitions=2)
    for count in (0, 4, 5, 9):
        assert _ids(data.take(count)) == list(range(8))[:count]


@pytest.mark.parametrize("npartitions", [1, 4])
def test_a_split_follows_the_hash_of_the_row_number(
    npartitions: int, merlin_backend: Backend
) -> None:
    """The fractions divide the hash's range."""
    data = merlin_backend.dataset(pa.table({"id": range(100, 160)}), npartitions=npartitions)
    quarters = [specified_hash(row, 3) >> 62 for row in range(60)]
    expected = [[100 + r for r in range(60) if quarters[r] in q] for q in ((0, 1), (2,), (3,))]
    assert list(map(_ids, data.split([0.5, 0.25, 0.25], seed=3))) == expected


@pytest.mark.parametrize("kind", ["int8", "uint64", "float32"])
def test_a_split_by_key_follows_the_hash_in_any_width(kind: str, merlin_backend: Backend) -> None:
    """So a user has the same part in any table."""
    keys = [row * 7 % 20 for row in range(40)]
    data = merlin_backend.dataset(pa.table({"k": pa.array(keys, kind)}), npartitions=3)
    expected = [[key for key in keys if specified_hash(key, 2) >> 63 == half] for half in (0, 1)]
    assert [_ids(part, "k") for part in data.split(0.5, seed=2, key="k")] == expected


def test_a_split_by_a_column_compares_exactly(merlin_backend: Backend) -> None:
    """A point starts a new part, and the last part takes what no value claims."""
    data = merlin_backend.dataset(pa.table({"id": range(3), "v": [2**53 + 1, 2**53, 2**53 + 2]}))
    assert list(map(_ids, data.split(by="v", at=2**53 + 1))) == [[1], [0, 2]]
    assert list(map(_ids, data.split(by="v", values=[2**53 + 1]))) == [[0], [1, 2]]


def test_a_split_by_a_column_puts_nulls_in_the_last_part(merlin_backend: Backend) -> None:
    """A null is not 0, whatever lies under it."""
    data = merlin_backend.dataset(pa.table({"id": range(3), "v": [0, None, 1]}))
    assert list(map(_ids, data.split(by="v", values=[0]))) == [[0], [1, 2]]
    assert list(map(_ids, data.split(by="v", at=1))) == [[0], [1, 2]]


@pytest.mark.parametrize("npartitions", [1, 3])
def test_a_shuffle_follows_the_hash_of_the_row_number(
    npartitions: int, merlin_backend: Backend
) -> None:
    """So the order depends on the seed alone."""
    needs("dask")
    data = merlin_backend.dataset(pa.table({"id": range(30)}), npartitions=npartitions)
    assert _ids(data.shuffle(3)) == sorted(range(30), key=lambda row: specified_hash(row, 3))


def test_equal_keys_come_together_in_their_order(merlin_backend: Backend) -> None:
    """A shuffle puts them in one partition, and a grouping also side by side."""
    needs("dask")
    table = pa.table({"id": range(21), "k": [row % 7 for row in range(21)]})
    data = merlin_backend.dataset(table, npartitions=3)
    parts = _by_partition(merlin_backend, data.shuffle_by_keys("k"), "id")
    assert sorted(key for ids in parts for key in {row % 7 for row in ids}) == list(range(7))
    assert all(ids == sorted(ids) for ids in parts)
    runs = [list(run) for _, run in groupby(_ids(data.group_by_keys("k")), lambda row: row % 7)]
    assert sorted(runs) == [[key, key + 7, key + 14] for key in range(7)]


@pytest.mark.parametrize(("ascending", "order"), [(True, [4, 1, 5, 3]), (False, [3, 1, 5, 4])])
def test_a_sort_is_stable_with_nan_and_then_null_last(
    ascending: bool, order: list[int], merlin_backend: Backend
) -> None:
    """Zero has no sign."""
    needs("dask")
    nan = float("nan")
    table = pa.table({"id": range(7), "v": [None, 0.0, nan, 2.0, -1.0, -0.0, nan]})
    data = merlin_backend.dataset(table, npartitions=3).sort_by_keys("v", ascending)
    assert _ids(data) == [*order, 2, 6, 0]


def test_a_null_key_matches_null_and_not_zero(merlin_backend: Backend) -> None:
    """As in pandas."""
    needs("dask")
    left = merlin_backend.dataset(pa.table({"id": [1, 2], "k": [0, None]}))
    right = merlin_backend.dataset(pa.table({"k": [None, 5], "v": [7, 8]}))
    assert _ids(left.merge(right, on="k")) == [2]


def test_a_merge_matches_keys_of_different_widths(merlin_backend: Backend) -> None:
    """Both sides are in several partitions, so both are moved."""
    needs("dask")
    keys = list(range(-2, 4))
    left = merlin_backend.dataset(pa.table({"k": pa.array(keys, "int32")}), npartitions=3)
    right = merlin_backend.dataset(pa.table({"k": keys, "v": keys}), npartitions=2)
    assert left.merge(right, on="k").to_arrow().sort_by("k").to_pydict() == {"k": keys, "v": keys}


@pytest.mark.parametrize(
    ("how", "keys"), [("inner", [2]), ("left", [1, 2]), ("right", [2, 3]), ("outer", [1, 2, 3])]
)
def test_a_merge_keeps_tags_and_large_integers(
    how: Any, keys: list[int], merlin_backend: Backend
) -> None:
    """An integer column that gains nulls stays one."""
    needs("dask")

    def side(name: str, tag: Tags, own: list[int]) -> Dataset:
        table = pa.table({"k": own, name: [2**53 + 2 * key + 1 for key in own]})
        schema = Schema([ColumnSchema(n, tag, dtype="int64") for n in table.column_names])
        return merlin_backend.dataset(table, schema)

    merged = side("a", Tags.USER, [1, 2]).merge(side("b", Tags.ITEM, [2, 3]), how, "k")
    a, b = ([2**53 + 2 * k + 1 if k in own else None for k in keys] for own in ([1, 2], [2, 3]))
    expected = pa.table({"k": keys, "a": a, "b": b})
    as_frame = not any(map(merlin_backend.cannot_hold, expected.columns))
    output = merlin_backend.to_arrow(merged.compute()) if as_frame else merged.to_arrow()
    assert_same_table(output, expected, ordered=False)
    tags = [set(column.tags) for column in merged.schema]
    assert tags == [{Tags.USER, Tags.ITEM}, {Tags.USER}, {Tags.ITEM}]
