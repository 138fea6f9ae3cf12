"""The built-in operators give on a device what they give on the host, and stay there."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_conformance.dag.subject import WholeTables
from merlin_dag import Operator, StatOperator, Workflow, ops
from merlin_dag.ops.kernels import medians
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, ValidationError
from tests.device.samples import (
    AGGREGATES,
    FEW_BYTES,
    NODES,
    NUMBERS,
    assert_same_rows,
    many_rows,
    on_device,
    plain_table,
)

TABLE = plain_table(60)
EVERY = TABLE.column_names
NAMES = {"text": ["a", "bb", "bb", None], "small": [1, 2, 2, None], "name": list("pqrs")}
GROUPS = ["small", "flag"] >> ops.Groupby("row", aggs="max")
BESIDE_STRINGS = {
    "Categorify": ["text", "words", "at", "flag", "price"] >> ops.Categorify(),
    "combo": [["text", "small"]] >> ops.Categorify(encode_type="combo", num_buckets=3, max_size=9),
    "Derive": EVERY >> ops.Derive(n="length(text) + small", hour="hour(at)", w="words[1]"),
    "Dropna": EVERY >> ops.Dropna(),
    "FillMissing": ["text", "words"] >> ops.FillMissing("?", add_binary_cols=True),
    "Filter": EVERY >> ops.Filter(lambda frame: frame["text"] == "a"),
    "Groupby": EVERY
    >> ops.Groupby(
        ["text", "flag"],
        ["at", "price", "large"],
        {
            "small": AGGREGATES,
            "at": ["min", "max"],
            "text": "max",
            "price": "sum",
            "nested": "list",
        },
        ascending=False,
    ),
    "JoinExternal": EVERY >> ops.JoinExternal(NAMES, ["text", "small"]),
    "JoinExternal by text": EVERY >> ops.JoinExternal(NAMES, "text", columns_ext="name"),
    "JoinAsOf": EVERY >> ops.JoinAsOf(NAMES, "small", "text"),
    "Lag": EVERY >> ops.Lag("text", "at"),
    "Rolling": EVERY
    >> ops.Rolling(
        "text", "at", ["9d", 2], {"price": ["sum", "max"], "text": "list", "words": "list"}
    ),
    "ListSlice": ["words", "nested"] >> ops.ListSlice(1),
    "HashedCross": ["text", "small", "at"] >> ops.HashedCross(1000),
    "JoinGroupby": ["text", "small"] >> ops.JoinGroupby(["flag", "price"], ["std", "min"]),
    "TargetEncoding": ["text", ["at", "text"], "price"] >> ops.TargetEncoding(["flag", "float"]),
    "TargetEncoding of groups": GROUPS["small_max"] >> ops.TargetEncoding(GROUPS["flag_max"]),
    "Validate": EVERY >> ops.Validate(),
}


def states(workflow):
    return [op.state_dict() for op in workflow.graph.operators(StatOperator)]


def test_every_operator_is_covered():
    covered = {name.split()[0] for name in NODES} | {"Rename", "TransformWorkflow"}
    only_relabel = {name for name in ops.__all__ if name.startswith(("Add", "Remove", "Tag"))}
    assert set(ops.__all__) - covered - only_relabel - {"UDF", "LambdaOp"} == {
        "Tokenize",
        "get_embedding_sizes",
    }


@pytest.mark.parametrize("name", NODES)
def test_cupy_arrays_give_what_numpy_arrays_give(cupy, name):
    host, device = many_rows(np, 300), many_rows(cupy, 300)
    ours, theirs = WholeTables(NODES[name]).fit(device), WholeTables(NODES[name]).fit(host)
    assert repr(states(ours)) == repr(states(theirs))
    for rows in (300, 0):
        found = ours.transform(many_rows(cupy, rows) if not rows else device, strict=True)
        wanted = theirs.transform(many_rows(np, rows))
        assert list(found) == list(wanted)
        for key, values in found.items():
            if np.ma.is_masked(wanted[key]):  # CuPy has no nulls.
                assert repr(values) == repr(wanted[key])
                continue
            assert (type(values), values.dtype) == (cupy.ndarray, wanted[key].dtype)
            if name.startswith(("LogOp", "Groupby")) and values.dtype.kind == "f":
                np.testing.assert_allclose(values.get(), wanted[key], rtol=1e-6)
            else:
                np.testing.assert_array_equal(values.get(), wanted[key])
    for key, values in device.items():
        np.testing.assert_array_equal(values.get(), host[key])


@pytest.mark.parametrize(
    "node",
    [*NODES.values(), *BESIDE_STRINGS.values()],
    ids=[*NODES, *map("{} mixed".format, BESIDE_STRINGS)],
)
def test_partitions_with_nulls_give_what_the_host_gives(cupy, node):
    found, wanted = (
        Workflow(node).fit_transform(Dataset(data, npartitions=3))
        for data in (on_device(cupy, TABLE), TABLE)
    )
    assert (found.cpu, found.schema) == (False, wanted.schema)
    assert_same_rows(found.to_arrow(), wanted.to_arrow(), close=True)


@pytest.mark.parametrize("name", NODES)
def test_only_statistics_leave_the_device(stand_in, traffic, name):
    arrays = many_rows(stand_in)
    dataset = Dataset(arrays, npartitions=2)
    workflow = Workflow(NODES[name]).fit(dataset)
    outer = WholeTables(ops.TransformWorkflow(workflow))
    results = [outer.transform(arrays, strict=True), workflow.transform(dataset).compute()]
    assert {type(array) for result in results for array in result.values()} == {stand_in.ndarray}
    assert traffic.to_host < FEW_BYTES


@pytest.mark.parametrize("dtype", ["float32", "int64", "uint64"])
def test_statistics_of_many_distinct_values(cupy, monkeypatch, dtype):
    monkeypatch.setattr(medians, "MAX_DISTINCT", 100)
    rng = np.random.default_rng(0)
    values = rng.random(3000) * 2.0 ** rng.integers(0, 62, 3000)
    values = (values if dtype == "uint64" else values * rng.choice([-1, 1], 3000)).astype(dtype)
    node = ["x"] >> ops.FillMedian() >> ops.Normalize()
    found, wanted = (states(Workflow(node).fit({"x": xp.asarray(values)})) for xp in (cupy, np))
    assert found == wanted


@pytest.mark.parametrize(
    "condition",
    [
        "small > 1 OR large = 3",
        "NOT isnan(float) AND day(at) > 2",
        "text = 'a'",
        lambda f: (f.small > 1) | (f.large == 3),
        lambda f: f[f.row > 3].tail(4),
    ],
)
def test_a_filter_chooses_the_rows_that_it_would_on_the_host(cupy, condition):
    workflow = Workflow(["row", "small", "large", "float", "flag", "at"] >> ops.Filter(condition))
    wanted = workflow.transform(TABLE)
    assert 0 < len(wanted) < len(TABLE)
    assert_same_rows(workflow.transform(Dataset(on_device(cupy, TABLE))).to_arrow(), wanted)


def test_a_function_gets_pandas(cupy):
    node = ["x"] >> ops.UDF(lambda c: c * 2 if isinstance(c, pd.Series) else c)
    assert Workflow(node).transform({"x": cupy.arange(3)})["x"].tolist() == [0, 2, 4]


def test_a_row_that_cannot_be_computed_is_shown_from_the_device(cupy):
    with pytest.raises(ValueError, match="for the row with x = 0: `//` divides by 0"):
        Workflow(ops.Derive(y="6 // x")).transform({"x": cupy.arange(3)})


def test_a_function_with_an_effect_is_called_once(cupy):
    calls = []
    op = ops.Filter(lambda frame: calls.append(1) or frame["x"].abs() > 1)
    assert Workflow(["x"] >> op).transform({"x": cupy.arange(3)})["x"].tolist() == [2]
    assert calls == [1]


@pytest.mark.parametrize(
    "function",
    [lambda c: c * 2 + 1, lambda c: c / 0, lambda c: c > 1, lambda c: c * 0.5, lambda c: c.abs()],
)
def test_a_udf_gives_what_pandas_would(cupy, function):
    table = TABLE.append_column("gaps", pa.array([0.0, None, 2.5] * 20, pa.float32()))
    for name in ("row", "small", "float", "gaps"):
        found, wanted = (
            Workflow([name] >> ops.UDF(function)).transform(Dataset(data)).to_arrow()
            for data in (on_device(cupy, table), table)
        )
        assert_same_rows(found, wanted)


def test_a_function_s_own_error_is_shown(cupy):
    with pytest.raises(KeyError, match="absent"):
        Workflow(NUMBERS >> ops.Filter(lambda f: f["absent"] > 1)).transform(many_rows(cupy, 5))


@pytest.mark.parametrize("form", ["arrays", "arrow", "frame"])
def test_what_a_user_s_operator_gives_is_on_the_device(stand_in, traffic, form):
    same = type("Same", (Operator,), {"data_form": form})()
    result = Workflow(["small"] >> same).transform(many_rows(stand_in))
    assert type(result["small"]) is stand_in.ndarray
    assert (traffic.to_host < FEW_BYTES) == (form == "arrays")


def test_failures_are_reported_from_the_device(stand_in, traffic):
    arrays = many_rows(stand_in)
    rules = Schema([ColumnSchema("small", max=5)])
    with pytest.raises(ValidationError, match="above its maximum of 5"):
        Workflow(["small"] >> ops.Validate(rules)).transform(arrays)
    counted = Workflow(["ragged"] >> ops.ValueCount()).fit({"ragged": [[1], [2, 3]]})
    with pytest.raises(ValidationError, match="ValueCount saw no such length"):
        counted.transform(arrays)
    assert traffic.to_host < FEW_BYTES
