"""Where a delimited file's table starts, what separates its cells and what its columns are."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from merlin_io.formats.reader import EmptyFileError, UnreadableFileError
from merlin_io.formats.text.chunks import SAMPLE_BYTES, Chunk, count_line_ends, cut_into_chunks
from merlin_io.formats.text.csv_records import CsvTokenizer
from merlin_io.formats.text_options import TextOptions, option_text, pass_either
from merlin_schema import Schema, dtypes, limits
from merlin_schema.arrays.block import Notice
from merlin_schema.text import counted

# Hive uses the first. In a tie, a comma is the likeliest to be part of a cell.
_SEPARATORS = ("\x01", "\t", ";", "|", ",")
_LONG_SEPARATOR = re.compile(rb"(?<!:):::(?!:)|::|([~^*#@]+)\|\1|\|[~^*#@]+\|")  # As in MovieLens.
_FEWEST_LINES, _MOST_ROWS = 20, 120
_QUOTING_ROWS = 1000
_COMMENT = (b"#", b"//", b"```")
_BARE_NUMBER = re.compile(rb"[-+]?([\d.,]+(e[-+]?\d+)?|inf|infinity|nan)|true|false", re.IGNORECASE)
_CODE = re.compile(r"^\S+(?:@|://)\S+|([a-f]*\d[\da-f]*)")  # An address, or a number in an id.
_VALUE = re.compile(
    r"[-+]?[.,]?\d[\d.,:/ TZ+-]*(e[-+]?\d+)?|true|false|\[[\d\s,.+-]*\]", re.IGNORECASE
)


@dataclass(frozen=True)
class CsvLayout:
    """How to find a file's cells.

    Attributes:
        sep: What separates them.
        names: The columns' names. None stands for row numbers that are not part of the table.
        spare: How many empty cells may follow the last column.
        offset: Where the rows start, in bytes of UTF-8.
        line: The line where they start.
        has_empty_strings: Whether `""` in a column of text is an empty string, and not null.
        notices: The guesses that the user should hear of.
        respelled: The names in the header that are read as others.
    """

    sep: str
    names: tuple[str | None, ...]
    spare: int
    offset: int
    line: int
    has_empty_strings: bool
    notices: tuple[Notice, ...]
    respelled: dict[str, str]


class _Row(NamedTuple):
    cells: list[str]
    line: int
    end: int
    is_comment: bool
    is_broken: bool

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def has_values(self) -> bool:
        return any(map(_VALUE.fullmatch, self.cells))


def detect_layout(
    pieces: Iterable[bytes], schema: Schema | None, options: TextOptions
) -> CsvLayout:
    """Return the layout of a file, from its first lines."""
    head, offset = _head(pieces, options.skip_lines or 0)
    start, stated = 0, options.sep
    if hint := re.match(rb'"?sep=([\t -/:-@|~^])"?[,;\t]*(\r\n|\r|\n)', head.data, re.IGNORECASE):
        start, stated = hint.end(), stated or hint[1].decode()
    known = [*(options.names or (schema.column_names if schema else ()))]
    seps = [stated] if stated else [s for s in _SEPARATORS if s.encode() in head.data]
    if not stated and len(seps) < len(_SEPARATORS):  # Perhaps there is only one column.
        seps.append(next(s for s in reversed(_SEPARATORS) if s not in seps))
    lines = (text for text in head.data[start:].splitlines() if not text.startswith(_COMMENT))
    if not stated and (long := _LONG_SEPARATOR.search(next(filter(bytes.strip, lines), b""))):
        seps.insert(0 if b"|" in long[0] else len(seps), long[0].decode())  # It wins over its `|`.
    line = head.line + bool(hint)
    candidates = [_Candidate(sep, head.data[start:], line, known, options) for sep in seps]
    best = max(candidates, key=_Candidate.plausibility)
    if not best.rows:
        raise EmptyFileError("the file has no header and no rows", "write it again")
    if best.width > limits.MAX_COLUMNS:
        raise UnreadableFileError(f"the file has more than {limits.MAX_COLUMNS:,} columns")
    names, spare, skipped = best.columns(schema)
    first_line = head.line + count_line_ends(head.data[: start + skipped])
    if options.null_values is None:
        empty = _has_empty_strings(head.data[start + skipped :], best.tokenizer, len(names))
    else:
        empty = "" not in options.null_values
    offset += start + skipped
    notices = tuple(best.notices)
    return CsvLayout(best.sep, names, spare, offset, first_line, empty, notices, best.respelled)


def _has_empty_strings(data: bytes, tokenizer: CsvTokenizer, width: int) -> bool:
    """Return whether `""` is an empty string: not if the writer quotes all but numbers."""
    # Such a writer spells null so, as does any writer in a row of one cell.
    # To Python's writer, a NumPy array is a number too.
    return width > 1 and any(
        not cell.startswith((tokenizer.quote, b"[")) and not _BARE_NUMBER.fullmatch(cell)
        for record in itertools.islice(tokenizer.records(data), _QUOTING_ROWS)
        if not record.is_blank and len(record.cells or ()) >= width
        for cell in tokenizer.written_cells(record)[:width]
    )


def _head(pieces: Iterable[bytes], skip: int) -> tuple[Chunk, int]:
    """Return the first lines after the skipped ones, and their offset."""
    data, offset, seen = b"", 0, 0
    for chunk in cut_into_chunks(pieces, SAMPLE_BYTES):
        lines = chunk.data.splitlines(keepends=True) if seen < skip else []
        dropped = sum(map(len, lines[: skip - seen]))
        data, offset = data + chunk.data[dropped:], offset + dropped
        seen += count_line_ends(chunk.data)
        if seen >= skip + _FEWEST_LINES or len(data) > 32 * SAMPLE_BYTES:
            break
    if not data.strip():
        raise (UnreadableFileError if offset else EmptyFileError)(
            f"the file is empty after the {counted(skip, 'line')} skipped"
            if skip
            else "the file is empty",
            "a table without rows still needs its header",
        )
    return Chunk(data, skip + 1, regular=False), offset


class _Candidate:
    """The first rows, as one separator splits them."""

    def __init__(
        self, sep: str, data: bytes, line: int, known: list[str], options: TextOptions
    ) -> None:
        self.sep, self._known, self._options = sep, known, options
        self._folded = set(map(_folded, known))
        self._data, self.notices, self.respelled = data, list[Notice](), dict[str, str]()
        self.tokenizer = tokenizer = CsvTokenizer(sep, options.quote)
        records = (record for record in tokenizer.records(data, line) if not record.is_blank)
        most = limits.MAX_COLUMNS + 1  # Enough to refuse the file, which then takes no longer.
        self.rows = [
            _Row(
                [
                    cell.decode()
                    for cell in (record.cells or record.text.split(tokenizer.sep))[:most]
                ],
                record.line,
                record.end,
                is_comment=record.text.startswith(_COMMENT),
                is_broken=record.cells is None,
            )
            for record in itertools.islice(records, _MOST_ROWS)
        ]
        widths = [len(row.cells) for row in self.rows if not row.is_comment]
        self.width = _usual_width(widths or [len(row.cells) for row in self.rows] or [1])
        self._top = self._find_top() if self.rows else 0

    def plausibility(self) -> tuple[float, ...]:
        """Return a key that ranks this separator against the others."""
        if not self.rows:
            return (-1,)
        top, rows = self.rows[self._top], self.rows[self._top :]
        width = len(top.cells)
        even = sum(len(row.cells) == width and not row.is_broken for row in rows)
        values = sum(bool(_VALUE.fullmatch(cell)) for row in rows[:5] for cell in row.cells[:50])
        fits = self.width == len(self._known)
        valid = not top.is_broken
        splits = int(width > 1)
        if self.sep in ("::", ":::") and not (fits and splits):  # As in IPv6 and names in code.
            is_table = width > 2 or self.sep == ":::" or _heads_values(top, rows[1:])
            splits = (
                splits if is_table and even >= 0.9 * len(rows) and len(self._known) != 1 else -1
            )
        return self._matches(top), valid, splits, even / len(rows), fits, -self._top, values > 0

    def columns(self, schema: Schema | None) -> tuple[tuple[str | None, ...], int, int]:
        """Return the names, the number of spare cells, and the bytes before the first row."""
        top, given = self.rows[self._top], self._options.names
        has_header = self._options.header
        if has_header is None:
            has_header = self._is_header(schema)
        if has_header and top.is_broken:
            raise UnreadableFileError(f"the header at line {top.line} has an unmatched quote")
        if has_header:
            self._refuse_rows_above_header()
        body = [row.cells for row in self.rows[self._top + has_header :]]
        usual = _usual_width([len(cells) for cells in body]) if body else len(top.cells)
        used = max((_used(cells) for cells in body if len(cells) == usual), default=0)
        names: Sequence[str | None]
        if has_header and not given:
            written = top.cells[: max(_used(top.cells), min(used, len(top.cells)), 1)]
            names = _header_names(written, body, schema, self.notices)
            self.respelled = {a: b for a, b in zip(written, names, strict=True) if b and a != b}
        else:
            names = self._known or [f"column_{index}" for index in range(usual)]
            if not used <= len(names) <= usual:
                raise UnreadableFileError(
                    f"the row at line {top.line} has {counted(usual, 'cell')}, but its "
                    f"columns were given {counted(len(names), 'name')}",
                    "name every column with names=[...] (--names), or if that row is the header, "
                    f"pass {option_text('header', True)}",
                )
        spare = max(len(top.cells), usual if used <= len(names) else 0, len(names)) - len(names)
        above, is_sure = self.rows[: self._top], True
        if has_header:
            is_sure = bool(self._matches(top)) or _heads_values(top, self.rows[self._top + 1 :])
            self._doubt_header(is_sure)
        else:  # Nothing shows where a title ends, so only comments that are no rows are skipped.
            above = [*itertools.takewhile(self._is_no_row, above)]
        start = (self.rows[len(above)].line, above[-1].end) if above else (1, 0)
        if row := next((row for row in above if self._may_be_table(row, is_sure)), None):
            message = f"{self._shown(row)} was skipped, but may be a header or a row"
            help = pass_either("skip_lines", row.line - 1, start[0] - 1)
            self.notices.append(Notice("row.skipped", message, help, row.line))
        return tuple(names), spare, top.end if has_header else start[1]

    def _may_be_table(self, row: _Row, is_sure: bool) -> bool:
        is_title = is_sure and row.filled < 2 and len(row.cells) < self.width
        is_prose = row.filled < 2 or " " in row.cells[0]
        return not (is_title or (is_prose and self._is_no_row(row)))

    def _shown(self, row: _Row) -> str:
        return repr(self.sep.join(row.cells)[:80])

    def _is_no_row(self, row: _Row) -> bool:
        return row.is_comment and len(row.cells) != self.width

    def _doubt_header(self, is_sure: bool) -> None:
        """Warn of a header that may be a row, and of a row that may be a header."""
        top, below = self.rows[self._top], self.rows[self._top + 1 :]
        is_guess = self._options.header is None and not self._matches(top)
        if is_guess and (
            self._options.names or (not is_sure and (_resembles(top, below) or self._recurs(top)))
        ):
            message = f"{self._shown(top)} was taken for the header, but may be a row"
            help = pass_either("header", False, True)
            self.notices.append(Notice("file.header", message, help, top.line))
        elif twin := next((row for row in below if row.cells == top.cells), None):
            message, help = "a row repeats the header", "were files joined? Give their folder"
            self.notices.append(Notice("file.header", message, help, twin.line))

    def _recurs(self, top: _Row) -> bool:
        cells = {(at, cell.encode()) for at, cell in enumerate(top.cells) if cell}
        below = self.tokenizer.records(self._data[top.end : top.end + SAMPLE_BYTES])
        return any(not cells.isdisjoint(enumerate(record.cells or ())) for record in below)

    def _refuse_rows_above_header(self) -> None:
        """Sorting a file moves its header down, and the rows above are not a title."""
        header = self.rows[self._top]
        valued = list(_value_columns(self.rows[self._top + 1 :], len(header.cells)))
        for row in self.rows[: self._top]:
            if row.is_comment or len(row.cells) != len(header.cells) or row.filled < 2:
                continue
            values = [row.cells[index] for index in valued if not _is_missing(row.cells[index])]
            if all(map(_VALUE.fullmatch, values)) if values else all(row.cells):
                raise UnreadableFileError(
                    f"line {row.line} looks like a row, but the header is at line {header.line}",
                    "move the header to the top, or pass over what is above it with "
                    + option_text("skip_lines", header.line - 1),
                )

    def _matches(self, row: _Row) -> int:
        return len(self._folded & {_folded(cell.lstrip("# ")) for cell in row.cells})

    def _find_top(self) -> int:
        """Return the index of the header, or of the first row of a table without one."""
        if self._options.skip_lines is not None:
            return 0
        rows = self.rows
        if self._known and self._options.header is not False:
            best = max(range(len(rows)), key=lambda index: self._matches(rows[index]))
            if 2 * self._matches(rows[best]) > min(len(self._known), self.width):
                return best
        top = next((index for index, row in enumerate(rows) if not self._is_title(row)), 0)
        if rows[top].has_values:
            # A header may be short of cells, or written as a comment.
            above = rows[top - 1] if top else rows[top]
            wide = len(above.cells) == self.width > 1 or not above.is_comment
            if above.filled > 1 and wide and not above.has_values:
                return top - (self._options.header is not False)
        elif len(rows) > top + 2 and (
            rows[top].is_comment or not all(rows[top].cells[1 : self.width])
        ):
            below = rows[top + 1]  # A comment or names of groups, above the names of columns.
            if below.filled == self.width and not below.has_values and rows[top + 2].has_values:
                return top + 1
        return top

    def _is_title(self, row: _Row) -> bool:
        if row.is_comment:
            return row.filled != self.width or self.width < 2 or row.has_values
        lone = self.width > 1 and row.filled == 1 and bool(row.cells[0]) and not row.has_values
        return lone or (len(row.cells) < self.width and row.filled < self._usually_filled())

    def _usually_filled(self) -> int:
        return max(_used(row.cells) for row in self.rows if len(row.cells) == self.width)

    def _is_header(self, schema: Schema | None) -> bool:
        top, below = self.rows[self._top], self.rows[self._top + 1 :]
        matches = self._matches(top)
        if 2 * matches > min(len(self._known), self.width) or _heads_values(top, below):
            return True
        if top.has_values and not _has_years(top):
            # pandas writes 0,1,2 as the header of columns that have no names.
            if self._known and (self.width < 2 or top.cells != [*map(str, range(self.width))]):
                return False
        elif self._options.names:
            return False
        elif matches or not schema or len(schema) != len(top.cells):
            return True
        else:
            typed = (
                cell
                for cell, column in zip(top.cells, schema, strict=True)
                if column.dtype not in (dtypes.string, dtypes.binary, dtypes.unknown)
            )
            if any(typed):
                return True
        raise UnreadableFileError(
            f"cannot tell whether line {top.line}, {self._shown(top)}, is a header or a row",
            pass_either("header", True, False),
        )


def _usual_width(widths: list[int]) -> int:
    """Return the commonest width, not counting the titles above a table of several columns."""
    table = list(itertools.dropwhile(lambda width: width == 1, widths))
    if len(table) < 2 < len(widths):
        return 1
    return Counter(table or widths).most_common(1)[0][0]


def _used(cells: list[str]) -> int:
    """Return the number of cells up to the last one that is not empty."""
    return next((index + 1 for index in reversed(range(len(cells))) if cells[index]), 0)


def _heads_values(top: _Row, below: list[_Row]) -> bool:
    """Return whether words stand above numbers or dates, more often than values do."""
    cells = (top.cells[index] for index in _value_columns(below, len(top.cells)))
    return sum(-1 if _VALUE.fullmatch(cell) else 1 for cell in cells if not _is_missing(cell)) > 0


def _resembles(top: _Row, below: list[_Row]) -> bool:
    """Return whether a cell recurs below, but for its digits, or is missing above values."""

    def shape(cell: str) -> str:
        return _CODE.sub(lambda code: "0" * len(code[0]) if code[1] else "@", cell[:80])

    width = min(len(top.cells), 200)
    seen = {(at, shape(cell)) for row in below for at, cell in enumerate(row.cells[:width]) if cell}
    gaps = any(at and _is_missing(top.cells[at]) for at in _value_columns(below, width))
    return gaps or not seen.isdisjoint(enumerate(map(shape, top.cells[:width])))


def _value_columns(rows: list[_Row], width: int) -> Iterator[int]:
    """Yield the positions, among the first, that hold nothing but numbers, dates and the like."""
    full = [row.cells for row in rows[:_FEWEST_LINES] if len(row.cells) >= width]
    for index in range(min(width, 200)):
        column = [cells[index] for cells in full if not _is_missing(cells[index])]
        if column and all(map(_VALUE.fullmatch, column)):
            yield index


def _is_missing(cell: str) -> bool:
    return cell.lower() in ("", "-", "?", "na", "n/a", "nan", "null", "none", "\\n")


def _has_years(row: _Row) -> bool:
    """Return whether a row's values are a run of years, as in a table with a column a year."""
    values = [cell for cell in row.cells if _VALUE.fullmatch(cell)]
    if len(values) < 2 or not re.fullmatch(r"(19|20)\d\d", values[0]):
        return False
    return values == [str(int(values[0]) + step) for step in range(len(values))]


