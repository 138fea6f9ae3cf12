"""Each case of the schema suite as a test."""

import json
from collections.abc import Iterator

import pytest

from merlin_conformance.backends import BACKENDS
from merlin_conformance.runs.selection import backend_names
from merlin_conformance.schema import Validator, trials
from merlin_conformance.schema.cases import Case, all_cases
from merlin_conformance.schema.protocol import Program
from merlin_conformance.schema.reference import Reference


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Run a case with tables on each backend, and any other once."""
    config = metafunc.config
    names = [""] if config.getoption("merlin_validator") else backend_names(config)
    tests = [
        pytest.param(
            case,
            name,
            id=f"{case}-{name}" if name else str(case),
            marks=pytest.mark.merlin_case(str(case), backend=name),
        )
        for case in all_cases()
        for name in (names if case.has_backend else [""])
    ]
    metafunc.parametrize(("case", "backend"), tests)


@pytest.fixture(scope="module")
def program(pytestconfig: pytest.Config) -> Iterator[Validator | None]:
    """The program that `--merlin-validator` names."""
    command = pytestconfig.getoption("merlin_validator")
    running = command and Program(command, pytestconfig.getoption("merlin_timeout"))
    yield running
    if running:
        running.close()


def test_case(case: Case, backend: str, program: Validator | None) -> None:
    """The validator does what the case expects."""
    try:
        return trials.run(case, program or Reference(BACKENDS[backend or "arrow"]))
    except AssertionError as error:
        fault = str(error)
    given = [f"  {k}: {json.dumps(v, ensure_ascii=False):.600}" for k, v in case.given.items()]
    pytest.fail("\n".join([fault, "", f"{case} has", *given]), pytrace=False)
