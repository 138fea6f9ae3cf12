"""`Derive`, and `Filter` with an expression."""

import datetime
import pickle
import random
import re
import warnings
from contextlib import suppress

import pyarrow as pa
import pytest

from merlin_dag import Subgraph, Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, ValidationError, check, dtypes
from tests.schema.expressions import random_expressions as randoms

MONDAY = datetime.datetime(2024, 1, 1, 9)
TABLE = pa.table(
    {
        "rating": pa.array([5, 2, None], pa.int8()),
        "genres": ["a|b", "c", None],
        "ts": [MONDAY, MONDAY + datetime.timedelta(days=6), None],
        "hex": ["ff", "0a", None],
        "unit price": [1.5, 2.0, 4.0],
    }
)


def run(node, data=TABLE):
    return Workflow(node).transform(data, strict=True).to_pydict()


def test_everyday_features_need_no_code_and_load_without_any(tmp_path):
    derive = ops.Derive(
        {"half price": '"unit price" / 2'},
        genres="string_split(genres, '|')",
        weekday="isodow(ts)",
        id="('0x' || hex)::BIGINT",
        liked="(rating > 3)::TINYINT",
    )
    workflow = Workflow(["genres"] >> derive >> ops.Filter("weekday IS NOT NULL")).fit(TABLE)
    with warnings.catch_warnings(action="error"):
        workflow.save(tmp_path)
    for each in (workflow, Workflow.load(tmp_path), pickle.loads(pickle.dumps(workflow))):
        assert list(each.transform(TABLE, strict=True).to_pydict().items()) == [
            ("genres", [["a", "b"], ["c"]]),
            ("half price", [0.75, 1.0]),
            ("weekday", [1, 7]),
            ("id", [255, 10]),
            ("liked", [1, 0]),
        ]


def test_the_schema_comes_from_the_tree():
    schema = Schema(
        [
            ColumnSchema("r", dtype="int32", dims=(None,), min=1, max=5, nullable=False),
            ColumnSchema("s", dtype="string", dims=(None,), nullable=False),
            ColumnSchema("l", dtype="int32", is_list=True, is_ragged=True),
        ]
    )
    derive = ops.Derive(
        a="r * 2 - 1", b="a * 0.5", c="string_split(s, ',')", d="list_sum(l)", e="r::DECIMAL(4, 1)"
    )
    _, a, b, c, d, e = Workflow(["r"] >> derive).fit_schema(schema).output_schema
    assert (a.dtype, a.min, a.max, a.nullable) == (dtypes.int64, 1, 9, False)
    assert (b.dtype, b.min, b.max, b.allow_nan) == (dtypes.float64, 0.5, 4.5, False)
    assert (c.dtype, c.is_ragged, c.nullable) == (dtypes.string, True, False)
    assert (d.dtype, d.min, d.nullable) == (dtypes.int64, None, True)
    assert e.dtype.to_arrow == pa.decimal128(4, 1)


def test_a_replaced_column_keeps_its_place_and_purpose_and_a_new_one_has_no_tags():
    tags = [Tags.TARGET, Tags.REGRESSION, "mine"]
    schema = Schema([ColumnSchema("r", tags, dtype="int8", dims=(None,)), ColumnSchema("x", "a")])
    for text, kept in (("r + 1", tags), ("r > 3", [Tags.TARGET, "mine"])):
        output = Workflow(ops.Derive(new="x", r=text)).fit_schema(schema).output_schema
        assert [(c.name, set(c.tags)) for c in output] == [
            ("r", set(kept)),
            ("x", {"a"}),
            ("new", set()),
        ]


