"""`RecordValidator` against `check`, and the JSON forms of values."""

import base64
import datetime as dt
import json
import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from merlin_schema import ColumnSchema, ForeignKey, Policy, RecordValidator, Rule, Schema, check
from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.batch import Batch
from merlin_schema.model.environments import environments_of
from merlin_schema.records.json_values import decoder, json_values
from merlin_schema.records.validator import _for_a_record, findings_of_each
from tests import strategies
from tests.oracle import NOON, random_case, with_random_rules

ODD = [
    *(None, True, 0, 1, -1, 2**53 + 1, 2**63, 2**64, 10**400, 0.1, 2.0, 1e39, math.nan, math.inf),
    *(b"a", [], [None], [1, 2], [2, 1.5], [1.5, True], [2**60, 0.5], [[1], None], [[1], 2], {}),
    *({"a": 1}, NOON, NOON.replace(tzinfo=dt.UTC), NOON.date(), np.int8(3), np.arange(2), (1, 2)),
]


def column(name, dtype, dims=(None,), **facts):
    return ColumnSchema(name, dtype=dtype, dims=dims, **facts)


def rules(findings):
    return [f"{f.rule}:{f.column}".rstrip(":") for f in findings]


def assert_as_check(validator, schema, record, environment=None):
    """The findings are those of a check of this row alone, but for the unsettled rules."""
    cells = {name: [value] for name, value in record.items()}
    for name in cells.keys() & schema.keys():
        if decode := decoder(schema[name]):
            try:
                cells[name] = decode(cells[name])
            except ValueError:
                return
    report = check(Batch(cells, 1), schema, environment=environment)
    expected = [_for_a_record(finding, {}) for finding in report.errors + report.unchecked]
    found = validator(record)

    def settled(findings):
        waived = set(validator.unsettled)
        return [
            f
            for f in findings
            if waived.isdisjoint([f.rule, f"{f.rule}:{f.column}"])
            and not (f.rule == "constraint.unsupported" and waived)
        ]

    assert settled(found) == settled(expected), (schema, record)
    assert not (found and report.ok), (schema, record)


@pytest.mark.parametrize("cases", [15, pytest.param(150, marks=pytest.mark.slow)])
def test_rows_of_random_tables_get_the_findings_of_a_check(cases):
    rng = random.Random(cases)
    for _ in range(cases):
        table, schema = random_case(rng)
        schema = with_random_rules(rng, table, schema) if rng.random() < 0.5 else schema
        # One column at a time too, as a record that is good throughout takes the shortcut.
        for part in (schema, *(schema.select_by_name(name) for name in "abc")):
            validator = RecordValidator(part)
            for record in table.select(part.column_names).to_pylist()[:3]:
                if rng.random() < 0.3:
                    record[rng.choice("abcd")] = rng.choice(ODD)
                if rng.random() < 0.1:
                    record.pop(rng.choice("abc"), None)
                assert_as_check(validator, part, record)


def cells(of):
    leaves = st.sampled_from(ODD) | strategies._values(of.dtype)
    if of.allowed_values:
        leaves |= st.sampled_from(of.allowed_values)
    if of.fields:
        leaves = st.fixed_dictionaries({}, optional={f.name: cells(f) for f in of.fields})
    for _ in of.shape.list_dims:
        leaves = st.lists(leaves, max_size=2)
    return st.none() | leaves


@pytest.mark.slow
@settings(max_examples=70)
@given(strategies.schemas(), st.data())
def test_any_schema_gives_the_findings_of_a_check(schema, data):
    environment = data.draw(st.sampled_from([None, *sorted(environments_of(schema))]))
    for part in (schema, *(Schema([each]) for each in schema)):
        chosen = environment if environment in environments_of(part) else None
        validator = RecordValidator(part, chosen)
        records = st.fixed_dictionaries({each.name: cells(each) for each in part})
        for record in [{}, *data.draw(st.lists(records, min_size=1, max_size=3))]:
            assert_as_check(validator, part, record, chosen)


