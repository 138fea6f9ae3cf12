"""Warnings for graphs that run, but probably do not give what was meant."""

import numpy as np
import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import Schema

pytestmark = pytest.mark.filterwarnings("error")
TABLE = pa.table({"user": [1, 2, 1, 2, 1, 2], "y": [3.0, 0.0, None, 4.0, 0.0, 9.0]})
SCHEMA = Schema.from_arrow(TABLE.schema)
CODES, FILLED = ["user"] >> ops.Categorify(), ["y"] >> ops.FillMissing()


@pytest.mark.parametrize(
    "node",
    [
        CODES + "user" + "y",
        CODES + (["user"] >> ops.Derive(next="user + 1")),
        (["y"] >> ops.Rename(name="user")) + "user",
        (CODES >> ops.Clip(0)) + CODES,
    ],
)
def test_a_raw_column_that_wins_over_a_transformed_one(node):
    with pytest.warns(UserWarning, match=r"\(\+\): the transformed \['user'\] are lost"):
        Workflow(node).fit_schema(SCHEMA)


@pytest.mark.parametrize(
    "op",
    [
        ops.Lag("user", "y"),
        ops.Rolling("user", "y", 2),
        ops.JoinAsOf(pa.table({"user": [3], "y": [0.0], "price": [1]}), "y", "user"),
    ],
)
def test_a_history_feature_whose_key_holds_codes(op):
    with pytest.warns(UserWarning, match=r"its keys \['user'\] hold the codes of Categorify"):
        Workflow(((CODES >> ops.TagAsUserID()) + "y")["y"] >> op).fit_schema(SCHEMA)
    Workflow(CODES + (["y"] >> op)).fit_schema(SCHEMA)


def test_codes_may_be_joined_with_a_table_of_codes():
    encoder = Workflow(CODES + "y").fit(TABLE)
    join = ops.JoinAsOf(encoder.transform(Dataset(TABLE)), "y", "user")
    Workflow(["user", "y"] >> ops.TransformWorkflow(encoder) >> join).fit_schema(SCHEMA)


@pytest.mark.parametrize(
    "node",
    [
        "y" + ("user" + CODES),
        FILLED + (FILLED >> ops.LogOp()),
        FILLED + (["y"] >> ops.LogOp()),
        (["user"] >> ops.Derive(next="user + 1")) + ["user", "y"],
    ],
)
def test_no_warning_when_nothing_is_undone(node):
    assert "y" in Workflow(node).fit_schema(SCHEMA).output_schema


@pytest.mark.parametrize(
    "op",
    [
        ops.UDF(lambda y: y - y.min()),
        ops.UDF(lambda y: y.rank(), dtype="float32"),
        ops.UDF(lambda y, frame: y.groupby(frame["user"]).shift(), dependency="user"),
    ],
)
def test_a_function_that_depends_on_its_batch(op):
    with pytest.warns(UserWarning, match=r"results for \['y'\] change when its rows are cut in"):
        Workflow(["y"] >> op).transform(Dataset(TABLE, npartitions=2))


@pytest.mark.parametrize(
    "function",
    [np.log1p, lambda y: y + np.random.default_rng().random(len(y)), lambda y: np.outer(y, [1, 2])],
)
def test_no_warning_for_a_function_of_single_rows(function):
    assert Workflow(["y"] >> ops.UDF(function)).fit_transform(Dataset(TABLE)).num_rows == 6


def test_no_warning_when_only_a_late_partition_shows_the_type():
    op = ops.UDF(lambda column: ["z" if value == 2999 else None for value in column])
    assert Workflow(op).fit_transform(Dataset({"a": np.arange(3000)}, npartitions=2)).check().ok


def test_a_function_is_called_twice_more_on_few_rows():
    sizes = []
    Workflow(["y"] >> ops.UDF(lambda y: sizes.append(len(y)) or y)).fit(TABLE)
    assert sizes == [6, 2, 1]


def test_a_fit_warns_once_at_the_line_that_called_it():
    node = ["user"] >> ops.TargetEncoding("y", kfold=1) >> ops.Normalize()
    with pytest.warns(UserWarning, match="workflow.leak") as caught:
        Workflow(node).fit(TABLE).remove_inputs([]).graph.node_schemas()
    assert [each.filename for each in caught] == [__file__]


def test_a_label_is_the_same_before_and_after_a_fit(tmp_path):
    workflow = Workflow(ops.UDF(lambda column: column))
    for folder in ("before", "after"):
        with pytest.warns(UserWarning, match=r"\{'UDF\(\*\)': "):
            workflow.save(tmp_path / folder)
        workflow.fit(TABLE)


def test_labels_without_a_target():
    with pytest.warns(UserWarning, match="no column is tagged as a target") as caught:
        batches = Dataset(TABLE.select(["user"])).batches(6, labels=True)
    assert caught[0].filename == __file__
    assert next(iter(batches))[1] is None


@pytest.mark.parametrize("is_planned", [True, False])
def test_lambdas_are_saved_under_their_columns_names(tmp_path, is_planned):
    plus, times = (lambda c: c + 1), (lambda c: c * 10)
    workflow = Workflow((["user"] >> ops.UDF(plus)) + (["y"] >> ops.UDF(times) >> plus))
    with pytest.warns(UserWarning, match=r"\{'UDF\(user\)': \.\.\., 'UDF\(y\)': \.\.\.\}"):
        (workflow.fit(TABLE) if is_planned else workflow).save(tmp_path)
    # Programs written for earlier releases give the labels without the columns.
    for functions in ({"UDF(y)": times, "UDF(user)": plus}, {"UDF": plus, "UDF 2": times}):
        loaded = Workflow.load(tmp_path, functions=functions)
        assert loaded.transform({"user": 1, "y": 2.0}) == {"user": 2, "y": 21.0}
