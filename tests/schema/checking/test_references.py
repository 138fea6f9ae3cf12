"""Foreign keys in memory. `tests/io/jobs/test_references.py` has them in files."""

import datetime as dt
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from merlin_schema import ColumnSchema, ForeignKey, Schema, check, lint, loads, quarantine
from merlin_schema.checking import key_index, key_sets, key_store
from tests.oracle import expected, random_foreign_key, verdicts
from tests.schema.checking.test_keys import in_batches, spills  # noqa: F401 - a fixture

ITEM = ForeignKey("item", "items", "id")


def checked(ours, theirs, **facts):
    schema = Schema([ColumnSchema("item", **facts)], foreign_keys=[ITEM])
    return check({"item": ours}, schema, tables={"items": {"id": theirs}})


def shown(report):
    return [(e.row, e.value) for finding in report.errors for e in finding.examples]


def test_random_keys_agree_with_the_oracle_in_memory_and_spilled(monkeypatch):
    rng, failed = random.Random(0), 0
    monkeypatch.setattr(key_store, "_FAN_OUT_BITS", 2)
    for _ in range(36):
        table, schema, tables = random_foreign_key(rng)
        report = check(table, schema, tables=tables)
        assert verdicts(report) == expected(table, schema, tables), schema
        with monkeypatch.context() as tiny:
            tiny.setattr(key_sets, "MEMORY_BYTES", 70)
            assert check(in_batches(table, 7), schema, tables=tables).errors == report.errors
        failed += not report.ok
    assert 9 < failed < 30


@pytest.mark.parametrize("step", [1, 2**40], ids=["dense", "sparse"])
def test_both_sides_spill_only_past_the_budget(spills, monkeypatch, step):  # noqa: F811
    monkeypatch.setattr(key_store, "_FAN_OUT_BITS", 2)
    rng = np.random.default_rng(0)
    ours, theirs = (rng.integers(-3000, 3000, count) * step for count in (4000, 9000))
    for count, is_spilled in ((500, False), (9000, True)):
        orphans = np.flatnonzero(~np.isin(ours, theirs[:count]))
        report = checked(ours, theirs[:count])
        assert verdicts(report) == {("table.reference", "item"): (len(orphans), [*orphans[:5]])}
        assert bool(spills) == is_spilled


def test_a_table_built_in_parts_has_every_key(monkeypatch):
    monkeypatch.setattr(key_index, "_AT_ONCE", 3)
    ids = np.arange(2000) * 2**40
    assert shown(checked(np.append(ids, 5), ids)) == [(2000, "5")]


def test_different_keys_with_one_hash_are_told_apart(monkeypatch):
    for module in (key_sets, key_index):
        monkeypatch.setattr(module, "hash_words", lambda w, *_: np.zeros(len(w[0].body), np.uint64))
    assert shown(checked(["b", "c", "a"], ["a", "b"])) == [(1, "c")]


def test_long_texts_with_one_body_are_told_apart(monkeypatch):
    monkeypatch.setattr("merlin_schema.arrays.hashing.mix", np.zeros_like)
    names = [f"long name {n}" for n in range(3)]
    assert shown(checked(names, names[::2])) == [(1, "long name 1")]


NOON = dt.datetime(2024, 3, 1, 12)


@pytest.mark.parametrize(
    ("ours", "theirs", "orphan"),
    [
        (pa.array([1, -1], pa.int32()), pa.array([1, 2**64 - 1], pa.uint64()), "-1"),
        (pa.array([1, 2**64 - 1], pa.uint64()), pa.array([1, -1], pa.int8()), str(2**64 - 1)),
        (pa.array([2**63 - 1, -(2**63)]), pa.array([2**63 - 2, 2**63 - 1]), str(-(2**63))),
        (pa.array([2**53, 2**53 + 1]), pa.array([2.0**53]), str(2**53 + 1)),
        (pa.array([2.0, 2.5]), pa.array([2, 3]), "2.5"),
        (pa.array([Decimal("1.50"), Decimal("2.01")]), pa.array([Decimal("1.5"), 2]), "2.01"),
        (pa.array(["a", "A"]).dictionary_encode(), pa.array(["a"], pa.large_string()), "A"),
        (
            pa.array([NOON, NOON.replace(microsecond=1000)], pa.timestamp("ms")),
            pa.array([NOON], pa.timestamp("s")),
            "2024-03-01T12:00:00.001",
        ),
    ],
)
def test_values_compare_by_meaning(ours, theirs, orphan):
    assert shown(checked(ours, theirs)) == [(1, orphan)]


