"""The content of a file, whether or not it is wrapped in gzip or the like."""

import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.execute.progress import reached
from merlin_io.formats.reader import UnreadableFileError
from merlin_schema.text import without_credentials

COMPRESSION_SUFFIXES = {
    ".gz": "gzip",
    ".gzip": "gzip",
    ".bz2": "bz2",
    ".zst": "zstd",
    ".zstd": "zstd",
    ".lz4": "lz4",
    ".xz": "xz",
    ".zip": "zip",
}
_SIGNATURES = {
    "gzip": rb"\x1f\x8b(?![^\x08])",  # A TFRecord file starts with a length, which may be 0x8b1f.
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",  # pzstd starts with a skippable frame
    "lz4": rb"\x04\x22\x4d\x18",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
_SIGNATURE_BYTES = 10
_BUFFER_BYTES = 2**13
_CHUNK_BYTES = 2**20
_FAILURES = (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error, pa.ArrowException)


def compression_of(head: bytes, name: str = "") -> str | None:
    """Return the wrapper of a file that starts with `head`. Its `name` only exposes a stub."""
    for compression, signature in _SIGNATURES.items():
        if re.match(signature, head):
            return compression
    claimed = COMPRESSION_SUFFIXES.get(PurePosixPath(name).suffix.lower())
    if claimed and len(head) < _SIGNATURE_BYTES and b"\n" not in head:
        raise _damaged(claimed, "it ends before its header does")
    return None


def open_decompressed(file: DataFile) -> pa.NativeFile:
    """Return the file's content as a stream, to be read from start to end.

    Reading a cut or damaged archive raises `UnreadableFileError`. A file that is not compressed
    comes back as it is, and only then is the stream seekable.
    """
    with ExitStack() as opened:
        source = opened.enter_context(file.open())
        compression = compression_of(source.read(_SIGNATURE_BYTES), file.name)
        source.seek(0)
        if compression is None:
            opened.pop_all()
            return source
        if compression == "zip":
            content = _only_member(source)
        elif compression == "xz":
            content = _XzStreams(source)
        else:
            content = pa.CompressedInputStream(source, compression)
        opened.enter_context(content)
        stream = pa.PythonFile(
            _Decompressed(source, content, compression, opened.pop_all()), mode="r"
        )
        return pa.BufferedInputStream(stream, _BUFFER_BYTES)  # a PythonFile claims that it seeks


@contextmanager
def open_seekable(file: DataFile) -> Iterator[pa.NativeFile]:
    """Open the content for reading at any position, through a temporary file if compressed."""
    with open_decompressed(file) as content:
        if content.seekable():
            yield content
            return
        with tempfile.TemporaryDirectory(prefix="merlin-") as folder:
            path = Path(folder, "content")
            with path.open("wb") as copy:
                shutil.copyfileobj(content, copy, _CHUNK_BYTES)
            with pa.OSFile(str(path)) as spooled:
                yield spooled


def _damaged(compression: str, cause: object) -> UnreadableFileError:
    return UnreadableFileError(
        without_credentials(f"the {compression} archive is cut short or damaged ({cause})"),
        "copy or write the file again",
    )


class _Decompressed(io.BufferedIOBase):
    """A decompressor whose failures all read alike, and which closes what lies beneath it."""

    def __init__(
        self, source: pa.NativeFile, content: Any, compression: str, opened: ExitStack
    ) -> None:
        self._content, self._compression, self._opened = content, compression, opened
        self._source, self._position = source, 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(_CHUNK_BYTES), b""))
        try:
            data: bytes = self._content.read(size)
        except _FAILURES as error:
            raise _damaged(self._compression, error) from None
        self._position += len(data)
        reached(self._source.tell())
        return data

    def close(self) -> None:
        self._opened.close()
        super().close()


class _XzStreams(io.BufferedIOBase):
    """Joined xz streams. `lzma.open` would take a damaged later stream for the end of the file."""

    def __init__(self, source: pa.NativeFile) -> None:
        self._source = source
        self._stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)

    def read(self, size: int | None = -1) -> bytes:
        assert size is not None
        content = bytearray()
        while len(content) < size:
            data = b""
            if self._stream.eof:
                data = self._stream.unused_data.lstrip(b"\0")  # zeros may pad a stream
                while not data and (more := self._source.read(_CHUNK_BYTES)):
                    data = more.lstrip(b"\0")
                if not data:
                    break
                self._stream = lzma.LZMADecompressor(lzma.FORMAT_XZ)
            elif self._stream.needs_input and not (data := self._source.read(_CHUNK_BYTES)):
                raise EOFError("it ends in the middle of a stream")
            content += self._stream.decompress(data, size - len(content))
        return bytes(content)


def _only_member(source: pa.NativeFile) -> Any:
    try:
        archive = zipfile.ZipFile(source)
        members = [member for member in archive.infolist() if not _is_clutter(member)]
        if len(members) == 1 and not members[0].flag_bits & 1:  # bit 0 marks encryption
            return archive.open(members[0])
    except NotImplementedError as error:
        raise UnreadableFileError(f"cannot unpack the zip archive ({error})", "unzip it") from None
    except (*_FAILURES, ValueError) as error:
        raise _damaged("zip", error) from None
    names = {member.filename for member in members}
    if names & {"xl/workbook.xml", "xl/workbook.bin"} or {"mimetype", "content.xml"} <= names:
        raise UnreadableFileError("this is a spreadsheet", "export the sheet as CSV")
    if len(members) == 1:
        raise UnreadableFileError("the zip archive is encrypted", "unzip it")
    raise UnreadableFileError(
        f"the zip archive holds {len(members)} files, not one", "unzip it, and give the folder"
    )


def _is_clutter(member: zipfile.ZipInfo) -> bool:
    path = PurePosixPath(member.filename)
    return member.is_dir() or "__MACOSX" in path.parts or path.name in (".DS_Store", "Thumbs.db")
