"""Keys are compared on a cluster's workers."""

import os
import socket
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset, Serial
from merlin_io.jobs import worker_keys
from merlin_schema import ColumnSchema, ForeignKey, Policy, Schema, ValidationError
from merlin_schema.checking import key_sets
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.table_plan import Checker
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


def test_repeats_and_orphans_are_those_of_one_process(client, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 3000, 400)
    lists = [rng.integers(0, 4000, i % 5).tolist() for i in ids]
    table = pa.table({"id": ids, "name": [f"name {i % 900}" for i in ids], "items": lists})
    schema = Schema(
        [
            *UNIQUE,
            ColumnSchema("name", dtype="string", max_distinct=10),
            ColumnSchema("items", dtype="int64", is_list=True, unique=True),
        ],
        unique_keys=[["name", "id"]],
        foreign_keys=[ForeignKey("items", "items", "id")],
    )
    tables = {"items": pa.table({"id": rng.integers(0, 4000, 12_000)})}
    files = Dataset(written(tmp_path / "t", table))
    with Serial():
        here = files.quarantine(tmp_path / "here", schema, tables=tables)
    cut = Dataset(table, npartitions=3).check(schema, tables=tables)
    assert verdicts(cut) == expected(table, schema, tables)
    monkeypatch.setattr(key_sets, "MEMORY_BYTES", 8000)
    assert files.quarantine(tmp_path / "there", schema, tables=tables).errors == here.errors
    rows = [Dataset(tmp_path / side / "invalid").to_arrow() for side in ("here", "there")]
    assert rows[0] == rows[1]
    assert not spills_left(client)


@pytest.mark.parametrize("budget", [key_sets.MEMORY_BYTES, 2**20], ids=["looked up", "joined"])
def test_few_bytes_reach_the_caller(client, tmp_path, monkeypatch, budget):
    """The scheduler is in this process too, so its traffic is counted as well."""
    ids, received, receive = np.arange(600_000), [], socket.socket.recv_into
    tables = {"items": written(tmp_path / "items", pa.table({"id": ids[1:]}))}
    data = Dataset(written(tmp_path / "t", pa.table({"id": ids % 599_998})))
    monkeypatch.setattr(key_sets, "MEMORY_BYTES", budget)

    def counted(*arguments):
        received.append(receive(*arguments))
        return received[-1]

    monkeypatch.setattr(socket.socket, "recv_into", counted)
    schema = UNIQUE.with_facts(foreign_keys=[ForeignKey("id", "items", "id")])
    assert verdicts(data.check(schema, tables=tables)) == {
        ("table.reference", "id"): (2, [0, 149_998]),
        ("value.unique", "id"): (2, [149_998, 149_999]),
    }
    assert 0 < sum(received) < ids.nbytes / 10
    assert not spills_left(client)


def test_orphans_in_text_have_their_lines(client, tmp_path, monkeypatch):
    (data := tmp_path / "t.csv").write_text("id\n" + "1\n" * 200 + "\n7\n")
    schema = Schema([ColumnSchema("id", dtype="int8")], foreign_keys=[ForeignKey("id", "t", "id")])
    for budget in (key_sets.MEMORY_BYTES, 100):
        monkeypatch.setattr(key_sets, "MEMORY_BYTES", budget)
        report = Dataset(data, part_size=150).check(
            schema, tables={"t": {"id": [1, *range(9, 40)]}}
        )
        assert [(e.row, e.line, e.value) for e in report.errors[0].examples] == [(201, 203, "7")]


def test_a_write_is_audited_on_the_workers(client, tmp_path):
    rows = Dataset(pa.table({"id": np.arange(1000)}), schema=UNIQUE, npartitions=3).shuffle()
    rows.to_parquet(tmp_path / "t", check=True)
    with pytest.raises(ValidationError, match="repeats an earlier value in 7 of"):
        rows.take(7).to_parquet(tmp_path / "t", mode="append")


def test_files_in_the_callers_memory_are_compared_too(client):
    Dataset(pa.table({"id": [1, 2, 1]})).to_parquet("memory://worker-keys", mode="overwrite")
    assert Dataset("memory://worker-keys").check(UNIQUE).errors[0].rows == 1


def test_a_lost_worker_is_not_blamed_for_other_errors(client):
    checker = Checker(UNIQUE, False, None)

    def fail_after_a_loss():
        client.restart_workers(list(client.nthreads())[:1])
        raise ZeroDivisionError

    with (
        pytest.raises(ZeroDivisionError),
        worker_keys.sharing_keys(CheckAccumulator(checker), checker),
    ):
        fail_after_a_loss()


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
    assert not spills_left(client)


def test_a_write_starts_again_when_a_worker_dies(client, tmp_path):
    (deaths := tmp_path / "deaths").mkdir()
    (deaths / "once").touch()
    rows = dying(str(deaths))
    rows.schema = UNIQUE.with_facts(policies=[Policy("value.unique", max_failing_rows=1)])
    rows.to_parquet(tmp_path / "t", check=True)
    assert not os.listdir(deaths)
    assert Dataset(tmp_path / "t").num_rows == 6000


def test_a_write_stops_when_a_worker_dies_in_its_last_try(client, tmp_path, monkeypatch):
    monkeypatch.setattr(worker_keys, "_TRIES", 1)
    (deaths := tmp_path / "deaths").mkdir()
    (deaths / "once").touch()
    rows = dying(str(deaths))
    rows.schema = UNIQUE
    with pytest.raises(ConnectionError, match="a worker was lost"):
        rows.to_parquet(tmp_path / "t", check=True)
    assert not list(tmp_path.glob("t/*.parquet"))


def test_no_task_depends_on_a_shard(client):
    """Dask would leave some of them waiting for ever if the shard's worker died."""

    def dependents(dask_scheduler):
        return [len(task.dependents) for task in dask_scheduler.tasks.values() if task.actor]

    checker = Checker(UNIQUE, False, None)
    with worker_keys.sharing_keys(CheckAccumulator(checker), checker):
        (sent := worker_keys.checker_for_workers(checker)).exception()
        assert (sent.status, set(client.run_on_scheduler(dependents))) == ("finished", {0})
