"""Workflows that the first release saved. Every later one must load them: never save them again."""

import json
import math
from pathlib import Path

import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_schema import Tags

SAVED = Path(__file__).parent / "format_1"

# They were fitted to these rows:
#   user  item  price  size  seen       label
#   1     tea   4      1.0   [1, 2, 3]  0
#   1     jam   null   3.0   [4]        1
#   2     tea   8      5.0   [5, 6]     0
NEW = pa.table(
    {
        "user": [1, 2],
        "item": ["jam", "rye"],
        "price": [None, 8],
        "size": [5.0, 1.0],
        "seen": [[7], [1, 2, 3]],
    }
)


@pytest.fixture
def columns():
    functions = {"times user": lambda column, frame: column * frame["user"]}
    return Workflow.load(SAVED / "columns", allow=["numpy.negative"], functions=functions)


def test_operators_on_columns_give_what_they_gave(columns):
    expected = {
        "user": [1, 2],
        "item": [4, 2],  # Categorify: tea is 3, jam is 4, and anything else is 2.
        "name": ["jam", None],  # Decategorify
        "user_item": [3, 2],  # Combined: (1, jam) is 3, (1, tea) is 4 and (2, tea) is 5.
        "price": [0, 1],  # FillMissing(6), then Normalize with mean 6 and deviation 2.
        "median": [6, 8],
        "log": pytest.approx([math.log(5), math.log(2)]),  # After Clip(0, 4).
        "bucket": [2, 0],  # The boundaries are 2 and 4.
        "hash": [57, 434],  # Modulo 1,000.
        "share": [0.5, 0.1],  # An inner workflow's NormalizeMinMax, from 0 to 10.
        "seen": [[7, 0], [2, 3]],  # The last two, padded.
        "negative": [-5, -1],
        "product": [5, 2],
        "city": ["Oslo", "Rome"],  # JoinExternal on user.
        "size": [5, 1],
    }
    output = columns.transform(NEW, strict=True)
    assert output.column_names == list(expected)
    assert output.to_pydict() == expected


def test_schemas_and_parts_are_as_they_were(columns):
    schema = columns.output_schema
    assert columns.input_schema.column_names == NEW.column_names  # The label was removed.
    assert all(tag in schema["user"].tags for tag in (Tags.USER, Tags.ID))
    assert all(tag in schema["item"].tags for tag in (Tags.ITEM, Tags.ID, Tags.CATEGORICAL))
    assert set(schema["size"].tags) == {Tags.CONTINUOUS, "c"}
    assert schema["size"].free_properties == {"y": 2, "z": 0.5}
    assert str(schema["product"].dtype) == "float64"
    assert ops.get_embedding_sizes(columns)["item"] == (5, 16)
    assert columns.get_subworkflow("prices").transform({"price": 4}) == {"price": -1}


def test_an_update_keeps_codes_and_a_fit_leaves_the_inner_workflow(columns):
    jam = pa.table({**NEW.to_pydict(), "item": ["jam", "jam"], "label": [0, 1]})
    assert columns.update(jam).transform(NEW)["item"].to_pylist() == [4, 2]
    refitted = columns.fit(jam).transform(NEW).to_pydict()
    assert (refitted["item"], refitted["share"]) == ([3, 2], [0.5, 0.1])


def test_operators_on_rows_give_what_they_gave():
    workflow = Workflow.load(SAVED / "rows", functions={"Filter": lambda f: f["price"] < 100})
    events = {"user": [2, 1, 1, 1, 1], "item": list("abcde"), "price": [3, 9, None, 100, 5]}
    assert workflow.transform(pa.table(events), strict=True).to_pydict() == {
        "user": [1, 2],
        "item_list": [["e", "b"], ["a"]],
        "item_last": ["b", "a"],
        "price_sum": [14, 3],
    }


def test_a_tokenizer_gives_what_it_gave():
    pytest.importorskip("tokenizers")
    assert Workflow.load(SAVED / "text").transform({"item": "jam rye"}) == {
        "item": [3, 1, 0],
        "item_attention_mask": [1, 1, 0],
    }


def test_expressions_give_what_they_gave():
    workflow = Workflow.load(SAVED.parent / "later_operators" / "expressions")
    assert workflow.transform(NEW).to_pylist() == [{"user": 2, "total": 8.0, "a year": 2024}]


def test_every_built_in_operator_is_in_a_saved_folder():
    graphs = (json.loads(path.read_bytes()) for path in SAVED.parent.glob("*/*/workflow.json"))
    saved = {n.get("operator", {}).get("builtin") for graph in graphs for n in graph["node"]}
    public = {getattr(ops, name).__name__ for name in ops.__all__ if name[0].isupper()}
    # An inner workflow is saved as its nodes.
    assert public - saved == {"TransformWorkflow"}
