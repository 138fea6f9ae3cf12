import pytest

import merlin_dag
from merlin.dag import ColumnSelector, Node, Operator
from merlin.schema import ColumnSchema, Schema, Tags

SCHEMA = Schema(["a", ColumnSchema("b", tags=[Tags.USER]), "c"])


def test_names_come_before_groups():
    selector = ColumnSelector([("a", "b"), "c", "c", ColumnSelector(["d", "e"])])
    assert selector.names == ["c", "a", "b", "d", "e"]
    assert selector.grouped_names == ["c", ("a", "b"), ("d", "e")]
    assert selector._names == ["c"]
    assert selector.subgroups == [ColumnSelector(["a", "b"]), ColumnSelector(["d", "e"])]
    assert not ColumnSelector()


@pytest.mark.parametrize(
    ("names", "error", "words"),
    [
        ([["a", ["b"]]], AttributeError, "Too many"),
        (Node(["a"]), TypeError, "Node"),
        (["b", Node(["a"])], ValueError, "Node"),
    ],
)
def test_what_it_cannot_hold(names, error, words):
    with pytest.raises(error, match=words):
        ColumnSelector(names)


def test_sums():
    a = ColumnSelector("a")
    assert (a + "b" + ["c"] + None).names == ["a", "b", "c"]
    assert ("b" + a).names == ["a", "b"]  # As in merlin-core 23.8.
    assert (a + Tags.USER).tags == [Tags.USER]
    assert (a + ColumnSelector("*")).all
    assert isinstance(a + (["b"] >> Operator()), Node)


def test_tags_count_in_equality_and_survive_a_sum():
    tagged = ColumnSelector(["a"], tags=[Tags.USER])
    assert tagged != ColumnSelector(["a"])
    assert (tagged + "c").tags == [Tags.USER]
    assert len({tagged, ColumnSelector(tagged)}) == 1


def test_resolving_and_filtering():
    assert ColumnSelector("*").resolve(SCHEMA).names == ["a", "b", "c"]
    selector = ColumnSelector(["gone", ["a", "c"]], tags=[Tags.USER]).resolve(SCHEMA)
    assert selector.grouped_names == ["b", ("a", "c")]
    assert selector.filter_columns(ColumnSelector("a")).names == ["b"]
    assert SCHEMA.select(ColumnSelector(tags=[Tags.USER])).column_names == ["b"]


def test_it_converts_both_ways():
    ours = merlin_dag.ColumnSelector(["a", ["b", "c"]], tags=[Tags.USER])
    assert ColumnSelector(ours).to_native() == ours


def test_subgroups_may_be_one_selector():
    selector = ColumnSelector(["w"], subgroups=ColumnSelector(["u", "v"]))
    assert selector.grouped_names == ["w", ("u", "v")]


def test_filtering_with_the_wildcard_gives_the_other_side():
    every, one = ColumnSelector("*"), ColumnSelector(["u"])
    assert every.filter_columns(one).names == one.filter_columns(every).names == ["u"]
