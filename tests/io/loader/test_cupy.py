import numpy as np
import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema

pytestmark = pytest.mark.gpu


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


def assert_same(cupy, on_device, on_host):
    assert list(on_device) == list(on_host)
    for key, array in on_device.items():
        assert isinstance(array, cupy.ndarray)
        assert array.data.ptr % 256 == 0
        np.testing.assert_array_equal(array.get(), on_host[key], strict=True)


@pytest.mark.parametrize("pad", [False, 3])
def test_every_type_equals_numpy_s(cupy, numbers, pad):
    dataset = Dataset(numbers)
    batches = dataset.batches(2, framework="cupy", pad=pad)
    for _ in range(2):
        for on_device, on_host in zip(batches, dataset.batches(2, pad=pad), strict=True):
            assert_same(cupy, on_device, on_host)
            for array in on_device.values():
                array.fill(1)
    examples = [dataset.example_batch(framework, pad=pad) for framework in ("cupy", "numpy")]
    assert_same(cupy, *examples)


def test_shuffled_files_on_a_stream_of_the_consumer(cupy, files):
    dataset = files([5000, 700, 3000], 400)
    options = {"shuffle": True, "seed": 1, "window": 2000, "global_size": 2, "global_rank": 1}
    with cupy.cuda.Stream(non_blocking=True):
        kept = list(dataset.batches(100, framework="cupy", **options))
        for on_device, on_host in zip(kept, dataset.batches(100, **options), strict=True):
            assert_same(cupy, on_device, on_host)


def test_labels_nulls_and_times(cupy):
    table = pa.table({"f": [0.5, None], "at": pa.array([7, 8], pa.timestamp("s")), "y": [1, None]})
    schema = Schema([ColumnSchema("f"), ColumnSchema("at"), ColumnSchema("y", tags="target")])
    batches = Dataset(table, schema=schema).batches(2, framework="cupy", labels=True, fill={"y": 9})
    ((features, labels),) = batches
    expected = {"f": np.array([0.5, np.nan]), "at": np.array([7, 8], np.int64)}
    assert_same(cupy, features, expected)
    assert labels.get().tolist() == [1, 9]
