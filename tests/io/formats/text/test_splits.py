"""However a file is cut, it gives the rows, types and findings of the uncut file."""

import bz2
import datetime
import gzip
import json
import lzma
import pickle
import random
import zipfile
from dataclasses import replace

import fastavro
import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io import Dataset
from merlin_io.dataset import contents_of
from merlin_io.formats.text import decoding, splits
from merlin_schema import ColumnSchema, Schema

SCHEMA = Schema(
    [
        ColumnSchema("id", dtype="int64", unique=True),
        ColumnSchema("price", dtype="float64", min=0),
        ColumnSchema("note", dtype="string"),
    ]
)
NOTES = [
    "tea",
    "café",
    "",
    '""',
    '"a,b;c\td"',
    '"two\nlines"',
    '"say ""hi""\r\n\n7,1.5,x\n"',
    "5'9",
]
ODD_NOTES = ['27"', '"open', '"a"b', ' "padded" ', '"back\\"slash"', "a,b;c\td"]
ENCODINGS = ["utf-8"] * 4 + ["utf-8-sig", "utf-16", "cp1252"]
CLEAN_HEAD = 25  # Detection looks at the first rows.


def random_file(folder, seed, dirty):
    """Return the path of a small file, and the size to cut it at."""
    draw = random.Random(seed)
    suffix, end = draw.choice(["csv", "tsv", "jsonl"]), draw.choice(["\n", "\r\n"])
    sep = "\t" if suffix == "tsv" else draw.choice(",;")
    lines = [] if suffix == "jsonl" else [sep.join(SCHEMA.column_names)]
    for row in range(draw.randrange(60, 120)):
        is_odd = dirty and row > CLEAN_HEAD and draw.random() < 0.3
        number = draw.choice([3, row, row, "x"]) if is_odd else row
        price = draw.choice([-1, 2.5]) if row > 50 else row  # A late cell widens the type.
        note = draw.choice(ODD_NOTES if is_odd else NOTES)
        record = json.dumps({"id": number, "price": price, "note": note}, ensure_ascii=False)
        line = record if suffix == "jsonl" else f"{number}{sep}{price}{sep}{note}"
        lines.append(line[:4] if is_odd and draw.random() < 0.2 else line)
        lines += [""] * draw.choice([0] * 10 + [1, 30])
    data = (end.join(lines) + draw.choice(["", end, end * 3])).encode(draw.choice(ENCODINGS))
    is_packed = draw.random() < 0.2
    path = folder / f"rows.{suffix}{'.gz' * is_packed}"
    path.write_bytes(gzip.compress(data) if is_packed else data)
    return path, len(data) // draw.randrange(2, 9)


def findings(report):
    return replace(report, coverage=None)


def rows_in(frames):
    return pa.concat_tables(pa.Table.from_pandas(frame) for frame in frames).to_pylist()


@pytest.mark.parametrize("seed", range(8))
def test_any_cut_gives_the_same_rows_and_types(tmp_path, seed):
    path, size = random_file(tmp_path, seed, dirty=False)
    whole, cut = Dataset(path), Dataset(path, part_size=size)
    assert cut.schema == whole.schema
    assert len(frames := list(cut.to_iter())) > 1
    assert rows_in(frames) == whole.to_arrow().to_pylist()
    assert pickle.loads(pickle.dumps(cut)).to_arrow() == whole.to_arrow()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_any_cut_gives_the_same_findings_and_quarantine(tmp_path, seed):
    path, size = random_file(tmp_path, seed, dirty=True)
    filters = [("price", "!=", 2.5)] if seed % 3 == 0 else None
    whole, cut = (Dataset(path, filters=filters, part_size=n) for n in (None, size))
    expected = whole.quarantine(tmp_path / "whole", SCHEMA)
    assert expected.errors
    assert findings(cut.quarantine(tmp_path / "cut", SCHEMA)) == findings(expected)
    for name in ("valid", "invalid"):
        ours, theirs = (pq.read_table(tmp_path / at / name).to_pylist() for at in ("cut", "whole"))
        assert sorted(ours, key=str) == sorted(theirs, key=str)


def test_every_byte_can_start_a_split(tmp_path):
    (path := tmp_path / "one.csv").write_bytes(b'a\r\n1\r\n\r\n\r\n"x\r\ny"\r\n\r\n2')
    for size in range(1, 12):
        values = Dataset(path, part_size=size, header=True, quote='"').to_arrow()["a"].to_pylist()
        assert values == ["1", None, None, "x\r\ny", None, "2"]


@pytest.fixture
def numbers():
    return b"id,price,note\n" + b"".join(b"%d,%d,n\n" % (n, n - 1) for n in range(1, 5001))


