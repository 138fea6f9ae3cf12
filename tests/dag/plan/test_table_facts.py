"""Rules and keys follow the columns that a graph, a merge or a split leaves as they are."""

import random

import pyarrow as pa
import pytest

from merlin_dag import Operator, Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, ForeignKey, Policy, Rule, Schema, ValidationError, check

TABLE = pa.table({"k": [1, 2, 3, 4], "a": [1, 1, 2, 5], "b": [1, 3, 2, 9], "c": [0, None, 1, 0]})
ITEMS = {"items": pa.table({"id": [1, 2, 5]})}
SCHEMA = Schema(
    [ColumnSchema(name, dtype="int64", dims=(None,)) for name in TABLE.column_names],
    unique_keys=[["a", "b"]],
    rules=[
        Rule("ordered", each_row="a <= b"),
        Rule("known", each_row="b IS NOT NULL"),
        Rule("total", table="sum(b) = 15"),
        Rule("tolerated", each_row="k < 4"),
    ],
    foreign_keys=[ForeignKey("a", "items", "id")],
    policies=[Policy("custom.tolerated", max_failing_rows=1)],
    owner="growth",
    properties={"tier": 1},
)
ALL = TABLE.column_names


class Negate(Operator):
    def compute_output_schema(self, input_schema, col_selector):
        return input_schema

    def transform(self, col_selector, transformable):
        return -transformable


class Twice(Operator):
    keeps_rows, keeps_values = False, True

    def transform(self, col_selector, transformable):
        return transformable.loc[transformable.index.repeat(2)].reset_index(drop=True)


def checked(dataset):
    report = check(dataset.to_arrow(), dataset.schema, tables=tables_of(dataset.schema))
    assert report.errors + report.unchecked == (), dataset.schema
    return dataset.schema


def tables_of(schema):
    return ITEMS if schema.foreign_keys else None


def output(node):
    return checked(Workflow(node).fit_transform(Dataset(TABLE, schema=SCHEMA)))


def facts(schema):
    names = [rule.name for rule in schema.rules]
    return " ".join(names + ["key"] * len(schema.unique_keys) + ["ref"] * len(schema.foreign_keys))


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (ALL >> ops.AddTags("x"), "ordered known total ref"),
        ((["a"] >> ops.AddTags("x")) + ["b"], "ordered known total ref"),
        ((["a"] >> ops.Clip(min_value=4)) + ["b"], "known total"),
        (["a", "b"] + (["a"] >> ops.Clip(min_value=4)), "known total"),
        (ALL >> ops.Dropna(), "ordered known ref"),
        (ALL >> ops.Groupby("a", aggs={"b": "sum"}), "ref"),
        (ALL >> ops.JoinExternal(pa.table({"k": [1, 1], "z": [1, 2]}), "k"), "ordered known ref"),
        (["a", "b"] >> Negate(), "key"),  # It states that itself.
        (["a", "b"] >> Twice(), "ordered known ref"),
    ],
)
def test_what_survives_an_operator(node, expected):
    schema = output(node)
    assert facts(schema) == expected
    assert (schema.owner, schema.properties) == ("growth", {"tier": 1})


def test_a_rename_rewrites_rules_and_a_saved_workflow_keeps_them(tmp_path):
    workflow = Workflow(["a", "b"] + (["a", "b"] >> ops.Rename(postfix=" 2")))
    schema = checked(workflow.fit_transform(Dataset(TABLE, schema=SCHEMA)))
    assert Rule("ordered_2", each_row='"a 2" <= "b 2"') in schema.rules
    assert ForeignKey("a 2", "items", "id") in schema.foreign_keys
    workflow.save(tmp_path / "w")
    assert Workflow.load(tmp_path / "w").output_schema == schema


@pytest.mark.slow
def test_the_output_of_any_graph_meets_its_schema():
    rng, kept = random.Random(0), 0
    swap = {"a": "b", "b": "a"}
    per_column = [
        *(ops.AddTags("x"), ops.Clip(min_value=4), ops.FillMissing(7), Negate()),
        ops.Rename(lambda name: swap.get(name, name)),
    ]
    for _ in range(25):
        node = ALL >> ops.AddTags("y")
        for _ in range(2):
            node = node + (node[rng.choice([["a", "b"], ALL])] >> rng.choice(per_column))
            node = node >> rng.choice([ops.Dropna(), Twice(), ops.AddTags("z"), ops.AddTags("z")])
        kept += len(output(node).rules)
    assert kept > 10


