"""A dataset of device data keeps it there, and gives the rows that one on the host gives."""

import pickle
import sys
import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_conformance.backends import BACKENDS
from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_io.dataset import contents_of
from merlin_io.discovery.find import find_files
from merlin_io.execute import devices
from merlin_io.formats.parquet.reader import ParquetReader
from merlin_schema import ColumnSchema, Schema
from merlin_schema.arrays.column import is_on_device
from merlin_schema.arrays.export import as_table
from tests.device.samples import (
    FEW_BYTES,
    ROWS,
    assert_same_rows,
    many_rows,
    on_device,
    plain_table,
)

TABLE = plain_table(60)
CHANGES = {
    "none": lambda d: d,
    "repartition": lambda d: d.repartition(4),
    "take": lambda d: d.take(25),
    "nothing": lambda d: d.take(0),
    "split": lambda d: d.split(0.5, seed=1)[0],
    "filter": lambda d: Dataset(d, filters=[("small", ">", 1)]),
    "sort": lambda d: d.sort_by_keys("small", npartitions=1),
    "pickle": lambda d: pickle.loads(pickle.dumps(d)),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_the_same_rows_as_on_the_host(cupy, change):
    found, wanted = (change(Dataset(d, npartitions=3)) for d in (on_device(cupy, TABLE), TABLE))
    assert (found.cpu, wanted.cpu) == (False, True)
    assert (found.schema, found.partition_lens) == (wanted.schema, wanted.partition_lens)
    assert_same_rows(found.to_arrow(), wanted.to_arrow())
    assert_same_rows(Dataset(found.compute(["row"])).to_arrow(), wanted.to_arrow(["row"]))
    batch = contents_of(found)[0].on_device().whole(TABLE.column_names)
    assert_same_rows(as_table(batch), wanted.to_arrow())


def test_arrays_come_back_as_they_went_in_and_share_no_memory(cupy):
    host, given = many_rows(np, 50), many_rows(cupy, 50)
    dataset = Dataset(given, npartitions=2)
    assert dataset.schema == Dataset(host).schema
    for arrays in (given, dataset.head(3), *dataset.to_iter(), *dataset.batches(9, None, "cupy")):
        for array in arrays.values():
            array.fill(1)
    found = dataset.compute()
    assert list(found) == list(host)
    for key, array in found.items():
        np.testing.assert_array_equal(array.get(), host[key], strict=True)


def test_what_cupy_cannot_hold_comes_as_numpy_s(cupy):
    found = Dataset(on_device(cupy, TABLE)).compute(["row", "small", "text", "at"])
    assert [type(a) for a in found.values()] == [
        cupy.ndarray,
        np.ma.MaskedArray,
        np.ndarray,
        np.ma.MaskedArray,
    ]
    assert found["small"].tolist() == TABLE["small"].to_pylist()


@pytest.mark.parametrize(
    ("values", "held"),
    [([0, 1], "bool"), ([0, 1], "int8"), ([-1, 300], "int64"), ([2**63, 1], "uint64")]
    + [([v, 1], "float64") for v in (0.5, 70000.0, 1e300, np.nan, np.inf, 2.0**63)],
)
def test_casts_give_and_refuse_what_the_host_s_do(cupy, values, held):
    def read(xp, dtype):
        data = {"x": xp.asarray(np.array(values, held))}
        try:
            result = Dataset(data, schema=Schema([ColumnSchema("x", dtype=dtype)])).compute()
        except ValueError as error:
            return str(error)
        column = Dataset(result).to_arrow()["x"]
        return column.type, repr(column.to_pylist())

    for dtype in ("int8", "uint16", "int64", "uint64", "float16", "float32", "float64"):
        assert read(cupy, dtype) == read(np, dtype), dtype


OPTIONS = [
    {},
    {"pad": 2, "pad_value": 9},
    {"shuffle": True, "seed": 3, "window": 16, "global_size": 2, "global_rank": 1},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_batches_equal_those_from_the_host(cupy, options):
    names = ["row", "small", "large", "float", "flag", "at", "fixed", "ragged"]
    found, wanted = (
        list(Dataset(data, npartitions=3).batches(7, names, "cupy", fill=1, **options))
        for data in (on_device(cupy, TABLE), TABLE)
    )
    assert len(found) == len(wanted) > 3
    for one, other in zip(found, wanted, strict=True):
        assert list(one) == list(other)
        for key, array in one.items():
            np.testing.assert_array_equal(array.get(), other[key].get(), strict=True)


def test_batches_refuse_nulls_and_can_be_numpy_s(cupy):
    dataset = Dataset(on_device(cupy, TABLE))
    with pytest.raises(ValueError, match="'small' has a null"):
        list(dataset.batches(7, ["small"], "cupy"))
    assert next(iter(dataset.batches(3, ["row"])))["row"].tolist() == [0, 1, 2]
    assert dataset.example_batch("cupy", columns=["row"])["row"].get().tolist() == [0, 1]


def test_from_arrays_to_batches_nothing_leaves_the_device(stand_in, traffic):
    dataset = Dataset(many_rows(stand_in), npartitions=3)
    dataset.schema["small"] = dataset.schema["small"].with_dtype("float32")
    node = (["small", "float"] >> ops.FillMissing() >> ops.Normalize()) + (
        ["ragged", "large"] >> ops.Categorify()
    )
    output = Workflow(node >> ops.Dropna()).fit_transform(dataset.repartition(2).take(ROWS - 5))
    for options in (*OPTIONS[:2], {"shuffle": True}):
        batches = list(output.batches(5000, framework="cupy", **options))
        assert sum(len(batch["small"]) for batch in batches) == ROWS - 5
        assert {type(array) for batch in batches for array in batch.values()} == {stand_in.ndarray}
    assert traffic.to_host < FEW_BYTES


def test_the_device_is_used_from_the_calling_thread_alone(stand_in, monkeypatch, tmp_path):
    threads, original = set(), stand_in.ndarray.__getitem__

    def watched(array, index):
        threads.add(threading.current_thread())
        return original(array, index)

    monkeypatch.setattr(stand_in.ndarray, "__getitem__", watched)
    node = ["small", "ragged"] >> ops.Categorify() >> ops.Filter(lambda f: f.small > 3)
    output = Workflow(node).fit_transform(Dataset(many_rows(stand_in, 100), npartitions=4))
    assert output.check().ok
    output.to_parquet(tmp_path / "out")
    assert len(list(output.batches(10))) == len(list(output.batches(10, framework="cupy")))
    assert threads == {threading.current_thread()}
    assert Dataset(tmp_path / "out").to_arrow() == output.to_arrow()


def test_cpu_says_and_chooses_where_rows_are(cupy):
    dataset = Dataset(many_rows(cupy, 5), cpu=False)
    assert (dataset.cpu, Dataset(dataset).cpu, Dataset(dataset, cpu=True).cpu) == (
        False,
        False,
        True,
    )
    assert Dataset(dataset, cpu=True).compute(["small"]) == dataset.to_arrow(["small"])
    with pytest.raises(AttributeError):
        dataset.cpu = True
    with pytest.raises(ValueError, match="cpu is True, False or None"):
        Dataset(TABLE, cpu="gpu")


@pytest.mark.parametrize(("has_gpu", "why"), [(False, "no GPU is visible"), (True, "extra cuda12")])
def test_reading_onto_a_gpu_says_what_is_missing(monkeypatch, has_gpu, why):
    monkeypatch.setattr(devices, "has_gpu", lambda: has_gpu)
    monkeypatch.setitem(sys.modules, "cudf", None)
    with pytest.raises(RuntimeError, match=f"cpu=False needs cuDF and a GPU, but .*{why}"):
        Dataset(TABLE, cpu=False)


def test_remote_row_groups_are_decoded_by_pyarrow_and_copied_once(stand_in, traffic, tmp_path):
    url = f"memory://{tmp_path.name}"
    Dataset(TABLE).to_parquet(url, row_group_size=16)
    (partition,) = contents_of(Dataset(url))[0].on_device().partitions
    batch = partition.whole(["row"], 20, 40)
    assert is_on_device(batch.columns["row"].values)
    assert (traffic.to_device, traffic.to_host) == (2 * 16 * 8, 0)
    assert_same_rows(as_table(partition.whole(TABLE.column_names, 20, 40)), TABLE[20:40])
    assert len(partition.whole(TABLE.column_names, 0, 0)) == 0


def test_cudf_decodes_only_what_it_would_read_the_same(tmp_path):
    table = TABLE.append_column("a.b", TABLE["row"])
    table = table.replace_schema_metadata({"pandas": '{"index_columns": ["row"]}'})
    types, found = dict(zip(table.column_names, table.schema.types, strict=True)), []
    for name in ("plain.parquet", "odd[1].parquet"):
        pq.write_table(table, tmp_path / name)
        (file,) = find_files([tmp_path / name], None)
        found.append(ParquetReader(file).decodable_on_device(table.column_names, types))
    assert found == [["small", "large", "float", "flag", "fixed", "ragged", "nested"], []]


def test_the_kit_puts_nulls_on_the_device_and_wants_results_there(cupy):
    backend, table = BACKENDS["cupy"], TABLE.select(["small", "text"])
    dataset = backend.dataset(table, npartitions=2)
    assert (dataset.cpu, dataset.to_arrow()) == (False, table)
    with pytest.raises(AssertionError, match="'x' came back on the host"):
        backend.to_arrow({"x": np.arange(3)})


def test_options_for_other_sources_are_not_ignored_in_silence(tmp_path):
    with pytest.warns(UserWarning, match=r"no effect: \['sep', 'part_size'\]"):
        Dataset(TABLE, part_size="1MB", sep=";")
    pq.write_table(pa.table({"a": [1]}), tmp_path / "a.parquet")
    with pytest.warns(UserWarning, match="options for text have no effect"):
        Dataset(tmp_path, sep=";").to_arrow()
