"""The files of a source: opening them as fragments, and reading them as one lazy table."""

import operator
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import TypeVar

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.execute.executor import map_on_threads
from merlin_io.execute.progress import Pass, context_for
from merlin_io.formats.detect import open_reader
from merlin_io.formats.hive import PartitionColumns, folder_values
from merlin_io.formats.reader import Reader, ReadOptions, UnreadableFileError
from merlin_io.formats.text_options import TextOptions
from merlin_io.scan.files import ALL_EMPTY, FileFragment, ListedFile, naming
from merlin_io.tables.casting import may_be_absent, target_field, types_of
from merlin_io.tables.common_types import common_schema
from merlin_io.tables.file_partitions import FilePartition
from merlin_io.tables.filters import FilterMask, RowFilter
from merlin_io.tables.lazy_table import LazyTable
from merlin_schema import ColumnSchema, Schema, dtypes
from merlin_schema.checking.column_plan import UNNAMED_INDEX
from merlin_schema.checking.matching import Widths

F = TypeVar("F", FileFragment, FileFragment | ListedFile)

_Opener = Callable[[ListedFile], FileFragment]
_OPENED_AT_ONCE = 16
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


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
        mask, types = self._mask(opened), types_of(found)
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
        # A filter compares in the types that all files share, so each one is opened first.
        tried = self._try_all(self._unpruned(schema, True, trust_statistics), ListedFile.open)
        opened = [file for file in tried if isinstance(file, FileFragment) and not file.is_empty]
        if not opened or not (mask := self._mask(opened)):
            return tried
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
        listed = self._unpruned(schema, whole, trust_statistics=True)
        if self.row_filter:  # What failed to open raises its error now, unless it is ruled out.
            opened = list(map(_opened, self._try_all(listed, self._open, whole)))
        else:
            opened = _open_each(listed, partial(_opened, open_one=self._open), whole)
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
        folder_types = _integer_partitions(self.files, schema) + schema
        return [
            ListedFile(at, file, opener, folder_types, self.part_size, len(self.files) > 1)
            for at, file in enumerate(self.files)
        ]

    def _unpruned(
        self, schema: Schema | None, whole: bool, trust_statistics: bool
    ) -> list[ListedFile]:
        """Return the files that a filter does not rule out unopened, and one at least."""
        listed = self._listed(schema, whole)
        if self.row_filter and all(file.entry for file in self.files):
            described = [
                replace(f.described(), folders=PartitionColumns.of_table(f.file)) for f in listed
            ]
            mask = self._mask(described)
            assert mask
            masked = (mask.applied_to(fragment, trust_statistics) for fragment in described)
            is_kept = [bool(left and left.splits) for left in masked]
        elif self.row_filter and self.row_filter.where:  # With `filters`, every file gives types.
            is_kept = self._in_possible_folders(schema)
        else:
            return listed
        kept = list(compress(listed, is_kept))
        return [replace(file, index=index) for index, file in enumerate(kept or listed[:1])]

    def _in_possible_folders(self, schema: Schema | None) -> list[bool]:
        """Judge the files by their folders. The last one is opened, to stand for the others."""
        assert self.row_filter
        keys = {key for file in self.files for key, _ in folder_values(file, schema)}
        if not keys.isdisjoint(self.row_filter.columns):
            # If that file does not suit the filter, opening them all will settle it.
            with suppress(UnreadableFileError, OSError, ValueError):
                last = self._listed(schema, False)[-1]
                sample, alike = last.open(), {}
                places = [(file.outer_partition, file.partition) for file in self.files]
                for place, file in dict(zip(places, self.files, strict=True)).items():
                    folders = PartitionColumns(file, sample.reader.arrow_schema, last.folder_types)
                    alike[place] = replace(
                        sample, folders=folders, arrow_schema=folders.arrow_schema
                    )
                if not sample.is_empty and (mask := self._mask(list(alike.values()))):
                    possible = {p for p, file in alike.items() if mask.possible_in(file.folders)}
                    return [place in possible for place in places]
        return [True] * len(self.files)

    def _open(self, listed: ListedFile) -> FileFragment:
        if known := self._readers.get(listed.file):
            listed = replace(listed, open_reader=lambda _: known)
        fragment = listed.open()
        if fragment.widths is not Widths.NONE:
            self._readers[listed.file] = fragment.reader
        return fragment

    def _try_all(
        self, listed: Sequence[ListedFile], open_one: _Opener, whole: bool = True
    ) -> list[FileFragment | ListedFile]:
        """Open the files under a filter, and leave out the damaged ones that it rules out.

        Any other file that fails is returned unopened, and raises the same error when it is opened
        again. A second try could succeed, and would then read the file without the filter.
        """

        def attempt(file: ListedFile) -> FileFragment | ListedFile:
            try:
                return open_one(file)
            except (UnreadableFileError, OSError) as error:
                return replace(file, open_reader=partial(_raise, error))

        tried = _open_each(listed, attempt, whole)
        opened = [file for file in tried if isinstance(file, FileFragment) and not file.is_empty]
        if not opened or all(isinstance(file, FileFragment) for file in tried):
            return tried
        mask, nothing = self._mask(opened), pa.schema([])
        # Where the other files hold a column themselves, a folder's text need not be its value.
        if mask is None or any(key not in f.folders for f in opened for key, _ in f.file.partition):
            return tried
        return [
            file
            for file in tried
            if isinstance(file, FileFragment)
            or mask.possible_in(PartitionColumns(file.file, nothing, file.folder_types))
        ]

    def _mask(self, opened: Sequence[FileFragment]) -> FilterMask | None:
        if self.row_filter is None:
            return None
        wanted = self.row_filter.columns
        found = common_schema((f.file.name, columns_among(f, wanted)) for f in opened)
        if len(found) < len(wanted):  # The error can then offer a near name.
            others = (c for c in opened[0].arrow_schema if c.name not in wanted)
            found = pa.schema([*found, *others])
        return self.row_filter.mask(found)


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
    return _settled(listed, opened) if whole or is_open else opened


