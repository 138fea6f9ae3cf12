"""What `check` does beyond the contract, whose cases are in the conformance kit."""

import datetime as dt
import json
import pickle
from decimal import Decimal

import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, Schema, ValidationError, check, validate


def faults(values, strict=False, **facts):
    """Return each error's rule with the rows and values that it shows."""
    report = check({"x": values}, Schema([ColumnSchema("x", **facts)]), strict_dtypes=strict)
    assert not report.unchecked
    return {f.rule: [(e.row, e.value) for e in f.examples] for f in report.errors}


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


@pytest.mark.parametrize(
    ("values", "facts", "shown"),
    [
        (pa.array([0.1], "float32"), {"max": 0.1}, "0.1"),
        ([1.0000000596046450], {"max": 1, "float32_bounds": True}, "1.000000059604645"),
        (
            [dt.datetime(2024, 2, 29, 14, tzinfo=dt.UTC)],
            {"dtype": "timestamp[us, Asia/Tokyo]", "min": "2024-03-01"},
            "2024-02-29T14:00:00Z",
        ),
        ([dt.time(8)], {"dtype": "time", "min": "09:00:00"}, "08:00:00"),
        (pa.array([91], "duration[s]"), {"dtype": "duration", "max": "PT90S"}, "91 s"),
        (["9007199254740993"], {"dtype": "string", "max": 2**53}, "9007199254740993"),
        (["x"], {"dtype": "string", "min": 8}, "x"),
        ([[1] * 5], {"dims": (None, 2, 3), "allow_flat": True}, "length 5"),
        (pa.nulls(1), {"dtype": "int8", "nullable": False}, "null"),
    ],
)
def test_an_example_shows_its_value(values, facts, shown):
    assert list(faults(values, **facts).values()) == [[(0, shown)]]


def test_a_type_that_the_model_lacks_meets_no_dtype():
    assert set(faults(pa.array([None], pa.month_day_nano_interval()), dtype="int64")) == {
        "column.type"
    }


def test_near_names_of_columns_and_environments_are_suggested():
    schema = Schema(["user_id", "label"], default_environments=["TRAINING", "SERVING"])
    report = check({"userId": [1]}, schema)
    assert [finding.column for finding in report.errors] == ["user_id", "label"]
    assert "`userId`" in report.errors[0].help
    with pytest.raises(ValueError, match=r"no environment 'serving'.*'SERVING'"):
        check({"userId": [1]}, schema, environment="serving")


def test_order_is_unchecked_on_data_without_lists():
    schema = Schema([ColumnSchema("ts", dtype="int64", order="ascending")])
    (finding,) = check({"ts": [2, 1]}, schema).unchecked
    assert finding.message.startswith("`order` of `ts` was not checked")
