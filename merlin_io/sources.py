"""What a dataset is made from: files, a table in memory, a stream, a Dask frame or a dataset."""

import difflib
import io
import os
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from datetime import datetime
from typing import Any

import pyarrow as pa

from merlin_io.discovery.find import NO_SNAPSHOTS, find_files, is_table_handle
from merlin_io.discovery.stored_schema import shared_schema
from merlin_io.formats.reader import UnreadableFileError
from merlin_io.formats.text_options import TextOptions
from merlin_io.scan.files import columns_among
from merlin_io.scan.fragment import Fragment
from merlin_io.scan.job import Fragments
from merlin_io.tables.casting import conformed, may_be_absent
from merlin_io.tables.dask_frames import from_dask
from merlin_io.tables.files import Files
from merlin_io.tables.filters import RowFilter, filtered
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.memory import from_memory
from merlin_io.tables.sizes import as_bytes, as_positive
from merlin_schema import Schema
from merlin_schema.arrays.frames import device_library
from merlin_schema.arrays.libraries import is_frame, is_from
from merlin_schema.arrays.streams import is_stream, stream_of
from merlin_schema.checking.matching import Widths
from merlin_schema.runs import data_name

_PART_SIZE = "128MB"
_ARGUMENTS = (
    "engine",
    "schema",
    "columns",
    "filters",
    "where",
    "now",
    "npartitions",
    "part_size",
    "storage_options",
    "snapshot",
    "cpu",
)
# What people bring from Merlin and pandas, and that a near spelling would not find.
_INSTEAD = {
    **dict.fromkeys(("part_mem_fraction", "row_groups_per_part"), "give part_size='128MB'"),
    "client": "work runs on the active Dask client",
    "delimiter": "did you mean 'sep'?",
    "quoting": "quote='' turns quoting off",
    "usecols": "did you mean 'columns'?",
}


class Source(ABC):
    """Rows in the types that they are held in, which need not be a schema's."""

    @abstractmethod
    def open(self, schema: Schema | None) -> tuple[LazyTable, FrameKind]:
        """Return the rows and their kind of frame. `schema` types text and Python objects."""

    def open_as_held(self, schema: Schema) -> tuple[LazyTable, FrameKind]:
        """Return the rows in order to test them, so without assuming that they meet `schema`."""
        return self.open(schema)

    def fragments(self, schema: Schema, trust_statistics: bool = True) -> Fragments:
        """Return the rows as they are held, for a check."""
        table, kind = self.open_as_held(schema)
        return kind.rows_of(table).fragments()

    def fragments_to_copy(
        self, schema: Schema, columns: Sequence[str] | None, trust_statistics: bool
    ) -> list[Fragment]:
        """Return the same rows on the host, ready to give all these columns and not just some."""
        table = self.open_as_held(schema)[0]
        found = pa.schema([f for f in table.arrow_schema if columns is None or f.name in columns])
        return [replace(fragment, arrow_schema=found) for fragment in table.fragments()]

    def for_one_pass(self) -> "Source":
        """Return the same rows for a caller that does not need their order to repeat."""
        return self

    @property
    def on_device(self) -> bool:
        """Whether the rows are on a GPU as they are."""
        return False

    def stored_schema(self, vetted: bool = True) -> Schema | None:
        """Return the schema that is stored with the rows, if there is one.

        For reading it is `vetted` against the columns. A check reports the differences itself.
        """
        return None


class TableSource(Source):
    """A lazy table."""

    def __init__(self, table: LazyTable, kind: FrameKind, schema: Schema | None = None) -> None:
        self._table, self._kind, self._schema = table, kind, schema

    def open(self, schema: Schema | None) -> tuple[LazyTable, FrameKind]:
        """Return the table and its kind."""
        return self._table, self._kind

    @property
    def on_device(self) -> bool:
        """Whether the table's kind of frame is a GPU's."""
        return self._kind.on_device

    def stored_schema(self, vetted: bool = True) -> Schema | None:
        """Return the schema that came with the table."""
        return self._schema


