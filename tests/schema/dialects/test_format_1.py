"""Schemas and reports that were stored in format 1 keep their meaning. Never rewrite the files."""

import datetime as dt
import json
from dataclasses import fields
from decimal import Decimal
from pathlib import Path

import pytest
from google.protobuf import json_format

from merlin_schema import (
    Bin,
    ColumnSchema,
    Coverage,
    Distance,
    DriftLimits,
    Example,
    Finding,
    ForeignKey,
    Location,
    Policy,
    Report,
    Rule,
    Schema,
    dumps,
    load,
)
from merlin_schema.v1 import report_pb2

STORED = Path(__file__).parent / "format_1"
SCHEMA = Schema(
    [
        ColumnSchema(
            "item_ids",
            ["categorical", "item_id", "mine"],
            {"embedding_sizes": {"cardinality": 50, "dimension": 16}, "odd": [0.5, None, 10**30]},
            "uint16",
            dims=(None, (1, 20)),
            description="What was seen.",
            min=0,
            max=49,
            domain_name="item",
            allow_null_elements=False,
            min_distinct=1,
            max_distinct=50,
            drift=DriftLimits(l_infinity=0.1, null_fraction=0.2),
        ),
        ColumnSchema(
            "scores",
            dtype="float32",
            dims=(None, None),
            min=-0.5,
            max=0.1,
            float32_bounds=True,
            allow_nan=False,
            allow_infinity=False,
            skew=DriftLimits(jensen_shannon=0.3, histogram="shared"),
        ),
        ColumnSchema("grid", dtype="float64", dims=(8, 2, 3), open_width=True, allow_flat=True),
        ColumnSchema(
            "id", dtype="uint64", dims=(None,), max=2**64 - 1, unique=True, nullable=False
        ),
        ColumnSchema(
            "code",
            dtype="string",
            dims=(None,),
            allowed_values=["a", "é"],
            min_allowed_fraction=0.9,
            pattern="[a-zé]",
            min_string_length=1,
            max_string_length=2,
            min_non_null_fraction=0.5,
            min_non_null_count=3,
        ),
        ColumnSchema("price", dtype="decimal(8, 2)", dims=(None,), min=Decimal("0.01")),
        ColumnSchema(
            "at",
            dtype="timestamp[us, UTC]",
            dims=(None,),
            min=dt.datetime(2024, 3, 1, tzinfo=dt.UTC),
            in_environments=["SERVING"],
        ),
        ColumnSchema("day", dtype="date", allowed_values=[dt.date(2024, 2, 29)], optional=True),
        ColumnSchema("clock", dtype="time[ms]", max=dt.time(12), deprecated=True),
        ColumnSchema("wait", dtype="duration[s]", max=dt.timedelta(seconds=90)),
        ColumnSchema("label", dtype="bool", allowed_values=[True], not_in_environments=["SERVING"]),
        ColumnSchema(
            "place",
            dtype="struct",
            dims=(None,),
            fields=[ColumnSchema("key", dtype="binary", dims=(None,), allowed_values=[b"\xff"])],
        ),
        ColumnSchema("anything"),
    ],
    name="orders",
    version="3",
    description="Every fact.",
    min_rows=0,
    max_rows=10**10,
    min_row_ratio=0.9,
    max_row_ratio=2.0,
    allow_undeclared=False,
    unique_keys=[["id", "code"]],
    equal_lengths=[["item_ids", "scores"]],
    default_environments=["TRAINING", "SERVING"],
)
PARSED = Schema(
    [
        ColumnSchema("zone", dtype="string", dims=(None,), parses_as="int64", min=0, max=9),
        ColumnSchema("fare", dtype="binary", dims=(None,), parses_as="float32", allow_nan=False),
    ]
)
RULED = Schema(
    [ColumnSchema("at", dtype="int64", dims=(None, None), order="ascending"), "n", "day"],
    owner="growth",
    properties={"tier": 1, "pager": ["a", 0.5]},
    rules=[
        Rule("counted", each_row="len(at) = n", where="n > 0", description="café"),
        Rule("busy", table="sum(n) > 9", group_by="day", min_group_rows=2),
    ],
    foreign_keys=[ForeignKey(["n", "day"], "days", ["count", "id"])],
    policies=[
        Policy("list.order", column="at", max_failing_fraction=0.001, max_failing_rows=10),
        Policy("custom.busy", severity="warning"),
    ],
)
FINDING = Finding(
    "value.max",
    "item_ids",
    "too large",
    "raise it",
    rows=2,
    examples=(Example("a.csv", 0, "50", 2),),
    location=Location("schema.pbtxt", 12, 3),
    breaks=("model",),
)
REPORT = Report(
    2**53 + 1,
    *[(FINDING,)] * 4,
    coverage=Coverage(1, 2, 3),
    distances=(Distance("drift.l_infinity", "code", 0.25, 0.1, (Bin("a", 0.5, 0.75),)),),
)


