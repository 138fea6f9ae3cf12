"""The built-in operators give what their case files say."""

import pytest

from merlin_conformance.backends import Backend
from merlin_conformance.dag.cases import Json, files, operator_names, run

_FILES = list(files())
_KEYS = {"name", "columns", "before", "arguments", "schema", "fit", "input"}
_KEYS |= {"expected", "ordered", "tolerance", "facts", "errors"}


@pytest.mark.parametrize(
    ("operator", "case"),
    [
        pytest.param(
            file["operator"],
            case,
            id=f"{file['operator']}-{case['name']}",
            marks=pytest.mark.merlin_case(f"operators/{file['operator']}/{case['name']}"),
        )
        for file in _FILES
        for case in file.get("cases", [])
    ],
)
def test_case(operator: str, case: Json, merlin_backend: Backend) -> None:
    """One case of one operator."""
    run(operator, case, merlin_backend)


def test_every_operator_has_a_case_or_says_why_not() -> None:
    """A newly exported operator fails here until it has a file."""
    assert {f["operator"] for f in _FILES if f.get("cases") or f.get("exempt")} == operator_names()


def test_the_cases_are_well_formed() -> None:
    """A misspelt key would leave an expectation unchecked."""
    for cases in (file.get("cases", []) for file in _FILES):
        assert len({case["name"] for case in cases}) == len(cases)
        for case in cases:
            assert set(case) <= _KEYS, case["name"]
            assert ("expected" in case) != ("errors" in case), case["name"]
