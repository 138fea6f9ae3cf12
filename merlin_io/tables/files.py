"""The files of a source: opening them as fragments, and reading them as one lazy table."""

import operator
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.execute.executor import map_on_threads
from merlin_io.execute.progress import Pass, context_for
from merlin_io.formats.detect import open_reader
from merlin_io.formats.hive import integer_partitions
from merlin_io.formats.reader import Reader, ReadOptions, UnreadableFileError
from merlin_io.formats.text_options import TextOptions
from merlin_io.scan.files import ALL_EMPTY, FileFragment, ListedFile, columns_among, naming
from merlin_io.scan.logged_files import LoggedFile
from merlin_io.tables.casting import may_be_absent, target_field, types_of
from merlin_io.tables.common_types import common_schema
from merlin_io.tables.file_partitions import FilePartition
from merlin_io.tables.filters import RowFilter
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.pruning import pruned, without_ruled_out
from merlin_io.tables.text_types import F, in_shared_types
from merlin_schema import Schema, dtypes
from merlin_schema.checking.matching import Widths

_Opener = Callable[[ListedFile], FileFragment]
_OPENED_AT_ONCE = 16


@dataclass(frozen=True)
class Files:
    """Data files, and how to read them."""

    files: Sequence[DataFile]
    engine: str | None = None
    text: TextOptions = field(default_factory=TextOptions)
    part_size: int = 128 * 10**6
    columns: Sequence[str] | None = None
    row_filter: RowFilter | None = None
    _readers: dict[DataFile, Reader] = field(default_factory=dict)  # No schema changes these.
    _inferred: dict[tuple[DataFile, ...], list[FileFragment]] = field(default_factory=dict)

    def column_names(self, schema: Schema | None) -> list[str]:
        """Return the names of the columns that any file has."""
        names = (columns_among(file, None).names for file in self.open_all(schema, True))
        return list(dict.fromkeys(name for some in names for name in some))

    def table(self, schema: Schema | None, vet: bool = True) -> LazyTable:
        """Open every file, and return their rows in types that can hold them all.

        With `vet`, warn of guesses, and refuse a name in `dtypes` that is no column.
        """
        untyped = schema is None or any(column.dtype == dtypes.unknown for column in schema)
        opened = self.open_all(schema, untyped or self.row_filter is not None)
        if vet:
            self._refuse_unknown_dtypes(opened, schema)
            warn_of_guesses(opened)
        opened = [file for file in opened if not file.is_empty]
        if self.text != TextOptions() and all(f.widths is not Widths.NONE for f in opened):
            kind = "Parquet" if all(f.widths is Widths.NO_SECONDS for f in opened) else "not text"
            warnings.warn(f"the files are {kind}, so options for text have no effect", stacklevel=2)
        chosen = self.columns if schema is None else schema.column_names
        filtered_on = self.row_filter.columns if self.row_filter else ()
        wanted = None if chosen is None else {*chosen, *filtered_on}
        found = common_schema((f.file.name, self._as_stated(f, wanted)) for f in opened)
        mask, types = self.row_filter and self.row_filter.mask_for(opened), types_of(found)
        opened = [file for file in opened if not mask or mask.possible_in(file.folders)]
        _notice_absent_columns(opened, found.names, schema)

        def partitions() -> list[FilePartition]:
            kept = (mask.applied_to(f, trust_statistics=True) if mask else f for f in opened)
            return [FilePartition(run, types) for f in kept if f for run in f.split()]

        return LazyTable(found, partitions)

    def fragments(
        self, schema: Schema, whole: bool, trust_statistics: bool
    ) -> Sequence[FileFragment | ListedFile]:
        """Return the files for a check. Without a filter, the job opens each in its turn.

        With `whole`, text is typed from all its rows.
        """
        if self.text.dtypes:
            self._refuse_unknown_dtypes(self._listed(schema, False), schema)
        if self.row_filter is None:
            return self.open_all(schema, True) if whole else self._listed(schema, False)
        listed, passing = self._pruned(schema, True, trust_statistics)
        # A filter compares in the types that all files share, so the others are opened first.
        tried = self._try_all(listed, lambda file: file if file.index in passing else file.open())
        opened = [file for file in tried if isinstance(file, FileFragment) and not file.is_empty]
        if not opened:
            return tried
        logged = [file.from_log() for file in tried if isinstance(file, LoggedFile)]
        mask = self.row_filter.mask_for([*opened, *logged])
        kept = (
            mask.applied_to(f, trust_statistics)
            if isinstance(f, FileFragment) and not f.is_empty
            else f
            for f in tried
        )
        wanted = [file for file in kept if file]
        if all(isinstance(file, FileFragment) and file.is_empty for file in wanted):
            wanted.append(replace(opened[0], splits=[], mask=mask))
        return [replace(file, index=index) for index, file in enumerate(wanted)]

    def open_all(self, schema: Schema | None, whole: bool) -> list[FileFragment]:
        """Open every file. With `whole`, text is typed from all its rows."""
        is_inferred = whole and schema is None
        if is_inferred and (known := self._inferred.get(tuple(self.files))):
            return known
        if self.row_filter:  # What failed to open raises its error now, unless it is ruled out.
            listed, _ = self._pruned(schema, whole, trust_statistics=True)
            opened = list(map(_opened, self._try_all(listed, self._open, whole)))
        else:
            opened = _open_each(
                self._listed(schema, whole), partial(_opened, open_one=self._open), whole
            )
        if all(file.is_empty for file in opened):
            raise UnreadableFileError(f"cannot read {opened[0].name}: {ALL_EMPTY[0]}", ALL_EMPTY[1])
        if schema is None:
            self._refuse_unknown_dtypes(opened, schema)
        if is_inferred:
            self._inferred[tuple(self.files)] = opened
        return opened

    def _refuse_unknown_dtypes(
        self, files: Sequence[FileFragment | ListedFile], schema: Schema | None
    ) -> None:
        """Open files until each name is found. A declared column's absence is reported anyway."""
        unknown = [name for name in self.text.dtypes or () if name not in (schema or ())]
        for listed in files:
            if not unknown:
                return
            try:
                file = listed.open()
            except (UnreadableFileError, OSError):
                return  # It may have the column, and its own error follows.
            held = {*file.arrow_schema.names, *file.reader.respelled}
            unknown = [name for name in unknown if name not in held]
        if unknown:
            raise ValueError(f"dtypes (--dtypes) names {unknown[0]!r}, but no file has that column")

    def _as_stated(self, file: FileFragment, wanted: Collection[str] | None) -> pa.Schema:
        """Return a file's columns in the widths of `dtypes`, as text is parsed in the widest."""
        held = columns_among(file, wanted)
        if not self.text.dtypes or file.widths is not Widths.NONE:
            return held
        text = self.text.respelled(file.reader.respelled)
        stated = (None if text.is_hex(n) else text.column(n, None) for n in held.names)
        return pa.schema(target_field(c, f) if c else f for c, f in zip(stated, held, strict=True))

    def _listed(self, schema: Schema | None, whole: bool) -> list[ListedFile]:
        opener = partial(open_reader, options=ReadOptions(self.engine, schema, self.text, whole))
        folder_types = integer_partitions(self.files, schema) + schema
        alike = opener, folder_types, self.part_size, len(self.files) > 1
        return [
            (LoggedFile if file.entry else ListedFile)(at, file, *alike)
            for at, file in enumerate(self.files)
        ]

    def _pruned(
        self, schema: Schema | None, whole: bool, trust_statistics: bool
    ) -> tuple[list[ListedFile], set[int]]:
        assert self.row_filter
        listed = self._listed(schema, whole)
        headers = self._listed(schema, False) if whole else listed
        return pruned(listed, headers, self.row_filter, trust_statistics)

    def _open(self, listed: ListedFile) -> FileFragment:
        if known := self._readers.get(listed.file):
            listed = replace(listed, open_reader=lambda _: known)
        fragment = listed.open()
        if fragment.widths is not Widths.NONE:
            self._readers[listed.file] = fragment.reader
        return fragment

    def _try_all(
        self,
        listed: Sequence[ListedFile],
        open_one: Callable[[ListedFile], FileFragment | ListedFile],
        whole: bool = True,
    ) -> list[FileFragment | ListedFile]:
        """Open the files under a filter, and leave out the damaged ones that it rules out.

        Any other file that fails is returned unopened, and raises the same error when it is opened
        again. A second try could succeed, and would then read the file without the filter.
        """
        assert self.row_filter

        def attempt(file: ListedFile) -> FileFragment | ListedFile:
            try:
                return open_one(file)
            except (UnreadableFileError, OSError) as error:
                return file.failing(error)

        return without_ruled_out(_open_each(listed, attempt, whole), self.row_filter)


