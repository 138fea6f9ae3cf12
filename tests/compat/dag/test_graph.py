import pytest

import merlin.dtypes as md
from merlin.dag import (
    BaseOperator,
    ColumnSelector,
    Graph,
    Node,
    Operator,
    iter_nodes,
    ops,
    postorder_iter_nodes,
    preorder_iter_nodes,
)
from merlin.dag.ops.stat_operator import StatOperator
from merlin.dag.ops.subgraph import Subgraph
from merlin.schema import ColumnSchema, Schema, Tags

SCHEMA = Schema([ColumnSchema(n, ["x"] * (n in "bd"), dtype="int64", dims=(None,)) for n in "abcd"])


def built(node):
    return Graph(node).construct_schema(SCHEMA)


def passed(*names):
    return list(names) >> Operator()


class Reading(Operator):
    dependencies = ("d",)


@pytest.mark.parametrize(
    ("node", "names"),
    [
        (passed("a", "b") + passed("a", "c"), "bac"),
        (passed(["a", "b"], "c"), "cab"),
        ("d" + (passed("a") + "b"), "dab"),
        (ColumnSelector("d") + passed("a"), "ad"),
        (passed("a", "b") - ["a", "z"], "b"),
        (passed("a", "b", "c") - passed("b"), "ac"),
        (["d", "a"] - passed("a"), "d"),
        (["a", "b", "c"] >> Operator() - ["a"] - "c", "b"),
        (passed("a", "b", "c")["c", "a"], "ca"),
        (ColumnSelector(tags=["x"]) >> Operator, "bd"),
        (ColumnSelector("a") >> (lambda column: column), "a"),
        (["a"] >> Reading(), "a"),
        (passed("a") >> Reading(), "ad"),
        (["a", "b"] >> ops.UDF(lambda column, frame: column, dependency=["b"]), "a"),
        (Operator(), "abcd"),
    ],
)
def test_the_columns_of_an_expression(node, names):
    assert built(node).output_schema.column_names == list(names)


def test_a_sum_is_flat_and_leaves_its_operands_alone():
    first, second = passed("a"), passed("b")
    pair = first + second
    total = pair + "c"
    assert (total.label, total.parents, len(total.dependencies)) == ("+", [first], 2)
    assert pair.dependencies == [second]
    assert pair + [] is pair + None is pair  # noqa: RUF005


def test_groups_reach_the_operator_after_a_sum():
    node = passed("a") + [passed("b"), passed("c")] >> Operator()  # noqa: RUF005
    built(node)
    assert node.input_columns.grouped_names == ["a", ("b", "c")]


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda: Node("a"), TypeError, "list or a ColumnSelector"),
        (lambda: Node.construct_from(3), TypeError, "Cannot convert"),
        (lambda: passed("a") >> 3, ValueError, "operator or callable"),
        (lambda: passed("a").output_columns, RuntimeError, "aren't computed"),
        (lambda: passed("a").input_columns, RuntimeError, "aren't computed"),
        (lambda: built(passed("z")), ValueError, "Missing column"),
        (lambda: built(passed("a")["b"]), ValueError, "Missing column"),
        (lambda: built(passed("a")).subgraph("s"), ValueError, "No subgraph"),
        (lambda: Graph(Subgraph("s", ["a"]) + Subgraph("s", ["b"])), ValueError, "repeated"),
        (lambda: built(passed("a")).remove_inputs(["a"]), ValueError, "no output"),
        (lambda: ops.UDF(None), ValueError, "function"),
        (lambda: ops.Rename(), ValueError, "postfix"),
        (lambda: built(["a", "b"] >> ops.Rename(name="c")), RuntimeError, "one column"),
        (lambda: StatOperator().clear(), NotImplementedError, "needs clear"),
    ],
)
def test_errors(attempt, error, words):
    with pytest.raises(error, match=words):
        attempt()


def test_hooks_are_called_in_order_with_their_old_arguments():
    calls = []

    class Noting(Reading):
        def load_artifacts(self, path):
            calls.append(path)

        def compute_input_schema(self, root, parents, deps, selector):
            calls.append([root.column_names, parents.column_names, deps.column_names])
            return parents + deps

        def compute_selector(self, schema, selector, parents, deps):
            calls.append([selector.names, parents.names, deps.names])
            return parents + deps

        def validate_schemas(self, parents, deps, inputs, outputs, strict):
            calls.append([*(s.column_names for s in (parents, deps, inputs, outputs)), strict])

    built(["a"] >> Noting())
    a, d = ["a"], ["d"]
    assert calls == ["", [list("abcd"), a, d], [a, a, d], [a, d, a + d, a + d, False]]


def test_an_output_takes_after_its_first_input_and_the_underscore_hooks():
    class Joining(BaseOperator):
        output_tags = (Tags.CONTINUOUS,)
        output_properties = {"new": 2}  # noqa: RUF012

        def column_mapping(self, selector):
            return {"both": selector.names}

        def _compute_dtype(self, column, inputs):
            return super()._compute_dtype(column, inputs).with_dtype("float32")

    first = ColumnSchema("p", [Tags.CATEGORICAL, "x"], {"old": 1}, "int8", dims=(None, 3))
    op, selector = Joining(), ColumnSelector(["p", "a"])
    both = op.compute_output_schema(SCHEMA + Schema([first]), selector).first
    assert both == ColumnSchema(
        "both", ["x", Tags.CONTINUOUS], {"old": 1, "new": 2}, "float32", dims=(None, 3)
    )
    assert op.output_column_names(selector).names == ["both"]
    assert op._get_columns({"a": 1, "b": 2}, ColumnSelector("a")) == {"a": 1}


