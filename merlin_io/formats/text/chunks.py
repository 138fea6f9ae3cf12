"""A stream of text, cut between records so that the parts can be parsed side by side."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from merlin_io.formats.reader import UnreadableFileError
from merlin_schema import limits

BLOCK_BYTES = 4 * 2**20
SAMPLE_BYTES = 2**17  # Detection reads in these steps, so the block size cannot sway it.


@dataclass(frozen=True)
class Chunk:
    """Whole records.

    Attributes:
        data: Their text, in UTF-8.
        line: The line where they start, from 1.
        regular: Whether all quotes stand where RFC 4180 puts them.
        lines: Where each line of `data` starts in the file, if the text was rearranged.
    """

    data: bytes
    line: int
    regular: bool
    lines: Sequence[int] = ()

    def line_at(self, index: int) -> int:
        """Return the line in the file of a line of `data`, counted from 0."""
        return self.lines[index] if self.lines else self.line + index


def count_line_ends(data: bytes) -> int:
    """Return how many times LF, CRLF or CR ends a line."""
    codes = np.frombuffer(data, np.uint8)
    feeds = codes == ord("\n")
    count = np.count_nonzero(feeds)
    if b"\r" in data:
        returns = codes == ord("\r")
        count += np.count_nonzero(returns) - np.count_nonzero(returns[:-1] & feeds[1:])
    return int(count)


def arrow_input(data: bytes) -> pa.BufferReader:
    """Return a copy that Arrow owns, as its threads may let go of it while Python shuts down."""
    buffer = pa.allocate_buffer(len(data))
    np.frombuffer(buffer, np.uint8)[:] = np.frombuffer(data, np.uint8)
    return pa.BufferReader(buffer)


def record_text(record: bytes) -> str:
    """Return all of a record as text, since a quarantine keeps it."""
    return record.decode(errors="backslashreplace")


def _whole_lines(data: bytes) -> tuple[int, bool]:
    """Measure text in which every line is a record."""
    return len(data), True


def cut_into_chunks(
    pieces: Iterable[bytes],
    size: int,
    measure: Callable[[bytes], tuple[int, bool]] = _whole_lines,
    offset: int = 0,
    line: int = 1,
) -> Iterator[Chunk]:
    """Yield chunks of about `size` bytes, from `offset` on, without the file's last empty lines.

    `measure` takes whole lines. It returns how many bytes of them are whole records, and
    whether those are regular.
    """
    source = iter(pieces)
    text, start, wanted = b"", offset, size
    while True:
        if len(text) - start <= wanted:
            text, start = _extended(text, start, source, wanted), 0
        if len(text) - start <= wanted:
            if data := text[start:].rstrip(b"\r\n\x1a"):  # DOS ends a file with Ctrl-Z.
                length, regular = measure(data + b"\n")
                yield Chunk(data + b"\n", line, regular and length > len(data))
            return
        lines = text[start : _last_line_start(text, start, start + wanted)]
        length, regular = measure(lines)
        if length:
            chunk = Chunk(lines[:length], line, regular)
            yield chunk
            start, line, wanted = start + length, line + count_line_ends(chunk.data), size
        elif wanted > limits.MAX_TEXT_ROW_BYTES:
            raise _too_long(line, in_quotes=bool(lines))
        else:
            wanted = min(wanted * 4, limits.MAX_TEXT_ROW_BYTES + len(b"\r\n."))


def _extended(text: bytes, start: int, source: Iterator[bytes], wanted: int) -> bytes:
    """Return the text from `start` on, with more than `wanted` bytes unless the source ends."""
    parts, held = [text[start:]], len(text) - start
    for piece in source:
        parts.append(piece[max(-held, 0) :])
        held += len(piece)
        if held > wanted:
            break
    return b"".join(parts)


def _last_line_start(text: bytes, start: int, end: int) -> int:
    """Find the last line that is not empty: the empty ones before it do not end the file."""
    if text[end - 1] in b"\r\n\x1a":
        end = start + len(text[start:end].rstrip(b"\r\n\x1a"))
    feed = max(text.rfind(b"\n", start, end) + 1, start)
    return max(text.rfind(b"\r", feed, end) + 1, feed)


def _too_long(line: int, in_quotes: bool) -> UnreadableFileError:
    limit = f"{limits.MAX_TEXT_ROW_BYTES / 2**20:g} MiB"
    return UnreadableFileError(
        f"the row at line {line} is longer than the limit of {limit} for a text row",
        "close the quote that opens there" if in_quotes else "write one record on each line",
    )
