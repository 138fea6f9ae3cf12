import re
import shutil
from html import unescape
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

from merlin_cli.console import Console
from merlin_cli.credentials import Redactor
from merlin_cli.outcome import Outcome, status_of
from merlin_schema.report import Bin, Distance, Example, Finding, Location, Report

CHECK = "validate schema.pbtxt --data orders.csv"
WAIVERS = "--ignore value.null --ignore value.max --ignore value.allowed"
ODD = "é<b>&\"']]>\0\x1b\ud800\uffff\r\n::error::a,b %0A ##[error]\u2028"
SPELLED = r"""é<b>&"']]>\x00\x1b\ud800\uffff\r\n::error::a,b %0A ##[error]\u2028"""
ODD_FINDING = Finding("value.max", ODD, ODD, ODD, 1, (Example(ODD, 0, ODD),), Location(ODD, 1))


@pytest.fixture
def shown(capsys):
    def shown(form, report, summary=("Done.",), argv=()):
        Console(Redactor(argv)).report(Outcome(report, status_of(report), summary), form)
        return capsys.readouterr().out

    return shown


def cases(xml):
    """Each case's class, name and result, once the totals are seen to agree with them."""
    root = ElementTree.fromstring(xml.encode("ascii"))
    found = [
        (case.get("classname"), case.get("name"), case[0].tag.replace("system-out", "passed"))
        for case in root.iter("testcase")
    ]
    results = [result for *_, result in found]
    expected = [len(results), *map(results.count, ("failure", "error", "skipped"))]
    for totals in (root, *root):
        assert [int(totals.get(n)) for n in ("tests", "failures", "errors", "skipped")] == expected
    return found


def annotations(text):
    """Each workflow command's name, properties and message."""
    return [
        (
            name,
            {k: unquote(v) for k, v in (p.split("=", 1) for p in rest.split(","))},
            unquote(data),
        )
        for name, rest, data in re.findall(r"^\s*::(\w+) ?(.*?)::(.*)$", text, re.MULTILINE)
    ]


def test_junit_has_a_case_for_each_finding(run):
    result = run(f"{CHECK} --format junit --ignore value.null")
    assert result.status == 1
    assert cases(result.out) == [
        ("value.max", "item_id", "failure"),
        ("value.allowed", "status", "failure"),
        ("value.null", "user_id", "skipped"),
    ]
    case = ElementTree.fromstring(result.out).find(".//testcase")
    assert (case.get("file"), case.get("line")) == ("schema.pbtxt", "32")
    assert "line 4 (row 2): seen 50017" in case[0].text


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("validate schema.pbtxt", 0),
        (f"{CHECK} {WAIVERS}", 0),
        ("validate few.pbtxt --data orders.csv", 0),
        ("validate few.pbtxt --data orders.csv --fail-on-warning", 1),
        ("validate broken.pbtxt", 1),
        ("validate broken.pbtxt --data orders.csv", 2),
        ("validate schema.pbtxt --data absent.csv", 2),
    ],
)
def test_every_format_agrees_with_the_exit_status(run, line, status):
    Path("few.pbtxt").write_text('column { name: "status" dtype: "string" }')
    Path("broken.pbtxt").write_text("column {")
    junit, github, html = (run(f"{line} --format {form}") for form in ("junit", "github", "html"))
    assert junit.status == github.status == html.status == status
    statuses = {"passed": 0, "failure": 1, "error": 2, "skipped": -1}
    assert max(statuses[result] for *_, result in cases(junit.out)) == status
    assert ("error" in [name for name, *_ in annotations(github.out)]) == bool(status)
    assert f"<h1>{('Passed', 'Failed', 'Could not check')[status]}</h1>" in html.out


def test_junit_is_valid_whatever_the_text(shown):
    xml = shown("junit", Report(errors=(ODD_FINDING,)), [ODD])
    assert cases(xml) == [("value.max", SPELLED, "failure")]
    assert ElementTree.fromstring(xml).find(".//failure").get("message") == SPELLED


