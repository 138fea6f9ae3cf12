"""Turning one test function into a test for each check and backend."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import pytest

from merlin_conformance.backends import BACKENDS, Backend
from merlin_conformance.dag.checks import checks_for
from merlin_conformance.dag.subject import Subject

Test: TypeAlias = Callable[..., None]


def operator_checks(
    op: Any,
    columns: Any,
    *,
    known_failures: Mapping[str, str] | None = None,
    tolerance: float = 1e-6,
) -> Callable[[Test], Test]:
    """Run a test once for each check and backend. The test takes `check`, and calls it.

    Args:
        op: An operator, which gets all the columns; or a node, such as `["a"] >> op`.
        columns: Types by name, such as `{"price": "float32", "items": "list<int64>"}`, or a
            `Schema`, for which the kit brings data. Or an Arrow table, a frame or a `Dataset`.
        known_failures: Reasons by check, as `operator.empty` or `operator.empty[dask]`. A listed
            check that passes is a failure.
        tolerance: How far floats may differ: relative, or absolute for those below 1.

    Raises:
        ValueError: A known failure names no check that this operator gets.
    """
    subject, known = Subject(op, columns, tolerance), dict(known_failures or {})
    checks = checks_for(subject)
    names = {*checks, *(f"{check}[{backend}]" for check in checks for backend in BACKENDS)}
    if unknown := sorted(set(known) - names):
        raise ValueError(
            f"known_failures has {unknown}, but the checks of {subject.label} are {list(checks)}"
        )

    def decorate(test: Test) -> Test:
        own = inspect.signature(test).parameters
        if "check" not in own:
            raise TypeError(f"{test.__name__} must take an argument named check, and call it")

        @functools.wraps(test)
        def run(*instance: Any, **fixtures: Any) -> None:
            __tracebackhide__ = True
            name, calls = fixtures["check"], []
            backend: Backend = fixtures["merlin_backend"]

            def check() -> None:
                __tracebackhide__ = True
                calls.append(name)
                reason = known.get(f"{name}[{backend.name}]", known.get(name))
                if reason is not None:
                    fixtures["request"].applymarker(pytest.mark.xfail(reason=reason, strict=True))
                checks[name](subject.on(backend))

            test(*instance, **{n: v for n, v in fixtures.items() if n in own} | {"check": check})
            if not calls:
                pytest.fail(f"{test.__name__} did not call check(), so {name} has not run")

        more = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY)
            for name in ("merlin_backend", "request")
            if name not in own
        ]
        vars(run)["__signature__"] = inspect.Signature([*own.values(), *more])
        for_each_check: Test = pytest.mark.parametrize("check", list(checks))(run)
        return for_each_check

    return decorate
