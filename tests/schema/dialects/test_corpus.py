"""Real files from Merlin, Transformers4Rec, TFX and TFDV."""

import functools
import json
from collections import Counter

import numpy as np
import pytest
from google.protobuf import json_format, text_format
from tensorflow_metadata.proto.v0 import schema_pb2 as official

from merlin_schema import SchemaError, Tags, TagSet
from merlin_schema.dialects import dumps, load, loads
from merlin_schema.linting.lint import lint

pytestmark = pytest.mark.filterwarnings("ignore::merlin_schema.SchemaWarning")

REFUSED = "tfx__transform-v1.json"
BOOKKEEPING = {"_dims", "is_list", "is_ragged", "dtype_item_size"}
FAMILIES = {"INT": "int", "FLOAT": "float", "BYTES": "string", "STRUCT": "struct"}


@pytest.fixture(scope="module")
def files(corpus):
    expected = json.loads((corpus / "expected.json").read_text())
    del expected[REFUSED]
    assert len(expected) == 44
    folder = corpus / "schemas"
    return [(folder / name, facts, load(folder / name)) for name, facts in expected.items()]


@pytest.fixture(scope="module")
def saved(files):
    """What a corpus file is saved as, and what that loads as. Each is made once."""
    schemas = {path: schema for path, _, schema in files}

    @functools.cache
    def in_form(path, encoding, dialect):
        data = dumps(schemas[path], encoding, dialect)
        return data, loads(data)

    return in_form


def assert_columns(columns, features, file):
    assert [column.name for column in columns] == [*dict.fromkeys(f["name"] for f in features)], (
        file
    )
    by_name = {column.name: column for column in columns}
    for feature in features:
        column = by_name[feature["name"]]
        assert seen_facts(column) == expected_facts(feature), (file, column.name)
        assert_columns(column.fields, feature.get("children", []), file)


def seen_facts(column):
    return {
        "family": column.dtype.element_type.value,
        "bits": None if column.open_width else column.dtype.element_size,
        "tags": column.tags,
        "range": (column.min, column.max),
        "strings": sum(isinstance(value, str) for value in column.allowed_values or ()),
        "lists": [(dim.min, dim.max) for dim in column.shape.list_dims],
        "present": column.min_non_null_fraction,
        "properties": column.free_properties,
    }


def expected_facts(feature):
    extra = feature["extra_metadata"] or {}
    comments = [json.loads(comment) for comment in feature.get("comment", ())]
    low, high = feature["min"], feature["max"]
    if feature["domain_kind"] == "float_domain":
        low, high = (None if end is None else float(np.float32(end)) for end in (low, high))
    elif low is None and (high or 0) > 0 and BOOKKEEPING & extra.keys():
        low = 0
    lists = [(size, size) for size in feature["shape"] or ()]
    if feature["has_value_count"]:
        lists = [(feature["value_count_min"] or 0, feature["value_count_max"])]
    elif feature["shape"] is None:
        lists = [tuple(dim) for dim in extra.get("_dims", ())[1:]]
        lists = lists or [(0, None)] * bool(extra.get("is_list"))
    if lists == [(1, 1)] and not (extra.get("is_list") or "list" in feature["tags"]):
        lists = []
    stated = {key: value for part in (extra, *comments) for key, value in part.items()}
    return {
        "family": FAMILIES.get(feature["type"], "unknown"),
        "bits": extra.get("dtype_item_size") if feature["type"] in ("INT", "FLOAT") else None,
        "tags": TagSet(feature["tags"] + [Tags.CATEGORICAL] * bool(feature["is_categorical"])),
        "range": (low, high),
        "strings": feature["string_domain_size"] or 0,
        "lists": lists,
        "present": feature["presence_min_fraction"] or 0,
        "properties": {key: value for key, value in stated.items() if key not in BOOKKEEPING},
    }


def test_each_file_loads_with_its_facts_and_lints_without_errors(files):
    for path, expected, schema in files:
        assert_columns(list(schema), expected["features"], path.name)
        assert lint(schema).errors == (), path.name
        assert schema.origin.dialect == "tfmd"


def test_oddities_are_warnings(files):
    rules = {
        "repeated_tag": "schema.repeated_tag",
        "duplicate_name": "schema.repeated_column",
        "ragged_but_fixed_length": "schema.ragged_fixed",
    }
    for path, expected, schema in files:
        wanted = {(rules[k], n) for k, v in expected["oddities"].items() if k in rules for n in v}
        noticed = {(f.rule, f.column) for f in schema.origin.findings if f.rule in rules.values()}
        assert noticed == wanted, path.name


def test_the_old_transform_format_is_refused_by_name(corpus):
    with pytest.raises(SchemaError, match=r"tf\.Transform"):
        load(corpus / "schemas" / REFUSED)


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["native", "tfmd"])
@pytest.mark.parametrize("encoding", ["text", "json", "binary"])
def test_each_file_comes_back_equal(files, saved, encoding, dialect):
    for path, _, schema in files:
        _, back = saved(path, encoding, dialect)
        assert back == schema, path.name
        assert back.column_names == schema.column_names


def as_officially_parsed(path, form):
    message = official.Schema()
    if form == "binary":
        return message.FromString(path.read_bytes())
    if form == "text":
        return text_format.Parse(path.read_text(), message, allow_unknown_field=True)
    document = json.loads(path.read_text())
    for feature in document["feature"]:
        feature.get("annotation", {}).pop("extraMetadata", None)
    return json_format.ParseDict(document, message, ignore_unknown_fields=True)


def leaves(value, path=()):
    """Every stated field, with features and domains by name."""
    if isinstance(value, dict):
        yield path
        for key, inner in value.items():
            if key != "extraMetadata":
                yield from leaves(inner, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            step = item.get("name", index) if isinstance(item, dict) else "item"
            yield from leaves(item, (*path, step))
    else:
        yield (*path, value)


def test_every_standard_field_survives_and_the_official_parser_reads_it(files, saved):
    compared = Counter()
    for path, expected, _ in files:
        original = as_officially_parsed(path, expected["format"])
        stated = set(leaves(json_format.MessageToDict(original)))
        _, converted = saved(path, "text", "native")
        direct = [saved(path, encoding, "tfmd")[0] for encoding in ("text", "binary")]
        carried = [dumps(converted, encoding, "tfmd") for encoding in ("text", "binary")]
        for text, binary in {tuple(direct), tuple(carried)}:
            written = text_format.Parse(text, official.Schema())
            assert written == official.Schema.FromString(binary)
            assert stated - set(leaves(json_format.MessageToDict(written))) == set(), path.name
        compared.update(step for leaf in stated for step in leaf)
    assert all(compared[name] for name in ("tensorRepresentationGroup", "domain", "lifecycleStage"))
