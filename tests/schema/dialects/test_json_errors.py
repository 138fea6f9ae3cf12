import json
from importlib import resources
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2, json_format
from jsonschema import Draft202012Validator

from merlin_schema.dialects import dumps, load
from merlin_schema.dialects.json_errors import structural_errors
from merlin_schema.v1 import schema_pb2

Field = descriptor_pb2.FieldDescriptorProto
JSON_SCHEMA = json.loads((resources.files("merlin_schema.v1") / "schema.schema.json").read_bytes())

VALUES = [
    *(None, True, 0, -1, 3.0, 0.5, 2**31, 2**32, 2**63 - 1, 2**63, -(2**63) - 1, 2**64, 1e39),
    *(float("nan"), float("inf"), "NaN", "Infinity", "-Infinity", "nan"),
    *("", "7", "-7", "0.5", "1 2", "QUJD", "QUI=", "Q", "INT", {}, {"no_such_field": 1}, [], [[]]),
]


def fields_of_each_kind():
    """Yield a field of each type and label in the format, with a way to put it in a document."""
    seen, kinds = set(), set()
    queue = [(schema_pb2.Schema.DESCRIPTOR, lambda inner: inner)]
    for message, place in queue:
        declared = descriptor_pb2.DescriptorProto()
        message.CopyToProto(declared)
        for field, proto in zip(message.fields, declared.field, strict=True):
            held = field.message_type
            is_map = bool(held and held.GetOptions().map_entry)
            label = "map" if is_map else Field.Label.Name(proto.label)

            def wrap(value, place=place, name=field.name, label=label):
                forms = {"map": {"key": value}, "LABEL_REPEATED": [value]}
                return place({name: forms.get(label, value)})

            held = held.fields_by_name["value"].message_type if is_map else held
            if held and held.file.package == "google.protobuf":
                continue  # What an Any may hold depends on the reader.
            if held and held not in seen:
                seen.add(held)
                queue.append((held, wrap))
            if (field.type, label) not in kinds:
                kinds.add((field.type, label))
                yield pytest.param(field, place, wrap, id=field.full_name)


def parses(document):
    try:
        json_format.Parse(json.dumps(document), schema_pb2.Schema())
    except json_format.ParseError:
        return False
    return True


def is_a_quirk(field, value):
    """Whether Python's parser takes a value that protobuf's JSON mapping does not allow."""
    match field.type:
        case Field.TYPE_MESSAGE:
            return value in ("", [])
        case Field.TYPE_FLOAT | Field.TYPE_DOUBLE:
            return value is True
        case Field.TYPE_ENUM:
            return value in (True, 2**32) or isinstance(value, float)  # 2**32 wraps round to 0.
        case Field.TYPE_BYTES:
            return value in ("-Infinity", "0.5", "1 2")  # It skips what is not base64.
    return False


@pytest.mark.parametrize(("field", "place", "wrap"), list(fields_of_each_kind()))
def test_it_accepts_what_protobufs_parser_accepts(field, place, wrap):
    documents = [place({field.name: value}) for value in (None, 1, [1], [None], {"key": None})]
    for value in VALUES:
        if not is_a_quirk(field, value):
            documents.append(wrap(value))
    disagreements = [d for d in documents if parses(d) != (structural_errors(d) == [])]
    assert disagreements == []


def test_it_is_a_valid_json_schema():
    Draft202012Validator.check_schema(JSON_SCHEMA)


def test_editors_can_explain_every_native_field():
    messages = schema_pb2.DESCRIPTOR.message_types_by_name.values()
    for message in messages:
        definition = JSON_SCHEMA["$defs"].get(message.full_name, JSON_SCHEMA)
        for field in message.fields:
            assert definition["properties"][field.name]["description"], field.full_name


def test_what_we_write_is_accepted():
    schema = load(Path(__file__).parents[3] / "examples" / "orders" / "schema.pbtxt")
    assert structural_errors(json.loads(dumps(schema, "json"))) == []


def test_both_spellings_and_a_schema_key_are_accepted():
    columns = [
        {"name": "a", "int_range": {"min": 0, "max": "9"}, "float_range": None},
        {"name": "b", "floatRange": {"min": "-Infinity"}, "allowNan": False},
    ]
    assert parses({"column": columns})
    assert structural_errors({"$schema": "schema.schema.json", "column": columns}) == []


def test_every_mistake_is_reported_once_in_the_order_of_the_file():
    document = {
        "colums": [],
        "column": [
            {"unique": "yes", "name": 3, "intRange": {"mx": 1, "min": 0.5}},
            {"int_range": {}, "floatRange": {}, "tag": "item", "zzz": 1, "$schema": ""},
            7,
            {"field": [{"allow_nans": True}], "tfmd_fields": {"type": "FLOT"}},
        ],
        "format_version": -0.5,
        "min_rows": 2**63,
    }
    errors = structural_errors(document)
    path, message = errors.pop(11)
    assert path == ("column", 3, "tfmd_fields", "type")
    assert message.startswith("expected one of ")
    assert message.endswith('found "FLOT"; did you mean "FLOAT"?')
    assert errors == [
        (("colums",), 'unknown field "colums"; did you mean "column"?'),
        (("column", 0, "unique"), 'expected true or false, found "yes"'),
        (("column", 0, "name"), "expected a string, found 3"),
        (("column", 0, "intRange", "mx"), 'unknown field "mx"; did you mean "max"?'),
        (("column", 0, "intRange", "min"), "expected a whole number, found 0.5"),
        (("column", 1), 'only one of "int_range" and "floatRange" may be set'),
        (("column", 1, "tag"), 'expected a list, found "item"'),
        (("column", 1, "zzz"), 'unknown field "zzz"'),
        (("column", 1, "$schema"), 'unknown field "$schema"'),
        (("column", 2), "expected an object, found 7"),
        (
            ("column", 3, "field", 0, "allow_nans"),
            'unknown field "allow_nans"; did you mean "allow_nan"?',
        ),
        (("format_version",), "expected a number from 0 to 4294967295, found -0.5"),
        (("min_rows",), f"expected a number from {-(2**63)} to {2**63 - 1}, found {2**63}"),
    ]


@pytest.mark.parametrize(("document", "found"), [([], "a list"), (None, "null"), ("x", '"x"')])
def test_a_document_must_be_an_object(document, found):
    assert structural_errors(document) == [((), f"expected an object, found {found}")]


def test_quoted_values_are_short_plain_and_without_credentials():
    [(_, message)] = structural_errors({"min_rows": "\x9b2J s3://key:secret@bucket/" + "x" * 999})
    assert message.isprintable()
    assert "secret" not in message
    assert len(message) < 120


@pytest.mark.parametrize(("depth", "expected"), [(32, "expected a string"), (900, "too deeply")])
def test_deep_documents(depth, expected):
    column = {"name": 1}
    for _ in range(depth):
        column = {"field": [column]}
    [(_, message)] = structural_errors({"column": [column]})
    assert expected in message
