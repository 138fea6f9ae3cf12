"""Saved workflows and datasets in the place of a schema."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, load

PRICE = ColumnSchema("price", dtype="float64", is_list=False, min=0)
ROOT = Schema([PRICE, ColumnSchema("note", dtype="string")], allow_undeclared=False)


@pytest.fixture(autouse=True)
def workflow(folder):
    doubled = Workflow(["price"] >> ops.UDF(lambda price: price * 2)).fit_schema(ROOT)
    with pytest.warns(UserWarning, match="labels"):
        doubled.save("workflow")
    pq.write_table(pa.table({"price": [1.0], "other": [1]}), "good.parquet")
    pq.write_table(pa.table({"price": [1.0, -2.0]}), "bad.parquet")


@pytest.mark.parametrize("name", ["workflow", "workflow/", "workflow/workflow.json"])
def test_data_is_checked_against_the_inputs_of_a_workflow(run, name):
    assert run(f"validate {name} --data good.parquet --fail-on-warning").status == 0
    bad = run(f"validate {name} --data bad.parquet --format json")
    assert (bad.status, bad.named("errors")) == (1, [("value.min", "price")])
    pq.write_table(pa.table({"Price": [1.0]}), "renamed.parquet")
    (error,) = run(f"validate {name} --data renamed.parquet --format json").json["errors"]
    assert (error["rule"], "`Price`" in error["help"]) == ("column.missing", True)


def test_a_workflow_is_linted_shown_and_converted(run):
    linted = run("validate workflow")
    assert (linted.status, "No data was checked" in linted.out) == (0, True)
    assert [column["name"] for column in run("show workflow --format json").json["column"]] == [
        "price"
    ]
    assert run("convert workflow inputs.pbtxt").status == 0
    assert load("inputs.pbtxt")["price"] == PRICE


def test_a_workflow_at_a_url(run):
    Workflow(["price"]).fit_schema(ROOT).save("memory://cli/workflow")
    assert run("validate memory://cli/workflow --data bad.parquet").status == 1


def test_the_code_of_a_workflow_is_not_imported(run, monkeypatch, folder):
    Path("shop_steps.py").write_text("class Step: ...")
    monkeypatch.syspath_prepend(folder)
    graph = json.loads(Path("workflow/workflow.json").read_text())
    graph["node"][-1]["operator"] = {"import_path": "shop_steps:Step"}
    Path("workflow/workflow.json").write_text(json.dumps(graph))
    assert run("validate workflow --data good.parquet").status == 0
    assert "shop_steps" not in sys.modules


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda: Workflow(["price"]).save("workflow"), "before it saw a schema"),
        (lambda: Path("workflow/workflow.json").write_text("{"), "does not parse"),
        (lambda: [path.unlink() for path in Path("workflow").glob("*.pbtxt")], "is missing"),
        (lambda: [path.write_text("") for path in Path("workflow").glob("*.pbtxt")], "changed"),
    ],
)
def test_a_workflow_without_usable_inputs_checks_nothing(run, spoil, said):
    spoil()
    result = run("validate workflow --data good.parquet --format json")
    assert (result.status, result.named("unchecked")) == (2, [("file.unreadable", "")])
    assert said in result.out


def test_only_a_workflow_loads_the_pipelines():
    Dataset("good.parquet").to_parquet("dataset")
    code = (
        "import sys; from merlin_cli import main\n"
        "assert main(['validate', 'schema.pbtxt', 'dataset']) == 0\n"
        "assert 'merlin_dag' not in sys.modules\n"
        "assert main(['validate', 'workflow', '--data', 'good.parquet']) == 0\n"
        "assert not {'pandas', 'dask'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("earlier", [False, True])
def test_a_folder_has_the_schema_of_an_interrupted_write(run, monkeypatch, earlier):
    if earlier:
        Dataset(pa.table({"old": [1]})).to_parquet("dataset")
    replace = os.replace

    def failing(source, target):
        if str(target).endswith((".parquet", "schema.json")):
            raise KeyboardInterrupt
        replace(source, target)

    with monkeypatch.context() as patched:
        patched.setattr(os, "replace", failing)
        with pytest.raises(KeyboardInterrupt):
            Dataset("bad.parquet", schema=Schema([PRICE])).to_parquet("dataset", mode="overwrite")
    in_place = Path("dataset/.merlin/schema.json")
    assert not in_place.exists() or "price" not in in_place.read_text()
    result = run("validate dataset --format json")
    assert (result.status, result.named("errors")) == (1, [("value.min", "price")])
    assert "price" in run("show dataset").out
    assert not earlier or '"min"' in run("validate dataset").out


def test_the_help_for_a_date_that_does_not_parse_names_the_flag(run):
    Path("s.pbtxt").write_text('column { name: "day" dtype: "date" }')
    Path("days.csv").write_text("day\n2024|01|31\n2024-01-31\n")
    (error,) = run("validate s.pbtxt --data days.csv --sep , --format json").json["errors"]
    assert (error["rule"], "--date-format" in error["help"]) == ("value.parse", True)


@pytest.mark.parametrize("place", ["out", "out/workflow"])
def test_a_workflow_that_is_saved_with_the_data_is_no_part_of_it(place):
    fitted = Workflow(["id"] >> ops.Categorify()).fit(data := Dataset({"id": [5, 6]}))
    for _ in range(2):
        fitted.transform(data).to_parquet("out", mode="overwrite")
        fitted.save(place)
    assert Dataset("out").to_arrow().to_pydict() == {"id": [3, 4]}
    assert Workflow.load(place).transform({"id": 6}) == fitted.transform({"id": 6})


def test_a_schema_nearby_does_not_stop_a_file_that_it_does_not_describe():
    Path("bare.csv").write_text("1,2\n3,4\n")
    assert Dataset("bare.csv", header=False).num_rows == 2
