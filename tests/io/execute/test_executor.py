"""The executor's order, its bounds, and forked children."""

import json
import os
import subprocess
import sys
import threading
import time
import uuid

import dask
import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_io.execute.executor import Executor, map_on_threads, merged_in_tree
from merlin_io.tables.partitions import InMemory


def test_results_come_in_order_and_few_calls_run_ahead():
    taken = []
    results = map_on_threads(abs, (taken.append(n) or -n for n in range(100)), threads=2)
    assert (next(results), len(taken)) == (0, 3)
    assert list(results) == list(range(1, 100))


def test_without_threads_the_caller_makes_each_call_and_an_error_waits_its_turn():
    with Executor(0) as executor:
        calls = [executor.submit(threading.get_ident), executor.submit(int, "x")]
        results = executor.results(calls, ahead=1)
        assert next(results) == threading.get_ident()
        with pytest.raises(ValueError, match="invalid literal"):
            next(results)


@pytest.mark.parametrize("count", [1, 2, 8, 9, 64, 65])
def test_a_tree_merges_every_partial_once_and_in_order(count):
    def merge(partials):
        assert len(partials) <= 8
        return [item for part in partials for item in part]

    assert merged_in_tree(merge, ([n] for n in range(count))) == list(range(count))


FORKING = """
import json, multiprocessing, sys
from merlin_io import Dataset, Distributed

def rows(data):
    tables = data.to_arrow(), data.shuffle().to_arrow()
    return *map(len, tables), data.profile().rows, data.check().rows

def inherited(_):
    return rows(data)

if __name__ == "__main__":
    if sys.argv[2] == "cluster":
        Distributed(cluster_type="cpu", n_workers=1, processes=False)
    data = Dataset(sys.argv[1], storage_options=json.loads(sys.argv[3]))
    here = rows(data)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print(here == pool.apply(inherited, [0]) == pool.apply(rows, [data]) == (16,) * 4)
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
@pytest.mark.parametrize("where", ["threads", pytest.param("cluster", marks=pytest.mark.slow)])
def test_a_forked_child_reads_what_its_parent_has_read(tmp_path, where):
    for number in range(8):
        pq.write_table(pa.table({"x": [number] * 2}), tmp_path / f"{number}.parquet")
    command = [sys.executable, "-c", FORKING, tmp_path, where, "null"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert run.stdout == "True\n", run.stderr


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")
def test_a_forked_child_reconnects_to_its_parents_store(s3_endpoint):
    options = {"endpoint_url": s3_endpoint, "key": "dummy-key", "secret": "dummy-secret"}
    fsspec.filesystem("s3", **options).mkdir(bucket := f"bucket-{uuid.uuid4().hex}")
    data = Dataset(pa.table({"x": range(16)}), npartitions=8)
    data.to_parquet(url := f"s3://{bucket}/t", storage_options=options)
    command = [sys.executable, "-c", FORKING, url, "threads", json.dumps(options)]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert run.stdout == "True\n", run.stderr


def test_dasks_num_workers_limits_the_threads(monkeypatch):
    seen, read = set(), InMemory.read

    def watched(*arguments):
        seen.add(threading.get_ident())
        time.sleep(0.01)
        return read(*arguments)

    data = Dataset(pa.table({"x": range(16)}), npartitions=8)
    monkeypatch.setattr(InMemory, "read", watched)
    with dask.config.set(num_workers=1):
        assert (data.profile().rows, len(seen)) == (16, 1)
