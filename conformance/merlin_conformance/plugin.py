"""The kit's pytest options, fixtures and hooks.

pytest loads this in every run, so it imports nothing heavy and leaves other tests alone.
"""

import shlex
import shutil
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from merlin_conformance.runs import known_failures, selection, summary

if TYPE_CHECKING:
    from merlin_conformance.backends import Backend

_KNOWN = pytest.StashKey[list[known_failures.Entry]]()
_LONGEST_TIMEOUT = 86_400


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the options."""
    group = parser.getgroup("merlin", "the merlin-schema conformance kit")
    group.addoption(
        "--merlin-backend",
        action="append",
        choices=selection.BACKEND_NAMES,
        help="run the cases on this kind of data; repeatable (default: arrow, pandas and dask)",
    )
    group.addoption(
        "--merlin-area",
        action="append",
        metavar="AREA",
        help="run only the cases of this area, such as rules; repeatable",
    )
    group.addoption(
        "--merlin-known-failures",
        metavar="FILE",
        help="a TOML file of the cases that are expected to fail, with reasons",
    )
    group.addoption(
        "--merlin-validator",
        metavar="COMMAND",
        help="test this program, which answers lines of JSON, in place of merlin-schema",
    )
    group.addoption(
        "--merlin-timeout",
        type=float,
        default=30.0,
        metavar="SECONDS",
        help="how long that program may take over one answer (default: 30)",
    )


def pytest_configure(config: pytest.Config) -> None:
    """Refuse, before any test, what was asked for and cannot be done."""
    config.addinivalue_line(
        "markers", "merlin_case(id, backend=None): a conformance case, named AREA/TOPIC/NAME"
    )
    if (command := config.getoption("merlin_validator")) is not None:
        if config.getoption("merlin_backend"):
            raise pytest.UsageError("give --merlin-validator or --merlin-backend, not both")
        _require_program(command)
    if not 0 < config.getoption("merlin_timeout") <= _LONGEST_TIMEOUT:
        raise pytest.UsageError(f"--merlin-timeout must be above 0 and at most {_LONGEST_TIMEOUT}")
    for name in config.getoption("merlin_backend") or ():
        if reason := _backend(name).why_not():
            raise pytest.UsageError(f"the backend {name} cannot run: {reason}")
    path = config.getoption("merlin_known_failures")
    config.stash[_KNOWN] = known_failures.read(Path(path)) if path else []
    config.pluginmanager.register(_fixture_for(selection.backend_names(config)), "merlin-fixture")
    if not hasattr(config, "workerinput"):  # A worker of xdist sees only its share of the run.
        config.pluginmanager.register(summary.Summary(), "merlin-summary")


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, None, None]:
    """Name the cases, mark the known failures and keep those that were asked for."""
    labels = selection.labelled(items)
    mistakes = known_failures.mark(config.stash[_KNOWN], labels, selection.backend_names(config))
    mistakes += selection.narrow(config, items, labels)
    yield
    if mistakes:  # Added last, so that `-k` and `-m` cannot hide them.
        items.append(
            selection.Mistakes.from_parent(
                session, name="merlin-options", nodeid="merlin-options", mistakes=mistakes
            )
        )


def _fixture_for(names: list[str]) -> object:
    """Return a plugin with the fixture. A project's own `merlin_backend` overrides it whole."""

    class Fixture:
        @pytest.fixture(params=names)
        def merlin_backend(self, request: pytest.FixtureRequest) -> "Backend":
            """Each of the backends that `--merlin-backend` names."""
            return _backend(request.param)

    return Fixture()


def _require_program(command: str) -> None:
    try:
        program, *_ = shlex.split(command) or [""]
    except ValueError as error:
        raise pytest.UsageError(f"the validator's command cannot be split: {error}") from None
    if not shutil.which(program):
        raise pytest.UsageError(f"the validator cannot run: there is no program {program!r}")


def _backend(name: str) -> "Backend":
    from merlin_conformance.backends import BACKENDS

    return BACKENDS[name]
