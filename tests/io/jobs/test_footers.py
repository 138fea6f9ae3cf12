import math
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_io.formats.parquet import reader
from merlin_io.jobs import proofs
from merlin_schema import ColumnSchema, Schema, check, dtype
from tests.oracle import verdicts


def both_ways(path, schema):
    default, scanned = (Dataset(path).check(schema, scan=scan) for scan in (False, True))
    assert (default.rows, default.errors, default.warnings) == (
        scanned.rows,
        scanned.errors,
        scanned.warnings,
    )
    return default


def leaves(value):
    if isinstance(value, list):
        return [leaf for item in value for leaf in leaves(item)]
    return (
        [value] if isinstance(value, int | float | Decimal | np.floating) and value == value else []
    )


def test_real_footers_never_change_a_verdict(corpus):
    bounded = 0
    for path in sorted((corpus / "parquet").iterdir()):
        table = pq.ParquetFile(path).read()
        for name in table.column_names:
            facts = {"nullable": False, "allow_null_elements": False}
            report = both_ways(path, Schema([ColumnSchema(name, **facts)]))
            assert report.rows == len(table)
            assert verdicts(report) == verdicts(check(table, Schema([ColumnSchema(name, **facts)])))
            if not dtype(table[name].type).is_numeric:
                continue
            values = [
                Decimal(float(v)) if isinstance(v, np.floating) else Decimal(v)
                for v in leaves(table[name].to_pylist())
            ]
            for end, true, inward in (("min", min, 1), ("max", max, -1)) if values else ():
                bounded += 1
                for bound, errors in (
                    (true(values), []),
                    (true(values) + inward * Decimal("1e-9"), [f"value.{end}"]),
                ):
                    report = both_ways(path, Schema([ColumnSchema(name, **{end: bound})]))
                    assert [finding.rule for finding in report.errors] == errors, (path, name)
    assert bounded > 30


def test_only_the_chunks_that_a_footer_cannot_settle_are_read(tmp_path):
    table = pa.table({"id": range(100), "rate": [0.5, math.nan] * 50, "name": ["a"] * 100})
    pq.write_table(table, tmp_path / "x.parquet", row_group_size=10)
    schema = Schema(
        [
            ColumnSchema("id", dtype="int8", min=0, max=94, nullable=False),
            ColumnSchema("rate", dtype="float32", min=0, max=1, allow_infinity=False),
            ColumnSchema("name", dtype="string", nullable=False),
        ]
    )
    report = both_ways(tmp_path, schema)
    assert verdicts(report) == {("value.max", "id"): (5, [95, 96, 97, 98, 99])}
    assert (report.coverage.chunks_proved, report.coverage.chunks_read) == (29, 1)


def test_a_tolerated_share_of_nulls_is_proved_and_too_many_are_counted(tmp_path):
    pq.write_table(pa.table({"x": [1, None, 3, 4] * 5}), tmp_path / "x.parquet", row_group_size=4)
    enough = both_ways(tmp_path, Schema([ColumnSchema("x", min_non_null_fraction=0.75)]))
    assert (enough.ok, enough.coverage.chunks_read) == (True, 0)
    too_few = both_ways(tmp_path, Schema([ColumnSchema("x", min_non_null_fraction=0.76)]))
    assert verdicts(too_few) == {("value.null", "x"): (5, [1, 5, 9, 13, 17])}


def test_an_unknown_writers_statistics_are_not_trusted(tmp_path):
    path, schema = tmp_path / "x.parquet", Schema([ColumnSchema("x", max=9)])
    pq.write_table(pa.table({"x": [1]}), path)
    assert Dataset(path).check(schema).coverage.chunks_read == 0
    path.write_bytes(path.read_bytes().replace(b"parquet-cpp-arrow", b"somebody-elses-pq"))
    assert Dataset(path).check(schema).coverage.chunks_read == 1


def test_only_a_scan_finds_a_damaged_page(tmp_path):
    path, schema = tmp_path / "x.parquet", Schema([ColumnSchema("x", min=0)])
    pq.write_table(pa.table({"x": range(1000)}), path, compression="none", write_page_checksum=True)
    damaged = bytearray(path.read_bytes())
    damaged[2000] ^= 1
    path.write_bytes(damaged)
    assert Dataset(path).check(schema).ok
    assert [f.rule for f in Dataset(path).check(schema, scan=True).unchecked] == ["file.unreadable"]


def test_large_row_groups_are_read_in_parts_with_the_same_result(tmp_path, monkeypatch):
    table = pa.table({"a": [1, 70] * 500, "a.b": [[1], [1, 2]] * 500, "c": [[1]] * 1000})
    table = table.append_column("s", pa.array([{"b": 1, "c": [70]}] * 1000))
    pq.write_table(table, tmp_path / "x.parquet", row_group_size=600)
    inner = [ColumnSchema("b"), ColumnSchema("c", max=9)]
    schema = Schema(
        [ColumnSchema("a", max=9), "a.b", "c", ColumnSchema("s", dtype="struct", fields=inner)],
        equal_lengths=[["a.b", "c"]],
    )
    whole = both_ways(tmp_path, schema)
    monkeypatch.setattr(reader, "BATCH_BYTES", 1000)
    monkeypatch.setattr(proofs, "_SCAN_BYTES", 1000)
    assert both_ways(tmp_path, schema) == whole
    assert verdicts(whole) == verdicts(check(table, schema))
    assert len(whole.errors) == 3


def test_old_spark_timestamps_do_not_wrap_around(tmp_path):
    far = pa.array([np.datetime64("9999-12-31", "us")])
    pq.write_table(
        pa.table({"t": far}), tmp_path / "x.parquet", use_deprecated_int96_timestamps=True
    )
    report = both_ways(tmp_path, Schema([ColumnSchema("t", dtype="timestamp", max="2100-01-01")]))
    assert report.errors[0].examples[0].value == "9999-12-31T00:00:00"


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd", "lz4", "brotli"])
def test_every_codec_is_read(tmp_path, compression):
    pq.write_table(pa.table({"x": [1, 70]}), tmp_path / "x.parquet", compression=compression)
    assert both_ways(tmp_path, Schema([ColumnSchema("x", max=9)])).errors[0].rows == 1
