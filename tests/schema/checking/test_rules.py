import datetime as dt
import json
import math
import pickle
from decimal import Decimal

import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, Schema, ValidationError, check, validate
from merlin_schema.files import loads


def faults(values, strict=False, **facts):
    """Return each error's rule with the rows and values that it shows."""
    report = check({"x": values}, Schema([ColumnSchema("x", **facts)]), strict_dtypes=strict)
    assert not report.unchecked
    return {f.rule: [(e.row, e.value) for e in f.examples] for f in report.errors}


def rules(findings):
    return [(finding.rule, finding.column) for finding in findings]


@pytest.mark.parametrize(
    ("stored", "declared", "loose", "strict"),
    [
        ("int32", "int32", True, True),
        ("int64", "uint8", True, False),
        ("int64", "float32", True, False),
        ("float64", "int64", False, False),
        ("bool", "int64", False, False),
        ("large_string", "string", True, True),
        (pa.string_view(), "string", True, True),
        (pa.dictionary(pa.int8(), pa.string()), "string", True, True),
        (pa.binary(4), "binary", True, True),
        ("binary", "string", False, False),
        ("date64", "date", True, True),
        ("timestamp[ms]", "timestamp[us]", True, False),
        (pa.timestamp("us", "+00:00"), "timestamp[us, UTC]", True, True),
        (pa.timestamp("us", "Asia/Tokyo"), "timestamp[us, UTC]", True, False),
        ("timestamp[us]", "timestamp[us, UTC]", False, False),
        (pa.month_day_nano_interval(), "int64", False, False),
        ("null", "decimal(8, 2)", True, True),
        ("string", "unknown", True, True),
    ],
)
def test_types_match_by_kind_unless_strict(stored, declared, loose, strict):
    values = pa.array([None], stored)
    assert set(faults(values, dtype=declared)) == (set() if loose else {"column.type"})
    assert set(faults(values, True, dtype=declared)) == (set() if strict else {"column.type"})


@pytest.mark.parametrize(
    ("declared", "met_by", "not_by"),
    [
        ("int64", ["int8", "uint64", "bool"], ["float32", "string"]),
        ("float64", ["float16", "float32"], ["bool", "int64"]),
        ("string", ["string", "binary"], ["int64", "bool"]),
    ],
)
def test_any_width_meets_an_open_one_even_when_strict(declared, met_by, not_by):
    for stored in met_by + not_by:
        found = faults(pa.array([None], stored), True, dtype=declared, open_width=True)
        assert bool(found) == (stored in not_by), stored


def test_float32_bounds_round_the_data_and_exact_bounds_do_not():
    assert faults(pa.array([0.1], "float32"), max=0.1) == {"value.max": [(0, "0.1")]}
    assert not faults(pa.array([0.1], "float32"), max=0.1, float32_bounds=True)
    halfway = 1 + 2**-24
    values = [halfway, math.nextafter(halfway, 2)]
    assert faults(values, max=1, float32_bounds=True) == {"value.max": [(1, str(values[1]))]}


def test_a_naive_bound_is_read_in_the_columns_zone():
    instants = [dt.datetime(2024, 2, 29, hour, tzinfo=dt.UTC) for hour in (14, 15)]
    found = faults(instants, dtype="timestamp[us, Asia/Tokyo]", min="2024-03-01")
    assert found == {"value.min": [(0, "2024-02-29T14:00:00Z")]}


def test_times_and_durations_have_ranges():
    assert faults([dt.time(8), dt.time(9)], dtype="time", min="09:00:00") == {
        "value.min": [(0, "08:00:00")]
    }
    waits = pa.array([90, 91], "duration[s]")
    assert faults(waits, dtype="duration", max="PT90S") == {"value.max": [(1, "91 s")]}


def test_a_range_on_strings_reads_them_as_numbers():
    assert faults(["7", "10", "x", None, "9007199254740993"], dtype="string", min=8, max=2**53) == {
        "value.parse": [(2, "x")],
        "value.min": [(0, "7")],
        "value.max": [(4, "9007199254740993")],
    }


