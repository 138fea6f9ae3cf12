"""Proof of which checkout the code came from. It is also a pytest plugin, for a release's kit."""

import sys
from pathlib import Path

import pytest

PRODUCT = ("merlin_schema", "merlin_io", "merlin_dag", "merlin_cli", "merlin", "nvtabular")


def require_origin(root, packages=PRODUCT):
    """Raise unless some modules of these packages are imported, and all are from under `root`."""
    modules = (m for name, m in list(sys.modules.items()) if name.partition(".")[0] in packages)
    files = [Path(file).resolve() for m in modules if (file := getattr(m, "__file__", None))]
    strays = [file for file in files if not file.is_relative_to(Path(root).resolve())]
    if strays or not files:
        raise ImportError(f"the code should come from {root}, but is {strays[:3] or 'not loaded'}")
    return f"{len(files)} modules from {root}"


def pytest_addoption(parser):
    """Add the option."""
    parser.addoption("--code", help="the checkout whose code the kit must test")


@pytest.fixture(scope="session", autouse=True)
def _origins(request):
    """At the end of each process, all that its cases import has been imported."""
    yield
    require_origin(request.config.getoption("code"))
    require_origin(Path(__file__).parent, ["merlin_conformance"])
