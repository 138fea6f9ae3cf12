import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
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


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX's special files")
def test_a_result_goes_into_a_pipe_a_link_and_an_open_file(run):
    expected = run("show schema.pbtxt").out
    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(Path("pipe").read_text, "utf-8")
        run("show schema.pbtxt --output pipe")
        assert received.result() == expected

    Path("link").symlink_to("report")
    run("show schema.pbtxt --output link")
    assert (Path("link").is_symlink(), Path("report").read_text("utf-8")) == (True, expected)

    with open("held", "w+", encoding="utf-8") as held:
        run(f"show schema.pbtxt --output /dev/fd/{held.fileno()}")
        assert held.read() == expected

    command = [sys.executable, "-m", "merlin_cli", "show", "schema.pbtxt", "--output=/dev/stdout"]
    with open("log", "w+", encoding="utf-8") as log:
        subprocess.run(command, stdout=log, check=True)
        assert log.read() == expected
