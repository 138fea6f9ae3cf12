"""What a report says of its run."""

import json
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest

from merlin_io import Dataset
from merlin_schema import check, drift, lint, load
from merlin_schema.stores import small_files


@pytest.fixture(autouse=True)
def contract(folder):
    Path("c.pbtxt").write_text(
        'name: "<u>" version: "2.1" allow_undeclared: true column {name: "x"}'
    )
    Path("x.csv").write_text("x\n1\n")


def test_reports_say_when_and_on_what_and_still_compare_equal():
    schema, before = load("c.pbtxt"), datetime.now(UTC)
    first, second = (Dataset(path).check(schema) for path in (Path("x.csv"), ["x.csv"]))
    assert before <= first.run.time <= second.run.time <= datetime.now(UTC)
    assert (first, hash(first), repr(first)) == (second, hash(second), repr(second))
    stored = (lint(schema) + first).ignoring("value.max").to_proto().run
    assert (stored.data, stored.schema_file) == (["x.csv"], "c.pbtxt")
    assert (stored.schema_name, stored.schema_version) == ("<u>", "2.1")
    assert datetime.fromisoformat(stored.time) == first.run.time
    assert Dataset("x.csv").quarantine("out", schema).run.data == ("x.csv",)
    assert (check({"x": [1]}, schema).run.data, lint(schema).run) == ((), None)


def test_the_time_is_the_one_that_was_set(run):
    then = datetime(2026, 3, 1, tzinfo=UTC)
    assert Dataset("x.csv").check(load("c.pbtxt"), now=then).run.time == then
    for line in "validate c.pbtxt --data x.csv", "drift x.csv x.csv":
        found = run(line, "--now", "2026-03-01T01:00+01:00", "--format", "json").json["run"]
        assert found["time"] == "2026-03-01T00:00:00.000000Z"


def test_the_choice_of_rows_is_named(run):
    chosen = Dataset(Dataset("x.csv", where="x > 0"), where="x < 5")
    found = chosen.check(load("c.pbtxt")).run
    assert (found.data, found.where) == (("x.csv",), "(x > 0) AND (x < 5)")
    found = drift(Dataset("orders.csv"), chosen).run
    assert (found.base, found.data) == (("orders.csv",), ("x.csv",))
    found = run("validate c.pbtxt --data x.csv --where x>0 --snapshot 0 --format json").json["run"]
    assert (found["where"], found["snapshot"]) == ("x>0", "0")


def test_a_run_holds_no_credentials():
    url = "memory://ann:hunter2@runs/x.csv"
    small_files.write(url, b"x\n1\n", None)
    report = Dataset(url).check(load("c.pbtxt"))
    assert json.loads(report.to_json())["run"]["data"] == ["memory://runs/x.csv"]


def test_the_formats_show_it(run):
    line = "validate c.pbtxt --data x.csv --format"
    suite = ElementTree.fromstring(run(line, "junit").out)[0]
    facts = {fact.get("name"): fact.get("value") for fact in suite.iter("property")}
    assert (facts["data"], facts["schema_name"], facts["schema_version"]) == ("x.csv", "<u>", "2.1")
    assert datetime.fromisoformat(suite.get("timestamp") + "Z") <= datetime.now(UTC)
    assert "&lt;u&gt;, version 2.1" in run(line, "html").out


def test_a_run_that_could_not_check_says_what_it_tried(run):
    found = run("validate c.pbtxt --data absent.csv --format json").json["run"]
    assert (found["data"], found["schema_version"]) == (["absent.csv"], "2.1")
    assert "run" not in run("validate c.pbtxt --format json").json


def test_a_failure_names_the_owner(run):
    Path("o.pbtxt").write_text('owner: "growth" column {name: "x" int_range {max: 0}}')
    for name in ("text", "github", "junit", "json", "html"):
        assert "growth" in run("validate o.pbtxt --data x.csv --format", name).out
    assert "owner: growth" in str(check({"x": [1]}, load("o.pbtxt")))
    assert "growth" not in str(check({"x": [0]}, load("o.pbtxt")))
