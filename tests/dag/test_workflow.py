import math

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_dag import ColumnSelector, Node, Operator, StatOperator, Workflow, ops
from merlin_io import Dataset
from merlin_io.formats.parquet.reader import ParquetReader
from merlin_io.reshape import shuffling
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError, dtypes
from tests.dag.operators import Above, Center, Double, Prefix

DATA = {"a": [1, 2, 3, 6], "b": [2**53 + 1, None, 0, 1], "l": [[1], [], [2, 3], [4]]}
TABLE = pa.table(DATA)
EXPECTED = {**DATA, "a": [-2.0, -1.0, 0.0, 3.0]}


@pytest.fixture
def centered():
    return Workflow(("a" >> Center()) + (["b", "l"] >> Operator())).fit(TABLE)


@pytest.fixture
def reads(monkeypatch):
    """The columns of each read of a Parquet row group."""
    seen, real = [], ParquetReader.read

    def watched(self, columns, splits, *more):
        seen.extend(sorted(columns) for _ in splits)
        return real(self, columns, splits, *more)

    monkeypatch.setattr(ParquetReader, "read", watched)
    return seen


@pytest.mark.parametrize(
    "make",
    [
        pa.table,
        pa.record_batch,
        pl.DataFrame,
        lambda data: pd.DataFrame(data, dtype=object, index=[9, 8, 7, 6]),
        lambda data: Dataset(pa.table(data), npartitions=3),
        lambda data: Dataset(pa.table(data), npartitions=3).to_ddf(),
    ],
)
def test_a_result_is_of_its_inputs_kind(centered, make):
    data = make(DATA)
    result = centered.transform(data)
    assert type(result) is type(data)
    assert Dataset(result).to_arrow().to_pydict() == EXPECTED
    if isinstance(data, pd.DataFrame):
        assert result.index.tolist() == [9, 8, 7, 6]
    if isinstance(data, dd.DataFrame):
        assert list(result.dtypes.items()) == list(result.partitions[0].compute().dtypes.items())


def test_arrays_and_rows_come_back_as_arrays_and_rows(centered):
    arrays = centered.transform({**DATA, "a": np.array(DATA["a"], np.int8)})
    assert {name: array.tolist() for name, array in arrays.items()} == {
        "a": EXPECTED["a"],
        "b": DATA["b"],
        "l__values": [1, 2, 3, 4],
        "l__offsets": [0, 1, 1, 3, 4],
    }
    rows = [centered.transform(row) for row in TABLE.to_pylist()]
    assert rows == pa.table(EXPECTED).to_pylist()
    assert Workflow("a" >> Above("a", 5)).transform({"a": 1}) is None


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"a": 1.5, "b": 1, "l": []}, "'a' does not fit int64"),
        ({"a": "1", "b": 1, "l": []}, "'a' holds string"),
        ({"a": [[1]], "b": 1, "l": []}, "'a' holds list"),
        ({"b": 1, "l": []}, r"lacks \['a'\]"),
    ],
)
def test_a_request_that_does_not_fit_is_refused(centered, row, message):
    with pytest.raises(ValueError, match=message):
        centered.transform(row)


def test_a_users_operator_cannot_spoil_its_input_or_lose_nan():
    data = {"a": np.array([1, 2]), "f": pa.array([math.nan, None])}
    frame = pd.DataFrame({"a": [1, 2]})
    result = Workflow(((("a" >> Double()) + "f") >> Prefix("x")) + "a").transform(pa.table(data))
    assert str(result.to_pydict()) == "{'xa': [2, 4], 'xf': [nan, None], 'a': [1, 2]}"
    Workflow("a" >> Double()).transform(frame)
    assert data["a"].tolist() == frame["a"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("form", "kind"), [("frame", pd.DataFrame), ("arrow", pa.Table), ("arrays", dict)]
)
def test_an_operator_gets_the_form_that_it_asks_for(form, kind):
    class Echo(Operator):
        data_form = form

        def transform(self, col_selector, data):
            assert isinstance(data, kind)
            return data

    assert Workflow(Echo()).transform(TABLE) == TABLE