def test_a_large_vocabulary_is_held_against_a_small_batch():
    allowed = [f"v{i}" for i in range(1000)]
    assert faults(["v1", None, "w"], allowed_values=allowed) == {"value.allowed": [(2, "w")]}


@pytest.mark.parametrize(
    "layout",
    [pa.list_, pa.large_list, pa.list_view, pa.large_list_view, lambda item: pa.list_(item, 2)],
)
def test_every_list_layout_gives_one_result_even_sliced(layout):
    values = pa.array([[99, 99], [1, 2], None, [3, 70], [None, 4]], layout(pa.int32()))[1:]
    facts = {"dtype": "int32", "dims": (None, 2), "max": 9, "allow_null_elements": False}
    assert faults(values, True, **facts) == {
        "list.null_element": [(3, "null")],
        "value.max": [(2, "70")],
    }


def test_items_under_a_null_list_and_unused_dictionary_entries_are_not_data():
    lists = pa.ListArray.from_arrays([0, 1, 2], [70, 1], mask=pa.array([True, False]))
    assert not faults(lists, max=9)
    coded = pa.DictionaryArray.from_arrays([0, 2], ["a", "z", None])
    assert faults(coded, allowed_values=["a"], nullable=False) == {"value.null": [(1, "null")]}


def test_nesting_must_be_as_declared_unless_flat_is_allowed():
    assert set(faults([[1]], dims=(None,))) == {"column.shape"}
    assert set(faults([70], dims=(None, (1, 5)), max=9)) == {"column.shape", "value.max"}
    assert not faults([1], dims=(None, (1, 5)), allow_flat=True)
    assert set(faults([1], dims=(None, (2, 5)), allow_flat=True)) == {"column.shape"}
    assert faults([[1] * 6, [1] * 5], dims=(None, 2, 3), allow_flat=True) == {
        "list.length": [(1, "length 5")]
    }


def test_arrows_null_type_meets_only_a_nullable_column():
    assert not faults(pa.nulls(1), dtype="int8", dims=(None, 3), min=1, unique=True)
    assert faults(pa.nulls(1), dtype="int8", nullable=False) == {"value.null": [(0, "null")]}


def test_rules_reach_the_fields_of_structs():
    fields = [ColumnSchema("n", max=9, nullable=False), ColumnSchema("gone")]
    schema = Schema([ColumnSchema("s", dtype="struct", is_list=True, fields=fields)])
    report = check({"s": [[{"n": 1, "new": 0}, None], [], [{"n": 70}, {"n": None}]]}, schema)
    assert [(f.rule, f.column, [e.row for e in f.examples]) for f in report.errors] == [
        ("value.null", "s.n", [2]),
        ("value.max", "s.n", [2]),
        ("column.missing", "s.gone", []),
    ]
    assert rules(report.warnings) == [("column.undeclared", "s.new")]


def test_columns_must_be_there_unless_excused():
    schema = Schema(
        [
            ColumnSchema("user_id"),
            ColumnSchema("label", not_in_environments=["SERVING"]),
            ColumnSchema("note", optional=True, min_non_null_count=1),
            ColumnSchema("old", deprecated=True, max=0),
        ],
        default_environments=["TRAINING", "SERVING"],
    )
    data = {"userId": [1], "old": [1]}
    report = check(data, schema)
    assert rules(report.errors) == [("column.missing", "user_id"), ("column.missing", "label")]
    assert "`userId`" in report.errors[0].help
    assert rules(report.warnings) == [("column.undeclared", "userId")]
    closed = check(data, schema.with_facts(allow_undeclared=False), environment="SERVING")
    assert rules(closed.errors) == [("column.missing", "user_id"), ("column.undeclared", "userId")]
    with pytest.raises(ValueError, match=r"no environment 'serving'.*'SERVING'"):
        check(data, schema, environment="serving")


def test_two_columns_of_one_name_are_an_error():
    table = pa.table([[1], [2]], names=["x", "x"])
    assert rules(check(table, Schema(["x"])).errors) == [("column.duplicate", "x")]


