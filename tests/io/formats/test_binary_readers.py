import contextlib
import datetime as dt
import gzip
import io
import json
import pickle
import random
import warnings
import zlib
from decimal import Decimal

import fastavro
import pyarrow as pa
import pytest
from pyarrow import feather, orc

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.detect import open_reader
from merlin_io.formats.reader import ReadOptions, UnreadableFileError

TABLE = pa.table(
    {
        "items": [[1, None], [], None] * 10,
        "id": [2**53 + 1, None, -1] * 10,
        "name": ["a", None, "é"] * 10,
    }
)


def record(name="Row", /, **fields):
    fields = [{"name": field, "type": type} for field, type in fields.items()]
    return {"type": "record", "name": name, "fields": fields}


def avro(schema, rows, **options):
    buffer = io.BytesIO()
    fastavro.writer(buffer, schema, rows, sync_marker=b"0123456789abcdef", **options)
    return buffer.getvalue()


def encode(kind, table=TABLE):
    buffer = io.BytesIO()
    if kind == "avro":
        items = ["null", {"type": "array", "items": ["long", "null"]}]
        schema = record(items=items, id=["null", "long"], name=["null", "string"])
        return avro(schema, table.to_pylist())
    if kind == "orc":
        orc.write_table(table, buffer, batch_size=10, stripe_size=1)
    elif kind == "feather1":
        with warnings.catch_warnings(action="ignore"):
            feather.write_feather(table, buffer, version=1)
    else:
        new = pa.ipc.new_stream if kind == "stream" else pa.ipc.new_file
        options = pa.ipc.IpcWriteOptions(compression="lz4" if kind == "feather2" else None)
        with new(buffer, table.schema, options=options) as writer:
            writer.write_table(table, max_chunksize=10)
    return buffer.getvalue()


@pytest.fixture
def reader(tmp_path):
    def open_(content, engine=None):
        (tmp_path / "data").write_bytes(content)
        file = DataFile(str(tmp_path / "data"), "data", len(content))
        return open_reader(file, ReadOptions(engine))

    return open_


def read(reader, columns=None):
    columns = reader.arrow_schema.names if columns is None else columns
    tables = [block.table for block in reader.blocks(columns)]
    return pa.concat_tables(tables) if tables else None


KINDS = {"file": "arrow", "stream": "arrow", "feather2": "arrow", "orc": "orc", "avro": "avro"}


@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", KINDS)
def test_rows_and_columns(reader, kind, wrap):
    opened = pickle.loads(pickle.dumps(reader(wrap(encode(kind)))))
    assert opened.arrow_schema == TABLE.schema
    assert read(opened) == TABLE
    assert read(opened, ["name", "items"]) == TABLE.select(["name", "items"])
    assert read(opened, ["id"]) == TABLE.select(["id"])
    shapes = [block.table.shape for block in opened.blocks([])]
    assert [sum(sizes) for sizes in zip(*shapes, strict=True)] == [30, 0]


@pytest.mark.parametrize("kind", KINDS)
def test_no_rows(reader, kind):
    opened = reader(encode(kind, TABLE.slice(0, 0)))
    assert opened.arrow_schema == TABLE.schema
    assert sum(block.table.num_rows for block in opened.blocks(["id"])) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_raises(reader, kind):
    content = encode(kind)
    # An Avro file that ends at its marker is a whole file.
    sizes = [n for n in range(len(content)) if not content[:n].endswith(b"abcdef")]
    for size in sizes if kind == "avro" else sizes[::4]:
        with pytest.raises(UnreadableFileError, match="cut short or damaged"):
            read(reader(content[:size], KINDS[kind]))


@pytest.mark.parametrize("kind", KINDS)
def test_damage_gives_an_error_or_sound_arrays(reader, kind):
    content, generator, refused = encode(kind), random.Random(1), 200
    for _ in range(200):
        damaged = bytearray(content)
        damaged[generator.randrange(len(content))] ^= generator.randrange(1, 256)
        with contextlib.suppress(UnreadableFileError):
            opened = reader(bytes(damaged), KINDS[kind])
            for block in opened.blocks(opened.arrow_schema.names):
                block.table.validate(full=True)
            refused -= 1
    assert refused > 20


def test_a_second_stream_is_not_dropped(reader):
    with pytest.raises(UnreadableFileError, match="more bytes follow"):
        read(reader(encode("stream") * 2))


def test_feather_version_1(reader):
    table = TABLE.drop_columns("items")
    content = encode("feather1", table)
    assert read(reader(gzip.compress(content))) == table
    with pytest.raises(UnreadableFileError, match="damaged"):
        read(reader(content[:-200] + b"\x7f" * 192 + content[-8:]))


