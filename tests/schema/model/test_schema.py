import copy
import pickle

import pyarrow as pa
import pytest

from merlin_dag import ColumnSelector
from merlin_schema import ColumnSchema, Schema, Shape, Tags, TagSet, dtypes


@pytest.fixture
def schema():
    return Schema(
        [
            ColumnSchema("item_id", [Tags.CATEGORICAL, Tags.ITEM_ID], {"a": 1}, "int32", max=9),
            ColumnSchema("id", [Tags.CATEGORICAL, Tags.USER_ID], {"a": 2}, "int64"),
            ColumnSchema("price", [Tags.CONTINUOUS, Tags.ITEM], dtype="float32"),
            "note",
        ],
        name="orders",
    )


def test_it_is_an_ordered_mapping(schema):
    assert [column.name for column in schema] == schema.column_names == list(schema.keys())
    assert schema.first is schema["item_id"] is schema.get("item_id")
    assert ("id" in schema, "nope" in schema, schema.get("nope")) == (True, False, None)
    assert schema[["note", "id"]].column_names == ["note", "id"]
    assert Schema(dict(schema), name="orders") == schema
    assert (len(schema), bool(Schema())) == (4, False)
    assert Schema(["a", ColumnSchema("a", dtype="int8")])["a"].dtype == dtypes.int8


def test_mistakes_are_named(schema):
    with pytest.raises(KeyError, match="did you mean 'price'"):
        schema["prise"]
    with pytest.raises(ValueError, match="with_name"):
        schema["a"] = ColumnSchema("b")
    with pytest.raises(ValueError, match="no columns"):
        _ = Schema().first
    for wrong in ("abc", 3, [3]):
        with pytest.raises(TypeError, match="a schema"):
            Schema(wrong)
    with pytest.raises(TypeError, match="unsupported operand"):
        schema + 3


@pytest.mark.parametrize("form", [list, tuple, set, TagSet])
def test_selection_takes_any_collection_of_tags(schema, form):
    assert schema.select_by_tag(form([Tags.USER, "continuous"])).column_names == ["id", "price"]
    assert schema.select_by_tag(form(["item", "categorical"]), all).column_names == ["item_id"]


def test_selection_by_tag(schema):
    assert schema.select_by_tag(Tags.ITEM_ID).column_names == ["item_id"]
    assert schema.select_by_tag("item").column_names == ["item_id", "price"]
    assert len(schema.select_by_tag([Tags.CATEGORICAL, Tags.CONTINUOUS])) == 3
    assert schema.excluding_by_tag([Tags.ITEM_ID]).column_names == ["id", "price", "note"]


def test_selection_by_name(schema):
    assert schema.select_by_name(["note", "nope", "id"]).column_names == ["note", "id"]
    assert schema.excluding_by_name("item_id").column_names == ["id", "price", "note"]


def test_a_selection_keeps_only_the_groups_that_still_hold():
    schema = Schema(list("abc"), unique_keys=[["a", "b"], ["a", "c"]], equal_lengths=[list("abc")])
    kept = schema.excluding_by_name("c")
    assert (kept.unique_keys, kept.equal_lengths) == ((("a", "b"),), (("a", "b"),))


def test_remove_tag_updates_the_schema(schema):
    name = "item_id"
    column = schema[name].remove_tag(tag=[Tags.CATEGORICAL])
    assert column is schema[name]
    assert schema[name].tags == TagSet(Tags.ITEM_ID)
    assert schema.select_by_tag(Tags.CATEGORICAL).column_names == ["id"]


DERIVED = {
    "constructor": Schema,
    "from columns": lambda s: Schema(list(s)),
    "copy": Schema.copy,
    "copy.copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda s: pickle.loads(pickle.dumps(s)),
    "names": lambda s: s[["id"]],
    "select": lambda s: s.select_by_tag("user"),
    "exclude": lambda s: s.excluding_by_name("note"),
    "sum": lambda s: s + Schema(["z"]),
    "sum on the right": lambda s: Schema(["z"]) + s,
    "plus None": lambda s: s + None,
    "None plus": lambda s: None + s,
    "minus None": lambda s: s - None,
    "facts": lambda s: s.with_facts(name="x"),
    "without tags": lambda s: s.without_tags("item", "price"),
}


