import copy
import dataclasses
import json
import pickle
import sys

import numpy as np
import pyarrow as pa
import pytest
from tensorflow_metadata.proto.v0 import schema_pb2

import merlin.dtypes as md
import merlin_io
import merlin_schema
from merlin.schema import ColumnSchema, Schema, Tags, TagSet
from merlin.schema.io import proto_utils
from merlin.schema.io.tensorflow_metadata import TensorflowMetadata
from merlin.schema.schema import Domain
from merlin.schema.tags import COMPOUND_TAGS
from merlin_dag import ColumnSelector, Workflow, ops

CONSTANTS = [value for name in md.__all__ if isinstance(value := getattr(md, name), md.DType)]
ANY = (0, None)


@pytest.fixture
def schema():
    return Schema(
        [
            ColumnSchema("id", [Tags.ID], {"domain": {"min": 0, "max": 9}}, np.uint8),
            ColumnSchema("item_id", [Tags.ITEM_ID, "categorical"], dtype=int, is_list=True),
            ColumnSchema("price", [Tags.CONTINUOUS], dtype=md.float32),
        ]
    )


def is_merlins(schema):
    return type(schema) is Schema and all(type(column) is ColumnSchema for column in schema)


@pytest.mark.parametrize(
    ("arguments", "shape"),
    [
        ({}, None),
        ({"is_list": True, "is_ragged": False}, (ANY, ANY)),
        ({"properties": {"value_count": {"max": 4}}}, (ANY, (0, 4))),
        (
            {"properties": {"value_count": {"max": 4}}, "is_list": True, "is_ragged": False},
            (ANY, 4),
        ),
        ({"properties": {"value_count": {"min": 1}}, "is_list": False}, (ANY, (1, None))),
        ({"properties": {"value_count": {}}}, None),
        ({"dims": (None, 3), "is_ragged": True}, (ANY, 3)),
        ({"dims": (None,), "is_list": True}, (ANY,)),
        ({"dtype": md.int8.with_shape((None, 2, 3))}, (ANY, 2, 3)),
        ({"dtype": md.int8.with_shape((None, 2)), "is_list": False}, (ANY,)),
    ],
    ids=str,
)
def test_the_first_argument_that_states_a_shape_decides(arguments, shape):
    column = ColumnSchema("a", **arguments)
    assert column.shape.as_tuple == column.dtype.shape.as_tuple == shape


def test_contradictions_are_refused():
    with pytest.raises(ValueError, match="is_list"):
        ColumnSchema("a", is_list=False, is_ragged=True, dims=(None, None))
    with pytest.raises(ValueError, match="is_ragged"):
        ColumnSchema("a", properties={"value_count": {"min": 2, "max": 2}}, is_ragged=True)
    with pytest.raises(TypeError, match="dict"):
        ColumnSchema("a", properties=["x"])


def test_copies_of_a_column_stay_merlins_and_keep_their_dtype():
    column = ColumnSchema("a", ["x"], {"p": 1}, object, dims=(None, 3))
    copies = [
        *[column.with_name("b"), column.with_tags("y"), column.without_tags("x")],
        *[column.with_properties({"q": 2}), column.without_properties("p")],
        *[column.with_facts(unique=True), column.with_shape(None), copy.deepcopy(column)],
        *[dataclasses.replace(column, name="b"), pickle.loads(pickle.dumps(column))],
    ]
    assert {(type(one), one.dtype.name) for one in copies} == {(ColumnSchema, "object")}
    assert column.properties == {"p": 1, "value_count": {"min": 3, "max": 3}}
    assert column.with_shape(None).dtype.shape.is_unknown
    with pytest.raises(TypeError, match="with_properties"):
        column.properties["p"] = 2


def test_with_dtype_keeps_a_known_shape_and_drops_the_old_name():
    fixed = ColumnSchema("a", dtype=object, dims=(None, 3))
    assert fixed.with_dtype(md.unknown).dtype.name == "unknown"
    other = fixed.with_dtype(md.int8.with_shape((None,)), is_list=False, is_ragged=False)
    assert other == ColumnSchema("a", dtype="int8", dims=(None, 3))
    assert ColumnSchema("a").with_dtype(fixed.dtype) == fixed
    assert ColumnSchema("a").with_dtype(int, is_list=True).is_ragged
    struct = ColumnSchema("a").with_dtype(pa.struct([("x", pa.int8())]))
    assert [field.name for field in struct.with_dtype(md.struct).fields] == ["x"]


