"""A file's bytes as UTF-8, whatever they were written in."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.compression import open_decompressed
from merlin_io.formats.reader import UnreadableFileError
from merlin_io.formats.text.chunks import count_line_ends
from merlin_io.formats.text.options import spelled

_PIECE_BYTES = 2**20
_HEAD_BYTES = 4096
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",  # Before UTF-16, whose mark it starts with.
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_CONTROL = rb"[\x00\x02-\x08\x0e-\x1a]"
# What other code pages look like when read as cp1252: long runs of accents, rare symbols,
# and symbols inside words. The last choice is UTF-8.
_NOT_WESTERN = (
    rb"[\x80-\xff]{3,}|[\x83\x86-\x89\x8b\x98\x9b\xa4\xa6\xa8\xac\xaf\xb8]"
    rb"|(?<=[a-z])[\x82\x8a\x8c\x8e\x9f\xa3\xb9\xbf\xc0-\xd6]|[\xb3\xb9](?=[a-z])"
    rb"|[\xc2\xc3][\x80-\xbf]"
)


def utf8_pieces(file: DataFile, encoding: str | None) -> Iterator[bytes]:
    """Yield a file's text as valid UTF-8, without a byte order mark."""
    with open_decompressed(file) as stream:
        head = stream.read(_PIECE_BYTES)
        encoding = encoding or _evident_encoding(head[:_HEAD_BYTES])
        raw = itertools.chain([head], iter(lambda: stream.read(_PIECE_BYTES), b""))
        if encoding is None:
            _refuse_binary(head)
        pieces = _transcoded(raw, encoding)
        try:
            first = next(pieces).removeprefix(codecs.BOM_UTF8)
            _refuse_binary(first)
            yield first
            yield from pieces
        except _UndecodableError as error:
            raise _wrong_encoding(file, encoding, error) from None


class _UndecodableError(Exception):
    """The piece with this index does not decode, after these bytes of UTF-8."""

    def __init__(self, index: int, before: bytes, bad: bytes) -> None:
        self.index, self.before, self.bad = index, before, bad


def _evident_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    # Separators, digits and line ends leave zeros on one side of each unit of UTF-16.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) / 20, 4 * min(even, odd), 1):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _refuse_binary(text: bytes) -> None:
    head = text[:_HEAD_BYTES]
    if len(re.findall(_CONTROL, head)) > max(len(head) / 20, 1):
        raise UnreadableFileError(
            "the file holds binary data, not text",
            f"if it is text, name its encoding, as in {spelled('encoding', 'utf-16-le')}",
        )


def _transcoded(raw: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    """Without an encoding, the first bytes beyond ASCII choose between UTF-8 and cp1252."""
    codec = codecs.lookup(encoding or "utf-8").name
    decoder = codecs.getincrementaldecoder(codec)()
    undecided = encoding is None
    for index, piece in enumerate(itertools.chain(raw, [b""])):
        held = decoder.getstate()[0]
        if codec in ("utf-8", "cp1252") and not held and piece.isascii():
            yield piece
            continue
        try:
            if undecided and _starts_outside_utf8(held + piece, final=not piece):
                codec, piece = "cp1252", held + piece
                decoder = codecs.getincrementaldecoder(codec)()
            if codec == "cp1252" and encoding is None:
                _require_western(piece)
            text = decoder.decode(piece, final=not piece)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(codec, "replace").encode()
            raise _UndecodableError(index, before, error.object[error.start :][:4]) from None
        except UnicodeError:  # `utf-16` for a file without a mark.
            raise _UndecodableError(index, b"", piece[:4]) from None
        undecided = undecided and text.isascii()
        yield text.encode(errors="replace")


def _starts_outside_utf8(data: bytes, final: bool) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final)
    except UnicodeDecodeError as error:
        return data[: error.start].isascii()
    return False


def _require_western(data: bytes) -> None:
    odd = list(re.finditer(_NOT_WESTERN, data))
    if len(odd) * 5 > len(re.findall(rb"[\x80-\xff]+", data)):
        raise UnicodeDecodeError("cp1252", data, odd[0].start(), odd[0].end(), "implausible")


def _wrong_encoding(
    file: DataFile, encoding: str | None, error: _UndecodableError
) -> UnreadableFileError:
    """Read the file again for the line, so that files without this fault never count for it."""
    ends, last = 0, b""
    with open_decompressed(file) as stream:
        good = _transcoded(iter(lambda: stream.read(_PIECE_BYTES), b""), encoding)
        for piece in itertools.chain(itertools.islice(good, error.index), [error.before]):
            ends += count_line_ends(last + piece) - count_line_ends(last)
            last = piece[-1:]
    expected = encoding or "UTF-8 or Western European (cp1252) text throughout"
    return UnreadableFileError(
        f"the file is not {expected}: line {ends + 1} has the bytes {error.bad.hex(' ')}",
        f"name its encoding, as in {spelled('encoding', 'cp1251')}, or save it as UTF-8",
    )
