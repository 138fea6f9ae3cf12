"""Each reshape gives the same exact rows under every scheduler and from every kind of store."""

import gc
import pickle

import dask
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset, Distributed, Serial
from merlin_schema import Schema, Tags, save
from tests.io.tables.samples import awkward, column, exact

TABLE = awkward(40)
SCHEMA = Schema.from_arrow(TABLE.schema).with_facts(
    name="clicks", min_rows=40, unique_keys=[["id"]]
)
SCHEMA["k"] = SCHEMA["k"].with_tags(Tags.USER_ID).with_facts(min=0, max=6)
RESHAPES = {
    "repartition": lambda data: [data.repartition(5)],
    "take": lambda data: [data.take(1000)],
    "split": lambda data: data.split([0.5, 0.2, 0.3], seed=1),
    "split by key": lambda data: data.split(0.5, key="k"),
    "split on values": lambda data: data.split(by="k", values=[1, [2, 3]]),
    "split in time": lambda data: data.split(by="when", at="2100-01-01"),
    "shuffle": lambda data: [data.shuffle(7, npartitions=4)],
    "shuffle_by_keys": lambda data: [data.shuffle_by_keys("k", npartitions=4)],
    "group_by_keys": lambda data: [data.group_by_keys(["text", "float"], npartitions=2)],
    "sort_by_keys": lambda data: [data.sort_by_keys(["k", "price"], [False, True])],
    "chain": lambda data: data.shuffle(1).split(0.5)[0].repartition(2).sort_by_keys("k").split(0.5),
}


@pytest.fixture(scope="module")
def serial_ids():
    with Serial():
        data = Dataset(TABLE, npartitions=2)
        return {name: list(map(column, reshape(data))) for name, reshape in RESHAPES.items()}


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_rows_types_and_order_are_the_same_everywhere(
    serial_ids, scheduler, place, tmp_path, request
):
    bucket = request.getfixturevalue("s3") if place == "s3" else None
    folder, options = (f"{bucket.url}/data", bucket.options) if bucket else (str(tmp_path), None)
    for index, part in enumerate([TABLE[:15], TABLE[15:]]):
        path = f"{folder}/part_{index}.parquet".removeprefix("s3://")
        pq.write_table(part, path, filesystem=bucket and bucket.filesystem)
    save(SCHEMA, f"{folder}/schema.pbtxt", storage_options=options)
    data = Dataset(folder, storage_options=options)
    for name in ["split", "shuffle", "sort_by_keys"] if bucket else RESHAPES:
        for part, ids in zip(RESHAPES[name](data), serial_ids[name], strict=True):
            assert part.schema == SCHEMA, name
            assert exact(part.to_arrow()) == exact(TABLE.take(pa.array(ids, pa.int64()))), name


def test_a_dataset_outlives_changes_of_scheduler(cluster):
    def reshaped():
        return Dataset({"id": range(30)}, npartitions=3).shuffle(1).shuffle_by_keys("id")

    before, counted = reshaped(), reshaped()
    expected = column(before)
    assert counted.num_rows == 30
    with Distributed(cluster) as active:
        during = reshaped()
        assert during.num_rows == 30
        assert column(before) == column(counted) == column(during) == expected
        graph = dict(before.to_ddf().__dask_graph__())
        assert any("shuffle-transfer" in str(key) for key in graph), "not the P2P shuffle"
        assert active.client.futures
    assert column(during) == column(before) == expected
    assert during.head(3)["id"].to_pylist() == expected[:3]


def test_a_shuffle_through_disk_refuses_to_run_on_another_machine(monkeypatch):
    frame = Dataset({"id": range(30)}, npartitions=3).shuffle(1).to_ddf()
    monkeypatch.setattr("socket.gethostname", lambda: "another-machine")
    with pytest.raises(RuntimeError, match=r"call to_ddf\(\) again"):
        frame.compute()


def test_rows_are_counted_without_columns(scheduler):
    data = Dataset({"id": range(30)}, npartitions=3).shuffle(1).repartition(2).split(0.5)
    assert sum(part.to_arrow([]).num_rows for part in data) == 30
    assert sum(part.num_rows for part in data) == 30


def test_a_shuffle_is_kept_once_and_then_removed(tmp_path):
    with dask.config.set(temporary_directory=str(tmp_path)):
        data = Dataset({"id": range(30)}, npartitions=3).shuffle(1)
        assert not list(tmp_path.iterdir())
        streamed = [id for part in data.to_iter() for id in part["id"].to_pylist()]
        assert data.check().ok
        assert column(data) == streamed
        assert not list(tmp_path.glob("merlin-shuffle-*"))
        assert len(list(tmp_path.glob("merlin-partitions-*"))) == 1
        saved = pickle.dumps(data)
        del data
        gc.collect()
        assert not list(tmp_path.glob("merlin-partitions-*"))
        assert column(pickle.loads(saved)) == streamed


@pytest.mark.parametrize("name", RESHAPES)
def test_reshapes_read_no_rows_until_asked(name, tmp_path):
    pq.write_table(TABLE, path := tmp_path / "data.parquet", row_group_size=20)
    data = Dataset(path, part_size=1)
    assert data.schema.column_names == TABLE.column_names
    path.unlink()
    part = RESHAPES[name](data)[0]
    with pytest.raises((OSError, ValueError), match=r"data\.parquet"):
        part.to_arrow()


@pytest.mark.parametrize("name", ["repartition", "split", "shuffle", "sort_by_keys"])
def test_reshaped_datasets_pickle(name, serial_ids):
    parts = pickle.loads(pickle.dumps(RESHAPES[name](Dataset(TABLE, npartitions=2))))
    assert list(map(column, parts)) == serial_ids[name]
