import bz2
import gzip
import io
import lzma
import random
import zipfile

import pyarrow as pa
import pytest

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.compression import open_decompressed, open_seekable
from merlin_io.formats.reader import UnreadableFileError

CONTENT = random.Random(1).randbytes(300).hex().encode() * 2


def zipped(*contents, names=("a.csv", "b.csv")):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in zip(names, contents, strict=False):
            archive.writestr(name, content)
    return buffer.getvalue()


PACK = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
    "zip": zipped,
}


@pytest.fixture
def file(tmp_path):
    def write(content, name="data"):
        (tmp_path / name).write_bytes(content)
        return DataFile(str(tmp_path / name), name, len(content))

    return write


def read(file, step=100):
    with open_decompressed(file) as stream:
        return b"".join(iter(lambda: stream.read(step), b""))


@pytest.mark.parametrize("suffix", PACK)
def test_content_decides(file, suffix):
    packed = file(PACK[suffix](CONTENT))
    with open_decompressed(packed) as stream:
        assert stream.read(7) + stream.read() == CONTENT
    with open_seekable(packed) as stream:
        stream.seek(1000)
        assert stream.read() == CONTENT[1000:]
    assert read(file(b"BZh,PK\n1,2\n", f"plain.{suffix}")) == b"BZh,PK\n1,2\n"
    assert read(file(PACK[suffix](b""))) == b""


@pytest.mark.parametrize("suffix", PACK)
def test_every_cut_raises(file, suffix):
    packed = PACK[suffix](CONTENT)
    for size in range(len(packed)):
        with pytest.raises(UnreadableFileError, match="cut short"):
            read(file(packed[:size], f"cut.{suffix}"))


@pytest.mark.parametrize("suffix", [suffix for suffix in PACK if suffix != "zip"])
def test_later_members_are_read_and_checked(file, suffix):
    first, second = PACK[suffix](CONTENT), PACK[suffix](b"more")
    assert read(file(first + second)) == CONTENT + b"more"
    for broken in (second[:1], second[:-1], b"?" + second[1:]):
        with pytest.raises(UnreadableFileError):
            read(file(first + broken))


def test_a_zip_holds_one_file_besides_clutter(file):
    assert read(file(zipped(b"", b"?", b"x", names=("d/", "__MACOSX/._a", "d/a")))) == b"x"
    with pytest.raises(UnreadableFileError, match="holds 2 files"):
        read(file(zipped(b"x", b"y")))
    with pytest.raises(UnreadableFileError, match="spreadsheet"):
        read(file(zipped(b"x", b"y", names=("[Content_Types].xml", "xl/workbook.xml"))))
