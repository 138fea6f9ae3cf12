"""A dialect from another package: the example in docs/reference/format.md, installed."""

import importlib.metadata
import re
import sys
from pathlib import Path

import pytest

from merlin_cli import main
from merlin_schema import ColumnSchema, Schema, SchemaError, SchemaWarning, dumps, load, loads, save
from merlin_schema.dialects import DIALECTS
from tests.plugins import forget, install

PAGE = (Path(__file__).parents[3] / "docs/reference/format.md").read_text(encoding="utf-8")
EXAMPLE = re.search(r"## Adding a dialect.*?```python\n(.*?)```", PAGE, re.DOTALL)[1]
STRICT = """
from merlin_schema import Dialect, Finding, Location, Report, Schema, SchemaError

def read(content, name, **options):
    if content == b"%options":
        return Schema(["a"], properties=options), []
    if content == b"%faulty":
        raise SchemaError(Report(errors=(Finding("strict.syntax", message="it is faulty"),)))
    if content == b"%lossy":
        lost = Finding("strict.lost", "a", "a rule is dropped", location=Location(name))
        return Schema(["a"]), [lost]

def write(schema, encoding, **options):
    return b"%faulty", []

STRICT = Dialect(encodings={".strict": "strict"}, read=read, write=write)
"""
SCHEMA = Schema([ColumnSchema("a", dtype="int64"), ColumnSchema("b")])


@pytest.fixture(autouse=True)
def plug_in(tmp_path, monkeypatch):
    def plug_in(package, entries, code):
        monkeypatch.delitem(sys.modules, package, raising=False)
        install(tmp_path, monkeypatch, package, DIALECTS.group, entries, code)

    monkeypatch.chdir(tmp_path)
    forget(DIALECTS)
    plug_in("column_names", {"names": "NAMES"}, EXAMPLE)
    plug_in("strict_dialect", {"strict": "STRICT"}, STRICT)
    yield plug_in
    forget(DIALECTS)


def test_built_in_dialects_list_no_entry_points(monkeypatch):
    monkeypatch.delattr(importlib.metadata, "entry_points")
    save(SCHEMA, "a.pbtxt", "tfmd")
    assert main(["convert", "a.pbtxt", "b.json", "--dialect", "native"]) == 0
    assert load("b.json") == SCHEMA


def test_a_file_is_known_by_content_and_saved_in_its_own_dialect():
    with pytest.warns(SchemaWarning, match="only the name of `a` is kept") as caught:
        save(SCHEMA, "a.names", "names")
    assert caught[0].filename == __file__
    schema = load(Path("a.names").rename("a.pbtxt"))
    assert schema == Schema(["a", "b"])
    with pytest.warns(SchemaWarning):
        assert dumps(schema, "names") == b"%names\na\nb"
    with pytest.raises(ValueError, match=r"end it in \.names"):
        save(schema, "b.txt")
    save(schema, "b.json")
    assert load("b.json").origin.dialect == "native"


def test_a_dialect_gets_the_options_that_were_given():
    assert loads("%options").properties == {}
    assert loads("%options", table_name="t").properties == {"table_name": "t"}


def test_the_dialect_that_claims_a_file_says_what_is_wrong_with_it():
    with pytest.raises(SchemaError, match="it is faulty"):
        loads("%faulty")
    with pytest.raises(SchemaError, match="this is a YAML file"):
        loads("---\nkind: Deployment\n")
    with pytest.raises(SchemaError, match="it is faulty"):
        save(SCHEMA, "a.strict", "strict")
    assert not Path("a.strict").exists()


def test_what_reading_loses_is_reported(capsys):
    Path("a.strict").write_text("%lossy")
    with pytest.warns(SchemaWarning, match="a.strict: a rule is dropped"):
        load("a.strict")
    assert main(["validate", "a.strict"]) == 0
    assert "warning[strict.lost]" in capsys.readouterr().out


def test_commands_take_its_name_and_report_what_it_loses(capsys):
    save(SCHEMA, "a.pbtxt")
    Path("a.csv").write_text("a,b\n1,2\n")
    for command in (["convert", "a.pbtxt", "a.names"], ["infer", "a.csv", "-o", "b.names"]):
        assert main([*command, "--dialect", "names"]) == 0
        assert "warning[names.lost]: only the name of `a`" in capsys.readouterr().out
    assert main(["infer", "a.csv", "--dialect", "strict", "--format", "json"]) == 2
    assert "the encoding is 'strict', not 'json'" in capsys.readouterr().err
    assert main(["convert", "a.pbtxt", "a.avsc", "--dialect", "avro"]) == 2
    assert re.search("native.*tfmd.*names.*strict", capsys.readouterr().err)


def test_a_broken_plug_in_hides_no_other_dialect(plug_in):
    plug_in("broken_dialect", {"broken": "MISSING"}, "")
    with pytest.warns(RuntimeWarning, match="broken_dialect did not load"):
        assert loads("%names\na") == Schema(["a"])