def test_junit_names_are_unique(shown):
    findings = tuple(Finding("value.max", column) for column in ("a", "a", "a (2)", "a", ""))
    names = [name for _, name, _ in cases(shown("junit", Report(unchecked=findings)))]
    assert names == ["a", "a (2)", "a (2) (2)", "a (3)", "(table)"]


def test_junit_passes_only_the_distances_that_met_a_limit(shown):
    rule = "drift.l_infinity"
    limits = {"failed": 0.1, "waived": 0.1, "steady": 0.9, "free": None}
    report = Report(
        errors=(Finding(rule, "failed"),),
        waived=(Finding(rule, "waived"),),
        distances=tuple(Distance(rule, name, 0.5, limit) for name, limit in limits.items()),
    )
    results = {name: result for _, name, result in cases(shown("junit", report))}
    assert results == {"failed": "failure", "waived": "skipped", "steady": "passed"}


def test_github_annotates_the_lines_of_the_schema(run, monkeypatch):
    monkeypatch.delenv("GITHUB_WORKSPACE", raising=False)
    name, properties, message = annotations(run(f"{CHECK} --format github").out)[1]
    assert name == "error"
    assert properties == {"file": "schema.pbtxt", "line": "32", "title": "value.max: item_id"}
    assert "\n  at      orders.csv, line 4 (row 2): seen 50017\n" in message


@pytest.mark.parametrize(
    ("workspace", "checkout", "path"),
    [(".", None, "app/a,b %/s.pbtxt"), (".", "app", "a,b %/s.pbtxt"), ("other", None, None)],
)
def test_github_paths_start_at_the_checkout(run, folder, monkeypatch, workspace, checkout, path):
    inner = folder / "app" / "a,b %"
    inner.mkdir(parents=True)
    shutil.copy("schema.pbtxt", inner / "s.pbtxt")
    if checkout:
        (folder / checkout / ".git").mkdir()
    monkeypatch.setenv("GITHUB_WORKSPACE", str(folder / workspace))
    monkeypatch.chdir(inner)
    for schema in ("./s.pbtxt", inner / "s.pbtxt"):
        out = run("validate --format github", schema, "--data", folder / "orders.csv").out
        assert [properties.get("file") for _, properties, _ in annotations(out)] == [path] * 3


def test_no_text_becomes_a_workflow_command(shown):
    out = shown("github", Report(errors=(ODD_FINDING,)), ["::error::summary", ODD])
    [(_, properties, message)] = annotations(out)
    harmless = SPELLED.replace("##[", r"##\x5b")
    assert properties == {"title": f"value.max: {harmless}"}
    assert message.startswith(f"error[value.max]: {harmless}\n")
    assert "##[" not in out
    assert all(line.startswith("merlin-schema: ") for line in out.splitlines()[1:])


def test_the_page_quotes_the_schema(run):
    assert run(f"{CHECK} --format html --output report.html").status == 1
    assert "<pre>int_range { min: 0 max: 49999 }</pre>" in Path("report.html").read_text("ascii")


def test_text_says_whom_a_change_breaks_whatever_the_options(shown):
    report = Report(errors=(Finding("change.type", "a", breaks=("data", "model")),))
    out = shown("text", report, argv=["--storage-option=profile=data"])
    assert "\n  breaks  data already written, a trained model\n" in out


@pytest.mark.parametrize("form", ["text", "json", "junit", "github", "html"])
def test_no_format_shows_a_credential(shown, form):
    url = "ftp://me:s3cr3t@127.0.0.1/a"
    bins = (Bin(url, 0.5, 0.1), Bin("t0k3n-value", 0.5, 0.9))
    report = Report(
        errors=(Finding("drift.l_infinity", url, f"{url} t0k3n-value"),),
        distances=(Distance("drift.l_infinity", url, 0.4, 0.1, bins),),
    )
    out = unescape(shown(form, report, argv=["--storage-option=token=t0k3n-value"]))
    assert "ftp://127.0.0.1/a ***" in out
    assert not re.search("s3cr3t|t0k3n", out)
