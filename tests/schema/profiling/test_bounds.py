"""The error bounds that docs/how-to/profiles.md states."""

from functools import reduce
from operator import add

import numpy as np
import pytest

from merlin_schema import profile


def as_tree(parts):
    while len(parts) > 1:
        parts = [reduce(add, parts[at : at + 2]) for at in range(0, len(parts), 2)]
    return parts[0]


def data(shape):
    rng = np.random.default_rng(7)
    return {
        "normal": lambda: rng.normal(size=600_000),
        "ascending": lambda: 2**62 + np.arange(600_000),
        "long tail": lambda: rng.zipf(1.2, 600_000),
        "one part repeated": lambda: np.tile(rng.integers(10**6, size=2400), 250),
        "a late favourite": lambda: np.where(np.arange(600_000) < 590_000, np.arange(600_000), 5),
    }[shape]()


@pytest.mark.parametrize(
    "shape", ["normal", "ascending", "long tail", "one part repeated", "a late favourite"]
)
def test_bounds_hold_however_parts_are_merged(shape, tmp_path):
    values = data(shape)
    ordered, total = np.sort(values), len(values)
    distinct, counts = np.unique(ordered, return_counts=True)
    parts = [profile({"x": part}) for part in np.split(values, 250)]
    for found in profile({"x": values}), reduce(add, parts), as_tree(parts):
        column = found["x"]
        assert (column.min, column.max, column.count) == (ordered[0], ordered[-1], total)
        assert not column.is_exact
        assert column.distinct == pytest.approx(len(distinct), rel=0.03)
        for share in np.linspace(0.01, 0.99, 50):
            at = column.quantile(share)
            first, last = (np.searchsorted(ordered, at, side) / total for side in ("left", "right"))
            assert first < last
            assert first - 0.005 <= share <= last + 0.005
        listed = np.zeros(len(distinct), int)
        for value, count in column.frequent(2000):
            listed[np.searchsorted(distinct, value)] = count
        assert 0 <= (counts - listed).min() <= (counts - listed).max() <= total / 1000
        lows, _, estimates = zip(*column.histogram(), strict=True)
        exact = np.diff([*np.searchsorted(ordered, lows), total])
        assert np.abs(exact - estimates).max() <= total / 100
        found.save(tmp_path / "x.pb")
        assert (tmp_path / "x.pb").stat().st_size < 100_000


def test_frequent_strings_keep_their_text_through_merges():
    numbers = np.random.default_rng(1).zipf(1.3, 40_000)
    column = reduce(add, (profile({"x": p.astype(str)}) for p in np.split(numbers, 10)))["x"]
    assert column.frequent(3) == [(str(n), (numbers == n).sum()) for n in (1, 2, 3)]
    assert column.distinct == pytest.approx(len(set(numbers)), rel=0.03)


def test_everything_is_exact_up_to_1024_values():
    lower, upper = (profile({"x": np.arange(start, start + 600)}) for start in (0, 424))
    column = (lower + upper)["x"]
    assert (column.is_exact, column.distinct, column.value_counts[500]) == (True, 1024, 2)
    column = (lower + upper + profile({"x": [-1]}))["x"]
    assert (column.is_exact, column.value_counts) == (False, None)


def test_size_stays_bounded_for_a_trillion_rows(tmp_path):
    found = profile({"x": np.random.default_rng(2).random(2**12)})
    median = found["x"].quantile(0.5)
    for _ in range(28):
        found += found
    found.save(tmp_path / "x.pb")
    assert found["x"].count == 2**40
    assert found["x"].quantile(0.5) == pytest.approx(median, abs=0.005)
    assert (tmp_path / "x.pb").stat().st_size < 100_000