@pytest.mark.parametrize(
    ("schema", "column"),
    [
        (Schema([ColumnSchema("x", pattern="a")]), "x"),
        (Schema([ColumnSchema("x", min=dt.date(2024, 1, 1))]), "x"),
        (Schema([ColumnSchema("x", allowed_values=["1"])]), "x"),
        (Schema([ColumnSchema("s", pattern="(")]), "s"),
        (Schema([ColumnSchema("s", allowed_values=[1])]), "s"),
        (Schema(["x"], unique_keys=[["x", "y"]]), ""),
        (Schema(["x", "l"], unique_keys=[["x", "l"]]), ""),
        (Schema(["x", "l"], equal_lengths=[["x", "l"]]), ""),
        ('feature { name: "s" type: BYTES image_domain { max_image_byte_size: 9 } }', "s"),
    ],
)
def test_a_constraint_that_cannot_run_is_unchecked_not_passed(schema, column):
    schema = loads(schema.encode()) if isinstance(schema, str) else schema
    report = check({"x": [1], "s": ["a"], "l": [[1]]}, schema)
    assert rules(report.unchecked) == [("constraint.unsupported", column)]
    assert not report.ok
    assert report.ignoring("constraint.unsupported").ok


def test_a_table_without_rows_gets_a_warning():
    report = check({"x": pa.array([], "int8")}, Schema(["x"]))
    assert (report.ok, report.rows, rules(report.warnings)) == (True, 0, [("table.empty", "")])


def test_validate_raises_the_report():
    schema = Schema([ColumnSchema("price", dtype="decimal(8, 2)", max=0.29)])
    assert validate({"price": [Decimal("0.29")]}, schema).rows == 1
    with pytest.raises(ValueError, match=r"`price` is above its maximum of 0\.29") as raised:
        validate({"price": [Decimal("0.30")]}, schema)
    error = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(error, ValidationError)
    assert json.loads(error.report.to_json())["errors"][0]["examples"][0]["value"] == "0.30"


def test_a_union_has_the_nulls_of_its_members():
    members = [pa.array([1, 2, None]), pa.array(["a", "b", "c"])]
    union = pa.UnionArray.from_sparse(pa.array([0, 1, 0], "int8"), members)
    report = check(pa.table({"x": union}), Schema([ColumnSchema("x", nullable=False)]))
    assert [(finding.rule, finding.rows) for finding in report.errors] == [("value.null", 1)]


def test_items_under_a_null_list_are_dropped_in_any_layout():
    items = pa.array(["a", "b", "c"], pa.string_view())
    lists = pa.ListArray.from_arrays([0, 1, 2, 3], items, mask=pa.array([False, True, False]))
    report = check(pa.table({"x": lists}), Schema([ColumnSchema("x", pattern="a")]))
    assert [example.value for example in report.errors[0].examples] == ["c"]


@pytest.mark.parametrize(
    ("values", "facts"),
    [
        ([1, 1], {"deprecated": True}),
        ([{"a": 1, "b": 1}] * 2, {"dtype": "struct", "fields": [ColumnSchema("a")]}),
    ],
)
def test_a_key_that_cannot_be_compared_is_unchecked(values, facts):
    schema = Schema(["id", ColumnSchema("x", **facts)], unique_keys=[["id", "x"]])
    report = check(pa.table({"id": [1, 1], "x": values}), schema)
    assert [finding.rule for finding in report.unchecked] == ["constraint.unsupported"]


def test_a_wrong_type_says_that_rules_did_not_run_only_if_that_may_be():
    schema = Schema([ColumnSchema("a", dtype="int32", max=1)])
    floats = {f.rule: f.message for f in check(pa.table({"a": [2.5]}), schema).errors}
    assert set(floats) == {"column.type", "value.max"}
    assert "did not run" not in floats["column.type"]
    (strings,) = check(pa.table({"a": ["2"]}), schema).errors
    assert "does not suit string values did not run" in strings.message
