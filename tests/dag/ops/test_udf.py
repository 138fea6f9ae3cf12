import numpy as np
import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset

TABLE = pa.table({"a": [1, 4, 9], "s": ["x", "yy", None]})


@pytest.mark.parametrize(
    ("column", "udf", "expected"),
    [
        ("a", ops.UDF(np.sqrt), pa.array([1.0, 2.0, 3.0])),
        ("a", ops.LambdaOp(abs, dtype="int8"), pa.array([1, 4, 9], "int8")),
        ("a", ops.UDF(lambda a, by=2: [by * v for v in a]), pa.array([2, 8, 18])),
        ("a", ops.UDF(lambda a: a.set_axis(range(len(a), 0, -1))), pa.array([1, 4, 9])),
        ("a", ops.UDF(lambda a: np.stack([a, -a], 1)), pa.array([[1, -1], [4, -4], [9, -9]])),
        ("s", ops.UDF(lambda s: s.str.upper()), pa.array(["X", "YY", None])),
        ("a", ops.UDF(lambda a, frame: a + frame["s"].str.len(), ["s"]), pa.array([2, 6, None])),
    ],
)
def test_a_function_gives_a_column_of_any_type(column, udf, expected):
    for data in (TABLE, Dataset(TABLE, npartitions=2)):
        workflow = Workflow(column >> udf)
        output = Dataset(workflow.transform(data, strict=True))
        assert output.to_arrow() == pa.table({column: expected})
        assert (
            Dataset(pa.table({column: expected}))
            .check(workflow.output_schema, strict_dtypes=True)
            .ok
        )


def test_later_operators_see_the_type_that_the_function_gives():
    graph = (
        "s" >> ops.UDF(lambda s: s.str.len(), tags="own") >> ops.FillMissing(3) >> ops.Normalize()
    )
    workflow = Workflow(graph).fit_schema(Dataset(TABLE).schema)
    assert workflow.fit_transform(TABLE).to_pydict() == {"s": [-1, 0, 1]}
    assert "own" in workflow.output_schema["s"].tags


def test_a_result_that_changes_its_type_says_what_to_do():
    workflow = Workflow("a" >> ops.UDF(lambda a: a.map({1: 1}) if a[0] == 1 else a / 8))
    assert workflow.transform({"a": 1}) == {"a": 1}
    with pytest.raises(ValueError, match=r"UDF.*does not fit int64.*dtype="):
        workflow.transform({"a": 4})


@pytest.mark.parametrize("function", [lambda: 1, lambda a, b, c: 1])
def test_a_function_takes_one_argument_or_two(function):
    with pytest.raises(ValueError, match="a column, or a column and a frame"):
        ops.UDF(function)


def running_sum(column, frame):
    return column.groupby(frame["user"]).expanding().sum()


@pytest.mark.parametrize(
    "function",
    [
        running_sum,
        lambda column, frame: running_sum(column, frame).reset_index(level=0, drop=True),
        lambda column, frame: frame.sort_values(["user", "a"]).groupby("user")["a"].cumsum(),
    ],
)
def test_a_series_in_another_order_stays_with_its_rows(function):
    table = pa.table({"user": ["y", "x", "y", "x"], "a": [1, 2, 3, 4]})
    workflow = Workflow(("a" >> ops.UDF(function, "user")) + "user")
    for data in (table, table.to_pandas().set_axis([7, 7, 0, 3])):
        assert np.asarray(workflow.transform(data)["a"]).tolist() == [1, 2, 4, 6]


def test_an_optional_frame_is_given_if_there_is_a_dependency():
    udf = ops.UDF(lambda a, frame=None: a if frame is None else frame["s"], "s")
    assert Workflow("a" >> udf).transform(TABLE)["a"] == TABLE["s"]


def test_a_column_that_is_no_dependency_says_what_to_do():
    with pytest.raises(KeyError, match=r"has only \['a'\].*dependency="):
        Workflow("a" >> ops.UDF(lambda a, frame: frame["s"])).transform(TABLE)


def previous(column, frame):
    return column.groupby(frame["user"], dropna=False).shift()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("partitions", [1, 4])
def test_partition_by_gives_a_function_each_key_s_rows_in_order(tmp_path, partitions):
    rng = np.random.default_rng(0)
    table = pa.table({"user": rng.integers(0, 5, 40), "x": rng.random(40)})
    before = ["x"] >> ops.UDF(previous, partition_by="user") >> ops.Rename(name="before")
    Workflow(before + "x").fit(Dataset(table, npartitions=partitions)).save(tmp_path)
    workflow = Workflow.load(tmp_path, allow=[previous], functions={"previous": previous})
    frame = table.to_pandas()
    wanted = pa.table({"before": pa.array(previous(frame["x"], frame)), "x": table["x"]})
    assert workflow.transform(Dataset(table, npartitions=partitions)).to_arrow() == wanted

    request = table.to_pylist()[-1]
    assert workflow.transform(request, history=table[:-1]) == wanted.to_pylist()[-1]
    with pytest.raises(ValueError, match="history="):
        workflow.transform(request)


def test_a_function_that_mixes_its_keys_gets_a_warning():
    node = ["x"] >> ops.UDF(lambda column: column.shift(), partition_by="user")
    with pytest.warns(UserWarning, match="partitioned"):
        Workflow(node).fit(pa.table({"user": [1, 2, 1, 2], "x": [1.0, 2.0, 3.0, 4.0]}))


def test_a_key_that_a_function_changes_is_shuffled_again():
    parity = ["user"] >> ops.UDF(lambda user: user % 2, partition_by="user")
    node = (parity + "x") >> ops.Groupby("user", aggs="count")
    data = Dataset(pa.table({"user": range(40), "x": range(40)}), npartitions=4)
    output = Workflow(node).transform(data.shuffle_by_keys("user", npartitions=4)).to_arrow()
    assert output["x_count"].to_pylist() == [20, 20]
