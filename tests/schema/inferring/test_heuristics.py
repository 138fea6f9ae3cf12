from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings

from merlin_schema import ColumnSchema, Schema, Tags, check, dumps, infer, lint, loads, profile
from merlin_schema.model.tags import tag_name
from merlin_schema.strategies import schemas, tables
from tests.schema.edges import TABLES, meets

ROWS = 4000


def lists(values, lengths):
    return pa.ListArray.from_arrays(np.r_[0, np.cumsum(lengths)], values(lengths.sum()))


def day(seed):
    """One day of a shop's events. Serial numbers and times go on from the day before."""
    rng = np.random.default_rng(seed)
    rare = 1 / np.arange(1, 41) ** 2
    columns = {
        "event_id": np.arange(ROWS) + seed * ROWS,
        "userId": rng.integers(0, 1000, ROWS, np.int32),
        "item_ids": lists(lambda n: rng.integers(1, 500, n), rng.integers(1, 21, ROWS)),
        "item_id": rng.integers(1, 500, ROWS),
        "device_id": rng.integers(0, 2**62, ROWS),
        "weekday": rng.integers(0, 7, ROWS, np.int8),
        "slot": rng.integers(0, 12, ROWS),
        "http": rng.choice([200, 404, 500], ROWS),
        "retries": rng.poisson(2, ROWS),
        "age": rng.integers(18, 90, ROWS),
        "ts": rng.integers(0, 86_400, ROWS) + 1_700_000_000 + seed * 86_400,
        "at": pa.array(rng.integers(0, 10**9, ROWS), pa.timestamp("ms", "UTC")),
        "price": pa.array(rng.lognormal(size=ROWS), mask=rng.random(ROWS) < 0.1),
        "dwell": lists(rng.random, rng.geometric(0.3, ROWS)),
        "embedding": lists(lambda n: rng.normal(size=n).astype("f4"), np.full(ROWS, 8)),
        "size": rng.choice(["S", "M", "L"], ROWS),
        "shop": rng.choice(40, ROWS, p=rare / rare.sum()).astype(str),
        "title": rng.choice(["a hat", "a coat"], ROWS),
        "label": rng.random(ROWS) < 0.05,
    }
    return pa.table(columns)


@pytest.fixture(scope="module")
def schema():
    return infer(day(0))


def test_columns_are_as_a_person_would_declare_them(schema):
    described = {
        c.name: (" ".join(map(tag_name, c.tags)), str(c.shape), c.min, c.max) for c in schema
    }
    assert described == {
        "event_id": ("id", "scalar", None, None),
        "userId": ("categorical id user", "scalar", 0, 1099),
        "item_ids": ("categorical list item", "list[1..20]", 0, 499),
        "item_id": ("categorical id item", "scalar", 0, 499),
        "device_id": ("id", "scalar", None, None),
        "weekday": ("categorical", "scalar", 0, 6),
        "slot": ("categorical", "scalar", 0, 11),
        "http": ("categorical", "scalar", None, None),
        "retries": ("continuous", "scalar", 0, None),
        "age": ("continuous", "scalar", None, None),
        "ts": ("time", "scalar", None, None),
        "at": ("time", "scalar", None, None),
        "price": ("continuous", "scalar", None, None),
        "dwell": ("continuous list", "list[1..]", None, None),
        "embedding": ("list embedding", "list[8]", None, None),
        "size": ("categorical", "scalar", None, None),
        "shop": ("categorical", "scalar", None, None),
        "title": ("text", "scalar", None, None),
        "label": ("categorical target", "scalar", None, None),
    }
    assert [column.name for column in schema if column.nullable] == ["price"]
    assert schema["item_id"].properties["embedding_sizes"] == {"cardinality": 500, "dimension": 52}
    assert schema["http"].allowed_values == (200, 404, 500)
    assert (schema["size"].allowed_values, schema["size"].min_allowed_fraction) == ((*"LMS",), 1)
    assert 0.9 <= schema["shop"].min_allowed_fraction < 1
    assert not schema["price"].allow_nan
    assert check(day(0), schema, strict_dtypes=True).ok
    assert not lint(schema).warnings


@pytest.mark.parametrize("seed", range(1, 6))
def test_other_days_meet_it(schema, seed):
    assert check(day(seed), schema).errors == ()


def test_a_profile_gives_the_same(schema):
    assert infer(profile(day(0))) == schema