class StreamSource(TableSource):
    """A lazy frame, an Arrow dataset, a query or an Arrow stream."""

    def __init__(
        self,
        data: Any,
        columns: Sequence[str] | None,
        row_filter: RowFilter | None,
        npartitions: int | None,
        part_size: int,
    ) -> None:
        from merlin_io.tables.streamed import StreamedRows

        stream, is_polars = stream_of(data), is_from(data, "polars", "LazyFrame")
        schema = None if is_polars else Schema.from_arrow(stream.schema)
        if columns is not None:
            stream = stream.select([*columns, *(row_filter.columns if row_filter else ())])
        self._rows, self._row_filter = StreamedRows(stream, npartitions, part_size), row_filter
        table = filtered(self._rows.copied(), row_filter)
        super().__init__(table, FrameKind("polars" if is_polars else "arrow"), schema)

    def __reduce__(self) -> tuple[Any, ...]:
        return TableSource, (self._table, self._kind, self._schema)

    def for_one_pass(self) -> Source:
        """Return the rows straight from their source, unless there is a copy already."""
        table = filtered(self._rows.for_one_pass(), self._row_filter)
        return TableSource(table, self._kind, self._schema)


class DaskSource(Source):
    """A Dask or dask-cudf frame."""

    def __init__(self, frame: Any, row_filter: RowFilter | None) -> None:
        self._frame, self._row_filter = frame, row_filter

    def open(self, schema: Schema | None) -> tuple[LazyTable, FrameKind]:
        """Return the frame's partitions and their kind."""
        table, kind = from_dask(self._frame, schema)
        return filtered(table, self._row_filter), kind

    def open_as_held(self, schema: Schema) -> tuple[LazyTable, FrameKind]:
        """Return the partitions in the types that their Python objects turn out to have."""
        return self.open(None)

    @property
    def on_device(self) -> bool:
        """Whether the partitions are cuDF's."""
        return device_library(self._frame._meta) is not None


class FileSource(Source):
    """Data files."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._schema_files = list(dict.fromkeys(file.schema_file for file in files.files))

    def open(self, schema: Schema | None) -> tuple[LazyTable, FrameKind]:
        """Return the files' rows, which come back as pandas frames."""
        return self.files.table(schema), FrameKind()

    def stored_schema(self, vetted: bool = True) -> Schema | None:
        """Return the named folders' schema, or one from nearby if it describes just these files."""
        stored = shared_schema(self._schema_files)
        if stored is None:
            return None
        schema = stored.schema
        if stored.is_own and not vetted:
            return schema
        try:
            held = self.files.column_names(schema)
        except UnreadableFileError:
            if stored.is_own:
                raise
            self.files.column_names(None)  # It raises if the fault is not that schema's.
            return None
        undeclared = [name for name in held if name not in schema]
        if not stored.is_own:
            required = {column.name for column in schema if not may_be_absent(column)}
            names_fit = not undeclared and required <= set(held)
            return schema if names_fit and (not vetted or self._types_fit(schema)) else None
        if undeclared:
            warnings.warn(
                f"{stored.name} does not declare {undeclared}, so they are not read", stacklevel=2
            )
        return schema

    def is_untyped_text(self) -> bool:
        """Return whether all the files are text, with no schema stored beside them."""
        opened = () if self.stored_schema() else self.files.open_all(None, whole=True)
        return {file.widths for file in opened if not file.is_empty} == {Widths.NONE}

    def _types_fit(self, schema: Schema) -> bool:
        try:
            conformed(self.files.table(schema), schema)
        except ValueError:
            return False
        return True

    def fragments(self, schema: Schema, trust_statistics: bool = True) -> Fragments:
        """Return a fragment for each file that a filter does not rule out."""
        return self.files.fragments(schema, False, trust_statistics)

    def fragments_to_copy(
        self, schema: Schema, columns: Sequence[str] | None, trust_statistics: bool
    ) -> list[Fragment]:
        """Return the same files, cut into partitions. Each has one fragment at least."""
        opened = (f.open() for f in self.files.fragments(schema, True, trust_statistics))
        wanted = None if columns is None else set(columns)
        chosen = (
            replace(f, arrow_schema=columns_among(f, wanted)) for f in opened if not f.is_empty
        )
        return [run for f in chosen for run in [*f.split()] or [f]]


