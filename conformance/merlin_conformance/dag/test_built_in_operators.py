"""Every built-in operator passes the checks that anyone's operator gets, bit for bit."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import pytest

from merlin_conformance.backends import BACKENDS, Backend
from merlin_conformance.dag import checks
from merlin_conformance.dag.built_ins import BUILT_INS
from merlin_conformance.dag.cases import operator_names
from merlin_conformance.dag.subject import Subject, Trial

_ABOUT_DATA = {
    *(checks.backends, checks.input_untouched, checks.empty, checks.nulls, checks.sliced),
    checks.fit_partitions,
}


@cache
def _subject(name: str) -> Subject:
    table, make = BUILT_INS[name]
    return Subject(make(), table, tolerance=0)


def _tests(about_data: bool) -> Iterator[Any]:
    for name in BUILT_INS:
        try:
            chosen = checks.checks_for(_subject(name))
        except pytest.skip.Exception:  # A library is missing. One test is left to say so.
            chosen = {"operator.backends": checks.backends}
        for check, run in chosen.items():
            if (run in _ABOUT_DATA) == about_data:
                case = f"{name.replace(' ', '-')}/{check}"
                mark = pytest.mark.merlin_case(f"operators/{case}")
                yield pytest.param(name, run, id=case, marks=mark)


@pytest.mark.parametrize(("name", "run"), list(_tests(about_data=True)))
def test_data(name: str, run: Callable[[Trial], None], merlin_backend: Backend) -> None:
    """The checks whose outcome turns on the kind of data run on each backend."""
    run(_subject(name).on(merlin_backend))


@pytest.mark.parametrize(("name", "run"), list(_tests(about_data=False)))
def test_logic(name: str, run: Callable[[Trial], None]) -> None:
    """The checks of an operator's own logic run once."""
    run(_subject(name).on(BACKENDS["arrow"]))


def test_every_operator_is_checked() -> None:
    """A newly exported operator fails here until it has an entry."""
    assert {op for name in BUILT_INS for op in name.split()[0].split("+")} == operator_names()
