import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2, json_format, struct_pb2

from merlin_schema import betterproto
from merlin_schema.dialects import dumps, load, loads
from merlin_schema.v1 import report_pb2, schema_pb2, tfmd_pb2

Field = descriptor_pb2.FieldDescriptorProto

ORDERS = Path(__file__).parents[2] / "examples" / "orders" / "schema.pbtxt"
DIALECTS = {"native": betterproto.Schema, "tfmd": betterproto.TfmdSchema}
PAIRS = [
    (schema_pb2.Schema, betterproto.Schema),
    (tfmd_pb2.Tfmd.Schema, betterproto.TfmdSchema),
    (report_pb2.Report, betterproto.Report),
]
SAMPLES = {
    Field.TYPE_BOOL: True,
    Field.TYPE_BYTES: b"\x00\xff",
    Field.TYPE_DOUBLE: 0.1,
    Field.TYPE_FLOAT: -0.25,
    Field.TYPE_INT32: -(2**31),
    Field.TYPE_INT64: -(2**53) - 1,
    Field.TYPE_STRING: "größe",
    Field.TYPE_UINT32: 2**32 - 1,
    Field.TYPE_UINT64: 2**64 - 1,
}


def filled(message, inside=()):
    """Give every field a value, down to where a message would hold its own kind."""
    if message.DESCRIPTOR.full_name == "google.protobuf.Any":
        message.Pack(json_format.ParseDict({"is_list": True}, struct_pb2.Struct()))
        return message
    inside = (*inside, message.DESCRIPTOR)
    for field in message.DESCRIPTOR.fields:
        slot = getattr(message, field.name)
        if field.message_type is None:
            value = field.enum_type.values[-1].number if field.enum_type else SAMPLES[field.type]
            if hasattr(slot, "append"):
                slot.append(value)
            else:
                setattr(message, field.name, value)
        elif field.message_type.GetOptions().map_entry:
            filled(slot["key"], inside)
        elif field.message_type not in inside:
            filled(slot.add() if hasattr(slot, "add") else slot, inside)
    return message


@pytest.mark.parametrize(("google_class", "dataclass"), PAIRS)
def test_each_side_reads_the_others_bytes(google_class, dataclass):
    original = filled(google_class())
    read = dataclass.parse(original.SerializeToString())
    # Through JSON, so that a field which was merely kept as unknown bytes would be lost.
    rebuilt = dataclass.from_dict(read.to_dict())
    assert google_class.FromString(bytes(read)) == original
    assert google_class.FromString(bytes(rebuilt)) == original


def through_dataclasses(schema, dialect):
    dataclass = DIALECTS[dialect]
    message = dataclass.parse(dumps(schema, "binary", dialect))
    return loads(bytes(dataclass.from_dict(message.to_dict())))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_example_survives_the_dataclasses(dialect):
    schema = load(ORDERS)
    assert through_dataclasses(schema, dialect) == schema


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("name", ["gcp-merlin__criteo.pbtxt", "gcp-vertex__taxi.pbtxt"])
def test_real_schemas_survive_the_dataclasses(corpus, name, dialect):
    schema = load(corpus / "schemas" / name)
    assert through_dataclasses(schema, dialect) == schema


def test_a_written_zero_differs_from_an_absent_bound():
    column = betterproto.Column(name="id", int_range=betterproto.IntRange(min=0))
    message = schema_pb2.Column.FromString(bytes(column))
    assert message.int_range.HasField("min")
    assert not message.int_range.HasField("max")
    back = betterproto.Column.parse(message.SerializeToString())
    assert (back.int_range.min, back.int_range.max) == (0, None)


@pytest.mark.parametrize(
    "situation",
    [
        "import sys; sys.modules['betterproto2'] = None",
        "import importlib.metadata as metadata; metadata.version = lambda name: '99.0.0'",
    ],
    ids=["not installed", "another minor version"],
)
def test_without_the_right_runtime_the_error_says_what_to_install(situation):
    code = f"import merlin_schema; {situation}; import merlin_schema.betterproto"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    working = re.match(r"\d+\.\d+", metadata.version("betterproto2"))[0]
    last_line = run.stderr.splitlines()[-1]
    assert last_line.startswith("ImportError: merlin_schema.betterproto needs")
    assert last_line.endswith(f'pip install "betterproto2=={working}.*"')