POINT = [column("x", "int8", min=0, nullable=False), column("tag", "string", optional=True)]
SHOP = Schema(
    [
        column("id", "int32", min=0, nullable=False, unique=True),
        column("price", "float32", min=0, max=0.1, float32_bounds=True, allow_nan=False),
        column("sku", "string", pattern=r"[a-z]+\d", max_string_length=4),
        column("ts", "timestamp[s, Europe/Paris]", min=dt.datetime(2024, 1, 1, tzinfo=dt.UTC)),
        column("seen", "int64", (None, (1, 3)), order="ascending", allow_null_elements=False),
        column("weights", "float64", (None, None)),
        column("points", "struct", (None, None), fields=POINT),
    ],
    rules=[Rule("few", each_row="len(seen) <= id")],
    equal_lengths=[["seen", "weights"]],
)
GOOD = {
    "id": 7,
    "price": 0,
    "sku": "ab1",
    "ts": "2024-01-01T01:00:00",
    "seen": [1, 2],
    "weights": [1, 0.5],
    "points": [{"x": 1}, {"x": 2}],
}
DEEP = json.loads("[" * 600 + "]" * 600)
EDITS = [
    ({"id": True}, ["custom.few:id", "column.type:id"]),
    ({"id": 2**31}, ["column.type:id"]),
    ({"id": 1}, ["custom.few"]),
    ({"id": None}, ["value.null:id"]),
    ({"price": float(np.float32(0.1))}, []),
    ({"price": 0.10000001}, ["value.max:price"]),
    ({"price": math.nan}, ["value.nan:price"]),
    ({"price": 10**400}, ["column.type:price"]),
    ({"sku": "ab1\n"}, ["value.pattern:sku"]),
    ({"sku": "abcd1"}, ["value.length:sku"]),
    ({"sku": "\ud800"}, ["column.type:sku"]),
    ({"ts": "2024-01-01T00:59:59"}, ["value.min:ts"]),
    ({"ts": "2024-01-01T00:00:00Z"}, []),
    ({"ts": "2024-01-01T00:00:00.5Z"}, ["column.type:ts"]),
    ({"ts": "2024-10-27T02:30:00"}, ["column.type:ts"]),
    ({"ts": 1704067200}, ["column.type:ts"]),
    ({"sku": [NOON, math.nan]}, ["column.type:sku"]),
    (dict.fromkeys(["sku", "ts"], DEEP), ["column.type:sku", "column.type:ts"]),
    ({"seen": [2, 1]}, ["list.order:seen"]),
    ({"seen": [1, None]}, ["list.null_element:seen"]),
    ({"seen": [1]}, ["list.equal_length"]),
    ({"points": [{"x": -1}]}, ["value.min:points.x"]),
    ({"points": [{"x": 1}, {}]}, ["value.null:points.x"]),
    ({"other": object(), "\ud800": 1, 3: 4, "a__values": 1, "a__offsets": 1}, []),
]


@pytest.mark.parametrize(("edit", "expected"), EDITS)
def test_each_fault_of_a_record_is_found(edit, expected):
    assert sorted(rules(RecordValidator(SHOP)(GOOD | edit))) == sorted(expected)


def test_a_good_record_needs_no_check(monkeypatch):
    validator = RecordValidator(SHOP)
    monkeypatch.setattr(validator, "_check", None)
    assert validator(GOOD) == validator(GOOD | {"price": None, "sku": None, "more": 1}) == ()


def test_threads_and_pickled_copies_give_the_same_findings():
    records = [GOOD | edit for edit, _ in EDITS] * 3
    validator = pickle.loads(pickle.dumps(RecordValidator(SHOP)))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(validator, records)) == list(map(RecordValidator(SHOP), records))


def test_many_records_at_once_get_the_findings_of_each():
    records = [GOOD, *(GOOD | edit for edit, _ in EDITS), GOOD | {"id": 9}]
    validator = RecordValidator(SHOP)
    for some in (records, records[:1] * 3):
        assert list(findings_of_each(validator, some)) == list(map(validator, some))


def test_missing_and_extra_keys_follow_the_schema_and_the_environment():
    label = column("label", "bool", not_in_environments=["serving"])
    schema = Schema([column("price", "float64"), label], allow_undeclared=False)
    assert rules(RecordValidator(schema)({"price": 1})) == ["column.missing:label"]
    missing, extra = RecordValidator(schema, "serving")({"prize": 1})
    assert rules([missing, extra]) == ["column.missing:price", "column.undeclared:prize"]
    assert "`prize`" in missing.help
    with pytest.raises(ValueError, match="no environment 'test'"):
        RecordValidator(schema, "test")
    with pytest.raises(TypeError, match="not a list"):
        RecordValidator(schema)([{"price": 1}])


