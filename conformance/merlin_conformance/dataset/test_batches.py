"""Batches for training: every rank gets as many, and every row goes to one rank."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_conformance.backends import BACKENDS, Backend
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags


def _batches(backend: Backend, data: Dataset, size: int, **options: Any) -> Any:
    """A backend on a GPU is fed there."""
    on_device = backend.name in ("cupy", "cudf", "dask-cudf")
    return data.batches(size, framework="cupy" if on_device else "numpy", **options)


def _ranks(backend: Backend, data: Dataset, size: int, **options: Any) -> list[list[list[int]]]:
    ranks = [
        _batches(backend, data, size, global_size=3, global_rank=r, **options) for r in range(3)
    ]
    ids = [[batch["id"].tolist() for batch in rank] for rank in ranks]
    assert list(map(len, ranks)) == list(map(len, ids))
    return ids


def _flat(ranks: list[list[list[int]]]) -> list[int]:
    return [row for rank in ranks for batch in rank for row in batch]


def test_one_rank_gets_the_rows_in_order(merlin_backend: Backend) -> None:
    """Batches run on across the ends of partitions."""
    data = merlin_backend.dataset(pa.table({"id": range(10)}), npartitions=3)
    ids = [batch["id"].tolist() for batch in _batches(merlin_backend, data, 5)]
    assert ids == [[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]


@pytest.mark.parametrize("shuffle", [False, True])
def test_ranks_get_equal_counts_and_each_row_once(shuffle: bool, merlin_backend: Backend) -> None:
    """Four partitions do not divide among three ranks, nor do 23 rows."""
    data = merlin_backend.dataset(pa.table({"id": range(23)}), npartitions=4)
    ranks = _ranks(merlin_backend, data, 3, shuffle=shuffle, seed=1)
    assert list(map(len, ranks)) == [3, 3, 3]
    assert all(1 <= len(batch) <= 3 for rank in ranks for batch in rank)
    assert sorted(_flat(ranks)) == list(range(23))


def test_uneven_files_are_shared_evenly(tmp_path: Path) -> None:
    """The files have 7, 3 and 2 rows."""
    for number, ids in enumerate((range(7), range(7, 10), range(10, 12))):
        pq.write_table(pa.table({"id": ids}), tmp_path / f"part_{number}.parquet")
    ranks = _ranks(BACKENDS["arrow"], Dataset(tmp_path), 2)
    assert (list(map(len, ranks)), sorted(_flat(ranks))) == ([2, 2, 2], list(range(12)))


def test_drop_last_gives_only_full_batches(merlin_backend: Backend) -> None:
    """The last rows are left out."""
    data = merlin_backend.dataset(pa.table({"id": range(23)}), npartitions=4)
    ranks = _ranks(merlin_backend, data, 3, drop_last=True)
    assert [list(map(len, rank)) for rank in ranks] == [[3, 3]] * 3
    assert sorted(_flat(ranks)) == list(range(18))


def test_a_seed_repeats_until_the_epoch_changes(merlin_backend: Backend) -> None:
    """A pass that is resumed goes on where it stopped."""
    data = merlin_backend.dataset(pa.table({"id": range(40)}), npartitions=2)
    batches, again = (_batches(merlin_backend, data, 10, shuffle=True, seed=1) for _ in range(2))
    first = [batch["id"].tolist() for batch in batches]
    again.load_state_dict(batches.state_dict(consumed=1))
    assert [batch["id"].tolist() for batch in again] == first[1:]
    batches.set_epoch(1)
    assert [batch["id"].tolist() for batch in batches] != first


def test_lists_labels_and_large_integers(merlin_backend: Backend) -> None:
    """Ragged lists come as values and offsets, or padded, and fixed ones with an axis."""
    big = 2**53 + 1
    table = pa.table({"l": [[big, 2], [], [3]], "f": [[1, 2], [3, 4], [5, 6]], "y": [1, 0, 1]})
    schema = Schema.from_arrow(table.schema)
    schema["f"] = ColumnSchema("f", dtype="int64", dims=(None, 2))
    schema["y"] = schema["y"].with_tags(Tags.TARGET)
    data = merlin_backend.dataset(table, schema, 2)
    ((features, labels),) = _batches(merlin_backend, data, 3, labels=True)
    assert {name: array.tolist() for name, array in features.items()} == {
        "l__values": [big, 2, 3],
        "l__offsets": [0, 2, 2, 3],
        "f": [[1, 2], [3, 4], [5, 6]],
    }
    assert labels.tolist() == [1, 0, 1]
    (padded,) = _batches(merlin_backend, data, 3, pad=2, pad_value=-1)
    assert padded["l"].tolist() == [[big, 2], [-1, -1], [3, -1]]


def test_a_null_integer_needs_a_fill(merlin_backend: Backend) -> None:
    """It never becomes NaN, which would make floats of its neighbours."""
    data = merlin_backend.dataset(pa.table({"big": [2**53 + 1, None]}))
    (batch,) = _batches(merlin_backend, data, 2, fill=-1)
    assert batch["big"].tolist() == [2**53 + 1, -1]
    with pytest.raises(ValueError, match="big"):
        list(_batches(merlin_backend, data, 2))