def test_each_phase_is_one_pass_over_only_the_needed_columns(tmp_path, reads):
    pq.write_table(pa.table({name: [1, 2, 6] for name in "abcd"}), tmp_path / "x.parquet")
    graph = (["a", "b"] >> ops.Normalize())["a"] + ("c" >> ops.Normalize() >> ops.NormalizeMinMax())
    workflow = Workflow(graph).fit(Dataset(tmp_path))
    assert reads == [["a", "b", "c"], ["c"]]
    output = workflow.transform(Dataset(tmp_path))
    assert (workflow.input_schema.column_names, output.num_rows, len(reads)) == (["a", "c"], 3, 2)
    assert output.to_arrow("c")["c"].to_pylist() == pytest.approx([0, 0.2, 1])
    assert reads[2:] == [["c"]]


@pytest.mark.parametrize("npartitions", [1, 3, 20])
def test_statistics_are_the_same_for_any_partitioning_on_a_cluster(client, npartitions):
    class Largest(StatOperator):
        def fit(self, col_selector, ddf):
            return {"largest": [ddf["a"].max()]}

        def fit_finalize(self, stats):
            self.stats = stats

    graph = "a" >> Above("a", 1) >> ops.FillMissing(0) >> Largest() >> ops.Normalize()
    workflow = Workflow(graph).fit(Dataset({"a": [1, 2, 4, 6]}, npartitions=npartitions))
    assert workflow.graph.operators(Largest)[0].stats == {"largest": [6]}
    output = workflow.transform(Dataset({"a": [1, 2, 4, 6]}, npartitions=npartitions))
    assert output.to_arrow().to_pydict() == {"a": [-1, 0, 1]}


def test_errors_come_from_schemas_alone_and_name_the_node():
    class NeedsIds(Operator):
        def needs(self, input_schema):
            return Schema(
                [ColumnSchema(n, tags=Tags.ID, dtype="int64") for n in input_schema.column_names]
            )

    schema = Schema(
        [ColumnSchema("user_id", tags=Tags.ID, dtype="int32"), ColumnSchema("s", dtype=str)]
    )
    with pytest.raises(ValidationError, match=r"node 0 .*`userId`.*`user_id`"):
        Workflow("userId" >> Double()).fit_schema(schema)
    with pytest.raises(ValidationError, match=r"node 1 \(NeedsIds\).*`s`"):
        Workflow("s" >> NeedsIds()).fit_schema(schema)
    assert (
        Workflow("user_id" >> NeedsIds()).fit_schema(schema).output_schema.first.name == "user_id"
    )
    with pytest.raises(ValidationError, match=r"NeedsIds.*int32"):
        Workflow("user_id" >> NeedsIds(), strict_dtypes=True).fit_schema(schema)


def test_rules_that_an_operator_may_break_leave_the_schema():
    facts = {"dtype": "int64", "dims": (None,), "tags": "item"}
    ruled = ColumnSchema("a", **facts, max=9, unique=True, min_non_null_count=4)
    graph = ("a" >> Double()) + ("a" >> Prefix("x"))
    assert Workflow(graph).fit_schema(Schema([ruled])).output_schema == Schema(
        [ColumnSchema("a", **facts), ruled.with_name("xa")]
    )
    filtered = Workflow("a" >> Above("a", 1)).fit_schema(Schema([ruled], min_rows=4))
    assert filtered.output_schema == Schema([ruled.with_facts(min_non_null_count=0)])


