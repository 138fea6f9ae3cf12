"""The one way from a file to blocks."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.hive import PartitionColumns
from merlin_io.formats.reader import EmptyFileError, Reader, Split, UnreadableFileError
from merlin_io.scan.block_size import BLOCK_BYTES, bounded
from merlin_io.scan.fragment import Fragment
from merlin_schema import Schema
from merlin_schema.arrays.block import Block, Notice
from merlin_schema.checking.column_plan import UNNAMED_INDEX
from merlin_schema.checking.matching import Widths

ALL_EMPTY = "the file is empty, and so are all the others", "write them again"


class Mask(Protocol):
    """Leaves rows out of blocks, as a filter or a list of deleted rows does."""

    @property
    def columns(self) -> Sequence[str]:
        """The columns that it looks at."""

    def __call__(self, block: Block, columns: Sequence[str]) -> Block:
        """Return these columns of the rows that stay."""


@dataclass(frozen=True)
class _Masks:
    first: Mask
    second: Mask

    @property
    def columns(self) -> Sequence[str]:
        return [*self.first.columns, *self.second.columns]

    def __call__(self, block: Block, columns: Sequence[str]) -> Block:
        return self.second(self.first(block, [*columns, *self.second.columns]), columns)


@dataclass(frozen=True, kw_only=True)
class FileFragment(Fragment):
    """Some splits of an opened file, with the columns that its folders give it."""

    file: DataFile
    reader: Reader
    folders: PartitionColumns
    part_size: int
    mask: Mask | None = None

    @property
    def rows(self) -> int | None:
        """The rows of its splits, if the file tells them and no mask leaves some out."""
        if self.mask or not self.has_row_counts:
            return None
        return sum(split.rows or 0 for split in self.splits)

    @property
    def is_empty(self) -> bool:
        """Whether its file has not even a header, and so says nothing about the columns."""
        return isinstance(self.reader, _EmptyReader)

    @property
    def notices(self) -> list[Notice]:
        """The warnings from finding its file and from opening it."""
        return [*self.file.notices, *self.reader.notices]

    def masked(self, mask: Mask) -> "FileFragment":
        """Return it under one more mask, beside any for its deleted rows."""
        return replace(self, mask=_Masks(self.mask, mask) if self.mask else mask)

    def stored(self, columns: Sequence[str]) -> list[str]:
        """Return those of the columns that are in the file itself."""
        held = set(self.reader.arrow_schema.names)
        return [name for name in columns if name in held]

    def blocks(self, columns: Sequence[str], small: bool = False) -> Iterator[Block]:
        """Yield those of the columns that it has. Raise if the file changes on the way."""
        wanted = dict.fromkeys([*columns, *(self.mask.columns if self.mask else ())])
        with _blaming_change(self.file):
            for read in self.reader.read(self.stored(list(wanted)), self.splits, small):
                _refuse_if_changed(self.file, self.reader)
                block = self.folders.added_to(replace(read, file=self.index), wanted)
                parts = [block] if small and not self.mask else bounded(block, BLOCK_BYTES)
                yield from (self.mask(part, columns) if self.mask else part for part in parts)
        _refuse_if_changed(self.file, self.reader)  # It may have been cut short.

    def cut(self, streams: bool = False) -> list["FileFragment"]:
        """Return it in parts, if it is a whole file that has no splits of its own.

        `streams` is as for `Reader.cut`.
        """
        if self.splits != [Split()]:
            return [self]
        with _blaming_change(self.file):
            whole = replace(self, splits=self.reader.cut(self.part_size, streams))
        return [whole._part([split]) for split in whole.splits]

    def split(self) -> Iterator["FileFragment"]:
        """Yield runs of its splits that take about `part_size` bytes in memory."""
        if not self.has_row_counts:
            with naming(self.name):
                yield from self.cut()
            return
        run: list[Split] = []
        filled = 0
        for split in self.splits:
            more = self.reader.decoded_bytes(split)
            if run and filled + more > self.part_size:
                yield self._part(run)
                run, filled = [], 0
            run.append(split)
            filled += more
        if run:
            yield self._part(run)

    def _part(self, splits: Sequence[Split]) -> "FileFragment":
        return replace(self, splits=splits, size=self.size * len(splits) // len(self.splits))


@dataclass(frozen=True)
class ListedFile:
    """A file that has not been opened. Any thread or worker may open it.

    Attributes:
        open_reader: Gives the reader for a file.
        folder_types: Types the columns that come from its folders.
        part_size: About how many bytes go into one partition.
        has_siblings: Whether the source has other files, so that this one may be empty.
    """

    index: int
    file: DataFile
    open_reader: Callable[[DataFile], Reader]
    folder_types: Schema
    part_size: int
    has_siblings: bool = False

    @property
    def name(self) -> str:
        """What reports call it."""
        return self.file.name

    @property
    def size(self) -> int:
        """Its length in bytes."""
        return self.file.size

    @property
    def protocols(self) -> frozenset[str]:
        """The names of its store; none for the local disk."""
        return self.file.protocols

    def open(self) -> FileFragment:
        """Read the file's footer or its header, and return all of it as a fragment."""
        with _blaming_change(self.file):
            try:
                reader = self.open_reader(self.file)
                folders = PartitionColumns(self.file, reader.arrow_schema, self.folder_types)
            except EmptyFileError:
                if not self.has_siblings:
                    raise
                reader = _EmptyReader()
                folders = PartitionColumns(self.file, reader.arrow_schema, self.folder_types)
        _refuse_if_changed(self.file, reader)
        return self._fragment(reader, folders)

    def failing(self, error: Exception) -> "ListedFile":
        """Return it as a file that raises an error when it is opened, and that no log settles."""
        opener = partial(_raise, error)
        return ListedFile(self.index, self.file, opener, self.folder_types, self.part_size)

    def _fragment(self, reader: Reader, folders: PartitionColumns) -> FileFragment:
        return FileFragment(
            index=self.index,
            arrow_schema=folders.arrow_schema,
            name=self.name,
            size=self.size,
            protocols=self.protocols,
            widths=reader.widths,
            splits=[split for split in reader.splits if split.rows != 0],
            file=self.file,
            reader=reader,
            folders=folders,
            part_size=self.part_size,
        )


