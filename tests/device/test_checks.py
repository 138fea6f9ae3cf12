"""The kernels that NumPy and CuPy share give one result on both."""

import random

import numpy as np
import pytest

import merlin_schema
from merlin_io import Dataset
from merlin_schema import ColumnSchema, ForeignKey, Rule, Schema, check, dtype
from merlin_schema.arrays.column import Numbers
from merlin_schema.arrays.hashing import hash_rows
from merlin_schema.checking import key_sets as keys
from tests.device.samples import FEW_BYTES, ROWS, many_rows, on_device, plain_table

DTYPES = ["bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64"]


def numbers(rng, name, count):
    if name.startswith("float"):
        pool = [-1.5, -0.0, 0.1, 1, 3, 60000, np.nan, np.inf]
    else:
        pool = [0, 1] if name == "bool" else [np.iinfo(name).min, 0, 1, 3, np.iinfo(name).max]
    return np.array(rng.choices(rng.sample(pool, rng.randint(1, len(pool))), k=count), name)


def test_device_arrays_get_the_same_report(cupy):
    rng, rules = random.Random(0), set()
    choices = {
        "min": 0,
        "max": 0.1,
        "float32_bounds": True,
        "allowed_values": [0, 1, 3],
        "allow_nan": False,
        "allow_infinity": False,
        "unique": True,
        "order": "descending",
    }
    for _ in range(60):
        offsets = np.cumsum([0, *rng.choices(range(4), k=20)])
        data = {
            "single": numbers(rng, rng.choice(DTYPES), 20),
            "fixed": numbers(rng, rng.choice(DTYPES), 80).reshape(20, 2, 2),
            "ragged__values": numbers(rng, rng.choice(DTYPES), offsets[-1]),
            "ragged__offsets": offsets,
        }
        shapes = {"single": (None,), "fixed": (None, (3, 4), 3), "ragged": (None, (1, 2))}
        columns = [
            ColumnSchema(
                name,
                dtype=rng.choice([None, "int8", "float16"]),
                dims=dims,
                **{fact: value for fact, value in choices.items() if rng.random() < 0.4},
            )
            for name, dims in shapes.items()
        ]
        schema = Schema(columns, equal_lengths=[["fixed", "ragged"]], unique_keys=[["single"]])
        report = check({name: cupy.asarray(values) for name, values in data.items()}, schema)
        assert report == check(data, schema)
        rules |= {finding.rule for finding in report.errors}
    assert len(rules) == 11


@pytest.mark.parametrize("name", DTYPES)
def test_rules_get_the_same_report_on_a_device(cupy, name):
    rng = random.Random(name)
    data = {"x": numbers(rng, name, 50), "g": numbers(rng, name, 50), "n": np.arange(50) % 7}
    calls = "sum(x) + avg(n / 7) + stddev(x) + count_if(x > 0) + count(DISTINCT x)"
    calls += " + (min(x) < max(x))::INT"
    rules = [
        Rule("rows", each_row="n // (n - 3) > x", where="n > 1"),
        Rule("whole", table=f"{calls} IS NULL", where="n > 1"),
        Rule("groups", table=f"{calls} IS NULL", group_by=["g", "n"]),
        Rule("nulls", table="sum(nullif(n, 3)) < min(nullif(x, 1))", group_by="g"),
    ]
    schema = Schema(list(data), rules=rules)
    report = check({column: cupy.asarray(values) for column, values in data.items()}, schema)
    assert report == check(data, schema)
    assert {"custom.rows", "custom.whole", "custom.groups"} <= {f.rule for f in report.errors}


def test_table_rules_leave_their_rows_on_the_device(stand_in, traffic):
    data = {"x": stand_in.asarray(np.arange(ROWS) / 3), "g": stand_in.asarray(np.arange(ROWS) % 3)}
    rule = Rule("r", table="stddev(x) > 0 AND min(x) < 1 AND count(DISTINCT x) > 9", where="x >= 0")
    grouped = Rule("g", table="avg(x) > 0 AND max(x) > 1", group_by="g")
    assert check(data, Schema(list(data), rules=[rule, grouped])).ok
    assert traffic.to_host < FEW_BYTES


