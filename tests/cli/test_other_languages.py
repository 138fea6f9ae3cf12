"""Every command takes ODCS, JSON Schema and SQL."""

from pathlib import Path

import pytest

from merlin_cli import main
from merlin_schema import load

SCRIPT = """CREATE TABLE other (k INT);
CREATE TABLE t (
  a BIGINT CHECK (a >= 0),
  b TEXT CHECK (mystery(b))
);
"""
FLAGS = ["--table-name", "t", "--sql-dialect", "postgres"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.sql").write_text(SCRIPT)
    Path("t.csv").write_text("a,b\n-1,x\n")


def test_a_file_with_several_tables_needs_a_name(capsys):
    assert main(["convert", "t.sql", "t.pbtxt"]) != 0
    assert "--table-name, or table_name= in Python: `other`, `t`" in capsys.readouterr().err
    assert main(["show", "t.sql", *FLAGS]) == 0
    assert main(["diff", "t.sql", "t.sql", *FLAGS]) == 0


def test_findings_show_the_line_and_what_is_not_evaluated_never_passes(capsys):
    assert main(["validate", "t.sql", "--data", "t.csv", *FLAGS]) == 2
    out = capsys.readouterr().out
    assert "t.sql:3" in out
    assert "a BIGINT CHECK (a >= 0)," in out
    assert main(["convert", "t.sql", "t.pbtxt", *FLAGS]) == 0
    assert "warning[schema.unevaluated]" in capsys.readouterr().out
    assert load("t.pbtxt").origin.dialect == "native"
    assert main(["validate", "t.pbtxt", "--data", "t.csv", "--ignore", "value.min"]) == 2


@pytest.mark.parametrize(
    ("target", "dialect", "is_lost"),
    [("o.yaml", "odcs", False), ("o.json", "json-schema", True), ("o.sql", "sql", True)],
)
def test_convert_reports_what_it_loses(target, dialect, is_lost, capsys):
    Path("s.pbtxt").write_text('name: "t" column { name: "a" dtype: "int64" max_distinct: 3 }')
    assert main(["convert", "s.pbtxt", target, "--dialect", dialect]) == 0
    assert ("warning[convert.lost]" in capsys.readouterr().out) == is_lost
    assert load(target).origin.dialect == dialect


def test_convert_does_not_replace_a_file_that_may_hold_more(capsys):
    script = "-- SQL dialect: duckdb\nCREATE TABLE t (a int); INSERT INTO t VALUES (1);"
    Path("x.sql").write_text(script)
    assert main(["convert", "x.sql", "x.sql"]) == 2
    assert "--force" in capsys.readouterr().err
    assert Path("x.sql").read_text() == script


def test_a_suffix_that_only_one_dialect_has_picks_it(capsys):
    Path("s.pbtxt").write_text('column { name: "a" dtype: "int64" }')
    for target, dialect in (("o.yaml", "odcs"), ("o.sql", "sql"), ("o.schema.json", "native")):
        assert main(["convert", "s.pbtxt", target, "--table-name", "t"]) == 0
        assert load(target).origin.dialect == dialect
        assert ("pass --dialect json-schema" in capsys.readouterr().out) == (dialect == "native")
    assert load("o.sql").name == "t"


def test_convert_keeps_the_sql_dialect_that_a_file_names_and_refuses_an_unknown_one(capsys):
    Path("p.sql").write_text("-- SQL dialect: mysql\nCREATE TABLE t (a int);")
    assert main(["convert", "p.sql", "o.sql"]) == 0
    assert Path("o.sql").read_text().startswith("-- SQL dialect: mysql\n")
    assert main(["convert", "p.sql", "o.pbtxt", "--sql-dialect", "postgre"]) == 2
    assert "did you mean `postgres`?" in capsys.readouterr().err


def test_a_table_without_a_prefix_can_be_chosen():
    Path("two.sql").write_text("CREATE TABLE a.t (x int); CREATE TABLE t (y int);")
    assert load("two.sql", table_name="t", sql_dialect="duckdb").column_names == ["y"]


def test_infer_does_not_replace_a_file_that_may_hold_more(capsys):
    assert main(["infer", "t.csv", "--update", "t.sql", *FLAGS]) == 2
    assert "may hold more" in capsys.readouterr().err
    assert Path("t.sql").read_text() == SCRIPT
    assert main(["infer", "t.csv", "--dialect", "sql", "--sql-dialect", "mysql"]) == 0
    assert "CREATE TABLE `data`" in capsys.readouterr().out
