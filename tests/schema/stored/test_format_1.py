"""What version 0.2 added to the stored formats keeps its meaning. Never rewrite the files."""

from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from google.protobuf import json_format, text_format

from merlin_schema import (
    ColumnSchema,
    Coverage,
    Distance,
    DriftLimits,
    Finding,
    Policy,
    Profile,
    Report,
    Rule,
    RunInfo,
    Schema,
    drift,
    load,
    loads,
)
from merlin_schema.v1 import profile_pb2, report_pb2, schema_pb2

STORED = Path(__file__).parent / "format_1"
SCHEMA = Schema(
    [
        ColumnSchema("sku", dtype="string", drift=DriftLimits(unseen=0.01), unevaluated=["is_sku"]),
        ColumnSchema("price", dtype="float64", allowed_values=[0.5], properties={"net": True}),
        ColumnSchema("tax", dtype="decimal(3, 2)", allowed_values=[Decimal("0.19")]),
    ],
    rules=[Rule("paid", each_row="price > 0")],
    policies=[Policy("custom.paid", max_failing_rows=3)],
    unevaluated=["CHECK (is_plausible(price))"],
)
UNINTERPRETED = loads(
    """feature { name: "photo" type: BYTES image_domain { max_image_byte_size: 9 } }
    weighted_feature { name: "w" feature { step: "photo" } }"""
)
REPORT = Report(
    warnings=(Finding("drift.unseen", "sku", "there are new values", segment="shop = 1"),),
    distances=(Distance("drift.unseen", "sku", 0.5, 0.01, segment="shop = 1"),),
    coverage=Coverage(files_from_state=8),
    run=RunInfo(
        time=datetime(2026, 3, 1, tzinfo=UTC),
        data=("today",),
        base=("monday",),
        where="shop < 9",
        snapshot="41",
        schema_file="orders.pbtxt",
        schema_name="orders",
        schema_version="2",
        schema_owner="growth-data",
    ),
)


def skus(prefix):
    return {"sku": [f"{prefix}{number}" for number in range(1500)] * 4}


@pytest.mark.parametrize("dialect", ["native", "tfmd"])
def test_a_stored_schema_opens_whole(dialect):
    assert load(STORED / f"{dialect}.pbtxt") == SCHEMA


def test_stored_fields_of_tensorflow_metadata_open_whole():
    assert load(STORED / "uninterpreted.native.pbtxt") == UNINTERPRETED


def test_stored_arrow_metadata_opens_whole():
    with pa.ipc.open_file(STORED / "schema.arrow") as file:
        assert Schema.from_arrow(file.schema) == SCHEMA


def test_a_stored_report_has_todays_fields():
    stored = json_format.Parse((STORED / "report.json").read_bytes(), report_pb2.Report())
    assert stored == REPORT.to_proto()


@pytest.mark.parametrize(("prefix", "unseen"), [("sku", 0), ("SKU", 1)])
def test_a_stored_profile_knows_which_values_it_saw(prefix, unseen):
    distances = drift(Profile.load(STORED / "profile.pb"), skus(prefix)).distances
    assert [d.value for d in distances if d.rule == "drift.unseen"] == [pytest.approx(unseen)]


def fields_set_in(message):
    for field, value in message.ListFields():
        yield field.full_name
        if field.message_type and field.message_type.file is message.DESCRIPTOR.file:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from fields_set_in(inner)


def fields_of(messages):
    for message in messages:
        yield from (field.full_name for field in message.fields)
        yield from fields_of(message.nested_types)


@pytest.mark.parametrize(
    ("kind", "parse", "patterns"),
    [
        (schema_pb2.Schema, text_format.Parse, ["*native.pbtxt"]),
        (report_pb2.Report, json_format.Parse, ["report.json"]),
        (profile_pb2.Profile, None, ["profile.pb", "every_type.pb", "many_values.pb", "nested.pb"]),
    ],
)
def test_every_field_is_in_a_stored_file(kind, parse, patterns):
    paths = [p for name in patterns for p in STORED.parents[1].glob(f"*/format_*/{name}")]
    contents = map(Path.read_bytes, paths)
    messages = [parse(data, kind()) if parse else kind.FromString(data) for data in contents]
    stored = {name for message in messages for name in fields_set_in(message)}
    assert set(fields_of(kind.DESCRIPTOR.file.message_types_by_name.values())) - stored == set()
