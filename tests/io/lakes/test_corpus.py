"""Tables that Spark wrote give their own library's rows."""

import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema
from tests.io.lakes.lake_tables import in_any_order

DELTA_ROWS = {
    "basic_partitioned": 6,
    "cdf-table": 9,
    "delta-0.8.0-special-partition": 2,
    "dv-partitioned-with-checkpoint": 35,
    "simple_table": 3,
    "table-with-columnmapping-mode-id": 6,
    "table-with-dv-small": 8,
    "table_with_edge_timestamps": 2,
    "timestamp-truncation-stats": 6,
}


def assert_same_rows(data, expected):
    assert data.schema.column_names == expected.column_names
    assert in_any_order(data.to_arrow()) == in_any_order(expected)
    for scan in (False, True):
        report = data.check(Schema.from_arrow(expected.schema), scan=scan)
        assert (report.ok, report.rows) == (True, len(expected))


@pytest.mark.parametrize(("name", "rows"), DELTA_ROWS.items())
def test_delta_tables(corpus, name, rows):
    from deltalake import DeltaTable

    expected = pa.table(DeltaTable(corpus / "delta" / name).scan())
    assert len(expected) == rows
    assert_same_rows(Dataset(corpus / "delta" / name), expected)


def test_an_unknown_reader_feature_is_refused_but_not_the_versions_before_it(corpus):
    with pytest.raises(ValueError, match="needs the reader feature typeWidening-preview"):
        Dataset(corpus / "delta/type-widening")
    assert Dataset(corpus / "delta/type-widening", snapshot=0).num_rows == 1


def test_a_finding_counts_deleted_rows_in_the_number_of_its_row(corpus):
    data = Dataset(corpus / "delta/table-with-dv-small")  # It had 0 to 9, and lost both ends.
    (error,) = data.check(Schema([ColumnSchema("value", dtype="int32", min=1, max=7)])).errors
    (example,) = error.examples
    assert (error.rule, example.row, example.value) == ("value.max", 8, "8")
    assert example.file.endswith(".snappy.parquet")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "versions"), [("bunnies", 5), ("rename_column", 3)])
def test_iceberg_tables_in_their_bucket_and_as_a_copy(corpus, s3, name, versions):
    from pyiceberg.table import StaticTable

    folder, url = corpus / "iceberg/spark" / name, f"s3a://hyperparam-iceberg/spark/{name}"
    s3.filesystem.mkdirs("hyperparam-iceberg", exist_ok=True)
    s3.filesystem.put(f"{folder}/", url, recursive=True)
    properties = {
        "py-io-impl": "pyiceberg.io.fsspec.FsspecFileIO",
        "s3.endpoint": s3.options["endpoint_url"],
        "s3.access-key-id": s3.options["key"],
        "s3.secret-access-key": s3.options["secret"],
    }
    for version in range(1, versions + 1):
        file = f"metadata/v{version}.metadata.json"
        table = StaticTable.from_metadata(f"{url}/{file}", properties)
        assert_same_rows(Dataset(folder / file), expected := table.scan().to_arrow())
    for data in (Dataset(table), Dataset(url, storage_options=s3.options), Dataset(folder)):
        assert_same_rows(data, expected)
