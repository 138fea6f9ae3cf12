"""A block's size follows its decoded bytes, which no footer tells."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_io.scan import files
from merlin_schema import Schema

ROWS, LIMIT = 4000, 2**18
TEXTS = pa.array([f"{number:04}" * 500 for number in range(20)]).take(np.arange(ROWS) % 20)
SKEWED = pa.array(["long" * 1000 if 100 < row < 900 else str(row % 999) for row in range(ROWS)])
COLUMNS = {
    "texts": TEXTS,
    "a few long ones together": SKEWED,
    "lists": pa.ListArray.from_arrays(np.arange(0, ROWS + 1, 4, dtype=np.int32), TEXTS),
    "structs": pa.StructArray.from_arrays([TEXTS, pa.array(range(ROWS))], ["text", "n"]),
    "with nulls": pa.concat_arrays([TEXTS, pa.nulls(7, pa.string())]),
}


def tables_of(path, **options):
    table = Dataset(path, **options)._table()
    return [part for partition in table.partitions for part in partition.read(["x"])]


@pytest.mark.parametrize("filters", [None, [("n", ">=", 0)]])
@pytest.mark.parametrize("name", COLUMNS)
def test_long_texts_behind_small_codes_come_in_small_tables(tmp_path, monkeypatch, name, filters):
    table = pa.table({"x": COLUMNS[name], "n": range(len(COLUMNS[name]))})
    pq.write_table(table, path := tmp_path / "a.parquet")
    assert path.stat().st_size < LIMIT < table.nbytes / 10
    monkeypatch.setattr(files, "BLOCK_BYTES", LIMIT)
    tables = tables_of(path, filters=filters)
    assert max(part.nbytes for part in tables) < 1.1 * LIMIT
    assert pa.concat_tables(tables)["x"].to_pylist() == table["x"].to_pylist()


def test_a_dictionary_in_an_arrow_file_is_cut_too(tmp_path, monkeypatch):
    table = pa.table({"x": TEXTS.dictionary_encode()})
    with pa.ipc.new_file(path := str(tmp_path / "a.arrow"), table.schema) as writer:
        writer.write_table(table)
    monkeypatch.setattr(files, "BLOCK_BYTES", LIMIT)
    assert max(part.nbytes for part in tables_of(path, schema=Schema(["x"]))) < 1.1 * LIMIT


def test_texts_that_share_prefixes_come_in_small_tables(tmp_path, monkeypatch):
    monkeypatch.setattr("merlin_io.formats.parquet.reader.BATCH_BYTES", LIMIT)
    table = pa.table({"x": ["same" * 250 + str(row) for row in range(ROWS)]})
    encoding = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}
    pq.write_table(table, path := tmp_path / "a.parquet", **encoding)
    assert max(part.nbytes for part in tables_of(path)) < 1.1 * LIMIT


@pytest.mark.parametrize("kind", ["map", "fixed-size binary"])
def test_texts_that_cannot_stay_coded_come_in_small_tables(tmp_path, monkeypatch, kind):
    monkeypatch.setattr("merlin_io.formats.parquet.reader.BATCH_BYTES", LIMIT)
    if kind == "map":
        values = pa.MapArray.from_arrays(np.arange(ROWS + 1), np.arange(ROWS), TEXTS)
    else:
        values = TEXTS.cast(pa.binary(2000))
    pq.write_table(pa.table({"x": values}), path := tmp_path / "a.parquet")
    assert max(part.nbytes for part in tables_of(path)) < 2.2 * LIMIT
