"""The command finds the faults that were planted in the benchmark's tables, and no others."""

import json
import subprocess
import sys

import pytest

RULES = {
    "clicks": {"label": "value.null", "I2": "value.min", "C3": "value.max"},
    "sessions": {"item_ids": "list.length", "dwell": "list.length", "country": "value.allowed"},
}


@pytest.fixture(scope="module")
def tables(corpus, tmp_path_factory):
    script = corpus.parent / "bench" / "make_data.py"
    if not script.is_file():
        pytest.skip("no bench/make_data.py beside the corpus")
    folder = tmp_path_factory.mktemp("tables")
    subprocess.run([sys.executable, script, folder, "--dirty", "--scale", "0.002"], check=True)
    return folder


@pytest.mark.parametrize("flag", ["", "--scan"])
@pytest.mark.parametrize("name", RULES)
def test_a_dirty_table_gives_exactly_its_faults(run, tables, name, flag):
    table = tables / name
    faults = json.loads((table / "faults.json").read_text())
    result = run(f"validate --format json {flag}", table / "schema.pbtxt", "--data", table)
    found = [(error["column"], error["rule"], error["rows"]) for error in result.json["errors"]]
    assert sorted(found) == sorted((c, RULES[name][c], rows) for c, rows in faults.items())
    assert (result.status, result.json["warnings"], result.json["unchecked"]) == (1, [], [])