@pytest.mark.parametrize("derive", DERIVED.values(), ids=DERIVED)
def test_no_two_schemas_share_a_column(schema, derive):
    derived = derive(schema)
    derived["id"].remove_tag("user")
    schema["id"].remove_tag("categorical")
    assert (schema["id"].tags, derived["id"].tags) == (
        TagSet("user_id"),
        TagSet(["categorical", "id"]),
    )


def test_assignment_takes_a_copy_with_its_fields(schema):
    column = ColumnSchema("s", "x", dtype="struct", fields=[ColumnSchema("f", "y")])
    schema["s"] = column
    column.remove_tag("x").fields[0].remove_tag("y")
    assert (schema["s"].tags, schema["s"].fields[0].tags) == (TagSet("x"), TagSet("y"))


def test_copies_without_tags_or_properties(schema):
    assert not schema.without_tags("categorical").select_by_tag("categorical")
    some = schema.without_tags("categorical", columns="id").without_properties("a", ["item_id"])
    assert some.select_by_tag("categorical").column_names == ["item_id"]
    assert [dict(column.free_properties) for column in some] == [{}, {"a": 2}, {}, {}]


def test_a_sum_merges_shared_columns(schema):
    right = ColumnSchema("item_id", "continuous", {"b": 2}, "float32", dims=(None, 2))
    total = schema + Schema(["new", right])
    assert total.column_names == ["id", "price", "note", "new", "item_id"]
    merged = total["item_id"]
    assert (merged.dtype, merged.shape) == (dtypes.float32, Shape((None, 2)))
    assert (merged.tags, merged.free_properties) == (
        TagSet(["item", "continuous"]),
        {"a": 1, "b": 2},
    )
    assert (total - schema).column_names == ["new"]


def test_adding_a_bare_name_erases_nothing(schema):
    assert schema + Schema(["item_id"]) == schema


def test_equality_ignores_only_the_order(schema):
    assert Schema(list(schema)[::-1], name="orders") == schema
    assert schema.with_facts(max_rows=0) != schema
    assert schema.without_tags("user") != schema


def test_arrow_both_ways():
    point = pa.struct([pa.field("x", pa.float32(), nullable=False)])
    arrow = pa.schema(
        [
            pa.field("id", pa.uint64(), nullable=False),
            ("vectors", pa.list_(pa.list_(pa.float16(), 4))),
            ("points", pa.list_(point)),
            ("at", pa.timestamp("ms", "UTC")),
            ("nothing", pa.null()),
        ]
    )
    schema = Schema.from_arrow(arrow)
    assert (schema["id"].nullable, schema["id"].shape) == (False, Shape((None,)))
    assert schema["vectors"].shape == Shape((None, None, 4))
    assert schema.to_arrow() == arrow
    with pytest.raises(ValueError, match="two fields named 'a'"):
        Schema.from_arrow(pa.schema([("a", pa.int8()), ("a", pa.int8())]))


def test_to_pandas_flattens_properties(schema):
    frame = schema.to_pandas()
    assert list(frame["name"]) == schema.column_names
    assert frame["properties.domain.max"][0] == 9


def test_a_bare_name_in_a_list_erases_nothing():
    known = ColumnSchema("a", dtype="int8")
    assert Schema([known, "a"]) == Schema(["a", known]) == Schema([known])


def test_two_tags_outside_a_list_are_pointed_out():
    for method in (Schema().select_by_tag, Schema().excluding_by_tag):
        with pytest.raises(TypeError, match="as a list"):
            method(Tags.USER, Tags.ITEM)


@pytest.mark.parametrize(
    ("selector", "selected", "left"),
    [
        (ColumnSelector(["c", "absent"], tags=[Tags.USER]), "ca", "b"),
        (ColumnSelector("*"), "abc", ""),
        (ColumnSelector(), "", "abc"),
        (None, "abc", "abc"),
    ],
)
def test_a_selector_selects_and_excludes(selector, selected, left):
    schema = Schema([ColumnSchema("a", Tags.USER), "b", "c"])
    for result, names in ((schema.select(selector), selected), (schema.excluding(selector), left)):
        assert result.column_names == list(names)
        assert result is not schema


def test_names_are_no_selector():
    with pytest.raises(TypeError, match="_by_name"):
        Schema(["a"]).excluding(["a"])