@pytest.mark.parametrize(
    ("ours", "theirs", "why"),
    [
        ([1], ["1"], "`item` holds integer values, but `id` there holds string values"),
        ([1], [True], "holds bool values"),
        ([0.5], [Decimal("0.5")], "float values, but `id` there holds decimal"),
        ([NOON], [NOON.date()], "timestamp values, but `id` there holds date"),
        ([NOON], [NOON.replace(tzinfo=dt.UTC)], "holds zoned timestamp values"),
        ([1], [[1]], "`id` of `items` does not hold one comparable value in each row"),
        ([1], [object()], "`id` of `items` does not hold one comparable value in each row"),
    ],
)
def test_kinds_that_cannot_compare_are_named(ours, theirs, why):
    report = checked(ours, theirs)
    assert [(f.rule, why in f.message) for f in report.unchecked] == [("table.reference", True)]
    assert not report.errors


def test_what_is_wrong_with_a_binding_is_said():
    schema, table = Schema(["item"], foreign_keys=[ITEM]), {"item": [1, None]}
    (unbound,) = check(table, schema).unchecked
    assert "--table items=PATH, or tables={'items': ...}" in unbound.help
    (missing,) = check(table, schema, tables={"items": {"ID": [1]}}).unchecked
    assert ("has no column `id`" in missing.message, missing.help) == (True, "did you mean `ID`?")
    empty = checked([1, None], pa.array([], pa.int64()))
    assert shown(empty) == [(0, "1")]
    assert "the table `items`, which a foreign key" in empty.warnings[0].message
    with pytest.raises(ValueError, match="refers to the table 'item'; did you mean 'items'"):
        check(table, schema, tables={"item": table})
    with pytest.raises(TypeError, match="is a path; check files with merlin_io"):
        check(table, schema, tables={"items": "items.parquet"})
    with pytest.raises(TypeError, match="tables maps names to data"):
        check(table, schema, tables=[table])


def test_a_table_refers_to_itself_and_a_quarantine_sets_orphans_aside():
    staff = pa.table({"id": [1, 2, 3], "boss": [None, 1, 7]})
    schema = Schema(["id", "boss"], foreign_keys=[ForeignKey("boss", "staff", "id")])
    valid, invalid, _ = quarantine(staff, schema, tables={"staff": staff})
    assert valid["id"].to_pylist() == [1, 2]
    assert invalid["quarantine_rules"].to_pylist() == [["table.reference:boss"]]


def test_a_stream_is_read_once_for_all_its_keys():
    keys = [ForeignKey("a", "t", "id"), ForeignKey(["b", "c"], "t", ["id", "name"])]
    schema = Schema.from_arrow(pa.schema({"a": "int32", "b": "int64", "c": "string"}))
    stream = pa.table({"id": [1, 2], "name": ["x", "y"]}).to_reader()
    table = {"a": [2, 3], "b": [2, 1], "c": ["x", "x"]}
    report = check(table, schema.with_facts(foreign_keys=keys), tables={"t": stream})
    assert shown(report) == [(0, "2, x"), (1, "3")]


def test_a_stream_serves_keys_of_different_types():
    keys = [ForeignKey(name, "t", "id") for name in "ab"]
    schema = Schema.from_arrow(pa.schema({"a": "int32", "b": "float64"}))
    tables = {"t": pa.table({"id": [1, 2]}).to_reader()}
    report = check({"a": [3], "b": [2.0]}, schema.with_facts(foreign_keys=keys), tables=tables)
    assert shown(report) == [(0, "3")]


def test_a_finding_points_to_its_own_key():
    text = """column { name: "a" dtype: "int64" }
    foreign_key { column: "a" table: "t" references: "x" }
    foreign_key { column: "a" table: "t" references: "y" }"""
    schema = loads("format_version: 1 " + text, "schema.pbtxt")
    (error,) = check({"a": [1]}, schema, tables={"t": {"x": [1], "y": [2]}}).errors
    assert (error.message, error.location.line) == ("`a` is not in `t` (`y`) in 1 of 1 row", 3)
    assert lint(schema).ok