def test_rules_that_one_row_cannot_settle_are_listed_and_fail_no_record():
    schema = Schema(
        [
            column("a", "int64", min=0, max=9, unique=True, min_non_null_fraction=0.9),
            column("b", "int64", (None, None), unique=True, min=0, max=9),
        ],
        min_rows=5,
        foreign_keys=[ForeignKey("a", "other", "a")],
        rules=[Rule("many", table="count(a) > 3")],
        policies=[
            Policy("value.min", column="a", max_failing_fraction=0.1),
            Policy("value.max", column="a", severity="warning"),
        ],
    )
    validator = RecordValidator(schema)
    assert validator.unsettled == (
        *("table.rows", "table.reference", "custom.many"),
        *("value.null:a", "value.unique:a", "value.unique:b", "value.min:a"),
    )
    assert [validator({"a": a, "b": [1, 2]}) for a in (None, -1, 10)] == [()] * 3
    assert rules(validator({"a": 1, "b": [-1, -1]})) == ["value.min:b", "value.unique:b"]


def test_a_rule_that_cannot_run_never_counts_as_passed():
    schema = Schema([column("a", "int64")], rules=[Rule("typo", each_row="b > 0")])
    assert rules(RecordValidator(schema)({"a": 1})) == ["custom.typo"]


def test_now_is_the_time_of_each_call():
    rule = Rule("past", each_row="ts <= now()")
    validator = RecordValidator(Schema([column("ts", "timestamp[us, UTC]")], rules=[rule]))
    assert rules(validator({"ts": "2999-01-01T00:00:00Z"})) == ["custom.past"]
    assert validator({"ts": dt.datetime.now(dt.UTC).isoformat()}) == ()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"ts": "yesterday"}, "`ts`: 'yesterday' is not a timestamp[s, Europe/Paris] in ISO 8601"),
        ({"ts": "2024-03-31T02:30:00"}, "`ts`: the clocks of Europe/Paris skip or repeat '2024"),
        ({"ts": NOON.replace(microsecond=5)}, "`ts`: '2024-03-01 12:00:00.000005' has more places"),
        ({"sku": "\ud800"}, "`sku` holds text that is not valid Unicode, but is declared as"),
        ({"price": "7"}, "`price` holds string, but is declared as float32"),
        ({"price": 10**20}, "`price` is above its maximum"),
    ],
)
def test_findings_speak_of_a_record_and_name_the_cause(edit, message):
    (finding,) = RecordValidator(SHOP)(GOOD | edit)
    assert finding.message.startswith(message)
    assert not any(word in finding.message + finding.help for word in ("1 row", "cast", "not run"))


def test_a_float_is_judged_as_it_was_sent_unless_the_bounds_are_float32():
    stored = float(np.float32(0.1))
    for float32_bounds, expected in ((False, ["value.max:x"]), (True, [])):
        x = column("x", "float32", max=0.1, float32_bounds=float32_bounds)
        validator = RecordValidator(Schema([x]))
        assert (validator({"x": 0.1}), rules(validator({"x": stored}))) == ((), expected)


@pytest.mark.parametrize(
    ("dtype", "text", "value"),
    [
        ("date", "2024-03-01", dt.date(2024, 3, 1)),
        ("time[ms]", "12:00:00.250", dt.time(12, 0, 0, 250_000)),
        ("timestamp[us]", "2024-03-01T12:00:00", NOON),
        ("timestamp[ns, +05:30]", "1970-01-01T00:00:01.000000005Z", 10**9 + 5),
        ("duration[ms]", "-PT90.5S", dt.timedelta(seconds=-90.5)),
        ("duration[ns]", "-PT1.000000001S", -(10**9) - 1),
        ("decimal(38, 2)", "1" * 36 + ".50", Decimal("1" * 36 + ".5")),
        ("binary", base64.b64encode(b"\xff\0").decode(), b"\xff\0"),
    ],
)
def test_values_that_json_lacks_go_there_and_back(dtype, text, value):
    declared = column("a", dtype, (None, None))
    array = pa.array([[value, None], None], pa.list_(declared.dtype.to_arrow))
    assert json.dumps(json_values(from_arrow(array))) == json.dumps([[text, None], None])
    assert pa.array(decoder(declared)([[text, None], None])).cast(array.type) == array
    assert RecordValidator(Schema([declared]))({"a": [text]}) == ()
