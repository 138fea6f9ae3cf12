"""Policies in checks, quarantines, diffs and updates, held against each other."""

import random
from itertools import permutations

import pyarrow as pa
import pytest

from merlin_schema import (
    ColumnSchema,
    ForeignKey,
    Policy,
    Report,
    Rule,
    Schema,
    SchemaError,
    check,
    diff,
    infer,
    lint,
    loads,
    quarantine,
    validate_schemas,
)
from merlin_schema.constraints.guarantees import guaranteed
from tests import oracle

LIMITS = [
    {"severity": "warning"},
    *({"max_failing_rows": rows} for rows in (0, 1, 4)),
    *({"max_failing_fraction": share} for share in (0.2, 1)),
    {"max_failing_rows": 4, "max_failing_fraction": 0.2},
]
PRICE = Schema([ColumnSchema("price", dtype="int32", min=0, max=9, nullable=False)])


def test_random_policies_against_the_oracle():
    rng, outcomes = random.Random(0), set()
    for _ in range(40):
        table, strict = oracle.random_case(rng)
        failing, errors, policies, blamed = oracle.expected(table, strict), set(), [], set()
        for (rule, column), (rows, _) in failing.items():
            policy = Policy(rule, column=column or None, **rng.choice(LIMITS))
            is_within = (
                0 < rows <= (99 if policy.max_failing_rows is None else policy.max_failing_rows)
            )
            is_within = is_within and rows / len(table) <= (policy.max_failing_fraction or 1)
            if policy.severity == "error":
                blamed |= {f"{rule}:{column}".rstrip(":")} if rows else set()
                errors |= set() if is_within else {(rule, column)}
                outcomes.add(is_within)
            policies.append(policy)
        schema = strict.with_facts(policies=policies)
        _, invalid, report = quarantine(table, schema)
        assert {(f.rule, f.column) for f in report.errors} == errors
        assert {(f.rule, f.column) for f in report.warnings} >= failing.keys() - errors
        assert {label for row in invalid["quarantine_rules"].to_pylist() for label in row} == blamed
        assert {(f.rule, f.column) for f in check(table, guaranteed(schema)).errors} <= errors
    assert outcomes == {False, True}


def test_a_finding_gives_the_share_and_the_limit():
    def message(rows):
        policy = Policy("value.min", max_failing_fraction=0.001, max_failing_rows=5)
        report = check({"price": [-1] + [0] * (rows - 1)}, PRICE.with_facts(policies=[policy]))
        return (report.errors or report.warnings)[0].message.partition("; ")[2]

    limit = "the policy's limit of 5 rows and 0.1% of the rows"
    assert message(1000) == f"that is 0.1%, within {limit}"
    assert message(999) == f"that is 0.1001%, past {limit}"


def test_no_change_of_policies_or_facts_that_fails_a_table_is_called_safe():
    tables = [pa.table({"x": [v] * n + [1.0] * 9}) for v in (-1.0, -9.0, -1e999) for n in (1, 2, 5)]
    choices = [[], *([Policy("value.min", **limits)] for limits in LIMITS[::2])]
    choices.append([Policy("value.min", severity="warning"), Policy("value.min", column="x")])
    versions = [
        Schema([ColumnSchema("x", dtype="float64", max=1, **facts)], policies=policies)
        for facts in ({"min": 0}, {"min": -5}, {"min": 0, "allow_infinity": False})
        for policies in choices
    ]
    passed = [{at for at, table in enumerate(tables) if check(table, v).ok} for v in versions]
    for (old, before), (new, after) in permutations(zip(versions, passed, strict=True), 2):
        report = diff(old, new, breaking="data")
        assert report.errors if before - after else report.errors or report.warnings, (old, new)


@pytest.mark.parametrize(
    ("policy", "advice"),
    [
        (Policy("value.mni"), "did you mean `value.min`?"),
        (Policy("value.min", column="prize"), "did you mean `price`?"),
    ],
)
def test_lint_suggests_a_name(policy, advice):
    assert [f.help for f in lint(PRICE.with_facts(policies=[policy])).errors] == [advice]


def test_an_update_leaves_alone_what_a_policy_lets_pass():
    policies = [Policy("value.min", max_failing_rows=1), Policy("table.rows", severity="warning")]
    schema = PRICE.with_facts(policies=policies, min_rows=5)
    assert infer({"price": [-1, 5]}, update=schema) == schema
    wider = infer({"price": [-1, 20]}, update=schema)
    assert (wider["price"].min, wider["price"].max, wider.min_rows) == (0, 20, 5)
    assert infer({"price": [-1, -2]}, update=schema)["price"].min == -2


def test_rules_and_foreign_keys_take_policies():
    strict = PRICE.with_facts(
        rules=[Rule("cheap", each_row="price < 5"), Rule("many", table="count(*) > 9")],
        foreign_keys=[ForeignKey("price", "prices", "value")],
    )
    schema = strict.with_facts(
        policies=[
            Policy("custom.cheap", max_failing_rows=1),
            Policy("custom.many", severity="warning"),
            Policy("table.reference", column="price", max_failing_fraction=0.5),
        ]
    )
    data, tables = {"price": [1, 2, 7]}, {"prices": {"value": [1, 7]}}
    valid, _, report = quarantine(data, schema, tables=tables)
    assert (valid, report.ok, len(report.warnings)) == ({"price": [1]}, True, 3)
    assert [f.rule for f in check(data, schema).unchecked] == ["table.reference"]
    assert lint(schema) == validate_schemas(schema, schema, Schema()) == Report()
    assert len(validate_schemas(schema, strict, Schema()).warnings) == 3
    assert len(validate_schemas(PRICE, schema, Schema()).warnings) == 2
    assert {f.breaks for f in diff(strict, schema).errors} == {("code",)}
    limited = strict.with_facts(policies=[Policy("custom.many", max_failing_rows=1)])
    assert [f.rule for f in lint(limited).errors] == ["schema.policy"]


def test_a_policy_is_not_blamed_for_a_rule_that_was_refused():
    with pytest.raises(SchemaError) as raised:
        loads("rule { name: 'r' } policy { rule: 'custom.r' severity: 'warning' }")
    assert [f.rule for f in raised.value.report.errors] == ["schema.invalid_value"]


@pytest.mark.parametrize(
    ("facts", "unchecked"),
    [
        ({}, []),
        ({"foreign_keys": [ForeignKey("x", "t", "id")]}, ["x"]),
        ({"unique_keys": [["x", "y"]]}, ["x"]),
        ({"rules": [Rule("r", each_row="x > 0")]}, ["x", "x"]),
    ],
)
def test_what_a_missing_column_kept_from_running_is_unchecked(facts, unchecked):
    schema = Schema(["x", "y"], policies=[Policy("column.missing", severity="warning")], **facts)
    report = check({"y": [1]}, schema)
    assert (report.errors, [f.column for f in report.unchecked]) == ((), unchecked)


@pytest.mark.parametrize("typo", [Policy("value.min", column="Price"), Policy("value.minn")])
def test_a_policy_that_names_nothing_does_not_pass(typo):
    schema = PRICE.with_facts(policies=[Policy("value.min", severity="warning"), typo])
    (finding,) = check({"price": [-1]}, schema).unchecked
    assert (finding.rule, finding.help[:12]) == ("constraint.unsupported", "did you mean")