def test_dataclasses_replace_takes_merlins_fields(schema):
    number, items = schema["id"].with_facts(unique=True), schema["item_id"]
    assert dataclasses.replace(number) == number
    assert dataclasses.replace(number, tags=["x"]).tags == TagSet(["x"])
    replaced = dataclasses.replace(number, properties={"domain": {"max": 3}, "p": 1})
    assert (replaced.int_domain, replaced.properties["p"]) == (Domain(None, 3), 1)
    assert replaced.unique
    assert dataclasses.replace(number, is_list=True, is_ragged=True).is_ragged
    assert dataclasses.replace(items, dtype=md.int8).shape == items.shape
    assert not dataclasses.replace(items, is_list=False, is_ragged=False).is_list
    assert dataclasses.replace(items, dims=(None, 2)).shape.as_tuple == (ANY, 2)
    assert dataclasses.replace(ColumnSchema("a", dtype=object), dtype=None).dtype.name == "unknown"


def test_an_unknown_shape_equals_a_scalar_only_among_merlins_columns():
    unknown, scalar = ColumnSchema("a", dtype=int), ColumnSchema("a", dtype=int, dims=(None,))
    assert unknown == scalar != ColumnSchema("a", dtype=int, is_list=True)
    assert scalar == scalar.to_native() != unknown


def test_every_selection_is_merlins(schema):
    by_tag, rest = ColumnSelector(tags=[Tags.CONTINUOUS]), ["id", "item_id"]
    selections = [
        *[schema.without(["price"]), schema.remove_col("price"), schema[rest]],
        *[schema.remove_by_tag(Tags.CONTINUOUS), schema.excluding_by_tag(Tags.CONTINUOUS)],
        *[schema.apply_inverse(by_tag), schema.apply(ColumnSelector(rest))],
        *[schema - Schema(["price"]), schema.select_by_tag("id"), schema[["id"]] + schema[rest]],
    ]
    assert [(is_merlins(one), one.column_names) for one in selections] == [(True, rest)] * 10
    wholes = [None + schema, schema - None, schema.apply(None), copy.deepcopy(schema)]
    assert all(is_merlins(one) and one == schema for one in wholes)
    assert is_merlins(schema.without_tags("id"))
    with pytest.raises(TypeError):
        schema + ["a"]  # noqa: RUF005


def test_column_schemas_edits_the_schema(schema):
    schema = schema.with_facts(name="t", unique_keys=[["id", "price"]])
    columns = schema.column_schemas
    columns["new"] = merlin_schema.ColumnSchema("new")
    assert columns.pop("price").name == "price"
    assert (schema.column_names, schema.stated_facts()) == (["id", "item_id", "new"], {"name": "t"})
    assert is_merlins(schema)
    assert columns == columns.copy() == columns | {}
    schema.column_schemas = {"id": schema["id"]}
    assert list(columns) == ["id"]
    with pytest.raises(KeyError):
        del columns["price"]


def test_merlins_faults_with_tags_are_gone(schema):
    both = [Tags.CATEGORICAL, Tags.CONTINUOUS]
    assert schema.select_by_tag(both).column_names == ["item_id", "price"]
    assert schema.select_by_tag(set(both)) == schema.select_by_tag(both)
    assert schema.select_by_tag(TagSet([Tags.CONTINUOUS])).column_names == ["price"]
    assert ColumnSchema("a", tags="user").tags._tags == {Tags.USER}
    assert Tags.ITEM_ID in schema["item_id"].tags
    assert "categorical" in schema["item_id"].tags
    schema["item_id"].remove_tag(tag=[Tags.CATEGORICAL])
    assert schema["item_id"].tags._tags == {Tags.ITEM, Tags.ID}
    assert (TagSet(both[:1]).override(both[1]) + "x" - "y")._tags == {Tags.CONTINUOUS, "x"}