@pytest.mark.parametrize(
    ("how", "on", "expected"),
    [
        ("left", "k", "ordered known total key ref"),
        ("inner", "k", "ordered known ordered_2 key ref"),
        ("outer", "k", "ordered key ref"),
        ("outer", "a", "key"),
    ],
)
def test_what_survives_a_merge(how, on, expected):
    columns = [ColumnSchema(on, dtype="int64", dims=(None,), unique=True, nullable=False), "z"]
    schema = Schema(columns, rules=[Rule("ordered", each_row="z IS NOT NULL")], owner="other")
    right = Dataset(pa.table({on: [1, 8], "z": [0, 0]}), schema=schema)
    merged = checked(Dataset(TABLE, schema=SCHEMA).merge(right, on=on, how=how))
    assert facts(merged) == expected
    assert merged.owner == "growth"


def test_the_parts_of_a_split_lose_only_the_table_rules():
    for part in Dataset(TABLE, schema=SCHEMA).split(by="k", at=3):
        assert facts(checked(part)) == "ordered known tolerated key ref"
        assert part.schema.policies == SCHEMA.policies


def test_a_part_is_still_held_to_its_least_counts(tmp_path):
    schema = Schema([ColumnSchema("k", dtype="int64", min_distinct=4)], min_rows=4)
    Dataset(TABLE.select(["k"]), schema=schema).to_parquet(tmp_path)
    for part in (Dataset(tmp_path).split(0.5)[0], Dataset(tmp_path, where="k < 3").shuffle()):
        assert (part.schema.min_rows, part.schema["k"].min_distinct) == (4, 4)


@pytest.mark.filterwarnings("ignore:.*calls it optional")
def test_validate_checks_what_is_stated_or_names_it():
    a, b = (ColumnSchema(name, dtype="int64", dims=(None, None)) for name in "ab")
    schema = Schema([a, b.with_facts(optional=True)], equal_lengths=[["a", "b"]])
    table = pa.table({"a": [[1, 2]], "b": [[1]]})
    with pytest.raises(ValidationError, match=r"list\.equal_length"):
        Workflow(["a", "b"] >> ops.Validate()).fit_schema(schema).transform(table)
    left = Dataset(table.append_column("k", [[1]]), schema=schema + SCHEMA[["k"]])
    assert left.merge(Dataset(TABLE.select(["k"])), on="k").schema.equal_lengths == (("a", "b"),)
    schema = Schema(
        [a.with_facts(max=1), b.with_facts(not_in_environments=["serving"])],
        default_environments=["training", "serving"],
        rules=[Rule("r", each_row="a[1] < b[1]")],
        policies=[Policy("value.max", column="a", max_failing_rows=1)],
    )
    with pytest.warns(UserWarning, match="is not checked") as caught:
        Workflow(["a", "b"] >> ops.Dropna() >> ops.Validate()).fit_schema(schema)
    assert [str(w.message).split("`")[1] for w in caught] == ["value.max", "custom.r"]


def test_filtered_or_cast_rows_are_stored_with_the_rules_that_still_hold(tmp_path):
    Dataset(TABLE, schema=SCHEMA).to_parquet(tmp_path / "all")
    some = Dataset(tmp_path / "all", where="k < 3")
    some.to_parquet(tmp_path / "some")
    assert "total" not in facts(Workflow(ALL >> ops.AddTags("x")).fit(some).output_schema)
    for made in (Dataset(tmp_path / "some"), some.shuffle()):
        assert facts(checked(made)) == "ordered known tolerated key ref"
    assert [finding.rule for finding in some.check().errors] == ["custom.total"]
    Dataset(TABLE, schema=SCHEMA).to_parquet(tmp_path / "cast", dtypes={"a": "string", "b": "int8"})
    assert facts(checked(Dataset(tmp_path / "cast"))) == "known total tolerated key"
