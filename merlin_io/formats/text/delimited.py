"""The reader of CSV, TSV and their kin."""

import copy
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from threading import Event

import pyarrow as pa
import pyarrow.compute as pc

from merlin_io.discovery.data_file import DataFile
from merlin_io.execute.executor import map_on_threads
from merlin_io.formats.reader import Reader, ReadOptions, Split
from merlin_io.formats.text.cells import parse_as
from merlin_io.formats.text.chunks import BLOCK_BYTES, SAMPLE_BYTES, Chunk, cut_into_chunks
from merlin_io.formats.text.column_types import text_type
from merlin_io.formats.text.conventions import AmbiguousCellError, Conventions, Style
from merlin_io.formats.text.csv_chunks import CsvChunk
from merlin_io.formats.text.csv_layout import CsvLayout, detect_layout
from merlin_io.formats.text.csv_records import CsvTokenizer
from merlin_io.formats.text.dates import arrow_reads
from merlin_io.formats.text.decoding import utf8_pieces
from merlin_io.formats.text.inference import (
    SCALARS,
    Guesses,
    complete_nested_type,
    fits,
    infer_types,
    plain_pattern,
)
from merlin_io.formats.text.numbers import is_infinite
from merlin_io.formats.text.scalars import is_text
from merlin_io.formats.text.splits import TextFile, TextReader
from merlin_io.formats.text.strings import any_true, table_of
from merlin_io.formats.text_options import TextOptions
from merlin_schema import ColumnSchema, Schema
from merlin_schema.arrays.block import Block, MalformedRow, Notice
from merlin_schema.checking.matching import Widths


