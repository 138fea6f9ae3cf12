import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset, Serial
from merlin_schema import drift, profile

ROWS = 20_000


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    offsets = np.arange(ROWS + 1) // 2
    return pa.table(
        {
            "price": pa.array(rng.normal(size=ROWS), mask=np.arange(ROWS) % 10 == 0),
            "device": rng.choice(["phone", "tv"], ROWS),
            "items": pa.ListArray.from_arrays(offsets, rng.integers(99, size=offsets[-1])),
        }
    )


@pytest.fixture(scope="module")
def folder(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for part in range(10):
        pq.write_table(table.slice(part * 2000, 2000), folder / f"{part}.parquet", 500)
    return folder


def test_files_give_the_figures_of_the_whole_table(table, folder):
    found, whole = Dataset(folder).profile(), profile(table)
    for name in ("rows", "nulls", "min", "max", "distinct", "value_counts"):
        assert [getattr(c, name) for c in found] == [getattr(c, name) for c in whole]
    assert found["price"].std == pytest.approx(whole["price"].std, rel=1e-12)
    assert found["items"].list_lengths[0].value_counts == {0: ROWS // 2, 1: ROWS // 2}
    assert not drift(Dataset(folder), table).warnings


def test_threads_and_a_cluster_give_the_same_bytes(folder, request):
    with Serial():
        serial = Dataset(folder).profile()
    assert Dataset(folder).profile() == serial
    request.getfixturevalue("client")
    assert Dataset(folder).profile() == serial


def test_views_of_a_dataset(folder):
    assert list(Dataset(folder).profile(["items", "price"]).columns) == ["items", "price"]
    assert Dataset(folder).profile([]).rows == ROWS
    empty = Dataset(folder, filters=[("device", "==", "watch")]).profile()
    assert (empty.rows, empty["price"].dtype.name, empty["price"].min) == (0, "float64", None)
    shuffled = Dataset(folder).shuffle_by_keys(["device"], npartitions=3).profile()
    assert shuffled["items"].value_counts == Dataset(folder).profile()["items"].value_counts
