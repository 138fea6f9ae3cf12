import re
from pathlib import Path
from xml.etree import ElementTree

from merlin_schema import ColumnSchema, Schema

MARKUP = '<script>alert("x")</script>\x1b[2J\n'
ESCAPED = '<script>alert("x")</script>\\x1b[2J\\n'


def test_the_table_for_a_terminal():
    schema = Schema(
        [
            ColumnSchema("ids", "item_id", dtype="int32", dims=(None, (1, 20)), min=0, max=9),
            ColumnSchema("価格", dtype="float32", max=0.1, float32_bounds=True, nullable=False),
            ColumnSchema(
                "s", dtype="struct", fields=[ColumnSchema("k", allowed_values=[*"abcde"])]
            ),
        ],
        unique_keys=[["ids", "s"]],
    )
    assert str(schema).splitlines() == [
        "column  dtype    shape        tags      constraints",
        "ids     int32    list[1..20]  id, item  0..9",
        "価格    float32  any                    ..0.1; not null",
        "s       struct   any",
        "s.k     unknown  any                    one of 'a', 'b', 'c', 'd' and 1 more",
        "",
        "unique keys: (ids, s)",
    ]


def test_markup_stays_text():
    schema = Schema([ColumnSchema(MARKUP, MARKUP, pattern=MARKUP)], description=MARKUP)
    assert str(schema).count(ESCAPED) == 4
    page = ElementTree.fromstring(f"<div>{schema._repr_html_()}</div>")
    assert page.find(".//script") is None
    assert "".join(page.itertext()).count(ESCAPED) == 4


def test_the_manuals_examples_run(capsys):
    page = (Path(__file__).parents[3] / "docs/reference/model.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "list[1..20]" in capsys.readouterr().out
