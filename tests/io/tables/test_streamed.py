"""Lazy sources and streams, through `Dataset` and through the functions of `merlin_schema`."""

import gc
import pickle
import tempfile

import adbc_driver_sqlite.dbapi as sqlite
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow.parquet import encryption

import merlin_schema
from merlin_conformance import ReaderSuite
from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema
from merlin_schema.arrays import streams

TABLE = pa.table({"id": [*range(9), 3], "kind": list("ababababac"), "other": [0.5] * 10})
SCHEMA = Schema(
    [
        ColumnSchema("id", dtype="int64", unique=True, max=7),
        ColumnSchema("kind", dtype="string", allowed_values=["a", "b"]),
    ]
)


def connect():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


@pytest.fixture
def cursor():
    with sqlite.connect() as connection, connection.cursor() as cursor:
        yield cursor


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def small_tables(monkeypatch):
    monkeypatch.setattr(streams, "_TABLE_ROWS", 3)


@pytest.fixture(params=["polars", "dataset", "scanner", "duckdb", "adbc", "reader"])
def source(request, cursor, small_tables):
    if request.param == "adbc":
        cursor.adbc_ingest("t", TABLE)
    return {
        "polars": lambda: pl.from_arrow(TABLE).lazy(),
        "dataset": lambda: ds.dataset(TABLE),
        "scanner": lambda: ds.Scanner.from_batches(TABLE.to_reader(2)),
        "duckdb": lambda: connect().from_arrow(TABLE),
        "adbc": lambda: cursor.execute("SELECT * FROM t"),
        "reader": lambda: TABLE.to_reader(1),
    }[request.param]


def findings(report):
    found = (*report.errors, *report.warnings, *report.unchecked)
    return report.rows, [(f.rule, f.column, [e.row for e in f.examples]) for f in found]


def test_the_functions_give_what_they_do_for_a_table(source):
    assert findings(merlin_schema.check(source(), SCHEMA)) == findings(
        merlin_schema.check(TABLE, SCHEMA)
    )
    assert merlin_schema.check(source(), Schema(["absent"])).rows == 10
    assert str(merlin_schema.profile(source())) == str(merlin_schema.profile(TABLE))
    assert merlin_schema.infer(source()) == merlin_schema.infer(TABLE)
    assert merlin_schema.infer(source(), update=SCHEMA) == merlin_schema.infer(TABLE, update=SCHEMA)
    with pytest.raises(merlin_schema.ValidationError):
        merlin_schema.validate(source(), SCHEMA)


@pytest.mark.parametrize("source", ["polars", "adbc"], indirect=True)
def test_one_dataset_serves_every_pass(source, tmp_path):
    data, held = Dataset(source(), npartitions=3), Dataset(TABLE)
    assert findings(data.check(SCHEMA)) == findings(held.check(SCHEMA))
    assert str(data.profile()) == str(held.profile())
    assert data.infer(update=SCHEMA) == held.infer(update=SCHEMA)
    assert (len(data.head(4)), data.partition_lens) == (4, [3, 3, 4])
    data.quarantine(tmp_path / "out", SCHEMA)
    assert Dataset(tmp_path / "out/invalid").to_arrow()["quarantine_row"].to_pylist() == [8, 9]
    encode = Workflow(["kind"] >> ops.Categorify())
    assert encode.fit_transform(data).to_arrow() == encode.fit_transform(held).to_arrow()
    batches = data.batches(4, ["id"], shuffle=True, seed=1)
    assert sorted(i for batch in batches for i in batch["id"]) == sorted(TABLE["id"].to_pylist())
    assert data.to_arrow() == TABLE


@pytest.mark.slow
@pytest.mark.parametrize("source", ["dataset", "scanner", "duckdb"], indirect=True)
def test_on_a_cluster(source, client, tmp_path):
    data = Dataset(source(), npartitions=3)
    assert findings(data.check(SCHEMA)) == findings(merlin_schema.check(TABLE, SCHEMA))
    data.quarantine(tmp_path / "out", SCHEMA)
    assert Dataset(tmp_path / "out/valid").num_rows == 8
    assert data.sort_by_keys("id").to_arrow() == TABLE.sort_by("id")
    encode = Workflow(["kind"] >> ops.Categorify())
    assert encode.fit_transform(data).to_arrow() == encode.transform(TABLE)