@pytest.mark.parametrize("name", [*DTYPES, "timestamp[ms]"])
def test_device_arrays_get_the_same_hashes(cupy, name):
    values = numbers(random.Random(1), name if name in DTYPES else "int64", 100)
    validity = np.arange(100) % 7 > 0
    on_device = Numbers(dtype(name), cupy.asarray(values), cupy.asarray(validity))
    on_host = Numbers(dtype(name), values, validity)
    assert hash_rows([on_device] * 2, seed=5).tolist() == hash_rows([on_host] * 2, seed=5).tolist()


def test_strings_are_hashed_beside_numbers_on_a_device(cupy):
    for order in (["s", "n"], ["n", "s"]):
        data = {"s": ["a", None, "ccc"], "n": np.arange(3)}
        wanted = merlin_schema.hash_rows({name: data[name] for name in order})
        data["n"] = cupy.asarray(data["n"])
        found = merlin_schema.hash_rows({name: data[name] for name in order})
        assert (type(found), found.tolist()) == (cupy.ndarray, wanted.tolist())


def strict_schema(names):
    facts = {"min": 2, "max": 30, "unique": True, "max_distinct": 3, "nullable": False}
    columns = [ColumnSchema(name, allow_null_elements=False, **facts) for name in names]
    return Schema(columns, unique_keys=[["small", "float"]], equal_lengths=[["fixed", "ragged"]])


@pytest.mark.parametrize("npartitions", [1, 3])
@pytest.mark.parametrize("budget", [keys.MEMORY_BYTES, 2000], ids=["held", "sent to the host"])
def test_a_dataset_gets_the_same_report(cupy, monkeypatch, npartitions, budget):
    monkeypatch.setattr(keys, "MEMORY_BYTES", budget)
    table = plain_table(60)
    schema = strict_schema(["small", "large", "float", "ragged", "fixed", "nested"])
    schema = schema.with_facts(unique_keys=[["small", "float"], ["text", "small"]])
    report = Dataset(on_device(cupy, table), npartitions=npartitions).check(schema)
    assert report == Dataset(table, npartitions=npartitions).check(schema)
    assert {"value.unique", "table.unique", "value.null"} <= {f.rule for f in report.errors}


@pytest.mark.parametrize("budget", [keys.MEMORY_BYTES, 60], ids=["looked up", "joined"])
def test_foreign_keys_get_the_same_report(cupy, monkeypatch, budget):
    monkeypatch.setattr(keys, "MEMORY_BYTES", budget)
    rng, failed = random.Random(0), 0
    for _ in range(10):
        names = rng.choice([["single"], ["ragged"], ["single", "ragged"]])
        data = {
            name: numbers(rng, rng.choice(DTYPES[1:]), 8) for name in ("single", "ragged__values")
        }
        data["ragged__offsets"] = np.array([0, 0, 3, 3, 4, 5, 8, 8, 8])
        other = {name: numbers(rng, rng.choice(DTYPES[1:]), 20) for name in names}
        key = ForeignKey(names, "t", names)
        schema = Schema(["single", ColumnSchema("ragged", is_list=True)], foreign_keys=[key])
        ours, theirs = ({n: cupy.asarray(a) for n, a in t.items()} for t in (data, other))
        report = check(data, schema, tables={"t": other})
        assert check(ours, schema, tables={"t": rng.choice([other, theirs])}) == report
        failed += sum(finding.rows for finding in report.errors)
    assert 10 < failed < 60


@pytest.mark.parametrize("step", [1, 2**40], ids=["dense", "sparse"])
def test_foreign_keys_are_looked_up_on_the_device(stand_in, traffic, step):
    schema = Schema(["x"], foreign_keys=[ForeignKey("x", "t", "id")])
    data, other = {"x": stand_in.arange(ROWS) * step}, {"id": np.arange(0, ROWS, 2) * step}
    assert check(data, schema, tables={"t": other}).errors[0].rows == ROWS // 2
    assert 0 < traffic.to_host < FEW_BYTES


def test_only_examples_leave_the_device(stand_in, traffic):
    arrays = many_rows(stand_in)
    schema = strict_schema(["small", "large", "float", "ragged", "fixed"])
    for report in (check(arrays, schema), Dataset(arrays, npartitions=2).check(schema)):
        assert max(f.rows for f in report.errors if f.rule == "value.unique") > ROWS * 0.99
    hashes = merlin_schema.hash_rows({name: arrays[name] for name in ("small", "float")})
    assert (type(hashes), len(hashes)) == (stand_in.ndarray, ROWS)
    assert 0 < traffic.to_host < FEW_BYTES
