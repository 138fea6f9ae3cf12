"""`validate_schemas` and `diff` give one answer to "does this rule follow from that schema?"."""

import random

import pytest

from merlin_schema import ColumnSchema, Schema, ValidationError, check, diff, lint, validate_schemas
from merlin_schema.constraints import constraints_of
from tests.schema.edges import TABLES, edited, meets, some_schema

# The two ask different questions of a dtype, and of whether a column must be there.
NOT_CONSTRAINTS = {"dtype", "open_width", "fields", "optional", "deprecated"}


def unmet(promise, need):
    try:
        report = validate_schemas(promise, need, Schema())
    except ValidationError as error:
        report = error.report
    return [f.rule for f in report.errors + report.warnings if f.rule != "column.type"]


def breaking(old, new):
    return [finding.rule for finding in diff(old, new, breaking="data").errors]


def test_float32_bounds_do_not_meet_the_same_exact_bounds():
    need = Schema([ColumnSchema("a", dtype="float64", max=1.0)])
    promise = Schema([need.first.with_facts(float32_bounds=True)])
    between = {"a": [1.00000001]}
    assert check(between, promise).ok
    assert not check(between, need).ok
    assert unmet(promise, need) == ["promise.range"]
    assert breaking(promise, need) == ["change.range"]
    assert unmet(need, promise) == breaking(need, promise) == []


@pytest.mark.parametrize(("allowed", "follows"), [(0.5, True), (0.1, False)])
def test_an_allowed_float_reaches_as_far_as_it_rounds(allowed, follows):
    promise = Schema([ColumnSchema("a", dtype="float32", allowed_values=[allowed])])
    need = Schema([promise.first.with_facts(max=allowed)])
    assert (not unmet(promise, need)) == (not breaking(promise, need)) == follows


def column_pairs(rng, count):
    while count:
        facts, old = some_schema(rng)
        if old.first.deprecated:
            continue
        for changed, new in (edited(rng, facts, rng.randint(1, 3)) for _ in range(8)):
            same = all(changed.get(fact) == facts.get(fact) for fact in NOT_CONSTRAINTS)
            if count and same and lint(new).ok:
                count -= 1
                yield old, new


def test_random_columns_get_one_answer():
    answers = []
    for old, new in column_pairs(random.Random(0), 2000):
        answers.append(bool(unmet(old, new)))
        assert answers[-1] == bool(breaking(old, new)), (old, new)
    assert 300 < sum(answers) < 1700


def test_random_tables_get_one_answer():
    rng, answers = random.Random(0), []
    kinds = [("int8", (None,)), ("int8", (None, None)), ("struct", (None,)), (None, (None,))]
    for _ in range(1000):
        typed = zip("abc", rng.choices([*kinds, ("int8", None)], k=3), strict=True)
        columns = [
            ColumnSchema(name, dtype=dtype, dims=dims, unique=rng.random() < 0.3)
            for name, (dtype, dims) in typed
        ]
        choices = {
            "min_rows": [None, 0, 2],
            "max_rows": [None, 2, 9],
            "unique_keys": [[rng.sample("abc", size)] for size in (1, 2, 2, 3)],
            "equal_lengths": [[rng.sample("abc", size)] for size in (2, 2, 3)],
        }
        old = Schema(columns, **{fact: rng.choice(values) for fact, values in choices.items()})
        fact = rng.choice(list(choices))
        new = old.with_facts(**{fact: rng.choice(choices[fact])})
        answers.append(bool(unmet(old, new)))
        assert answers[-1] == bool(breaking(old, new)), (old, new)
    assert 150 < sum(answers) < 850


@pytest.mark.slow
def test_a_constraint_that_follows_fails_no_table_at_the_edges():
    tried = 0
    for old, new in column_pairs(random.Random(1), 120):
        implied = {
            r for c in constraints_of(new.first) if c.follows_from(old.first) for r in c.rules
        }
        for table in (table for table in TABLES if implied and meets(table, old)):
            tried += 1
            errors = check(table, new).errors
            # Strings that spell no number fail a new range under this rule.
            failed = {f.rule for f in errors if f.column == "a"} - {"value.parse"}
            assert implied.isdisjoint(failed), (old, new, table)
    assert tried > 100
