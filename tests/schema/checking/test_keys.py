import tempfile

import numpy as np
import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, Schema, check
from merlin_schema.checking import key_sets as keys
from merlin_schema.checking import key_store
from tests.oracle import expected, verdicts


@pytest.fixture
def spills(monkeypatch, tmp_path):
    """Make keys spill after a few kilobytes, and list the folders that they spill to."""
    folders, real = [], tempfile.TemporaryDirectory

    def watched(**options):
        folders.append(real(**options | {"dir": tmp_path}))
        return folders[-1]

    monkeypatch.setattr(keys, "MEMORY_BYTES", 6000)
    monkeypatch.setattr(tempfile, "TemporaryDirectory", watched)
    yield folders
    assert not list(tmp_path.iterdir())


def in_batches(table, rows):
    return pa.Table.from_batches(table.to_batches(rows), table.schema)


def test_repeats_and_counts_stay_exact_when_they_spill(spills):
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 3000, 1500)
    table = pa.table(
        {
            "id": pa.array(ids, mask=rng.random(1500) < 0.1),
            "name": [f"name {i}" if i % 7 else "" for i in ids],
            "items": [rng.integers(0, 5000, i % 4).tolist() for i in ids],
        }
    )
    schema = Schema(
        [
            ColumnSchema("id", dtype="int64", unique=True),
            ColumnSchema("name", dtype="string", max_distinct=10),
            ColumnSchema("items", dtype="int64", is_list=True, unique=True),
        ],
        unique_keys=[["name", "id"]],
    )
    report = check(in_batches(table, 500), schema)
    assert verdicts(report) == expected(table, schema)
    distinct = next(f for f in report.errors if f.rule == "value.distinct")
    assert f"has {len(set(table['name'].to_pylist())):,} distinct" in distinct.message
    assert len(spills) >= 4


def test_a_part_that_outgrows_memory_is_split_again(spills, monkeypatch):
    monkeypatch.setattr(key_store, "_FAN_OUT_BITS", 4)
    ids = np.arange(20_000)
    ids[-1] = 3
    report = check(
        in_batches(pa.table({"id": ids}), 5000), Schema([ColumnSchema("id", unique=True)])
    )
    assert [(f.rows, f.examples[0].row, f.examples[0].value) for f in report.errors] == [
        (1, 19_999, "3")
    ]
    assert len(spills) > 1


def test_one_value_repeated_throughout_needs_no_disk(spills):
    table = in_batches(pa.table({"id": np.zeros(50_000, int)}), 1000)
    assert check(table, Schema([ColumnSchema("id", unique=True)])).errors[0].rows == 49_999
    assert not spills


def test_different_values_with_one_hash_are_not_repeats(monkeypatch):
    monkeypatch.setattr(keys, "hash_words", lambda words: np.zeros(len(words[0].body), np.uint64))
    table = pa.table({"n": [1, 2, 1, 3], "s": ["a", "b", "c", "b"]})
    report = check(table, Schema([ColumnSchema(name, unique=True) for name in "ns"]))
    assert verdicts(report) == {("value.unique", "n"): (1, [2]), ("value.unique", "s"): (1, [3])}
