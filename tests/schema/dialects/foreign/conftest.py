import warnings

import pytest

from merlin_schema import SchemaWarning


@pytest.fixture(autouse=True)
def _losses_are_read_from_findings():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SchemaWarning)
        yield
