import datetime
import operator
from decimal import Decimal
from random import Random

import dask.dataframe as dd
import numpy as np
import pyarrow as pa
import pytest

from merlin_io import Dataset, Serial
from merlin_io.formats.parquet.reader import ParquetReader
from tests.io.tables.samples import NAN, column, write_parts


@pytest.fixture
def reads(monkeypatch):
    """The row groups and columns that are decoded."""
    seen, read = set(), ParquetReader.read

    def watched(self, columns, splits, *more):
        seen.update((split.number, name) for split in splits for name in columns)
        return read(self, columns, splits, *more)

    monkeypatch.setattr(ParquetReader, "read", watched)
    return seen


@pytest.fixture
def folder(tmp_path):
    return write_parts(tmp_path, dict.fromkeys(("id", "a", "b"), range(6)), row_group_size=2)


@pytest.mark.parametrize(
    "use",
    [
        lambda folder: Dataset(folder, columns=["a"]).to_arrow(),
        lambda folder: Dataset(folder).compute("a"),
        lambda folder: list(Dataset(folder).to_iter("a")),
        lambda folder: Dataset(folder).to_ddf()["a"].sum().compute(),
        lambda folder: Dataset(Dataset(folder).to_ddf()).to_arrow("a"),
        lambda folder: Dataset(folder).repartition(2).split(0.5)[0].to_arrow("a"),
        lambda folder: Dataset(folder).shuffle_by_keys("a", npartitions=2).to_arrow("a"),
        lambda folder: Dataset(folder).merge({"a": [1]}).to_arrow("a"),
    ],
)
def test_only_the_columns_used_are_read(folder, reads, use):
    use(folder)
    assert reads == {(0, "a"), (1, "a"), (2, "a")}


def test_only_row_groups_that_may_pass_are_read(folder, reads):
    data = Dataset(folder, columns="id", filters=[[("a", ">", 4)], [("a", "in", [0, 9])]])
    assert data.to_arrow() == pa.table({"id": [0, 5]})
    assert reads == {(0, "id"), (0, "a"), (2, "id"), (2, "a")}


def test_head_reads_no_further(folder, reads):
    assert Dataset(folder, columns="id").head(3)["id"].tolist() == [0, 1, 2]
    assert reads == {(0, "id"), (1, "id")}


def test_folders_that_cannot_pass_are_not_read(tmp_path, reads):
    write_parts(tmp_path / "day=1", {"id": [1, 2]}, row_group_size=1)
    write_parts(tmp_path / "day=2", {"id": [3]})
    assert column(Dataset(tmp_path, filters=[("day", "=", 2)])) == [3]
    assert reads == {(0, "id")}


def test_dask_may_not_fuse_the_partitions_of_a_frame(tmp_path):
    write_parts(tmp_path, *[dict.fromkeys("abcdefgh", (i,)) for i in range(6)])
    data = Dataset(dd.read_parquet(tmp_path))
    assert column(data, "a") == list(range(6))
    assert data.partition_lens == [1] * 6


RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "in": lambda held, value: held == value,
    "not in": lambda held, value: held != value,
}
DAY = datetime.datetime(2024, 1, 2, tzinfo=datetime.UTC)
MOMENTS = [DAY + datetime.timedelta(milliseconds=n) for n in (-1, 0, 1)]
PRICES = [Decimal("-0.01"), Decimal("0.29"), Decimal(1)]
# A type, values that a column holds, and values to compare with.
DOMAINS = [
    (pa.int8(), [-128, 0, 1, 2], [0, 1, 1.5, 1000]),
    (pa.int64(), [0, 2**53, 2**53 + 1], [0, 0.5, 2**53, 2**53 + 1]),
    (pa.uint64(), [0, 2**63, 2**64 - 1], [-1, 0, 2**63, 2**64 - 1]),
    (pa.float64(), [NAN, -0.0, 0.0, 0.1, float("inf")], [0, 0.0, 0.1, float("inf")]),
    (pa.float32(), [NAN, 0.5, 2.0], [0.5, 1, 2]),
    (pa.decimal128(8, 2), PRICES, [*PRICES, 1, Decimal("0.295")]),
    (pa.string(), ["", "a", "é"], ["", "a", "b"]),
    (pa.bool_(), [True, False], [True, False]),
    (pa.timestamp("ms", "UTC"), MOMENTS, [*MOMENTS, DAY + datetime.timedelta(microseconds=1)]),
]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "held", "compared"), DOMAINS, ids=[str(d[0]) for d in DOMAINS])
def test_a_filter_keeps_the_rows_that_python_would(tmp_path, kind, held, compared):
    random = Random(0)
    values = [random.choice([*held, None]) for _ in range(30)]
    table = {"id": range(30), "v": pa.array(values, kind)}
    path = write_parts(tmp_path, table, row_group_size=2)
    for relation, holds in RELATIONS.items():
        for value in compared:
            filters = [("v", relation, [value] if relation.endswith("in") else value)]
            expected = [i for i, v in enumerate(values) if v is not None and holds(v, value)]
            with Serial():
                assert column(Dataset(path, filters=filters)) == expected, filters


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        (("when", ">=", "2024-01-02T01:00"), [1, 2]),
        (("when", "<", np.datetime64("2024-01-02T01:00")), [0]),
        (("when", "in", ["2024-01-02T00:00Z", None]), [1]),
        (("id", "in", []), []),
        (("id", "not in", []), [0, 1, 2]),
        (("none", "!=", "a"), []),
        (("price", "==", 0.29), [1]),
        (("narrow", "==", 0.1), [0]),
        (("narrow", "<=", 0.1), [0]),
        (("narrow", "in", [0.1, NAN]), [0, 2]),
    ],
)
def test_values_are_read_as_the_columns_type(tmp_path, condition, expected):
    table = {
        "id": range(3),
        "when": pa.array(MOMENTS, pa.timestamp("ms", "Europe/Paris")),
        "none": [None] * 3,
        "price": PRICES,
        "narrow": pa.array([0.1, 0.2, NAN], pa.float32()),
    }
    for source in (table, write_parts(tmp_path, table, row_group_size=1)):
        assert column(Dataset(source, filters=[condition])) == expected


def test_files_in_different_units_are_filtered_alike(tmp_path):
    units = [pa.array([5000], pa.timestamp("ms")), pa.array([5], pa.timestamp("us"))]
    write_parts(tmp_path, *({"id": [i], "t": values} for i, values in enumerate(units)))
    assert column(Dataset(tmp_path, filters=[("t", ">", "1970-01-01T00:00:01")])) == [0]


def test_a_filter_keeps_the_order_of_many_rows():
    data = Dataset({"id": np.arange(300_000)}, filters=[("id", "!=", 0)])
    assert (data.to_arrow()["id"].to_numpy() == np.arange(1, 300_000)).all()


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ("id > 1", "filters is a list such as"),
        (("id", ">", 1), "filters is a list such as"),
        ([("id", "~", 1)], "not among the filter operators"),
        ([("id", "in", 1)], "needs a list"),
        ([("id", "==", None)], "compares with None"),
        ([("idd", "==", 1)], "no such column"),
        ([("id", "==", "one")], "'id' with 'one'"),
        ([("id", "in", ["1"])], "'id' with '1'"),
    ],
)
def test_bad_filters(folder, filters, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Dataset(folder, filters=filters).to_arrow()
