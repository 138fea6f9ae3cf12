"""Requests: records of JSON values, times as text, and one row with several candidates."""

import datetime as dt
import json
import math
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Rule, Schema, ValidationError

NOON = dt.datetime(2024, 1, 1, 12)
LOG = pa.table(
    {
        "user": [1, 1, 2],
        "item": [10, 10, 11],
        "price": [1.0, 3.0, 7.0],
        "ts": [NOON] * 3,
        "seen": [[10], [], [10, 11]],
    }
)
ITEMS = pa.table({"item": [10, 11], "genres": [["a", "b"], ["a"]]})
REQUEST = {"user": 1, "item": 10, "price": 1, "ts": "2024-01-01T12:00:00", "seen": [11]}


def fitted(node, **facts):
    schema = Schema.from_arrow(LOG.schema).with_facts(**facts)
    schema["price"] = schema["price"].with_facts(min=0)
    return Workflow(node).fit(Dataset(LOG, schema=schema))


@pytest.fixture(scope="module")
def shop():
    item, price = ["item"] >> ops.Categorify(), ["price"] >> ops.LogOp()
    rule = Rule("own", each_row="item <> user")
    return fitted(item + price + ["user", "ts", "seen"], rules=[rule])


def test_records_go_in_and_come_out_as_json(shop):
    sent = json.dumps([REQUEST, REQUEST | {"item": 99, "price": None, "seen": None}])
    for workflow in (shop, pickle.loads(pickle.dumps(shop))):
        assert workflow.transform_records(json.loads(sent), validate=True) == [
            REQUEST | {"item": 3, "price": pytest.approx(math.log(2))},
            REQUEST | {"item": 2, "price": None, "seen": None},
        ]
    assert shop.transform_records([]) == []


def test_every_type_comes_out_as_strict_json_and_goes_in_again():
    table = pa.table(
        {
            "f": [[math.nan, -math.inf, 0.5]],
            "d": [Decimal("12.50")],
            "b": [b"\xff"],
            "s": [{"at": NOON.replace(tzinfo=dt.UTC), "ok": True}],
            "n": pa.array([2**64 - 1], pa.uint64()),
        }
    )
    workflow = Workflow(table.column_names).fit(table)
    expected = {"f": [None, None, 0.5], "d": "12.50", "b": "/w==", "n": 2**64 - 1}
    expected["s"] = {"at": "2024-01-01T12:00:00Z", "ok": True}
    text = json.dumps(workflow.transform_records(table.to_pylist()), allow_nan=False)
    assert json.loads(text) == [expected]
    assert workflow.transform_records([expected, expected | {"d": 12.5}], True) == [expected] * 2


def test_an_unknown_item_changes_no_key_or_type():
    joined = ["item"] >> ops.JoinExternal(ITEMS, on="item")
    workflow = fitted(joined["genres"] >> ops.Categorify())
    records = [{"item": 10}, {"item": 99}]
    assert workflow.transform_records(records) == [{"genres": [3, 4]}, {"genres": None}]
    known, unknown = (workflow.transform(pa.Table.from_pylist([each])) for each in records)
    assert known.schema == unknown.schema
    (arrays,) = Dataset(unknown, schema=workflow.output_schema).batches(1, fill=0)
    assert {k: v.tolist() for k, v in arrays.items()} == {
        "genres__values": [],
        "genres__offsets": [0, 0],
    }


def test_transform_parses_times_too(shop):
    assert shop.transform(REQUEST)["ts"] == NOON
    for texts in (["2024-01-01T12:00:00Z"], np.array(["2024-01-01 12:00"])):
        arrays = {name: [value] for name, value in REQUEST.items()} | {"ts": texts}
        assert shop.transform(arrays)["ts"].tolist() == [NOON]


def test_one_user_with_three_candidates_is_three_rows(shop):
    request = REQUEST | {"item": [10, 11, 99], "seen": [5, 6]}
    rows = shop.transform_records([request, REQUEST | {"item": []}, REQUEST], validate=True)
    assert [(row["user"], row["item"], row["seen"]) for row in rows] == [
        *((1, code, [5, 6]) for code in (3, 4, 2)),
        (1, 3, [11]),
    ]
    arrays = shop.transform(request | {"item": np.array([10, 11, 99]), "seen": [[], [5], [6, 7]]})
    assert arrays["user"].tolist() == [1, 1, 1]
    assert (arrays["item"].tolist(), arrays["seen__offsets"].tolist()) == ([3, 4, 2], [0, 0, 1, 3])
    assert shop.transform(REQUEST | {"item": []})["item"].tolist() == []


