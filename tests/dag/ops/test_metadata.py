"""The operators that change only the schema, and Validate."""

import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, ForeignKey, Schema, Tags, ValidationError


def column(name="a", **facts):
    return ColumnSchema(name, dtype="int64", dims=(None,), **facts)


A = column(tags=["continuous", "mine"], properties={"unit": "m"}, min=0, unique=True)
SCHEMA = Schema([A, column("b")])


def output_of(node):
    return Workflow(node).fit_schema(SCHEMA).output_schema


def test_tags_that_conflict_fail_at_once():
    with pytest.raises(ValueError, match="incompatible"):
        ops.AddTags([Tags.CATEGORICAL, Tags.CONTINUOUS])


def test_rename_keeps_every_fact_and_can_swap_names():
    assert output_of(["a"] >> ops.Rename(name="c")) == Schema([A.with_name("c")])
    swap = Workflow(["a", "b"] >> ops.Rename({"a": "b", "b": "a"}.get, postfix="_x"))
    assert swap.transform({"a": 1, "b": 2}) == {"b": 1, "a": 2}


def test_rename_refuses_what_would_lose_a_column():
    with pytest.raises(ValueError, match="both 'a' and 'b' would be named 'c'"):
        output_of(["a", "b"] >> ops.Rename(lambda name: "c"))
    with pytest.raises(RuntimeError, match="renames one column"):
        output_of(["a", "b"] >> ops.Rename(name="c"))
    with pytest.raises(TypeError, match="must be a string"):
        output_of(["a"] >> ops.Rename({}.get))
    with pytest.raises(ValueError, match="needs f, postfix or name"):
        ops.Rename()


def rules_broken(workflow, data):
    with pytest.raises(ValidationError, match="Validate") as caught:
        Dataset(workflow.transform(data)).to_arrow()
    return [(finding.rule, finding.column) for finding in caught.value.report.errors]


def test_validate_checks_the_incoming_schema():
    schema = Schema([column(min=0), column("b", nullable=False)])
    workflow = Workflow(["a", "b"] >> ops.Validate()).fit_schema(schema)
    assert workflow.transform({"a": 0, "b": 1}) == {"a": 0, "b": 1}
    broken = rules_broken(workflow, {"a": -1, "b": None})
    assert broken == [("value.min", "a"), ("value.null", "b")]


def test_validate_checks_columns_that_nothing_later_reads():
    schema = Schema([column(min=0), column("b")])
    workflow = Workflow((["a", "b"] >> ops.Validate())["b"]).fit_schema(schema)
    with pytest.raises(ValidationError, match="`a`"):
        workflow.transform(Dataset({"a": [0, 1, -1], "b": [0, 0, 0]}, npartitions=3)).to_arrow()


def test_one_validate_serves_nodes_with_different_schemas():
    op, schema = ops.Validate(), Schema([column(min=0), column("b", max=0)])
    workflow = Workflow((["a"] >> op) + (["b"] >> op)).fit_schema(schema)
    assert rules_broken(workflow, {"a": -1, "b": -1}) == [("value.min", "a")]
    assert rules_broken(workflow, {"a": 1, "b": 1}) == [("value.max", "b")]


def test_validate_checks_a_given_schema_and_then_promises_it():
    node = ["a", "b"] >> ops.Validate(Schema([column(max=5, nullable=False), column("b")]))
    workflow = Workflow(node).fit_schema(Schema([column(tags="mine"), column("b")]))
    assert workflow.output_schema["a"] == column(tags="mine", max=5, nullable=False)
    assert rules_broken(workflow, {"a": 6, "b": 0}) == [("value.max", "a")]
    assert rules_broken(workflow.remove_inputs(["b"]), {"a": 6}) == [("value.max", "a")]


@pytest.mark.parametrize(
    ("rules", "rule"),
    [
        ([column("b"), column("c")], "column.missing"),
        ([ColumnSchema("b", dtype="string")], "column.type"),
        ([ColumnSchema("b", dims=(None, 3))], "column.shape"),
    ],
)
def test_validate_refuses_without_data_what_no_data_could_meet(rules, rule):
    with pytest.raises(ValidationError) as caught:
        output_of(["b"] >> ops.Validate(Schema(rules)))
    assert [finding.rule for finding in caught.value.report.errors] == [rule]


@pytest.mark.parametrize(
    ("facts", "table_facts"),
    [
        ({"unique": True}, {}),
        ({"min_distinct": 3}, {}),
        ({"max_distinct": 1}, {}),
        ({"min_non_null_count": 3}, {}),
        ({"min_non_null_fraction": 0.9}, {}),
        ({"min_allowed_fraction": 0.9, "allowed_values": [7]}, {}),
        ({}, {"min_rows": 4}),
        ({}, {"max_rows": 1}),
        ({}, {"unique_keys": [["a"]]}),
    ],
)
def test_a_rule_that_batches_cannot_settle_is_named_and_not_promised(facts, table_facts):
    workflow = Workflow(["a"] >> ops.Validate(Schema([column(**facts)], **table_facts)))
    dataset = Dataset(pa.table({"a": [1, None, 2]}), npartitions=3)
    with pytest.warns(UserWarning, match=f"`{next(iter(facts | table_facts))}`.* not checked"):
        output = workflow.transform(dataset)
    assert (output.num_rows, output.schema) == (3, dataset.schema)


def test_a_repeat_inside_one_batch_is_still_found():
    with pytest.warns(UserWarning, match="unique"):
        workflow = Workflow(["a"] >> ops.Validate()).fit_schema(SCHEMA)
    assert rules_broken(workflow, {"a": [1, 1]}) == [("value.unique", "a")]


def test_validate_warns_that_it_has_no_table_for_a_foreign_key():
    keyed = Schema([column("b")], foreign_keys=[ForeignKey("b", "items", "id")])
    with pytest.warns(UserWarning, match=r"the foreign key \(`b`\) to `items` .* is not checked"):
        workflow = Workflow(["b"] >> ops.Validate(keyed)).fit_schema(keyed)
    assert workflow.transform(pa.table({"b": [1]})).num_rows == 1


def test_validate_follows_a_step_whose_types_are_traced():
    data = pa.table({"x": [-1.0]})
    workflow = Workflow(["x"] >> ops.UDF(abs) >> ops.Validate()).fit(data)
    assert workflow.transform(data).to_pydict() == {"x": [1.0]}
