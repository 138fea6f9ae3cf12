"""What the reader of every format gives."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import pyarrow as pa

from merlin_schema.arrays.block import Block


class UnreadableFileError(ValueError):
    """A file is damaged, or ambiguous. The message names the cause, and `help` the way out."""

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(message, help)
        self.message, self.help = message, help

    def __str__(self) -> str:
        return f"{self.message}; {self.help}" if self.help else self.message


class Reader(Protocol):
    """One file's columns and rows. It holds nothing open between calls, and can be pickled."""

    @property
    def arrow_schema(self) -> pa.Schema:
        """The file's columns in order, repeated names included, as `blocks` types them."""

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield every row in order, in bounded memory. With no columns, tables still have rows."""
