import socket
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_cli import cluster, main
from merlin_cli.commands import validate
from merlin_schema.limits import MAX_COLUMNS, MAX_SCHEMA_BYTES

ORDERS = "validate schema.pbtxt --data orders.csv"


def oversized(path):
    with path.open("wb") as file:
        file.truncate(MAX_SCHEMA_BYTES + 1)


def text(content):
    return lambda path: path.write_text(content())


NOT_SCHEMAS = {
    "empty": (text(str), "empty"),
    "cut": (text(lambda: 'column {\n  name: "a"\n  int_range { min'), "bad:3"),
    "cut JSON": (text(lambda: '{"column": [\n{"name": '), "bad:2"),
    "typo": (text(lambda: 'column {\n  name: "a"\n  dtpye: "int8"\n}'), "dtype"),
    "parquet": (lambda path: pq.write_table(pa.table({"a": [1]}), path), "Parquet"),
    "csv": (text(lambda: Path("orders.csv").read_text()), "bad"),
    "large": (oversized, "64 MiB"),
    "deep": (text(lambda: 'column { name: "a" ' + 'field { name: "a" ' * 2000), "32"),
    "wide": (
        text(lambda: "".join(f'column {{ name: "c{i}" }}\n' for i in range(MAX_COLUMNS + 1))),
        "100,000",
    ),
}


@pytest.mark.parametrize(("write", "words"), NOT_SCHEMAS.values(), ids=NOT_SCHEMAS)
def test_what_is_not_a_schema_gets_one_finding(run, write, words):
    write(Path("bad"))
    result = run("validate bad")
    assert (result.status, result.err, result.out.count("error[")) == (1, "", 1)
    assert words in result.out


def test_a_schema_that_does_not_parse_stops_a_check_of_data(run):
    Path("bad.pbtxt").write_text('column {\n\tname: "a" dtpye: "int8"\n}')
    result = run("validate bad.pbtxt --data orders.csv")
    assert result.status == 2
    assert '| name: "a" dtpye: "int8"\n          |           ^' in result.out
    assert "No data was checked" in result.out


@pytest.mark.parametrize(
    "line",
    [
        "validate absent",
        "validate hollow",
        "validate schema.pbtxt --data absent",
        "validate schema.pbtxt --data hollow",
        "validate schema.pbtxt --data absent*.csv",
        "validate schema.pbtxt --data absent --ignore file.unreadable",
        "validate absent://bucket/schema.pbtxt",
        "show absent",
        "convert absent out.json",
    ],
)
def test_a_missing_input_is_unchecked(run, line):
    Path("hollow").mkdir()
    result = run(f"{line} --format json")
    assert (result.status, result.json["ok"], result.err) == (2, False, "")
    assert result.named("unchecked") == [("file.unreadable", "")]
    assert ("hollow" if "hollow" in line else "absent") in result.json["unchecked"][0]["message"]
    assert run(line).status == 2


def test_a_mistyped_path_gets_a_suggestion(run):
    assert "did you mean `schema.pbtxt`?" in run("validate shema.pbtxt").out
    assert "did you mean `orders.csv`?" in run("validate schema.pbtxt --data order.csv").out
    assert "did you mean `schema.pbtxt`?" in run("validate schema.pb").out


def test_a_shared_suffix_is_no_reason_for_a_suggestion(run):
    assert "did you mean" not in run("validate me.pbtxt").out
    assert "did you mean" not in run("validate schema.pbtxt --data nope.csv").out


@pytest.mark.parametrize("line", ["orders.csv", "schema.pbtxt orders.csv", "orders.csv --data x"])
def test_data_in_place_of_a_schema_is_told_where_it_goes(run, line):
    assert "data goes after --data" in run(f"validate {line}").out


@pytest.mark.parametrize("joint", [" ", "="])
def test_the_value_of_a_mistyped_flag_is_not_shown(run, joint):
    result = run(f"show schema.pbtxt --storage-opton{joint}secret=hunter2")
    assert "did you mean `--storage-option`?" in result.err
    assert "hunter2" not in result.err


def test_a_waiver_with_a_mistyped_column_is_pointed_out(run):
    assert "did you mean `value.max:item_id`?" in run(f"{ORDERS} --ignore value.max:itemid").out
    assert "did you mean" not in run(f"{ORDERS} --ignore value.null:order_id").out


@pytest.mark.parametrize("flag", ["", "--ignore file.unreadable"])
def test_a_file_that_was_not_read_is_not_said_to_be_checked(run, flag):
    Path("cut.parquet").write_bytes(b"PAR1 and no more")
    assert "No data was checked" in run(f"validate schema.pbtxt --data cut.parquet {flag}").out
    assert "Checked 10 rows" in run(f"{ORDERS} cut.parquet {flag}").out


@pytest.mark.parametrize("content", [b"", b"PAR1 and no more", b"\x89PNG\r\n\x1a\n\0\0\0"])
def test_what_is_not_data_is_unchecked(run, content):
    Path("data.parquet").write_bytes(content)
    result = run("validate schema.pbtxt --data data.parquet --format json")
    assert (result.status, result.json["errors"]) == (2, [])
    assert result.named("unchecked") == [("file.unreadable", "")]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "name a command"),
        ("vaildate", "did you mean `validate`?"),
        ("validate", "SCHEMA"),
        ("validate --data orders.csv schema.pbtxt", "every path after --data"),
        (f"{ORDERS} --scna", "`--scna` is not a flag; did you mean `--scan`?"),
        (f"{ORDERS} --strict", "did you mean `--strict-dtypes`?"),
        ("show schema.pbtxt orders.csv", "too many arguments: orders.csv"),
        (f"{ORDERS} --ignore value.min,value.max", "one rule at a time"),
        (f"{ORDERS} --ignore list.*", "list.length, list.null_element"),
        (f"{ORDERS} --format xml", "json"),
        (f"{ORDERS} --ignore value.maxx:item_id", "did you mean `value.max`?"),
        (f"{ORDERS} --storage-option anon", "KEY=VALUE"),
        (f"{ORDERS} --sep abc", "--sep"),
        (f"{ORDERS} --data-format parqet", "parquet"),
        (f"{ORDERS} --output absent/report.txt", "folder does not exist"),
        (f"{ORDERS} --output ./orders.csv", "would overwrite"),
        ("validate schema.pbtxt orders.csv --data orders.csv", "one schema"),
        ("explain value.maxx", "did you mean `value.max`?"),
        ("convert schema.pbtxt out.toml", ".pbtxt"),
        ("export workflow -o -", "not to standard output"),
        ("convert schema.pbtxt orders.csv/out.json", "cannot write"),
    ],
)
def test_a_mistaken_command_line_gets_one_line(run, line, words):
    result = run(line)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err


def test_a_scheduler_needs_the_extra(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = run(f"{ORDERS} --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert result.status == 2
    assert "merlin-schema[cluster]" in result.err


def test_a_scheduler_that_does_not_answer(run, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = run(f"{ORDERS} --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "cannot reach" in result.err


def test_a_fault_of_ours_is_not_a_verdict_on_the_data(monkeypatch, capsys):
    monkeypatch.setattr(validate, "lint", lambda _: {}["hunter2-" + "secret"])
    assert main(["validate", "schema.pbtxt", "--storage-option", "secret=hunter2-secret"]) == 2
    error = capsys.readouterr().err
    assert "please report it" in error
    assert "hunter2-secret" not in error
