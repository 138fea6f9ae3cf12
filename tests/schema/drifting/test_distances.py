from collections import Counter
from decimal import Decimal
from itertools import cycle

import numpy as np
import pyarrow as pa
import pytest
from scipy.spatial.distance import chebyshev, jensenshannon

from merlin_schema import ColumnSchema, DriftLimits, Schema, drift, profile
from tests.schema.drifting.tfdv_cases import MEASURED_BY_TFDV
from tests.schema.profiling.tables import EVERY_TYPE, INF, NAN, NESTED


def distance(rule, base, current, **facts):
    report = drift({"x": base}, {"x": current}, Schema([ColumnSchema("x", **facts)]))
    (found,) = (d for d in report.distances if d.rule == f"drift.{rule}")
    return found


def shares(*sides):
    counts = [Counter(map(str, side)) for side in sides]
    values = sorted(set().union(*counts))
    return [[count[value] / count.total() for value in values] for count in counts]


def lists_of(lengths, values):
    return pa.ListArray.from_arrays(np.concatenate([[0], np.cumsum(lengths)]), values)


@pytest.mark.parametrize("seed", range(5))
def test_distances_agree_with_scipy_on_counted_values(seed):
    rng = np.random.default_rng(seed)
    base, current = rng.integers(0, 12, 300), rng.integers(3, 15, 200)
    expected = shares(base, current)
    divergence = pytest.approx(jensenshannon(*expected, base=2) ** 2)
    words = base.astype(str), current.astype(str)
    assert distance("l_infinity", *words).value == pytest.approx(chebyshev(*expected))
    assert distance("jensen_shannon", base, current).value == divergence
    limited = {"drift": DriftLimits(jensen_shannon=1)}
    assert distance("jensen_shannon", *words, **limited).value == divergence
    lists = (lists_of(side, np.zeros(side.sum())) for side in (base, current))
    assert distance("list_length", *lists).value == divergence


@pytest.mark.parametrize(("rows", "within"), [(900, 1e-12), (100_000, 0.01)])
def test_ranges_hold_the_true_shares_and_give_scipys_divergence(rows, within):
    rng = np.random.default_rng(0)
    base, current = (rng.lognormal(mean, 1.5, rows).astype(int) for mean in (9, 10))
    found = distance("jensen_shannon", base, current)
    histograms = [[getattr(part, side) for part in found.bins] for side in ("base", "current")]
    assert found.value == pytest.approx(jensenshannon(*histograms, base=2) ** 2)
    spans = [[*map(int, part.label.split(" to "))] for part in found.bins]
    assert len(spans) == 10
    for values, histogram in zip((base, current), histograms, strict=True):
        true = [((low <= values) & (values <= high)).mean() for low, high in spans]
        assert histogram == pytest.approx(true, abs=within)
        assert sum(true) == pytest.approx(1)


def test_standard_histograms_give_scipys_divergence_once_aligned():
    rng = np.random.default_rng(0)
    sides = rng.normal(size=900), rng.normal(1, 2, size=700)
    own = [np.histogram(side, 10) for side in sides]
    edges = np.union1d(*(edges for _, edges in own))
    aligned = [np.diff(np.interp(edges, at, np.cumsum([0, *counts]))) for counts, at in own]
    found = distance("jensen_shannon", *sides, drift=DriftLimits(jensen_shannon=1))
    assert found.value == pytest.approx(jensenshannon(*aligned, base=2) ** 2)


@pytest.mark.parametrize("name", MEASURED_BY_TFDV)
def test_a_stated_limit_gets_tfdvs_number(name):
    make, *measured = MEASURED_BY_TFDV[name]
    for histogram, expected in zip(("standard", "quantiles"), measured, strict=True):
        limits = DriftLimits(jensen_shannon=1, histogram=histogram)
        found = distance("jensen_shannon", *make(), drift=limits)
        assert found.value == pytest.approx(expected, abs=0.006)


def test_nan_and_infinities_have_bins_of_their_own():
    base, current = [1.0, 2.0, NAN, -INF], [1.0, NAN, NAN, INF]
    found = distance("jensen_shannon", base, current)
    assert [part.label for part in found.bins] == ["1", "2", "-inf", "inf", "NaN"]
    assert found.value == pytest.approx(jensenshannon(*shares(base, current), base=2) ** 2)
    assert distance("jensen_shannon", np.arange(50.0), [NAN]).value == 1
    assert distance("jensen_shannon", [NAN], [NAN]).value == 0


@pytest.mark.parametrize("common", [-1.0, 3.0, 99.0])
def test_one_common_value_does_not_hide_the_others(common):
    rare = np.random.default_rng(0).random(500)
    base, current = (np.concatenate([np.full(9500, common), rare + shift]) for shift in (0, 5))
    assert distance("jensen_shannon", base, current).value > 0.02


