"""Which footers are believed, and what is done with bounds that cannot be."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema
from tests.io.jobs.test_footers import both_ways
from tests.io.writers.evidence import chunks
from tests.oracle import verdicts


def edit_footer(path, old, new):
    content = path.read_bytes()
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    assert old in content[start:]
    footer = content[start:-8].replace(old, new)
    path.write_bytes(content[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1")


def sized(content):
    """Return under 128 bytes as Thrift stores them."""
    return bytes([len(content)]) + content


def is_trusted(path, created_by, keys=None, write_page_index=True):
    pq.write_table(pa.table({"v": [1]}, metadata=keys), path, write_page_index=write_page_index)
    edit_footer(path, sized(pq.read_metadata(path).created_by.encode()), sized(created_by.encode()))
    return Dataset(path).check(Schema([ColumnSchema("v", max=9)])).coverage.chunks_read == 0


@pytest.mark.parametrize(
    ("created_by", "trusted"),
    [
        ("parquet-cpp-arrow version 11.0.0", True),
        ("parquet-cpp-arrow version 10.0.1", False),
        ("parquet-cpp-arrow version 11.0.0-SNAPSHOT", False),
        ("parquet-cpp version 1.5.1", False),
        ("parquet-mr version 1.10.0 (build 031a665)", True),
        ("parquet-mr version 1.9.0 (build 031a665)", False),
        ("parquet-mr version 1.12.3-databricks-0002 (build a69b0ff)", False),
        ("parquet-mr-trino version 440.0.0 (build n/a)", False),
        ("parquet-rs version 52.1.0", True),
        ("parquet-rs version 52.0.0", False),
        ("a wrapper of parquet-rs version 59.0.0", False),
        ("delta-rs version py-1.7.0", True),
        ("delta-rs version py-1.6.0", False),
        ("DuckDB version v1.4.0 (build b8a06e4a22)", True),
        ("DuckDB version v1.4.0-dev12 (build b8a06e4a22)", False),
        ("DuckDB version v1.3.2 (build 0b83e5d2f6)", False),
        ("Polars (python) version 2.1.0 (build 7f902bd)", True),
        ("Polars (python) version 2.10.0 (build 7f902bd)", True),
        ("Polars (python) version 2.1.0rc1 (build 7f902bd)", False),
        ("Polars (python) version 2.0.0 (build 22a147d)", False),
        ("Polars (rust) version 2.1.0 (build 7f902bd)", False),
        ("Polars", False),
        ("", False),
    ],
)
def test_only_plain_releases_from_the_first_tested_one_are_trusted(tmp_path, created_by, trusted):
    assert is_trusted(tmp_path / "x.parquet", created_by) == trusted


def test_row_groups_that_parquet_mr_only_copied_are_not_trusted(tmp_path):
    path, name = tmp_path / "x.parquet", "parquet-mr version 1.17.0 (build fac0c74)"
    assert is_trusted(path, name)
    assert not is_trusted(path, name, {"original.created.by": "Polars"})
    assert not is_trusted(path, name, write_page_index=False)
    assert is_trusted(path, name.replace("1.17", "1.10"), write_page_index=False)


def test_a_summary_of_other_files_proves_nothing(tmp_path):
    table, footers = pa.table({"v": [1, 2]}), []
    pq.write_table(table, tmp_path / "x.parquet", metadata_collector=footers)
    footers[0].set_file_path("x.parquet")
    pq.write_metadata(table.schema, tmp_path / "_metadata", footers * 20)
    pq.write_table(pa.table({"v": [-1, 2]}), tmp_path / "x.parquet")
    report = Dataset(tmp_path / "_metadata").check(Schema([ColumnSchema("v", min=0)]))
    assert (report.ok, report.coverage.chunks_proved) == (False, 0)


def test_files_that_spark_wrote_itself_are_trusted(corpus):
    schema = Schema([ColumnSchema("id", min=0)])
    report = Dataset(corpus / "spark" / "default-timestamps").check(schema)
    assert (report.ok, report.coverage.chunks_read) == (True, 0)


def test_a_page_with_nan_that_polars_left_out_of_its_bounds_is_read(corpus):
    path = corpus / "writers" / "polars-2.0.0-nan.parquet"
    assert pq.read_metadata(path).row_group(0).column(0).statistics.min == 116508
    report = both_ways(path, Schema([ColumnSchema("v", min=0)]))
    assert verdicts(report) == {("value.min", "v"): (1, [0])}
    assert Dataset(path, filters=[("v", "<", 0)]).to_arrow().to_pydict() == {"v": [-500]}


@pytest.mark.parametrize("bits", [8, 16, 32, 64])
def test_unsigned_bounds_cross_the_sign_bit(tmp_path, bits):
    values = pa.array([1, 2**bits - 1], f"uint{bits}")
    pq.write_table(pa.table({"v": values}), path := tmp_path / "x.parquet")
    assert [chunk.said for chunk in chunks(path)] == [(0, 1, 2**bits - 1)]


@pytest.mark.parametrize(("kind", "stored", "read"), [("int16", 200, -56), ("uint16", 300, 44)])
def test_a_number_that_is_too_wide_for_its_type_is_judged_as_it_is_read(
    tmp_path, kind, stored, read
):
    path = tmp_path / "x.parquet"
    pq.write_table(pa.table({"v": pa.array([100, stored], kind)}), path, store_schema=False)
    edit_footer(path, b"\xac\x13\x10", b"\xac\x13\x08")  # The bit width of its logical type.
    assert pq.read_table(path)["v"].to_pylist() == [100, read]
    report = both_ways(path, Schema([ColumnSchema("v", min=100)]))
    assert verdicts(report) == {("value.min", "v"): (1, [1])}
    assert Dataset(path, filters=[("v", "<", 100)]).num_rows == 1


def test_fixed_length_bounds_that_were_cut_short_do_not_end_the_process(tmp_path):
    path, value = tmp_path / "x.parquet", b"a" * 70
    pq.write_table(pa.table({"v": pa.array([value, None], pa.binary(70))}), path)
    edit_footer(path, sized(value), sized(value[:64]))  # As parquet-rs does by default.
    script = (
        "import sys; from merlin_io import Dataset; from merlin_schema import *\n"
        "report = Dataset(sys.argv[1]).check(Schema([ColumnSchema('v', nullable=False)]))\n"
        "print(report.errors[0].rule, Dataset(sys.argv[1], filters=[('v', '>', 'a')]).num_rows)"
    )
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "value.null 1\n", "")


def test_bools_that_are_stored_as_bytes_are_judged_as_they_are_read(tmp_path):
    values = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, -1], pa.int8()))
    pq.write_table(pa.table({"v": values}), path := tmp_path / "x.parquet")
    assert Dataset(path, filters=[("v", "==", True)]).num_rows == 1
    report = both_ways(path, Schema([ColumnSchema("v", allowed_values=[False])]))
    assert verdicts(report) == {("value.allowed", "v"): (1, [1])}
