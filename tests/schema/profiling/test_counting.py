"""The fast ways to count a batch's numbers give what counting them one by one does."""

import math
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from merlin_schema import profile


@pytest.mark.parametrize("rows", [20_000, 20_001, 2**18 - 1, 2**18])
@pytest.mark.parametrize(
    ("kind", "low", "span"),
    [
        ("int8", -128, 256),
        ("int8", -3, 7),
        ("uint8", 250, 6),
        ("int32", 250, 12),
        ("int32", -300, 255),
        ("int64", -(2**63), 3),
        ("int64", 2**63 - 4, 4),
        ("uint32", 2**32 - 1, 1),
    ],
)
def test_integers_of_a_narrow_range(kind, low, span, rows):
    values = np.random.default_rng(rows).integers(low, low + span, rows, kind)
    keys, counts = np.unique(values, return_counts=True)
    expected = dict(zip(keys.tolist(), counts.tolist(), strict=True))
    assert profile({"x": values})["x"].value_counts == expected


@pytest.mark.parametrize("kind", ["float16", "float32", "float64"])
def test_floats_among_nulls_that_hide_any_value(kind):
    edge = float(np.finfo(kind).max)
    choices = np.array([0.0, -0.0, 1.5, -2, edge, -edge, np.inf, -np.inf, np.nan, -np.nan], kind)
    for seed in range(60):
        rng = np.random.default_rng(seed)
        nulls = rng.random(40) < rng.choice([0, 0.2, 0.8])
        shown = rng.choice(rng.choice(choices, 3), 40)
        values = np.where(nulls, rng.choice(choices, 40), shown)
        found, present = profile({"x": pa.array(values, mask=nulls)})["x"], shown[~nulls].tolist()
        assert found.value_counts == Counter(filter(math.isfinite, present))
        assert (found.nulls, found.nans) == (nulls.sum(), sum(map(math.isnan, present)))
        assert found.negative_infinities == present.count(-math.inf)
        assert found.positive_infinities == present.count(math.inf)
