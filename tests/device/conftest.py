"""Each test with `cupy` runs twice: on the stand-in, and marked `gpu` on the real CuPy."""

import sys

import pytest

from tests.device import stand_in as strict


@pytest.fixture
def stand_in(monkeypatch):
    module = strict.module()
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module


@pytest.fixture
def traffic(stand_in):
    strict.traffic.to_host = strict.traffic.to_device = 0
    return strict.traffic


@pytest.fixture(params=["stand-in", pytest.param("real", marks=pytest.mark.gpu)])
def cupy(request):
    if request.param == "stand-in":
        return request.getfixturevalue("stand_in")
    import cupy

    assert cupy.ndarray is not strict.ndarray
    return cupy
