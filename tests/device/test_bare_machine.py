"""The CuPy path needs only CuPy, NumPy, PyArrow, protobuf and fsspec."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import sys
from tests.device import stand_in

stand_in.forbid(*stand_in.ABSENT)
if sys.argv[1] == "stand-in":
    sys.modules["cupy"] = stand_in.module()

import cupy
import numpy as np
from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, SchemaError, check, hash_rows, loads
from tests.device.samples import NODES, many_rows

arrays = many_rows(cupy, 90)
dataset, unique = Dataset(arrays, npartitions=3), Schema([ColumnSchema("small", unique=True)])
assert check(arrays, unique).errors[0].rows == dataset.check(unique).errors[0].rows == 78
assert len(hash_rows({"small": arrays["small"]})) == 90
assert len(list(dataset.batches(10, framework="cupy", shuffle=True))) == 9
scattered = ["large"] >> ops.Categorify(vocabs={"large": np.arange(500) * 3**30})
for name, node in {**NODES, "scattered": scattered}.items():
    workflow = Workflow(node).fit(dataset)
    whole, parts = workflow.transform(arrays, history=[]), workflow.transform(dataset).compute()
    assert [a.shape for a in whole.values()] == [a.shape for a in parts.values()], name
workflow.save(sys.argv[2])
assert (Workflow.load(sys.argv[2]).transform(arrays)["large"] == whole["large"]).all()
try:
    Workflow(["small"] >> ops.UDF(lambda column: column.abs())).transform(arrays)
except ImportError as error:
    print(error)
try:
    loads(b'{"column": [{"name": "x", "max": 3}]}')
except SchemaError as error:
    print(error.report.errors[0].rule)
"""


@pytest.mark.parametrize("cupy", ["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
def test_without_dask_pandas_and_the_other_dependencies(cupy, tmp_path):
    command = [sys.executable, "-c", PROGRAM, cupy, tmp_path]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "install pandas" in run.stdout
    assert "schema.unknown_field" in run.stdout
