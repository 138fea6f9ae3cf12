"""What the reader of every format gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pyarrow as pa

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.text_options import TextOptions
from merlin_schema import Schema
from merlin_schema.arrays.block import Block, Notice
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
    """How to open a file. Only text needs more than the `engine`.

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
    """A part of a file that can be read alone, such as a row group. By default, all of it."""

    number: int = 0
    first_row: int = 0
    rows: int | None = None  # None if only reading tells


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
    def splits(self) -> Sequence[Split]:
        """The parts that can be read alone, in order."""
        return [Split()]

    def read(
        self, columns: Sequence[str], splits: Sequence[Split], small: bool = False
    ) -> Iterator[Block]:
        """Yield the blocks of some splits, each with its first row. Strings may be dictionaries.

        `small` asks for blocks that fit the processor's cache, as they are only looked at.
        """
        first_row = 0
        for block in self.blocks(columns) if splits else ():
            yield replace(block, first_row=first_row)
            first_row += len(block)

    def statistics(self, column: str, splits: Sequence[Split]) -> Iterator[Statistics]:
        """Yield what can be trusted of a column in each of these splits, without reading it."""
        return (Statistics() for _ in splits)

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