def test_expressions_see_earlier_results_whichever_outputs_are_asked_for():
    node = ["a"] >> ops.Derive(before="a * 10", a="a + b", after="a * 10", one="1")
    data = pa.table({"a": [1, 2], "b": [100, 200]})
    wanted = {"a": [101, 202], "before": [10, 20], "after": [1010, 2020], "one": [1, 1]}
    assert run(node, data) == wanted
    for name, inputs in (("before", ["a"]), ("after", ["a", "b"]), ("one", [])):
        workflow = Workflow(node[name]).fit(data)
        assert workflow.input_schema.column_names == inputs
        assert workflow.transform(data, strict=True).to_pydict() == {name: wanted[name]}
        lazy = workflow.transform(Dataset(data, npartitions=2))
        assert lazy.to_arrow().to_pydict() == {name: wanted[name]}


def test_removing_an_input_removes_only_what_is_made_from_it():
    node = ["hex"] >> ops.Derive(liked="rating > 3", twice="liked::INT * 2", n="length(genres)")
    workflow = Workflow(node).fit(TABLE).remove_inputs("rating")
    assert workflow.transform({"hex": "ff", "genres": "a|b"}) == {"hex": "ff", "n": 3}


def test_a_filter_reads_only_its_own_columns_and_those_asked_for():
    node = ["hex", "genres"] >> ops.Filter("rating >= 2 AND ts < '2024-01-02'")
    workflow = Workflow(node["hex"]).fit(TABLE)
    assert workflow.input_schema.column_names == ["rating", "ts", "hex"]
    assert workflow.transform(TABLE).to_pydict() == {"hex": ["ff"]}
    assert Workflow(node).transform(Dataset(TABLE)).num_rows == 1
    assert run((node >> ops.Derive(one="1"))["one"]) == {"one": [1]}


def test_types_that_only_data_shows_and_subgraphs():
    inner = ["rating"] >> ops.UDF(lambda column: column * 2) >> ops.Derive(y="rating + len(hex)")
    node = ["rating", "hex"] >> Subgraph("inner", inner >> ops.Filter("y > 6"))
    assert run(node) == {"rating": [10], "y": [12]}


def test_items_of_lists_get_the_declared_type():
    data = pa.table({"l": pa.array([[[1], [2, 3]], []], pa.list_(pa.list_(pa.int8())))})
    output = Workflow((ops.Derive(last="l[-1]") >> ops.Validate())["last"]).transform(data)
    assert output["last"].type == pa.list_(pa.int64())
    assert output["last"].to_pylist() == [[2, 3], None]


@pytest.mark.parametrize(
    ("op", "words"),
    [
        (ops.Derive(y="1 + ratng"), r"(?s)`y`, at character 5 .*rating\?.*\n    \^{5}"),
        (ops.Derive(y="z", z="1"), "there is no column 'z'"),
        (ops.Derive(y="genres + 1"), r"cannot take \(string, integer\)"),
        (ops.Derive(y="avg(rating)"), "aggregate avg cannot be used"),
        (ops.Derive(y="NULL"), "give it a type"),
        (ops.Filter("rating"), "not true or false"),
        (ops.Filter("ratng > 1"), "the condition, at .*there is no column 'ratng'"),
    ],
)
def test_a_mistake_is_an_error_at_planning(op, words):
    with pytest.raises(ValidationError, match=words):
        Workflow(["hex"] >> op).fit_schema(Schema.from_arrow(TABLE.schema))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ops.Derive(y="1 +"), r"\^"),
        (lambda: ops.Derive("x + 1"), "name the expression's output"),
        (lambda: ops.Derive(y=abs), "SQL text"),
        (lambda: ops.Derive({"y": "1"}, y="2"), "two expressions"),
        (ops.Derive, "needs an expression"),
        (lambda: ops.Derive(now="x + 1"), "for a column, write Derive"),
        (lambda: ops.Filter(abs, now=MONDAY), "would not see it"),
    ],
)
def test_bad_arguments(make, words):
    with pytest.raises((TypeError, ValueError), match=words):
        make()


