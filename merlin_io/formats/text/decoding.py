"""A file's bytes as UTF-8, whatever they were written in."""

import codecs
import itertools
from collections.abc import Generator, Iterator

from merlin_io.discovery.data_file import DataFile
from merlin_io.execute.progress import reached
from merlin_io.formats.compression import open_decompressed
from merlin_io.formats.reader import UnreadableFileError
from merlin_io.formats.text.chunks import count_line_ends
from merlin_io.formats.text_options import option_text
from merlin_schema import charsets

_PIECE_BYTES = 2**20


def utf8_pieces(file: DataFile, encoding: str | None) -> Iterator[bytes]:
    """Yield a file's text as valid UTF-8, without a byte order mark."""
    raw = raw_pieces(file)
    head = next(raw, b"")
    if (encoding := encoding or charsets.evident_encoding(head)) is None:
        _refuse_binary(head)
    pieces = charsets.to_utf8(itertools.chain([head], raw), encoding)
    try:
        first = next(pieces).removeprefix(codecs.BOM_UTF8)
        _refuse_binary(first)
        yield first
        yield from pieces
    except charsets.UndecodableError as error:
        line, bad = _undecodable_line(file, encoding), error.args[1].hex(" ")
        expected = encoding or "UTF-8 or Western European (cp1252) text throughout"
        raise UnreadableFileError(
            f"the file is not {expected}: line {line} has the bytes {bad}",
            f"name its encoding, as in {option_text('encoding', 'cp1251')}, or save it as UTF-8",
        ) from None
    finally:
        raw.close()


def raw_pieces(file: DataFile, start: int = 0) -> Generator[bytes, None, None]:
    """Yield a file's content. Only one that is not compressed can be read from a later `start`."""
    with open_decompressed(file) as stream:
        if start:
            stream.seek(start)
        while piece := stream.read(_PIECE_BYTES):
            if stream.seekable():  # Otherwise the decompressor tells the progress.
                reached(stream.tell() - start)
            yield piece


def _refuse_binary(text: bytes) -> None:
    if charsets.looks_binary(text, strays=True):
        raise UnreadableFileError(
            "the file holds binary data, not text",
            f"if it is text, name its encoding, as in {option_text('encoding', 'utf-16-le')}",
        )


def _undecodable_line(file: DataFile, encoding: str | None) -> int:
    """Read the file again, so that only a file with this fault pays for counting its lines."""
    line, last = 1, b""
    try:
        for piece in charsets.to_utf8(raw_pieces(file), encoding):
            line += count_line_ends(last + piece) - count_line_ends(last)  # CRLF may be split.
            last = piece[-1:]
    except charsets.UndecodableError as error:
        line += count_line_ends(last + error.args[0]) - count_line_ends(last)
    return line
