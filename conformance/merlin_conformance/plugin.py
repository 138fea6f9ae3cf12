"""The kit's pytest options and fixtures.

pytest loads this in every run, so it imports nothing heavy and leaves other tests alone.
"""

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from merlin_conformance.backends import Backend

_CPU_BACKENDS = ("arrow", "pandas", "dask")
_GPU_BACKENDS = ("cupy", "cudf", "dask-cudf")


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the options."""
    group = parser.getgroup("merlin", "the merlin-schema conformance kit")
    group.addoption(
        "--merlin-backend",
        action="append",
        choices=_CPU_BACKENDS + _GPU_BACKENDS,
        help="run the cases on this kind of data; repeatable (default: arrow, pandas and dask)",
    )


def pytest_configure(config: pytest.Config) -> None:
    """Refuse a backend that cannot run."""
    config.addinivalue_line("markers", "merlin_case(id): a conformance case, as AREA/TOPIC/NAME")
    for name in config.getoption("merlin_backend") or ():
        if reason := _backend(name).why_not():
            raise pytest.UsageError(f"the backend {name} cannot run: {reason}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Run a test that takes `merlin_backend` once for each backend."""
    if "merlin_backend" in metafunc.fixturenames:
        names = dict.fromkeys(metafunc.config.getoption("merlin_backend") or _CPU_BACKENDS)
        metafunc.parametrize("merlin_backend", list(names), indirect=True)


@pytest.fixture
def merlin_backend(request: pytest.FixtureRequest) -> "Backend":
    """Each of the backends that `--merlin-backend` names."""
    return _backend(request.param)


def _backend(name: str) -> "Backend":
    from merlin_conformance.backends import BACKENDS

    return BACKENDS[name]
