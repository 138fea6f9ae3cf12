"""cuDF, dask-cudf, dask-cuda and torch on a GPU. These have never run: see docs/how-to/gpu.md."""

from importlib import import_module

import numpy as np
import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset, Distributed, device_count
from merlin_schema import ColumnSchema, Schema, check, hash_rows
from merlin_schema.arrays.column import is_on_device
from merlin_schema.arrays.frames import converted
from tests.device.samples import NODES, NUMBERS, assert_same_rows, plain_table

pytestmark = pytest.mark.gpu
TABLE = plain_table(60)
ON_DEVICE = [*NUMBERS, "row", "flag", "at", "nested"]


@pytest.fixture
def cudf():
    return import_module("cudf")


@pytest.fixture
def frame(cudf):
    """cuDF takes no zone from Arrow."""
    naive = TABLE.set_column(
        TABLE.column_names.index("at"), "at", TABLE["at"].cast("timestamp[ms]")
    )
    frame = cudf.DataFrame.from_arrow(naive)
    frame["at"] = frame["at"].dt.tz_localize("UTC")
    return frame


def as_table(frame, like):
    return frame.to_arrow(preserve_index=False).cast(like.schema)


@pytest.mark.parametrize("rows", [slice(None), slice(7, 31), slice(0, 0)], ids=str)
def test_a_frame_comes_back_as_it_went_in(cudf, frame, rows):
    dataset, wanted = Dataset(frame.iloc[rows], npartitions=2), TABLE[rows]
    assert not dataset.cpu
    assert isinstance(dataset.compute(), cudf.DataFrame)
    assert_same_rows(dataset.to_arrow(), wanted)
    assert_same_rows(as_table(dataset.compute(), wanted), wanted)


def test_columns_without_values_keep_their_types(frame):
    """cuDF's own `to_arrow` loses them, and a Dask frame's types come from an empty one."""
    lazy = import_module("dask_cudf").from_cudf(frame, npartitions=2)
    assert Dataset(frame.iloc[:0]).schema == Dataset(lazy).schema == Dataset(TABLE).schema


def test_numbers_times_and_lists_pass_no_arrow_array(cudf, frame, monkeypatch):
    for name in ("to_arrow", "from_arrow"):
        monkeypatch.setattr(cudf.Series, name, None)
    assert is_on_device(converted(frame["nested"]).items.items.values)
    assert len(Workflow(ON_DEVICE >> ops.Validate()).transform(frame[ON_DEVICE])) == len(TABLE)


def test_checks_and_hashes(frame):
    schema = Schema(ColumnSchema(name, max=2, unique=True, nullable=False) for name in NUMBERS)
    assert check(frame, schema).errors == check(TABLE, schema).errors
    keys = ["small", "text", "at"]
    assert hash_rows(frame[keys]).tolist() == hash_rows(TABLE.select(keys)).tolist()


@pytest.mark.parametrize("name", NODES)
def test_operators(cudf, frame, name):
    wanted = Workflow(NODES[name]).fit_transform(TABLE)
    found = Workflow(NODES[name]).fit_transform(frame)
    assert isinstance(found, cudf.DataFrame)
    assert_same_rows(as_table(found, wanted), wanted, close=True)


def test_an_index_is_kept_and_edits_do_not_reach_the_input(frame):
    given = frame.iloc[10:]
    found = Workflow(["row"] >> ops.AddTags(["a"])).transform(given)
    assert found.index.to_arrow().to_pylist() == list(range(10, 60))
    found.iloc[0, 0] = -1
    assert given["row"].iloc[0] == 10


@pytest.mark.parametrize("place", ["disk", "memory://"])
@pytest.mark.parametrize("options", [{}, {"partition_on": "flag"}], ids=str)
def test_files_are_read_onto_the_device(cudf, tmp_path, place, options):
    path = tmp_path / "data" if place == "disk" else place + tmp_path.name
    Dataset(TABLE).to_parquet(path, row_group_size=7, **options)
    dataset, wanted = Dataset(path, cpu=False, part_size=1000), Dataset(path).to_arrow()
    assert isinstance(dataset.head(), cudf.DataFrame)
    assert_same_rows(as_table(dataset.compute(), wanted), wanted)
    rows = [batch["row"].get() for batch in dataset.batches(5, ["row"], "cupy")]
    assert np.concatenate(rows).tolist() == wanted["row"].to_pylist()


def test_dask_cudf_on_a_worker_for_each_gpu(cudf, frame):
    lazy = import_module("dask_cudf").from_cudf(frame[NUMBERS], npartitions=3)
    with Distributed(cluster_type="cuda") as cluster:
        assert len(cluster.client.nthreads()) == device_count()
        for node in (NODES["Categorify"], NODES["Groupby"]):
            found = Workflow(node).fit_transform(lazy).compute()
            wanted = Workflow(node).fit_transform(Dataset(TABLE, npartitions=3)).to_arrow()
            assert isinstance(found, cudf.DataFrame)
            assert_same_rows(as_table(found, wanted), wanted, close=True)


def test_a_sorted_frame_comes_back_as_one(cudf):
    frame = cudf.DataFrame({"k": [2, 1], "l": [[1], []]})
    result = Dataset(frame, npartitions=2).sort_by_keys("k").compute()
    assert isinstance(result, cudf.DataFrame)
    assert result.to_arrow().to_pydict() == {"k": [1, 2], "l": [[], [1]]}


def test_torch_tensors_stay_on_the_device():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this build of torch has no CUDA")
    data = {"x": torch.arange(6, device="cuda")}
    assert hash_rows(data).get().tolist() == hash_rows(pa.table({"x": range(6)})).tolist()
    batch = next(iter(Dataset(data).batches(4, framework="torch")))
    assert (batch["x"].is_cuda, batch["x"].tolist()) == (True, [0, 1, 2, 3])
