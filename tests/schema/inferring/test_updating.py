import datetime as dt
import random
from decimal import Decimal
from math import inf, nan

import pyarrow as pa
import pytest
from hypothesis import given, settings

from merlin_schema import (
    ColumnSchema,
    Schema,
    ValidationError,
    check,
    dumps,
    infer,
    lint,
    loads,
    profile,
    sample,
)
from merlin_schema.strategies import schemas
from tests.schema.edges import TABLES, meets, some_schema

TEXT, FLOAT = {"dtype": "string"}, {"dtype": "float32"}
INTEGERS, FLOATS = ({**TEXT, "parses_as": kind} for kind in ("int64", "float32"))
KEPT = {"tags": ["mine"], "description": "Kept.", "properties": {"owner": "ads"}}
NOON = dt.datetime(2024, 3, 1, 12)


def column(name="a", **facts):
    return ColumnSchema(name, **{"dtype": "int8", "dims": (None,), **KEPT, **facts})


def sizes(cardinality):
    return {"properties": {"embedding_sizes": {"cardinality": cardinality, "dimension": 4}}}


@pytest.mark.parametrize("read", [lambda table: table, profile], ids=["data", "profile"])
@pytest.mark.parametrize(
    ("facts", "values", "changes"),
    [
        ({"min": 0, "max": 9}, [3, 12], {"max": 12}),
        ({"max": 9, **sizes(10)}, [12], {"max": 12, **sizes(13)}),
        ({"max": 9, **sizes(20)}, [12], {"max": 12}),
        ({**FLOAT, "min": 0, "max": 1}, [-0.5, inf], {"min": -0.5, "max": None}),
        ({**TEXT, "min": 0, "max": 9}, ["10"], {"max": 10}),
        ({**TEXT, "min": 0, "max": 9}, ["ten"], {"min": None, "max": None}),
        ({**INTEGERS, "max": 9}, [" 12"], {"max": 12}),
        ({**INTEGERS, "max": 9}, ["9.5"], {"parses_as": "float32", "max": Decimal("9.5")}),
        ({**FLOATS, "min": 0, "max": 9}, ["1e999"], {"max": None}),
        ({**FLOATS, "allow_nan": False, "allow_infinity": False}, ["nan"], {"allow_nan": None}),
        ({**FLOATS, "allow_infinity": False}, ["inf"], {"allow_infinity": None}),
        ({**FLOATS, "allow_nan": False}, ["ten"], {"parses_as": None, "allow_nan": None}),
        ({"dtype": "timestamp[s]", "max": NOON.date()}, [NOON], {"max": NOON}),
        ({}, [300], {"dtype": "int16"}),
        ({"dtype": "uint8"}, [-1], {"dtype": "int16"}),
        ({"dtype": "uint64"}, [-1], {"dtype": "int64", "open_width": True}),
        ({}, [0.5], FLOAT),
        ({"max": 1}, ["x"], {"dtype": None, "max": None}),
        (TEXT, [b"x"], {"open_width": True}),
        ({"dtype": "decimal(3, 1)"}, [Decimal("100.250")], {"dtype": "decimal(5, 2)"}),
        ({"dtype": "time[s]"}, [dt.time(0, 0, 0, 5000)], {"dtype": "time[ms]"}),
        ({"dims": (None, 2)}, [[1, 2, 3]], {"dims": (None, (2, 3))}),
        ({}, [[1, 2]], {"dims": (None, (1, 2)), "allow_flat": True}),
        ({}, [[[1]]], {"dims": None}),
        (
            {"dims": (None, 1), "allow_null_elements": False},
            [[None]],
            {"allow_null_elements": None},
        ),
        ({"allowed_values": [2, 1]}, [4, 3, 1], {"allowed_values": [2, 1, 3, 4]}),
        ({"allowed_values": [1], "min_allowed_fraction": 0.5}, [1, 2], {}),
        ({"min_non_null_fraction": 1}, [1, 1, None], {"min_non_null_fraction": 0.66}),
        ({"min_non_null_count": 5}, [1, None], {"min_non_null_count": 1}),
        ({**FLOAT, "allow_nan": False, "allow_infinity": False}, [nan], {"allow_nan": None}),
        ({**TEXT, "pattern": "a+", "max_string_length": 2}, ["aaa"], {"max_string_length": 3}),
        ({**TEXT, "pattern": "a+"}, ["b"], {"pattern": None}),
        ({"unique": True, "max_distinct": 1}, [1, 1, 2], {"unique": None, "max_distinct": 2}),
        ({"deprecated": True}, ["x"], {}),
    ],
)
def test_just_enough(facts, values, changes, read):
    updated = infer(read(pa.table({"a": values})), update=Schema([column(**facts)]))
    assert updated == Schema([column(**facts | changes)])


def test_a_few_new_values_among_many():
    words = [f"w{number}" for number in range(3000)]
    inner = column("word", **TEXT, allowed_values=words)
    schema = Schema([column(dtype="struct", dims=(None, None), fields=[inner])])
    table = pa.table({"a": [[{"word": word}] for word in [*words, "new"]]})
    assert infer(table, update=schema)["a"].fields[0].allowed_values == (*words, "new")


def test_the_whole_table():
    lists = [column(name, dims=(None, None)) for name in "xyz"]
    groups = {"unique_keys": [["a"], ["a", "b"]], "equal_lengths": [["x", "y"], ["x", "z"]]}
    old = Schema([column("gone"), column("b"), column(), *lists], min_rows=5, name="t", **groups)
    old = loads(dumps(old, "text", "tfmd"))
    table = {"a": [1, 1], "b": [1, 2], "x": [[1], []], "y": [[2], []], "z": [[], []], "new": [1, 2]}
    new = infer(table, update=old)
    assert new.column_names == [*old.column_names, "new"]
    assert [c.name for c in new if c.optional] == ["gone", "new"]
    assert (new.unique_keys, new.equal_lengths) == ((("a", "b"),), (("x", "y"),))
    assert (new.min_rows, new.name, new.origin.dialect) == (2, "t", "tfmd")


def test_what_no_schema_allows():
    with pytest.raises(ValidationError, match=r"column\.duplicate"):
        infer(pa.table([[1], [2]], names=["a", "a"]), update=Schema([column()]))
    with pytest.raises(TypeError, match="update must be a Schema"):
        infer({"a": [1]}, update="schema.pbtxt")


def test_tables_at_the_edges_meet_any_updated_schema():
    rng = random.Random(0)
    for _ in range(70):
        old = some_schema(rng)[1]
        for table in rng.sample(TABLES, 5):
            new = infer(table, update=old)
            assert meets(table, new), (table, old)
            assert lint(new).ok
            assert new == old or all(w.rule != "schema.no_effect" for w in lint(new).warnings)
            assert new == old or not meets(table, old)


@settings(max_examples=15)
@given(schemas(max_columns=3), schemas(max_columns=3))
def test_any_table_meets_its_updated_schema(old, other):
    assert infer(sample(old, 3), update=old) == old
    names = dict(zip(other.column_names, old.column_names, strict=False))
    table = sample(other, 3).select(list(names)).rename_columns(list(names.values()))
    assert check(table, infer(table, update=old)).ok
