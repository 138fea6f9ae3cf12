import math
import warnings
from math import nan

import numpy as np
import pandas as pd
import pytest

import nvtabular as nvt
from merlin.schema import Tags
from nvtabular import ops

ROWS = pd.DataFrame({"k": [*"aabb"], "j": [0, 1, 0, 0], "y": [1, 1, 0, 0], "v": [1.0, 2, 5, 9]})


def output(node, frame=ROWS):
    workflow = nvt.Workflow(node)
    result = workflow.fit_transform(nvt.Dataset(frame, npartitions=2)).compute()
    assert {c.name: c.dtype.to_numpy for c in workflow.output_schema} == dict(result.dtypes)
    return result.to_dict("list")


def reloaded(workflow, **options):
    workflow.save("saved")
    return nvt.Workflow.load("saved", **options)


@pytest.mark.parametrize("target", ["y", ["y"], nvt.ColumnSelector(["y"]), ["y"] >> ops.Clip(0)])
def test_target_encoding(target):
    op = ops.TargetEncoding(target, kfold=1, p_smooth=2, cat_cache="device", out_path="unused")
    assert output(["k"] >> op) == {"TE_k_y": [0.75, 0.75, 0.25, 0.25]}
    assert (op.means, op.output_dtype, op.target_columns) == ({"y": 0.5}, np.float32, ["y"])


def flipped(column):
    return 1 - column


def test_a_target_that_is_a_node_is_used_in_place_of_the_column_and_is_saved():
    op = ops.TargetEncoding((["y"] >> ops.LambdaOp(flipped)) + "v", kfold=1, p_smooth=0)
    workflow = nvt.Workflow(["k", ["k", "j"]] >> op).fit(nvt.Dataset(ROWS))
    new = pd.DataFrame({"k": ["a", "z"], "j": [1, 1]})
    for one in (workflow, reloaded(workflow, allow=[flipped])):
        assert one.transform(new).to_dict("list") == {
            "TE_k_y": [0, 0.5],
            "TE_k_v": [1.5, 4.25],
            "TE_k_j_y": [0, 0.5],
            "TE_k_j_v": [2, 4.25],
        }


def test_no_transform_of_the_training_rows_shows_their_targets():
    random = np.random.default_rng(0)
    noise = pd.DataFrame({"k": random.integers(600, size=2000), "y": random.integers(2, size=2000)})
    noise.to_parquet("noise.parquet", row_group_size=500)

    def leak(workflow, data):
        result = workflow.transform(data)
        frame = result if isinstance(result, pd.DataFrame) else result.compute()
        return abs(np.corrcoef(frame["TE_k_y"], noise["y"])[0, 1])

    def fitted(kfold):
        node = ["k"] >> ops.TargetEncoding("y", kfold=kfold) >> ops.Normalize()
        return nvt.Workflow(node).fit(nvt.Dataset("noise.parquet", row_groups_per_part=1))

    assert leak(fitted(1), noise) > 0.4
    workflow = fitted(5)
    for one in (workflow, reloaded(workflow)):
        assert max(leak(one, data) for data in (noise, nvt.Dataset("noise.parquet"))) < 0.07


def test_a_training_file_by_itself_gets_a_warning(tmp_path):
    paths = [str(tmp_path / f"{name}.parquet") for name in ("a", "b", "valid")]
    for path in paths:
        ROWS.to_parquet(path)
    workflow = nvt.Workflow(["k"] >> ops.TargetEncoding("y")).fit(nvt.Dataset(paths[:2]))
    with pytest.warns(UserWarning, match="include their own targets"):
        workflow.transform(nvt.Dataset(paths[1]))
    with warnings.catch_warnings(action="error"):  # These keep their positions, or are new.
        for files in (paths[:2], paths[0], paths[2]):
            workflow.transform(nvt.Dataset(files))


@pytest.mark.slow
def test_a_subclass_is_refused_where_it_would_leak():
    class Own(ops.TargetEncoding):
        pass

    with pytest.raises(NotImplementedError, match="subclass of TargetEncoding"):
        output(["k"] >> Own("y"))
    assert output(["k"] >> Own("y", kfold=1, p_smooth=0)) == {"TE_k_y": [1, 1, 0, 0]}