@pytest.mark.parametrize("dialect", ["native", "tfmd"])
@pytest.mark.parametrize("suffix", ["pbtxt", "json", "pb"])
def test_a_stored_schema_opens_whole(dialect, suffix):
    schema = load(STORED / f"{dialect}.{suffix}")
    assert (schema, schema.column_names) == (SCHEMA, SCHEMA.column_names)
    assert schema.origin.dialect == dialect


@pytest.mark.parametrize("dialect", ["native", "tfmd"])
def test_stored_strings_that_spell_numbers_open_whole(dialect):
    assert load(STORED / f"parses_as.{dialect}.pbtxt") == PARSED


@pytest.mark.parametrize("dialect", ["native", "tfmd"])
def test_stored_rules_keys_and_policies_open_whole(dialect):
    assert load(STORED / f"rules.{dialect}.pbtxt") == RULED


@pytest.mark.parametrize("dialect", ["native", "tfmd"])
def test_domains_stored_before_parses_as_keep_their_meaning_and_their_bytes(dialect):
    path = STORED / f"domains.{dialect}.pbtxt"
    schema, text = load(path), {"dtype": "string", "open_width": True}
    assert list(schema) == [
        ColumnSchema("own_range", dtype="string", min=0, max=9),
        ColumnSchema("ints", **text),
        ColumnSchema("int_range", **text, min=0, max=9),
        ColumnSchema("floats", **text, allow_nan=False),
        ColumnSchema("shared", **text, max=9, domain_name="d"),
        ColumnSchema("on_float", dtype="float64", open_width=True, max=9),
        ColumnSchema("untyped", max=9),
        ColumnSchema("flag", dtype="float64", open_width=True, allowed_values=[0, 1]),
    ]
    assert dumps(schema, "text") == path.read_bytes()
    other = "native" if dialect == "tfmd" else "tfmd"
    assert dumps(schema, "text", other) == (STORED / f"domains.{other}.pbtxt").read_bytes()


def test_the_stored_schemas_state_every_fact():
    stated = {fact for column in SCHEMA + PARSED + RULED for fact in column.stated_facts()}
    kept_apart = {"name", "tags", "dtype", "shape", "free_properties", "tfmd_fields", "origin"}
    later = {"unevaluated"}  # Stored in foreign/format_1.
    assert {field.name for field in fields(ColumnSchema)} - stated - kept_apart == later


def holds(now, stored):
    """Whether all that was stored is still there. New keys may have joined it."""
    if isinstance(stored, dict):
        return all(key in now and holds(now[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(now) == len(stored) and all(map(holds, now, stored))
    return (type(now), now) == (type(stored), stored)


def test_a_report_keeps_its_json():
    text = (STORED / "report.json").read_text(encoding="utf-8")
    assert holds(json.loads(REPORT.to_json()), json.loads(text))
    assert json_format.Parse(text, report_pb2.Report()) == REPORT.to_proto()