def _header_names(
    written: list[str],
    body: list[list[str]],
    schema: Schema | None,
    notices: list[Notice],
) -> list[str | None]:
    declared = schema.column_names if schema else []
    exact = set(declared)
    commented = re.match(r"# +\w", written[0]) or written[0].lstrip("#") in exact
    if commented and written[0] not in exact:
        written = [written[0].lstrip("# "), *written[1:]]  # NumPy writes it as a comment.
    alike = Counter(map(_folded, exact)) + Counter(map(_folded, written))
    respelled = {_folded(name): name for name in exact.difference(written)}
    same = {_normal(name): name for name in exact.difference(written)}
    names: list[str | None] = []
    for index, found in enumerate(written):
        name = found if found in exact else same.get(_normal(found), found)
        if name not in exact and (key := _folded(name)) and alike[key] == 2 and key in respelled:
            name, help = respelled[key], "spell it alike in the file and in the schema"
            message = f"the header's {found!r} was read as `{name}`"
            notices.append(Notice("column.spelling", message, help, column=name))
        names.append(name if name or name in exact else f"Unnamed: {index}")
    numbered = not written[0] and len(names) > 1 and all(cells[0].isdigit() for cells in body)
    if numbered and schema and names[0] not in exact:
        names[0] = None
    return names


def _normal(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()


def _folded(name: str) -> str:
    """Return what `User ID`, `userId` and `user_id` have in common."""
    return re.sub(r"[\s_.\u200b\ufeff-]", "", _normal(name).casefold())
