"""Folders that real engines write and read. scripts/check_engines.sh installs them."""

import datetime as dt
import math
import shutil
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from merlin_io import Dataset
from merlin_schema import Schema

pytestmark = pytest.mark.engines

ODD = [
    *("Zürich", "東京", "😀", "\x85ÿ", " ", "a b", "a+b", "a/b", "%41", "a:b=c", "\n\t\x7f"),
    *("#'\"*?[]^{}\\<>|", "_x", ".x", "x.", "NULL", None),
]
MOMENT = dt.datetime(2024, 1, 2, 3, 4, 5, 120_000)
# Values, and the Spark type that holds them.
SCALARS = [
    (pa.array([True]), "boolean"),
    (pa.array([-128], pa.int8()), "tinyint"),
    (pa.array([-(2**15)], pa.int16()), "smallint"),
    (pa.array([-(2**31)], pa.int32()), "int"),
    (pa.array([-(2**63)]), "bigint"),
    (pa.array([255], pa.uint8()), "smallint"),
    (pa.array([2**16 - 1], pa.uint16()), "int"),
    (pa.array([2**32 - 1], pa.uint32()), "bigint"),
    (pa.array([2**64 - 1], pa.uint64()), "decimal(20,0)"),
    (pa.array([1.5], pa.float32()), "float"),
    (pa.array([1e300]), "double"),
    (pa.array([-math.inf]), "double"),
    (pa.array([math.nan]), "double"),
    (pa.array([Decimal("-1.50")]), "decimal(3,2)"),
    (pa.array(["é"]), "string"),
    (pa.array(["é"]).dictionary_encode(), "string"),
    (pa.array([b"ab"]), "binary"),
    (pa.array([MOMENT.date()]), "date"),
    (pa.array([MOMENT], pa.timestamp("ms")), "timestamp_ntz"),
    (pa.array([MOMENT], pa.timestamp("us")), "timestamp_ntz"),
    (pa.array([MOMENT], pa.timestamp("us", "UTC")), "timestamp"),
]
NESTED = [
    (pa.array([[1, None]]), "array<bigint>"),
    (pa.array([[[1], []]]), "array<array<bigint>>"),
    (pa.array([[1, 2]], pa.list_(pa.int32(), 2)), "array<int>"),
    (pa.array([{"a": 1}]), "struct<a:bigint>"),
    (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), "map<string,tinyint>"),
]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[1]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.sql.streaming.fileSink.log.compactInterval": "3",
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()


def values(path, column="x"):
    return sorted(Dataset(path).to_arrow()[column].to_pylist())


def test_spark_reads_our_odd_keys_and_values(spark, tmp_path):
    Dataset({"x": range(len(ODD)), "_größe k": ODD}).to_parquet(tmp_path, partition_on="_größe k")
    frame = spark.read.parquet(str(tmp_path))
    assert frame.columns == ["x", "_größe k"]
    assert sorted(map(tuple, frame.collect())) == list(enumerate(ODD))


def test_spark_refuses_the_empty_value_that_we_warn_of(spark, tmp_path):
    with pytest.warns(UserWarning, match="Spark refuses"):
        Dataset({"x": [1], "k": [""]}).to_parquet(tmp_path, partition_on="k")
    with pytest.raises(Exception, match="empty partition column value"):
        spark.read.parquet(str(tmp_path))


@pytest.mark.parametrize("format", ["parquet", "orc", "json"])
def test_we_read_and_replace_sparks_odd_values(spark, tmp_path, format):
    rows = pa.table({"x": range(len(ODD)), "größe k": ODD})
    spark.createDataFrame(rows).write.partitionBy("größe k").format(format).save(f"{tmp_path}/t")
    assert Dataset(tmp_path / "t").to_arrow().sort_by("x").to_pydict() == rows.to_pydict()
    if format == "parquet":
        new = Dataset({"x": range(100, 100 + len(ODD)), "größe k": ODD})
        new.to_parquet(tmp_path / "t", partition_on="größe k", mode="overwrite_partitions")
        found = spark.read.parquet(f"{tmp_path}/t").collect()
        assert sorted(map(tuple, found)) == list(enumerate(ODD, 100))


def table_of(columns):
    return pa.table({"x": [1]} | {f"c{i}": array for i, (array, _) in enumerate(columns)})


def assert_same_values(found, table):
    for name in table.column_names:
        assert str(found[name].cast(table[name].type).to_pylist()) == str(table[name].to_pylist())


def test_spark_reads_our_types(spark, tmp_path):
    Dataset(table := table_of(SCALARS + NESTED)).to_parquet(tmp_path)
    frame = spark.read.parquet(str(tmp_path))
    assert [kind for _, kind in frame.dtypes[1:]] == [kind for _, kind in SCALARS + NESTED]
    assert_same_values(frame.toArrow(), table)


def test_partition_values_of_every_type_pass_both_ways(spark, tmp_path):
    table = table_of(SCALARS)
    keys = table.column_names[1:]
    Dataset(table).to_parquet(tmp_path / "ours", partition_on=keys)
    types = ", ".join(f"{key} {kind}" for key, (_, kind) in zip(keys, SCALARS, strict=True))
    frame = spark.read.schema(f"x bigint, {types}").parquet(f"{tmp_path}/ours")
    assert_same_values(frame.toArrow(), table)
    frame.write.partitionBy(*keys).parquet(f"{tmp_path}/theirs")
    theirs = Dataset(tmp_path / "theirs", schema=Schema.from_arrow(table.schema))
    assert_same_values(theirs.to_arrow(), table)


