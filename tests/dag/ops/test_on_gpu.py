"""A dict of CuPy arrays gives what a dict of NumPy arrays gives. Nothing here needs Dask."""

import numpy as np
import pytest

from merlin_dag import ColumnSelector, StatOperator, Workflow, ops
from merlin_dag.running.forms import batch_of
from merlin_schema import ColumnSchema, Schema

RANDOM = np.random.default_rng(0)
LENGTHS = RANDOM.integers(0, 6, 500)
ARRAYS = {
    "small": RANDOM.integers(0, 50, 500).astype(np.int8),
    "large": 2**62 + RANDOM.integers(0, 10**6, 500),
    "float": np.where(RANDOM.random(500) < 0.1, np.nan, RANDOM.random(500)).astype(np.float32),
    "fixed": RANDOM.random((500, 4)),
    "ragged__values": RANDOM.integers(0, 99, LENGTHS.sum()).astype(np.int32),
    "ragged__offsets": np.concatenate([[0], LENGTHS.cumsum()]),
}
SCHEMA = Schema(
    [
        ColumnSchema("small", dtype="int8", dims=(None,)),
        ColumnSchema("large", dtype="int64", dims=(None,)),
        ColumnSchema("float", dtype="float32", dims=(None,)),
        ColumnSchema("fixed", dtype="float64", dims=(None, 4)),
        ColumnSchema("ragged", dtype="int32", dims=(None, None)),
    ]
)
EVERY, LISTS = SCHEMA.column_names, ["fixed", "ragged"]
NODES = {
    "Bucketize": ["small", "large", *LISTS] >> ops.Bucketize([0.5, 20, 2**62 + 1000]),
    "Clip": EVERY >> ops.Clip(1, 40),
    "Dropna": EVERY >> ops.Dropna(),
    "FillMedian": EVERY >> ops.FillMedian(),
    "FillMissing": EVERY >> ops.FillMissing(3, add_binary_cols=True),
    "Filter": EVERY >> ops.Filter(lambda frame: frame["small"] > 20),
    "Groupby": ["small", "large"] >> ops.Groupby("small", "float", ["list", "count", "max"]),
    "HashBucket": EVERY >> ops.HashBucket(1000),
    "JoinExternal": EVERY
    >> ops.JoinExternal({"small": [1, 2, 2], "v": [4, 5, 6]}, "small", "inner"),
    "ListSlice": LISTS >> ops.ListSlice(1, -1),
    "ListSlice padded": LISTS >> ops.ListSlice(-5, pad=True, pad_value=7),
    "LogOp": EVERY >> ops.LogOp(),
    "Normalize": EVERY >> ops.Normalize(),
    "NormalizeMinMax": EVERY >> ops.NormalizeMinMax("float32"),
    "Validate": EVERY >> ops.Validate(),
    "ValueCount": EVERY >> ops.ValueCount(),
}


def output_of(node, arrays):
    workflow = Workflow(node)
    states = []
    for op in workflow.graph.operators(StatOperator):
        op.fit_finalize(op.partial_fit(ColumnSelector(EVERY), batch_of(arrays, SCHEMA).columns))
        op.fitted = True
        states.append(op.state_dict())
    return workflow.fit_schema(SCHEMA).transform(arrays, strict=True), states


@pytest.mark.parametrize("name", NODES)
def test_statistics_by_direct_calls_equal_a_fit(name):
    found, _ = output_of(NODES[name], ARRAYS)
    wanted = Workflow(NODES[name]).fit(ARRAYS).transform(ARRAYS)
    for column, values in found.items():
        np.testing.assert_array_equal(values, wanted[column])


@pytest.mark.gpu
@pytest.mark.parametrize("name", NODES)
def test_cupy_gives_what_numpy_gives(name):
    import cupy

    on_device = {column: cupy.asarray(values) for column, values in ARRAYS.items()}
    found, found_states = output_of(NODES[name], on_device)
    wanted, wanted_states = output_of(NODES[name], ARRAYS)
    assert (list(found), found_states) == (list(wanted), wanted_states)
    for column, values in found.items():
        assert (type(values), values.dtype) == (cupy.ndarray, wanted[column].dtype)
        if name == "LogOp":  # A device's logarithm may differ in its last bits.
            np.testing.assert_allclose(values.get(), wanted[column], rtol=1e-6)
        else:
            np.testing.assert_array_equal(values.get(), wanted[column])
    for column, values in on_device.items():
        np.testing.assert_array_equal(values.get(), ARRAYS[column])
