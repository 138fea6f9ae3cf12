"""The kernels that NumPy and CuPy share give one result on both."""

import random

import numpy as np
import pytest

from merlin_schema import ColumnSchema, Schema, check, dtype
from merlin_schema.arrays.column import Numbers
from merlin_schema.arrays.hashing import hash_rows

pytestmark = pytest.mark.gpu
DTYPES = ["bool", "int8", "uint16", "int32", "int64", "uint64", "float16", "float32", "float64"]


def numbers(rng, name, count):
    if name.startswith("float"):
        pool = [-1.5, -0.0, 0.1, 1, 3, 60000, np.nan, np.inf]
    else:
        pool = [0, 1] if name == "bool" else [np.iinfo(name).min, 0, 1, 3, np.iinfo(name).max]
    return np.array(rng.choices(rng.sample(pool, rng.randint(1, len(pool))), k=count), name)


def test_device_arrays_get_the_same_report():
    import cupy

    rng, rules = random.Random(0), set()
    choices = {
        "min": 0,
        "max": 0.1,
        "float32_bounds": True,
        "allowed_values": [0, 1, 3],
        "allow_nan": False,
        "allow_infinity": False,
        "unique": True,
    }
    for _ in range(150):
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
    assert len(rules) == 10


@pytest.mark.parametrize("name", [*DTYPES, "timestamp[ms]"])
def test_device_arrays_get_the_same_hashes(name):
    import cupy

    values = numbers(random.Random(1), name if name in DTYPES else "int64", 100)
    validity = np.arange(100) % 7 > 0
    on_device = Numbers(dtype(name), cupy.asarray(values), cupy.asarray(validity))
    on_host = Numbers(dtype(name), values, validity)
    assert hash_rows([on_device] * 2, seed=5).tolist() == hash_rows([on_host] * 2, seed=5).tolist()
