from importlib.metadata import version
from pathlib import Path

import pytest

from merlin_cli import commands, reference
from merlin_cli.modules import module_names
from merlin_schema import diff, drift
from merlin_schema.catalogue import RULES
from merlin_schema.dialects import load

ROOT = Path(__file__).parents[2]


def test_version_and_help(run):
    assert run("--version").out == f"merlin-schema {version('merlin-schema')}\n"
    for name in module_names(commands):
        assert f"\n  {name} " in run("--help").out
        usage = run(f"{name} --help")
        assert (usage.status, "--format" in usage.out, "--output" in usage.out) == (0, True, True)


def test_show(run):
    assert run("show schema.pbtxt").out == f"{load('schema.pbtxt')}\n"
    run("show schema.pbtxt --tag item_id --tag time --format json --output some.json")
    assert load("some.json") == load("schema.pbtxt")[["item_id", "placed_at"]]


def test_show_names_a_tag_that_nothing_has(run):
    assert "did you mean `categorical`?" in run("show schema.pbtxt --tag categorial").err


def test_show_keeps_complaints_out_of_its_result(run):
    result = run("show orders.csv")
    assert (result.status, result.out) == (1, "")
    assert "orders.csv" in result.err


@pytest.mark.parametrize("dialect", ["native", "tfmd"])
@pytest.mark.parametrize("name", ["out.pbtxt", "out.json", "out.pb"])
def test_convert_keeps_the_schema_and_may_replace_its_own_output(run, name, dialect):
    for _ in range(2):
        result = run(f"convert schema.pbtxt {name} --dialect {dialect}")
        assert result.status == 0
    assert "comments in schema.pbtxt were not carried over" in result.out
    assert "Passed" not in result.out
    assert load(name) == load("schema.pbtxt")
    assert run(f"convert {name} again.json").status == 0
    assert load("again.json").origin.dialect == dialect


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_convert_spares_comments_unless_forced(run, encoding):
    mine = Path("mine.pbtxt")
    mine.write_text('column { name: "it\'s" }  # Ask before changing.', encoding)
    before = mine.read_bytes()
    result = run("convert schema.pbtxt mine.pbtxt")
    assert (result.status, mine.read_bytes()) == (2, before)
    assert "--force" in result.err
    assert run("convert schema.pbtxt mine.pbtxt --force").status == 0
    assert load(mine) == load("schema.pbtxt")


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_comments_are_seen_in_wide_text_without_a_mark(run, encoding):
    mine = Path("mine.pbtxt")
    mine.write_text('column { name: "a" }  # Ask before changing.', encoding)
    before = mine.read_bytes()
    result = run("convert mine.pbtxt mine.pbtxt --dialect tfmd")
    assert (result.status, mine.read_bytes()) == (2, before)


def test_a_hash_in_a_string_is_no_comment(run):
    Path("mine.pbtxt").write_text('column { name: "a \\" #1" }')
    assert run("convert mine.pbtxt mine.pbtxt --dialect tfmd").status == 0


def test_convert_reports_what_it_drops(run):
    Path("old.pbtxt").write_text('feature { name: "a" type: INT colour: "red" }')
    result = run("convert old.pbtxt new.json --format json")
    assert result.status == 0
    assert "colour" in result.json["warnings"][0]["message"]


def test_explain(run):
    rule = RULES["value.max"]
    assert rule.explanation in " ".join(run("explain value.max").out.split())
    assert run("explain value.max --format json").json["summary"] == rule.summary
    assert [line.split()[0] for line in run("explain").out.splitlines()] == list(RULES)


def test_the_reference_page_is_current():
    page = (ROOT / "docs/reference/rules.md").read_text(encoding="utf-8")
    assert page == reference.page(), "run: python -m merlin_cli.reference docs/reference/rules.md"
    assert all(page.count(f"### {rule}\n") == 1 for rule in RULES)


@pytest.mark.parametrize("content", ['{"column": [{"name": "mine"}]}', '[{"row": 1}]'])
def test_convert_replaces_something_else_only_if_forced(run, content):
    Path("mine.json").write_text(content)
    result = run("convert schema.pbtxt mine.json")
    assert (result.status, Path("mine.json").read_text()) == (2, content)
    assert "--force" in result.err
    assert run("convert schema.pbtxt mine.json --force").status == 0


def test_reports_of_comparisons_say_what_was_compared():
    schema, table = load("schema.pbtxt"), {"a": [1, 2]}
    assert str(diff(schema, schema)) == "ok; no changes"
    assert str(diff(schema, schema[schema.column_names[1:]])).endswith("\nnot ok; 1 change")
    assert str(drift(table, table)) == "ok; 2 rows compared with the base"


def test_sample_reports_as_the_others_do(run):
    result = run("sample schema.pbtxt -o rows.csv --rows 2 --format json --output report.json")
    assert (result.status, result.out) == (0, "")
    assert '"ok": true' in Path("report.json").read_text()
    assert "more than a table can hold" in run(f"sample schema.pbtxt -o x --rows {10**20}").err
