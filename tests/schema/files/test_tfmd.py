"""How `tfmd` files read, and what we write in them."""

import datetime
import json
import os

import pytest
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2 as official

from merlin_schema import ColumnSchema, DriftLimits, Schema, SchemaError, SchemaWarning
from merlin_schema.files import dumps, load, loads, save
from merlin_schema.model.tfmd_fields import undefined_domain, unevaluated

F32 = 0.10000000149011612
SCALAR = (None,)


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


@pytest.mark.parametrize(
    ("body", "facts"),
    [
        ("", {}),
        ("type: INT", {"dtype": "int64", "open_width": True}),
        ("type: FLOAT", {"dtype": "float64", "open_width": True}),
        ("type: BYTES", {"dtype": "string", "open_width": True}),
        ("int_domain { max: 9 }", {"max": 9}),
        ("int_domain { min: 0 max: 0 name: 'v' }", {"min": 0, "max": 0, "domain_name": "v"}),
        ("int_domain { is_categorical: true }", {"tags": "categorical"}),
        ("string_domain { is_categorical: CATEGORICAL_NO }", {}),
        ("float_domain { max: 0.1 }", {"max": F32, "float32_bounds": True}),
        ("float_domain { disallow_nan: true }", {"allow_nan": False}),
        ("float_domain { disallow_inf: true }", {"allow_infinity": False}),
        ("string_domain { value: ['x', 'y'] }", {"allowed_values": ["x", "y"]}),
        ("bool_domain { true_value: 'y' false_value: 'n' }", {"allowed_values": ["y", "n"]}),
        ("type: INT bool_domain {}", {"dtype": int, "open_width": True, "allowed_values": [0, 1]}),
        ("distribution_constraints { min_domain_mass: 0 }", {"min_allowed_fraction": 0}),
        ("unique_constraints { min: 2 max: 5 }", {"min_distinct": 2, "max_distinct": 5}),
        ("shape {}", {"dims": SCALAR}),
        ("shape { dim { size: 1 } }", {"dims": SCALAR}),
        ("shape { dim { size: 3 } }", {"dims": (None, 3)}),
        ("shape { dim { size: 2 } dim { size: 3 } }", {"dims": (None, 2, 3), "allow_flat": True}),
        ("value_count { min: 1 max: 1 }", {"dims": SCALAR}),
        (
            "value_count {min: 1 max: 1} annotation {tag: 'list'}",
            {"dims": (None, 1), "tags": "list"},
        ),
        ("value_count {}", {"dims": (None, None), "allow_flat": True}),
        ("value_count { min: 2 }", {"dims": (None, (2, None))}),
        ("value_count { max: 0 }", {"dims": (None, 0)}),
        ("value_counts { value_count {} value_count { max: 4 } }", {"dims": (None, None, (0, 4))}),
        ("presence { min_fraction: 1 }", {"nullable": False}),
        ("presence { min_count: 3 }", {"min_non_null_count": 3}),
        ("presence { min_count: 0 }", {"optional": True}),
        ("lifecycle_stage: DEPRECATED", {"deprecated": True}),
        ("lifecycle_stage: PRODUCTION", {}),
        ("drift_comparator { infinity_norm { threshold: 0.5 } }", {"drift": DriftLimits(0.5)}),
        (
            "skew_comparator { jensen_shannon_divergence { threshold: 0 } }",
            {"skew": DriftLimits(jensen_shannon=0)},
        ),
        (
            """annotation { comment: ['one', '{"n": 2.0}', 'two'] }""",
            {"description": "one\ntwo", "properties": {"n": 2}},
        ),
        (
            "type: STRUCT struct_domain { feature { name: 'b' shape {} } }",
            {"dtype": "struct", "fields": [ColumnSchema("b", dims=SCALAR)]},
        ),
    ],
)
def test_standard_fields_read_as_facts_and_are_written_as_they_came(body, facts):
    column = feature(body)
    assert column == ColumnSchema("a", **facts)
    original = text_format.Parse(body, official.Feature())
    for carried in (Schema([column]), loads(dumps(Schema([column]), "json", "native"))):
        again = written(carried).feature[0]
        for one in (again, *again.struct_domain.feature):
            del one.annotation.extra_metadata[:]
        for field, value in original.ListFields():
            if field.name != "struct_domain":
                assert getattr(again, field.name) == value
                assert field.name in {stated.name for stated, _ in again.ListFields()}


def test_merlins_keys_give_the_width_the_shape_and_an_omitted_zero():
    extras = {"dtype_item_size": 32.0, "is_list": True, "_dims": [[0.0, None], [1.0, 5.0], 3.0]}
    column = from_merlin({**extras, "n": 40.0}, type="INT", intDomain={"max": "9"})
    assert column == ColumnSchema(
        "a", None, {"n": 40}, "int32", dims=(None, (1, 5), 3), min=0, max=9
    )
    assert from_merlin(extras, intDomain={"max": "-2"}).min is None
    assert from_merlin({"n": 1}, intDomain={"max": "9"}).min is None
    assert from_merlin({"is_list": False}).shape.as_tuple == ((0, None),)
    assert from_merlin({"is_list": False, "_dims": []}).shape.is_unknown
    assert not from_merlin({"is_list": True}, valueCount={"max": "3"}).allow_flat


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


def test_environments_survive_a_save(tmp_path):
    path = tmp_path / "schema.pbtxt"
    path.write_text(
        'default_environment: "LIVE" feature { name: "y" type: INT not_in_environment: "LIVE" }'
    )
    save(load(path), path)
    message = text_format.Parse(path.read_text(), official.Schema())
    assert message.default_environment == message.feature[0].not_in_environment == ["LIVE"]