@pytest.mark.parametrize("columns", [["v"], ["v"] >> ops.FillMissing()])
def test_join_groupby(columns):
    found = output(["k"] >> ops.JoinGroupby(columns, stats=["count", "sum"], on_host=False))
    assert found == {"k_count": [2] * 4, "k_v_sum": [3, 3, 14, 14]}


def test_join_groupby_counts_without_columns_and_aggregates_a_key():
    assert output(["j"] >> ops.JoinGroupby()) == {"j_count": [3, 1, 3, 3]}
    found = output(["k", "j"] >> ops.JoinGroupby(["j"], ["max"]))
    assert found == {"k_j_max": [1, 1, 0, 0], "j_j_max": [0, 1, 0, 0]}


@pytest.mark.parametrize("keys", ["k", ["k"], [["k"] >> ops.Categorify()]])
def test_difference_lag(keys):
    node = ["v"] >> ops.DifferenceLag(keys, shift=[1, -1])
    expected = {"v_difference_lag_1": [nan, 1, nan, 4], "v_difference_lag_-1": [-1, nan, -4, nan]}
    np.testing.assert_equal(output(node), expected)
    found = nvt.Workflow(node + "j").fit(nvt.Dataset(ROWS)).transform(ROWS)
    np.testing.assert_equal(found.to_dict("list"), expected | {"j": [0, 1, 0, 0]})


@pytest.mark.parametrize("columns", [["k", "j"], [["k", "j"]]])
def test_hashed_cross(columns):
    first, second, third, fourth = output(columns >> ops.HashedCross(1000))["k_X_j"]
    assert 0 <= third == fourth < 1000
    assert len({first, second, third}) == 3


def test_column_similarity():
    from scipy.sparse import csr_matrix

    op = ops.ColumnSimilarity(csr_matrix([[1, 1, 0], [1, 0, 0]]), metric="cosine")
    found = output([["j", "y"]] >> op)
    assert found == {"j_y_sim": pytest.approx([math.sqrt(0.5), 1, 1, 1])}


def test_drop_low_cardinality():
    codes = ["k", "same"] >> ops.Categorify()
    node = codes + "v" >> ops.DropLowCardinality()
    assert list(output(node >> ops.AddTags([Tags.ITEM]), ROWS.assign(same=1))) == ["k", "v"]
    none = ["same"] >> ops.Categorify() >> ops.DropLowCardinality()
    assert list(output(none + "v", ROWS.assign(same=1))) == ["v"]


def test_reduce_dtype_size():
    frame = pd.DataFrame({"small": [1, 100], "large": [1, 1000], "real": [0.5, 1]})
    workflow = nvt.Workflow(frame.columns >> ops.ReduceDtypeSize()).fit(nvt.Dataset(frame))
    for one in (workflow, reloaded(workflow)):
        assert list(one.transform(frame).dtypes) == [np.int8, np.int16, np.float32]
        assert one.output_schema["small"].dtype.name == "int8"


@pytest.mark.slow
def test_data_stats():
    frame = pd.DataFrame({"word": ["a", "abc", None, "a"], "n": [1, 2, 3, 2], "x": [1, nan, 3, 2]})
    op = ops.DataStats()
    workflow = nvt.Workflow(frame.columns >> op).fit(nvt.Dataset(frame, npartitions=2))
    assert workflow.transform(frame)["n"].tolist() == [1, 2, 3, 2]
    measures = {"min": 1, "max": 3, "per_nan": 25}
    assert op.output["x"] == {"dtype": "float64", "mean": 2, "std": 1, **measures}
    assert op.output["word"].items() >= {"cardinality": 2, "mean": 5 / 3, **measures}.items()
    assert (op.output["n"]["cardinality"], op.output["n"]["dtype"]) == (3, "int64")
    assert reloaded(workflow).output_node.op.output == op.output
