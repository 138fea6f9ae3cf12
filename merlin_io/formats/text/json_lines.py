"""The reader of JSON Lines, and of one JSON array of records."""

import copy
import itertools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json as arrow_json

from merlin_io.discovery.data_file import DataFile
from merlin_io.execute.executor import map_on_threads
from merlin_io.formats.reader import EmptyFileError, Reader, ReadOptions, Split, UnreadableFileError
from merlin_io.formats.text import column_types
from merlin_io.formats.text.cells import drop_rows
from merlin_io.formats.text.chunks import (
    BLOCK_BYTES,
    SAMPLE_BYTES,
    Chunk,
    arrow_input,
    count_line_ends,
    record_text,
)
from merlin_io.formats.text.conventions import AmbiguousCellError, Conventions, Style
from merlin_io.formats.text.decoding import utf8_pieces
from merlin_io.formats.text.json_array import array_chunks
from merlin_io.formats.text.nested import dump_json, load_json, to_array
from merlin_io.formats.text.numbers import is_infinite
from merlin_io.formats.text.scalars import is_text, parse_scalars, without_nulls
from merlin_io.formats.text.splits import TextFile, TextReader
from merlin_io.formats.text.strings import any_true, table_of
from merlin_io.formats.text_options import TextOptions
from merlin_schema import ColumnSchema, Schema, limits
from merlin_schema.arrays.block import Block, MalformedRow
from merlin_schema.checking.matching import Widths

_ARRAY = re.compile(rb"\s*\[(?=\s*[{\]])")
# How pandas starts a table by columns (its default), by index, split, and with a table schema.
_WHOLE_TABLE = re.compile(
    rb'\{("[^"]*":\{"0":|"0":\{|"columns":\[.*\],"data":\[\[|"schema":\{"fields":\[)'
)
_SAFE_BRACKETS = 500  # Arrow recurses into a record, and a very deep one would overflow its stack.
_PYTHON_BYTES = 2**13  # New keys are narrowed down to this much text, which Python then reads.


