"""Schemas carried by Arrow, and changed on the way."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_schema import ColumnSchema, Schema
from merlin_schema.model.arrow import arrow_field

LIST = (None, (1, 5))
INNER = ColumnSchema("x", "item", dtype="int8", dims=(None,), max=3)
SCHEMA = Schema(
    [
        ColumnSchema("a", "item_id", {"n": 1}, "int32", dims=LIST, max=9, nullable=False),
        ColumnSchema("b", dtype="string", dims=LIST, allowed_values=["x"], open_width=True),
        ColumnSchema("s", dtype="struct", dims=(None,), fields=[INNER]),
    ],
    name="clicks",
    unique_keys=[["a", "b"]],
    equal_lengths=[["a", "b"]],
)


def changed(name, change):
    arrow = SCHEMA.to_arrow()
    return Schema.from_arrow(arrow.set(arrow.names.index(name), change(arrow.field(name))))


def test_every_fact_survives_parquet(tmp_path):
    pq.write_table(SCHEMA.to_arrow().empty_table(), tmp_path / "t.parquet")
    assert Schema.from_arrow(pq.read_schema(tmp_path / "t.parquet")) == SCHEMA
    assert arrow_field(SCHEMA["a"]).metadata is None


def test_a_fields_own_name_type_and_nullability_win():
    a, b, s = SCHEMA
    renamed = changed("a", lambda field: field.with_name("z"))
    assert renamed["z"] == a.with_name("z")
    assert renamed.unique_keys == renamed.equal_lengths == (("z", "b"),)
    assert changed("a", lambda f: f.with_nullable(True))["a"] == a.with_facts(nullable=True)
    assert changed("a", lambda f: f.with_type(pa.list_(pa.int64())))["a"] == a.with_dtype("int64")
    assert changed("a", lambda f: f.with_type(pa.int32()))["a"] == a.with_shape((None,))
    assert changed("b", lambda f: f.with_type(pa.large_list(pa.large_string())))["b"] == b
    assert changed("b", lambda f: f.with_type(pa.list_(pa.date32())))["b"].allowed_values is None
    wider = changed("s", lambda f: f.with_type(pa.struct({"x": pa.int16()})))
    assert wider["s"] == s.with_facts(fields=[INNER.with_dtype("int16")])


def test_a_dropped_column_takes_its_groups_along():
    assert Schema.from_arrow(SCHEMA.to_arrow().remove(0)) == SCHEMA.excluding_by_name("a")


def test_damaged_metadata_is_named():
    with pytest.raises(ValueError, match=r"merlin_schema\.column"):
        changed("a", lambda field: field.with_metadata({"merlin_schema.column": "?"}))
