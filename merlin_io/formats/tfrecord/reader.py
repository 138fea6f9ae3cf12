"""The reader of TFRecord files."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from typing import TypeVar

import numpy as np
import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.damage import reporting_damage
from merlin_io.formats.reader import EmptyFileError, Reader, ReadOptions, UnreadableFileError
from merlin_io.formats.tfrecord.feature_types import counts_nulls, is_settled, read_type, wider
from merlin_io.formats.tfrecord.features import SEQUENCE, Examples
from merlin_io.formats.tfrecord.messages import rewritten
from merlin_io.formats.tfrecord.records import Records, records_of
from merlin_io.formats.tfrecord.wire import Spans, UnusualEncodingError
from merlin_schema import Schema
from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.block import Block
from merlin_schema.checking.matching import Widths
from merlin_schema.limits import MAX_COLUMNS

T = TypeVar("T")

_MOST_CELLS = 2**22  # Absent features take no room in the file, but do as nulls.


class TfRecordReader(Reader):
    """Reads a column for each feature, and a struct of the feature lists.

    A file has no header, and any record may bring a new feature, so a first pass finds the types.
    Unless `options.whole`, it ends once the declared columns are settled, and blocks name the
    features that `arrow_schema` lacks. A feature that does not fit its type is an unparsed cell.
    """

    widths = Widths.NONE

    def __init__(self, file: DataFile, options: ReadOptions) -> None:
        self._file, self._whole = file, options.whole
        self._declared = options.schema or Schema()

    @classmethod
    def for_file(cls, file: DataFile, options: ReadOptions) -> Reader:
        """Return the reader of a file."""
        return cls(file, options)

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        """The features in the order that they first appear."""
        seen = self._seen_types()
        for column in self._declared:
            if column.name == SEQUENCE and any(map(counts_nulls, column.fields)):
                seen.setdefault(SEQUENCE, pa.struct([]))
            elif column.name != SEQUENCE and counts_nulls(column):
                seen.setdefault(column.name, pa.null())
        return pa.schema({n: read_type(kind, self._declared.get(n)) for n, kind in seen.items()})

    @property
    def needs_siblings(self) -> bool:
        """Whether the data has chosen a declared column's type."""
        return not all(map(is_settled, self._declared))

    def widened(self, found: Mapping[str, Sequence[pa.DataType]]) -> Reader:
        """Return a reader whose types also hold the features of other files."""
        other = copy.copy(self)
        other.arrow_schema = pa.schema(
            field.with_type(reduce(wider, found.get(field.name, ()), field.type))
            for field in self.arrow_schema
        )
        return other

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield the rows of `columns`."""
        wanted = [self.arrow_schema.field(name) for name in columns]
        decode = partial(_block, wanted, set(self.arrow_schema.names))
        step = max(_MOST_CELLS // max(sum(f.type.num_fields or 1 for f in wanted), 1), 1)
        with reporting_damage("TFRecord"):
            for first, messages in records_of(self._file):
                for at in range(0, len(messages.starts), step):
                    some = messages.take(slice(at, at + step))
                    yield _decoded(decode, Records(first + at, some))

    def _seen_types(self) -> dict[str, pa.DataType]:
        seen: dict[str, pa.DataType] = {}
        settled = {column.name for column in self._declared if is_settled(column)} - {SEQUENCE}
        needed = {column.name for column in self._declared if not counts_nulls(column)}
        may_stop = bool(self._declared) and not self._whole and not self.needs_siblings
        is_empty = True
        with reporting_damage("TFRecord"):
            for records in records_of(self._file):
                is_empty = False
                for name, kind in _decoded(partial(_types, settled), records).items():
                    seen[name] = wider(seen.get(name, kind), kind)
                _refuse_too_many(len(seen) + seen.get(SEQUENCE, pa.null()).num_fields)
                if may_stop and needed <= seen.keys():
                    break
        if is_empty:
            raise EmptyFileError("the file is empty of records", "write it again, or remove it")
        return seen


def _decoded(decode: Callable[[Examples], T], records: Records) -> T:
    try:
        return decode(Examples(records.messages))
    except UnusualEncodingError:
        return decode(Examples(Spans.of(list(rewritten(records)))))


def _types(settled: set[str], examples: Examples) -> dict[str, pa.DataType]:
    _refuse_too_many(len(examples.names))
    return {n: pa.null() if n in settled else examples[n].seen_type() for n in examples.names}


def _block(wanted: Sequence[pa.Field], known: set[str], examples: Examples) -> Block:
    arrays, unparsed = {}, {}
    for field in wanted:
        column = examples[field.name]
        arrays[field.name], misfits = column.read(field.type)
        if misfits.any():
            texts = np.full(len(examples), None)
            texts[misfits] = column.texts(np.flatnonzero(misfits))
            unparsed[field.name] = pa.array(texts, pa.string())
    table = pa.table(arrays) if arrays else table_of_rows(len(examples))
    return Block(table, unparsed, late_columns=[n for n in examples.names if n not in known])


def _refuse_too_many(features: int) -> None:
    if features > MAX_COLUMNS:
        raise UnreadableFileError(
            f"the records have more than {MAX_COLUMNS:,} different features",
            "store such names as the values of one feature",
        )