class JsonLinesReader(TextReader):
    """Reads a JSON object on each line, or an array of them, as a schema's types.

    Any record may bring a new key, so a first pass finds the keys and their types.

    Args:
        file: The file, which may be compressed.
        schema: Gives keys their types.
        options: Of these, `encoding`, `skip_lines`, `null_values` and `date_format` apply.
        whole: If False, and the first records settle all declared columns, there is no first
            pass. Blocks then name the keys that `arrow_schema` lacks.
        block_bytes: About how much text goes into a block.
    """

    widths = Widths.NONE

    def __init__(
        self,
        file: DataFile,
        schema: Schema | None = None,
        options: TextOptions | None = None,
        *,
        whole: bool = True,
        block_bytes: int = BLOCK_BYTES,
    ) -> None:
        self._file, self._schema, self._options = file, schema, options or TextOptions()
        self._whole, self._block_bytes = whole, block_bytes

    @classmethod
    def for_file(cls, file: DataFile, options: ReadOptions) -> Reader:
        """Return the reader of a file."""
        return cls(file, options.schema, options.text, whole=options.whole)

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        """The keys that any record has, in the order that they first appear."""
        seen = self._record
        return pa.schema(
            [(key.name, column_types.read_type(key.type, self._column(key.name))) for key in seen]
        )

    def cut(self, size: int, streams: bool = False) -> Sequence[Split]:
        """Return splits of about `size` bytes. An array stays whole."""
        return [Split()] if self._array_start else super().cut(size, streams)

    def blocks_of(self, columns: Sequence[str], split: Split) -> Iterator[Block]:
        """Yield the rows of one split."""
        wanted = pa.schema([self.arrow_schema.field(name) for name in columns])
        styles = {name: Style.of(name, self._column(name), self._conventions) for name in columns}
        read = partial(self._block, wanted=wanted, styles=styles)
        return map_on_threads(read, self._chunks(self._block_bytes, split))

    def widened(self, found: Mapping[str, Sequence[pa.DataType]]) -> Reader:
        """Return a reader whose inferred types also hold the values of other files."""
        wider = {
            name: column_types.read_type(reduce(column_types.unified, types), self._column(name))
            for name, types in found.items()
            if Style.of(name, self._column(name), self._conventions).inferred
        }
        other = copy.copy(self)
        other.arrow_schema = pa.schema(
            f.with_type(wider.get(f.name, f.type)) for f in self.arrow_schema
        )
        return other

    def _column(self, name: str) -> ColumnSchema | None:
        return self._options.column(name, self._schema)

    @cached_property
    def _text(self) -> TextFile:
        return TextFile(self._file, self._options.encoding, self._block_bytes)

    @cached_property
    def _array_start(self) -> tuple[int, int] | None:
        """The offset and the line after the `[`, if the file is an array."""
        head, skip = next(utf8_pieces(self._file, self._options.encoding)), self._options.skip_lines
        skipped = sum(map(len, head.splitlines(keepends=True)[:skip])) if skip else 0
        opening = _ARRAY.match(head, skipped)
        return (opening.end(), 1 + count_line_ends(head[: opening.end()])) if opening else None

    def _chunks(self, size: int, split: Split | None = None) -> Iterator[Chunk]:
        if self._array_start:
            pieces, (offset, line) = (
                utf8_pieces(self._file, self._options.encoding),
                self._array_start,
            )
            yield from array_chunks(itertools.chain([next(pieces)[offset:]], pieces), size, line)
            return
        skip = self._options.skip_lines or 0
        for chunk in self._text.chunks_of(split) if split else self._text.chunks(size):
            if chunk.line > skip:
                yield chunk
            elif kept := b"".join(chunk.data.splitlines(keepends=True)[skip + 1 - chunk.line :]):
                yield Chunk(kept, skip + 1, chunk.regular)

    @cached_property
    def _first_record(self) -> pa.DataType:
        self._refuse_other_json()
        if any(map(self._options.is_hex, self._options.dtypes or ())):
            raise UnreadableFileError("`hex` is only for CSV and TSV", "read it as a string")
        return _widened(pa.struct([]), next(self._chunks(SAMPLE_BYTES)).data)

    @cached_property
    def _is_one_pass(self) -> bool:
        """Once a declared key has had a scalar, no later record changes how it is read."""
        known = {key.name: key.type for key in self._first_record}
        types = [known.get(column.name, pa.null()) for column in self._schema or ()]
        types += [column_types.text_type(column) for column in self._schema or ()]
        is_open = any(pa.types.is_null(one) or pa.types.is_nested(one) for one in types)
        return bool(types) and not (is_open or self._whole or len(known) > len(types) + 1000)

    @cached_property
    def _record(self) -> pa.DataType:
        record, chunks = self._first_record, self._chunks(self._block_bytes)
        if not self._is_one_pass:
            # Each chunk starts from what is known by then, which spares it most of the search.
            for seen in map_on_threads(lambda chunk: _widened(record, chunk.data), chunks):  # noqa: B023
                record = _both(record, seen)
        return record

    def _refuse_other_json(self) -> None:
        lines = (line for chunk in self._chunks(SAMPLE_BYTES) for line in chunk.data.splitlines())
        head = [line.strip() for line in itertools.islice(filter(bytes.strip, lines), 20)]
        if not head:
            raise EmptyFileError("the file is empty of records", "write it again")
        if len(head) == 1 and _WHOLE_TABLE.match(head[0]):
            raise UnreadableFileError(
                "the file holds a whole table in one JSON object, not a record for each row",
                'write it with pandas\' to_json(orient="records")',
            )
        if head[0] == b"{" or not any(line.startswith(b"{") for line in head):
            raise UnreadableFileError(
                "the file is not JSON Lines or an array of records",
                "write one object on each line, as `jq -c .` does",
            )

    @cached_property
    def _conventions(self) -> Conventions:
        dated = {
            field.name: leaf
            for field in self.arrow_schema
            for leaf in column_types.leaves(field.type)
            if pa.types.is_temporal(leaf)
        }
        samples = partial(self._samples, list(dated))
        return Conventions(self._options, samples, dated).with_decimal_point()

    def _samples(self, names: Sequence[str]) -> Iterator[dict[str, pa.Array]]:
        for chunk in self._chunks(SAMPLE_BYTES):
            records = _load(chunk)[0]
            yield {
                name: pa.array(_strings([record.get(name) for record in records]), pa.string())
                for name in names
            }

    def _block(self, chunk: Chunk, wanted: pa.Schema, styles: Mapping[str, Style]) -> Block:
        record, late = self._record, []
        table = _read_directly(chunk.data, record, wanted, styles)
        if (
            table is None
            and self._is_one_pass
            and (wider := _widened(record, chunk.data)) != record
        ):
            late = [key.name for key in wider][record.num_fields :]
            table = _read_directly(chunk.data, wider, wanted, styles)
        if table is not None and not self._options.null_values:
            return Block(table, line_of=chunk.line_at, late_columns=late)
        records, lines, malformed = _load(chunk)
        columns, unparsed = {}, {}
        for field in wanted:
            values = [record.get(field.name) for record in records]
            try:
                array, bad = to_array(values, field.type, styles[field.name])
            except AmbiguousCellError as error:
                raise error.at_line(lines[error.row_in(values)]) from None
            columns[field.name] = drop_rows(array, bad)
            if bad:
                texts = [dump_json(v) if row in bad else None for row, v in enumerate(values)]
                unparsed[field.name] = pa.array(texts, pa.string())
        table = table_of(columns, len(lines))
        return Block(table, unparsed, malformed, lines.__getitem__, late_columns=late)


