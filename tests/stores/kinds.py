"""Which run of the tests takes which store."""

import pytest

QUICK = {"file", "memory", "hdfs"}
SLOW = {"s3", "webhdfs"}  # The rest need emulators, or more time than the slow tests have.


def stores(*names):
    """Run a test with the fixture `folder` in each of these stores."""
    cases = [pytest.param(name, marks=_marks(name)) for name in names]
    return pytest.mark.parametrize("folder", cases, indirect=True)


def _marks(name):
    if name.rpartition("::")[2] in QUICK:
        return []
    return [pytest.mark.slow if name in SLOW else pytest.mark.stores]
