"""What every kind of constraint must provide, so that no tool passes over a new one."""

import pytest

from merlin_schema import ColumnSchema, Schema, sample
from merlin_schema.catalogue import RULES
from merlin_schema.constraints import COLUMN_KINDS, TABLE_KINDS, all_constraints
from merlin_schema.constraints.constraint import Constraint
from merlin_schema.constraints.strings import Pattern
from merlin_schema.model.facts import defaults_of

NOT_CONSTRAINTS = {
    ColumnSchema: "description fields open_width domain_name optional deprecated in_environments "
    "not_in_environments drift skew unevaluated tfmd_fields origin",
    Schema: "name version description min_row_ratio max_row_ratio allow_undeclared "
    "default_environments owner properties policies unevaluated tfmd_fields origin",
}


@pytest.mark.parametrize(("cls", "kinds"), [(ColumnSchema, COLUMN_KINDS), (Schema, TABLE_KINDS)])
def test_every_fact_belongs_to_one_kind_or_is_no_constraint(cls, kinds):
    facts = [fact for kind in kinds for fact in kind.facts + kind.options if fact != "shape"]
    assert sorted([*facts, *NOT_CONSTRAINTS[cls].split()]) == sorted(defaults_of(cls))


@pytest.mark.parametrize("kind", [*COLUMN_KINDS, *TABLE_KINDS])
def test_a_kind_is_tested_worded_compared_and_catalogued(kind):
    def overrides(name):
        return getattr(kind, name, None) is not getattr(Constraint, name, None)

    assert any(map(overrides, ("value_test", "list_tests", "failing_rows", "counts")))
    assert overrides("wording")
    assert overrides("follows_from")
    assert {*kind.rules, kind.change_rule} <= RULES.keys()


def test_the_facts_that_span_rows():
    rowwise = {"min": 0, "nullable": False, "allow_nan": False, "min_distinct": 0}
    spanning = {"min_non_null_fraction": 0.5, "min_non_null_count": 1, "max_distinct": 9}
    field = ColumnSchema("f", unique=True, allowed_values=[1], min_allowed_fraction=0.5)
    schema = Schema(
        [
            ColumnSchema("a", **rowwise, allowed_values=[1], min_allowed_fraction=0),
            ColumnSchema("b", **spanning),
            ColumnSchema("c", dtype="struct", fields=[field]),
        ],
        max_rows=9,
        unique_keys=[["a", "b"]],
        equal_lengths=[["a", "b"]],
    )
    assert {(*path, fact) for path, c in all_constraints(schema) for fact in c.spanning_facts} == {
        ("max_rows",),
        ("unique_keys",),
        *(("b", fact) for fact in spanning),
        ("c", "f", "unique"),
        ("c", "f", "min_allowed_fraction"),
    }


def test_sample_refuses_a_kind_that_it_does_not_know_by_name(monkeypatch):
    monkeypatch.setattr(Pattern, "rules", ("value.novel",))
    with pytest.raises(ValueError, match="cannot sample: no sampler meets `pattern` of `a`"):
        sample(Schema([ColumnSchema("a", dtype="string", pattern="x")]), 1)
