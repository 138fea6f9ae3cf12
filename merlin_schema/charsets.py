"""Detecting the text encoding of a schema or a table: UTF-8, UTF-16, UTF-32 or cp1252."""

import codecs
import itertools
import re
from collections.abc import Iterable, Iterator

_HEAD_BYTES = 4096
_WIDE_STARTS = {
    rb"\xff\xfe\0\0": "utf-32-le",  # Before UTF-16, whose byte order mark it starts with.
    rb"\0\0\xfe\xff": "utf-32-be",
    rb"\xff\xfe|(?:[\s -~]\0){4}": "utf-16-le",
    rb"\xfe\xff|(?:\0[\s -~]){4}": "utf-16-be",
}
_CONTROL = rb"[\x00\x02-\x08\x0e-\x19]"  # Text can have Hive's separator, ^Z and escape codes.
# What other code pages look like when read as cp1252: long runs of accents, rare symbols,
# and symbols inside words. The last choice is UTF-8.
_NOT_WESTERN = (
    rb"[\x80-\xff]{3,}|[\x83\x86-\x89\x8b\x98\x9b\xa4\xa6\xa8\xac\xaf\xb8]"
    rb"|(?<=[a-z])[\x82\x8a\x8c\x8e\x9f\xa3\xb9\xbf\xc0-\xd6]|[\xb3\xb9](?=[a-z])"
    rb"|[\xc2\xc3][\x80-\xbf]"
)


class UndecodableError(Exception):
    """Its arguments are the UTF-8 since the last whole piece, and the bad bytes after that."""


def wide_encoding(data: bytes) -> str | None:
    """Return the codec, if `data` starts as UTF-16 or UTF-32 does. It keeps a byte order mark."""
    return next((codec for start, codec in _WIDE_STARTS.items() if re.match(start, data)), None)


def evident_encoding(text: bytes) -> str | None:
    """Return the codec that the start of a text shows; None if it may be UTF-8 or cp1252."""
    if text.startswith(codecs.BOM_UTF8):
        return "utf-8"
    if codec := wide_encoding(text):
        return codec
    # Separators, digits and line ends leave zeros on one side of each unit of UTF-16. So may
    # binary data, which is why `wide_encoding` does not count them.
    head = text[:_HEAD_BYTES]
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) / 20, 4 * min(even, odd), 1):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def looks_binary(data: bytes, *, strays: bool = False) -> bool:
    """Return whether `data` starts with control bytes. `strays` allows a few, as in dirty cells."""
    head = data[:_HEAD_BYTES] if strays else data.rstrip(b"\x00\x1a")[:1024]
    return len(re.findall(_CONTROL, head)) > (max(len(head) / 20, 1) if strays else 0)


def decode(data: bytes, errors: str = "strict", *, quotes_lines: bool = False) -> str:
    """Return a schema's text, with plain line ends. `errors` is for damaged UTF-16 or UTF-32.

    `quotes_lines` is for a language whose values hold line breaks as they are. If the first line
    ends in a line feed alone, a carriage return may be part of a value, and stays.
    """
    if codec := wide_encoding(data):
        text = data.decode(codec, errors)
    elif _first_invalid_utf8(data) is None:
        text = data.decode()
    else:  # By line, since a comment in cp1252 may have been pasted into UTF-8.
        text = "".join(
            line.decode("utf-8" if _first_invalid_utf8(line) is None else "cp1252", "replace")
            for line in data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
        )
    text = text.lstrip("\ufeff").rstrip("\x00\x1a")
    if quotes_lines and re.match(r"[^\r\n]*+\n", text):
        return text
    return text.replace("\r\n", "\n").replace("\r", "\n")


def to_utf8(pieces: Iterable[bytes], encoding: str | None) -> Iterator[bytes]:
    """Yield a stream as UTF-8. Without `encoding`, its first bytes beyond ASCII choose one."""
    codec = codecs.lookup(encoding or "utf-8").name
    decoder, undecided = codecs.getincrementaldecoder(codec)(), encoding is None
    for piece in itertools.chain(pieces, [b""]):
        held = decoder.getstate()[0]
        if codec in ("utf-8", "cp1252") and not held and piece.isascii():
            yield piece
            continue
        invalid = _first_invalid_utf8(held + piece, final=not piece) if undecided else None
        if invalid is not None and (held + piece)[:invalid].isascii():
            codec, piece = "cp1252", held + piece
            decoder = codecs.getincrementaldecoder(codec)()
        try:
            if codec == "cp1252" and encoding is None:
                _require_western(piece)
            text = decoder.decode(piece, final=not piece)
        except UnicodeDecodeError as error:
            before = error.object[: error.start].decode(codec, "replace").encode()
            raise UndecodableError(before, error.object[error.start :][:4]) from None
        except UnicodeError:  # `utf-16` for a file without a byte order mark.
            raise UndecodableError(b"", piece[:4]) from None
        undecided = undecided and text.isascii()
        yield text.encode(errors="replace")


def _first_invalid_utf8(data: bytes, final: bool = True) -> int | None:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final)
    except UnicodeDecodeError as error:
        return error.start
    return None


def _require_western(data: bytes) -> None:
    odd = list(re.finditer(_NOT_WESTERN, data))
    if len(odd) * 5 > len(re.findall(rb"[\x80-\xff]+", data)):
        raise UnicodeDecodeError("cp1252", data, odd[0].start(), odd[0].end(), "implausible")
