import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_io.formats.parquet.reader import ParquetReader


@pytest.fixture
def files(tmp_path):
    """Writes ids from 0 as files of these lengths. Each row also has a list that its id decides."""

    def write(lengths, row_group, **options):
        folder = tmp_path / f"table_{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        for index, rows in enumerate(lengths):
            ids = np.arange(rows, dtype=np.int64) + sum(lengths[:index])
            items = pa.array([[i] * (i % 3) for i in ids.tolist()], pa.list_(pa.int32()))
            table = pa.table({"id": ids, "items": items})
            pq.write_table(table, folder / f"part_{index}.parquet", row_group_size=row_group)
        return Dataset(folder, **options)

    return write


@pytest.fixture
def decoded(monkeypatch):
    """The number of rows in each table that is decoded from Parquet."""
    counts, read = [], ParquetReader.read

    def counting(*arguments):
        for block in read(*arguments):
            counts.append(len(block))
            yield block

    monkeypatch.setattr(ParquetReader, "read", counting)
    return counts


@pytest.fixture
def ids():
    """Gives each batch's ids, after checking that the lists stayed with their rows."""

    def ids_of(batches):
        found = []
        for batch in batches:
            found.append(np.asarray(batch["id"]).tolist())
            if "items__values" in batch:
                offsets = np.cumsum([0, *(i % 3 for i in found[-1])]).tolist()
                assert np.asarray(batch["items__offsets"]).tolist() == offsets
                values = [i for i in found[-1] for _ in range(i % 3)]
                assert np.asarray(batch["items__values"]).tolist() == values
        return found

    return ids_of


@pytest.fixture
def feeding_threads():
    return lambda: [t for t in threading.enumerate() if t.name.startswith("merlin-feed")]


@pytest.fixture
def numbers():
    """A table with a column of each kind that every framework takes."""
    integers = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
    columns = {name: np.array([0, 1, np.iinfo(name).max], name) for name in integers}
    columns |= {f"float{bits}": np.array([0.5, -1, 2], f"float{bits}") for bits in (16, 32, 64)}
    return pa.table(
        columns
        | {
            "flag": [True, False, True],
            "ragged": [[], [], [1.5, 2.5]],
            "fixed": pa.array([[1, 2], [3, 4], [5, 6]], pa.list_(pa.int16(), 2)),
        }
    )
