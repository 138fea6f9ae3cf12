import numpy as np
import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_io.tables.partitions import sliced
from merlin_schema import ColumnSchema, Schema
from tests.io.tables.samples import column, write_parts


@pytest.mark.parametrize(("count", "lengths"), [(1, [7]), (3, [2, 2, 3]), (8, [0] + [1] * 7)])
def test_partitions_are_equal_and_in_order(tmp_path, count, lengths):
    write_parts(tmp_path, {"id": range(5)}, {"id": [5, 6]}, row_group_size=2)
    data = Dataset(tmp_path).repartition(count)
    assert data.partition_lens == [len(frame) for frame in data.to_iter()] == lengths
    assert column(data) == list(range(7))


def test_a_size_gives_the_count():
    data = Dataset({"id": np.arange(10_000)}, npartitions=3)
    assert data.repartition(partition_size="20kB").partition_lens == [2500] * 4
    assert data.take(0).repartition(partition_size=1).partition_lens == [0]


def test_a_text_file_can_be_cut(tmp_path):
    (path := tmp_path / "a.csv").write_text("id\n" + "".join(f"{i}\n" for i in range(100)))
    frame = Dataset(path).repartition(4).to_ddf()
    assert frame.partitions[2].compute()["id"].tolist() == list(range(50, 75))


def test_skipped_blocks_are_not_held():
    blocks = [pa.table({"id": [i]}) for i in range(50)]
    assert list(map(len, sliced(blocks, 47, 49))) == [0, 1, 1]


@pytest.mark.parametrize("n", [0, 1, 4, 5, 10, 11])
def test_take(n):
    data = Dataset({"id": range(12)}, npartitions=3, filters=[("id", ">", 1)]).take(n)
    assert column(data) == list(range(2, 12))[:n]
    assert data.num_rows == min(n, 10)


def test_take_reads_no_further(tmp_path):
    (tmp_path / "a.csv").write_text("id\n1\n2\n")
    (tmp_path / "b.csv").write_text("id\nthree\n")
    data = Dataset(tmp_path, schema=Schema([ColumnSchema("id", dtype="int64")], min_rows=3))
    assert column(data.take(2)) == [1, 2]
    assert [finding.rule for finding in data.take(2).check().errors] == ["table.rows"]
    with pytest.raises(ValueError, match="'three'"):
        column(data.take(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: data.repartition(), "either npartitions or partition_size"),
        (lambda data: data.repartition(2, "1MB"), "either npartitions or partition_size"),
        (lambda data: data.repartition(0), "npartitions must be a whole number from 1"),
        (lambda data: data.repartition(partition_size="big"), "such as '128MB'"),
        (lambda data: data.take(-1), "n must be"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(Dataset({"id": [1]}))
