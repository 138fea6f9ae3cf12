"""Edits, spellings and messages of `tfmd` files. What their fields mean is in the kit's cases."""

import datetime
import json
import os

import pytest
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2 as official

from merlin_schema import ColumnSchema, Schema, SchemaError, SchemaWarning, lint
from merlin_schema.dialects import dumps, load, loads
from merlin_schema.model.tfmd_fields import undefined_domain, unevaluated

F32 = 0.10000000149011612


def feature(body, top=""):
    return loads(f'feature {{ name: "a" {body} }} {top}')["a"]


def from_merlin(extras, **fields):
    annotation = {"extraMetadata": [extras]}
    return loads(json.dumps({"feature": [{"name": "a", **fields, "annotation": annotation}]}))["a"]


def written(schema):
    return text_format.Parse(dumps(schema, "text", "tfmd"), official.Schema())


def edited(column, change):
    message = written(Schema([column]))
    change(message.feature[0])
    return loads(text_format.MessageToString(message))["a"]


def test_we_write_one_entry_with_the_keys_that_merlin_needs():
    column = ColumnSchema("a", "item", {"n": 2}, "uint32", dims=(None, (1, 5)), max=9, unique=True)
    assert json.loads(dumps(Schema([column]), "json", "tfmd"))["feature"] == [
        {
            "name": "a",
            "type": "INT",
            "valueCount": {"min": "1", "max": "5"},
            "intDomain": {"max": "9"},
            "annotation": {
                "tag": ["item"],
                "extraMetadata": [
                    {
                        "_dims": [[0, None], [1, 5]],
                        "dtype_item_size": 32,
                        "is_list": True,
                        "is_ragged": True,
                        "n": 2,
                        "merlin_schema": {
                            "format_version": 1,
                            "dtype": {"exact": "uint32", "standard": "int32"},
                            "unique": {"exact": True},
                        },
                    }
                ],
            },
        }
    ]


def test_a_hand_edit_wins_bound_by_bound():
    exact = ColumnSchema("a", dtype="float64", min=0.1, max=0.7)
    after = edited(exact, lambda f: setattr(f.float_domain, "max", 0.1))
    assert (after.min, after.max, after.float32_bounds) == (0.1, F32, False)
    after = edited(exact, lambda f: setattr(f.float_domain, "min", 0.2))
    assert (after.min, after.max) == (0.2, 0.7)
    after = edited(exact, lambda f: f.float_domain.ClearField("min"))
    assert (after.min, after.max) == (None, 0.7)
    huge = ColumnSchema("a", dtype="uint64", min=1, max=2**64 - 1)
    assert edited(huge, lambda f: setattr(f.int_domain, "min", 5)) == huge.with_facts(min=5)
    assert edited(huge, lambda f: setattr(f.int_domain, "max", 5)) == huge.with_facts(max=5)


def test_a_hand_edit_of_the_type_or_the_shape_wins():
    column = ColumnSchema("a", dtype="uint8", dims=(None, (1, 5)), unique=True)
    after = edited(column, lambda f: setattr(f, "type", official.FLOAT))
    assert after == column.with_dtype("float64").with_facts(open_width=True)
    assert edited(column, lambda f: setattr(f.value_count, "max", 7)).shape[1].max == 7
    assert edited(column, lambda f: f.ClearField("value_count")).shape[1].is_unknown
    assert not edited(column, lambda f: f.shape.SetInParent()).is_list
    dated = ColumnSchema("a", dtype="date", min=datetime.date(2024, 3, 1))
    assert edited(dated, lambda f: setattr(f, "name", "a")) == dated


DAYS = {"min": datetime.date(2024, 3, 1), "max": datetime.date(2024, 4, 1)}


@pytest.mark.parametrize(
    ("before", "kind", "kept"),
    [
        ({"dtype": "date", **DAYS}, "INT", {}),
        ({"dtype": "bool", "allowed_values": [True]}, "BYTES", {}),
        ({"dtype": "int64", "allowed_values": [1]}, "BYTES", {}),
        ({"dtype": "string", "pattern": "x", "min_string_length": 1}, "INT", {}),
        ({"dtype": "int64", "allowed_values": [1]}, "FLOAT", {"allowed_values": (1,)}),
        ({"dtype": "uint64", "max": 2**64 - 1}, "FLOAT", {"max": 2**64 - 1}),
    ],
)
def test_an_edited_type_overrules_only_the_hidden_facts_that_do_not_suit_it(before, kind, kept):
    after = edited(ColumnSchema("a", **before), lambda f: setattr(f, "type", kind))
    assert after.with_facts(open_width=False).stated_facts() == kept


def test_an_edited_bound_overrules_a_hidden_one_of_another_kind():
    after = edited(ColumnSchema("a", **DAYS), lambda f: setattr(f.int_domain, "max", 5))
    assert after == ColumnSchema("a", max=5)


def test_a_spelling_goes_when_its_fact_changes():
    column = feature(
        """type: INT value_count { min: 1 max: 1 } int_domain { max: 3 is_categorical: true }
        annotation { tag: "item_id" comment: '{"n": 1}' }"""
    )
    changed = column.without_tags(["item_id", "categorical"]).with_properties({"n": 2})
    again = written(Schema([changed])).feature[0]
    assert again.value_count.max == 1
    assert not again.annotation.tag
    assert not again.annotation.comment
    assert not again.int_domain.is_categorical


