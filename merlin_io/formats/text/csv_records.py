"""Delimited text as records and cells, including the text that Arrow would refuse or misread."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from merlin_io.formats.text.chunks import count_line_ends
from merlin_io.formats.text_options import pass_either
from merlin_schema.arrays.block import Notice

_LINE_END = rb"(?:\r\n|\r|\n|\Z)"


class Record(NamedTuple):
    """One record. Its `cells` have no quotes or padding, and are None if its quotes are broken."""

    start: int
    end: int
    line: int
    text: bytes
    cells: list[bytes] | None
    is_blank: bool  # It has nothing but separators and spaces.


class CsvTokenizer:
    """Splits text at one separator. Without a `quote`, no cell is quoted."""

    def __init__(self, sep: str, quote: str | None = None) -> None:
        self.sep = sep.encode()
        self.quote = q = b'"' if quote is None else quote.encode() or b"\xff"  # Not in UTF-8.
        self.padding = b" \t".replace(self.sep, b"") or b" "
        self.marks = "".join(f"\\x{code:02x}" for code in self.sep)  # For a class in a pattern.
        gap, pad = re.escape(self.sep), b"[%s]*+" % self.padding
        bare = rb"[^%s\r\n]*+" % gap
        if len(self.sep) > 1:
            bare, pad = (rb"(?:(?!%s)%s)*+" % (gap, part[:-2]) for part in (bare, pad))
        bare = b"(?!%s%s)%s" % (pad, q, bare)
        doubled = rb'"(?:[^"]++|"")*+'.replace(b'"', q)
        backslashed = rb'"(?:[^"\\\r\n]++|\\[^\r\n])*+'.replace(b'"', q)  # Spark writes these.

        def grammar(quoted: bytes) -> tuple[bytes, bytes]:
            cell = rb"(?:%s%s%s%s|%s)" % (pad, quoted, q, pad, bare)
            return rb"%s(?:%s%s)*+" % (cell, gap, cell), cell

        def compiled(record: bytes, cell: bytes) -> tuple[re.Pattern[bytes], re.Pattern[bytes]]:
            return re.compile(b"(%s)%s" % (record, _LINE_END)), re.compile(b"(%s)%s" % (cell, gap))

        record, cell = grammar(doubled)
        self._standard = compiled(record, cell)
        self._backslashed = compiled(*grammar(backslashed))
        self._escapes = b"%s(%s)" % (q, q), rb"\\([%s\\])" % q
        self._whole_cell = re.compile(b"(?:^|(?<=%s))%s%s(?=%s|$)" % (gap, doubled, q, gap))
        self._line = re.compile(rb"([^\r\n]*+)" + _LINE_END)
        self._valid_records = re.compile(rb"(?:%s(?:\r\n|\r|\n))*+" % record)
        self._open_record = re.compile(rb"(?:%s%s)*+%s%s\Z" % (cell, gap, pad, doubled))

    def records(self, data: bytes, line: int = 1) -> Iterator[Record]:
        """Yield every record. One with broken quotes takes only its first line with it."""
        start, quote = 0, self.quote
        while start < len(data) and (match := self._line.match(data, start)):
            cells: list[bytes] | None
            lines = 1
            if quote not in match[1]:
                cells = self._bare_cells(match[1])
            elif standard := self._standard[0].match(data, start):
                match, cells = (
                    standard,
                    self._cells(standard[1], self._standard[1], self._escapes[0]),
                )
                if b"\n" in match[1] or b"\r" in match[1]:
                    lines += count_line_ends(match[1])
            elif self._backslashed[0].match(match[1]):
                cells = self._cells(match[1], self._backslashed[1], self._escapes[1])
            elif (self.sep == b"\t" or len(self.sep) > 1) and match[1].count(quote) % 2 == 0:
                cells = self._bare_cells(match[1])  # Many writers of such files never quote.
            else:
                cells = None
            is_blank = quote not in match[1] and not any(cells or ())
            yield Record(start, match.end(), line, match[1], cells, is_blank)
            start, line = match.end(), line + lines

    def measure(self, data: bytes) -> tuple[int, bool]:
        """Return how many bytes of these lines are whole records, and whether they are regular."""
        if self.quote not in data:
            return len(data), True
        codes = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(codes == ord(self.quote))
        is_edge = np.zeros(256, bool)
        is_edge[list(b"\r\n" + self.quote + (self.sep if len(self.sep) == 1 else b""))] = True
        # The data ends with a line end, which also serves as what stands before its first byte.
        if is_edge[codes[quotes[::2] - 1]].all() and is_edge[codes[quotes[1::2] + 1]].all():
            if len(quotes) % 2 == 0:
                return len(data), True
            ends = np.flatnonzero((codes == ord("\n")) | (codes == ord("\r")))
            outside = ends[np.searchsorted(quotes, ends) % 2 == 0]
            return int(outside[-1]) + 1 if len(outside) else 0, True
        start = _end(self._valid_records, data, 0)
        while start < len(data) and not self._open_record.match(data, start):
            start = _end(self._valid_records, data, _end(self._line, data, start))
        return start, False

    def wrong_widths(self, data: bytes, width: int) -> list[tuple[int, int]]:
        """Return the spans of the records with another number of cells. Quotes must be regular."""
        codes = np.frombuffer(data, np.uint8)
        is_mark = (codes == ord(self.sep)) | (codes == ord("\n")) | (codes == ord("\r"))
        if self.quote in data:
            is_mark &= ~np.logical_xor.accumulate(codes == ord(self.quote))
        marks = np.flatnonzero(is_mark)
        last = np.flatnonzero(codes[marks] != ord(self.sep))
        ends = marks[last]
        starts = np.append(0, ends + 1)[:-1]
        odd = (np.diff(last, prepend=-1) != width) & (ends > starts)
        return list(zip(starts[odd].tolist(), ends[odd].tolist(), strict=True))

    def doubts(self, data: bytes, line: int, gaps: range, quotes: bool) -> Iterator[Notice]:
        """Yield the lines with a row's separators that give no row of their own."""
        lines, bare = data.splitlines(), {self.sep * count for count in gaps}
        if gaps[0] and not bare.isdisjoint(lines):
            message = "a line of nothing but separators was skipped"
            help = "remove it, or for a row of nulls write a cell as NA or in quotes"
            found = (at for at, text in enumerate(lines, line) if text in bare)
            yield from (Notice("row.skipped", message, help, at) for at in found)
        if not (quotes and self.quote in data):
            return
        odd = [at for at, text in enumerate(lines, line) if text.count(self.quote) % 2]
        like_rows = {at for at in odd if self._gaps(lines[at - line]) in gaps}
        pairs = set(filter(like_rows.issuperset, itertools.pairwise(odd)))
        for record in self.records(data, line) if pairs else ():  # A pair may be of two records.
            span = record.text.splitlines()
            if (record.line, record.line + len(span) - 1) in pairs:
                rows = sum(self._gaps(one) in gaps for one in span)
                if 2 * rows > sum(map(bool, span)):
                    message = f"a quoted cell joins {len(span):,} lines that look like rows"
                    help = pass_either("quote", "", self.quote.decode())
                    yield Notice("row.joined", message, help, record.line)

    def written_cells(self, record: Record) -> list[bytes]:
        """Return a record's cells with their quotes."""
        if self.quote in record.text:
            for whole, cell in (self._standard, self._backslashed):
                if whole.fullmatch(record.text):
                    return [
                        found.strip(self.padding) for found in cell.findall(record.text + self.sep)
                    ]
        return record.cells or []

    def _gaps(self, line: bytes) -> int:
        """Count a line's separators, but for those in a cell that is quoted within the line."""
        return (self._whole_cell.sub(b"", line) if line.count(self.quote) > 1 else line).count(
            self.sep
        )

    def _bare_cells(self, text: bytes) -> list[bytes]:
        cells = text.split(self.sep)
        if any(space in text for space in self.padding):
            return [cell.strip(self.padding) for cell in cells]
        return cells

    def _cells(self, text: bytes, cell: re.Pattern[bytes], escape: bytes) -> list[bytes]:
        cells = [found.strip(self.padding) for found in cell.findall(text + self.sep)]
        for index, found in enumerate(cells):
            if found.startswith(self.quote):
                inner = found[1:-1]
                escaped = self.quote in inner or b"\\" in inner
                cells[index] = re.sub(escape, rb"\1", inner) if escaped else inner
        return cells


def _end(pattern: re.Pattern[bytes], data: bytes, start: int) -> int:
    match = pattern.match(data, start)
    return match.end() if match else start
