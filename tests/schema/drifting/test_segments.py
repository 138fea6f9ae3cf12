from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, DriftLimits, Schema, drift, profile
from tests.schema.profiling.tables import EVERY_TYPE, NESTED


def orders(seed, dearer=None, shops=20, rows=20_000):
    rng = np.random.default_rng(seed)
    shop = rng.integers(shops, size=rows)
    return {"shop": shop, "price": rng.lognormal(size=rows) * np.where(shop == dearer, 3, 1)}


def found(findings):
    return [(f.rule.removeprefix("drift."), f.column, f.segment) for f in findings]


@pytest.mark.parametrize(
    ("stored", "name"),
    [
        (lambda shop: shop, "shop = 7"),
        (lambda shop: shop + 0.5, "shop = 7.5"),
        (lambda shop: shop == 7, "shop = true"),
        (lambda shop: pa.array(shop).cast(pa.decimal128(38, 0)), "shop = 7"),
        (lambda shop: pa.array(shop).cast("string").dictionary_encode(), 'shop = "7"'),
        (lambda shop: pa.array(shop, mask=shop == 7).cast("string"), "shop is null"),
    ],
)
def test_a_change_in_one_small_segment_is_named(stored, name):
    base, current = ({**t, "shop": stored(t["shop"])} for t in (orders(0), orders(1, dearer=7)))
    assert not drift(base, current).warnings
    report = drift(base, current, by="shop")
    assert found(report.warnings) == [("jensen_shannon", "price", name)]
    assert report.warnings[0].message.startswith(f"where {name}, the Jensen-Shannon")
    assert report.to_proto().warnings[0].segment == name


def test_segments_match_across_types():
    base, current = orders(0), orders(1, dearer=7)
    current["shop"] = [Decimal(f"{shop}.00") for shop in current["shop"]]
    assert found(drift(base, current, by="shop").warnings) == [
        ("jensen_shannon", "price", "shop = 7.00")
    ]


def test_datasets_and_streams_give_what_tables_do():
    base, current = pa.table(orders(0)), pa.table(orders(1, dearer=7))
    for was in Dataset(base, npartitions=3), Dataset(base.to_reader()):
        report = drift(was, current.to_reader(), by="shop")
        assert found(report.warnings) == [("jensen_shannon", "price", "shop = 7")]


def test_on_a_cluster(client):
    sides = (Dataset(table, npartitions=3) for table in (orders(0), orders(1, dearer=7)))
    assert found(drift(*sides, by="shop").warnings) == [("jensen_shannon", "price", "shop = 7")]


def test_segments_are_few_and_small_ones_raise_nothing_under_a_tight_limit():
    base, current = (orders(seed, shops=500) for seed in (0, 1))
    schema = Schema([ColumnSchema("price", drift=DriftLimits(None, 0.01, 0, "shared"))])
    report = drift(base, current, schema, by="shop")
    assert (report.ok, report.warnings) == (True, ())
    segments = {distance.segment for distance in report.distances} - {None}
    assert (len(segments), "shop is another value" in segments) == (51, True)


def test_a_stated_limit_is_an_error_in_a_segment():
    schema = Schema([ColumnSchema("price", drift=DriftLimits(None, 0.05, None, "shared"))])
    report = drift(orders(0), orders(1, dearer=7), schema, by="shop")
    assert found(report.errors) == [("jensen_shannon", "price", "shop = 7")]


def test_a_change_in_every_segment_is_no_flood():
    base, current = orders(0), orders(1)
    current = {"shop": current["shop"], "price": current["price"] * 3, "new": current["price"]}
    warnings = drift(base, current, by="shop").warnings
    assert [finding.column for finding in warnings] == ["price", "new", *["price"] * 5]
    assert "15 more segments" in warnings[-1].help


def test_a_segment_that_vanishes():
    report = drift(orders(0, shops=50), orders(1, shops=49), by="shop")
    assert ("rows", "", "shop = 49") in found(report.warnings)


@pytest.mark.parametrize(
    ("base", "by", "reason"),
    [
        (profile(orders(0)), "shop", "the base is a profile"),
        (orders(0), "Shop", "no such column, but `shop`"),
        (orders(0), "price", "none of its values has 30 rows"),
        ({"shop": ["a"]}, "shop", "changed from string to int64"),
        ({"shop": [[1]]}, "shop", "it holds lists"),
    ],
)
def test_segments_that_cannot_be_compared_are_unchecked(base, by, reason):
    report = drift(base, orders(1), by=by)
    (finding,) = report.unchecked
    assert (finding.rule, reason in finding.message) == ("drift.not_compared", True)
    assert report.distances


@pytest.mark.parametrize("table", [EVERY_TYPE, NESTED])
def test_any_column_can_segment_and_be_segmented(table):
    table = pa.concat_tables([table] * 30).append_column("half", [[0, 1] * 15 * len(table)])
    assert drift(table, table, by="half").ok
    for name in table.column_names[:-1]:
        pair = table.select([name, "half"])
        report = drift(pair, pair, by=name)
        assert report.errors == report.warnings == ()
        assert report.unchecked or any(distance.segment for distance in report.distances)
