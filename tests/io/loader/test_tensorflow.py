import subprocess
import sys
import time

import numpy as np
import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema

pytestmark = pytest.mark.frameworks
SHUFFLED = {"shuffle": True, "seed": 3, "window": 40}


@pytest.fixture(autouse=True)
def tf():
    return pytest.importorskip("tensorflow")


def epochs(dataset, ids, count):
    batches = dataset.batches(5, **SHUFFLED)
    return [batches.set_epoch(epoch) or ids(batches) for epoch in range(count)]


def test_tensors_equal_the_arrays(numbers):
    dataset = Dataset(numbers)
    batches = dataset.batches(2, framework="tensorflow")
    assert batches.element_spec["fixed"].shape.as_list() == [None, 2]
    pairs = [*zip(batches, dataset.batches(2), strict=True)]
    pairs.append((dataset.example_batch("tensorflow"), pairs[0][1]))
    for tensors, arrays in pairs:
        assert set(tensors) == set(arrays)
        for key, tensor in tensors.items():
            np.testing.assert_array_equal(tensor.numpy(), arrays[key], strict=True)
    full = dataset.batches(2, framework="tensorflow", drop_last=True, labels=True)
    features, labels = next(iter(full))
    assert (features["fixed"].shape, labels) == ((2, 2), None)
    assert full.element_spec[0]["ragged__offsets"].shape == [3]


def test_null_strings_need_a_fill(tf):
    dataset = Dataset(pa.table({"s": ["é", None]}))
    (batch,) = dataset.batches(2, framework="tensorflow", fill="")
    example = dataset.example_batch("tensorflow", fill="")
    assert batch["s"].numpy().tolist() == example["s"].numpy().tolist() == ["é".encode(), b""]
    with pytest.raises(tf.errors.InvalidArgumentError, match="column 's' has a null"):
        list(dataset.batches(2, framework="tensorflow"))


def test_each_pass_is_the_next_epoch_and_a_run_resumes(files, ids):
    dataset = files([63, 40], 10)
    expected = epochs(dataset, ids, 4)
    batches = dataset.batches(5, framework="tensorflow", **SHUFFLED)
    assert len(batches) == batches.cardinality() == 21
    assert [ids(batches), ids(batches)] == expected[:2]
    resumed = dataset.batches(5, framework="tensorflow", **SHUFFLED)
    for done in (7, 21):
        rest = resumed.load_state_dict(batches.state_dict(consumed=done))
        assert len(rest) == 21 - done
        assert [ids(rest), ids(resumed)] == [expected[1][done:], expected[2]]
    batches.set_epoch(3)
    assert ids(batches) == expected[3]


def test_model_fit_sees_a_new_order_in_each_epoch(tf, ids):
    seen = []

    class Model(tf.keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = tf.keras.layers.Dense(1)

        def call(self, features):
            return self.dense(features["x"])

        def train_step(self, data):
            tf.numpy_function(lambda rows: seen.append(rows.tolist()), [data[0]["id"]], [])
            return super().train_step(data)

    x = np.linspace(0, 1, 206, dtype=np.float32).reshape(103, 2)
    columns = [
        ColumnSchema("id"),
        ColumnSchema("x", dims=(None, 2)),
        ColumnSchema("y", tags="target"),
    ]
    dataset = Dataset({"id": np.arange(103), "x": x, "y": x.sum(1)}, schema=Schema(columns))
    batches = dataset.batches(5, framework="tensorflow", labels=True, **SHUFFLED)
    model = Model()
    model.compile(tf.keras.optimizers.SGD(0.1), "mse", jit_compile=False)
    losses = model.fit(batches, epochs=3, shuffle=False, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    assert [seen[:21], seen[21:42], seen[42:]] == epochs(dataset, ids, 3)


def test_tensorflow_asks_for_no_batch_in_the_background():
    """A thread of its own that is in Python when the process exits would be awaited for ever."""
    batches = Dataset({"x": np.arange(99)}).batches(2, framework="tensorflow")
    held = iter(batches)
    next(held)
    time.sleep(0.5)
    assert batches.state_dict()["batch"] == 1


def test_a_process_ends_with_a_live_iterator():
    script = """
import numpy, merlin_io
batches = merlin_io.Dataset({"x": numpy.arange(9999)}).batches(2, framework="tensorflow")
held = iter(batches)
print(next(held)["x"].numpy())
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=300)
    assert (run.returncode, run.stdout.strip()) == (0, b"[0 1]")
