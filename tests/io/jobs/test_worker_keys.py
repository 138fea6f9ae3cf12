"""Keys are compared on a cluster's workers."""

import os
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset, Serial
from merlin_schema import ColumnSchema, Schema, ValidationError
from merlin_schema.checking import key_sets
from tests.oracle import expected, verdicts

UNIQUE = Schema([ColumnSchema("id", dtype="int64", unique=True)])


def written(folder, table, files=4):
    folder.mkdir()
    step = -(-len(table) // files)
    for n in range(files):
        pq.write_table(table.slice(n * step, step), folder / f"{n}.parquet")
    return folder


def spills_left(client):
    """Wait for the workers to drop their shards, and return any folders that those left."""

    def listed(dask_worker):
        return list(Path(dask_worker.local_directory).glob("merlin-keys-*"))

    for _ in range(100):
        if not (left := [path for paths in client.run(listed).values() for path in paths]):
            break
        time.sleep(0.05)
    return left


@pytest.mark.parametrize("budget", [key_sets.MEMORY_BYTES, 160_000], ids=["held", "spilled"])
def test_repeats_are_those_of_one_process(client, tmp_path, monkeypatch, budget):
    monkeypatch.setattr(key_sets, "MEMORY_BYTES", budget)
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 3000, 1500)
    lists = [rng.integers(0, 2000, i % 5).tolist() for i in ids]
    table = pa.table({"id": ids, "name": [f"name {i % 900}" for i in ids], "items": lists})
    schema = Schema(
        [
            *UNIQUE,
            ColumnSchema("name", dtype="string", max_distinct=10),
            ColumnSchema("items", dtype="int64", is_list=True, unique=True),
        ],
        unique_keys=[["name", "id"]],
    )
    files = Dataset(written(tmp_path / "t", table))
    with Serial():
        here = files.quarantine(tmp_path / "here", schema)
    assert files.quarantine(tmp_path / "there", schema).errors == here.errors
    rows = [Dataset(tmp_path / side / "invalid").to_arrow() for side in ("here", "there")]
    assert rows[0] == rows[1]
    assert verdicts(Dataset(table, npartitions=3).check(schema)) == expected(table, schema)
    assert not spills_left(client)


def test_a_write_is_audited_on_the_workers(client, tmp_path):
    rows = Dataset(pa.table({"id": np.arange(1000)}), schema=UNIQUE, npartitions=3).shuffle()
    rows.to_parquet(tmp_path / "t", check=True)
    with pytest.raises(ValidationError, match="repeats an earlier value in 7 of"):
        rows.take(7).to_parquet(tmp_path / "t", mode="append")


def test_files_in_the_callers_memory_are_compared_too(client):
    Dataset(pa.table({"id": [1, 2, 1]})).to_parquet("memory://worker-keys", mode="overwrite")
    assert Dataset("memory://worker-keys").check(UNIQUE).errors[0].rows == 1


def dying(deaths):
    """Return rows with one repeat, whose last partition kills its worker for each file there."""

    def partition(number):
        if number == 5 and (marks := os.listdir(deaths)):
            os.remove(os.path.join(deaths, marks[0]))
            os._exit(1)
        return pa.table({"id": (np.arange(1000) + 1000 * number) % 5999}).to_pandas()

    return Dataset(dd.from_map(partition, range(6), meta={"id": "int64"}))


def test_a_check_starts_again_when_a_worker_dies(client, tmp_path):
    (tmp_path / "once").touch()
    assert verdicts(dying(str(tmp_path)).check(UNIQUE)) == {("value.unique", "id"): (1, [5999])}
    assert not os.listdir(tmp_path)


def test_a_write_stops_when_a_worker_dies(client, tmp_path):
    (deaths := tmp_path / "deaths").mkdir()
    (deaths / "once").touch()
    rows = dying(str(deaths))
    rows.schema = UNIQUE
    with pytest.raises(ConnectionError, match="a worker was lost"):
        rows.to_parquet(tmp_path / "t", check=True)
    assert not list(tmp_path.glob("t/*.parquet"))
