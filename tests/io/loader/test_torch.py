import copy
import datetime
import io
import json
import subprocess
import sys
from itertools import islice
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset

pytestmark = [
    pytest.mark.frameworks,
    pytest.mark.filterwarnings("ignore:This DataLoader will create"),
]
SHUFFLED = {"framework": "torch", "shuffle": True, "seed": 2**64 - 3, "window": 40}


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def loader(torch):
    def load(batches, workers, start="fork", **options):
        if start not in torch.multiprocessing.get_all_start_methods():
            pytest.skip(f"no {start} here")
        if workers:
            options |= {"multiprocessing_context": start, "timeout": 120}
        return torch.utils.data.DataLoader(batches, batch_size=None, num_workers=workers, **options)

    return load


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("workers", [0, 1])
def test_tensors_equal_the_arrays_and_are_writable(torch, loader, numbers, workers):
    dataset = Dataset(numbers)
    batches = dataset.batches(2, framework="torch")
    assert isinstance(batches, torch.utils.data.IterableDataset)
    for _ in range(2):
        for tensors, arrays in zip(loader(batches, workers), dataset.batches(2), strict=True):
            assert list(tensors) == list(arrays)
            for key, tensor in tensors.items():
                np.testing.assert_array_equal(tensor.numpy(), arrays[key], strict=True)
                tensor.zero_()
    assert numbers["int8"].to_pylist() == [0, 1, 127]


def test_times_are_counts_of_their_unit(torch):
    at = pa.array([1500, None], pa.timestamp("ms", "UTC"))
    dataset = Dataset(pa.table({"day": [datetime.date(1969, 12, 30), None], "at": at}))
    (batch,) = dataset.batches(2, framework="torch", fill=-1)
    assert (batch["day"].tolist(), batch["at"].tolist()) == ([-2, -1], [1500, -1])
    assert batch["day"].dtype == batch["at"].dtype == torch.int64
    with pytest.raises(ValueError, match="'day' has a null"):
        list(dataset.batches(2, framework="torch"))


@pytest.mark.parametrize(
    ("start", "workers", "persistent", "options"),
    [
        ("fork", 2, False, {}),
        ("fork", 3, True, {}),
        ("fork", 3, False, {"shuffle": False}),
        ("fork", 2, True, {"seed": None}),
        ("spawn", 2, True, {"seed": None, "seed_fn": lambda: np.random.randint(2**31)}),
    ],
)
def test_workers_give_the_same_batches(files, ids, loader, start, workers, persistent, options):
    batches = files([63, 40], 10).batches(5, **SHUFFLED | options)
    loaded, epochs = loader(batches, workers, start, persistent_workers=persistent), []
    for epoch in range(2):
        batches.set_epoch(epoch)
        epochs.append(ids(loaded))
        assert epochs[-1] == ids(batches)
        assert len(epochs[-1]) == len(loaded) == 21
    assert (epochs[0] == epochs[1]) == (options == {"shuffle": False})


@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (2, False), (3, True)])
def test_a_loader_resumes(files, ids, torch, loader, workers, persistent):
    dataset = files([63, 40], 10)
    batches = dataset.batches(5, **SHUFFLED)
    batches.set_epoch(4)
    running = iter(loader(batches, workers))
    list(islice(running, 7))
    if workers:
        with pytest.raises(ValueError, match="consumed="):
            batches.state_dict()
    saved = io.BytesIO()
    torch.save(batches.state_dict(consumed=7 if workers else None), saved)
    resumed = dataset.batches(5, **SHUFFLED)
    resumed.load_state_dict(torch.load(io.BytesIO(saved.getvalue())))
    resumed.set_epoch(4)
    loaded = loader(resumed, workers, persistent_workers=persistent)
    assert ids(loaded) == ids(running) == ids(batches)[7:]
    assert ids(loaded) == ids(resumed) == ids(batches)


@pytest.mark.parametrize(
    ("shuffle", "size", "workers"), [(True, 5, 2), (True, 5, 4), (False, 20, 3)]
)
def test_a_worker_reads_only_its_part(torch, files, decoded, monkeypatch, shuffle, size, workers):
    worker = SimpleNamespace(id=1, num_workers=workers)
    monkeypatch.setattr("merlin_io.loader.for_torch.get_worker_info", lambda: worker)
    list(files([600, 600], 10).batches(size, **SHUFFLED | {"shuffle": shuffle}))
    assert sum(decoded) == 1200 // workers