def _open_each(
    listed: Sequence[ListedFile], open_one: Callable[[ListedFile], F], whole: bool
) -> list[F]:
    """Typing text from all its rows is a pass over the data, so it shows progress."""
    typing = Pass(sum(file.size for file in listed), "B", tentative=True)
    contexts = [context_for(typing.gauges(f.size, 1)[0] if whole else None) for f in listed]
    calls = [partial(c.run, open_one, f) for c, f in zip(contexts, listed, strict=True)]
    opened: list[F] = list(map_on_threads(operator.call, calls, _OPENED_AT_ONCE))
    typing.finish()
    is_open = any(isinstance(f, FileFragment) and f.reader.needs_siblings for f in opened)
    return in_shared_types(listed, opened) if whole or is_open else opened


def _opened(file: FileFragment | ListedFile, open_one: _Opener = ListedFile.open) -> FileFragment:
    with naming(file.name):
        return open_one(file) if isinstance(file, ListedFile) else file


def warn_of_guesses(opened: Sequence[FileFragment]) -> None:
    """Warn once of each kind of guess that the files' readers made."""
    kinds: dict[tuple[str, str], list[str]] = {}
    for file in opened:
        for notice in file.notices:
            kinds.setdefault((notice.rule, notice.column), []).append(notice.text(file.file.name))
    for first, *others in kinds.values():
        warnings.warn(first + (f" ({len(others):,} more like it)" if others else ""), stacklevel=2)


def _notice_absent_columns(
    opened: Sequence[FileFragment], names: list[str], schema: Schema | None
) -> None:
    lacking: dict[str, list[str]] = {}
    for file in opened:
        for name in set(names).difference(file.arrow_schema.names):
            lacking.setdefault(name, []).append(file.file.name)
    for name in (name for name in names if name in lacking):
        first, *others = lacking[name]
        where = first + (f" and {len(others):,} more files" if others else "")
        column = schema.get(name) if schema else None
        if column is None:
            warnings.warn(f"column {name!r} is absent from {where}, and null there", stacklevel=2)
        elif not may_be_absent(column):
            raise ValueError(f"column {name!r} is absent from {where}, but the schema requires it")