def test_frames_and_dicts():
    frame = pd.DataFrame({"x": [1.5, np.nan], "kind": pd.Categorical(["a", "b"])})
    assert (infer(frame)["x"].nullable, infer(frame)["x"].allow_nan) == (True, False)
    assert Tags.CATEGORICAL in infer(frame)["kind"].tags
    assert str(infer({"x": np.zeros((3, 2, 4))})["x"].shape) == "list[2, 4]"
    with pytest.raises(TypeError, match=r"use merlin_io\.Dataset"):
        infer("data.csv")


def test_a_vocabulary_never_holds_credentials():
    assert infer({"a": ["ftp://me:secret@host"] * 50})["a"].allowed_values is None


def assert_meets_its_own(table):
    schema = infer(table)
    assert meets(table, schema)
    assert check(table, schema, strict_dtypes=True).ok
    assert lint(schema).ok
    assert {warning.rule for warning in lint(schema).warnings} <= {"schema.no_type"}
    assert loads(dumps(schema, "text")) == schema


def test_tables_at_the_edges_meet_their_own_schema():
    for table in TABLES:
        assert_meets_its_own(pa.concat_tables([table] * 6))


@settings(max_examples=25)
@given(schemas(max_columns=3).flatmap(tables))
def test_any_table_meets_its_own_schema(table):
    assert_meets_its_own(table)


def partition(today):
    """The rows of one day, with the columns that a warehouse adds to them."""
    values = {
        "dt": f"{today}",
        "ds": int(f"{today:%Y%m%d}"),
        "loaded": f"{today}T06:00:00Z",
        "period": f"{today:%Y/%m}",
        "booked": f"{today:%d.%m.%Y}",
        "year": today.year,
        "month": today.month,
        "day": today.day,
        "day_of_week": today.weekday(),
        "day_name": f"{today:%a}",
        "batch": (today - date(2024, 11, 11)).days,
        "app_version": f"1.{today.month}",
        "currency": "EUR",
    }
    return pa.table({name: [value] * 30 for name, value in values.items()})


def test_the_calendar_goes_on():
    schema = infer(pa.concat_tables(partition(date(2024, 11, day)) for day in (11, 12, 13)))
    for later in (date(2024, 11, 17), date(2024, 12, 31), date(2025, 1, 1)):
        assert check(partition(later), schema).errors == ()
    assert schema.select_by_tag(Tags.TIME).column_names == [
        "dt",
        "ds",
        "loaded",
        "period",
        "booked",
    ]
    assert [schema[name].max for name in ("month", "day", "day_of_week")] == [12, 31, 6]
    assert schema["currency"].allowed_values == ("EUR",)


def test_a_whole_cycle_is_listed_and_a_history_holds_ids():
    schema = infer(
        {
            "weekday": [*"MTWRFSU"] * 20,
            "history": [[3, 900 + row] for row in range(140)],
            "price_history": [[3, 900 + row] for row in range(140)],
        }
    )
    assert len(schema["weekday"].allowed_values) == 7
    assert schema.select_by_tag(Tags.CATEGORICAL).column_names == ["weekday", "history"]


@pytest.mark.parametrize(("rows", "grown"), [(1, 1), (2, 4), (3, 5), (100, 100)])
def test_an_embedding_table_keeps_up_with_its_vocabulary(rows, grown):
    sizes = {"embedding_sizes": {"cardinality": rows, "dimension": 8}}
    old = Schema([ColumnSchema("a", dtype="string", allowed_values=["x", "y"], properties=sizes)])
    new = infer({"a": ["v", "w"]}, update=old)
    assert new["a"].properties["embedding_sizes"] == {"cardinality": grown, "dimension": 8}


def test_long_tables_meet_the_ranges_vocabularies_and_lengths_that_they_suggest():
    random, stated = np.random.default_rng(0), set()
    for rows, skew in [(60, 4), (400, 1.5), (3000, 3), (3000, 6)]:
        draws = random.zipf(skew, rows) % 10**6
        kinds = {
            "ints": draws - 1,
            "signed": draws - 2,
            "even": random.integers(0, 8, rows),
            "sparse": draws * 1000,
            "words": [f"w{number}" for number in draws],
            "lists": [[1] * min(number, 4) for number in draws],
        }
        hints = ("x", "item_id", "category", "weekday")
        table = pa.table({f"{kind}_{hint}": kinds[kind] for kind in kinds for hint in hints})
        assert_meets_its_own(table)
        for column in infer(table):
            stated |= column.stated_facts().keys()
            stated |= {"longest" for dim in column.shape.list_dims if dim.max}
    assert stated >= {"min", "max", "allowed_values", "min_allowed_fraction", "longest"}
