"""What a diff promises, held against `==` and against real checks."""

import contextlib
import random
from itertools import permutations, product

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Policy, Rule, Schema, check, diff, sample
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
        # A table has many rules, foreign keys and policies, and each gets a finding of its own.
        several = ("change.rule", "change.foreign_key", "change.policy")
        assert len({(f.rule, f.column, f.rule in several and f.message) for f in found}) == len(
            found
        )


def rules_that_a_failure_shows(versions, passed):
    """Hold each diff against what every version has `passed`, and return the rules at work."""
    rules = set()
    for (old, before), (new, after) in permutations(zip(versions, passed, strict=True), 2):
        if before - after:
            errors = diff(old, new, breaking="data").errors
            assert errors, (old, new)
            rules |= {finding.rule.removeprefix("change.") for finding in errors}
    return rules


@pytest.mark.slow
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


ROW_TESTS = [
    *("a <= b", "b >= a", "a < b", "a >= 0", "a > 0", "a BETWEEN 0 AND b", "a >= 0 AND b > 0.1"),
    *("a IS NOT NULL", "6 // a > -9", "b = b", "b < 9", "b <= 0.1", "a = 0 OR b > 0", "a + 1 > 0"),
]
WHERES = [
    None,
    None,
    None,
    "a > 0",
    "a > 0 AND b > 0",
    "6 // a > 0",
    "a > 9",
    "a <> 0 AND 6 // a > 0",
]
TABLE_TESTS = ["min(a) >= 0", "0 <= MIN(a) AND count(*) > 1", "count(*) > 1", "max(a) >= 0"]
A_FACTS = [{}, {"min": 0}, {"min": 1, "max": 5}, {"nullable": False}, {"dtype": "int64"}]
B_FACTS = [{}, {"max": 0.1}, {"max": 3, "allow_nan": False}, {"dtype": "float32"}]
POLICIES = [[], [], [], [Policy("custom.r", severity="warning")]]
POLICIES += [[Policy(rule, max_failing_rows=1)] for rule in ("custom.r", "value.min")]


@pytest.mark.slow
def test_no_change_of_rules_that_fails_a_table_is_called_safe():
    rng = random.Random(0)

    def rule(name):
        if rng.random() < 0.75:
            return Rule(name, each_row=rng.choice(ROW_TESTS), where=rng.choice(WHERES))
        groups = rng.choice([{}, {"group_by": "b"}, {"group_by": "b", "min_group_rows": 2}])
        return Rule(name, table=rng.choice(TABLE_TESTS), where=rng.choice(WHERES[:4]), **groups)

    def schema(a, b, r, s, policies):
        a = ColumnSchema("a", dims=(None,), **{"dtype": "int32"} | a)
        b = ColumnSchema("b", dims=(None,), **{"dtype": "float64"} | b)
        return Schema([a, b], rules=filter(None, (r, s)), policies=policies)

    def parts():
        other = rng.choice([None, rule("s")])
        return [rng.choice(A_FACTS), rng.choice(B_FACTS), rule("r"), other, rng.choice(POLICIES)]

    types = pa.schema({"a": pa.int32(), "b": pa.float64()})
    cells = product([-1, 0, 1, 5, None], [0.0, 0.1, 2.0, float("nan"), None])
    rows = [{"a": a, "b": b} for a, b in cells]
    tables = [pa.Table.from_pylist([row] * n, types) for row in rows for n in (1, 2)]
    tried = 0
    for _ in range(120):
        before, others, at = parts(), parts(), rng.choice([0, 1, 2, 2, 2, 3, 3])
        old, new = schema(*before), schema(*before[:at], others[at], *before[at + 1 :])
        if old != new and diff(old, new, breaking="data").ok:
            for table in rng.sample(tables, 8):
                if check(table, old).ok:
                    tried += 1
                    assert check(table, new).ok, (old, new, table)
    assert tried > 60


@pytest.mark.slow
@pytest.mark.parametrize("text", ["a,b\n1,1\nabc,1000\n", "b\n1\n"])
def test_no_change_of_rules_that_fails_a_tolerated_text_file_is_called_safe(tmp_path, text):
    (path := tmp_path / "data.csv").write_text(text)
    columns = [ColumnSchema(name, dtype="int64", dims=(None,), min=1) for name in "ab"]
    policies = [
        Policy("value.parse", max_failing_rows=1),
        Policy("column.missing", severity="warning"),
    ]
    rules = [[Rule("r", table=test)] for test in ("sum(b) < 10 AND min(a) > 0", "sum(b) < 10")]
    rules += [[Rule("r", each_row=test)] for test in ("a > 0", "b > 0", "a > 0 AND b < 9", "b < 9")]
    for chosen in (policies[:1], policies[1:]):
        schemas = [Schema(columns, rules=some, policies=chosen) for some in [[], *rules]]
        verdicts = [(schema, Dataset(path).check(schema).ok) for schema in schemas]
        for (old, passed), (new, passes) in product(verdicts, verdicts):
            assert passes or not (passed and diff(old, new, breaking="data").ok), (old, new)
