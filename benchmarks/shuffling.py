"""Shuffle several times more data than a cluster's workers may hold, and verify the result.

    python benchmarks/shuffling.py --gigabytes 3 --worker-memory 400MB

It needs about three times the data's size in temporary disk space. The exit status is 1 if a row is
lost, repeated or changed, if a key is in two partitions, or if a worker was restarted.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import dask
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from dask.utils import parse_bytes

from merlin_io import Dataset, Distributed, compute_dask_object

WORKERS = 2
USERS = 1_000_000
FEATURES = 14
ROW_BYTES = 8 * (FEATURES + 2)
SMALL_WORKERS = {
    # By default the shuffle's buffers alone may be larger than these workers.
    "distributed.p2p.comm.buffer": "16MB",
    "distributed.p2p.storage.buffer": "16MB",
    # Arrow's own allocator holds on to freed memory, and a worker that pauses for it never resumes.
    "distributed.nanny.pre-spawn-environ.ARROW_DEFAULT_MEMORY_POOL": "system",
}


def columns_for(ids):
    """Return the rows with these ids. Each value follows from the id, so it can be verified."""
    scrambled = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    features = {f"f{i}": scrambled * np.uint64(2 * i + 1) for i in range(FEATURES)}
    return {"id": ids, "user": ((scrambled >> np.uint64(32)) % USERS).astype(np.int64), **features}


def write_input(folder, files, rows_each):
    """Write Parquet files that do not compress."""
    for index in range(files):
        table = pa.table(columns_for(np.arange(index * rows_each, (index + 1) * rows_each)))
        path = folder / f"part_{index}.parquet"
        pq.write_table(table, path, use_dictionary=False, compression="none")


def summary(frame, path):
    """Save a partition's ids and users, and return whether all its values are right."""
    ids = frame["id"].to_numpy(np.int64)
    np.savez(path, ids=ids, users=np.unique(frame["user"].to_numpy(np.int64)))
    return all((frame[name] == values).all() for name, values in columns_for(ids).items())


def saved(paths, name):
    """Return one array of all the summaries."""
    return np.concatenate([np.load(path)[name] for path in paths])


def worker_peaks(client):
    """Return the most memory that each worker's process has been seen to hold, by its id."""
    seen = client.run(lambda dask_worker: (dask_worker.id, dask_worker.monitor.range_query(0)))
    return {worker: max(samples["memory"]) for worker, samples in seen.values()}


def main():
    """Run the benchmark, and return its exit status."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--gigabytes", type=float, default=3)
    parser.add_argument("--worker-memory", type=parse_bytes, default="400MB")
    parser.add_argument("--partition-size", type=parse_bytes, default="10MB")
    options = parser.parse_args()
    rows_each = options.partition_size // ROW_BYTES
    files = max(round(options.gigabytes * 1e9 / options.partition_size), 1)
    rows = files * rows_each

    with tempfile.TemporaryDirectory() as folder, dask.config.set(SMALL_WORKERS):
        paths = [Path(folder, f".summary_{index}.npz") for index in range(files)]
        write_input(Path(folder), files, rows_each)
        with Distributed(
            cluster_type="cpu",
            n_workers=WORKERS,
            threads_per_worker=1,
            memory_limit=options.worker_memory,
        ) as cluster:
            workers = worker_peaks(cluster.client).keys()
            start = time.perf_counter()
            shuffled = Dataset(folder).shuffle_by_keys("user").to_ddf()
            intact = compute_dask_object(
                list(map(dask.delayed(summary), shuffled.to_delayed(), paths))
            )
            seconds = time.perf_counter() - start
            peaks = worker_peaks(cluster.client)
        ids, users = saved(paths, "ids"), saved(paths, "users")

    verdicts = {
        "each row appears once": np.array_equal(np.sort(ids), np.arange(rows)),
        "every value is unchanged": all(intact),
        "each key is in one partition": np.bincount(users).max() == 1,
        "no worker was restarted": peaks.keys() == workers,
    }
    size, limit = rows * ROW_BYTES, WORKERS * options.worker_memory
    print(f"{rows:,} rows in {files} partitions: {size / 1e9:.2f} GB")
    print(f"that is {size / limit:.2f} times the memory limit of all {WORKERS} workers")
    print(f"read, shuffled and verified in {seconds:.1f} s")
    print(f"most memory seen in a worker: {max(peaks.values()) / 1e6:.0f} MB")
    for claim, holds in verdicts.items():
        print(f"{claim}: {'yes' if holds else 'NO'}")
    return int(not all(verdicts.values()))


if __name__ == "__main__":
    sys.exit(main())
