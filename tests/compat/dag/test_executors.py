import pickle

import numpy as np
import pandas as pd
import pytest

import merlin.dtypes as md
import merlin_dag
from merlin.dag import ColumnSelector, DataFormats, Graph, Node, Operator, ops
from merlin.dag.executors import DaskExecutor, LocalExecutor, _convert_format, _data_format
from merlin.dag.ops.stat_operator import StatOperator
from merlin.dag.ops.subgraph import Subgraph
from merlin.dag.runtime import Runtime
from merlin.io import Dataset
from merlin.schema import Schema
from merlin.table import TensorTable

FRAME = pd.DataFrame({"a": [1, 2, 3, 4], "b": [4, 3, 2, 1], "s": list("wxyz")}, index=[7, 5, 9, 0])
SCHEMA = Dataset(FRAME).schema


def run(node, data=FRAME, schema=SCHEMA, **options):
    return LocalExecutor().transform(data, Graph(node).construct_schema(schema), **options)


class Doing(Operator):
    def __init__(self, work=lambda table: table, formats=Operator.supported_formats):
        self.work, self.supported_formats, self.given = work, formats, []

    def transform(self, selector, table):
        self.given.append(table)
        return self.work(table)


class Center(StatOperator):
    fits = 0

    def fit(self, selector, ddf):
        self.fits += 1
        return {name: [ddf[name].mean()] for name in selector.names}

    def fit_finalize(self, stats):
        self.means = {name: mean for name, (mean,) in stats.items()}

    def clear(self):
        self.means = {}

    def transform(self, selector, frame):
        for name in selector.names:
            frame[name] = frame[name] - self.means[name]
        return frame


def test_a_frame_keeps_its_index_and_numpy_backs_it():
    op = Doing(lambda frame: frame.assign(a=frame["a"] / 2))
    result = run(["s", "a"] >> op, additional_columns=["b"])
    assert result.to_dict("list") == {"s": list("wxyz"), "a": [0.5, 1, 1.5, 2], "b": [4, 3, 2, 1]}
    assert list(result.index) == [7, 5, 9, 0]
    assert result["s"].dtype == op.given[0]["s"].dtype == object


def test_an_edit_in_place_reaches_no_other_branch():
    def edit(frame):
        frame.loc[:, "a"] = 0
        return frame

    source = Node(["a"])
    result = run((source >> Doing(edit) >> ops.Rename(name="zero")) + source)
    assert result.to_dict("list") == {"zero": [0] * 4, "a": [1, 2, 3, 4]}
    assert FRAME["a"].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("given", [DataFormats.NUMPY_TENSOR_TABLE, DataFormats.NUMPY_DICT_ARRAY])
@pytest.mark.parametrize(
    "wanted",
    [DataFormats.PANDAS_DATAFRAME, DataFormats.NUMPY_TENSOR_TABLE, DataFormats.NUMPY_DICT_ARRAY],
)
def test_an_operator_gets_its_format_and_the_caller_theirs(given, wanted):
    arrays = {
        "n": np.array([1, np.nan], "float32"),
        "dense": np.arange(4, dtype="int8").reshape(2, 2),
        "ragged__values": np.array([1, 2, 3], "int32"),
        "ragged__offsets": np.array([0, 1, 3]),
    }
    op, names = Doing(formats=wanted), ["n", "dense", "ragged"]
    result = run(names >> op, _convert_format(arrays, given), Schema(names))
    assert (_data_format(op.given[0]), _data_format(result)) == (wanted, given)
    found = _convert_format(result, DataFormats.NUMPY_DICT_ARRAY)
    np.testing.assert_equal(found, arrays)
    assert [found[n].dtype for n in list(arrays)[:3]] == ["float32", "int8", "int32"]


def test_a_table_holds_ragged_lists_of_vectors_and_may_be_empty():
    node, executor = ["v"] >> Doing(), LocalExecutor()
    for values, offsets in ((np.ones((3, 2)), [0, 1, 3]), (np.ones((0, 2)), [0, 0])):
        column = executor.transform(TensorTable({"v": (values, np.array(offsets))}), [node])["v"]
        assert (column.values.shape, column.offsets.tolist()) == (values.shape, offsets)


def test_a_list_of_nodes_and_a_runtime():
    graphs = [Graph([name] >> Doing()).construct_schema(SCHEMA) for name in "ba"]
    assert list(LocalExecutor().transform(FRAME, [g.output_node for g in graphs])) == ["b", "a"]
    assert list(Runtime().transform(graphs[0], FRAME)) == ["b"]


def test_an_edited_graph_is_translated_again():
    node, executor = ["a"] >> ops.UDF(abs), LocalExecutor()
    assert executor.transform(FRAME, node)["a"].sum() == 10
    node.op = ops.UDF(np.negative)
    assert pickle.loads(pickle.dumps(executor)).transform(FRAME, node)["a"].sum() == -10
    assert executor.transform(FRAME, node)["a"].sum() == -10


def test_columns_that_no_node_gives_are_read_from_the_data():
    class Adding(Doing):
        def compute_input_schema(self, root, parents, deps, selector):
            return parents + root[["b"]]

    node = ["a"] >> Adding(lambda frame: frame.assign(a=frame["a"] + frame["b"]))
    assert run(node).to_dict("list") == {"a": [5] * 4}
    assert Graph(node).input_schema.column_names == ["a", "b"]


