import html
import random
from pathlib import Path

import pytest

COLUMNS = """
column { name: "t" dtype: "date" }
column { name: "n" dtype: "int64" }
column { name: "s" dtype: "string" }
"""
RULES = """
rule { name: "past" each_row: "t < now() OR s = 'ok'" where: "n // 2 > 0" }
rule { name: "rate" table: "avg(n) BETWEEN 1 AND count(DISTINCT t)" group_by: "s"
       min_group_rows: 1 }
"""
CHECK = "validate rules.pbtxt --data rows.csv"


@pytest.fixture(autouse=True)
def files(folder):
    Path("rules.pbtxt").write_text(COLUMNS + RULES)
    Path("rows.csv").write_text("t,n,s\n2024-03-01,1,a\n2024-03-02,2,<b>\n")


@pytest.mark.parametrize("name", ["text", "json", "junit", "github", "html"])
def test_every_format_shows_the_values(run, name):
    result = run(f"{CHECK} --now 2024-03-02 --format {name}")
    assert result.status == 1
    assert name not in ("junit", "html") or "<b>'" not in result.out
    shown = html.unescape(result.out)
    for text in ("custom.past", "t = 2024-03-02, s = '<b>', n = 2", "s = '<b>' has avg(n) = 2.0"):
        assert text in shown
    assert '"line": 3' in shown if name == "json" else "line 3" in shown


def test_now_and_waivers(run):
    assert run(f"{CHECK} --now 2024-03-02T00:00:01Z --ignore custom.rate").status == 0
    assert "now must be a time" in run(f"{CHECK} --now soon").err
    assert "`custom.` is not a rule" in run(f"{CHECK} --ignore custom.").err
    assert "did you mean `custom.rate`?" in run(f"{CHECK} --ignore custom.rat").out
    assert "each_row" in run("explain custom.past").out


def test_a_mistake_is_marked_and_its_rule_is_unchecked(run):
    Path("rules.pbtxt").write_text(COLUMNS + 'rule { name: "r" each_row: "lenght(s) > 0" }')
    result = run(CHECK)
    lines = result.out.splitlines()
    assert (result.status, lines[3].index("^")) == (2, lines[2].index("lenght"))
    assert "did you mean length?" in result.out
    assert "unchecked[custom.r]" in result.out


@pytest.mark.parametrize("cases", [15, pytest.param(200, marks=pytest.mark.slow)])
def test_mutated_rules_give_findings(run, cases):
    rng, statuses = random.Random(cases), set()
    words = [*RULES.replace('"', ' " ').split(), "NULL", "sum(", "max(s)", ")", "\\", "'", "1e999"]
    for _ in range(cases):
        parts = RULES.split(" ")
        parts[rng.randrange(len(parts))] = rng.choice([*words, ""])
        Path("rules.pbtxt").write_text(COLUMNS + " ".join(parts))
        result = run(f"{CHECK} --format json")
        assert result.json["ok"] == (result.status == 0)
        statuses.add(result.status)
    assert 2 in statuses