@pytest.mark.parametrize(
    ("array", "way_out"),
    [
        (pa.array([MOMENT], pa.timestamp("ns")), pa.timestamp("us")),
        (pa.array(np.array([1.5], np.float16)), pa.float32()),
        (pa.array([Decimal("1.50")], pa.decimal256(50, 2)), pa.decimal128(38, 2)),
        (pa.array([MOMENT.time()]), pa.string()),
    ],
    ids=lambda value: str(getattr(value, "type", value)),
)
def test_the_types_that_the_docs_say_spark_cannot_read(spark, tmp_path, array, way_out):
    Dataset({"c": array}).to_parquet(tmp_path / "as_is")
    with pytest.raises(Exception, match=r"TYPE_ILLEGAL|PRECISION_EXCEEDS|UNSUPPORTED_TIME_TYPE"):
        spark.read.parquet(f"{tmp_path}/as_is").collect()
    Dataset({"c": array}).to_parquet(tmp_path / "cast", dtypes={"c": way_out})
    assert spark.read.parquet(f"{tmp_path}/cast").toArrow()["c"][0] == array.cast(way_out)[0]


@pytest.mark.filterwarnings("ignore:not read")
def test_a_streaming_sink_gives_the_rows_that_spark_reads(spark, tmp_path):
    source, sink = tmp_path / "in", tmp_path / "sink ü"
    source.mkdir()
    stream = spark.readStream.schema("x bigint, k string").json(str(source)).writeStream
    query = stream.partitionBy("k").option("checkpointLocation", f"{sink}/state").start(str(sink))
    for number in range(5):
        (tmp_path / "next").write_text(f'{{"x": {number}, "k": "{number % 2} ü/%+"}}', "utf-8")
        (tmp_path / "next").rename(source / f"{number}.json")
        query.processAllAvailable()
    query.stop()
    assert (sink / "_spark_metadata/2.compact").exists()
    (sink / "_spark_metadata/0").unlink()  # Spark deletes what it has compacted.
    (sink / "_spark_metadata/4").unlink()  # This batch was written, and never committed.
    committed = sorted(row.x for row in spark.read.parquet(str(sink)).collect())
    assert values(sink) == values(sink / "*/*.parquet") == committed == [0, 1, 2, 3]
    moved = shutil.move(sink, tmp_path / "run=2")
    assert values(moved) == committed
    assert values(next(moved.glob("k=0*"))) == [0, 2]


@pytest.mark.filterwarnings("ignore:not read")
def test_a_hugging_face_folder_gives_the_rows_that_datasets_loads(tmp_path):
    import datasets

    rows = datasets.Dataset.from_dict({"x": list(range(6))})
    splits = datasets.DatasetDict(train=rows, old=rows)
    splits.save_to_disk(tmp_path / "d", num_shards={"train": 3, "old": 1})
    splits = datasets.DatasetDict(train=rows.select([1, 2, 3]), test=rows.select([5]))
    splits.save_to_disk(tmp_path / "d")
    loaded = datasets.load_from_disk(tmp_path / "d")
    loaded.map(lambda row: {"x": -1}).filter(lambda row: True).shuffle(1)
    assert list(tmp_path.glob("d/train/cache-*.arrow"))
    assert values(tmp_path / "d/train") == list(loaded["train"]["x"]) == [1, 2, 3]
    assert values(tmp_path / "d") == [1, 2, 3, 5]

    rows.to_csv(tmp_path / "rows.csv")
    built = datasets.Dataset.from_csv(f"{tmp_path}/rows.csv", cache_dir=f"{tmp_path}/cache")
    built.map(lambda row: {"x": -1})
    assert values(tmp_path / "cache") == list(range(6))


def assert_only_live_files_open(folder, live, kind):
    assert values(live) == [1, 3]
    dead = {path.as_posix() for path in folder.rglob("*.parquet")} - set(live)
    assert dead
    assert values(folder) == values(folder / "**/*.parquet") == [1, 3]
    for path in dead:
        with pytest.raises(ValueError, match=f"is {kind} table"):
            Dataset(path)


def test_a_delta_table_opens_by_its_live_files_alone(tmp_path):
    from deltalake import DeltaTable, write_deltalake

    write_deltalake(tmp_path, pa.table({"x": [1, 2], "k": ["ü %"] * 2}), partition_by="k")
    DeltaTable(tmp_path).delete("x = 2")
    DeltaTable(tmp_path).create_checkpoint()
    (tmp_path / f"_delta_log/{0:020}.json").unlink()
    write_deltalake(tmp_path, pa.table({"x": [3], "k": ["ü %"]}), mode="append")
    table, (folder,) = DeltaTable(tmp_path), tmp_path.glob("k=*")
    live = [f"{folder}/{uri.rpartition('/')[2]}" for uri in table.file_uris()]
    assert_only_live_files_open(folder, live, "a Delta Lake")
    assert values(pa.table(table.scan())) == [1, 3]


def test_an_iceberg_table_opens_by_its_live_files_alone(tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=tmp_path.as_uri())
    catalog.create_namespace("n")
    table = catalog.create_table("n.t", pa.schema([("x", pa.int64()), ("k", pa.string())]))
    with table.update_spec() as spec:
        spec.add_identity("k")
    table.append(pa.table({"x": [1, 2], "k": ["ü %"] * 2}))
    table.delete("x = 2")
    table.append(pa.table({"x": [3], "k": ["b"]}))
    live = [task.file.file_path.removeprefix("file://") for task in table.scan().plan_files()]
    assert_only_live_files_open(tmp_path / "n/t/data", live, "an Iceberg")
    assert values(table.scan().to_arrow()) == [1, 3]
    with table.update_schema() as update:
        update.rename_column("x", "y")
    assert Dataset(live).schema.column_names == ["y", "k"]
