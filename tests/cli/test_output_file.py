import json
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
from merlin_schema.stores import small_files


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


def options_of(s3):
    return [f"--storage-option={key}={value}" for key, value in s3.options.items()]


@pytest.mark.parametrize(
    "line",
    [
        "validate schema.pbtxt",
        "diff schema.pbtxt other.json",
        "drift table table",
        "profile table",
        "show schema.pbtxt",
        "explain value.max",
        "convert schema.pbtxt new.json",
        "infer table -o new.pbtxt --force",
        "sample schema.pbtxt --rows 1 -o new.csv --force",
    ],
)
def test_every_command_writes_to_a_url(run, line):
    url = f"memory://{line.split()[0]}/report"
    for _ in range(2):
        assert run(line, "--output", url).out == ""
    assert small_files.content_of(url, None).decode() == run(line).out


def test_a_report_on_s3_takes_the_place_of_no_table_or_schema(run, s3):
    held = {"data/000000_0": "orders.csv", "contract": "schema.pbtxt", "table": "table"}
    for key, path in held.items():
        s3.filesystem.put_file(path, f"{s3.url}/{key}")
    line = f"validate schema.pbtxt --data {s3.url}/data --format json"
    for key in (*held, "data", "new.parquet"):
        result = run(line, "--output", f"{s3.url}/{key}", *options_of(s3))
        assert (result.status, result.out, f"{s3.url}/{key}" in result.err) == (2, "", True)
    assert all(s3.filesystem.cat(f"{s3.url}/{k}") == Path(p).read_bytes() for k, p in held.items())

    assert run(line, "--output", f"{s3.url}/report.json", *options_of(s3)).status == 1
    report = json.loads(s3.filesystem.cat(f"{s3.url}/report.json"))
    assert report["run"]["data"] == [f"{s3.url}/data"]


def test_a_url_that_cannot_be_written_is_named(run, s3):
    for url in ("s3://no-such-bucket/report", "nonsense://user:hunter2@host/report"):
        result = run("explain --output", url, *options_of(s3))
        assert (result.status, result.err.startswith("error: cannot write to")) == (2, True)
        assert "hunter2" not in result.err


def test_a_file_url_is_guarded_like_its_path(run, folder):
    result = run("validate schema.pbtxt --data data --output", (folder / "data/000000_0").as_uri())
    assert (result.status, "would overwrite" in result.err) == (2, True)


def test_nothing_is_written_unnoticed_where_it_would_spoil_a_table(run, folder):
    (folder / "lake/_delta_log").mkdir(parents=True)
    (folder / "lake/_delta_log/00000000000000000000.json").write_text("{}")
    for line in (
        "show schema.pbtxt --output lake/_delta_log/00000000000000000009.json",
        "sample schema.pbtxt --rows 1 -o lake/more.parquet",
        "profile orders.csv --history lake/history",
    ):
        result = run(line)
        assert (result.status, "Delta" in result.err) == (2, True), result
    assert "may take data/r.json for data" in run("profile data --output data/r.json").err