class DelimitedReader(TextReader):
    """Reads delimited text as a schema's types.

    Args:
        file: The file, which may be compressed.
        schema: Gives columns their types, and their names if the file has no header.
        options: What need not be detected.
        infer_whole_file: Infer undeclared columns from every row, at the cost of reading the
            file twice. Otherwise the first rows decide, and cells that differ are unparsed.
        block_bytes: About how much text goes into a block.
    """

    widths = Widths.NONE

    def __init__(
        self,
        file: DataFile,
        schema: Schema | None = None,
        options: TextOptions | None = None,
        *,
        infer_whole_file: bool = False,
        block_bytes: int = BLOCK_BYTES,
    ) -> None:
        self._file, self._schema, self._options = file, schema, options or TextOptions()
        self._infer_whole_file, self._block_bytes = infer_whole_file, block_bytes

    @classmethod
    def for_file(cls, file: DataFile, options: ReadOptions) -> Reader:
        """Return the reader of a file."""
        return cls(file, options.schema, options.text, infer_whole_file=options.whole)

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        """The file's columns, as `blocks` types them."""
        names = [name for name in self._layout.names if name is not None]
        return pa.schema([(name, self._types[name]) for name in names])

    @property
    def notices(self) -> Sequence[Notice]:
        """What was guessed about the header, and the lines that were skipped above it."""
        return self._layout.notices

    @property
    def respelled(self) -> Mapping[str, str]:
        """The names in the header that are read as others."""
        return self._layout.respelled

    @property
    def decimal_mark(self) -> str | None:
        """The mark of the first column of floats that shows one."""
        floats = (name for name, arrow in self._types.items() if pa.types.is_floating(arrow))
        marks = (self._conventions.decimal_mark(n, search=n not in self._declared) for n in floats)
        return next(filter(None, marks), None)

    def blocks_of(self, columns: Sequence[str], split: Split) -> Iterator[Block]:
        """Yield the rows of one split."""
        styles = {name: self._style(name) for name in columns}
        direct = {self._positions[name]: self._direct_type(styles[name]) for name in columns}
        slow_path = Event()  # Once Arrow has failed on a type, later blocks spare the attempt.
        read = partial(self._block, styles=styles, direct=direct, slow_path=slow_path)
        return map_on_threads(read, self._rows(self._text.chunks_of(split)))

    def beside_points(self) -> Reader:
        """Return a reader that takes `3,10` for text, unless something vouches for the comma."""
        if self.decimal_mark != "," or not self._conventions.doubts_commas:
            return self
        options, size = replace(self._options, decimal="."), self._block_bytes
        return DelimitedReader(
            self._file, self._schema, options, infer_whole_file=True, block_bytes=size
        )

    def blank_among(self, columns: Collection[str]) -> Collection[str]:
        """Return the columns of inferred strings that bool holds too, so that have no value."""
        texts = {n for n in columns if self._types.get(n) == pa.string()} - self._declared.keys()
        tried = infer_types(self._misfits, dict.fromkeys(texts, pa.bool_()), self._conventions)
        return {name for name, arrow in tried.items() if arrow == pa.bool_()}

    def widened(self, found: Mapping[str, Sequence[pa.DataType]]) -> Reader:
        """Return a reader that infers the widest of these types if its cells fit, else string."""
        own = {n: t for n, t in self._types.items() if n not in self._declared and t != pa.null()}
        scalars = (n for n in own if n in found and set(found[n]) <= set(SCALARS))
        widest = {name: max(found[name], key=SCALARS.index) for name in scalars}
        proposed = {name: arrow for name, arrow in widest.items() if arrow != own[name]}
        other = copy.copy(self)
        del other.arrow_schema
        other._types = self._types | infer_types(self._misfits, proposed, self._conventions)
        return other

    def _style(self, name: str) -> Style:
        if name not in self._declared and (self._infer_whole_file or self._column(name)):
            return Style(name, self._conventions)  # Every cell is known to fit.
        return Style.of(name, self._column(name), self._conventions)

    @cached_property
    def _layout(self) -> CsvLayout:
        pieces = utf8_pieces(self._file, self._options.encoding)
        return detect_layout(pieces, self._schema, self._options)

    @cached_property
    def _positions(self) -> dict[str, int]:
        named = reversed(list(enumerate(self._layout.names)))
        return {name: index for index, name in named if name is not None}

    @cached_property
    def _stated(self) -> TextOptions:
        return self._options.respelled(self.respelled)

    def _column(self, name: str) -> ColumnSchema | None:
        return self._stated.column(name, self._schema)

    @cached_property
    def _declared(self) -> dict[str, pa.DataType]:
        columns = filter(None, map(self._column, self._positions))
        types = {column.name: text_type(column) for column in columns}
        return {name: arrow for name, arrow in types.items() if not pa.types.is_null(arrow)}

    @cached_property
    def _conventions(self) -> Conventions:
        samples = partial(self._samples, list(self._positions))
        return Conventions(self._stated, samples, self._declared, self._layout.sep)

    @cached_property
    def _types(self) -> dict[str, pa.DataType]:
        types = dict(self._declared)
        open_names = [name for name in self._positions if name not in types]
        # A check reads declared columns, so a wrong guess at their type would be a false finding.
        thorough = [name for name in open_names if self._infer_whole_file or self._column(name)]
        quick = [name for name in open_names if not (self._infer_whole_file or self._column(name))]
        types |= infer_types(self._misfits, dict.fromkeys(thorough), self._conventions)
        if quick:
            start = list(itertools.islice(self._samples(quick), 2))
            guessed = infer_types(lambda _: start[:1], dict.fromkeys(quick), self._conventions)
            for name, arrow in guessed.items():
                types[name] = pa.string() if start[1:] and pa.types.is_null(arrow) else arrow
        for name, arrow in self._declared.items():
            if pa.types.is_nested(arrow) and (column := self._column(name)):
                cells = (sample[name] for sample in self._samples([name]))
                types[name] = complete_nested_type(column, cells, self._conventions)
        return types

    @cached_property
    def _text(self) -> TextFile:
        layout, encoding = self._layout, self._options.encoding
        cut = partial(
            cut_into_chunks, measure=CsvTokenizer(layout.sep, self._options.quote).measure
        )
        return TextFile(self._file, encoding, self._block_bytes, layout.offset, layout.line, cut)

    def _rows(self, chunks: Iterator[Chunk]) -> Iterator[CsvChunk]:
        tokenizer = CsvTokenizer(self._layout.sep, self._options.quote)
        return (CsvChunk(chunk, self._layout, tokenizer) for chunk in chunks)

    def _samples(self, names: Sequence[str]) -> Iterator[dict[str, pa.Array]]:
        # Wide tables need more bytes for the same evidence, and for the work on each column to pay.
        size = min(max(SAMPLE_BYTES, 1024 * len(self._positions)), BLOCK_BYTES)
        for rows in self._rows(self._text.chunks(size)):
            columns, _ = rows.texts([self._positions[name] for name in names])
            yield {name: columns[self._positions[name]] for name in names}

    def _misfits(self, guesses: Guesses) -> Iterator[dict[str, pa.Array]]:
        """Yield the first sample, and then of each chunk the columns that a guess does not hold."""
        samples = self._samples(list(guesses))
        yield (first := next(samples, {}))
        if next(samples, None) is None:
            return
        at, style = self._positions, partial(Style, conventions=self._conventions, inferred=True)
        plain = cache(lambda name, arrow: plain_pattern(first[name], arrow, style(name)))

        def misfits(rows: CsvChunk) -> dict[str, pa.Array]:
            types = dict(guesses)
            patterns = {at[n]: p for n, arrow in types.items() if (p := plain(n, arrow))}
            if patterns and rows.matches(patterns):
                types = {name: arrow for name, arrow in types.items() if at[name] not in patterns}
            cells = rows.texts([at[name] for name in types])[0] if types else {}
            return {n: cells[at[n]] for n in types if not fits(cells[at[n]], types[n], style(n))}

        yield from map_on_threads(misfits, self._rows(self._text.chunks(BLOCK_BYTES)))

    def _direct_type(self, style: Style) -> pa.DataType:
        """Return the type that Arrow's reader gives just as `parse_as` would, or else string."""
        arrow, types = self._types[style.column], pa.types
        if style.inferred or style.is_hex or self._options.null_values is not None:
            return pa.string()
        if types.is_floating(arrow):
            mark = self._conventions.decimal_mark(style.column, search=False)
            return pa.float64() if mark == "." else pa.string()
        if types.is_date(arrow) or types.is_timestamp(arrow):
            return arrow if arrow_reads(arrow, style) else pa.string()
        return arrow if types.is_integer(arrow) or types.is_boolean(arrow) else pa.string()

    def _block(
        self,
        rows: CsvChunk,
        styles: Mapping[str, Style],
        direct: Mapping[int, pa.DataType],
        slow_path: Event,
    ) -> Block:
        malformed: list[MalformedRow] = []
        cells = None if slow_path.is_set() else self._directly(rows, direct)
        if cells is None:
            slow_path.set()
            cells, malformed = rows.texts(list(direct) or [0])
        values, unparsed = {}, {}
        for name, style in styles.items():
            values[name] = found = cells[self._positions[name]]
            if found.type == pa.string():
                try:
                    values[name], failed = parse_as(found, self._types[name], style)
                except AmbiguousCellError as error:
                    raise error.at_line(rows.line_of(error.row_in(found))) from None
                if failed is not None:
                    unparsed[name] = failed
        if self._layout.has_empty_strings:
            self._restore_empty_strings(rows, values)
        length = len(next(iter(cells.values())))
        notices = rows.notices(length, quotes=self._options.quote is None)
        return Block(table_of(values, length), unparsed, malformed, rows.line_of, notices=notices)

    def _restore_empty_strings(self, rows: CsvChunk, values: dict[str, pa.Array]) -> None:
        """Every empty cell was read as null. A second look tells which of them had quotes."""
        names = {
            self._positions[name]: name
            for name, found in values.items()
            if is_text(found.type) and found.null_count
        }
        for at, empty in rows.empty_strings(list(names)).items():
            values[names[at]] = pc.coalesce(values[names[at]], empty.cast(self._types[names[at]]))

    def _directly(
        self, rows: CsvChunk, types: Mapping[int, pa.DataType]
    ) -> dict[int, pa.Array] | None:
        if all(arrow == pa.string() for arrow in types.values()):
            return None
        cells = rows.typed(types)
        for index, arrow in types.items():
            if cells is not None and arrow == pa.float64():
                narrow = self._types[self._layout.names[index] or ""]
                cells[index] = cells[index].cast(narrow, safe=False)
                if any_true(is_infinite(cells[index])):
                    return None  # Only the text tells infinity from a number that is too large.
        return cells
