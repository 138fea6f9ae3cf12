import copy
import pickle
from dataclasses import FrozenInstanceError
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, Domain, DriftLimits, Shape, Tags, TagSet, dtypes
from merlin_schema.model.origin import Origin

RICH = ColumnSchema(
    "ids",
    [Tags.CATEGORICAL, Tags.ITEM_ID],
    {"emb": {"rows": 40}},
    "int32",
    dims=(None, (1, 20)),
    min=0,
    max=39,
    nullable=False,
)


def test_a_bare_column_states_nothing():
    column = ColumnSchema("a")
    assert (column.dtype, column.shape, column.tags) == (dtypes.unknown, Shape(), TagSet())
    assert (column.properties, column.stated_facts(), str(column)) == ({}, {}, "a")
    assert (column.is_list, column.is_ragged, column.nullable) == (False, False, True)


@pytest.mark.parametrize(
    ("arguments", "dims"),
    [
        ({"dims": (None, 3), "properties": {"value_count": {"max": 9}}}, (None, 3)),
        ({"properties": {"value_count": {"max": 9}}}, (None, (0, 9))),
        ({"properties": {"value_count": {"max": 9}}, "is_ragged": False}, (None, 9)),
        ({"is_list": True}, (None, None)),
        ({"is_list": True, "is_ragged": False}, (None, None)),
        ({"is_list": False}, (None,)),
        ({"dtype": dtypes.int8.with_shape((None, 4))}, (None, 4)),
        ({"dtype": pa.list_(pa.int8())}, (None, None)),
    ],
)
def test_where_the_shape_comes_from(arguments, dims):
    column = ColumnSchema("a", **arguments)
    assert column.shape == Shape(dims)
    assert column.dtype.shape.is_unknown


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"is_list": False, "is_ragged": True}, ValueError, "needs is_list"),
        ({"dims": (None, 3), "is_ragged": True}, ValueError, "disagrees"),
        ({"tags": ["categorical", "continuous"]}, ValueError, "incompatible"),
        ({"uniqe": True}, TypeError, "did you mean 'unique'"),
        ({"unique": "yes"}, TypeError, "must be a bool"),
        ({"min": float("nan")}, ValueError, "NaN"),
        ({"max": np.timedelta64(2**60, "s")}, ValueError, "999,999,999 days"),
        ({"allowed_values": np.array([2**58], "m8[D]")}, ValueError, "999,999,999 days"),
        ({"max": np.datetime64(2**60, "s")}, ValueError, "years 1 to 9999"),
        ({"max": np.datetime64("10000-01-01")}, ValueError, "years 1 to 9999"),
        ({"min": np.datetime64("0000")}, ValueError, "years 1 to 9999"),
        ({"max": np.timedelta64(1, "M")}, ValueError, "no fixed length"),
        ({"max": np.timedelta64(5)}, ValueError, "no fixed length"),
        ({"max": pd.Timestamp(1)}, ValueError, "microsecond"),
        ({"max": pd.NaT}, ValueError, "NaT is not a value"),
        ({"max": pd.Series([1])}, TypeError, "cannot hold the Series"),
        ({"min": 1, "max": date(2024, 1, 1)}, TypeError, "different kinds"),
        ({"allowed_values": "abc"}, TypeError, "list of values"),
        ({"allowed_values": [1, "a"]}, TypeError, "one kind"),
        ({"min_non_null_fraction": 1.5}, ValueError, "from 0 to 1"),
        ({"dtype": "int32", "open_width": True}, ValueError, "open width"),
        ({"dtype": "int32", "fields": [RICH]}, ValueError, "only a struct"),
        ({"properties": {"x": object()}}, TypeError, "cannot store"),
    ],
)
def test_mistakes_name_the_column_and_the_cause(arguments, error, words):
    with pytest.raises(error, match=f"column 'a': .*{words}"):
        ColumnSchema("a", **arguments)


@pytest.mark.parametrize(
    ("given", "held"),
    [
        (np.timedelta64(10**13, "s"), timedelta(seconds=10**13)),
        (np.timedelta64(-3, "500ms"), timedelta(seconds=-1.5)),
        (pd.Timedelta(2000), timedelta(microseconds=2)),
        (np.datetime64("9999-12-31"), date.max),
        (np.datetime64("1969-11"), datetime(1969, 11, 1)),
        (np.datetime64(-1000, "ns"), datetime(1969, 12, 31, 23, 59, 59, 999_999)),
        (pd.Timestamp("2024-03-01 09:00", tz="Asia/Tokyo"), datetime(2024, 3, 1, tzinfo=UTC)),
    ],
)
def test_times_of_numpy_and_pandas_are_held_exactly(given, held):
    bound = ColumnSchema("a", max=given).max
    assert (bound, type(bound)) == (held, type(held))


