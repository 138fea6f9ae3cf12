"""What the reader of every format gives."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.text_options import TextOptions
from merlin_schema import Schema
from merlin_schema.arrays.block import SPLIT_ROWS, Block, Notice
from merlin_schema.arrays.column import Column
from merlin_schema.checking.column_plan import Statistics
from merlin_schema.checking.matching import Widths


class UnreadableFileError(ValueError):
    """A file is damaged, or ambiguous. The message names the cause, and `help` the way out."""

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message, help)
        self.message, self.help = message, help

    def __str__(self) -> str:
        return f"{self.message}; {self.help}" if self.help else self.message


class EmptyFileError(UnreadableFileError):
    """A text file has no header and no rows. Beside other files, it is passed over."""


class ReadOptions(NamedTuple):
    """How to open a file. Only text and TFRecord need more than the `engine`.

    Attributes:
        engine: The name of its format, if its content and suffix should not decide.
        schema: Gives its columns their types.
        text: What need not be detected.
        whole: Whether undeclared columns are typed from all rows, and not just the first ones.
    """

    engine: str | None = None
    schema: Schema | None = None
    text: TextOptions = TextOptions()
    whole: bool = False


class Split(NamedTuple):
    """A part of a file that can be read alone, such as a row group. By default, all of it.

    Attributes:
        rows: None if only reading tells.
        size: If the file is cut by bytes, how many each split has, but for the last.
    """

    number: int = 0
    first_row: int = 0
    rows: int | None = None
    size: int = 0
    is_last: bool = True

    def holds(self, offset: int) -> bool:
        """Return whether records that start at this byte belong to it."""
        start = self.number * self.size
        return start <= offset and (self.is_last or offset < start + self.size)


def byte_splits(length: int, size: int) -> list[Split]:
    """Return the splits of `length` bytes that have `size` bytes each."""
    count = -(-length // size)
    splits = [Split(n, n * SPLIT_ROWS, None, size, n == count - 1) for n in range(count)]
    return splits if count > 1 else [Split()]


class Reader(ABC):
    """One file's columns and rows. It holds nothing open between calls, and can be pickled.

    A format without an index needs only `arrow_schema` and `blocks`.

    Attributes:
        widths: Which widths of types the format keeps.
        verifies_requests: Whether it checks a remote file's version itself, after each request.
    """

    widths = Widths.ALL
    verifies_requests = False

    @classmethod
    def for_file(cls, file: DataFile, options: ReadOptions) -> "Reader":
        """Return the reader of a file. By default the class takes nothing else."""
        return cls(file)  # type: ignore[call-arg]

    @property
    @abstractmethod
    def arrow_schema(self) -> pa.Schema:
        """The file's columns in order, repeated names included."""

    @abstractmethod
    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield every row in order, in bounded memory. With no columns, tables still have rows."""

    @property
    def notices(self) -> Sequence[Notice]:
        """What it guessed on opening the file, and may have got wrong."""
        return ()

    @property
    def respelled(self) -> Mapping[str, str]:
        """The names in its header that it reads as a schema spells them, with that spelling."""
        return {}

    @property
    def decimal_mark(self) -> str | None:
        """The mark that its floats show, if it is text that follows a locale."""
        return None

    @property
    def splits(self) -> Sequence[Split]:
        """The parts that can be read alone, in order."""
        return [Split()]

    def cut(self, size: int, streams: bool = False) -> Sequence[Split]:
        """Return splits of about `size` bytes, for a file that has none of its own.

        With `streams`, also cut one that can only be read from its start, such as a gzip file.
        """
        return [Split()]

    def locate_splits(self) -> None:  # noqa: B027 - most readers need no pass for it
        """Find now where the splits from `cut` start, if that otherwise waits for a read."""

    def blocks_of(self, columns: Sequence[str], split: Split) -> Iterator[Block]:
        """Yield the rows of one of the splits that `cut` gave."""
        return self.blocks(columns)

    def read(
        self, columns: Sequence[str], splits: Sequence[Split], small: bool = False
    ) -> Iterator[Block]:
        """Yield the blocks of some splits, each with its first row. Strings may be dictionaries.

        `small` asks for blocks that fit the processor's cache, as they are only looked at.
        """
        for split in splits:
            first_row = split.first_row
            for block in self.blocks_of(columns, split):
                yield replace(block, first_row=first_row, stop_row=first_row + len(block))
                first_row += len(block)

    @property
    def needs_siblings(self) -> bool:
        """Whether even its declared columns may have to be `widened` to suit other files."""
        return False

    def beside_points(self) -> "Reader":
        """Return a reader of text whose sibling files have a decimal point."""
        return self

    def blank_among(self, columns: Collection[str]) -> Collection[str]:
        """Return those that are inferred as strings only because all their cells spell null."""
        return ()

    def widened(self, found: Mapping[str, Sequence[pa.DataType]]) -> "Reader":
        """Return a reader of text whose inferred types suit those `found` in its sibling files."""
        return self

    def statistics(self, column: str, splits: Sequence[Split]) -> list[Statistics]:
        """Return what can be trusted of a column in each of these splits, without reading it."""
        return [Statistics()] * len(splits)

    def decoded_bytes(self, split: Split, column: str | None = None) -> int:
        """Return roughly the memory that a split, or one column of it, takes; 0 if unknown."""
        return 0

    def decodable_on_device(
        self, columns: Sequence[str], types: Mapping[str, pa.DataType]
    ) -> list[str]:
        """Return the columns that `read_on_device` can give, to be cast to these types."""
        return []

    def read_on_device(self, columns: Sequence[str], splits: Sequence[Split]) -> dict[str, Column]:
        """Return columns of some splits, decoded on a device."""
        raise NotImplementedError
