"""What the reader of every format gives."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import pyarrow as pa


class UnreadableFileError(ValueError):
    """A file is damaged, or ambiguous. The message names the cause, and `help` the way out."""

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message, help)
        self.message, self.help = message, help

    def __str__(self) -> str:
        return f"{self.message}; {self.help}" if self.help else self.message


@dataclass(frozen=True)
class MalformedRow:
    """A record of a text file that is not a row of the table, such as one with too many cells."""

    line: int | None
    text: str
    problem: str


@dataclass(frozen=True)
class Block:
    """Some consecutive rows of a file.

    Attributes:
        table: The rows. A cell that did not parse is null here.
        unparsed: For each column with such cells, a string array as long as the table, which
            holds their text and is null elsewhere.
        malformed: The records among these rows that are not in the table.
        line_of: For a text file, gives the line (from 1) where a row of this block starts.
            It may be slow, as it is only asked about the few rows that a report shows.
    """

    table: pa.Table
    unparsed: Mapping[str, pa.Array] = field(default_factory=dict)
    malformed: Sequence[MalformedRow] = ()
    line_of: Callable[[int], int] | None = None


class Reader(Protocol):
    """One file's columns and rows. It holds nothing open between calls, and can be pickled."""

    @property
    def arrow_schema(self) -> pa.Schema:
        """The file's columns in order, repeated names included, as `blocks` types them."""

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield every row in order, in bounded memory. With no columns, tables still have rows."""