def source_of(
    data: Any,
    *,
    engine: str | None,
    columns: Sequence[str] | None,
    row_filter: RowFilter | None,
    npartitions: int | None,
    part_size: int | str | None,
    storage_options: Mapping[str, Any] | None,
    snapshot: int | str | datetime | None,
    text_options: Mapping[str, Any],
) -> Source:
    """Return the source that the arguments of `Dataset` describe."""
    text = _text_options(text_options)
    if isinstance(snapshot, bool) or not isinstance(snapshot, int | str | datetime | None):
        raise TypeError(f"snapshot is a number, a name or a datetime, not {snapshot!r}")
    data = [data] if is_table_handle(data) else data
    is_dask = is_from(data, "dask.dataframe", "DataFrame")
    in_memory = not is_dask and _is_in_memory(data)
    is_lazy = is_stream(data)
    has_no_files = in_memory or is_lazy or is_dask or isinstance(data, TableSource)
    if snapshot is not None and has_no_files:
        raise ValueError(NO_SNAPSHOTS)
    unused = [*text_options, *(() if part_size is None or is_lazy else ("part_size",))]
    if unused and has_no_files:
        if text.dtypes:
            raise TypeError("dtypes is for text files; for other data, types come from schema=")
        advice = "; use npartitions or repartition()" if "part_size" in unused else ""
        warnings.warn(f"these are for files, and have no effect: {unused}{advice}", stacklevel=3)
    if is_lazy or in_memory:
        count = None if npartitions is None else as_positive(npartitions, "npartitions")
        if is_lazy:
            return StreamSource(data, columns, row_filter, count, _part_bytes(part_size))
        return _memory_source(data, count or 1, row_filter)
    paths = [] if is_dask or isinstance(data, TableSource) else _paths_in(data)
    if npartitions is not None:
        raise ValueError("npartitions is for tables in memory; use part_size or repartition()")
    if is_dask:
        return DaskSource(data, row_filter)
    if isinstance(data, TableSource):
        table, kind = data.open(None)
        return TableSource(filtered(table, row_filter), kind, data.stored_schema())
    found = find_files(paths, storage_options, snapshot)
    size = _part_bytes(part_size)
    return FileSource(Files(found, engine, text, size, columns, row_filter))


def options_for(
    other: Any, source: Source, options: Mapping[str, Any] | None
) -> Mapping[str, Any] | None:
    """Return a source's storage options for another path, unless that is in another store."""
    files = source.files.files if isinstance(source, FileSource) else ()
    ours = {protocol for file in files for protocol in file.protocols} - {"file", "local"}
    urls = data_name(other).paths
    # In a chained URL, the last link names the store. A catalog's URL names none.
    theirs = {s for url in urls for s in re.findall(r"(?:^|::)(\w+)://", url)[-1:]} - {"iceberg"}
    if not options or (ours and not theirs <= ours):
        return None
    nested = (options[store] for store in theirs if isinstance(options.get(store), Mapping))
    return options if any("::" in url for url in urls) else next(nested, options)


def _part_bytes(part_size: int | str | None) -> int:
    return as_bytes(_PART_SIZE if part_size is None else part_size, "part_size")


def _text_options(given: Mapping[str, Any]) -> TextOptions:
    """Every keyword that `Dataset` does not know ends up here."""
    known = [field.name for field in fields(TextOptions)]
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name, [*known, *_ARGUMENTS], n=1)
            hint = _INSTEAD.get(name) or (near and f"did you mean {near[0]!r}?")
            hint = hint or f"for text files it takes {', '.join(known)}"
            raise TypeError(f"Dataset has no argument {name!r}; {hint}")
    return TextOptions(**given)


def _is_in_memory(data: Any) -> bool:
    return is_frame(data) or isinstance(data, Mapping | pa.Table | pa.RecordBatch)


def _paths_in(data: Any) -> list[Any]:
    if isinstance(data, str | os.PathLike):
        return [data]
    if isinstance(data, bytes | io.IOBase) or not isinstance(data, Sequence | set | Iterator):
        raise TypeError(
            "expected a table, a frame, a dict of arrays, or paths or URLs, "
            f"not {type(data).__name__}"
        )
    paths = list(data)
    for path in paths:
        if not (isinstance(path, str | os.PathLike) or is_table_handle(path)):
            raise TypeError(
                f"a list given to Dataset must hold paths or URLs, not {type(path).__name__}; "
                "make one table of data in memory first"
            )
    return sorted(paths, key=os.fspath) if isinstance(data, set) else paths


def _memory_source(data: Any, npartitions: int, row_filter: RowFilter | None) -> TableSource:
    """Return a table or frame in memory as a source, with any schema in its Arrow metadata."""
    table, kind = from_memory(data, npartitions)
    carried = getattr(data, "schema", None) if kind.library == "arrow" else None
    schema = Schema.from_arrow(carried) if isinstance(carried, pa.Schema) else None
    return TableSource(filtered(table, row_filter), kind, schema)