def test_merlins_faults_with_schemas_are_gone(schema):
    assert "id" in schema
    assert schema.without("item_id").column_names == ["id", "price"]
    assert (schema + Schema(["price"]))["price"].dtype == md.float32
    assert schema["id"].int_domain == Domain(0, 9)
    assert schema["id"].int_domain.is_bounded


@pytest.mark.parametrize("kind", ["json", "proto_text"])
def test_files_keep_all_dtypes_and_properties(kind, tmp_path):
    properties = {"size": np.int64(3), "pair": (1, 2), "domain": {"min": 1}}
    columns = [ColumnSchema(one.name, dtype=one, dims=(None, (1, 2))) for one in CONSTANTS]
    schema = Schema([*columns, ColumnSchema("text", properties=properties, dtype=str)])
    getattr(TensorflowMetadata.from_merlin_schema(schema), f"to_{kind}_file")(tmp_path / "new")
    loaded = getattr(TensorflowMetadata, f"from_{kind}_file")(tmp_path / "new").to_merlin_schema()
    assert is_merlins(loaded)
    assert loaded == schema
    assert [column.dtype.name for column in loaded][:-1] == [one.name for one in CONSTANTS]
    assert json.dumps(loaded["text"].properties["size"]) == "3"
    assert loaded["text"].properties["domain"]["min"] == 1


def test_metadata_goes_through_text_and_any_file_name(schema, tmp_path):
    metadata = TensorflowMetadata.from_merlin_schema(schema)
    assert json.loads(metadata.to_json())["feature"][0]["intDomain"]["max"] == "9"
    metadata.to_json_file(tmp_path, "other.txt")
    read = [
        TensorflowMetadata.from_json(metadata.to_json()),
        TensorflowMetadata.from_proto_text(metadata.to_proto_text()),
        TensorflowMetadata.from_json_file(tmp_path / "other.txt"),
        TensorflowMetadata.from_json_file(tmp_path, file_name="other.txt"),
        TensorflowMetadata(metadata.proto_schema),
        metadata.copy(),
    ]
    assert [one.to_merlin_schema() for one in read] == [schema] * 6
    assert not TensorflowMetadata().to_merlin_schema()
    with pytest.raises(ValueError, match=r"schema\.pbtxt"):
        TensorflowMetadata.from_proto_text_file(tmp_path)


def test_edits_of_the_message_count(schema, monkeypatch):
    metadata = TensorflowMetadata.from_merlin_schema(schema)
    metadata.proto_schema.feature[0].int_domain.max = 20
    fewer = metadata.copy(feature=metadata.proto_schema.feature[:1]).to_merlin_schema()
    assert (fewer.column_names, fewer["id"].int_domain.max) == (["id"], 20)
    assert len(metadata.to_merlin_schema()) == 3
    monkeypatch.setitem(sys.modules, schema_pb2.__name__, None)
    with pytest.raises(ImportError, match="pip install tensorflow-metadata"):
        _ = TensorflowMetadata().proto_schema


def test_helpers_for_messages():
    text = 'name: "a"\nint_domain {\n}\n'
    feature = proto_utils.proto_text_to_better_proto(
        schema_pb2.Feature(), text, schema_pb2.Feature()
    )
    assert proto_utils.better_proto_to_proto_text(feature, schema_pb2.Feature()) == text
    renamed = proto_utils.copy_better_proto_message(feature, name="b")
    assert (feature.name, renamed.name) == ("a", "b")
    assert proto_utils.has_field(renamed, "int_domain")
    assert not proto_utils.has_field(renamed, "value_count")
    assert proto_utils.has_field(ColumnSchema("a", is_list=True), "value_count")


@pytest.fixture(scope="module")
def plain():
    names = {one.to_native().name for one in CONSTANTS}
    names |= {"decimal(8, 2)", "timestamp[us, UTC]", "binary", "time[s]", "duration[ms]"}
    columns = [
        merlin_schema.ColumnSchema(f"{name} {dims}", ["x"], dtype=name, dims=dims, nullable=False)
        for name in sorted(names - {"struct"})
        for dims in (None, (None,), (None, (1, 2)))
    ]
    return merlin_schema.Schema(columns, name="all", min_rows=2)


