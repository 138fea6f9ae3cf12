"""Which columns and types a workflow settles on, and what a call may change."""

import copy
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pyarrow as pa
import pytest

from merlin_dag import ColumnSelector, Node, Operator, Subgraph, Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, ValidationError, dtypes
from tests.dag.operators import Above, Center, negated

TABLE = pa.table({"a": [1, 2, 3, 6], "b": [10, 20, 30, 40], "user": [1, 1, 2, 2]})
LONG = pa.table({"a": range(3000)})
A = ColumnSelector("a")


class Total(Operator):
    def column_mapping(self, col_selector):
        return {"total": col_selector.names}

    def transform(self, col_selector, frame):
        return {"total": frame[col_selector.names].sum(axis=1)}


class PerUser(Operator):
    partition_keys, keeps_rows = ("user",), False

    def transform(self, col_selector, frame):
        return {"a": frame.groupby("user")["a"].transform("sum")}


def test_an_output_is_not_made_from_what_is_left_of_its_inputs():
    workflow = Workflow((["a", "b"] >> Total()) + "user").fit(TABLE).remove_inputs("b")
    assert workflow.transform(TABLE).column_names == ["user"]
    assert Workflow(workflow.graph).transform(TABLE).column_names == ["user"]


def test_a_dependency_may_not_hide_an_input():
    op = ops.UDF(lambda column, frame: column + frame["b"], dependency=["a", "b"] >> Center())
    with pytest.raises(ValueError, match=r"different columns named \['a'\]"):
        Workflow("a" >> op).fit(TABLE)


def test_partition_keys_are_read_and_brought_together():
    workflow = Workflow(Node("a", PerUser()))
    output = workflow.transform(Dataset(TABLE, npartitions=4)).to_arrow()
    assert sorted(output["a"].to_pylist()) == [3, 3, 9, 9]
    op = PerUser()
    op.keeps_rows = True
    workflow = Workflow(("a" >> op) + "user")
    output = workflow.transform(Dataset(TABLE, npartitions=4)).to_arrow()
    assert output == workflow.transform(TABLE)
    assert output["user"] == TABLE["user"]


def test_a_subworkflow_keeps_its_schema_and_observed_types():
    schema = Schema([ColumnSchema("a", tags="mine"), "b"])
    inner = Subgraph("inner", ColumnSelector(tags="mine") >> Center() >> negated)
    workflow = Workflow(["a", "b"] >> inner).fit(Dataset(TABLE, schema=schema))
    part = workflow.get_subworkflow("inner")
    assert part.output_schema == workflow.output_schema
    assert part.transform({"a": 1}) == {"a": 2}


def test_a_deep_copy_has_its_own_statistics():
    workflow = Workflow("a" >> Center()).fit(TABLE)
    twin = copy.deepcopy(workflow)
    twin.graph.operators(Center)[0].means["a"] = 0
    assert (workflow.transform({"a": 1}), twin.transform({"a": 1})) == ({"a": -2}, {"a": 1})


@pytest.mark.parametrize("make", [Dataset, pa.table, lambda table: table.to_pydict()])
def test_an_absent_optional_column_is_null_and_the_schema_allows_that(make):
    extra = ColumnSchema("extra", dtype="int64", dims=(None,), optional=True, nullable=False)
    workflow = Workflow(["a", "extra"]).fit_schema(Schema([ColumnSchema("a", dtype=int), extra]))
    output = workflow.transform(make(TABLE), strict=True)
    assert Dataset(output).to_arrow()["extra"].to_pylist() == [None] * 4
    assert workflow.output_schema["extra"].nullable
    assert not workflow.input_schema["extra"].nullable


@pytest.mark.parametrize("make", [Dataset, pa.table])
def test_an_open_width_is_computed_in_the_width_that_it_shows(make):
    schema = Schema([ColumnSchema("a", dtype="int64", dims=(None,), open_width=True)])
    workflow = Workflow("a" >> ops.FillMissing(1000)).fit_schema(schema)
    output = workflow.transform(make(pa.table({"a": pa.array([1, None], "int8")})), strict=True)
    assert Dataset(output).to_arrow() == pa.table({"a": [1, 1000]})


@pytest.mark.parametrize("make", [Dataset, pa.table])
def test_strict_mode_checks_columns_that_no_operator_touches(make):
    workflow = Workflow(["a"]).fit_schema(Schema([ColumnSchema("a", dtype="int64", max=3)]))
    with pytest.raises(ValidationError, match=r"the input.*above its maximum"):
        Dataset(workflow.transform(make(TABLE), strict=True)).to_arrow()


@pytest.mark.parametrize(
    ("node", "last"),
    [
        (A >> Above("a", 2997) >> (lambda c: [f"x{v}" for v in c]), ["x2998", "x2999"]),
        (A >> (lambda c: ["z" if v == 2999 else None for v in c]), [None, "z"]),
        (A >> (lambda c: [[1] * (v == 2999) for v in c]), [[], [1]]),
        (A >> (lambda c: c[c == 2999].map(str).reindex(c.index).infer_objects()), [None, "2999"]),
        (A >> (lambda c: c.map(lambda v: "z" if v == 2999 else float("nan"))), [None, "z"]),
    ],
)
def test_types_come_from_the_first_rows_that_show_them(node, last):
    data = Dataset(LONG, npartitions=2)
    for workflow in (Workflow(node), Workflow(node).fit(data)):
        assert workflow.transform(data).to_arrow()["a"].to_pylist()[-2:] == last


def test_columns_may_show_their_types_in_different_partitions():
    data = Dataset(pa.table({"a": range(3000), "b": range(2999, -1, -1)}), npartitions=3)
    node = ColumnSelector(["a", "b"]) >> (lambda c: [None if v else "z" for v in c])
    output = Workflow(node).fit(data).output_schema
    assert [column.dtype for column in output] == [dtypes.string] * 2


def test_missing_values_settle_no_type_here_or_later():
    spell = A >> (lambda c: c.map(lambda v: "one" if v == 1 else float("nan")))
    workflow = Workflow(spell >> (lambda c: c.fillna(0.0) if c.isna().all() else c))
    assert workflow.transform({"a": 0}) == {"a": 0}
    assert workflow.transform({"a": 1}) == {"a": "one"}


def test_a_failed_call_settles_nothing():
    workflow = Workflow(A >> negated)
    with pytest.raises((TypeError, NotImplementedError)):
        workflow.transform({"a": "x"})
    assert workflow.input_schema is None
    assert workflow.transform({"a": 1}) == {"a": -1}


def test_a_slow_call_does_not_undo_what_happened_meanwhile():
    entered, resume = Event(), Event()

    def slow(column):
        entered.set()
        resume.wait(10)
        return column

    schema = Dataset(TABLE).schema
    workflow = Workflow((A >> slow) + "b").fit_schema(schema)
    with ThreadPoolExecutor() as threads:
        call = threads.submit(workflow.transform, {"a": 1, "b": 2})
        entered.wait(10)
        workflow.remove_inputs("b")
        resume.set()
    assert call.result() == {"a": 1, "b": 2}
    assert workflow.transform({"a": 1}) == {"a": 1}
