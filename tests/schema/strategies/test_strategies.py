import importlib
import math
import sys

import pytest
from hypothesis import HealthCheck, Phase, find, given, settings
from hypothesis import strategies as st

from merlin_schema import ColumnSchema, Schema, check, lint, sample
from merlin_schema.strategies import columns, schemas, tables

UNSHRUNK = settings(max_examples=500, phases=[Phase.generate])


@settings(max_examples=50)
@given(st.data(), schemas())
def test_tables_and_samples_meet_their_schema(data, schema):
    assert not lint(schema).errors
    assert all(warning.rule != "schema.no_effect" for warning in lint(schema).warnings)
    for table in (data.draw(tables(schema)), sample(schema, 3, data.draw(st.integers()))):
        table.validate(full=True)
        report = check(table, schema, strict_dtypes=True)
        assert report.ok, report


@pytest.mark.parametrize("fact", ["unique_keys", "equal_lengths"])
@settings(max_examples=8, phases=[Phase.generate])
@given(st.data())
def test_they_meet_rules_on_several_columns(fact, data):
    """Few of all schemas have these."""
    small = schemas(min_columns=3, max_columns=3, dtypes=["bool", "int8"], max_depth=1)
    schema = data.draw(small.filter(lambda schema: getattr(schema, fact)))
    for table in (data.draw(tables(schema)), sample(schema, 3, data.draw(st.integers()))):
        assert check(table, schema).ok


@settings(max_examples=10)
@given(columns(name="x", dtypes=["int8", str], max_depth=0))
def test_columns_keep_to_their_arguments(column):
    assert (column.name, column.is_list) == ("x", False)
    assert column.dtype.name in ("int8", "string")


@pytest.mark.parametrize(
    ("facts", "is_edge"),
    [
        ({"dtype": "int64", "min": 7, "max": 10**12}, lambda cell: cell == 10**12),
        ({"dtype": "int64"}, lambda cell: cell is None),
        ({"dtype": "float32", "min": 0, "max": 1}, lambda cell: cell != cell),
        ({"dtype": "float64"}, lambda cell: cell == -math.inf),
        ({"dtype": "int8", "dims": (None, None)}, lambda cell: cell == []),
        ({"dtype": "int8", "dims": (None, (1, 50))}, lambda cell: len(cell or ()) == 50),
        ({"dtype": "int8", "dims": (None, 3)}, lambda cell: None in (cell or ())),
        ({"dtype": "string"}, lambda cell: max(cell or "a") > "\uffff"),
        ({"dtype": "string", "pattern": r"\pL+"}, lambda cell: not (cell or "").isascii()),
        ({"dtype": "int8", "unique": True, "min_distinct": 2}, lambda cell: cell == -128),
    ],
)
def test_tables_reach_the_edges(facts, is_edge):
    strategy = tables(Schema([ColumnSchema("x", **facts)]))
    found = find(strategy, lambda t: any(map(is_edge, t["x"].to_pylist())), settings=UNSHRUNK)
    assert any(map(is_edge, found["x"].to_pylist()))


@settings(max_examples=15, suppress_health_check=[HealthCheck.too_slow])
@given(tables(Schema([ColumnSchema("x", dtype="float16", dims=(None, 2, 3))]), min_rows=3))
def test_narrow_floats_pass_the_health_checks(table):
    assert len(table) >= 3


def test_the_simplest_table_is_empty():
    assert len(find(tables(Schema(["x"])), lambda _: True, settings=UNSHRUNK)) == 0


def test_tables_shrink_to_the_one_value_that_matters():
    schema = Schema(
        [
            ColumnSchema("id", dtype="int64", unique=True, nullable=False),
            ColumnSchema("code", dtype="string", pattern="[A-Z]{2}"),
            ColumnSchema("seen", dtype="int32", dims=(None, None)),
        ]
    )

    def has_large(table):
        return any((item or 0) > 40 for row in table["seen"].to_pylist() for item in row or ())

    shrunk = settings(phases=[Phase.generate, Phase.shrink])
    assert find(tables(schema), has_large, settings=shrunk).to_pylist() == [
        {"id": 0, "code": "AA", "seen": [41]}
    ]


@settings(max_examples=5)
@given(st.data())
def test_tables_can_be_longer_and_wider_than_what_is_drawn(data):
    image = ColumnSchema("image", dtype="uint8", dims=(None, 16, 16))
    schema = Schema([image, ColumnSchema("id", dtype="int32", unique=True)], min_rows=500)
    table = data.draw(tables(schema, max_rows=600))
    assert 500 <= len(table) <= 600
    assert check(table, schema).ok


def test_a_schema_that_cannot_be_met_is_refused_at_once():
    schema = Schema([ColumnSchema("x", dtype="bool", unique=True, nullable=False)])
    with pytest.raises(ValueError, match="`x` is unique"):
        tables(schema, min_rows=3)
    with pytest.raises(ValueError, match="max_rows is 1"):
        tables(schema.with_facts(min_rows=2), max_rows=1)


def test_a_missing_hypothesis_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "hypothesis", None)
    monkeypatch.delitem(sys.modules, "merlin_schema.strategies")
    with pytest.raises(ImportError, match=r"merlin-schema\[hypothesis\]"):
        importlib.import_module("merlin_schema.strategies")