def test_conversion_loses_nothing(plain):
    back = Schema(plain).to_native()
    assert back == plain == Schema(plain)
    kinds = {(type(c), type(c.dtype), type(c.tags)) for c in back}
    assert kinds == {(merlin_schema.ColumnSchema, merlin_schema.DType, merlin_schema.TagSet)}


@pytest.mark.parametrize("dialect", ["native", "tfmd"])
def test_our_own_functions_save_merlins_schemas(plain, dialect):
    assert merlin_schema.loads(merlin_schema.dumps(Schema(plain), "binary", dialect)) == plain


def test_our_own_functions_check_with_merlins_schemas(plain):
    def verdict(report):
        return [(f.rule, f.column, f.rows) for f in (*report.errors, *report.warnings)]

    arrow = plain.to_arrow()
    nulls = pa.table([pa.nulls(1, field.type) for field in arrow], arrow.names)
    numbers = pa.table({name: [1] for name in arrow.names})
    assert Schema(plain).to_arrow().types == arrow.types
    assert merlin_schema.lint(Schema(plain)) == merlin_schema.lint(plain)
    assert merlin_schema.validate_schemas(Schema(plain), plain, Schema(plain), True).ok
    for table in (nulls, numbers):
        expected = verdict(merlin_schema.check(table, plain))
        assert verdict(merlin_schema.check(table, Schema(plain))) == expected != []


def test_our_own_functions_read_and_transform_with_merlins_schemas(tmp_path):
    schema = Schema(
        [
            ColumnSchema("code", [Tags.CATEGORICAL], dtype=str),
            ColumnSchema("words", [Tags.CATEGORICAL], dtype=object, is_list=True),
        ]
    )
    data = {"code": ["007"], "words": [["a", "b"]]}
    merlin_io.Dataset(data, schema=schema).to_parquet(tmp_path, partition_on="code")
    dataset = merlin_io.Dataset(tmp_path, schema=schema)
    assert dataset.to_arrow().to_pydict() == data
    encoded = Workflow(["code", "words"] >> ops.Categorify()).fit_transform(dataset)
    assert encoded.to_arrow().to_pydict() == {"code": [3], "words": [[3, 4]]}
    words = Schema(encoded.schema)["words"]
    assert (words.dtype.name, words.is_list) == ("int64", True)


def test_a_domain_has_the_zero_that_its_file_leaves_out():
    text = """
        feature { name: "id" type: INT int_domain { max: 5 } }
        feature { name: "loss" type: FLOAT float_domain { min: -1 } }
        feature { name: "count" type: INT int_domain { min: 1 } }
    """
    schema = TensorflowMetadata.from_proto_text(text).to_merlin_schema()
    assert schema["id"].with_tags("item").int_domain == Domain(0, 5)
    assert schema["loss"].float_domain == Domain(-1.0, 0.0)
    assert schema.get(col_name="count").int_domain == Domain(1, None)
    assert merlin_io.Dataset({"id": [-1], "loss": [1.0], "count": [1]}).check(schema).ok
    assert ColumnSchema("id", dtype=int, max=5).int_domain == Domain(None, 5)


@pytest.mark.parametrize("copied", [lambda one: one.copy(), copy.copy, copy.deepcopy])
def test_a_copy_of_properties_can_be_edited(copied):
    column = ColumnSchema("a", properties={"domain": {"min": 0, "max": 5}}, dtype=int)
    properties = copied(column.properties)
    properties["domain"]["max"] = 9
    assert (column.with_properties(properties).max, column.max) == (9, 5)
    with pytest.raises(TypeError, match="with_properties"):
        column.properties["domain"] = {}


def test_compound_tags_list_their_parts():
    assert COMPOUND_TAGS[Tags.ITEM_ID] == [Tags.ITEM, Tags.ID]
    split = {tag: set(TagSet([tag])) for tag in Tags if len(TagSet([tag])) > 1}
    assert {tag: set(parts) for tag, parts in COMPOUND_TAGS.items()} == split
