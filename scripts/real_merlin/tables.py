"""The data that both sides work on."""

import datetime
import random
from decimal import Decimal

import pyarrow as pa

WORDS = ["tea", "jam", "rye", "", "Tea", "größe", "茶", "a b", *(f"w{n}" for n in range(30))]


def events(seed, rows=240):
    """Return skewed data with nulls, lists and ties. Another seed gives values that are new."""
    chance = random.Random(seed)

    def skewed(count):
        return int(count * chance.random() ** 3)

    def column(draw, kind, nulls=0.0):
        # Merlin takes a column's type from its first row.
        return pa.array(
            [None if n and chance.random() < nulls else draw() for n in range(rows)], kind
        )

    def some(draw):
        return lambda: [draw() for _ in range(chance.randint(1, 5))]

    def word():
        return WORDS[skewed(len(WORDS))] if chance.random() < 0.97 else f"only {seed}"

    return pa.table(
        {
            "row": pa.array(chance.sample(range(rows), rows), pa.int64()),
            "user": column(lambda: skewed(40), pa.int32()),
            "item": column(lambda: 2**60 + skewed(90), pa.int64()),
            "other": column(lambda: 2**60 + skewed(60), pa.int64()),
            "age": column(lambda: skewed(70) - 5, pa.int64(), nulls=0.1),
            "word": column(word, pa.string(), nulls=0.15),
            "shop": column(lambda: WORDS[skewed(4)], pa.string(), nulls=0.3),
            "price": column(lambda: chance.lognormvariate(1, 1), pa.float64(), nulls=0.1),
            "score": column(lambda: chance.uniform(-0.9, 9), pa.float32()),
            "stars": column(lambda: skewed(30) / 4, pa.float64(), nulls=0.1),
            "flag": column(lambda: chance.random() < 0.3, pa.bool_()),
            "day": column(lambda: datetime.datetime(2023, 1, 1 + skewed(28)), pa.timestamp("ns")),
            "seen": column(some(lambda: 2**60 + skewed(120)), pa.list_(pa.int64())),
            "words": column(some(word), pa.list_(pa.string())),
            "paid": column(some(lambda: chance.uniform(0, 50)), pa.list_(pa.float64())),
            "few": column(lambda: skewed(9), pa.int32()),
        }
    )


def every_type():
    """Return columns of the types that Merlin's schema files lose, and of some that they keep."""
    noon = datetime.datetime(2023, 8, 1, 12)
    values = {
        **{f"uint{bits}": (2**bits - 1, f"uint{bits}") for bits in (8, 16, 32, 64)},
        **{f"int{bits}": (-(2 ** (bits - 1)), f"int{bits}") for bits in (8, 16, 32, 64)},
        **{name: (1.5, name) for name in ("float32", "float64")},
        "bool": (True, "bool"),
        "string": ("größe", "string"),
        "binary": (b"\xff", "binary"),
        "date": (noon.date(), "date32"),
        "time": (noon, pa.timestamp("ns")),
        "zoned": (noon, pa.timestamp("ns", "UTC")),
        "decimal": (Decimal("1.50"), pa.decimal128(3, 2)),
        "struct": ({"a": 1}, pa.struct({"a": pa.int64()})),
        "bytes": ([0, 255], pa.list_(pa.uint8())),
        "strings": (["a", "b"], pa.list_(pa.string())),
    }
    return pa.table({name: pa.array([value] * 4, kind) for name, (value, kind) in values.items()})
