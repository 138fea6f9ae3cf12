"""Checks of files, quarantines, writes, batches and workflows agree on what a policy allows."""

import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Policy, Rule, Schema, ValidationError, check

X = ColumnSchema("x", dtype="int32", dims=(None,), min=0, nullable=False)


def with_policy(rule, *columns, **limits):
    return Schema(columns or [X], policies=[Policy(rule, **limits)])


def rows_in(folder):
    return Dataset(folder).to_arrow()["x"].to_pylist()


@pytest.mark.parametrize(
    ("limits", "valid", "invalid"),
    [({"max_failing_rows": 1}, [1], [None]), ({"severity": "warning"}, [None, 1], [])],
)
def test_only_a_warning_leaves_rows_valid(tmp_path, limits, valid, invalid):
    report = Dataset(pa.table({"x": [None, 1]})).quarantine(
        tmp_path, with_policy("value.null", **limits)
    )
    assert report.ok
    assert (rows_in(tmp_path / "valid"), rows_in(tmp_path / "invalid")) == (valid, invalid)
    assert Dataset(tmp_path / "valid").check().ok


@pytest.mark.parametrize(("rule", "line"), [("value.parse", "a,0"), ("row.malformed", "1,2,3")])
@pytest.mark.parametrize("limits", [{"severity": "warning"}, {"max_failing_fraction": 0.25}])
def test_text_that_is_no_row_is_set_aside_under_any_policy(tmp_path, rule, line, limits):
    (data := tmp_path / "data.csv").write_text(f"x,y\n1,0\n2,0\n3,0\n{line}\n")
    assert Dataset(data).quarantine(tmp_path / "out", with_policy(rule, **limits)).ok
    assert rows_in(tmp_path / "out/valid") == [1, 2, 3]
    assert Dataset(tmp_path / "out/invalid").num_rows == 1


def test_a_mistyped_column_that_only_warns_keeps_its_type(tmp_path):
    schema = with_policy("column.type", severity="warning")
    assert Dataset(pa.table({"x": [0.5]})).quarantine(tmp_path, schema).ok
    assert rows_in(tmp_path / "valid") == [0.5]


@pytest.mark.parametrize("rule", ["value.min", "custom.positive"])
def test_appends_share_one_tolerance(tmp_path, rule):
    schema = with_policy(rule, max_failing_rows=2)
    if rule == "custom.positive":
        schema["x"] = X.with_facts(min=None)
        schema = schema.with_facts(rules=[Rule("positive", each_row="x > 0")])
    data = Dataset(pa.table({"x": [-1, 1]}), schema=schema)
    data.to_parquet(tmp_path, check=True)
    data.to_parquet(tmp_path, mode="append")
    with pytest.raises(ValidationError, match="limit of 2 rows; the table had 4 rows") as raised:
        data.to_parquet(tmp_path, mode="append")
    places = [(e.file.rpartition("/")[2], e.row) for e in raised.value.report.errors[0].examples]
    assert places == [("", 0), ("part_0.parquet", 0), ("part_1.parquet", 0)]
    assert [f.rows for f in Dataset(tmp_path).check().warnings] == [2]


def test_a_merge_promises_only_what_is_guaranteed():
    left = Dataset(pa.table({"x": [-1, 1]}), schema=with_policy("value.min", max_failing_rows=1))
    merged = Dataset.merge(left, Dataset(pa.table({"x": [-1, -1]})), on="x")
    assert (merged.schema["x"].min, merged.check().ok) == (None, True)


def test_lists_whose_length_may_fail_are_ragged_in_batches():
    schema = with_policy("list.length", X.with_shape((None, 2)), max_failing_rows=1)
    (batch,) = Dataset(pa.table({"x": [[1, 2], [3]]}), schema=schema).batches(2)
    assert batch["x__offsets"].tolist() == [0, 2, 3]


@pytest.mark.parametrize("node", [["x"] >> ops.Rename(postfix="2"), ["x"] >> ops.Clip(max_value=5)])
def test_operators_do_not_promise_a_tolerated_rule(node):
    table, schema = pa.table({"x": [-1, 1]}), with_policy("value.min", max_failing_rows=1)
    workflow = Workflow(node).fit_schema(schema)
    assert (workflow.output_schema.first.min, workflow.input_schema) == (None, schema)
    assert check(workflow.transform(table), workflow.output_schema).ok


def test_validate_stops_a_batch_only_if_the_whole_table_must_fail():
    schema = with_policy("value.min", max_failing_rows=1, max_failing_fraction=0.1)
    with pytest.warns(UserWarning, match="limits of the policy for `value.min` are not checked"):
        workflow = Workflow(["x"] >> ops.Validate(schema)).fit_schema(
            Schema([X.with_facts(min=None)])
        )
    assert workflow.output_schema["x"].min is None
    assert len(workflow.transform(pa.table({"x": [-1]}))) == 1
    with pytest.raises(ValidationError, match="past the policy's limit of 1 row"):
        workflow.transform(pa.table({"x": [-1, -1]}))