def test_dynamic_dtypes_come_from_the_previous_schema():
    before = Schema([ColumnSchema("a", dtype="float32")])
    arguments = SCHEMA, ColumnSelector("a"), before
    assert ops.UDF(abs).compute_output_schema(*arguments).first.dtype == md.float32
    assert Operator().compute_output_schema(*arguments).first.dtype == md.int64


def test_a_node_checks_its_input_against_those_before_it():
    node = passed("a")
    built(node)
    node.input_schema = Schema([ColumnSchema("a", dtype="float32")])
    with pytest.raises(ValueError, match="Mismatched dtypes"):
        node.validate_schemas(SCHEMA)
    node.input_schema = Schema(["z"])
    with pytest.raises(ValueError, match="Missing column"):
        node.validate_schemas(SCHEMA)


def test_nodes_can_be_linked_by_hand():
    node, a, b = Node(), Node(["a"]), Node(["b"])
    node.op = Operator()
    a.add_child(node)
    node.add_parent(b)
    node.add_dependency("c")
    assert built(node).output_schema.column_names == ["a", "b"]
    assert node.dependency_columns.names == ["c"]
    a.remove_child(node)
    b.selector = ["d"]
    assert (a.children, built(node).output_schema.column_names) == ([], ["d"])


def test_an_operator_chooses_the_class_of_nodes_and_is_exported():
    class Serving(Node):
        pass

    class Served(Operator):
        exportable_backends = ("ensemble",)

        def create_node(self, selector):
            return Serving(selector)

        def export(self, path, input_schema, output_schema, node_id, version):
            return path, output_schema.column_names, node_id, version

    node = built(["a"] >> Served()).output_node
    assert type(node >> Operator()) is Serving
    assert (node.exportable("ensemble"), node.exportable("other")) == (True, False)
    assert (node.export_name, node.export("out", 7)) == ("served", ("out", ["a"], 7, 1))
    assert "Served" in node.graph._repr_svg_()


def test_each_walk_yields_a_shared_node_once():
    leaf = Node(["a"])
    short, middle = leaf >> Operator(), leaf >> Operator()
    long = middle >> Operator() >> Operator()
    top = short + long
    assert list(iter_nodes([top]))[:4] == [top, short, long, leaf]
    assert list(preorder_iter_nodes(top))[-2:] == [middle, leaf]
    assert list(postorder_iter_nodes([top])) == [leaf, short, middle, *long.parents, long, top]
    outer = ["a"] >> Subgraph("s", top)
    assert [len(list(iter_nodes([outer], flat))) for flat in (False, True)] == [2, 8]


def test_what_a_graph_tells():
    renamed = ["a", "b"] >> ops.Rename(postfix="2")
    graph = Graph(renamed + ("c" >> Subgraph("s", ["c", "d"] >> ops.TagAsUserID())))
    assert (graph.output_schema, graph.input_dtypes) == (None, {})
    graph.construct_schema(SCHEMA)
    assert graph.column_mapping == {"a2": ["a"], "b2": ["b"], "c": ["c"], "d": ["d"]}
    assert graph._input_columns() == list("abcd")
    assert graph.output_dtypes["a2"] == graph.input_dtypes["a"] == md.int64
    assert [leaf.selector.names for leaf in graph.leaf_nodes] == [["a", "b"], ["c"]]
    assert Graph.get_nodes_by_op_type([graph.output_node], ops.Rename) == {renamed}
    assert graph.subgraph("s").output_schema.select_by_tag(Tags.USER_ID).column_names == ["c", "d"]


@pytest.mark.parametrize(
    ("make", "inputs", "outputs"),
    [
        (lambda: (["a", "b"] >> ops.Rename(postfix="2"))["a2", "b2"], ["b"], ["b2"]),
        (lambda: passed("a") + passed("b"), ["b"], ["b"]),
        (lambda: passed(["a", "b"], "c"), ["c"], ["c"]),
        (lambda: (["b"] >> ops.UDF(lambda c, f: c, dependency="a")) + "c", ["c"], ["c"]),
        (lambda: ["a", "b"] >> Subgraph("s", passed("a", "b")), ["b"], ["b"]),
        (lambda: passed("a", "b", "c") - passed("a", "b"), ["b", "c"], ["c"]),
        (lambda: ColumnSelector("*") >> Operator(), list("bcd"), list("bcd")),
    ],
)
def test_an_input_is_removed_with_all_that_is_made_from_it(make, inputs, outputs):
    graph = built(make()).remove_inputs(["a"])
    for _ in range(2):
        assert sorted(graph.input_schema.column_names) == inputs
        assert graph.output_schema.column_names == outputs
        graph.construct_schema(SCHEMA)
