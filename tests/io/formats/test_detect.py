import gzip
import io
import pickle
import struct
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from merlin_io.discovery.data_file import DataFile
from merlin_io.discovery.find import find_files
from merlin_io.formats.detect import format_of, open_reader
from merlin_io.formats.reader import ReadOptions, UnreadableFileError


def parquet():
    buffer = io.BytesIO()
    pq.write_table(pa.table({"x": [1]}), buffer)
    return buffer.getvalue()


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content)
        return find_files(tmp_path / name)[0]

    return write


def test_an_engine_or_a_parquet_suffix_needs_no_reading():
    absent = DataFile("/absent", "a.PARQUET", 9)
    assert format_of(absent) == "parquet"
    assert [format_of(absent, e) for e in ("tsv", "ipc", "ndjson")] == ["csv", "arrow", "jsonl"]
    with pytest.raises(ValueError, match=r"'xls'.*parquet, arrow, feather"):
        format_of(absent, "xls")


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("000000_0", parquet(), "parquet"),
        ("a.csv", parquet(), "parquet"),
        ("a.parquet.gzip", parquet(), "parquet"),
        ("000000_0", b"1\x01a\n2\x01b\n", "csv"),
        ("a", b"ORCID,name\n1,a\n", "csv"),
        ("a.csv", b"ORCID,name", "csv"),
        ("a", b"PAR1,PAR2\n1,2\n", "csv"),
        ("a", b"feature,column\n1,2\n", "csv"),
        ("a", b"[id],[name]\n1,a\n", "csv"),
        ("a.orc", b"x\n1\n", "csv"),
        ("a.tsv", b'{"k": 1}\t2\n', "csv"),
        ("a.csv", b"x\n\0\n", "csv"),
        ("a.txt", "x\n1\n".encode("utf-16-be"), "csv"),
        ("a.csv", b"", "csv"),
        ("a.orc", b"OR", "orc"),
        ("a.csv", b'{"x": 1}\n', "jsonl"),
        ("a", '\r\n{"x": 1}\n'.encode("utf-16"), "jsonl"),
        ("a", gzip.compress(b'\xef\xbb\xbf[{"x": 1}]'), "jsonl"),
        ("a.gz", gzip.compress(struct.pack("<Q", 5) + b"crc!\n\x03abc"), "tfrecord"),
        ("data_tfrecord-00003-of-00012.gz", gzip.compress(b""), "tfrecord"),
        ("a.jsonl.gz", gzip.compress(b"oops\n"), "jsonl"),
        ("a.json", b'{"feature": [{"name": "a"}]}\n{"feature": []}\n', "jsonl"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_content_then_suffix(file, name, content, expected):
    assert format_of(file(name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.csv", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "spreadsheet"),
        ("a.csv", pickle.dumps({"x": [1]}), "pickle"),
        ("a.pkl", pickle.dumps([1], 0), "pickle"),
        ("a.tar.gz", gzip.compress(tarfile.TarInfo("a.csv").tobuf()), "tar archive"),
        ("a.txt", b'# note\nfeature {\n  name: "a"\n}\n', "schema file"),
        ("a.csv", b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("a.csv", b"<!DOCTYPE html>\n<p>Sign in", "HTML"),
        ("a.parquet.gz", gzip.compress(parquet()), "Parquet wrapped in gzip"),
        ("a.csv.gz", gzip.compress(gzip.compress(b"x\n")), "compressed twice"),
        ("000001_0", b"", "empty"),
        ("a.bin", bytes(range(256)), "not Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_kinds_are_refused_by_name(file, name, content, kind):
    with pytest.raises(UnreadableFileError, match=kind):
        format_of(file(name, content))


def test_no_schema_file_of_the_corpus_passes_for_data(corpus):
    for schema in find_files(sorted((corpus / "schemas").iterdir())):
        with pytest.raises(UnreadableFileError, match="schema file"):
            format_of(schema)


def test_an_unknown_format_has_no_reader(file):
    with pytest.raises(ValueError, match="unknown engine 'xls'"):
        open_reader(file("a", b""), ReadOptions("xls"))
