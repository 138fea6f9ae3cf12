"""One JSON array of records, rewritten as JSON Lines a chunk at a time."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from merlin_io.formats.reader import UnreadableFileError
from merlin_io.formats.text.chunks import Chunk, count_line_ends
from merlin_schema import limits

# A tab is as harmless as a line break between values, and as wrong inside a string.
_ON_ONE_LINE = bytes.maketrans(b"\r\n", b"\t\t")
_IS_MARK = bytes(code in b'"[]{},' for code in range(256))


def array_chunks(pieces: Iterable[bytes], size: int, line: int = 1) -> Iterator[Chunk]:
    """Yield the records of an array, one on each line. `pieces` is the text after its `[`."""
    source = (piece[at : at + size] for piece in pieces for at in range(0, len(piece), size))
    text, closed = b"", False
    while not closed:
        parts, held = [text], len(text)
        wanted = min(max(size, 2 * held), limits.MAX_TEXT_ROW_BYTES + 1)
        while held < wanted and (piece := next(source, b"")):
            parts.append(piece)
            held += len(piece)
        text = b"".join(parts)
        ends, closed = _record_ends(text)
        if not ends and (len(parts) == 1 or held > limits.MAX_TEXT_ROW_BYTES):
            raise _unfinished(text, line)
        records, lines, start = [], [], 0
        for end in ends:
            written, start = text[start:end], end + 1
            if record := written.strip():
                records.append(record.translate(_ON_ONE_LINE) + b"\n")
                lines.append(line + _line_ends(written[: written.index(record[:1])]))
            line += _line_ends(written)
        text = text[start:]
        if records:
            yield Chunk(b"".join(records), lines[0], regular=True, lines=lines)
    if text.strip() or any(map(bytes.strip, source)):
        raise UnreadableFileError(
            f"text follows the JSON array that ends at line {line}",
            "write one array, or one record on each line",
        )


def _record_ends(text: bytes) -> tuple[list[int], bool]:
    """Return where the commas between records and the last `]` are, and whether that is there."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    places = np.flatnonzero(np.frombuffer(text.translate(_IS_MARK), bool))
    marks = np.frombuffer(text, np.uint8)[places]
    outside = ~np.logical_xor.accumulate(marks == ord('"'))
    places, marks = places[outside], marks[outside]
    depth = np.cumsum(_among(marks, b"[{") - _among(marks, b"]}"), dtype=np.int32)
    commas, last = places[(depth == 0) & (marks == ord(","))], places[depth < 0][:1]
    if len(last):
        return [*commas[commas < last[0]].tolist(), int(last[0])], True
    return commas.tolist(), False


def _among(marks: np.ndarray[Any, Any], pair: bytes) -> np.ndarray[Any, Any]:
    return np.asarray((marks == pair[0]) | (marks == pair[1]), np.int8)


def _line_ends(text: bytes) -> int:
    return text.count(b"\n") + text.count(b"\r") - text.count(b"\r\n")


def _unfinished(text: bytes, line: int) -> UnreadableFileError:
    line += count_line_ends(text[: len(text) - len(text.lstrip())])
    if len(text) > limits.MAX_TEXT_ROW_BYTES:
        limit = f"{limits.MAX_TEXT_ROW_BYTES / 2**20:g} MiB"
        problem = f"the record at line {line} is longer than the limit of {limit} for a text row"
    else:
        problem = f"the JSON array is cut short, or the record at line {line} is not closed"
    return UnreadableFileError(problem, "close its quotes and brackets, or write the file again")