def test_domain_and_value_count_are_views():
    views = {"domain": {"min": 0, "max": 39}, "value_count": {"min": 1, "max": 20}}
    assert RICH.properties == {"emb": {"rows": 40}, **views}
    assert ColumnSchema("ids", RICH.tags, RICH.properties, "int32", nullable=False) == RICH
    assert (RICH.int_domain, RICH.value_count) == (Domain(0, 39), Domain(1, 20))
    assert RICH.float_domain is None
    assert RICH.int_domain.is_bounded
    assert RICH.with_dtype("uint8").int_domain == Domain(0, 39)


def test_setting_a_view_sets_the_fact():
    changed = RICH.with_properties({"domain": {"max": 5}, "value_count": {"min": 2, "max": 2}})
    assert (changed.min, changed.max, changed.shape) == (None, 5, Shape((None, 2)))
    cleared = RICH.without_properties(["domain", "value_count", "emb"])
    assert cleared.properties == {"value_count": {"min": 0, "max": None}}


def test_values_become_plain_and_exact():
    column = ColumnSchema("a", properties={"n": np.int64(3), "t": (1, 2.0)}, max=np.uint64(2**63))
    assert repr(column.free_properties) == "{'n': 3, 't': [1, 2.0]}"
    assert repr(column.max) == str(2**63)
    assert ColumnSchema("a", dtype="decimal(8, 2)", max=0.29).max == Decimal("0.29")
    assert ColumnSchema("a", dtype="date", min="2024-03-01").min == date(2024, 3, 1)


CHANGES = {
    "name": lambda c: c.with_name("other"),
    "tags": lambda c: c.with_tags("mine"),
    "fewer tags": lambda c: c.without_tags(Tags.ITEM_ID),
    "properties": lambda c: c.with_properties({"emb": {"rows": 40.0}}),
    "fewer properties": lambda c: c.without_properties("emb"),
    "dtype": lambda c: c.with_dtype("int64"),
    "shape": lambda c: c.with_shape(None),
    "bound": lambda c: c.with_facts(min=None),
    "nullable": lambda c: c.with_facts(nullable=True),
    "allowed": lambda c: c.with_facts(allowed_values=[]),
    "drift": lambda c: c.with_facts(drift=DriftLimits(l_infinity=0)),
    "description": lambda c: c.with_facts(description="x"),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_each_change_is_an_unequal_copy(change):
    before = repr(RICH)
    changed = change(RICH)
    assert changed != RICH
    assert changed.max == 39
    assert repr(RICH) == before


def test_with_tags_overrides_and_with_dtype_keeps_the_shape():
    assert RICH.with_tags(Tags.CONTINUOUS).tags == TagSet(["continuous", "item"])
    assert RICH.with_dtype("int8").shape == RICH.shape
    assert RICH.with_dtype("int8", is_list=False).shape == Shape((None,))


def test_nothing_changes_behind_a_columns_back():
    given = {"emb": {"edges": [1]}}
    column = ColumnSchema("a", properties=given)
    given["emb"]["edges"].append(2)
    assert column.properties == {"emb": {"edges": [1]}}
    with pytest.raises(TypeError, match="with_properties"):
        column.properties["emb"]["edges"].append(2)
    with pytest.raises(FrozenInstanceError):
        column.name = "b"


def test_equality_ignores_the_origin_and_survives_copying():
    assert RICH.with_facts(origin=Origin("schema.pbtxt", 3, dialect="tfmd")) == RICH
    assert pickle.loads(pickle.dumps(RICH)) == copy.deepcopy(RICH) == RICH
    assert eval(repr(RICH)) == RICH
    assert ColumnSchema("a", allowed_values=[1]) != ColumnSchema("a", allowed_values=[True])


def test_flags_that_name_no_length_keep_the_known_ones():
    column = ColumnSchema("a", dims=(None, (1, 3)))
    assert column.with_dtype("int8", is_list=True, is_ragged=False).shape == column.shape
    assert column.with_dtype("int8", is_ragged=False).shape == column.shape
    assert not column.with_dtype("int8", is_list=False, is_ragged=False).is_list


def test_numpy_bools_are_facts_and_a_shape_keyword_points_to_dims():
    assert ColumnSchema("a", unique=np.True_).unique is True
    with pytest.raises(TypeError, match="dims="):
        ColumnSchema("a", shape=(None, 3))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"nullabel": False}, "did you mean 'nullable'"),
        ({"tag": "item"}, "did you mean 'tags'"),
        ({"dim": (None, 2)}, "did you mean 'dims'"),
        ({"nullable": "no"}, "nullable must be a bool"),
    ],
)
def test_slips_in_arguments(arguments, said):
    with pytest.raises(TypeError, match=said):
        ColumnSchema("a", **arguments)
