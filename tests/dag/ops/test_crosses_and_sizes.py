"""`HashedCross`, `ColumnSimilarity`, `DropLowCardinality` and `ReduceDtypeSize`."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_conformance.dag.exported import Exported
from merlin_dag import Workflow, ops
from merlin_dag.ops import similarity
from merlin_io import Dataset
from merlin_schema import ValidationError, lint


def test_a_cross_has_one_bucket_for_each_combination_and_spreads_them():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.integers(0, 30, 3000), "b": rng.integers(0, 30, 3000)})
    counts = {("a", "b"): 2**31, "b_X_a": 4}
    output = Workflow(["a", "b", ["b", "a"]] >> ops.HashedCross(counts)).transform(frame)
    pairs = frame.groupby(["a", "b"], sort=False).ngroup()
    assert pd.factorize(output["a_X_b"])[0].tolist() == pairs.tolist()
    assert output["b_X_a"].value_counts().between(600, 900).tolist() == [True] * 4
    with pytest.raises(ValidationError, match="num_buckets has no entry for `a`"):
        Workflow(["a"] >> ops.HashedCross(counts)).transform(frame)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("metric", ["inner", "cosine", "tfidf"])
def test_similarities_are_those_of_dense_matrices(metric, seed, monkeypatch):
    sparse = pytest.importorskip("scipy.sparse")
    monkeypatch.setattr(similarity, "_ENTRIES_AT_ONCE", 16)
    rng = np.random.default_rng(seed)
    left, right = (rng.normal(size=(n, 6)) * (rng.random((n, 6)) < 0.4) for n in (9, 5))
    ids = {"a": rng.integers(0, 9, 50), "b": rng.integers(0, 5, 50)}

    def weighted(matrix):
        if metric == "tfidf":
            matrix = matrix * np.log(len(matrix) / np.maximum((matrix != 0).sum(0), 1))
        lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
        return matrix if metric == "inner" else matrix / np.maximum(lengths, 1e-300)

    op = ops.ColumnSimilarity(sparse.csr_array(left), right, metric)
    expected = (weighted(left)[ids["a"]] * weighted(right)[ids["b"]]).sum(1)
    found = Workflow([["a", "b"]] >> op).transform(ids)["a_b_sim"]
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        (["a", "b"], [np.eye(2)], "takes pairs of columns"),
        ([["a", "x"]], [np.eye(2)], "needs row numbers"),
        ([["a", "b"]], [np.eye(2), np.eye(3)], "has 2 columns, but right_features 3"),
        ([["a", "b"]], [np.eye(2), None, "euclid"], "metric must be one of"),
        ([["a", "b"]], [[[np.nan]]], "holds NaN"),
        ([["a", "b"]], [[1, 2]], "must be a matrix"),
    ],
)
def test_what_has_no_similarity_is_refused(columns, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Workflow(columns >> ops.ColumnSimilarity(*arguments)).fit({"a": [0], "b": [1], "x": [0.5]})


@pytest.mark.parametrize("metric", ["cosine", "tfidf"])
def test_a_row_is_exactly_as_similar_to_itself_as_can_be(metric):
    rng, ids = np.random.default_rng(0), np.arange(40)
    features = rng.normal(size=(40, 30)) * (rng.random((40, 30)) < 0.5) * 1e200
    workflow = Workflow([["a", "b"]] >> ops.ColumnSimilarity(features, metric=metric))
    assert set(workflow.transform({"a": ids, "b": ids})["a_b_sim"].tolist()) == {1}


def test_a_dropped_column_is_not_read_and_a_new_fit_decides_anew(tmp_path):
    workflow = Workflow(ops.Categorify() >> ops.DropLowCardinality() >> ops.Normalize())
    workflow.fit({"a": [1, 1], "b": [1, 2]}).save(tmp_path)
    assert list(Workflow.load(tmp_path).transform({"b": 1})) == ["b"]
    assert workflow.fit({"a": [1, 2], "b": [1, 1]}).output_schema.column_names == ["a"]


@pytest.mark.parametrize("seed", range(3))
def test_the_kept_columns_are_those_with_enough_distinct_values_in_pandas(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({f"c{n}": rng.integers(0, n, 6) for n in range(1, 12)})
    least = int(rng.integers(2, 5))
    # The first value has the code 3.
    workflow = Workflow(ops.Categorify() >> ops.DropLowCardinality(least + 2))
    kept = list(workflow.fit_transform(frame))
    assert kept == [name for name in frame if frame[name].nunique() >= least]
    assert 0 < len(kept) < frame.shape[1]


@pytest.mark.parametrize("seed", range(3))
def test_integers_get_the_types_that_pandas_chooses(seed):
    rng = np.random.default_rng(seed)
    ends = [sign * 2**bits + step for bits in (7, 15, 31) for sign in (-1, 1) for step in (-1, 0)]
    frame = pd.DataFrame({str(end): rng.permutation([end, 0, 1, end // 2]) for end in ends})
    output = Workflow(ops.ReduceDtypeSize()).fit_transform(Dataset(frame, npartitions=1 + seed))
    expected = frame.apply(pd.to_numeric, downcast="integer")
    assert output.to_arrow().equals(pa.Table.from_pandas(expected))


@pytest.mark.parametrize(
    ("later", "rule"),
    [({"n": 128}, "value.max"), ({"n": -129}, "value.min"), ({"x": 1e39}, "value.max")],
)
def test_a_later_value_that_does_not_fit_is_an_error_in_onnx_too(later, rule):
    fitted = pa.table({"n": [1, None], "x": [np.nan, np.inf]})
    workflow = Workflow(ops.ReduceDtypeSize()).fit(fitted)
    table = pa.Table.from_pylist([{"n": 1, "x": 0.1} | later])
    with pytest.raises(ValidationError) as raised:
        workflow.transform(table)
    assert [finding.rule for finding in raised.value.report.errors] == [rule]
    pytest.importorskip("onnxruntime")
    with pytest.raises(Exception, match="does not fit"):
        Exported(workflow.to_onnx()).transform(table, workflow.output_schema.to_arrow())


def test_an_update_widens_the_type():
    with pytest.warns(UserWarning, match="was int8 and is now int16"):
        workflow = Workflow(ops.ReduceDtypeSize()).fit({"n": [-1, 5]}).update({"n": [1000, 2]})
    assert workflow.transform(pa.table({"n": [-7, 1000]}))["n"].type == pa.int16()
    assert workflow.last_update.to_pydict()["after"] == [1000]


def test_narrowed_columns_keep_their_facts_and_other_columns_their_types():
    data = Dataset(
        pd.DataFrame({"n": [1, 2], "size": pd.Categorical(["s", "m"], ["s", "m"], True)})
    )
    data.schema["n"] = data.schema["n"].with_facts(min=0, max=10**6, tags=["categorical"])
    output = Workflow(ops.ReduceDtypeSize()).fit_transform(data)
    assert (output.schema["n"].min, output.schema["n"].dtype.name) == (0, "int8")
    assert not lint(output.schema).errors
    assert output.compute()["size"].cat.categories.tolist() == ["s", "m"]
