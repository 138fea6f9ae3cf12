"""What an update, and the other readers of a schema, do with rules and foreign keys."""

import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_schema import (
    ColumnSchema,
    ForeignKey,
    Policy,
    Rule,
    Schema,
    check,
    diff,
    drift,
    infer,
    profile,
)

SCHEMA = Schema(
    [ColumnSchema(name, dtype="int8", dims=(None,)) for name in "ab"],
    rules=[
        Rule("ordered", each_row="a <= b"),
        Rule("positive", each_row="a > 0"),
        Rule("total", table="sum(b) < 100"),
    ],
    policies=[Policy("custom.ordered", max_failing_rows=1)],
)


@pytest.mark.parametrize(
    ("a", "b", "kept"),
    [
        ([1, 2], [2, 1], "ordered positive total"),
        ([3, 2], [2, 1], "positive total"),
        ([1, 2], [2, 1000], "ordered positive"),
        ([0.5, 2], [2, 2], "ordered positive total"),
        ([1, 2], ["x", "y"], "positive"),
        ([[1], [2]], [2, 2], "total"),
    ],
)
def test_only_the_rules_that_the_data_fails_go_and_the_diff_names_them(a, b, kept):
    table = pa.table({"a": a, "b": b})
    looser = infer(table, update=SCHEMA)
    assert [rule.name for rule in looser.rules] == kept.split()
    assert bool(looser.policies) == ("ordered" in kept)
    assert check(table, looser).ok
    said = " ".join(finding.message for finding in diff(SCHEMA, looser, breaking=()).warnings)
    for rule in SCHEMA.rules:
        assert (f"the rule `{rule.name}` was removed" in said) == (rule.name not in kept)


def test_what_cannot_be_checked_is_kept_with_a_warning():
    table = pa.table({"a": [1], "b": [2]})
    keyed = SCHEMA.with_facts(foreign_keys=[ForeignKey("a", "items", "id")])
    with pytest.warns(UserWarning, match="the foreign key .* is kept without being checked"):
        assert infer(table, update=keyed) == keyed
    with pytest.warns(UserWarning, match="the rule `.*` is kept without being checked"):
        assert infer(profile(table), update=SCHEMA).rules == SCHEMA.rules
    with pytest.warns(UserWarning, match="there is no column 'xx'.*is kept"):
        assert infer(table, update=Schema(["a"], rules=[Rule("r", each_row="xx > 0")])).rules


def test_drift_and_batches_take_a_schema_with_rules():
    table = pa.table({"a": [1, 1], "b": [2, 2]})
    keyed = SCHEMA.with_facts(foreign_keys=[ForeignKey("a", "items", "id")])
    assert drift(table, table, keyed).ok
    (batch,) = Dataset(table, schema=keyed).batches(2, columns=["a"])
    assert batch["a"].tolist() == [1, 1]
