"""Runtimes give what the workflow gives, for random graphs and rows."""

import base64
import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from merlin_conformance.dag.exported import Exported
from tests.dag.export.graphs import assert_equal_on_random_rows

HERE = Path(__file__).parent


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 40))]
)
def test_onnx_runtime_equals_the_workflow(seed):
    assert_equal_on_random_rows(seed, lambda workflow: Exported(workflow.to_onnx()))


@pytest.fixture(scope="module")
def node():
    """A Node.js process. It has no PATH, so it could not start a Python."""
    command, pipe = [shutil.which("node"), HERE / "run.mjs"], subprocess.PIPE
    environment = {"NODE_PATH": os.environ["NODE_PATH"]}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as process:
        yield process


class InNode(Exported):
    def __init__(self, workflow, path, node):
        super().__init__(workflow.to_onnx(path, require_valid=True))
        self.path, self.node = str(path), node

    def run(self, feeds):
        request = {"model": self.path, "feeds": {n: self.json_of(a) for n, a in feeds.items()}}
        self.node.stdin.write(json.dumps(request).encode() + b"\n")
        self.node.stdin.flush()
        return {n: self.array_of(**t) for n, t in json.loads(self.node.stdout.readline()).items()}

    @staticmethod
    def json_of(array):
        if array.dtype == object:
            return {"type": "string", "dims": array.shape, "data": array.ravel().tolist()}
        data = base64.b64encode(array.tobytes()).decode()
        return {"type": array.dtype.name, "dims": array.shape, "data": data}

    @staticmethod
    def array_of(type, dims, data):
        if type == "string":
            return np.array(data, object).reshape(dims)
        return np.frombuffer(base64.b64decode(data), type).reshape(dims)


@pytest.mark.node
@pytest.mark.parametrize("seed", range(20))
def test_node_equals_the_workflow(seed, node, tmp_path):
    assert_equal_on_random_rows(seed, lambda workflow: InNode(workflow, tmp_path / "m.onnx", node))


@pytest.mark.frameworks
@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::DeprecationWarning")  # In PyTorch.
def test_one_model_scores_raw_ids_as_the_workflow_and_torch_do(tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch")
    pytest.importorskip("onnxscript")
    example = runpy.run_path(str(HERE.parents[2] / "examples" / "one_model" / "export.py"))
    monkeypatch.setattr(sys, "argv", ["export.py", str(tmp_path)])
    example["main"]()
    cheap, dear, _ = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert dear < 0.1 < 0.9 < cheap

    clicks = example["made_up_clicks"]()
    _, model, features = example["train"](clicks)
    joined = Exported(example["onnx"].load(tmp_path / "ranker.onnx"))
    for rows in (len(clicks), 1):
        scores = joined.run(joined.feeds(clicks[:rows]))["score"]
        assert scores == pytest.approx(model(*features).detach().numpy()[:rows], abs=1e-5)