def _opened(file: FileFragment | ListedFile, open_one: _Opener = ListedFile.open) -> FileFragment:
    with naming(file.name):
        return open_one(file) if isinstance(file, ListedFile) else file


def _raise(error: Exception, _: DataFile) -> Reader:
    raise error


def columns_among(fragment: FileFragment, wanted: Collection[str] | None) -> pa.Schema:
    """Return the wanted columns that a file has; by default all but a frame's index."""
    if wanted is None:
        return pa.schema([f for f in fragment.arrow_schema if not UNNAMED_INDEX.fullmatch(f.name)])
    return pa.schema([column for column in fragment.arrow_schema if column.name in wanted])


def warn_of_guesses(opened: Sequence[FileFragment]) -> None:
    """Warn once of each kind of guess that the files' readers made."""
    kinds: dict[tuple[str, str], list[str]] = {}
    for file in opened:
        for notice in file.reader.notices:
            kinds.setdefault((notice.rule, notice.column), []).append(notice.text(file.file.name))
    for first, *others in kinds.values():
        warnings.warn(first + (f" ({len(others):,} more like it)" if others else ""), stacklevel=2)


def _settled(listed: Sequence[ListedFile], opened: list[F]) -> list[F]:
    """Give text files the types that all their cells fit, as if they were one file."""
    texts = {f.index: f for f in opened if isinstance(f, FileFragment) and f.widths is Widths.NONE}

    def reopen(change: Callable[[Reader], Reader]) -> None:
        for at, file in texts.items():
            with naming(file.name):
                if (reader := change(file.reader)) is not file.reader:
                    texts[at] = replace(listed[at], open_reader=lambda _: reader).open()

    if len(texts) > 1 and any(file.reader.decimal_mark == "." for file in texts.values()):
        reopen(operator.methodcaller("beside_points"))
    disputed = _disputed(texts.values(), {})
    blank = {at: file.reader.blank_among(disputed) for at, file in texts.items()}
    for _ in range(2):  # A file that the widest type does not hold gives strings. Then all do.
        if disputed := _disputed(texts.values(), blank):
            reopen(operator.methodcaller("widened", disputed))
    return [texts.get(file.index, file) for file in opened]


def _disputed(
    texts: Iterable[FileFragment], blank: Mapping[int, Collection[str]]
) -> dict[str, list[pa.DataType]]:
    """Return the types of each column that has several. Those of blank columns are left out."""
    found: dict[str, dict[pa.DataType, bool]] = {}
    for file in texts:
        for column in (c for c in file.reader.arrow_schema if c.type != pa.null()):
            counts = found.setdefault(column.name, {})
            counts[column.type] = counts.get(column.type) or column.name not in blank.get(
                file.index, ()
            )
    return {n: [t for t in counts if counts[t]] for n, counts in found.items() if len(counts) > 1}


def _integer_partitions(files: Sequence[DataFile], schema: Schema | None) -> Schema:
    """Return the folder columns whose values are all plain integers. The others are strings."""
    values: dict[str, set[str]] = {}
    for name, text in {pair for file in files for pair in folder_values(file, schema)}:
        values.setdefault(name, set()).update([] if text is None else [text])
    whole = (name for name, texts in values.items() if all(map(_PLAIN_INTEGER.fullmatch, texts)))
    return Schema(ColumnSchema(name, dtype="int64") for name in sorted(whole))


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