def test_only_the_needed_columns_are_computed(tmp_path, temporary):
    schema = Schema([ColumnSchema("id", dtype="int64")])
    frame = pl.LazyFrame({"id": [1], "bad": ["x"]}).with_columns(pl.col("bad").cast(pl.Int8))
    pq.write_table(pa.table({"id": [1], "bad": ["x"]}), tmp_path / "t.parquet")
    files = ds.dataset(tmp_path / "t.parquet", pa.schema({"id": pa.int64(), "bad": pa.int8()}))
    query = connect().sql("SELECT range AS id, 'x'::VARCHAR::INT + id AS bad FROM range(1)")
    for lazy in (frame, files):
        data = Dataset(lazy)
        assert (data.check(schema).rows, data.profile(["id"]).rows) == (1, 1)
        assert not list(temporary.iterdir())
    for lazy in (frame, files, query):
        assert findings(merlin_schema.check(lazy, schema))[1] == [("column.undeclared", "bad", [])]
        assert Dataset(lazy, columns=["id"]).num_rows == 1
        with pytest.raises(Exception, match=r"(?i)conver|parse"):
            merlin_schema.profile(lazy)


def test_a_query_whose_order_changes_is_run_once():
    data = Dataset(pl.LazyFrame({"id": range(100)}).select(pl.col("id").shuffle()))
    assert data.to_arrow() == data.to_arrow()
    assert isinstance(data.compute(), pl.DataFrame)


def test_a_dataset_outlives_the_connection_and_its_pickle_outlives_the_copy(temporary):
    with connect() as connection:
        data = Dataset(connection.from_arrow(TABLE))
    saved = pickle.dumps(data)
    del data
    gc.collect()
    assert (list(temporary.iterdir()), pickle.loads(saved).to_arrow()) == ([], TABLE)


def test_a_spent_stream_is_not_an_empty_table(cursor):
    class Wrapper:
        def __init__(self):
            self.reader = TABLE.to_reader()

        def __arrow_c_stream__(self, requested_schema=None):
            return self.reader.__arrow_c_stream__()

    query = connect().from_arrow(Wrapper())
    for once in (TABLE.to_reader(), Wrapper(), query, cursor.execute("SELECT 1 AS id")):
        assert merlin_schema.check(once, SCHEMA).rows
        with pytest.raises((ValueError, duckdb.Error), match=r"was read before|been consumed"):
            Dataset(once)
    cursor.execute("SELECT 1 AS id UNION ALL SELECT -2").fetchone()
    with pytest.raises(ValueError, match="have been fetched"):
        merlin_schema.check(cursor, SCHEMA)


def test_a_source_that_can_be_read_again_may_have_become_empty(tmp_path):
    (path := tmp_path / "t.csv").write_text("id\n1\n")
    files = ds.dataset(path, format="csv")
    sources = pl.scan_csv(path).filter(pl.col("id") > 0), files.filter(ds.field("id") > 0)
    assert [merlin_schema.profile(source).rows for source in sources] == [1, 1]
    path.write_text("id\n0\n")
    assert [merlin_schema.profile(source).rows for source in sources] == [0, 0]


def test_an_encrypted_arrow_dataset_keeps_its_keys(tmp_path):
    class Keys(encryption.KmsClient):
        def wrap_key(self, key, _):
            return key.hex()

        def unwrap_key(self, text, _):
            return bytes.fromhex(text)

    keys = encryption.CryptoFactory(lambda _: Keys()), encryption.KmsConnectionConfig()
    locked = encryption.EncryptionConfiguration("footer", column_keys={"own": ["id"]})
    unlock = ds.ParquetDecryptionConfig(*keys, encryption.DecryptionConfiguration())
    options = ds.ParquetFragmentScanOptions(decryption_config=unlock)
    kind = ds.ParquetFileFormat(default_fragment_scan_options=options)
    written = kind.make_write_options(encryption_config=ds.ParquetEncryptionConfig(*keys, locked))
    ds.write_dataset(pa.table({"id": [1, 2]}), tmp_path / "t", format=kind, file_options=written)
    assert merlin_schema.profile(ds.dataset(tmp_path / "t", format=kind)).rows == 2