@pytest.mark.parametrize(
    "op", [ops.Derive(y="6 // (rating - 2)"), ops.Filter("6 // (rating-2) > 0")]
)
def test_a_row_that_cannot_be_computed_is_an_error_that_shows_it(op):
    with pytest.raises(ValueError, match=r"node 1 .* row with rating = 2: `//` divides by 0"):
        run(["hex"] >> op)


def test_a_row_with_text_and_lists_is_shown():
    data = pa.table({"s": ["1", "x"], "l": [[1], [2, 3]]})
    with pytest.raises(ValueError, match=r"row with s = .x., l = \[2, 3\]: the cast to integer"):
        run(ops.Derive(y="s::BIGINT + len(l)"), data)


def test_a_filter_without_columns_is_refused():
    with pytest.raises(ValueError, match="no column is selected"):
        run([] >> ops.Filter("rating > 2") >> ops.Derive(one="1"))


def test_an_ordered_categorical_is_not_ordered_by_value():
    sizes = pa.DictionaryArray.from_arrays([0, 1], ["S", "L"], ordered=True)
    for op in (ops.Derive(y="size > 'M'"), ops.Filter("size > 'M'")):
        with pytest.raises(ValidationError, match="ordered categorical"):
            run(op, pa.table({"size": sizes}))


def test_now_is_one_instant_for_a_run(tmp_path):
    workflow = Workflow(["hex"] >> ops.Derive(a="now()") >> ops.Derive(b="now()"))
    lazy = workflow.transform(Dataset(TABLE, npartitions=3))
    runs = [lazy.to_arrow(), lazy.to_arrow(), workflow.transform(TABLE)]
    instants = [{*run["a"].to_pylist(), *run["b"].to_pylist()} for run in runs]
    assert [len(each) for each in instants] == [1, 1, 1]
    assert instants[0] == instants[1] != instants[2]

    fixed = ops.Derive(age="date_diff('day', ts, now())", now="2024-01-10")
    Workflow(["ts"] >> fixed >> ops.Filter("ts < now()", now="2024-01-05")).save(tmp_path)
    assert Workflow.load(tmp_path).transform(TABLE)["age"].to_pylist() == [9]


def tight_schema(table):
    """Return a schema that states the ranges and the nulls of these very rows."""
    schema = Schema.from_arrow(table.schema)
    for column in list(schema):
        values = table[column.name].to_pylist()
        facts = {"nullable": None in values}
        numbers = [v for v in values if isinstance(v, int | float) and abs(v) < float("inf")]
        if column.dtype.is_numeric and numbers and len(numbers) + values.count(None) == len(values):
            facts |= {"min": min(numbers), "max": max(numbers)}
            facts |= {"allow_nan": False} if column.dtype.is_float else {}
        schema[column.name] = column.with_facts(**facts)
    return schema


@pytest.mark.slow
def test_random_expressions_give_duckdbs_results_and_meet_their_schemas():
    duckdb = pytest.importorskip("duckdb")
    database, rng, compared = duckdb.connect(), random.Random(0), 0
    database.execute("SET autoinstall_known_extensions = false; SET TimeZone = 'UTC'")
    for _ in range(150):
        ours, theirs = randoms.expression(rng, rng.choice(["int", "float", "bool", "str"]), 2)
        table = randoms.declared_table(randoms.random_values(rng, 6, variety=3))
        workflow = Workflow(["i"] >> ops.Derive(out=ours, now=randoms.NOW))
        try:
            output = workflow.fit_schema(tight_schema(table)).transform(table)
        except ValueError as error:
            assert re.search("be computed|cannot be read as", str(error)), ours  # noqa: PT017
            continue
        assert check(output, workflow.output_schema).ok, ours
        database.register("rows", table)
        with suppress(duckdb.Error):  # It may compute a part that does not decide the result.
            wanted = pa.table(database.sql(f"SELECT {theirs} FROM rows"))[0]
            assert randoms.comparable(output["out"]) == randoms.comparable(wanted), ours
            compared += 1
    assert compared > 100
