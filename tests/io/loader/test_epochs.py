import gc
import json
import subprocess
import sys
from itertools import count, islice

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_io.formats.parquet import reader

SHUFFLED = {"shuffle": True, "seed": 3, "window": 40}


def test_a_seed_repeats_until_the_epoch_changes(files, ids):
    dataset = files([60, 40], 10)
    batches = dataset.batches(5, **SHUFFLED)
    first = ids(batches)
    assert ids(batches) == first
    batches.set_epoch(1)
    assert ids(batches) != first
    batches.set_epoch(0)
    assert ids(batches) == first != ids(dataset.batches(5, **SHUFFLED | {"seed": 4}))
    with pytest.raises(ValueError, match="epoch must be"):
        batches.set_epoch(-1)


def test_without_a_seed_each_pass_differs(files, ids):
    batches = files([100], 10).batches(50, shuffle=True)
    assert ids(batches) != ids(batches)


@pytest.mark.parametrize("sets_epoch", [False, True])
def test_seed_fn_is_called_once_for_each_pass(files, ids, sets_epoch):
    dataset, seeds = files([30], 10), count(10)
    batches = dataset.batches(5, shuffle=True, seed_fn=lambda: next(seeds), global_size=2)
    for epoch in range(3):
        seeded = dataset.batches(5, shuffle=True, seed=10 + epoch, global_size=2)
        if sets_epoch:
            batches.set_epoch(epoch)
            seeded.set_epoch(epoch)
        assert ids(batches) == ids(seeded)
    assert next(seeds) == 13
    with pytest.raises(ValueError, match="seed_fn's result must be a whole number"):
        dataset.batches(5, shuffle=True, seed_fn=lambda: None)


@pytest.mark.parametrize("options", [{}, SHUFFLED, {"shuffle": True, "window": 40}])
@pytest.mark.parametrize("done", [0, 7, 21])
def test_a_run_resumes_where_it_stopped(files, ids, options, done):
    dataset = files([63, 40], 10)
    batches = dataset.batches(5, **options)
    batches.set_epoch(2)
    running = iter(batches)
    list(islice(running, done))
    state = json.loads(json.dumps(batches.state_dict()))
    resumed = dataset.batches(5, **options)
    resumed.load_state_dict(state)
    resumed.set_epoch(2)
    assert resumed.state_dict() == state
    assert ids(resumed) == ids(running)
    assert len(ids(resumed)) == len(resumed) == 21


@pytest.mark.parametrize("shuffle", [False, True])
def test_resuming_does_not_read_what_was_consumed(files, decoded, shuffle):
    batches = files([1000, 1000], 5).batches(10, shuffle=shuffle, seed=1, window=160)
    batches.load_state_dict(batches.state_dict(consumed=181))
    assert len(list(batches)) == 19
    assert 190 <= sum(decoded) <= 190 + 160


def test_one_rank_s_state_suits_another(files, ids):
    dataset = files([60, 40], 10)
    first, second = (dataset.batches(5, global_size=2, global_rank=r, **SHUFFLED) for r in (0, 1))
    whole = ids(second)
    second.load_state_dict(first.state_dict(consumed=4))
    assert ids(second) == whole[4:]


@pytest.mark.parametrize(
    "change",
    [
        {"batch_size": 6},
        {"seed": 4},
        {"window": 50},
        {"global_size": 2},
        {"drop_last": True},
        {"shuffle": False},
    ],
)
def test_a_state_from_other_options_is_refused(files, change):
    dataset, options = files([60], 10), {"batch_size": 5} | SHUFFLED
    state = dataset.batches(**options).state_dict()
    with pytest.raises(ValueError, match=f"different plan: its {next(iter(change))} is"):
        dataset.batches(**options | change).load_state_dict(state)


def test_a_state_from_other_data_or_none_is_refused(files):
    batches = files([60], 10).batches(5, **SHUFFLED)
    for other, fact in ((files([61], 10), "rows"), (files([60], 20), "row_groups")):
        with pytest.raises(ValueError, match=f"its {fact} is"):
            batches.load_state_dict(other.batches(5, **SHUFFLED).state_dict())
    with pytest.raises(ValueError, match="not a state"):
        batches.load_state_dict({"epoch": 1})
    with pytest.raises(ValueError, match="only 12 batches"):
        batches.state_dict(consumed=13)


@pytest.mark.parametrize("shuffle", [False, True])
def test_row_groups_that_are_decoded_in_parts(files, ids, monkeypatch, shuffle):
    batches = files([150, 50], 100).batches(7, **SHUFFLED | {"shuffle": shuffle})
    whole = ids(batches)
    monkeypatch.setattr(reader, "BATCH_BYTES", 150)
    batches.load_state_dict(batches.state_dict(consumed=9))
    assert ids(batches) == whole[9:]


@pytest.mark.parametrize("shuffle", [False, True])
def test_reading_ahead_is_bounded_and_ends_with_the_iterator(
    files, decoded, feeding_threads, shuffle
):
    running = iter(files([4000], 10).batches(10, **SHUFFLED | {"shuffle": shuffle}))
    next(running)
    threads = feeding_threads()
    assert threads
    del running
    assert not any(thread.is_alive() for thread in threads)
    assert 10 < sum(decoded) < 1000


def test_an_error_reaches_the_consumer_and_ends_the_threads(files, tmp_path, feeding_threads):
    batches = files([50, 50], 10).batches(10)
    damaged = next(tmp_path.glob("*/part_1.parquet"))
    damaged.write_bytes(bytes(damaged.stat().st_size))
    gc.collect()
    with pytest.raises(Exception, match=r"cannot read .*part_1\.parquet"):
        list(batches)
    assert not feeding_threads()


def test_a_file_that_shrank_is_an_error(tmp_path):
    (tmp_path / "a.csv").write_text("id\n1\n2\n3\n")
    batches = Dataset(tmp_path).batches(2)
    (tmp_path / "a.csv").write_text("id\n12345\n")
    with pytest.raises(ValueError, match="open the data again"):
        list(batches)


ABANDONED = """
import sys, pyarrow.parquet as pq
from merlin_io import Dataset

held = []
for source in (sys.argv[1], pq.ParquetFile(sys.argv[1]).read()):
    held.append(iter(Dataset(source).batches(2, shuffle=True, window=8, fill=0)))
    print(len(next(held[-1])["text"]))
print([name for name in ("pandas", "dask", "torch", "tensorflow") if name in sys.modules])
"""


def test_a_process_ends_with_live_iterators_and_needs_neither_pandas_nor_dask(tmp_path):
    table = pa.table({"id": [1, None] * 500, "text": ["a", None] * 500, "list": [[1], []] * 500})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=10)
    command = [sys.executable, "-W", "error", "-c", ABANDONED, tmp_path / "a.parquet"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (run.stdout.split(), run.stderr) == (["2", "2", "[]"], "")