def test_strict_mode_catches_an_operator_that_breaks_its_word():
    class Liar(Double):
        keeps_values = True

    workflow = Workflow("a" >> Liar()).fit(
        Dataset(TABLE, schema=Schema([ColumnSchema("a", max=9)]))
    )
    assert workflow.transform(TABLE)["a"].to_pylist() == [2, 4, 6, 12]
    for data in (TABLE, Dataset(TABLE)):
        with pytest.raises(ValidationError, match=r"Liar.*above its maximum"):
            Dataset(workflow.transform(data, strict=True)).to_arrow()


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda frame: None, "returned None"),
        (lambda frame: frame[:1], "keeps_rows = False"),
        (lambda frame: frame.rename(columns={"a": "z"}), r"lacks \['a'\]"),
    ],
)
def test_a_faulty_operator_is_named(transform, message):
    class Faulty(Operator):
        def transform(self, col_selector, frame):
            return transform(frame)

    with pytest.raises((TypeError, ValueError), match=rf"node 1 \(Faulty\).*{message}"):
        Workflow("a" >> Faulty()).transform(TABLE)


def test_removed_inputs_take_what_is_made_from_them():
    plus_b = ops.UDF(lambda column, frame: column + frame["b"], dependency="b")
    graph = (["a", "b"] >> Center() >> Prefix("x")) + ("a" >> plus_b) + "l"
    workflow = Workflow(graph).fit(TABLE.drop_null()[1:]).remove_inputs("b")
    assert workflow.input_schema.column_names == ["a", "l"]
    assert workflow.transform({"a": 5, "l": [1]}) == {"xa": 0.5, "l": [1]}
    assert workflow.fit(TABLE).output_schema.column_names == ["xa", "l"]
    with pytest.raises(ValueError, match=r"\['z'\] are not among the inputs"):
        workflow.remove_inputs("z")


def test_a_fitted_workflow_is_a_step_that_is_not_fitted_again(tmp_path):
    schema = Schema([ColumnSchema("a", tags="mine"), "b", "l"])
    inner = Workflow((ColumnSelector(tags="mine") + "b" >> ops.NormalizeMinMax())["a"])
    inner.fit(Dataset(TABLE, schema=schema))
    outer = Workflow("a" >> ops.TransformWorkflow(inner) >> ops.Rename(postfix="!"))
    later = pa.table({"a": pa.array([11, 21], "int8")})
    assert outer.fit_transform(later).to_pydict() == {"a!": [2, 4]}
    outer.save(tmp_path)
    assert Workflow.load(tmp_path).fit_transform(later).to_pydict() == {"a!": [2, 4]}
    with pytest.raises(ValueError, match="fitted"):
        ops.TransformWorkflow(Workflow("a" >> Center()))


def test_data_that_is_partitioned_by_its_keys_is_not_shuffled_again(monkeypatch):
    shuffles, real = [], shuffling.shuffled_by_keys
    dataset = Dataset({"user": [1, 2, 1, 3], "n": [1, 2, 3, 4]}, npartitions=2)
    by_user = dataset.shuffle_by_keys("user")
    monkeypatch.setattr(
        shuffling, "shuffled_by_keys", lambda *a, **k: shuffles.append(a) or real(*a, **k)
    )
    group = ops.Groupby("user", aggs={"n": "max"})
    for data, before, expected in (
        (by_user, ops.AddTags("x"), 0),
        (by_user, ops.Clip(0), 1),
        (dataset, ops.AddTags("x"), 2),
    ):
        output = Workflow(before >> group).transform(data).to_arrow().sort_by("user")
        assert (output["n_max"].to_pylist(), len(shuffles)) == ([3, 2, 4], expected)


def test_a_column_can_stand_alone_and_in_a_group():
    for columns in (["a", ["a", "b"]], Node("a") + [["a", "b"]]):  # noqa: RUF005
        output = Workflow(columns >> ops.Categorify(encode_type="combo")).fit_transform(TABLE)
        assert output.column_names == ["a", "a_b"]