def test_many_categories_show_those_that_moved():
    ids = np.arange(50_000)
    found = distance("l_infinity", ids, np.where(ids % 5, ids, 7), tags=["categorical"])
    assert found.value == pytest.approx(0.2, abs=0.001)
    assert [part.label for part in found.bins] == ["7", "(other values)"]


@pytest.mark.parametrize(
    ("base", "current"),
    [
        (np.float32([0.1, 0.7]), [0.1, 0.7]),
        (np.float32([0.1, 2]), [Decimal("0.10"), Decimal(2)]),
        (np.uint64([1, 2]), np.int8([1, 2])),
        (pa.array([1], pa.timestamp("s")), pa.array([10**9], pa.timestamp("ns"))),
        (["a"], [b"a"]),
    ],
)
def test_the_same_values_in_other_types_have_not_moved(base, current):
    report = drift({"x": base}, {"x": current})
    assert [found.value for found in report.distances] == [0] * (
        4 if isinstance(base[0], str) else 3
    )
    assert not report.warnings


@pytest.mark.parametrize("limit", [None, 1])
def test_large_numbers_are_told_apart(limit):
    limits = DriftLimits(jensen_shannon=limit)
    sides = 2**62 + np.arange(40), 2**62 + np.arange(40, 80)
    assert distance("jensen_shannon", *sides, drift=limits).value == 1
    assert distance("jensen_shannon", *[[-1.7e308, 5e-324, 1.7e308]] * 2, drift=limits).value == 0


@pytest.mark.parametrize("table", [EVERY_TYPE, NESTED])
def test_any_two_columns_can_be_compared(table):
    histograms = cycle(["standard", "quantiles", "shared"])
    profiles = [profile({"x": array}) for array in table.columns]
    for base in profiles:
        for current in profiles:
            limits = DriftLimits(0, 0, 0, "shared" if base is current else next(histograms))
            report = drift(base, current, Schema([ColumnSchema("x", drift=limits)]))
            assert all(0 <= found.value <= 1 for found in report.distances)
            assert base is not current or not (report.errors or report.warnings)


def sample(rng, rows):
    lengths = rng.zipf(2, rows).clip(max=200)
    kinds = {
        "normal": lambda: rng.normal(size=rows),
        "long tail": lambda: rng.pareto(0.5, rows),
        "small": lambda: rng.integers(20, size=rows),
        "coin": lambda: rng.random(rows) < 0.5,
        "half null": lambda: pa.array(rng.random(rows), mask=rng.random(rows) < 0.5),
        "item": lambda: pa.array(rng.zipf(1.2, rows)).cast("string"),
        "id": lambda: pa.array(rng.integers(2**60, size=rows)).cast("string"),
        "alike within a row": lambda: lists_of(lengths, np.repeat(rng.random(rows), lengths)),
    }
    copies = max(1, min(10, 3000 // rows))
    return {f"{kind} {copy}": make() for kind, make in kinds.items() for copy in range(copies)}


@pytest.mark.parametrize(
    "rows", [(1, 2), (4, 11), (30, 30), (300, 300), (1500, 1500), (40_000, 30_000), (3000, 25)]
)
def test_two_samples_of_one_distribution_raise_nothing(rows):
    rng = np.random.default_rng(rows)
    base, current = (sample(rng, count) for count in rows)
    shared = base.keys() & current.keys()
    sides = ({name: side[name] for name in sorted(shared)} for side in (base, current))
    report = drift(*sides, skew=rows[0] > 100 * rows[1])
    assert report.ok
    assert not report.warnings


def test_real_changes_raise_warnings_by_default():
    def table(rng, moved):
        lengths = rng.integers(1, 6 + 2 * moved, 2000)
        return {
            "price": rng.normal(0.5 * moved, size=2000),
            "device": np.where(rng.random(2000) < 0.3 + 0.15 * moved, "tv", "phone"),
            "age": pa.array(np.ones(2000), mask=rng.random(2000) < 0.15 * moved),
            "items": lists_of(lengths, np.zeros(lengths.sum())),
            "user": [{"new": bool(moved)}] * 2000,
            "at": (np.arange(2000) + 2000 * moved).astype("datetime64[s]"),
        }

    report = drift(*(table(np.random.default_rng(moved), moved) for moved in (0, 1)))
    assert report.ok
    assert [(warning.rule, warning.column) for warning in report.warnings] == [
        ("drift.jensen_shannon", "price"),
        ("drift.l_infinity", "device"),
        ("drift.null_fraction", "age"),
        ("drift.list_length", "items"),
        ("drift.l_infinity", "user.new"),
    ]
    assert report.to_proto().distances[1].bins
