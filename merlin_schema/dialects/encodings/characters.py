"""Text as editors save it: any Unicode encoding or Windows-1252, with any line ends."""

import codecs
import re

# UTF-32 comes first, because its little-endian mark starts with that of UTF-16.
_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x19]")  # Text can have ^Z and escape codes.


def wide_encoding(data: bytes) -> str | None:
    """Return the name of the encoding, if `data` is text with several bytes to each letter."""
    for marks, encoding in _MARKS:
        if data.startswith(marks):
            return encoding
    if re.match(rb"(?:[\s -~]\x00){4}", data):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(?:\x00[\s -~]){4}", data) else None


def looks_binary(data: bytes) -> bool:
    """Return whether `data` starts with bytes that text does not have."""
    return not wide_encoding(data) and bool(_CONTROL.search(data.rstrip(b"\x00\x1a"), 0, 1024))


def decoded(data: bytes, errors: str = "strict") -> str:
    """Return the text of a file, with plain line ends. `errors` is for damaged UTF-16 or 32."""
    if encoding := wide_encoding(data):
        text = data.decode(encoding, errors)
    else:
        try:
            text = data.decode()
        except UnicodeDecodeError:  # By line, since a comment may have been pasted into UTF-8.
            text = "".join(map(_line, data.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)))
    return text.lstrip("\ufeff").rstrip("\x00\x1a").replace("\r\n", "\n").replace("\r", "\n")


def _line(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")
