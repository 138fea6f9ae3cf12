"""What a dataset is made from: files, a table in memory, a Dask frame, or another dataset."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa

from merlin_io.checking.partitions import check_partitions
from merlin_io.checking.running import Progress, check_files
from merlin_io.checking.steps import Job
from merlin_io.locating.stored_schema import shared_schema
from merlin_io.tables.casting import conformed, may_be_absent
from merlin_io.tables.dask_frames import from_dask
from merlin_io.tables.files import Files
from merlin_io.tables.filters import RowFilter, filtered
from merlin_io.tables.frame_kind import FrameKind
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.memory import from_memory
from merlin_schema import Report, Schema
from merlin_schema.checking.table_plan import Checker


class Source(ABC):
    """Rows in the types that they are held in, which need not be a schema's."""

    @abstractmethod
    def open(self, schema: Schema | None) -> tuple[LazyTable, FrameKind]:
        """Return the rows and their kind of frame. `schema` types text and Python objects."""

    def stored_schema(self, vetted: bool = True) -> Schema | None:
        """Return the schema that is stored with the rows, if there is one.

        For reading it is `vetted` against the columns. A check reports the differences itself.
        """
        return None

    def check(self, checker: Checker, scan: bool, progress: Progress | None) -> Report:
        """Return the report on the rows as they are held."""
        return check_partitions(self.open(checker.schema)[0], checker)


class TableSource(Source):
    """A lazy table."""

    def __init__(self, table: LazyTable, kind: FrameKind, schema: Schema | None = None) -> None:
        self._table, self._kind, self._schema = table, kind, schema

    def open(self, schema: Schema | None) -> tuple[LazyTable, FrameKind]:
        """Return the table and its kind."""
        return self._table, self._kind

    def stored_schema(self, vetted: bool = True) -> Schema | None:
        """Return the schema that came with the table."""
        return self._schema


class DaskSource(Source):
    """A Dask or dask-cudf frame."""

    def __init__(self, frame: Any, row_filter: RowFilter | None) -> None:
        self._frame, self._row_filter = frame, row_filter

    def open(self, schema: Schema | None) -> tuple[LazyTable, FrameKind]:
        """Return the frame's partitions and their kind."""
        table, kind = from_dask(self._frame, schema)
        return filtered(table, self._row_filter), kind


class FileSource(Source):
    """Data files."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._schema_files = list(dict.fromkeys(file.schema_file for file in files.files))

    def open(self, schema: Schema | None) -> tuple[LazyTable, FrameKind]:
        """Return the files' rows, which come back as pandas frames."""
        return self._files.table(schema), FrameKind()

    def stored_schema(self, vetted: bool = True) -> Schema | None:
        """Return the named folders' schema, or one from nearby if it describes just these files."""
        stored = shared_schema(self._schema_files)
        if stored is None:
            return None
        schema = stored.schema
        if stored.is_own and not vetted:
            return schema
        held = self._files.column_names(schema)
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

    def _types_fit(self, schema: Schema) -> bool:
        try:
            conformed(self._files.table(schema), schema)
        except ValueError:
            return False
        return True

    def check(self, checker: Checker, scan: bool, progress: Progress | None) -> Report:
        """Return the report on the files, or with a filter on the rows that pass it."""
        files = self._files
        if files.row_filter:
            return super().check(checker, scan, progress)
        return check_files(files.files, Job(checker, files.engine, files.text, scan), progress)


def paths_in(source: Any) -> list[Any] | None:
    """Return the paths that `source` names, or None if it is data."""
    if isinstance(source, str | os.PathLike):
        return [source]
    is_list = isinstance(source, Sequence | set | Iterator)
    listed = (sorted(source) if isinstance(source, set) else list(source)) if is_list else None
    if listed is not None and not all(isinstance(item, str | os.PathLike) for item in listed):
        raise TypeError("a list given to Dataset must hold paths or URLs")
    return listed


def memory_source(data: Any, npartitions: int, row_filter: RowFilter | None) -> TableSource:
    """Return a table or frame in memory as a source, with any schema in its Arrow metadata."""
    table, kind = from_memory(data, npartitions)
    carried = getattr(data, "schema", None) if kind.library == "arrow" else None
    schema = Schema.from_arrow(carried) if isinstance(carried, pa.Schema) else None
    return TableSource(filtered(table, row_filter), kind, schema)
