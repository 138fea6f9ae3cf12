"""The published merlin-dataloader on our Dataset. scripts/check_dataloader.sh installs it."""

import ast
import runpy
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from merlin.io import Dataset
from merlin.schema import ColumnSchema, Tags

pytestmark = [
    pytest.mark.frameworks,
    # The loader itself uses `inplace`. Any other warning, as of read-only tensors, would be ours.
    pytest.mark.filterwarnings("error", "ignore:The inplace keyword"),
]
EXAMPLE = Path(__file__).parents[2] / "examples" / "dataloader" / "train.py"
BIG = 2**53 + 1
SEEN = [[1], [2, 3], [], [4, 0, 1], [2]]


@pytest.fixture
def load():
    pytest.importorskip("merlin.dataloader")
    from merlin.dataloader.torch import Loader

    return Loader


@pytest.fixture(params=["files", "frame"])
def dataset(request, tmp_path):
    table = pa.table(
        {
            "row": [BIG + row for row in range(5)],
            "seen": SEEN,
            "pair": pa.array([[row, 0.5] for row in range(5)], pa.list_(pa.float32())),
            "label": pa.array([0, 1, 0, 1, 1], pa.int8()),
        }
    )
    dataset = Dataset(table.to_pandas(), npartitions=3)
    dataset.schema["pair"] = dataset.schema["pair"].with_shape((None, 2))
    dataset.schema["label"] = dataset.schema["label"].with_tags(Tags.TARGET)
    if request.param == "frame":
        return dataset
    dataset.to_parquet(tmp_path)
    return Dataset(tmp_path, engine="parquet")


def plain(tensors):
    return {name: tensor.tolist() for name, tensor in tensors.items()}


def test_batches_have_ragged_and_fixed_lists_and_labels(load, dataset):
    loader = load(dataset, 4)
    (first, labels), (last, _) = loader
    assert plain(first) == {
        "row": [BIG, BIG + 1, BIG + 2, BIG + 3],
        "seen__values": [1, 2, 3, 4, 0, 1],
        "seen__offsets": [0, 1, 3, 3, 6],
        "pair": [[0, 0.5], [1, 0.5], [2, 0.5], [3, 0.5]],
    }
    assert (labels.tolist(), last["seen__values"].tolist(), len(loader)) == ([0, 1, 0, 1], [2], 2)
    assert [str(t.dtype) for t in (labels, first["pair"])] == ["torch.int8", "torch.float32"]


def test_shuffled_epochs_keep_rows_whole(load, dataset):
    rows = []
    for features, _ in load(dataset, 2, shuffle=True).epochs(2):
        lists = np.split(features["seen__values"].numpy(), features["seen__offsets"][1:-1])
        rows += zip(features["row"].tolist(), map(list, lists), strict=True)
    assert sorted(rows) == sorted([(BIG + row, seen) for row, seen in enumerate(SEEN)] * 2)


def test_several_labels_come_as_a_dict(load, dataset):
    dataset.schema["row"] = ColumnSchema("row", [Tags.TARGET])
    with load(dataset, 1) as loader:
        assert plain(loader.peek()[1]) == {"row": [BIG], "label": [0]}


def test_its_embedding_operator(load, dataset):
    from merlin.dataloader.ops.embeddings import EmbeddingOperator

    vectors = np.arange(10, dtype="float32").reshape(5, 2)
    loader = load(dataset, 5, transforms=[EmbeddingOperator(vectors, "seen", "vector")])
    [(features, _)] = loader
    assert features["vector__values"].tolist() == vectors[features["seen__values"]].tolist()
    assert features["vector__offsets"].tolist() == [0, 1, 3, 3, 6, 7]
    assert loader.output_schema["vector"].shape.as_tuple == ((0, None), (0, None), 2)


def test_its_padding(load, dataset):
    from merlin.dataloader.ops.padding import Padding

    dataset.schema = dataset.schema[["seen", "label"]]
    [(features, labels)] = load(dataset, 5, transforms=[Padding(3)])
    assert plain(features) == {"seen": [[*seen, 0, 0, 0][:3] for seen in SEEN]}
    assert labels.tolist() == [0, 1, 0, 1, 1]


def test_the_example_evens_out_the_ranks_and_learns(load, tmp_path, capsys):
    runpy.run_path(str(EXAMPLE))["main"](tmp_path)
    by_file, equal, *epochs = capsys.readouterr().out.splitlines()
    counts = [ast.literal_eval(line.partition(": ")[2]) for line in (by_file, equal)]
    assert counts == [[41, 4], [22, 22]]
    losses = [float(line.split()[-1]) for line in epochs]
    assert losses[-1] < min(losses[0], 0.25)
