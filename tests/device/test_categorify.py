"""Categorify on CuPy gives what it gives on NumPy."""

import numpy as np
import pyarrow as pa
import pytest

from merlin_dag import ColumnSelector, Workflow
from merlin_dag.ops.categorify import Categorify
from merlin_schema import dtype
from merlin_schema.arrays.column import Numbers

KEYS = {
    "dense": np.arange(-500, 500, dtype=np.int32),
    "narrow": np.arange(256).astype(np.uint8),
    "scattered": np.arange(-500, 500, dtype=np.int64) * 3**33,
    "unsigned": np.uint64(2**64 - 1) - np.arange(1000, dtype=np.uint64) * np.uint64(3**34),
    "floats": np.array([np.nan, -np.inf, -0.0, *np.arange(1, 500) / 4], np.float32),
}


def assert_same_codes(cupy, workflow, arrays):
    wanted = workflow.transform(arrays)
    found = workflow.transform({name: cupy.asarray(array) for name, array in arrays.items()})
    assert found.keys() == wanted.keys()
    for name, array in found.items():
        assert isinstance(array, cupy.ndarray)
        np.testing.assert_array_equal(array.get(), wanted[name], strict=True)


@pytest.mark.parametrize("options", [{}, {"num_buckets": 7, "dtype": "int32"}], ids=str)
@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_lookups(cupy, keys, options):
    rng = np.random.default_rng(0)
    known = rng.permutation(keys[:-20])[:-50]
    workflow = Workflow(["x", "y"] >> Categorify(vocabs={"x": known, "y": known}, **options))
    for rows in (10_000, 1, 0):
        lists = {"y__values": rng.choice(keys, 2 * rows), "y__offsets": np.arange(rows + 1) * 2}
        assert_same_codes(cupy, workflow, {"x": rng.choice(keys, rows), **lists})


def test_combinations(cupy):
    rng = np.random.default_rng(0)
    known = pa.table({"a": np.arange(50) % 10, "b": np.arange(50) // 10 * 2**40})
    op = Categorify(encode_type="combo", vocabs={"a_b": known}, num_buckets=3)
    arrays = {"a": rng.integers(12, size=5000), "b": rng.integers(7, size=5000) * 2**40}
    assert_same_codes(cupy, Workflow([["a", "b"]] >> op), arrays)


@pytest.mark.parametrize("keys", KEYS.values(), ids=KEYS)
def test_counting_and_nulls(cupy, keys):
    rng, selector = np.random.default_rng(0), ColumnSelector(["x"])
    parts = [(rng.choice(keys, rows), rng.random(rows) < 0.9) for rows in (0, 100, 5000)]
    results = []
    for xp in (np, cupy):
        op = Categorify(freq_threshold=3)
        batches = [{"x": Numbers(dtype(keys.dtype), *map(xp.asarray, part))} for part in parts]
        op.fit_finalize(op.merge_partials([op.partial_fit(selector, batch) for batch in batches]))
        results.append(op.transform(selector, batches[-1])["x"].values)
    assert results[0].max() > 100
    np.testing.assert_array_equal(results[1].get(), results[0], strict=True)
