import pickle
from xml.etree import ElementTree

import pyarrow as pa
import pytest

from merlin_dag import ColumnSelector, Graph, Node, Subgraph, Workflow, ops
from merlin_schema import ColumnSchema, Schema, Tags
from tests.dag.operators import Above, Double, Prefix

TABLE = pa.table({"a": [1, 2], "b": [3, 4], "c": [5, 6]})


def result(node):
    return Workflow(node).fit_transform(TABLE).to_pydict()


def test_selectors_are_values_that_keep_their_tags_and_groups():
    selector = ColumnSelector(["a", ["b", "c"], "a"], tags="user") + "d" + Tags.ITEM
    assert selector.names == ["a", "d", "b", "c"]
    assert selector.grouped_names == ["a", "d", ("b", "c")]
    assert selector.tags == [Tags.USER, Tags.ITEM]
    assert selector != ColumnSelector(selector.grouped_names)
    assert selector.filter_columns(ColumnSelector("b")).names == ["a", "d"]
    assert (selector + ColumnSelector("*")).all
    assert not ColumnSelector()
    schema = Schema(["c", ColumnSchema("u", tags="user"), "b", "a"])
    assert selector.resolve(schema).grouped_names == ["a", "u", ("b", "c")]


@pytest.mark.parametrize("names", [[["a", ["b"]]], [Node("a")], Node("a"), 3])
def test_a_selector_refuses_what_is_not_a_name(names):
    with pytest.raises((TypeError, ValueError), match=r"names"):
        ColumnSelector(names)


def test_groups_reach_the_next_operator():
    seen = []

    class Watch(Double):
        def compute_output_schema(self, input_schema, col_selector):
            seen.append(col_selector.grouped_names)
            return super().compute_output_schema(input_schema, col_selector)

    schema = Schema.from_arrow(TABLE.schema)
    Graph((Node("c") + [["a", "b"]]) >> Watch()).construct_schema(schema)  # noqa: RUF005
    Graph([Node("a"), "b" >> Prefix("x")] >> Watch()).construct_schema(schema)
    assert seen == [["c", ("a", "b")], [("a", "xb")]]


@pytest.mark.slow
def test_a_long_chain_and_stacked_diamonds_run_each_node_once(tmp_path):
    calls = []

    class Count(Prefix):
        data_form = "arrow"

        def transform(self, col_selector, table):
            calls.append(self)
            return table

    chain = diamonds = Node("a")
    for _ in range(2000):
        chain >>= ops.AddTags(["deep"])
    for _ in range(40):
        diamonds = ((diamonds >> Count("")) + (diamonds >> Prefix("x")))[["a"]] >> Count("")
    assert result(diamonds) == {"a": [1, 2]}
    assert len(calls) == len(set(calls)) == 80
    pickle.loads(pickle.dumps(Workflow(chain))).fit(TABLE).save(tmp_path)
    assert Workflow.load(tmp_path).transform(TABLE).to_pydict() == {"a": [1, 2]}


def test_a_graph_draws_itself_with_names_as_text():
    picture = ElementTree.fromstring(Workflow(("<b>&" >> Double()) + "c")._repr_svg_())
    tagged = lambda name: picture.findall(f".//{{*}}{name}")  # noqa: E731
    assert [text.text for text in tagged("text")] == ["[<b>&]", "Double", "[c]", "+"]
    assert len(tagged("path")) == 3


def test_a_sum_of_hundreds_keeps_its_order_and_its_last_word():
    names = [f"c{i}" for i in range(300)]
    total = sum(name >> ops.AddTags("first") for name in names) + ("c7" >> ops.AddTags("last"))
    output = Workflow(total).fit_schema(Schema(names)).output_schema
    assert output.column_names == names
    assert output.select_by_tag("last").column_names == ["c7"]


def test_a_dependency_on_the_data_is_refused_after_a_filter():
    kept = ["a", "b"] >> Above("a", 1)
    with pytest.raises(ValueError, match=r"depends on \['c'\].*Above"):
        result(kept >> ops.UDF(lambda column, frame: column, dependency="c"))


def test_an_unknown_subgraph_names_the_known_ones():
    with pytest.raises(ValueError, match=r"0 subgraphs are named 'x'.*inner"):
        Graph(Node() >> Subgraph("inner", "a" >> Double())).subgraph("x")


def test_a_node_is_a_value():
    assert Node().selector == ColumnSelector("*")
    with pytest.raises(AttributeError):
        (("a" >> Double()) + "b").parents = ()
