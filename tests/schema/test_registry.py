import importlib.metadata
import math

import pytest

from merlin_schema.registry import Registry
from tests.plugins import install

GROUP = "merlin_schema.constants"


@pytest.fixture
def constants():
    return Registry(GROUP, {"pi": "math:pi", "e": "math:e"})


def test_built_in_entries_need_no_entry_points(constants, monkeypatch):
    monkeypatch.delattr(importlib.metadata, "entry_points")
    assert constants["pi"] == math.pi
    assert "e" in constants
    assert next(name for name, value in constants.items() if value < 3) == "e"


def test_a_plug_in_comes_after_the_built_in_entries(constants, tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "dozens", GROUP, {"dozen": "DOZEN"}, "DOZEN = 12")
    assert constants["dozen"] == 12
    assert list(constants.items()) == [("pi", math.pi), ("e", math.e), ("dozen", 12)]
    with pytest.raises(ValueError, match="the constant is 'pi', 'e' or 'dozen', not 'tau'"):
        constants["tau"]


def test_a_plug_in_never_replaces_a_built_in_entry(constants, tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "rounded", GROUP, {"pi": "PI"}, "PI = 3")
    with pytest.warns(RuntimeWarning, match="'pi' of the package rounded is ignored"):
        assert list(constants) == ["pi", "e"]
    assert constants["pi"] == math.pi


def test_a_broken_plug_in_is_named(constants, tmp_path, monkeypatch):
    install(tmp_path, monkeypatch, "endless", GROUP, {"inf": "INF"}, "INF = 1 / 0")
    named = "'inf' of the package endless did not load: ZeroDivisionError"
    with pytest.raises(ValueError, match=named):
        constants["inf"]
    with pytest.warns(RuntimeWarning, match=named):
        assert list(dict(constants.items())) == ["pi", "e"]