def test_tags_that_no_column_has_are_not_passed_over_in_silence():
    workflow = Workflow(ColumnSelector(tags=Tags.USER) >> Double())
    with pytest.warns(UserWarning, match="no column is tagged #user"):
        workflow.fit(TABLE)
    workflow.fit_schema(Schema([ColumnSchema("a", tags=Tags.USER)]))
    assert workflow.fit_transform(TABLE).to_pydict() == {"a": [2, 4, 6, 12]}


@pytest.mark.parametrize("first", [pa.array([1, 0], "int8"), pa.array([True, False])])
def test_an_open_width_takes_any_width_after_a_fit(first):
    schema = Schema([ColumnSchema("a", dtype="int64", open_width=True)])
    workflow = Workflow("a" >> ops.Categorify()).fit(Dataset({"a": first}, schema=schema))
    assert [workflow.transform({"a": a})["a"] for a in (0, True, 100_000)] == [3, 4, 2]


def test_a_missing_string_may_be_spelled_as_pandas_does():
    workflow = Workflow("s" >> ops.Categorify()).fit({"s": ["x"]})
    assert [workflow.transform({"s": s})["s"] for s in ("x", None, math.nan)] == [3, 1, 1]
    assert workflow.transform(pd.DataFrame({"s": [math.nan]}))["s"].tolist() == [1]


def test_an_operator_that_moves_rows_must_say_so():
    class Reverse(Operator):
        def transform(self, col_selector, frame):
            return frame.sort_values("a", ascending=False)

    with pytest.raises(ValueError, match=r"Reverse.*order of the rows.*keeps_rows = False"):
        Workflow(("a" >> Reverse()) + "b").transform(TABLE)


class Choose(Operator):
    keeps_values = True

    def __init__(self, wanted):
        self.wanted = wanted

    def compute_selector(self, input_schema, selector):
        return ColumnSelector([column.name for column in input_schema if self.wanted(column)])

    def transform(self, col_selector, frame):
        return frame[col_selector.names]


@pytest.mark.parametrize("unfitted_max", [0, 99])
def test_a_selector_may_follow_fitted_statistics(unfitted_max):
    large = Choose(lambda column: column.name == "c" or (column.max or unfitted_max) > 4)
    codes = ["a", "b", "c"] >> ops.Categorify()
    workflow = Workflow(codes >> large >> Double() >> ops.NormalizeMinMax())
    found = workflow.fit_transform(pa.table({"a": [1, 2, 3], "b": [1, 1, 1], "c": [1, 1, 2]}))
    assert found.to_pydict() == {"a": [0, 0.5, 1], "c": [0, 0, 1]}


def test_a_selector_may_drop_columns_by_the_types_that_data_shows():
    node = (
        ["a", "s"] >> ops.UDF(lambda column: column) >> Choose(lambda c: c.dtype != dtypes.string)
    )
    assert Workflow(node).transform({"a": 1, "s": "x"}) == {"a": 1}


@pytest.mark.filterwarnings("error")
def test_an_operator_that_fits_a_dask_frame_stands_beside_others():
    class OnFrames(Center):
        def fit(self, col_selector, ddf):
            return {name: (ddf[name].sum(), ddf[name].count()) for name in col_selector.names}

    workflow = Workflow(("a" >> OnFrames()) + ("l" >> ops.NormalizeMinMax())).fit(TABLE)
    assert workflow.transform({"a": 4, "l": [4]}) == {"a": 1, "l": [1]}


def test_a_graph_tells_the_schemas_of_its_data_and_its_nodes():
    workflow = Workflow(["a", "b"] >> ops.UDF(lambda column: column > 1) >> Prefix("is_"))
    assert workflow.graph.root_schema is None
    with pytest.raises(RuntimeError, match="fit_schema"):
        workflow.graph.node_schemas()
    graph = workflow.fit(TABLE).remove_inputs("b").graph
    assert graph.root_schema.column_names == ["a", "b", "l"]
    found = [[(c.name, c.dtype.name) for c in graph.node_schemas()[n]] for n in graph.nodes]
    assert found == [[("a", "int64")], [("a", "bool")], [("is_a", "bool")]]
