"""The native dialect, as people write it and as we do."""

import json
import math
import re
from pathlib import Path

import pytest

from merlin_schema import ColumnSchema, Schema
from merlin_schema.dialects import dumps, load, loads, save

SKETCH = """\
format_version: 1
column {
  name: "item_ids"
  dtype: "int32"
  shape { min: 1 max: 20 }
  tag: ["categorical", "id", "item"]
  int_range { min: 0 max: 49999 }
  nullable: false
}
"""
both_dialects = pytest.mark.parametrize("dialect", ["native", "tfmd"])


def test_a_file_written_by_hand_is_what_we_write():
    tags = ["categorical", "item_id"]
    column = ColumnSchema(
        "item_ids", tags, dtype="int32", dims=(None, (1, 20)), min=0, max=49999, nullable=False
    )
    assert loads(SKETCH) == Schema([column])
    assert dumps(Schema([column]), "text").decode() == SKETCH


@both_dialects
@pytest.mark.parametrize("suffix", [".pbtxt", ".json"])
def test_list_limits_stay_ints_and_open_ones_stay_open(tmp_path, dialect, suffix):
    a, b = ColumnSchema("a", dims=(None, (2, 7))), ColumnSchema("b", dims=(None, (3, None)))
    save(Schema([a, b]), tmp_path / f"s{suffix}", dialect)
    back = load(tmp_path / f"s{suffix}")
    assert [column.shape for column in back] == [a.shape, b.shape]
    assert repr([column.shape.as_tuple[1] for column in back]) == "[(2, 7), (3, None)]"


@both_dialects
def test_properties_keep_their_types(tmp_path, dialect):
    usual = {"emb": {"rows": 40, "dim": 16}, "edges": [0.5, 2.5], "note": None}
    odd = {"whole": 2.0, "huge": 10**30, "nan": math.nan, "is_list": "mine"}
    schema = Schema([ColumnSchema("a", properties=usual | odd)])
    save(schema, tmp_path / "s.pbtxt", dialect)
    save(load(tmp_path / "s.pbtxt"), tmp_path / "s.json")
    back = load(tmp_path / "s.json")
    assert (back, back.origin.dialect) == (schema, dialect)
    assert json.dumps(back["a"].properties, sort_keys=True) == json.dumps(
        usual | odd, sort_keys=True
    )


@both_dialects
@pytest.mark.parametrize("encoding", ["text", "json"])
def test_each_fact_knows_its_line(dialect, encoding):
    column = ColumnSchema(
        "b", "item", dtype="int8", dims=(None, 4), min=-77, max=99, nullable=False
    )
    data = dumps(Schema(["a", column], min_rows=55), encoding, dialect)
    schema, lines = loads(data, "s"), ["", *data.decode().splitlines()]
    shown = {
        "min": "-77",
        "max": "99",
        "tags": "tag",
        "dtype": "int8|INT",
        "shape": "shape|value_?[cC]ount",
        "min_non_null_fraction": "nullable|min_?[fF]raction",
    }
    for fact, pattern in shown.items():
        assert re.search(pattern, lines[schema["b"].origin.lines[fact]]), fact
    assert '"b"' in lines[schema["b"].origin.line + 1]
    assert "55" in lines[schema.origin.locate("min_rows").line]


def test_a_converted_file_has_no_needless_spelling():
    tfmd = """feature { name: "a" type: INT presence { min_fraction: 1 } shape {}
              int_domain { max: 3 is_categorical: true } annotation { tag: ["item", "id"] } }"""
    assert b"tfmd" not in dumps(loads(tfmd), "text", "native")


def test_the_examples_in_the_manual_load():
    page = Path(__file__).parents[3] / "docs/reference/format.md"
    examples = re.findall(r"```(?:textproto|json)\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    assert len(examples) >= 3
    assert all(len(loads(example)) for example in examples)
