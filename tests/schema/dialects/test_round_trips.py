"""Any schema survives any way of storing it."""

import json
import os
import subprocess
import sys

import pytest
from google.protobuf import json_format, text_format
from hypothesis import given, settings
from tensorflow_metadata.proto.v0 import schema_pb2 as official

from merlin_schema import ColumnSchema, Schema, SchemaError
from merlin_schema.dialects import dumps, load, loads, save
from merlin_schema.dialects.json_errors import structural_errors
from merlin_schema.model.facts import defaults_of
from merlin_schema.v1 import schema_pb2
from tests.strategies import schemas

FORMS = [(e, d) for d in ("native", "tfmd") for e in ("text", "json", "binary")]


def order(columns):
    return [(column.name, order(column.fields)) for column in columns]


def walk(columns):
    for column in columns:
        yield column
        yield from walk(column.fields)


def test_any_schema_survives_any_round_trip():
    reached = set()

    @given(schemas())
    @settings(max_examples=120)
    def survives(schema):
        reached.update((Schema, fact) for fact in schema.stated_facts())
        reached.update((ColumnSchema, fact) for c in walk(schema) for fact in c.stated_facts())
        passed_on = schema
        for encoding, dialect in FORMS:
            passed_on = loads(dumps(passed_on, encoding, dialect))
            assert passed_on == schema
            assert order(passed_on) == order(schema)
            assert passed_on.origin.dialect == dialect
            assert not passed_on.origin.findings
        assert Schema.from_arrow(schema.to_arrow()) == schema
        assert order(Schema.from_arrow(schema.to_arrow())) == order(schema)

    survives()
    every = {(owner, fact) for owner in (Schema, ColumnSchema) for fact in defaults_of(owner)}
    assert every - reached == {(Schema, "origin"), (ColumnSchema, "origin")}


@given(schemas())
@settings(max_examples=20)
def test_other_parsers_read_what_we_write(schema):
    expected = official.Schema.FromString(dumps(schema, "binary", "tfmd"))
    assert text_format.Parse(dumps(schema, "text", "tfmd"), official.Schema()) == expected
    assert [feature.name for feature in expected.feature] == schema.column_names

    native = schema_pb2.Schema.FromString(dumps(schema, "binary", "native"))
    parsed = [text_format.Parse(dumps(schema, "text", "native"), schema_pb2.Schema())]
    document = json.loads(dumps(schema, "json", "native"))
    if "@bytes" not in str(document):  # Protobuf's JSON cannot hold an `Any` of an unknown type.
        assert structural_errors(document) == []
        parsed.append(json_format.ParseDict(document, schema_pb2.Schema()))
    assert {str(message) for message in parsed} == {str(native)}


@given(schemas())
@settings(max_examples=20)
def test_we_read_what_protobuf_writes(schema):
    native = schema_pb2.Schema.FromString(dumps(schema, "binary", "native"))
    tfmd = official.Schema.FromString(dumps(schema, "binary", "tfmd"))
    for message in (native, tfmd):
        assert loads(text_format.MessageToString(message, as_utf8=False)) == schema
        style = {
            "as_one_line": True,
            "pointy_brackets": True,
            "use_short_repeated_primitives": True,
        }
        assert loads(text_format.MessageToString(message, **style)) == schema
        if b"shop.Note" not in message.SerializeToString():
            assert loads(json_format.MessageToJson(message)) == schema


def test_saving_gives_the_same_bytes_in_every_process():
    script = """
import hashlib
from merlin_schema import ColumnSchema, Schema
from merlin_schema.dialects import dumps
letters = set("abcdefgh")
column = ColumnSchema("a", letters, {k: 1.0 for k in "abcdefgh"}, "uint8", allowed_values={1, 2},
                      in_environments=letters, unique=True, pattern="x", min=0.5)
schema = Schema([column], unique_keys=[letters], name="n", version="1")
forms = [dumps(schema, e, d) for e in ("text", "json", "binary") for d in ("native", "tfmd")]
print(hashlib.sha256(b"".join(forms)).hexdigest())
"""
    runs = [
        subprocess.check_output(
            [sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in "12"
    ]
    assert runs[0] == runs[1]


def nested_struct(levels, **innermost):
    column = ColumnSchema("leaf", dtype="int8", **innermost)
    for _ in range(levels):
        column = ColumnSchema("s", dtype="struct", fields=[column])
    return column


@pytest.mark.parametrize(("encoding", "dialect"), FORMS)
@pytest.mark.parametrize("wrap", [lambda value: {"k": value}, lambda value: [value]])
def test_a_schema_at_every_limit_of_nesting_survives(encoding, dialect, wrap):
    value = 2.0
    for _ in range(31):
        value = wrap(value)
    schema = Schema([nested_struct(32, properties={"deep": value}, dims=[None] * 33)])
    assert loads(dumps(schema, encoding, dialect)) == schema


def test_one_more_level_is_refused_by_the_model_and_in_a_file():
    with pytest.raises(ValueError, match="32 levels of nesting"):
        nested_struct(33)
    for outer, inner in (("column {", "field {"), ("feature {", "struct_domain { feature {")):
        opened = outer + f' name: "s" {inner}' * 33
        with pytest.raises(SchemaError, match="32 levels of nesting"):
            loads(f'{opened} name: "leaf" {"}" * opened.count("{")}')


def test_save_refuses_what_load_would(tmp_path):
    save(Schema(["a"]), tmp_path / "schema.pb")
    with pytest.raises(SchemaError, match="64 MiB"):
        save(Schema(["a"], description="x" * 2**26), tmp_path / "schema.pb")
    assert load(tmp_path / "schema.pb") == Schema(["a"])
