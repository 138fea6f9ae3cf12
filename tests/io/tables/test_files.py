import gzip
import pickle
import uuid

import fastavro
import fsspec
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.orc
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, save
from tests.io.tables.samples import awkward, column, exact, write_parts

TABLE = pa.table({"id": [2**53 + 1, None], "name": ["a", "b"]})
TAGGED = Schema(
    [ColumnSchema("name", Tags.CATEGORICAL, dtype="string"), ColumnSchema("id", dtype="int64")]
)


def write_ipc(table, file):
    with pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table)


def write_avro(table, file):
    fields = [{"name": "id", "type": ["null", "long"]}, {"name": "name", "type": "string"}]
    fastavro.writer(file, {"type": "record", "name": "row", "fields": fields}, table.to_pylist())


WRITERS = {
    "parquet": pq.write_table,
    "arrow": write_ipc,
    "orc": pyarrow.orc.write_table,
    "avro": write_avro,
    "csv": pyarrow.csv.write_csv,
    "tsv.gz": lambda _, file: file.write(gzip.compress(b"id\tname\n9007199254740993\ta\n\tb\n")),
    "jsonl": lambda _, file: file.write(b'{"id": 9007199254740993, "name": "a"}\n{"name": "b"}\n'),
}


def write_all(folder, suffixes, options):
    for index, suffix in enumerate(suffixes):
        with fsspec.open(f"{folder}/part_{index}.{suffix}", "wb", **options) as file:
            WRITERS[suffix](TABLE, file)


@pytest.fixture
def s3_bucket(s3_endpoint):
    """A new bucket's URL and options. Unlike `s3` it makes no client of its own, which is slow."""
    options = {"endpoint_url": s3_endpoint, "key": "dummy-key", "secret": "dummy-secret"}
    fsspec.filesystem("s3", **options).mkdir(bucket := f"bucket-{uuid.uuid4().hex}")
    return f"s3://{bucket}", options


@pytest.mark.slow
@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("place", ["disk", "memory", "s3"])
def test_every_format_in_every_place(suffix, place, tmp_path, request):
    folder, options = f"memory://{uuid.uuid4().hex}" if place == "memory" else tmp_path, {}
    if place == "s3":
        bucket, options = request.getfixturevalue("s3_bucket")
        folder = f"{bucket}/data"
    write_all(folder, [suffix, suffix], options)
    data = Dataset(folder, storage_options=options)
    assert data.to_arrow() == pa.concat_tables([TABLE, TABLE])
    assert data.partition_lens == [2, 2]
    save(TAGGED, f"{folder}/.merlin/schema.json", storage_options=options)
    data = Dataset(folder, storage_options=options)
    assert data.schema == TAGGED
    assert pickle.loads(pickle.dumps(data)).take(2).to_arrow() == TABLE.select(["name", "id"])


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_on_a_cluster(suffix, s3_bucket, client):
    bucket, options = s3_bucket
    write_all(bucket, [suffix, suffix], options)
    data = Dataset(bucket, storage_options=options, filters=[("name", "==", "a")])
    assert data.to_ddf().compute()["id"].tolist() == column(data) == [2**53 + 1] * 2
    assert data.num_rows == 2


def test_awkward_values_come_back_by_every_way(tmp_path):
    table = awkward(12)
    data = Dataset(write_parts(tmp_path, table[:5], table[5:]))
    frame = data.to_ddf()
    for result in (data.compute(), frame.compute(), pd.concat(data.to_iter()), data.head(20)):
        assert result.dtypes.equals(frame.dtypes)
        assert exact(Dataset(result).to_arrow()) == exact(table)
    assert len(frame) == 12
    assert frame["big"].head(1).tolist() == [2**53 + 1]


def test_an_empty_first_file_does_not_decide_the_type(tmp_path):
    data = Dataset(write_parts(tmp_path, {"s": pa.nulls(0)}, {"s": ["a", "b"]}))
    assert data.num_rows == 2
    assert data.to_arrow() == pa.table({"s": ["a", "b"]})


def test_a_column_that_one_file_lacks(tmp_path):
    write_parts(tmp_path, {"x": [1, 2]}, {"x": [3], "y": [9]})
    schema = Schema([ColumnSchema(name, dtype="int64") for name in "xy"])
    (finding,) = Dataset(tmp_path).check(schema).errors
    assert (finding.rule, finding.column) == ("column.missing", "y")
    assert "part_0" in repr(finding)
    assert "part_1" not in repr(finding)
    with pytest.warns(UserWarning, match=r"'y' is absent from .*part_0\.parquet"):
        assert column(Dataset(tmp_path), "y") == [None, None, 9]
    with pytest.raises(ValueError, match=r"'y' is absent from .*part_0.*requires it"):
        Dataset(tmp_path, schema=schema).to_arrow()


