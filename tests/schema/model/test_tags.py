import pickle

import pytest

from merlin_schema import Tags, TagSet


def test_known_names_become_members_and_others_stay():
    assert list(TagSet(["Mine", "CATEGORICAL", "user"])) == [Tags.CATEGORICAL, Tags.USER, "Mine"]
    assert all(tag.value == tag.name.lower() for tag in Tags)


def test_one_string_is_one_tag():
    assert list(TagSet("user")) == [Tags.USER]


@pytest.mark.parametrize(
    ("compound", "parts"),
    [
        (Tags.USER_ID, {Tags.USER, Tags.ID}),
        (Tags.ITEM_ID, {Tags.ITEM, Tags.ID}),
        (Tags.SESSION_ID, {Tags.SESSION, Tags.ID}),
        (Tags.TEXT_TOKENIZED, {Tags.TEXT, Tags.TOKENIZED}),
        (Tags.BINARY_CLASSIFICATION, {Tags.BINARY_CLASSIFICATION}),
    ],
)
def test_compound_tags_are_stored_as_parts(compound, parts):
    assert set(TagSet(compound)) == parts
    assert compound in TagSet(parts)
    assert compound.value in TagSet(parts)
    assert compound not in TagSet(list(parts)[1:])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("categorical", "continuous"),
        ("categorical", "embedding"),
        ("continuous", "embedding"),
        ("id", "continuous"),
        ("id", "embedding"),
    ],
)
def test_conflicts_are_refused_unless_overridden(one, other):
    with pytest.raises(ValueError, match=f"(?i){one}.*{other}.*incompatible"):
        TagSet(one) + other
    assert TagSet([one, "x"]).override(other) == TagSet([other, "x"])
    assert TagSet([other, "x"]).override(one) == TagSet([one, "x"])


@pytest.mark.parametrize("form", [lambda t: t[0], list, tuple, set, TagSet, iter])
def test_operators_take_any_form_and_change_nothing(form):
    tags = TagSet("user")
    assert tags + form([Tags.TIME]) == TagSet(["time", "user"])
    assert tags - form(["user"]) == TagSet()
    assert tags == TagSet("user")


def test_removing_a_compound_tag_spares_other_ids():
    assert TagSet("item_id") - Tags.ITEM_ID == TagSet()
    assert TagSet("user_id") - Tags.ITEM_ID == TagSet("user_id")


def test_a_tag_set_is_a_value():
    tags = TagSet(["b", "a", "user"])
    assert len({tags, TagSet(["user", "a", "b"]), pickle.loads(pickle.dumps(tags))}) == 1
    with pytest.raises(TypeError, match="not 3"):
        TagSet([3])