def test_a_copy_has_its_own_epoch(files, ids, loader):
    batches = files([40], 10).batches(5, **SHUFFLED)
    other = copy.deepcopy(batches)
    loaded = loader(other, 1, persistent_workers=True)
    first = ids(loaded)
    other.set_epoch(1)
    assert ids(loaded) == ids(other) != first == ids(loader(batches, 1))


def test_an_error_in_a_worker_names_the_column(loader):
    batches = Dataset(pa.table({"x": [1, None]})).batches(1, framework="torch")
    with pytest.raises(ValueError, match="column 'x' has a null"):
        list(loader(batches, 2))


def test_forked_workers_read_from_s3(s3, ids, loader):
    data = io.BytesIO()
    pq.write_table(pa.table({"id": np.arange(60)}), data, row_group_size=15)
    s3.filesystem.pipe_file(f"{s3.url}/t/part_0.parquet", data.getvalue())
    batches = Dataset(f"{s3.url}/t", storage_options=s3.options).batches(5, **SHUFFLED)
    assert ids(loader(batches, 2)) == ids(batches)


def test_forked_workers_compute_dask_frames_beside_a_cluster(client, files, ids, loader):
    batches = Dataset(files([30, 10], 10).to_ddf()).batches(5, **SHUFFLED)
    assert ids(loader(batches, 2)) == ids(batches)


@pytest.mark.filterwarnings("ignore:`torch.jit.trace")
def test_an_example_traces_and_exports(torch, files):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.bag = torch.nn.EmbeddingBag(50, 3, include_last_offset=True)

        def forward(self, batch):
            bags = self.bag(batch["items__values"].long(), batch["items__offsets"])
            return bags.sum(1) + batch["id"]

    dataset, model = files([50], 10), Model()
    example, any_length = dataset.example_batch(batch_size=3), {0: torch.export.Dim.AUTO}
    traced = torch.jit.trace(model, (example,))
    shapes = (dict.fromkeys(example, any_length),)
    exported = torch.export.export(model, (example,), dynamic_shapes=shapes).module()
    for batch in dataset.batches(20, framework="torch"):
        torch.testing.assert_close(traced(batch), model(batch))
        torch.testing.assert_close(exported(batch), model(batch))


def test_the_example_trains_in_two_processes(torch, tmp_path):
    script = Path(__file__).parents[3] / "examples" / "training" / "train.py"
    run = subprocess.run(
        [sys.executable, script, tmp_path], capture_output=True, text=True, timeout=300
    )
    assert run.returncode == 0, run.stderr
    ranks = [json.loads((tmp_path / f"rank_{rank}.json").read_text()) for rank in range(2)]
    for first, second in zip(*ranks, strict=True):
        assert first["batches"] == second["batches"] == 22
        assert first["rows"] + second["rows"] == 5401
    assert all(epochs[-1]["loss"] < epochs[0]["loss"] / 2 for epochs in ranks)
    model = torch.jit.load(tmp_path / "model.pt")
    features, labels = next(
        iter(Dataset(tmp_path / "clicks").batches(500, framework="torch", labels=True))
    )
    assert ((model(features) > 0) == labels).float().mean() > 0.9


@pytest.mark.filterwarnings("ignore:.*set_vital")
@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (2, False), (3, True)])
@pytest.mark.parametrize("stop", [1, 4, 7, "end of the epoch", 10])
def test_torchdatas_loader_resumes_anywhere(torch, workers, persistent, stop):
    stateful = pytest.importorskip("torchdata.stateful_dataloader").StatefulDataLoader

    def start():
        batches = Dataset({"id": range(70)}).batches(10, **SHUFFLED)
        return batches, stateful(batches, None, num_workers=workers, persistent_workers=persistent)

    def train(batches, loader, first):
        for epoch in range(first, 2):
            batches.set_epoch(epoch)
            for batch in loader:
                seen.append(batch["id"].tolist())
                saved.setdefault(len(seen), (len(seen), epoch, loader.state_dict()))
            saved.setdefault("end of the epoch", (len(seen), epoch + 1, loader.state_dict()))

    seen, saved = [], {}
    train(*start(), 0)
    whole, (done, epoch, state) = seen.copy(), saved[stop]
    assert len(whole) == 14
    assert whole[:7] != whole[7:]
    del seen[done:]
    batches, loader = start()
    loader.load_state_dict(state)
    train(batches, loader, epoch)
    assert seen == whole
