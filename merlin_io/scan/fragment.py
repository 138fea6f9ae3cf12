"""A fragment is a part of a source that can be read alone."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import pyarrow as pa

from merlin_io.execute.progress import Gauge
from merlin_io.execute.sharing import lean_task
from merlin_io.formats.reader import Split
from merlin_schema.arrays.block import Block
from merlin_schema.checking.matching import Widths


@dataclass(frozen=True, kw_only=True)
class Fragment(ABC):
    """Some splits of one file, or one partition of a table that is not in files.

    Attributes:
        index: The number of its file or partition, which its blocks carry.
        arrow_schema: Its columns, in the types that they are held in.
        name: What reports call its file; None for other data.
        size: Its share of its file's stored bytes, for progress.
        protocols: The names of its file's store; none for the local disk.
        widths: Which widths of types its format keeps.
        splits: Its parts that can be read alone.
    """

    index: int
    arrow_schema: pa.Schema
    name: str | None = None
    size: int = 0
    protocols: frozenset[str] = frozenset()
    widths: Widths = Widths.ALL
    splits: Sequence[Split] = (Split(),)

    @abstractmethod
    def blocks(self, columns: Sequence[str], small: bool = False) -> Iterator[Block]:
        """Yield these columns of its rows, in order. `small` is as for `Reader.read`."""

    def open(self) -> Self:
        """Return itself. A job calls this on fragments and on `ListedFile`s alike."""
        return self

    @property
    def has_row_counts(self) -> bool:
        """Whether its file tells the rows of each split. If not, it is read as a stream."""
        return not self.splits or self.splits[0].rows is not None

    @property
    def rows(self) -> int | None:
        """How many rows it gives, or None if only reading tells."""
        return None

    @property
    def expected_rows(self) -> int | None:
        """The rows to measure progress against, if they are known."""
        return self.rows

    @property
    def is_standalone(self) -> bool:
        """Whether it can be sent to a worker and read there, with no Dask graph behind it."""
        return True

    @property
    def uses_device(self) -> bool:
        """Whether reading it calls CUDA, which is then left to one thread."""
        return False

    def keep(self) -> None:  # noqa: B027 - most fragments have nothing to keep
        """Run any shuffle behind its rows and hold the result, because several passes follow."""

    def task(self, columns: Sequence[str], function: Callable[..., Any], *arguments: Any) -> Any:
        """Return a Dask task for `function(fragment, *arguments)`, which may read these columns."""
        return lean_task(partial(function, self), *arguments, on_device=self.uses_device)


class Scan(NamedTuple):
    """One unit of work: some columns of a fragment."""

    fragment: Fragment
    columns: Sequence[str]
    gauge: Gauge | None = None  # Tells how far it is, if anyone is watching.
    constraints: Sequence[int] | None = None  # For a check: positions among its plan's.