@pytest.fixture
def decoded(monkeypatch):
    """The sizes of the pieces that were read from files."""
    sizes, read = [], decoding.raw_pieces

    def counting(*arguments):
        for piece in read(*arguments):
            sizes.append(len(piece))
            yield piece

    monkeypatch.setattr(decoding, "_PIECE_BYTES", 4096)
    monkeypatch.setattr(decoding, "raw_pieces", counting)
    monkeypatch.setattr(splits, "raw_pieces", counting)
    return sizes


def test_a_check_on_threads_and_head_make_no_index(tmp_path, numbers, monkeypatch):
    (path := tmp_path / "a.csv").write_bytes(numbers)
    monkeypatch.delattr(splits.TextFile, "_index")
    dataset = Dataset(path, schema=SCHEMA, part_size=10_000)
    assert dataset.npartitions == 6
    assert not dataset.check().errors
    assert len(dataset.head()) == 5


@pytest.mark.parametrize("schema", [None, Schema([ColumnSchema("day", dtype="date")])])
def test_a_worker_reads_only_its_own_split(tmp_path, decoded, schema):
    days = b"day,n\n" + b"01/02/2024,1\n" * 30_000 + b"13/02/2024,1\n"  # The last tells the order.
    (path := tmp_path / "a.csv").write_bytes(days)
    sent = pickle.dumps(
        contents_of(Dataset(path, schema=schema, part_size=40_000))[0].partitions[4]
    )
    decoded.clear()
    assert pickle.loads(sent).whole(["day"])["day"][0].as_py() == datetime.date(2024, 2, 1)
    assert sum(decoded) < 70_000


def zipped(path, data):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", data)


@pytest.mark.parametrize("codec", [gzip, bz2, lzma, None])
def test_a_compressed_file_is_unpacked_once_for_all_its_frames(tmp_path, numbers, decoded, codec):
    path = tmp_path / "a.csv"
    path.write_bytes(codec.compress(numbers)) if codec else zipped(path, numbers)
    dataset = Dataset(path, schema=SCHEMA, part_size=5_000)
    assert dataset.npartitions == 1
    frames = dataset.to_iter()
    assert len(list(frames)) == dataset.to_ddf().npartitions == 12
    decoded.clear()
    assert [row["id"] for row in rows_in(frames)] == list(range(1, 5001))
    assert sum(decoded) == len(numbers)


def test_seeded_draws_of_a_compressed_file_ignore_its_pieces(tmp_path, numbers):
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(numbers))
    whole, cut = Dataset(path), Dataset(path, part_size=20_000)
    assert rows_in(cut.split(0.5)[0].to_iter()) == whole.split(0.5)[0].to_arrow().to_pylist()
    assert cut.shuffle().npartitions == 3
    assert cut.shuffle().to_arrow() == whole.shuffle().to_arrow()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_in_a_store_is_cut_too(tmp_path, numbers, pack):
    with fsspec.open(url := f"memory://{tmp_path.name}/a.csv", "wb") as file:
        file.write(pack(numbers))
    frames = list(Dataset(url, part_size=20_000).to_iter())
    assert (len(frames), sum(map(len, frames))) == (3, 5000)


def test_an_error_in_a_late_split_names_its_line(tmp_path, numbers):
    (path := tmp_path / "a.csv").write_bytes(numbers + b"x,1,n\n")
    with pytest.raises(ValueError, match=r"a\.csv, line 5002: 'x' in column 'id'"):
        Dataset(path, schema=SCHEMA, part_size=10_000).to_arrow()


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_avro_splits_at_its_blocks(tmp_path, codec):
    fields = [{"name": "id", "type": "long"}, {"name": "price", "type": "double"}]
    rows = [{"id": n % 290, "price": 280.0 - n} for n in range(300)]
    with open(path := tmp_path / "a.avro", "wb") as file:
        record = {"type": "record", "name": "row", "fields": fields}
        fastavro.writer(file, record, rows, codec, sync_interval=100)
    schema = SCHEMA[["id", "price"]]
    for size in (37, 500):
        cut = Dataset(path, part_size=size)
        assert cut.npartitions > 5
        assert cut.to_arrow().to_pylist() == rows
    report = cut.quarantine(tmp_path / "out", schema)
    assert findings(report) == findings(Dataset(path).check(schema))


@pytest.mark.slow
def test_a_cluster_finds_what_threads_do(tmp_path, request):
    files = []
    for seed in range(6):
        (folder := tmp_path / str(seed)).mkdir()
        files.append(random_file(folder, seed, dirty=True)[0])
    late = b"id,price,note\n" + b"1,-1,n\n" * 400_000 + "é".encode() + b"\xff\n"
    (damaged := tmp_path / "damaged.csv").write_bytes(late)
    datasets = [Dataset(files, part_size=500), Dataset(damaged, part_size=10**6)]
    expected = [findings(dataset.check(SCHEMA)) for dataset in datasets]
    request.getfixturevalue("client")
    assert [findings(dataset.check(SCHEMA)) for dataset in datasets] == expected
