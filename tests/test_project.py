"""The rules that hold for the project as a whole."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
from packaging.requirements import Requirement

from merlin_io import global_dask_client
from merlin_schema import dtype, dtypes
from merlin_schema.arrays.column import is_on_device

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
PACKAGES = sorted(path.parent.name for path in ROOT.glob("merlin_*/__init__.py"))
REQUIREMENTS = {
    "dependencies": PYPROJECT["project"]["dependencies"],
    **PYPROJECT["project"]["optional-dependencies"],
}
SLOW_OR_PROBING = {
    *("dask", "distributed", "pandas", "polars", "tensorflow", "torch"),
    *("cudf", "cupy", "numba", "pynvml"),
    *("betterproto2", "jsonschema", "s3fs"),
}
WATCHED_IMPORT = """
import importlib, json, os, sys, threading
before = dict(os.environ)
importlib.import_module(sys.argv[1])
print(json.dumps({
    "modules": list(sys.modules),
    "changed": sorted({name for name, _ in before.items() ^ dict(os.environ).items()}),
    "threads": threading.active_count(),
}))
"""


@pytest.mark.parametrize("package", PACKAGES)
def test_importing_does_no_work(package):
    run = subprocess.run(
        [sys.executable, "-W", "error", "-c", WATCHED_IMPORT, package],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert (run.returncode, run.stderr) == (0, "")
    seen = json.loads(run.stdout)
    assert SLOW_OR_PROBING.intersection(seen["modules"]) == set()
    assert seen["changed"] == []
    assert seen["threads"] == 1


@pytest.mark.parametrize("package", PACKAGES)
def test_modules_are_named_for_their_job(package):
    vague = {"common", "core", "helpers", "utils"}
    paths = (ROOT / package).rglob("*")
    assert [path for path in paths if path.stem.strip("_") in vague] == []


def test_every_package_is_shipped_and_checked():
    tool = PYPROJECT["tool"]
    layers, cycles = tool["importlinter"]["contracts"][:2]
    assert "merlin_schema" in PACKAGES
    for package in PACKAGES:
        assert (ROOT / package / "py.typed").is_file()
        assert package in tool["hatch"]["build"]["targets"]["wheel"]["only-include"]
        assert package in tool["mypy"]["packages"]
        assert package in tool["importlinter"]["root_packages"]
        assert package in [name for layer in layers["layers"] for name in layer.split(" | ")]
        assert package in cycles["ancestors"]


@pytest.mark.parametrize("group", REQUIREMENTS)
def test_dependencies_have_floors_and_no_caps(group):
    for text in REQUIREMENTS[group]:
        operators = {bound.operator for bound in Requirement(text).specifier}
        assert operators - {"!="} == {">="}, text


@pytest.mark.parametrize("lock", ["uv.lock", "scripts/generator/uv.lock"])
def test_locks_name_only_pypi(lock):
    text = (ROOT / lock).read_text(encoding="utf-8")
    sources = set(re.findall(r'(?:url|registry|git) = "([^/"]*/*[^/"]*)', text))
    assert sources == {"https://pypi.org", "https://files.pythonhosted.org"}


def test_a_library_that_another_thread_is_still_importing_is_left_alone(monkeypatch):
    for name in ("cupy", "distributed", "pandas", "pandas.api.extensions"):
        monkeypatch.setitem(sys.modules, name, ModuleType(name))
    assert global_dask_client() is None
    assert dtype(np.dtype("int8")) == dtypes.int8
    assert not is_on_device(np.zeros(1))