def test_an_error_in_mid_stream_is_raised(cursor, temporary):
    def batches():
        yield from TABLE.to_batches(2)
        raise ConnectionError("the server went away")

    # SQLite's driver types a column from its first batch.
    late_text = """WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 1100)
        SELECT iif(n < 1100, n, 'x') AS id FROM t"""
    for use in (Dataset, merlin_schema.profile, lambda data: merlin_schema.check(data, SCHEMA)):
        reader = pa.RecordBatchReader.from_batches(TABLE.schema, batches())
        with pytest.raises(ConnectionError):
            use(reader)
        with pytest.raises(ValueError, match="was read before"):
            use(reader)
        with cursor.connection.cursor() as fresh, pytest.raises(OSError, match="Type mismatch"):
            use(fresh.execute(late_text))
    assert not list(temporary.iterdir())


def test_memory_does_not_grow_with_the_stream():
    peak = 0

    def batches():
        nonlocal peak
        for _ in range(24):
            peak = max(peak, pa.total_allocated_bytes())
            yield pa.record_batch([pa.repeat(1, 2**17)], ["id"])

    before, schema = pa.total_allocated_bytes(), Schema([ColumnSchema("id", dtype=int, max=1)])
    for use in (Dataset, merlin_schema.profile, lambda data: merlin_schema.check(data, schema)):
        use(pa.RecordBatchReader.from_batches(pa.schema({"id": pa.int64()}), batches()))
    assert peak - before < 6 * 2**20


def test_an_arrow_dataset_is_not_read_far_ahead(tmp_path):
    rows = pa.table({"id": pa.repeat(1, 24 * 2**17)})
    pq.write_table(rows, tmp_path / "t.parquet", 2**17, use_dictionary=False, compression=None)
    files, before = ds.dataset(tmp_path / "t.parquet"), pa.total_allocated_bytes()
    for _ in streams.stream_of(files).tables():
        assert pa.total_allocated_bytes() - before < 12 * 2**20
        assert files.format.default_fragment_scan_options.pre_buffer


@pytest.mark.slow
def test_ordered_categories_survive(small_tables):
    sizes = pl.Series("size", list("smlms"), pl.Enum(list("sml"))).to_frame()
    for lazy in (sizes.lazy(), sizes.to_arrow().to_reader(2)):
        ordered = Dataset(lazy).sort_by_keys("size")
        assert ordered.to_arrow()["size"].to_pylist() == list("ssmml")
        assert pa.table(ordered) == ordered.to_arrow()


def test_other_libraries_read_a_dataset(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    Dataset(TABLE, npartitions=3).to_parquet(tmp_path / "t")
    data = Dataset(tmp_path / "t", filters=[("id", ">", 3)], columns=["id", "kind"])
    expected = TABLE.select(["id", "kind"])[4:9].to_pylist()
    assert pa.table(connect().sql("SELECT * FROM data")).to_pylist() == expected
    assert pl.DataFrame(data).to_dicts() == expected
    deltalake.write_deltalake(tmp_path / "delta", data)
    written = pa.table(deltalake.DeltaTable(tmp_path / "delta").scan()).to_pylist()
    assert sorted(written, key=lambda row: row["id"]) == expected

    reader = pa.RecordBatchReader.from_stream(data)
    (tmp_path / "t/part_2.parquet").unlink()
    assert reader.read_next_batch().schema.names == ["id", "kind"]
    with pytest.raises(pa.ArrowException, match="part_2"):
        reader.read_all()


class TestReader(ReaderSuite):
    types = ("float16", "string", "list<list<string>>", "struct<x: int64>", "fixed_list<int8, 2>")

    @pytest.fixture
    def open_table(self):
        return lambda table: table.to_reader(1000)


class TestArrowDataset(ReaderSuite):
    @pytest.fixture
    def open_table(self):
        return ds.dataset


class TestLazyFrame(ReaderSuite):
    types = ("bool", "float32", "string", "list<string>", "struct<x: int64>")

    @pytest.fixture
    def open_table(self):
        return lambda table: pl.from_arrow(table).lazy()


class TestDuckDb(ReaderSuite):
    @pytest.fixture
    def open_table(self):
        return connect().from_arrow


class TestAdbc(ReaderSuite):
    types = ("int64",)  # SQLite has no NaN, and its driver calls a column without values int64.

    @pytest.fixture
    def open_table(self):
        def query(table):
            cursor.adbc_ingest("t", table)
            return cursor.execute("SELECT * FROM t")

        with sqlite.connect() as connection, connection.cursor() as cursor:
            yield query


def test_a_stream_has_no_snapshots():
    with pytest.raises(ValueError, match="snapshot"):
        Dataset(pa.table({"x": [1]}).to_reader(), snapshot=3)