def columns_among(fragment: FileFragment, wanted: Collection[str] | None) -> pa.Schema:
    """Return the wanted columns that a file has; by default all but a frame's index."""
    if wanted is None:
        return pa.schema([f for f in fragment.arrow_schema if not UNNAMED_INDEX.fullmatch(f.name)])
    return pa.schema([column for column in fragment.arrow_schema if column.name in wanted])


def _raise(error: Exception, _: DataFile) -> Reader:
    raise error


class _EmptyReader(Reader):
    widths = Widths.NONE
    arrow_schema = pa.schema([])
    splits = ()
    notices = (Notice("file.empty", "the file is empty", "did the job that writes it finish?"),)

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        return iter(())


@contextmanager
def naming(file: str | None) -> Iterator[None]:
    """Put a file's name, if there is one, into an `UnreadableFileError`."""
    try:
        yield
    except UnreadableFileError as error:
        if file is None:
            raise
        raise UnreadableFileError(f"cannot read {file}: {error.message}", error.help) from None


@contextmanager
def _blaming_change(file: DataFile) -> Iterator[None]:
    """Look at a file's version after an error, since another file's bytes look like damage."""
    try:
        yield
    except Exception:
        _refuse_if_changed(file)
        raise


def _refuse_if_changed(file: DataFile, reader: Reader | None = None) -> None:
    if file.filesystem and reader and reader.verifies_requests:
        return
    try:
        file.refuse_if_replaced()
    except OSError as error:
        raise UnreadableFileError(f"the file cannot be read ({error})") from None
