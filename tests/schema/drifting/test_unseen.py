"""`drift.unseen` and `drift.rate`: changes that no single share or histogram shows."""

from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from merlin_schema import (
    ColumnSchema,
    DriftLimits,
    Profile,
    Schema,
    drift,
    dumps,
    infer,
    loads,
    profile,
)

EARLY = Path(__file__).parents[1] / "profiling" / "format_1" / "many_values.pb"


def spelt(ids, prefix="sku"):
    return pc.binary_join_element_wise(prefix, pa.array(ids).cast("string"), "")


def rules(findings):
    return [finding.rule.removeprefix("drift.") for finding in findings]


def unseen(report):
    return next(found.value for found in report.distances if found.rule == "drift.unseen")


def limited(name, limit):
    return Schema([ColumnSchema(name, drift=DriftLimits(unseen=limit))])


@pytest.mark.parametrize("name", ["x", "item_id", "title"])
@pytest.mark.parametrize("values", [50, 500, 5000])
def test_respelt_values_are_found_with_the_inferred_schema_too(name, values):
    ids = np.random.default_rng(0).integers(values, size=20_000)
    base, current = (profile({name: spelt(ids, prefix)}) for prefix in ("sku", "SKU"))
    for options in {}, {"skew": True}, {"schema": infer(base)}:
        report = drift(base, current, **options)
        assert (rules(report.warnings), unseen(report)) == (["unseen"], pytest.approx(1))


@pytest.mark.parametrize("kind", [pa.int64(), pa.decimal128(38, 0)])
def test_integer_ids_that_are_replaced_within_their_range(kind):
    ids = 2 * np.random.default_rng(0).integers(3000, size=20_000)
    base, current = ({"USER_ID": pa.array(ids + odd).cast(kind)} for odd in (0, 1))
    for schema in None, infer(base):
        assert rules(drift(base, current, schema).warnings) == ["unseen"]
    assert unseen(drift(base, {"USER_ID": ids})) == 0


def test_dates_are_new_by_nature():
    base, current = ({"day": [f"2024-{m}-{d}" for d in range(10, 29)] * 50} for m in ("03", "04"))
    assert "unseen" not in rules(drift(base, current).warnings)


@pytest.mark.parametrize("rows", [(200, 200), (30_000, 30_000), (60_000, 3000), (3000, 60_000)])
@pytest.mark.parametrize("exponent", [1.05, 1.3, 2])
def test_a_long_tail_is_estimated_and_raises_nothing(rows, exponent):
    rng = np.random.default_rng(rows)
    base, current = (rng.zipf(exponent, count) for count in rows)
    report = drift({"x": base}, {"x": current}, Schema([ColumnSchema("x", tags=["id"])]), skew=True)
    assert not report.warnings
    assert unseen(report) == pytest.approx(1 - np.isin(current, base).mean(), abs=0.06)


def test_the_estimate_does_not_depend_on_how_the_profile_was_added_up(tmp_path):
    rng = np.random.default_rng(1)
    base, current = rng.integers(20_000, size=60_000), rng.integers(10_000, 30_000, size=60_000)
    parts = [profile({"id": part}) for part in np.split(base, [500, 30_000])]
    (parts[0] + parts[1] + parts[2]).save(tmp_path / "base.pb")
    whole, added = (
        drift(b, {"id": current}) for b in ({"id": base}, Profile.load(tmp_path / "base.pb"))
    )
    assert unseen(whole) == pytest.approx(1 - np.isin(current, base).mean(), abs=0.04)
    assert unseen(added) == pytest.approx(unseen(whole), abs=0.005)


def test_a_value_that_became_popular_is_not_new():
    base = np.arange(20_000).repeat(3)
    for popular, expected in (7, 0), (-7, 0.5):
        current = np.where(np.arange(60_000) % 2, base, popular + np.arange(60_000) % 40 * popular)
        assert unseen(drift({"id": base}, {"id": current})) == pytest.approx(expected, abs=0.03)


def test_what_the_sketches_leave_open_is_no_error():
    base = np.arange(200_000)
    report = drift({"id": base}, {"id": np.where(base % 2, base, 7)}, limited("id", 0.1))
    assert (rules(report.unchecked), report.errors) == (["unseen"], ())


def test_a_limit_is_an_error_and_names_new_values():
    base, current = {"x": ["a"] * 4}, {"x": ["a", "a", "a", "b"]}
    assert drift(base, current, limited("x", 0.25)).ok
    for dialect in "native", "tfmd":
        (error,) = drift(base, current, loads(dumps(limited("x", 0), "text", dialect))).errors
        assert error.message.endswith('is 0.25, above its limit of 0: the base never had "b"')


def test_an_early_profile_says_what_it_cannot_tell():
    early, current = Profile.load(EARLY), {"name": ["new"] * 1000}
    for base in early, early + profile(current):
        said = [f.column for f in drift(base, current).warnings if f.rule == "drift.not_compared"]
        assert said == ["name"]
    assert rules(drift(early, current, limited("name", 0.1)).unchecked) == ["unseen"]


def test_fractions_that_were_rounded_cannot_be_matched():
    prices = pa.array([Decimal(cents) / 100 for cents in range(2000)])
    report = drift({"x": prices}, {"x": prices.cast("float64")}, limited("x", 0))
    assert (rules(report.unchecked), report.errors) == (["unseen"], ())


def events(rate, rows, seed):
    return np.random.default_rng(seed).random(rows) < rate


@pytest.mark.parametrize(
    "stored",
    [
        lambda hit: hit,
        lambda hit: hit.astype(np.int8),
        lambda hit: hit * np.random.default_rng(0).random(len(hit)),
        lambda hit: np.where(hit, 9, np.arange(len(hit)) % 3),
    ],
    ids=["bools", "integers", "amounts", "one of four"],
)
def test_a_rare_rate_that_collapses(stored):
    base, same, none = ({"x": stored(events(r, 200_000, s))} for s, r in enumerate([0.02, 0.02, 0]))
    base = profile(base)
    for schema in None, infer(base):
        (warning,) = drift(base, none, schema).warnings
        assert (warning.rule, warning.message[-6:]) == ("drift.rate", " to 0%")
    assert not drift(base, same).warnings


@pytest.mark.parametrize(
    ("rates", "rows", "found"),
    [((0.02, 0), 300, []), ((0.02, 0.015), 10**5, []), ((0.001, 0.004), 10**5, ["rate"])],
)
def test_a_rate_must_halve_or_double_beyond_chance(rates, rows, found):
    base, current = ({"x": events(rate, rows, seed)} for seed, rate in enumerate(rates))
    assert rules(drift(base, current).warnings) == found
