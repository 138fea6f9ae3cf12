"""What a diff promises, held against `==` and against real checks."""

import contextlib
import random

from hypothesis import given, settings
from hypothesis import strategies as st

from merlin_schema import Schema, check, diff, sample
from merlin_schema.strategies import schemas
from tests import strategies as wild
from tests.schema.edges import TABLES, edited, meets, some_schema


def findings(old, new):
    return diff(old, new, breaking=()).warnings


@settings(max_examples=60)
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


def test_a_change_called_safe_fails_no_table_at_the_edges():
    rng, tried = random.Random(0), 0
    for _ in range(60):
        facts, old = some_schema(rng)
        tables = [table for table in TABLES if meets(table, old)]
        for _, new in (edited(rng, facts, rng.randint(1, 2)) for _ in range(15)):
            report = diff(old, new, breaking="data")
            assert bool(report.errors or report.warnings) == (old != new)
            if report.ok and old != new:
                tried += len(tables)
                assert all(check(table, new).ok for table in tables), (old, new)
    assert tried > 300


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
