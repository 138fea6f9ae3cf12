"""The stand-in is strict, and offers nothing that the real CuPy lacks."""

import inspect
import re

import numpy as np
import pyarrow as pa
import pytest

from tests.device import stand_in as strict

DTYPES = [np.dtype(code) for code in "?bBhHiIlLefd"]


@pytest.mark.parametrize(
    "slip",
    [
        lambda xp, a: np.asarray(a),
        lambda xp, a: np.concatenate([a, a]),
        lambda xp, a: np.log(a),
        lambda xp, a: pa.py_buffer(a),
        lambda xp, a: a + np.arange(3),
        lambda xp, a: np.arange(3) + a,
        lambda xp, a: np.arange(3)[a],
        lambda xp, a: a[np.arange(3)],
        lambda xp, a: a[: a[1]],
        lambda xp, a: a.astype("M8[s]"),
        lambda xp, a: a.max(initial=0),
        lambda xp, a: xp.where(a > 0, a, np.arange(3)),
        lambda xp, a: xp.searchsorted(a, [1]),
        lambda xp, a: xp.argsort(a, kind="quicksort"),
        lambda xp, a: xp.flatnonzero(np.arange(3)),
        lambda xp, a: xp.floor(a),
        lambda xp, a: xp.bincount(a),
        lambda xp, a: xp.bincount(a[:0], a[:0]),
        lambda xp, a: xp.searchsorted(a, a.astype("uint64")),
        lambda xp, a: a.astype("int8") + np.int64(1),
        lambda xp, a: a.astype("float32") > np.float64(0.1),
        lambda xp, a: xp.where(a > 0, a.astype("float32"), 1e300),
    ],
)
def test_it_refuses_what_would_leave_or_fail_on_a_device(stand_in, slip):
    with pytest.raises((TypeError, ValueError)):
        slip(stand_in, stand_in.arange(3))


def test_it_counts_every_way_back(stand_in, traffic):
    array = stand_in.asarray(np.arange(3))
    assert (array.get().sum(), array.tolist(), int(array.max()), bool(array.any())) == (
        3,
        [0, 1, 2],
        2,
        True,
    )
    assert (traffic.to_device, traffic.to_host) == (24, 24 + 24 + 8 + 1)


@pytest.fixture
def real():
    """CuPy imports without a driver, so this needs its wheel but no GPU."""
    return pytest.importorskip("cupy")


def parameters_of(function):
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:  # Compiled methods have it in their first line.
        listed = re.search(r"\((.*?)\)", function.__doc__)[1].split(",")
        return [item.partition("=")[0].split()[-1] for item in listed]


def test_cupy_has_its_functions_and_arguments(real):
    offered = {name: getattr(real, name) for name in strict.FUNCTIONS}
    for name, function in offered.items():
        ours = strict.FUNCTIONS[name].split()
        assert parameters_of(function)[: len(ours)] == ours, name
    for name, listed in strict.METHODS.items():
        theirs = [p for p in parameters_of(getattr(real.ndarray, name)) if p != "self"]
        assert theirs[: len(listed.split())] == listed.split(), name
    assert {name for name in vars(strict.ndarray) if name[0] != "_"} <= set(dir(real.ndarray))
    assert all(hasattr(real, name) for name in vars(strict.module()) if name[0] != "_")


@pytest.mark.parametrize("name", strict.UFUNCS)
def test_cupy_has_its_ufuncs_for_those_dtypes(real, name):
    ours = getattr(np, name)
    for dtype in (dtype for dtype in DTYPES if dtype.kind in strict.UFUNCS[name]):
        given = [dtype, np.dtype("i") if name == "ldexp" else dtype][: ours.nin]
        loop = "".join(d.char for d in ours.resolve_dtypes((*given, *[None] * ours.nout)))
        assert f"{loop[: ours.nin]}->{loop[ours.nin :]}" in getattr(real, name).types
