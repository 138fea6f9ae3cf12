"""Profiling a table in one scan."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import pyarrow as pa

from merlin_io.execute.executor import merged_in_tree
from merlin_io.scan.fragment import Scan
from merlin_io.scan.job import Job
from merlin_io.tables.partitions import joined
from merlin_schema.arrays.block import Block
from merlin_schema.profiling.segments import Segments
from merlin_schema.profiling.table import Profile, profile_array

_FEWEST_ROWS, _ENOUGH_BYTES = 2**17, 2**25


@dataclass
class ProfileJob(Job[Any, Any]):
    """Summarises these columns. The order of merging is fixed, and so is the result.

    That is a `Profile`, or with `segments` their `SegmentProfiles`.
    """

    columns: Sequence[str] = ()
    segments: Segments | None = None

    def update(self, partial: Any, scan: Scan, block: Block) -> Any:
        """Return a result with a block's rows in it."""
        arrays = dict(zip(block.table.column_names, block.table.columns, strict=True))
        more = (
            self.segments.profiles(arrays)
            if self.segments
            else Profile(len(block), {n: profile_array(n, array) for n, array in arrays.items()})
        )
        return more if partial is None else partial + more

    def fold(self, scan: Scan, blocks: Iterator[Block]) -> Any:
        """Return the result of one scan."""
        return super().fold(scan, _gathered(blocks))

    def merge(self, partials: list[Any]) -> Any:
        """Return the sum of results."""
        return reduce(add, partials)

    def finish(self, partials: Iterator[Any]) -> Any:
        """Return the result for all rows."""
        return merged_in_tree(self.merge, partials)


def _gathered(blocks: Iterator[Block]) -> Iterator[Block]:
    """Join small blocks, since each one costs a merge of every column."""
    waiting: list[pa.Table] = []
    rows = size = 0
    for block in blocks:
        waiting.append(block.table)
        rows, size = rows + len(block), size + block.table.get_total_buffer_size()
        if rows >= _FEWEST_ROWS or size >= _ENOUGH_BYTES:
            yield Block(joined(waiting))
            waiting, rows, size = [], 0, 0
    if waiting:
        yield Block(joined(waiting))
