"""A chunk of CSV as columns: by Arrow's reader where that can be trusted, else record by record."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from merlin_io.formats.text.chunks import Chunk, arrow_input, count_line_ends, record_text
from merlin_io.formats.text.csv_layout import CsvLayout
from merlin_io.formats.text.csv_records import CsvTokenizer, Record
from merlin_io.formats.text.scalars import FALSE, NULLS, TRUE
from merlin_io.formats.text.strings import (
    has_empty,
    has_padding,
    is_in,
    keep_where,
    raw_bytes,
    search,
    string_array,
)
from merlin_schema.arrays.block import MalformedRow, Notice
from merlin_schema.text import counted

_PART_BYTES = 2**14


class CsvChunk:
    """The rows in one chunk. Columns go by their position."""

    def __init__(self, chunk: Chunk, layout: CsvLayout, tokenizer: CsvTokenizer) -> None:
        self._chunk, self._layout, self._tokenizer = chunk, layout, tokenizer
        self._width = len(layout.names)
        self._arrow_rows: int | None = None

    def typed(self, types: Mapping[int, pa.DataType]) -> dict[int, pa.Array] | None:
        """Return columns as Arrow reads them, or None if it fails or cannot be trusted."""
        data = self._chunk.data
        # Arrow would drop a byte order mark here, and can lose its way at a zero byte.
        if not self._chunk.regular or data.startswith(b"\xef\xbb\xbf") or b"\0" in data:
            return None
        if any(map(pa.types.is_integer, types.values())) and _may_have_hex(data):
            return None
        spare = range(self._width, self._width + self._layout.spare)
        try:
            columns = self._read({**types, **dict.fromkeys(spare, pa.string())})
        except pa.ArrowInvalid:
            return None
        if any(raw_bytes(columns.pop(index)) for index in spare):
            return None
        padding = self._tokenizer.padding.decode()
        for index, cells in columns.items():
            if cells.type == pa.string() and has_padding(cells):
                if self._has_quoted_padding:
                    return None  # Arrow does not say which cells were quoted, and so keep theirs.
                columns[index] = pc.ascii_trim(cells, padding)
        if self._width + len(spare) > 1 and all(map(_has_gaps, columns.values())):
            blank = f"[{padding}{self._tokenizer.marks}]+"
            if search(data, rf"(^|[\r\n]){blank}[\r\n]"):
                return None
        self._arrow_rows = len(next(iter(columns.values())))
        return columns

    def texts(self, positions: Sequence[int]) -> tuple[dict[int, pa.Array], list[MalformedRow]]:
        """Return columns as text, and the records that are not rows."""
        if (columns := self.typed(dict.fromkeys(positions, pa.string()))) is not None:
            return columns, []
        if self._without_ragged:
            rest, removed = self._without_ragged
            columns, others = rest.texts(positions)
            return columns, sorted([*removed, *others], key=lambda row: row.line or 0)
        if self._is_split:
            parts = [part.texts(positions) for part in self._parts]
            columns = {at: pa.concat_arrays([cells[at] for cells, _ in parts]) for at in positions}
            return columns, [row for _, malformed in parts for row in malformed]
        rows, malformed = [], []
        for record in self._records():
            if problem := self._problem(record):
                malformed.append(MalformedRow(record.line, record_text(record.text), problem))
            else:
                rows.append(record.cells or [])
        return {at: string_array([row[at] for row in rows]) for at in positions}, malformed

    def matches(self, patterns: Mapping[int, str]) -> bool:
        """Return whether every record is a row whose cells match these, from one pass of RE2."""
        data, sep, quote = self._chunk.data, self._layout.sep, self._tokenizer.quote
        if not self._chunk.regular or set(sep) & set("-+.: "):  # A pattern could swallow these.
            return False
        gap, q = re.escape(sep), re.escape(quote.decode()) if quote in data else ""
        cells = [patterns.get(at, f"[^{gap}{q}\r\n]*") for at in range(self._width)]
        if q:
            quoted = (patterns.get(at, f"([^{q}]|{q}{q})*") for at in range(self._width))
            cells = [f"{bare}|{q}({inner}){q}" for bare, inner in zip(cells, quoted, strict=True)]
        row = gap.join(f"({cell})" for cell in cells) + f"({gap})?" * self._layout.spare
        try:
            return search(data, f"^(({row})?[\r\n])*$")
        except pa.ArrowInvalid:  # The pattern is too large.
            return False

    def empty_strings(self, positions: Sequence[int]) -> dict[int, pa.Array]:
        """Return columns that are null but for each `""`, or nothing if there is no such cell."""
        data, edge = self._chunk.data, rf"[\r\n \t{self._tokenizer.marks}]"
        quote = self._tokenizer.quote
        if positions and quote in data and search(data, f"(^|{edge}){quote.decode() * 2}{edge}"):
            return self._empty_strings(positions)
        return {}

    def _empty_strings(self, positions: Sequence[int]) -> dict[int, pa.Array]:
        if self._arrow_rows is not None:
            columns = self._read(dict.fromkeys(positions, pa.string()), bare_is_null=True)
            return {at: keep_where(cells, is_in(cells, [""])) for at, cells in columns.items()}
        if self._without_ragged:
            return self._without_ragged[0]._empty_strings(positions)
        if self._is_split:
            parts = [part._empty_strings(positions) for part in self._parts]
            return {at: pa.concat_arrays([cells[at] for cells in parts]) for at in positions}
        valid = (record for record in self._records() if not self._problem(record))
        rows = list(map(self._tokenizer.written_cells, valid))
        blanks = string_array([b""] * len(rows))
        written = {at: string_array([row[at] for row in rows]) for at in positions}
        empty = self._tokenizer.quote.decode() * 2
        return {at: keep_where(blanks, is_in(cells, [empty])) for at, cells in written.items()}

    def notices(self, rows: int, quotes: bool) -> list[Notice]:
        """Return what may have cost rows. With `quotes`, that includes a pair of stray quotes."""
        data, gaps = self._chunk.data, range(self._width - 1, self._width + self._layout.spare)
        is_plain = self._arrow_rows is not None and self._tokenizer.quote not in data
        if is_plain or rows == count_line_ends(data):
            return []
        return list(self._tokenizer.doubts(data, self._chunk.line, gaps, quotes))

    def line_of(self, row: int) -> int:
        """Return the line where a row starts."""
        if self._arrow_rows == count_line_ends(self._chunk.data):
            return self._chunk.line + row
        for part in self._parts[:-1]:
            if row < part._count:
                return part._lines[row]
            row -= part._count
        return self._parts[-1]._lines[row]

    @cached_property
    def _without_ragged(self) -> tuple["CsvChunk", list[MalformedRow]] | None:
        """The chunk with empty lines for records of the wrong width, so that Arrow can read it."""
        if (
            not self._chunk.regular
            or self._width == 1
            or self._layout.spare
            or len(self._tokenizer.sep) > 1
        ):
            return None
        data, line = self._chunk.data, self._chunk.line
        kept, removed, position = [], [], 0
        for start, end in self._tokenizer.wrong_widths(data, self._width):
            record = next(self._tokenizer.records(data[start:end]))
            kept.append(data[position:start])
            line += count_line_ends(kept[-1])
            if not record.is_blank and (problem := self._problem(record)):
                removed.append(MalformedRow(line, record_text(record.text), problem))
            breaks = 1 + count_line_ends(record.text)
            kept.append(b"\r\n" * breaks)
            line, position = line + breaks, end + 1 + data.startswith(b"\r\n", end)
        if not kept:
            return None
        chunk = Chunk(b"".join([*kept, data[position:]]), self._chunk.line, regular=True)
        return CsvChunk(chunk, self._layout, self._tokenizer), removed

    @property
    def _is_split(self) -> bool:
        return len(self._chunk.data) > 4 * _PART_BYTES and len(self._parts) > 1

    @cached_property
    def _parts(self) -> list["CsvChunk"]:
        """Smaller chunks, so that an irregular record slows down only its neighbours."""
        data, line = self._chunk.data, self._chunk.line
        size = max(_PART_BYTES, 256 * self._width)
        parts, start, end = [], 0, 0
        while start < len(data):
            end = data.find(b"\n", end + max(size, end - start)) + 1 or len(data)
            length, regular = self._tokenizer.measure(data[start:end])
            if end == len(data):
                length, regular = end - start, regular and length == end - start
            if length:
                chunk = Chunk(data[start : start + length], line, regular)
                parts.append(CsvChunk(chunk, self._layout, self._tokenizer))
                line += count_line_ends(chunk.data)
                start = end = start + length
        return parts

    @cached_property
    def _count(self) -> int:
        return len(self.texts([0])[0][0])

    @cached_property
    def _lines(self) -> list[int]:
        return [record.line for record in self._records() if not self._problem(record)]

    def _read(
        self, types: Mapping[int, pa.DataType], bare_is_null: bool = False
    ) -> dict[int, pa.Array]:
        data, names = self._chunk.data, list(map(str, range(self._width + self._layout.spare)))
        sep, quote = self._tokenizer.sep, self._tokenizer.quote
        if len(sep) > 1:  # Arrow splits at one byte.
            if b"\x1f" in data or quote in data:
                raise pa.ArrowInvalid("a cell may hold the separator")
            data, sep = data.replace(sep, b"\x1f"), b"\x1f"
        table = csv.read_csv(
            arrow_input(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=sep.decode(),
                quote_char=quote in data and quote.decode(),
                newlines_in_values=quote in data,
                ignore_empty_lines=self._width > 1,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types={names[index]: arrow for index, arrow in types.items()},
                include_columns=[names[index] for index in types],
                null_values=NULLS,
                strings_can_be_null=bare_is_null,
                quoted_strings_can_be_null=not bare_is_null,
                true_values=[*TRUE, "True", "TRUE"],
                false_values=[*FALSE, "False", "FALSE"],
            ),
        )
        return {
            index: column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
            for index, column in zip(types, table.columns, strict=True)
        }

    @cached_property
    def _has_quoted_padding(self) -> bool:
        data, padding = self._chunk.data, f"[{self._tokenizer.padding.decode()}]"
        edge = rf"[\r\n{self._tokenizer.marks}]"
        q = self._tokenizer.quote
        return q in data and search(
            data, f"(^|{edge}){q.decode()}{padding}|{padding}{q.decode()}{edge}"
        )

    def _records(self) -> Iterator[Record]:
        """Yield the records, without blank ones unless they are the nulls of a single column."""
        for record in self._tokenizer.records(self._chunk.data, self._chunk.line):
            if self._width == 1 or not record.is_blank:
                yield record

    def _problem(self, record: Record) -> str | None:
        cells = record.cells
        if cells is None:
            return "a quote is not closed, or text follows a closing quote"
        extra = len(cells) - self._width
        if not extra or (0 < extra <= self._layout.spare and not any(cells[self._width :])):
            return None
        return f"it has {counted(len(cells), 'cell')}, not {self._width:,}"


def _may_have_hex(data: bytes) -> bool:
    """Arrow takes hexadecimal integers, and reads 0xFFFFFFFFFFFFFFFF as -1."""
    if b"x" not in data and b"X" not in data:
        return False
    codes = np.frombuffer(data, np.uint8)
    return bool((((codes[1:] | 0x20) == ord("x")) & (codes[:-1] == ord("0"))).any())


def _has_gaps(cells: pa.Array) -> bool:
    return has_empty(cells) if cells.type == pa.string() else bool(cells.null_count)
