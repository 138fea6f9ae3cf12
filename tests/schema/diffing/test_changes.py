"""What `diff` does beyond the contract, whose cases are in the conformance kit."""

import difflib
import itertools
import sys

import pytest

from merlin_schema import ColumnSchema, Schema, diff, loads
from merlin_schema.catalogue import changes
from merlin_schema.diffing.tables import SchemaPair
from merlin_schema.model.facts import defaults_of
from merlin_schema.near_names import NearNames

IDS, TEXT = {"tags": ["categorical"], "min": 0}, {"dtype": "string"}


def column(name="a", **facts):
    return ColumnSchema(name, **{"dtype": "int32", "dims": (None,), **facts})


def test_every_rule_is_in_the_catalogue_and_every_fact_has_one():
    pair = SchemaPair(Schema(), Schema())
    of_columns = pair.column_rules
    used = {*of_columns, *pair.table_rules, "change.column_added", "change.column_removed"}
    assert used | {"change.policy"} == {rule.id for rule in changes.RULES}
    for owner, rules in ((ColumnSchema, of_columns), (Schema, pair.table_rules)):
        judged = {fact for facts, _ in rules.values() for fact in facts}
        assert defaults_of(owner).keys() - judged <= {"origin", "fields", "policies"}


def test_breaking_chooses_the_errors():
    old = Schema([column(**IDS, max=9), column("b")])
    new = Schema([column(**IDS, max=10), column("b", nullable=False)])
    assert [f.column for f in diff(old, new).errors] == ["a", "b"]
    assert [f.column for f in diff(old, new, breaking="model").errors] == ["a"]
    assert len(diff(old, new, breaking=()).warnings) == 2
    with pytest.raises(ValueError, match="data, code or model, not 'models'"):
        diff(old, new, breaking=["models"])
    with pytest.raises(TypeError, match="new must be a Schema"):
        diff(old, "new.pbtxt")


def test_messages_say_what_changed_and_point_into_the_new_file():
    old = Schema([column("userId"), column("size", **TEXT, allowed_values=["S", "M"]), column()])
    new = loads(
        'column { name: "user_id" dtype: "int32" }\n'
        'column { name: "size" dtype: "string"\n allowed_values { strings: ["M", "L"] } }\n'
        'column { name: "a" dtype: "int32"\n nullable: false\n int_range { max: 5 } }',
        "new.pbtxt",
    )
    assert [(str(f.location), f.message) for f in diff(old, new).errors] == [
        ("new.pbtxt:1", "`user_id` was added"),
        ("new.pbtxt:3", "`size`: allowed_values gained 'L', and lost 'S'"),
        ("new.pbtxt:6", "`a`: max is now 5"),
        ("new.pbtxt:5", "`a`: nullable went from true to false"),
        ("new.pbtxt", "`userId` was removed, or renamed `user_id`"),
    ]


def calls_to_diff_renamed(count):
    """Return how many functions, built-in ones too, a diff calls when every column is renamed."""
    old, new = ([f"{side}_feature_{i}" for i in range(count)] for side in ("old", "new"))
    groups = [new[at : at + 2] for at in range(0, count, 10)]
    schemas, calls = (Schema(old), Schema(new, equal_lengths=groups)), itertools.count()
    sys.setprofile(lambda *_: next(calls))
    try:
        diff(*schemas)
    finally:
        sys.setprofile(None)
    return next(calls)


def test_the_work_on_renamed_columns_grows_with_their_number(monkeypatch):
    monkeypatch.setattr(difflib, "get_close_matches", lambda *_, **__: [])
    assert calls_to_diff_renamed(5000) < 10.5 * calls_to_diff_renamed(500)


@pytest.mark.slow
def test_fuzzy_comparisons_of_names_do_not_grow_with_the_columns(monkeypatch):
    def compared(count):
        seen = []
        monkeypatch.setattr(difflib, "get_close_matches", lambda _, among, **__: seen.extend(among))
        diff(*(Schema([f"{side}{i}" for i in range(count)]) for side in "ab"))
        return len(seen)

    assert 0 < compared(20_000) <= 1.5 * compared(5000)


@pytest.mark.parametrize("typo", ["xustomer_id", "customer_ix"])
def test_a_near_name_is_found_among_many(typo):
    others = [f"{letter}{i}{letter}" for letter in "adz" for i in range(1500)]
    assert NearNames([*others, "customer_id"]).nearest(typo) == "customer_id"