def test_a_column_that_only_passes_through_a_join_is_not_needed():
    joined = ["item", "ts", "user"] >> ops.JoinExternal(ITEMS, on="item")
    workflow = fitted(joined["user", "genres"], allow_undeclared=False)
    assert workflow.input_schema.column_names == ["user", "item"]
    expected = {"user": 1, "genres": ["a"]}
    assert workflow.transform({"user": 1, "item": 11}) == expected
    assert workflow.transform_records([{"user": 1, "item": 11, "ts": "?"}], True) == [expected]
    with pytest.raises(ValidationError, match="`other` is in the data"):
        workflow.transform_records([{"user": 1, "item": 11, "other": 0}], True)


def test_findings_name_their_record_and_candidate(shop):
    records = [REQUEST, REQUEST | {"price": -5}, REQUEST | {"item": [10, 1], "price": -1}]
    assert shop.transform_records(records)[1]["price"] is None
    with pytest.raises(ValidationError) as raised:
        shop.transform_records(records, validate=True)
    found = raised.value.report.errors
    assert [(f.rule, f.message.partition(":")[0], f.examples[0].row) for f in found] == [
        ("value.min", "record 1", 1),
        ("value.min", "record 2", 2),
        ("custom.own", "record 2, candidate 1", 2),
    ]


def messages(workflow, records):
    with pytest.raises(ValidationError) as raised:
        workflow.transform_records(records, validate=True)
    return [finding.message for finding in raised.value.report.errors]


def test_shared_values_are_validated_without_candidates_and_uneven_ones_are_a_finding(shop):
    (message,) = messages(shop, [REQUEST | {"item": [], "price": -5}])
    assert message.startswith("record 0: `price` is below")
    (message,) = messages(shop, [REQUEST, REQUEST | {"item": [10], "price": [1, 2]}])
    assert message.startswith("record 1: the lists of candidates differ in length")


def test_many_candidates_take_few_checks(shop, monkeypatch):
    validator, checks = shop.graph._plan.request_reader._validator, []
    check = validator._check
    monkeypatch.setattr(validator, "_check", lambda *args: checks.append(args) or check(*args))
    items = list(range(10, 510))
    assert (
        len(shop.transform_records([REQUEST | {"item": items, "price": np.int8(1)}], True)) == 500
    )
    assert len(messages(shop, [REQUEST | {"item": items, "price": -1}])) == 1
    assert len(checks) == 2
    found = messages(shop, [REQUEST | {"price": [-item for item in items]}])
    assert (len(found), len(checks)) == (10, 12)
    assert found[-1].endswith("validation stopped here")


def test_a_column_without_a_shape_holds_single_values():
    columns = [ColumnSchema(name, dtype="int64") for name in ("user", "item")]
    contract = Schema(columns, rules=[Rule("own", each_row="item <> user")])
    workflow = fitted(["user", "item"] >> ops.Categorify()).fit_schema(contract)
    with pytest.raises(ValueError, match="record 0"):
        workflow.transform_records([{"user": 1, "item": [[10]]}])
    assert workflow.transform_records([{"user": 1, "item": []}]) == []
    rows = workflow.fit_schema(contract).transform_records([{"user": 1, "item": [10, 99]}], True)
    assert rows == [{"user": 3, "item": 3}, {"user": 3, "item": 2}]


def test_a_nan_in_a_record_is_missing_as_in_pandas():
    frame = pd.DataFrame({"x": [1, None], "s": ["a", None], "ts": [NOON, None]})
    frame["floats"] = [[math.nan], math.nan]
    filled = ops.Derive(z="coalesce(x, -1)", late="ts IS NULL", inner="floats[1] IS NULL")
    workflow = Workflow((["x", "s"] >> ops.Categorify()) + (["ts"] >> filled)["z", "late", "inner"])
    expected = workflow.fit_transform(frame).to_dict("records")
    assert workflow.transform_records(frame.to_dict("records"), validate=True) == expected
    candidates = frame.iloc[0].to_dict() | {"x": np.float32([1, "nan"])}
    assert [row["z"] for row in workflow.transform_records([candidates], True)] == [1, -1]
    assert math.isnan(workflow.transform(candidates)["z"][1])


