"""Samples and strategies meet rules, or refuse by their names."""

import pickle

import pyarrow as pa
import pytest
from hypothesis import given, settings

from merlin_schema import ColumnSchema, ForeignKey, Policy, Rule, Schema, check, sample
from merlin_schema.sampling.sampler import Sampler
from merlin_schema.strategies import tables

PLAIN = Schema(
    [
        ColumnSchema("id", dtype="int64", unique=True),
        ColumnSchema("start", dtype="timestamp[s]"),
        ColumnSchema("end", dtype="timestamp[s]", min_non_null_fraction=0.9),
        ColumnSchema("n", dtype="int8", min=0, max=5),
        *(ColumnSchema(name, dtype="int8", dims=(None, (0, 3))) for name in "xy"),
        ColumnSchema("other", dtype="string"),
    ],
    equal_lengths=[["x", "y"]],
)
RULED = PLAIN.with_facts(
    rules=[
        Rule("ordered", each_row='"end" >= start'),
        Rule("divides", each_row="60 // n > len(x)", where="id % 2 = 0"),
        Rule("some", table="count(*) > 0"),
    ]
)


def test_rows_meet_the_rules_in_any_parts_and_other_columns_stay():
    table = sample(RULED, 500, seed=3)
    assert check(table, RULED, strict_dtypes=True).ok
    assert not check(sample(PLAIN, 500, seed=3), RULED).ok
    assert table["other"] == sample(PLAIN, 500, seed=3)["other"]
    sampler = pickle.loads(pickle.dumps(Sampler(RULED, 500, 3, None)))
    assert pa.concat_tables([sampler.table(0, 7), sampler.table(7, 500)]) == table
    assert sampler.table(0, 500, ["y"])["y"] == table["y"]


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"rules": [Rule("never", each_row="n > 5")]}, "`never` still fails after 256 draws"),
        ({"rules": [Rule("never", each_row="id < 0")]}, "`never` fails, and unique values"),
        ({"rules": [Rule("never", each_row="1 = 2")]}, "`never`"),
        ({"rules": [Rule("high", table="avg(n) > 9")]}, "meet the rule `high`"),
        ({"foreign_keys": [ForeignKey("n", "items", "id")]}, r"foreign key \(`n`\) to `items`"),
    ],
)
def test_what_no_draw_meets_is_refused_by_name(facts, message):
    with pytest.raises(ValueError, match=message):
        sample(PLAIN.with_facts(**facts), 20)


def test_a_rule_that_only_warns_is_left_alone():
    rules, policies = (
        [Rule("never", each_row="n > 5")],
        [Policy("custom.never", severity="warning")],
    )
    assert sample(PLAIN.with_facts(rules=rules, policies=policies), 5) == sample(PLAIN, 5)


def test_strategies_refuse_by_name():
    with pytest.raises(ValueError, match="the rule `high`"):
        tables(PLAIN.with_facts(rules=[Rule("high", table="avg(n) > 9")]))


@pytest.mark.slow
def test_strategies_meet_the_rules():
    sizes = set()

    @settings(max_examples=20)
    @given(tables(RULED))
    def meets(table):
        sizes.add(len(table))
        assert check(table, RULED, strict_dtypes=True).ok

    meets()
    assert len(sizes) > 1
