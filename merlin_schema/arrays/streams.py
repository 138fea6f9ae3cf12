"""Lazy frames, queries and Arrow streams, read a few rows at a time."""

import copy
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, TypeAlias

import pyarrow as pa

from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.categoricals import described
from merlin_schema.arrays.libraries import is_frame, is_from

# Gives the rows of the columns at some positions, in batches or tables of any size.
Read: TypeAlias = Callable[[Sequence[int]], Iterable[pa.RecordBatch | pa.Table]]

_TABLE_ROWS, _TABLE_BYTES = 2**17, 2**24
_READ_BEFORE = (
    "this source was read before, and now has no rows, so it may be spent; make it anew, "
    "or first give it to merlin_io.Dataset, which can be read many times"
)
# The ids of living sources that have given a row or an error.
_spent: set[int] = set()


class Stream:
    """A table that is not held in memory.

    Attributes:
        schema: Its columns, repeated names included.
        is_repeatable: Whether it can be read again, though perhaps in another order.
    """

    def __init__(self, schema: pa.Schema, read: Read, is_repeatable: bool = False) -> None:
        self.schema, self._read, self.is_repeatable = schema, read, is_repeatable

    def tables(self, columns: Iterable[str] | None = None) -> Iterator[pa.Table]:
        """Yield the rows of some columns, by default all, in one table or more of bounded size."""
        positions = self._positions(columns)
        fields = pa.schema(map(self.schema.field, positions), self.schema.metadata)
        # Without a column, most sources would give no rows.
        for batches in _regrouped(self._read(positions or [0][: len(self.schema)])):
            if positions:
                yield pa.Table.from_batches([_typed(b, fields) for b in batches], fields)
            else:
                yield table_of_rows(sum(map(len, batches)))

    def without_rows(self) -> pa.Table:
        """Return a table of its columns, and read nothing."""
        return pa.Table.from_batches([], self.schema)

    def select(self, columns: Iterable[str]) -> "Stream":
        """Return the stream of those of these columns that it has, if it has any."""
        if not (kept := self._positions(columns)):
            return self
        fields = pa.schema(map(self.schema.field, kept), self.schema.metadata)
        return Stream(fields, lambda at: self._read([kept[i] for i in at]), self.is_repeatable)

    def _positions(self, columns: Iterable[str] | None) -> list[int]:
        wanted = set(self.schema.names if columns is None else columns)
        return [at for at, name in enumerate(self.schema.names) if name in wanted]


def is_stream(data: Any) -> bool:
    """Return whether `stream_of` takes `data`. A `merlin_io.Dataset` has its own methods."""
    if isinstance(data, Stream):
        return True
    is_held = isinstance(data, pa.Table | pa.RecordBatch) or is_frame(data)
    is_ours = is_from(data, "merlin_io.dataset", "Dataset")
    if is_held or is_ours or is_from(data, "pandas", "Series"):
        return False
    return any(is_from(data, *kind) for kind in _LAZY_KINDS) or hasattr(data, "__arrow_c_stream__")


def stream_of(data: Any) -> Stream:
    """Return a lazy frame, an Arrow dataset, a query or any Arrow stream as a `Stream`."""
    if isinstance(data, Stream):
        return data
    openers = (opener for kind, opener in _LAZY_KINDS.items() if is_from(data, *kind))
    return next(openers, _of_c_stream)(data)


def _of_c_stream(data: Any) -> Stream:
    is_reader = isinstance(data, pa.RecordBatchReader)
    if is_reader and id(data) in _spent:
        raise ValueError(_READ_BEFORE)
    reader = data if is_reader else pa.RecordBatchReader.from_stream(data)
    return Stream(
        reader.schema, _refusing_if_spent(data, lambda at: (b.select(at) for b in reader))
    )