def test_a_large_integer_beside_an_empty_cell(tmp_path):
    (path := tmp_path / "a.csv").write_text("k,id\n1,9007199254740993\n2,\n")
    assert Dataset(path).to_arrow("id") == pa.table({"id": [9007199254740993, None]})
    assert Dataset(path).compute()["id"].tolist() == [9007199254740993, pd.NA]


def test_every_partition_has_the_schemas_types_and_order(tmp_path):
    first = {"n": pa.array([1], pa.int8()), "s": pa.array(["a"]).dictionary_encode(), "l": [[]]}
    second = {"l": pa.array([[1]], pa.large_list(pa.int64())), "s": [None], "n": [2]}
    types = pa.schema({"s": pa.string(), "l": pa.list_(pa.int16()), "n": pa.float32()})
    write_parts(tmp_path, first, second)
    data = Dataset(tmp_path, schema=Schema.from_arrow(types))
    assert [Dataset(frame).to_arrow().schema for frame in data.to_iter()] == [types, types]
    own = pa.schema({"n": pa.int64(), "s": pa.string(), "l": pa.list_(pa.int64())})
    assert Dataset(tmp_path).to_arrow().schema == own


def test_the_argument_outranks_the_folder(tmp_path):
    save(TAGGED, write_parts(tmp_path, TABLE) / "schema.pbtxt")
    assert Dataset(tmp_path).schema == TAGGED
    assert Dataset(tmp_path, columns="name").schema == TAGGED[["name"]]
    assert Dataset(tmp_path, schema=Schema(["id"])).to_arrow() == TABLE.select(["id"])


def test_an_open_width_keeps_the_files(tmp_path):
    write_parts(tmp_path, {"n": pa.array([1], pa.int8())})
    (tmp_path / "schema.pbtxt").write_text('feature { name: "n" type: INT }')
    assert Dataset(tmp_path).to_arrow()["n"].type == pa.int8()


def test_folders_give_columns(tmp_path):
    for day, value in (("5", 10), ("__HIVE_DEFAULT_PARTITION__", 20)):
        write_parts(tmp_path / f"day={day}", {"v": [value]})
    assert Dataset(tmp_path).to_arrow().sort_by("v") == pa.table({"v": [10, 20], "day": [5, None]})


def test_counts_come_from_footers(tmp_path):
    write_parts(tmp_path, {"id": range(5)}, {"id": range(3)}, row_group_size=2)
    for path in tmp_path.iterdir():
        with path.open("r+b") as file:
            file.write(b"PAR1" + b"\xff" * 40)
    assert Dataset(tmp_path).partition_lens == [5, 3]
    assert Dataset(tmp_path, part_size=1).partition_lens == [2, 2, 1, 2, 1]
    assert Dataset(tmp_path).repartition(2).take(7).num_rows == 7
    with pytest.raises(ValueError, match=r"cannot read .*part_\d\.parquet"):
        Dataset(tmp_path).to_arrow()


def test_files_without_rows_keep_their_columns(tmp_path):
    data = Dataset(write_parts(tmp_path, TABLE[:0]))
    assert (data.num_rows, data.npartitions) == (0, 1)
    assert data.to_arrow() == TABLE[:0]
    assert list(data.to_ddf().compute()) == list(data.head()) == ["id", "name"]


def test_missing_data_says_where_we_looked(tmp_path):
    (tmp_path / "README.md").write_text("no data")
    with pytest.raises(FileNotFoundError, match=rf"(?s){tmp_path.name}.*README"):
        Dataset(tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        Dataset(tmp_path / "absent")


@pytest.mark.parametrize(
    ("parts", "declared", "message"),
    [
        ([[1], ["a"]], None, r"'v' is int64 in .*part_0.*but string in .*part_1"),
        ([[2**53 + 1], [0.5]], None, r"'v' of .*part_0.* does not fit"),
        ([[300]], "int8", "'v' does not fit int8"),
        ([[1.5]], "int64", "'v' does not fit int64"),
        ([[1e300]], "float32", "too large"),
        ([["1"]], "int64", "holds string, but is declared as int64"),
    ],
)
def test_a_value_is_never_changed_to_fit(tmp_path, parts, declared, message):
    write_parts(tmp_path, *({"v": values} for values in parts))
    schema = declared and Schema([ColumnSchema("v", dtype=declared)])
    with pytest.raises(ValueError, match=message):
        Dataset(tmp_path, schema=schema).to_arrow()


def test_a_bad_cell_is_named_with_its_line(tmp_path):
    (path := tmp_path / "a.csv").write_text("id,name\n1,a\nx,b\n")
    with pytest.raises(ValueError, match=r"a\.csv, line 3: 'x' in column 'id'"):
        Dataset(path, schema=TAGGED).to_arrow()
