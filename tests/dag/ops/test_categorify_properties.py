"""Categorify against the same thing in plain Python."""

import datetime as dt
import random
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pytest

from merlin_dag import Workflow
from merlin_dag.ops.categorify import Categorify, Decategorify
from merlin_io import Dataset
from merlin_schema.arrays.arrow import from_arrow
from merlin_schema.arrays.hashing import hash_rows

pytestmark = pytest.mark.slow

FLOATS = [0.0, -0.0, 1.5, -1.5, -2.0, 1e3, float("nan"), -float("nan"), float("inf"), -float("inf")]
STRINGS = ["", "a", "A", "a\0", "ab", "é", "z" * 20, "z" * 21]
MOMENTS = [dt.datetime(year, 1, 2, 3, 4, second) for year in (1960, 2020) for second in (0, 1, 2)]
POOLS = {
    pa.bool_(): [False, True],
    pa.int8(): [-128, -1, 0, 1, 2, 127],
    pa.uint8(): [0, 1, 2, 128, 255],
    pa.int32(): [-(2**31), -3, 0, 5, 900, 2**31 - 1],
    pa.uint32(): [2**32 - n for n in range(1, 7)],
    pa.int64(): [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1],
    pa.uint64(): [0, 1, 2**63 - 1, 2**63, 2**63 + 1, 2**64 - 1],
    pa.float16(): FLOATS,
    pa.float32(): FLOATS,
    pa.float64(): [*FLOATS, 5e-324, 0.1],
    pa.string(): STRINGS,
    pa.large_string(): STRINGS,
    pa.dictionary(pa.int8(), pa.string()): STRINGS,
    pa.binary(): [b"", b"\0", b"\xff", b"a", b"\x80a"],
    pa.date32(): [dt.date(year, 3, 4) for year in (1, 1969, 1970, 2020)],
    pa.time32("s"): [dt.time(hour, 30) for hour in range(5)],
    pa.timestamp("ms"): MOMENTS,
    pa.timestamp("ns", "UTC"): [moment.replace(tzinfo=dt.UTC) for moment in MOMENTS],
    pa.duration("us"): [dt.timedelta(seconds=n) for n in range(-2, 3)],
    pa.decimal128(5, 2): [Decimal(n) / 4 for n in (-1000, -1, 0, 1, 4, 1000)],
    pa.decimal256(50, 1): [Decimal(n) for n in (-(10**45), -1, 0, 2**64, 10**45)],
}
OPTIONS = [
    {},
    {"freq_threshold": 3},
    {"max_size": 6},
    {"num_buckets": 5, "max_size": 9, "dtype": "uint8"},
]


def category(row):
    """What is compared and sorted: for each member a value, else NaN, else null."""
    return tuple((2, 0) if v is None else (1, 0) if v != v else (0, v) for v in row)


def plain_vocabulary(rows, known=(), freq_threshold=0, max_size=0, num_buckets=1, dtype=None):
    counts = Counter(category(row) for row in rows if any(v is not None for v in row))
    new = [key for key in counts if counts[key] >= freq_threshold and key not in known]
    listed = [*known, *sorted(new, key=lambda key: (-counts[key], key))]
    return listed[: max_size - 2 - num_buckets] if max_size else listed


def plain_code(row, kinds, vocabulary, buckets):
    if all(value is None for value in row):
        return 1
    if category(row) in vocabulary:
        return 2 + buckets + vocabulary.index(category(row))
    columns = [from_arrow(array([value], kind)) for value, kind in zip(row, kinds, strict=True)]
    return 2 + int(hash_rows(columns)[0]) % buckets


def array(values, kind):
    return pa.array(values).cast(kind) if kind == pa.float16() else pa.array(values, kind)


def random_table(rng, kind, other):
    def drawn(kind, count, pool=None):
        return array(rng.choices([*(pool or POOLS[kind]), None], k=count), kind)

    rows, some = rng.randint(10, 40), rng.sample(POOLS[kind], len(POOLS[kind]) // 2 + 1)
    offsets = [0, *sorted(rng.choices(range(31), k=rows - 1)), 30]
    lists = pa.ListArray.from_arrays(offsets, drawn(kind, 30, some))
    return pa.table({"a": drawn(kind, rows, some), "b": drawn(other, rows), "list": lists})


def rows_of(table, case):
    if case == "combo":
        return list(zip(table["a"].to_pylist(), table["b"].to_pylist(), strict=True))
    items = table["list"].combine_chunks().flatten()
    return [(value,) for value in (*table["a"].to_pylist(), *items.to_pylist())]


def agrees_with_plain_python(kind, case, seed):
    rng = random.Random(f"{kind} {case} {seed}")
    other, options = rng.choice(list(POOLS)), rng.choice(OPTIONS)
    first, second, probe = (random_table(rng, kind, other) for _ in range(3))
    group, kinds = (["a", "b"], [kind, other]) if case == "combo" else (["a", "list"], [kind])
    workflow, vocabulary = Workflow([group] >> Categorify(encode_type=case, **options)), []
    for learn, table in ((workflow.fit, first), (workflow.update, second)):
        learn(Dataset(table, npartitions=rng.choice([1, 2, 3, 10])))
        vocabulary = plain_vocabulary(rows_of(table, case), vocabulary, **options)
        buckets, rows = options.get("num_buckets", 1), rows_of(probe, case)
        wanted = [plain_code(row, kinds, vocabulary, buckets) for row in rows]
        result = workflow.transform(probe, strict=True)
        if case == "combo":
            assert result["a_b"].to_pylist() == wanted
        else:
            assert [code for (code,) in rows_of(result, case)] == wanted
    lazy = workflow.transform(Dataset(probe, npartitions=3)).to_ddf().compute()
    assert pa.table(lazy).select(result.column_names).to_pydict() == result.to_pydict()
    back = Workflow(Decategorify(workflow)).transform(result, strict=True)
    if case == "combo":
        decoded = [row.values() if row else (None, None) for row in back["a_b"].to_pylist()]
    else:
        decoded = rows_of(back, case)
    kept = [row if category(row) in vocabulary else [None] * len(row) for row in rows]
    assert list(map(category, decoded)) == list(map(category, kept))


@pytest.mark.parametrize("case", ["joint", "combo"])
@pytest.mark.parametrize("kind", POOLS, ids=str)
def test_on_threads(kind, case):
    for seed in range(2):
        agrees_with_plain_python(kind, case, seed)


@pytest.mark.parametrize(("kind", "case"), [(pa.int64(), "joint"), (pa.string(), "combo")], ids=str)
def test_on_a_cluster(client, kind, case):
    agrees_with_plain_python(kind, case, 2)


def test_a_partition_of_many_batches(tmp_path):
    values = random.Random(0).choices(range(40), k=500)
    table = pa.table({"x": values})
    with pa.ipc.new_file(tmp_path / "x.arrow", table.schema) as writer:
        writer.write_table(table, max_chunksize=20)
    workflow = Workflow(["x"] >> Categorify()).fit(Dataset(tmp_path / "x.arrow"))
    vocabulary = plain_vocabulary([(value,) for value in values])
    wanted = [3 + vocabulary.index(category([value])) for value in values]
    assert workflow.transform(table)["x"].to_pylist() == wanted
