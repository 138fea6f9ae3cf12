"""Saved workflows."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from merlin_conformance.backends import Backend
from merlin_conformance.dag.own_operators import BelowLargest, Double, result
from merlin_dag import Subgraph, Workflow, ops

TABLE = pa.table({"a": [1, 2, 6], "b": [1, 1, 2], "c": [9, 8, 8]})
_LOAD = (
    "import sys; from merlin_dag import Workflow; "
    "print(Workflow.load(sys.argv[1]).transform({'s': ['a', 'b', 'z']})['s'].tolist())"
)


def test_a_moved_folder_loads_in_a_new_process_and_holds_no_pickle(tmp_path: Path) -> None:
    """It needs nothing else that the fit made."""
    Workflow("s" >> ops.Categorify()).fit({"s": ["b", "a", "b"]}).save(tmp_path / "saved")
    moved = Path(shutil.move(tmp_path / "saved", tmp_path / "moved"))
    (elsewhere := tmp_path / "elsewhere").mkdir()
    printed = subprocess.check_output([sys.executable, "-c", _LOAD, moved], cwd=elsewhere)
    assert json.loads(printed) == [4, 3, 2]
    assert {path.suffix for path in moved.iterdir()} == {".json", ".parquet", ".pbtxt"}


def test_the_whole_graph_comes_back(merlin_backend: Backend, tmp_path: Path) -> None:
    """With its subgraphs, groups, statistics, schemas and removed inputs."""
    inner = Subgraph("inner", ["a", "b"] >> (BelowLargest() - ["b"]) >> Double())
    node = (["a", "b"] >> inner >> ops.Rename(name="x")) + ([["c"]] >> ops.Categorify()) + "b"
    workflow = Workflow(node).fit(merlin_backend.dataset(TABLE, npartitions=2)).remove_inputs("b")
    workflow.save(tmp_path)
    loaded = Workflow.load(tmp_path, allow=[BelowLargest, Double])
    assert loaded.input_schema == workflow.input_schema
    assert loaded.output_schema == workflow.output_schema
    assert result(merlin_backend, loaded, TABLE) == {"x": [10, 8, 0], "c": [4, 3, 3]}
    assert result(merlin_backend, loaded.get_subworkflow("inner"), TABLE) == {"a": [10, 8, 0]}


def test_every_backend_saves_the_same_bytes(merlin_backend: Backend, tmp_path: Path) -> None:
    """So a workflow that is fitted on one serves on any other."""
    node = (["a", "b"] >> ops.Normalize()) + ("c" >> ops.Categorify())
    Workflow(node).fit(TABLE).save(tmp_path / "arrow")
    Workflow(node).fit(merlin_backend.dataset(TABLE, npartitions=2)).save(tmp_path / "other")
    one, other = (
        {p.name: p.read_bytes() for p in folder.iterdir()} for folder in tmp_path.iterdir()
    )
    assert one == other


def test_code_that_was_not_allowed_is_not_loaded(tmp_path: Path) -> None:
    """The error names what it would need."""
    Workflow("a" >> Double() >> BelowLargest()).save(tmp_path)
    with pytest.raises(ValueError, match="BelowLargest"):
        Workflow.load(tmp_path, allow=[Double])
