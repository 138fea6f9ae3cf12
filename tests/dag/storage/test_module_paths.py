"""A saved workflow names our code only by its public names, so inner modules are free to move."""

import json
import re
from pathlib import Path

import pytest

import merlin_schema
from merlin_dag import Graph, Operator, Workflow, ops
from merlin_io import Dataset
from tests.dag.operators import Holder

TESTS = Path(__file__).parents[2]

# Each with its public path, and the path that the first release saved.
OUR_CODE = [
    (Operator, "merlin_dag:Operator", "merlin_dag.expressions.operator:Operator"),
    (Graph.subgraph, "merlin_dag:Graph.subgraph", "merlin_dag.graph:Graph.subgraph"),
    (ops.Clip, "merlin_dag.ops:Clip", "merlin_dag.ops.clip:Clip"),
    (Dataset, "merlin_io:Dataset", "merlin_io.dataset:Dataset"),
    (merlin_schema.check, "merlin_schema:check", "merlin_schema.checking.in_memory:check"),
]


def import_paths(folder):
    return re.findall(r'"import_path": "(.*)"', (folder / "workflow.json").read_text("utf-8"))


def test_stored_examples_name_only_public_code():
    lines = (TESTS / "api/snapshot.txt").read_text("utf-8").splitlines()
    public = {line.partition("(")[0] for line in lines}
    paths = {path for file in TESTS.rglob("workflow.json") for path in import_paths(file.parent)}
    ours = {path.replace(":", ".") for path in paths if path.startswith(("merlin", "nvtabular"))}
    assert ours
    assert ours <= public


@pytest.mark.parametrize("op", [Operator(), ops.Normalize(), ops.LambdaOp(abs)])
def test_our_operators_are_saved_by_name(tmp_path, op):
    inner = Workflow(["a"] >> op).fit({"a": [1.0]})
    Workflow(["a"] >> ops.TransformWorkflow(inner)).save(tmp_path)
    assert set(import_paths(tmp_path)) <= {"builtins:abs"}


@pytest.mark.parametrize(("code", "public", "released"), OUR_CODE)
def test_our_code_as_an_argument_loads_wherever_it_was_defined(tmp_path, code, public, released):
    Workflow(Holder(code)).save(tmp_path)
    assert import_paths(tmp_path)[0] == public
    file = tmp_path / "workflow.json"
    saved = file.read_text("utf-8")
    for path in (public, released):
        file.write_text(saved.replace(json.dumps(public), json.dumps(path)), "utf-8")
        for allow in (code, public, public.partition(":")[0]):
            loaded = Workflow.load(tmp_path, allow=[Holder, allow])
            assert loaded.graph.operators(Holder)[0].value is code
        with pytest.raises(ValueError, match=re.escape(f"allow={[public.replace(':', '.')]}")):
            Workflow.load(tmp_path, allow=[Holder, "merlin_dag.ops.Rename", "merlin_io.formats"])


def test_the_name_that_the_release_asked_for_still_allows(tmp_path):
    Workflow(Holder(Operator)).save(tmp_path)
    loaded = Workflow.load(tmp_path, allow=[Holder, "merlin_dag.expressions.operator.Operator"])
    assert loaded.graph.operators(Holder)[0].value is Operator
