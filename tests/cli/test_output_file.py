import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_schema import load, save


@pytest.fixture(autouse=True)
def files(folder):
    Path("data").mkdir()
    shutil.copy("orders.csv", "data/000000_0")
    pq.write_table(pa.table({"a": [1]}), "table")
    save(load("schema.pbtxt"), "other.json")


@pytest.mark.parametrize(
    "line",
    [
        "validate schema.pbtxt --data data --output data/000000_0",
        "validate schema.pbtxt --data data/0* --output data/000000_0",
        "validate schema.pbtxt --output orders.csv",
        "validate schema.pbtxt --output table",
        "diff schema.pbtxt schema.pbtxt --format json --output other.json",
        "show other.json --output schema.pbtxt",
        "profile orders.csv --output new.pb",
    ],
)
def test_a_report_takes_the_place_of_no_table_or_schema(run, folder, line):
    def contents():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before, result = contents(), run(line)
    assert (result.status, "--output" in result.err) == (2, True)
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        *(
            f"validate schema.pbtxt --format {name} --output report"
            for name in ("text", "json", "junit", "html", "github")
        ),
        "validate schema.pbtxt --data data --format json --output data/report.json",
        "profile orders.csv --format json --output report.json",
        "show schema.pbtxt --format json --output shown.json",
        "explain --format json --output rules.json",
    ],
)
def test_a_result_replaces_an_earlier_one(run, line):
    first, second = run(line), run(line)
    assert (second.status, second.err) == (first.status, "")