def _of_lazy_frame(frame: Any) -> Stream:
    types = frame.collect_schema()
    if objects := [name for name, kind in types.items() if kind.is_object()]:
        raise TypeError(f"column {objects[0]!r} holds Python objects; drop it, or cast it")

    def read(positions: Sequence[int]) -> Iterator[pa.Table]:
        from polars import nth

        return (part.to_arrow() for part in frame.select(nth(positions)).collect_batches())

    empty = frame.clear().collect().to_arrow()
    fields = (described(f, *c.chunks) for f, c in zip(empty.schema, empty.columns, strict=True))
    return Stream(pa.schema(fields), read, is_repeatable=True)


def _of_arrow_dataset(dataset: Any) -> Stream:
    options = None
    if is_from(getattr(dataset, "format", None), "pyarrow.dataset", "ParquetFileFormat"):
        options = copy.copy(dataset.format.default_fragment_scan_options)
        options.pre_buffer = False  # Or Arrow holds each file whole.

    def read(positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        names = [dataset.schema.field(at).name for at in positions]
        # On threads, Arrow reads on without waiting for its batches to be taken.
        ahead = {"batch_readahead": 1, "fragment_readahead": 1, "use_threads": False}
        scan = partial(dataset.to_batches, columns=names, **ahead)
        try:
            first = list(islice(batches := scan(fragment_scan_options=options), 1))
        except OSError:  # Arrow neither copies decryption keys, nor tells whether there are any.
            first, batches = [], scan()
        return chain(first, batches)

    return Stream(dataset.schema, read, is_repeatable=True)


def _of_relation(relation: Any) -> Stream:
    def read(positions: Sequence[int]) -> Any:
        # DuckDB's names ignore case, so columns go by their numbers.
        chosen = relation.project(", ".join(f"#{at + 1}" for at in positions))
        return pa.RecordBatchReader.from_stream(chosen)

    return Stream(pa.table(relation.limit(0)).schema, _refusing_if_spent(relation, read))


def _of_cursor(cursor: Any) -> Stream:
    if cursor.rownumber:  # The rest of that batch is in the cursor, and not in its stream.
        raise ValueError("rows have been fetched from this cursor; execute its query again")
    return _of_c_stream(cursor.fetch_record_batch())


_LAZY_KINDS: dict[tuple[str, str], Callable[[Any], Stream]] = {
    ("polars", "LazyFrame"): _of_lazy_frame,
    ("pyarrow.dataset", "Dataset"): _of_arrow_dataset,
    ("pyarrow.dataset", "Scanner"): lambda scanner: _of_c_stream(scanner.to_reader()),
    ("duckdb", "DuckDBPyRelation"): _of_relation,
    ("adbc_driver_manager.dbapi", "Cursor"): _of_cursor,
}


def _refusing_if_spent(source: Any, read: Read) -> Read:
    """A spent stream looks like an empty table, even from behind a query. Tell the two apart."""

    def refusing(positions: Sequence[int]) -> Iterator[pa.RecordBatch | pa.Table]:
        was_spent, is_empty = id(source) in _spent, True
        _spent.add(id(source))
        if not was_spent:
            try:
                weakref.finalize(source, _spent.discard, id(source))
            except TypeError:  # Its id could pass to another object unnoticed.
                _spent.discard(id(source))
        for batch in read(positions):
            is_empty = is_empty and not len(batch)
            yield batch
        if is_empty and was_spent:
            raise ValueError(_READ_BEFORE)
        if is_empty:
            _spent.discard(id(source))

    return refusing


def _typed(batch: pa.RecordBatch, fields: pa.Schema) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays(batch.columns, schema=fields)


def _regrouped(parts: Iterable[pa.RecordBatch | pa.Table]) -> Iterator[list[pa.RecordBatch]]:
    """Join small batches and cut long ones. There is one group at least."""
    group: list[pa.RecordBatch] = []
    rows = size = 0
    for part in parts:
        for batch in part.to_batches() if isinstance(part, pa.Table) else [part]:
            for start in range(0, len(batch), _TABLE_ROWS):
                if rows >= _TABLE_ROWS or size >= _TABLE_BYTES:
                    yield group
                    group, rows, size = [], 0, 0
                group.append(piece := batch.slice(start, _TABLE_ROWS))
                rows += len(piece)
                size += batch.get_total_buffer_size() * len(piece) // len(batch)
    yield group
