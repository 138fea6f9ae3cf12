"""The formats that `Dataset` reads pass the suite that anyone's reader gets."""

import json
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from merlin_conformance.dataset import ReaderSuite
from merlin_conformance.dataset.expecting import needs
from merlin_conformance.dataset.reader_suite import OpenTable

_PLAIN = ("bool", "int32", "float32", "float64", "string")
_NESTED = ("list<int64>", "list<list<string>>", "struct<x: int64, y: list<string>>")
_TYPED = (*_PLAIN, *_NESTED, "binary", "date", "decimal(30, 2)")
_ALL = (*_TYPED, "int8", "uint64", "float16", "time[us]", "duration[ms]", "timestamp[ns, UTC]")
_AVRO = {"bool": "boolean", "int32": "int", "int64": "long", "float": "float", "double": "double"}


def _opener(path: Path, write: Callable[[pa.Table, Path], Any]) -> OpenTable:
    def open_table(table: pa.Table) -> Path:
        write(table, path)
        return path

    return open_table


def _write_arrow(table: pa.Table, path: Path) -> None:
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table, max_chunksize=1000)


def _write_avro(table: pa.Table, path: Path) -> None:
    types = {field.name: _AVRO.get(str(field.type), "string") for field in table.schema}
    fields = [{"name": name, "type": ["null", kind]} for name, kind in types.items()]
    record = {"type": "record", "name": "row", "fields": fields}
    with path.open("wb") as file:
        import_module("fastavro").writer(file, record, table.to_pylist())


def _write_orc(table: pa.Table, path: Path) -> None:
    # PyArrow 19 writes the wrong rows of a sliced struct, so it gets a copy.
    copy = table.take(pa.array(range(len(table)), pa.int64()))
    import_module("pyarrow.orc").write_table(copy, path)


def _write_json_lines(table: pa.Table, path: Path) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))


class TestParquet(ReaderSuite):
    """Parquet, in several row groups."""

    types = _ALL

    @pytest.fixture
    def open_table(self, tmp_path: Path) -> OpenTable:
        """Write with PyArrow."""
        return _opener(tmp_path / "t.parquet", lambda t, p: pq.write_table(t, p, 1000))


class TestArrow(ReaderSuite):
    """Arrow IPC files, in several batches."""

    types = (*_ALL, "timestamp[s]", "fixed_list<float32, 2>")

    @pytest.fixture
    def open_table(self, tmp_path: Path) -> OpenTable:
        """Write with PyArrow."""
        return _opener(tmp_path / "t.arrow", _write_arrow)


class TestOrc(ReaderSuite):
    """ORC."""

    types = (*_TYPED, "int8")

    @pytest.fixture
    def open_table(self, tmp_path: Path) -> OpenTable:
        """Write with PyArrow."""
        return _opener(tmp_path / "t.orc", _write_orc)


class TestAvro(ReaderSuite):
    """Avro."""

    types = _PLAIN

    @pytest.fixture
    def open_table(self, tmp_path: Path) -> OpenTable:
        """Write with fastavro."""
        needs("fastavro")
        return _opener(tmp_path / "t.avro", _write_avro)


class TestCsv(ReaderSuite):
    """CSV, where only quotes tell an empty string from null."""

    types, stores_types = (*_PLAIN, "uint64", "date", "decimal(30, 2)", "timestamp[us, UTC]"), False

    @pytest.fixture
    def open_table(self, tmp_path: Path) -> OpenTable:
        """Write with PyArrow."""
        return _opener(tmp_path / "t.csv", pyarrow.csv.write_csv)


class TestJsonLines(ReaderSuite):
    """JSON Lines."""

    types, stores_types = (*_PLAIN, *_NESTED, "uint64"), False

    @pytest.fixture
    def open_table(self, tmp_path: Path) -> OpenTable:
        """Write with Python's own module."""
        return _opener(tmp_path / "t.jsonl", _write_json_lines)

    def test_no_rows(self, open_table: OpenTable) -> None:
        """The format has no header, so such a file is empty, and may be one that was cut short."""
        with pytest.raises(ValueError, match=r"t\.jsonl"):
            super().test_no_rows(open_table)