def test_any_integer_is_a_float_in_a_float_column():
    prices = [2**53 + 1, 1.5, 10**20]
    for records in ([{"price": prices}], [{"price": price} for price in prices]):
        rows = fitted(["price"]).transform_records(records, validate=True)
        assert rows == [{"price": float(price)} for price in prices]


def test_records_that_share_a_call_keep_their_exact_values():
    rows = fitted(["item"]).transform_records([{"item": 5.0}, {"item": 2**60 + 1}])
    assert rows == [{"item": 5}, {"item": 2**60 + 1}]
    workflow = Workflow(["ts"]).fit(pa.table({"ts": pa.array([0], pa.timestamp("ns", "UTC"))}))
    rows = workflow.transform_records([{"ts": pd.Timestamp(5)}, {"ts": NOON}], validate=True)
    assert rows == [{"ts": "1970-01-01T00:00:00.000000005Z"}, {"ts": "2024-01-01T12:00:00Z"}]


def test_a_naive_datetime_is_a_clock_reading_like_its_text():
    workflow = Workflow(["ts"]).fit(pa.table({"ts": pa.array([0], pa.timestamp("s", "+01:00"))}))
    expected = [{"ts": "2024-01-01T11:00:00Z"}]
    for ts in (NOON, pd.Timestamp(NOON), NOON.isoformat()):
        assert workflow.transform_records([{"ts": ts}], validate=True) == expected
        assert workflow.transform({"ts": ts})["ts"] == NOON.replace(hour=11, tzinfo=dt.UTC)
    with pytest.raises(ValueError, match=r"more places than timestamp\[s"):
        workflow.transform({"ts": NOON.replace(microsecond=5000)})


@pytest.mark.parametrize("validate", [False, True])
@pytest.mark.parametrize("before", [[], [{"ts": NOON}]])
@pytest.mark.parametrize("hours", [0, 2])
def test_a_column_without_a_zone_refuses_a_datetime_with_one_in_any_call(hours, before, validate):
    workflow = Workflow(["ts"]).fit(pa.table({"ts": [NOON]}))
    record = {"ts": NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=hours)))}
    with pytest.raises(ValueError, match=rf"record {len(before)}: .* has an offset"):
        workflow.transform_records([*before, record], validate=validate)


def test_rows_that_are_filtered_out_are_left_out():
    workflow = Workflow(["user", "price"] >> ops.Filter("price > 2"))
    records = [{"user": user, "price": price} for user, price in enumerate([3, 1, 4])]
    with pytest.raises(RuntimeError, match="no schema"):
        workflow.transform_records(records, validate=True)
    assert workflow.transform_records(records) == records[::2]


@pytest.mark.parametrize(
    ("records", "error", "message"),
    [
        (REQUEST, TypeError, "a list of records, not a dict"),
        ([REQUEST, [1]], TypeError, "record 1 is a list"),
        ([REQUEST, {"user": 1}], ValueError, r"record 1 lacks \['item', 'price', 'seen', 'ts'\]"),
        ([REQUEST | {"item": [1], "price": [1, 2]}], ValueError, "record 0: .*'price' has 2"),
        ([REQUEST | {"ts": "noon"}], ValueError, "'ts': 'noon' is not a timestamp"),
        ([REQUEST | {"ts": "2024-01-01T12:00+02:00"}], ValueError, "has no zone"),
        ([REQUEST, REQUEST | {"ts": 5}], ValueError, "'ts': 5 is not a timestamp"),
        ([REQUEST | {"price": 0.5}, REQUEST | {"price": True}], ValueError, "1: .* is a bool"),
        ([REQUEST | {"item": True}], ValueError, "record 0: column 'item': True is a bool"),
        ([REQUEST, REQUEST | {"seen": [False]}], ValueError, "record 1: .*False is a bool"),
        ([REQUEST, REQUEST | {"user": "a"}], ValueError, "record 1: .*'user'"),
    ],
)
def test_records_that_do_not_fit_are_refused(shop, records, error, message):
    with pytest.raises(error, match=message):
        shop.transform_records(records)