def test_a_dependency_yields_to_the_parent():
    other = ["a", "b"] >> ops.UDF(lambda column: column * 100)
    node = ["s", "a"] >> ops.UDF(lambda _, frame: frame["a"] + frame["b"], dependency=other)
    assert run(node).to_dict("list") == {"s": [401, 302, 203, 104]}


def test_types_are_captured_only_on_request():
    node = ["s"] >> ops.UDF(lambda column: [[len(text)] for text in column])
    last = node >> Operator()
    run(last)
    assert not node.output_schema["s"].is_list
    run(last, capture_dtypes=True)
    for column in (node.output_schema["s"], last.input_schema["s"], last.output_schema["s"]):
        assert (column.dtype, column.is_list) == (md.int64, True)


def test_strict_refuses_only_other_types():
    assert len(run(["a", "s"] >> Doing(), strict=True)) == 4
    with pytest.raises(TypeError, match=r"Dtype discrepancy.*'a'.*int64.*float64"):
        run(["a"] >> Doing(lambda frame: frame / 2), strict=True)
    with pytest.raises(TypeError, match="Dtype discrepancy"):
        run(["a"] >> Doing(), FRAME.astype({"a": "int8"}), strict=True)


@pytest.mark.parametrize("change", [lambda f: f[f["a"] > 2], lambda f: f.sort_values("b")])
def test_an_operator_may_change_the_rows_unless_others_are_joined_to_them(change):
    changed = ["a", "b"] >> Doing(change)
    forked = changed["a"] + (changed["b"] >> ops.UDF(abs))
    assert run(forked).to_dict("list") == change(FRAME[["a", "b"]]).to_dict("list")
    with pytest.raises(ValueError, match="rows"):
        run(changed + "s")


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: run(["a"] >> Doing(lambda _: None)), RuntimeError, "returned None"),
        (lambda: run(["a"] >> Center() >> Doing()), RuntimeError, r"to transform data\.$"),
        (lambda: run(["a"] >> Doing(), [1]), TypeError, "not a list"),
        (lambda: LocalExecutor().transform(FRAME, 3), TypeError, "must be a Graph"),
        (
            lambda: run(["a"] >> Doing(formats=DataFormats.CUDF_DATAFRAME)),
            NotImplementedError,
            "does not support tables on a GPU",
        ),
        (lambda: Runtime().export(), NotImplementedError, "Workflow.save"),
    ],
)
def test_errors(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()


def test_a_shared_node_runs_once_and_a_long_chain_runs():
    first = Doing()
    node = ["a"] >> first
    for _ in range(25):
        node = node["a"] + node["a"]
    for _ in range(520):
        node = node - ["z"]
    assert run(node)["a"].tolist() == [1, 2, 3, 4]
    assert len(first.given) == 1


def test_a_subgraph_loops_at_least_once_and_its_types_may_change():
    def halved(limit):
        inner = ["a"] >> ops.UDF(lambda column: column / 2)
        node = ["a"] >> Subgraph("s", inner, loop_until=lambda frame: frame["a"].max() < limit)
        return run(node)["a"].max()

    assert (halved(100), halved(1)) == (2, 0.5)


def test_our_own_operators_join_a_graph():
    node = ColumnSelector("a") >> merlin_dag.ops.Clip(max_value=2)
    assert (run(node)["a"].max(), node.op.max_value) == (2, 2)


def test_operators_can_be_called_directly():
    a = ColumnSelector("a")
    assert list(ops.Rename(postfix="2").transform(a, FRAME)) == ["a2"]
    assert list(ops.SelectionOp(a).transform(None, FRAME)) == ["a"]
    assert list(ops.SubtractionOp(a).transform(a + "b", FRAME)) == ["b"]
    table = TensorTable({"a": np.array([-1])})
    assert ops.UDF(abs).transform(a, table)["a"].values.tolist() == [1]


def test_a_fit_goes_in_phases_and_may_spare_fitted_operators():
    first, second, executor = Center(), Center(), DaskExecutor()
    dataset, centered = Dataset(FRAME, npartitions=2), ["a"] >> first
    executor.fit(dataset, Graph(centered))
    assert centered.output_schema["a"].dtype == md.float64
    graph = Graph(centered >> ops.UDF(abs) >> second)
    assert executor.fit(dataset, graph, refit=False) is graph
    assert (first.fits, first.means, second.means) == (1, {"a": 2.5}, {"a": 1})
    result = executor.transform(dataset.to_ddf(), graph, additional_columns=["s"])
    assert (result.npartitions, list(result.columns)) == (2, ["a", "s"])
    assert result.compute()["a"].tolist() == [0.5, -0.5, -0.5, 0.5]
    graph.clear_stats()
    assert (first.means, first.fitted) == ({}, False)
    with pytest.raises(RuntimeError, match="Center has no statistics"):
        executor.fit_phase(dataset, [graph.output_node])
    executor.fit_phase(dataset, [centered])
    assert (first.fitted, second.fitted) == (True, False)


@pytest.mark.parametrize("loop_until", [None, lambda frame: True])
def test_a_subgraph_is_fitted_to_what_its_parent_gives(loop_until):
    op = Center()
    graph = Graph(["a"] >> ops.UDF(np.square) >> Subgraph("s", ["a"] >> op, loop_until))
    DaskExecutor().fit(Dataset(FRAME), graph)
    assert op.means == {"a": 7.5}
    assert LocalExecutor().transform(FRAME, graph)["a"].tolist() == [-6.5, -3.5, 1.5, 8.5]