@pytest.mark.parametrize("kind", ["file", "orc"])
def test_odd_names(reader, kind):
    table = pa.table([[{"b": 1}], [2], [3], [4]], names=["a", "a.b", "7", "7"])
    opened = reader(encode(kind, table))
    assert opened.arrow_schema.names == table.column_names
    assert read(opened, ["7", "a.b"]).to_pylist() == [{"7": 3, "a.b": 2}]


def test_orc_comes_by_stripe(reader):
    assert [block.table.num_rows for block in reader(encode("orc")).blocks(["id"])] == [10] * 3


def logical(type, name, **more):
    return {"type": type, "logicalType": name, **more}


@pytest.mark.parametrize(
    ("avro_type", "values", "arrow_type"),
    [
        ("int", [1], pa.int32()),
        ("null", [None], pa.null()),
        (["float", "null"], [0.5, None], pa.float32()),
        (["int", "long"], [1, 2**60], pa.int64()),
        ({"type": "enum", "name": "E", "symbols": ["a", "b"]}, ["b"], pa.string()),
        ({"type": "fixed", "name": "F", "size": 2}, [b"ab"], pa.binary(2)),
        ({"type": "map", "values": "int"}, [{"k": 1}, {}], pa.map_(pa.string(), pa.int32())),
        (logical("int", "date"), [dt.date(1960, 1, 2)], pa.date32()),
        (logical("int", "time-millis"), [86_399_999], pa.time32("ms")),
        (logical("long", "timestamp-millis"), [2**60], pa.timestamp("ms", "UTC")),
        (logical("long", "timestamp-nanos"), [1], pa.timestamp("ns", "UTC")),
        (logical("long", "local-timestamp-micros"), [-1], pa.timestamp("us")),
        (logical("string", "uuid"), ["0" * 32], pa.string()),
        (logical("long", "unheard-of"), [1], pa.int64()),
        (
            logical("bytes", "decimal", precision=38, scale=2),
            [Decimal("-" + "9" * 36 + ".01")],
            pa.decimal128(38, 2),
        ),
        (
            record("n.Pair", a=record("P", x="int"), b=["null", "P"]),
            [{"a": {"x": 1}, "b": None}],
            pa.struct([(name, pa.struct([("x", pa.int32())])) for name in "ab"]),
        ),
    ],
)
def test_avro_types(reader, avro_type, values, arrow_type):
    opened = reader(avro(record(c=avro_type), [{"c": value} for value in values]))
    assert opened.arrow_schema.field("c") == pa.field("c", arrow_type, None in values)
    assert read(opened)["c"].combine_chunks().equals(pa.array(values, arrow_type))


def test_avro_without_records_has_one_column(reader):
    assert read(reader(avro("long", [1, 2]))).to_pydict() == {"value": [1, 2]}


def test_avro_that_no_column_can_hold(reader):
    mixed = reader(avro(record(id="int", any=["int", "string"]), [{"id": 1, "any": "a"}]))
    assert read(mixed, ["id"]).to_pydict() == {"id": [1]}
    with pytest.raises(UnreadableFileError, match="'any' is an Avro union"):
        read(mixed)
    with pytest.raises(UnreadableFileError, match="contains itself"):
        read(reader(avro(record(next=["null", "Row"]), [])))


@pytest.mark.parametrize("codec", ["deflate", "bzip2", "xz"])
def test_avro_codecs_and_many_blocks(reader, codec):
    rows = [{"text": str(i) * 9000} for i in range(100)]
    opened = reader(avro(record(text="string"), rows, codec=codec, sync_interval=300_000))
    assert len(list(opened.blocks([]))) > 1
    assert read(opened).to_pylist() == rows


@pytest.mark.parametrize("codec", ["snappy", "zstandard"])
def test_avro_codecs_that_need_no_further_package(reader, codec):
    def container(packed):
        buffer, sync = io.BytesIO(), b"s" * 16
        buffer.write(b"Obj\x01")
        meta = {"avro.schema": json.dumps(record(x="int")), "avro.codec": codec}
        fastavro.schemaless_writer(buffer, {"type": "map", "values": "string"}, meta)
        return buffer.getvalue() + sync + bytes([2 * 2, 2 * len(packed)]) + packed + sync

    data = b"\x02\x03"
    if codec == "snappy":
        packed = pa.compress(data, "snappy", asbytes=True) + zlib.crc32(data).to_bytes(4, "big")
    else:
        packed = pa.compress(data, "zstd", asbytes=True)
    assert read(reader(container(packed))).to_pydict() == {"x": [1, -2]}
    with pytest.raises(UnreadableFileError, match="damaged"):
        read(reader(container(packed[:-1])))
