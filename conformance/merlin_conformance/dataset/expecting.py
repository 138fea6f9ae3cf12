"""What a case needs of the machine, and how it says what went wrong."""

from importlib import import_module

import pytest

from merlin_schema import Report, Schema


def needs(*libraries: str) -> None:
    """Skip the test on a machine that lacks one of these libraries.

    A bare GPU machine has neither pandas nor Dask.
    """
    __tracebackhide__ = True
    for library in libraries:
        try:
            import_module(library)
        except ModuleNotFoundError as error:
            if error.name != library:
                raise
            pytest.skip(f"needs {library}, which is not installed")


def assert_equal(what: str, actual: object, expected: object) -> None:
    """Raise `AssertionError`, with both values, unless they are equal."""
    __tracebackhide__ = True
    if actual != expected:
        raise AssertionError(f"{what} is {actual!r}, but should be {expected!r}")


def assert_same_schema(actual: Schema, expected: Schema) -> None:
    """Raise `AssertionError`, with the first difference, unless all facts and the order agree."""
    __tracebackhide__ = True
    assert_equal("the list of columns", actual.column_names, expected.column_names)
    for column in expected:
        assert_equal(f"the schema of {column.name!r}", actual[column.name], column)
    assert_equal("the schema", actual, expected)


def assert_ok(what: str, report: Report) -> None:
    """Raise `AssertionError`, with the findings, unless a report is ok."""
    __tracebackhide__ = True
    if not report.ok:
        findings = (f"\n  {f.rule}: {f.message}" for f in (*report.errors, *report.unchecked))
        raise AssertionError(f"{what} does not meet its schema:{''.join(findings)}")
