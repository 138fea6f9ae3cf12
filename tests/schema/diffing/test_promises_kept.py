"""What a diff promises, held against `==` and against real checks."""

import contextlib
import random
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from merlin_schema import ColumnSchema, Schema, check, diff, sample
from merlin_schema.strategies import schemas
from tests import strategies as wild
from tests.schema.edges import CHOICES, TABLES, edited, meets, some_schema


def findings(old, new):
    return diff(old, new, breaking=()).warnings


@settings(max_examples=30)
@given(wild.schemas(), wild.columns(), st.data())
def test_the_report_is_empty_exactly_for_equal_schemas(old, donor, data):
    assert not findings(old, old.copy()[old.column_names[::-1]].with_facts(**old.stated_facts()))
    new = old.copy()
    if old and (facts := donor.stated_facts()):
        column = old[data.draw(st.sampled_from(old.column_names))]
        fact = data.draw(st.sampled_from(sorted(facts)))
        with contextlib.suppress(TypeError, ValueError):
            new[column.name] = column.with_facts(**{fact: facts[fact]})
    for other in (new, old + Schema([donor.with_name("new")]), Schema(list(old))):
        found = findings(old, other)
        assert bool(found) == (old != other)
        assert len({(finding.rule, finding.column) for finding in found}) == len(found)


def rules_that_a_failure_shows(versions, passed):
    """Hold each diff against what every version has `passed`, and return the rules at work."""
    rules = set()
    for (old, before), (new, after) in permutations(zip(versions, passed, strict=True), 2):
        if before - after:
            errors = diff(old, new, breaking="data").errors
            assert errors, (old, new)
            rules |= {finding.rule.removeprefix("change.") for finding in errors}
    return rules


@pytest.mark.parametrize(
    ("plain", "expected"),
    [
        ({"dtype": "int32"}, "type shape range allowed null unique distinct"),
        ({"dtype": "float64"}, "range nan infinity"),
        ({"dtype": "string", "allowed_values": ["a"], "min_allowed_fraction": 0}, "pattern"),
        ({"dtype": "string"}, "string_length parse"),
        ({"dtype": "string", "parses_as": "float32", "min": 0}, "parse range nan infinity"),
        ({"dtype": "time[ns]"}, "type range"),
        ({"dtype": "int64", "dims": (None, None)}, "shape length null"),
    ],
)
def test_no_edit_of_one_fact_that_fails_a_table_is_called_safe(plain, expected):
    plain, rules = {"dims": (None,), **plain}, set()
    tables = [t for t in TABLES if meets(t, Schema([ColumnSchema("a", **plain)]))]
    for fact, values in CHOICES.items():
        versions = []
        for value in values:
            with contextlib.suppress(TypeError, ValueError):
                versions.append(Schema([ColumnSchema("a", **plain | {fact: value})]))
        passed = [{i for i, table in enumerate(tables) if meets(table, v)} for v in versions]
        rules |= rules_that_a_failure_shows(versions, passed)
    assert rules >= set(expected.split())


def test_no_edit_of_a_table_that_fails_a_sample_is_called_safe():
    a, b = (ColumnSchema(name, dtype="bool", dims=(None,), nullable=False) for name in "ab")
    x, y = (ColumnSchema(name, dtype="int8", dims=(None, (0, 3))) for name in "xy")
    plain = Schema([a, b, x, y], default_environments=["TRAIN", "SERVE"])
    versions = [
        plain,
        plain.with_facts(min_rows=5),
        plain.with_facts(max_rows=4),
        plain.with_facts(unique_keys=[["a", "b"]]),
        plain.with_facts(equal_lengths=[["x", "y"]]),
        plain.with_facts(allow_undeclared=False),
        plain[["a", "x", "y"]].with_facts(**plain.stated_facts()),
        plain[["a", "x", "y"]].with_facts(**plain.stated_facts(), allow_undeclared=False),
        plain + Schema([b.with_facts(optional=True)]),
        plain + Schema([b.with_facts(not_in_environments="SERVE")]),
    ]
    samples = [sample(version, 4, environment="SERVE") for version in versions[3:]]
    samples.append(sample(plain, 8))
    passed = [
        {i for i, table in enumerate(samples) if check(table, v, environment="SERVE").ok}
        for v in versions
    ]
    expected = (
        "rows unique equal_lengths undeclared column_added column_removed presence environment"
    )
    assert rules_that_a_failure_shows(versions, passed) == set(expected.split())


def test_a_change_of_several_facts_called_safe_fails_no_table_at_the_edges():
    rng, tried = random.Random(0), 0
    for _ in range(25):
        facts, old = some_schema(rng)
        tables = [table for table in TABLES if meets(table, old)]
        for _, new in (edited(rng, facts, rng.randint(1, 2)) for _ in range(15)):
            report = diff(old, new, breaking="data")
            assert bool(report.errors or report.warnings) == (old != new)
            if report.ok and old != new:
                tried += len(tables)
                assert all(check(table, new).ok for table in tables), (old, new)
    assert tried > 120


@settings(max_examples=25)
@given(schemas(max_columns=3), st.randoms(use_true_random=False, note_method_calls=False))
def test_a_change_called_safe_fails_no_sample(old, rng):
    table, rng = sample(old, 3), random.Random(rng.getrandbits(16))
    for column in list(old) * 8:
        facts = {"dtype": column.dtype, "dims": column.shape, **column.stated_facts()}
        changed = edited(rng, facts, rng.randint(1, 2))[1].first.with_name(column.name)
        new = Schema([changed if c.name == column.name else c for c in old], **old.stated_facts())
        for schema in (new, new.with_facts(unique_keys=[rng.choices(old.column_names, k=2)])):
            assert not diff(old, schema, breaking="data").ok or check(table, schema).ok