def _load(chunk: Chunk) -> tuple[list[dict[str, Any]], list[int], list[MalformedRow]]:
    """Return the records, their lines, and what is not a record. This is slow."""
    records, lines, malformed = [], [], []
    for index, data in enumerate(chunk.data.splitlines()):
        line = chunk.line_at(index)
        if not data.strip():
            continue
        try:
            record = load_json(data.decode().removeprefix("\ufeff"))
            if type(record) is not dict:
                raise ValueError("it is not a JSON object")
        except json.JSONDecodeError as error:
            cause = f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')}"
            problem = f"it is not JSON: {cause} at character {error.colno}"
            malformed.append(MalformedRow(line, record_text(data), problem))
        except ValueError as error:
            malformed.append(MalformedRow(line, record_text(data), str(error)))
        except RecursionError:
            raise column_types.too_deep() from None
        else:
            records.append(record)
            lines.append(line)
    return records, lines, malformed


def _strings(value: Any) -> list[str]:
    if isinstance(value, list | dict):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _strings(item)]
    return [value] if type(value) is str else []


def _widened(record: pa.DataType, data: bytes) -> pa.DataType:
    """Return the type that also holds these records. Arrow's inference may take any memory."""
    if not _is_sparse(data, column_types.width(record)):
        if _read(data, record) is not None:
            return record
        cut = data.find(b"\n", len(data) // 2) + 1
        if _PYTHON_BYTES < 2 * cut < 2 * len(data):
            return _widened(_widened(record, data[:cut]), data[cut:])
    return _both(record, column_types.type_of(_load(Chunk(data, 1, True))[0]))


def _both(record: pa.DataType, other: pa.DataType) -> pa.DataType:
    if pa.types.is_map(both := column_types.unified(record, other)):
        raise UnreadableFileError(f"the records have more than {limits.MAX_COLUMNS:,} keys")
    return both


def _is_sparse(data: bytes, keys: int) -> bool:
    """Arrow stores a null for each key that an object lacks, which may dwarf the text."""
    return keys > 64 and keys * data.count(b"{") > 4 * len(data)


def _count_object_lines(data: bytes) -> int:
    """Count the lines if each is in braces and not too deep for Arrow; else return 0."""
    codes = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(codes == ord("\n"))
    if not data.startswith(b"{") or not data.endswith(b"\n"):
        return 0
    returns = codes[ends - 1] == ord("\r")
    if b"\r" in data and np.count_nonzero(codes == ord("\r")) > np.count_nonzero(returns):
        return 0
    if (codes[ends - 1 - returns] != ord("}")).any() or (codes[ends[:-1] + 1] != ord("{")).any():
        return 0
    if np.diff(ends, prepend=0).max() > _SAFE_BRACKETS:
        opening = np.flatnonzero((codes | 0x20) == ord("{"))  # Also `[`.
        if np.diff(np.searchsorted(opening, ends), prepend=0).max() > _SAFE_BRACKETS:
            return 0
    return len(ends)


def _read(data: bytes, record: pa.DataType) -> pa.Table | None:
    """Return the table, if each line is one record with no other keys and types than these."""
    if not (lines := _count_object_lines(data)):
        return None
    schema = pa.schema(column_types.with_leaves(record, _json_type))
    try:
        table = arrow_json.read_json(
            arrow_input(data),
            arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            arrow_json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    return table if table.num_rows == lines else None


def _json_type(leaf: pa.DataType) -> pa.DataType:
    """Return the type of the JSON values that stand for a type."""
    if pa.types.is_floating(leaf):
        return pa.float64()
    if pa.types.is_map(leaf):
        return pa.null()  # Only Python reads an object as a map.
    native = pa.types.is_integer(leaf) or leaf in (pa.bool_(), pa.null())
    return leaf if native else pa.string()


def _read_directly(
    data: bytes, record: pa.DataType, wanted: pa.Schema, styles: Mapping[str, Style]
) -> pa.Table | None:
    """Return the table if Arrow reads every value in it, else None."""
    if any(pa.types.is_nested(f.type) and pa.null() in column_types.leaves(f.type) for f in wanted):
        return None  # Arrow miscounts the nulls in a list of nothing else.
    others = [key for key in record if key.name not in styles]
    if _is_sparse(data, column_types.width(pa.struct(others))):
        return None
    if (table := _read(data, pa.struct([*wanted, *others]))) is None:
        return None
    try:
        columns = {
            field.name: _converted(column.combine_chunks(), field.type, styles[field.name])
            for field, column in zip(wanted, table.columns, strict=False)
        }
    except ValueError:
        return None
    return table_of(columns, table.num_rows)


def _converted(written: pa.Array, arrow: pa.DataType, style: Style) -> pa.Array:
    """Return values as their declared type, or raise `ValueError` if any needs a closer look."""
    if pa.types.is_list(arrow):
        values = _converted(written.values, arrow.value_type, style)
        return pa.ListArray.from_arrays(written.offsets, values, arrow, mask=written.is_null())
    if pa.types.is_struct(arrow) and arrow.num_fields:
        children = [_converted(written.field(f.name), f.type, style) for f in arrow]
        return pa.StructArray.from_arrays(children, fields=list(arrow), mask=written.is_null())
    if pa.types.is_floating(arrow):
        values = written.cast(arrow, safe=False)
        if any_true(is_infinite(values)):
            raise ValueError("a number may be too large")
        if style.inferred and (pc.max(pc.abs(written)).as_py() or 0) >= 1e15:
            raise ValueError("an integer may have been rounded")
        return values
    if pa.types.is_map(arrow):
        return pa.nulls(len(written), arrow)
    if written.type == arrow:
        return written
    cells = written if is_text(arrow) else without_nulls(written, arrow, style)
    values = parse_scalars(cells, arrow, style)
    if values.null_count > cells.null_count:
        raise ValueError("a value does not parse")
    return values