@pytest.mark.parametrize(
    ("kind", "domain"),
    [
        ("BYTES", "int_domain {}"),
        ("BYTES", "int_domain { name: 'v' min: 0 max: 9 is_categorical: true }"),
        ("BYTES", "float_domain { max: 0.1 disallow_nan: true is_categorical: true }"),
        ("FLOAT", "int_domain { max: 9 }"),
        ("FLOAT", "bool_domain {}"),
    ],
)
def test_a_domain_keeps_its_meaning_and_its_fields_through_both_dialects(kind, domain):
    schema = Schema([feature(f"type: {kind} {domain}")])
    converted = loads(dumps(schema, "text", "native"))
    assert loads(dumps(converted, "text", "tfmd")) == converted == schema
    original, again = text_format.Parse(domain, official.Feature()), written(converted).feature[0]
    name = original.WhichOneof("domain_info")
    assert (again.WhichOneof("domain_info"), getattr(again, name)) == (
        name,
        getattr(original, name),
    )


def test_parses_as_follows_an_edited_domain_and_takes_its_domain_along():
    column = feature("type: BYTES int_domain {}")
    assert edited(column, lambda f: f.ClearField("int_domain")).parses_as is None
    assert edited(column, lambda f: f.float_domain.SetInParent()).parses_as == "float32"
    assert edited(column, lambda f: setattr(f, "type", official.INT)).parses_as is None
    plain = column.with_facts(parses_as=None)
    assert written(Schema([plain])).feature[0].WhichOneof("domain_info") is None
    added = written(Schema([plain]))
    added.feature[0].int_domain.SetInParent()
    (warning,) = lint(loads(added.SerializeToString())).warnings
    assert warning.rule == "schema.no_effect"


def test_shared_domains_stay_shared_until_they_differ():
    schema = loads(
        """feature { name: "a" domain: "d" } feature { name: "b" domain: "d" }
        string_domain { name: "d" value: "x" } int_domain { name: "unused" max: 1 }"""
    )
    assert schema["b"] == ColumnSchema("b", allowed_values=["x"], domain_name="d")
    message = written(loads(dumps(schema, "text", "native")))
    assert [f.domain for f in message.feature] == ["d", "d"]
    assert [d.name for d in (*message.string_domain, *message.int_domain)] == ["d", "unused"]
    schema["b"] = schema["b"].with_facts(allowed_values=["y"])
    assert written(schema).feature[1].string_domain.value == ["y"]
    assert loads(dumps(schema, "text")) == schema


def test_constraints_that_we_cannot_evaluate_are_named():
    assert unevaluated(feature("image_domain {}")) == ["image_domain"]
    assert unevaluated(feature("float_domain { is_embedding: true embedding_dim: 4 max: 1 }")) == [
        "float_domain.embedding_dim"
    ]
    assert unevaluated(feature("sequence_metadata {} natural_language_domain {}")) == []
    assert unevaluated(loads("sparse_feature {} string_domain { name: 'd' }")) == ["sparse_feature"]
    assert undefined_domain(feature("domain: 'd'")) == "d"
    assert undefined_domain(feature("domain: 'd'", "int_domain { name: 'd' }")) is None


def test_an_unknown_field_is_a_warning_with_a_suggestion():
    with pytest.warns(SchemaWarning, match="did you mean `int_domain`"):
        schema = loads('feature {\n  name: "a"\n  int_domian { max: 1 }\n}', "s.pbtxt")
    (finding,) = schema.origin.findings
    assert (finding.rule, str(finding.location)) == ("schema.unknown_field", "s.pbtxt:3:3")
    assert schema == Schema(["a"])
    with pytest.warns(SchemaWarning, match="numbered 7"):
        assert loads(dumps(schema, "binary") + b"\x38\x00") == schema


def test_a_newer_marker_is_refused():
    with pytest.raises(SchemaError, match="format version 2"):
        from_merlin({"merlin_schema": {"format_version": 2, "novelty": 1}})


@pytest.mark.parametrize(
    "entry",
    [
        {"novelty": {"exact": True}},
        {"unique": True},
        {"min": {"exact": {"kind": "1"}}},
        {"tfmd_fields": {"exact": {"hex": "ff"}}},
        {"drift.l_infinity": {"exact": {"int": "9" * 400}}},
    ],
)
def test_a_damaged_marker_is_a_finding(entry):
    with pytest.raises(SchemaError, match=r"schema\.invalid_value"):
        from_merlin({"merlin_schema": {"format_version": 1, **entry}})


def test_a_bare_feature_loads_without_touching_the_environment(tmp_path):
    path = tmp_path / "schema.pbtxt"
    path.write_text('feature { name: "age" type: INT }\nfeature { name: "a" type: FLOAT }')
    before = dict(os.environ)
    age, a = load(path)
    assert (age.name, age.dtype.name, len(age.tags), age.properties) == ("age", "int64", 0, {})
    assert (a.name, a.dtype.name) == ("a", "float64")
    assert dict(os.environ) == before
