import pytest

from merlin_io import Serial


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    if request.param == "cluster":
        request.getfixturevalue("client")


@pytest.fixture
def serial():
    with Serial():
        yield
