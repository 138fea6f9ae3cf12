import json
import pickle

import pytest

from merlin_schema import Coverage, Example, Finding, Location, Report, SchemaError, ValidationError

HIGH = Finding(
    "value.max",
    "item_id",
    "too high",
    "lower it",
    rows=2**40,
    examples=(Example("part_7.parquet", 0, "50017"),),
    location=Location("schema.pbtxt", 12),
)
ODD = Finding("column.undeclared", "a:b", "not declared")
CUT = Finding("file.unreadable", message="cut short")


def test_ok_means_no_errors_and_nothing_unchecked():
    reports = Report(), Report(warnings=(ODD,)), Report(errors=(HIGH,)), Report(unchecked=(CUT,))
    assert [report.ok for report in reports] == [True, True, False, False]
    assert [bool(report) for report in reports] == [True, True, False, False]


def test_json_has_plain_numbers_and_always_the_lists():
    empty = json.loads(Report().to_json())
    assert (empty["ok"], empty["errors"], empty["warnings"], empty["unchecked"]) == (
        True,
        [],
        [],
        [],
    )
    [error] = json.loads(Report(errors=(HIGH,)).to_json())["errors"]
    assert error["rows"] == 2**40
    assert error["examples"] == [{"file": "part_7.parquet", "row": 0, "value": "50017"}]
    assert error["location"] == {"file": "schema.pbtxt", "line": 12}


def test_the_message_tells_row_0_from_no_row():
    whole_file = Finding("column.missing", examples=(Example("a.csv"),))
    message = Report(5, (HIGH, whole_file), coverage=Coverage(1, 2, 3)).to_proto()
    assert [error.examples[0].HasField("row") for error in message.errors] == [True, False]
    assert (message.ok, message.rows, message.coverage.chunks_read) == (False, 5, 3)


def test_ignoring_waives_by_rule_or_by_column():
    report = Report(errors=(HIGH,), warnings=(ODD,), unchecked=(CUT,))
    assert report.ignoring("value.max:other") == report
    assert report.ignoring("value.max").waived == (HIGH,)
    waived = report.ignoring(["value.max:item_id", "column.undeclared:a:b", "file.unreadable"])
    assert waived == Report(waived=(HIGH, ODD, CUT))


def test_a_sum_lists_nothing_twice_and_keeps_the_coverage():
    linted = Report(warnings=(ODD,))
    checked = Report(7, (HIGH,), (ODD,), coverage=Coverage(1, 0, 1))
    assert linted + checked == checked + linted == checked


def test_text_is_escaped_and_a_pass_says_when_no_data_was_checked():
    text = str(Report(errors=(Finding("value.max", message="a\x1b[2J\nb"),)))
    assert text == "error[value.max]: a\\x1b[2J\\nb"
    assert str(Report()) == "ok; no data checked"
    assert str(Report(3, (ODD,), coverage=Coverage())).endswith("\nnot ok; 3 rows checked")


@pytest.mark.parametrize("kind", [ValidationError, SchemaError])
def test_errors_keep_their_report_across_processes(kind):
    error = pickle.loads(pickle.dumps(kind(Report(errors=(HIGH,)))))
    assert type(error) is kind
    assert isinstance(error, ValueError)
    assert error.report.errors == (HIGH,)
    assert "schema.pbtxt:12" in str(error)


def test_text_shows_the_first_example_of_each_finding():
    examples = (Example(row=3, value="a\n"), Example(row=4, value="b"))
    in_text = Finding("value.parse", examples=(Example("a.csv", 0, "x", 2),))
    report = Report(errors=(HIGH, Finding("value.min", examples=examples), in_text))
    assert str(report).splitlines()[1::2] == [
        "  part_7.parquet, row 0: seen 50017",
        '  row 3: seen "a\\n"',
        "  a.csv, line 2 (row 0): seen x",
    ]
