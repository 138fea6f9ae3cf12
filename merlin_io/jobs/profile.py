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
from merlin_schema.profiling.segments import SegmentProfiles, Segments, added
from merlin_schema.profiling.table import Profile, profile_array

_FEWEST_ROWS, _ENOUGH_BYTES = 2**17, 2**25


@dataclass
class ProfileJob(Job[Profile, Profile]):
    """Summarises these columns. The order of merging is fixed, and so is the result."""

    columns: Sequence[str] = ()

    def update(self, partial: Profile | None, scan: Scan, block: Block) -> Profile:
        """Return a profile with a block's rows in it."""
        named = zip(block.table.column_names, block.table.columns, strict=True)
        more = Profile(len(block), {name: profile_array(name, array) for name, array in named})
        return more if partial is None else partial + more

    def fold(self, scan: Scan, blocks: Iterator[Block]) -> Any:
        """Return the profile of one scan."""
        return super().fold(scan, _gathered(blocks))

    def merge(self, partials: list[Profile]) -> Profile:
        """Return the sum of profiles."""
        return reduce(add, partials)

    def finish(self, partials: Iterator[Profile]) -> Profile:
        """Return the profile of all rows."""
        return merged_in_tree(self.merge, partials)


@dataclass
class SegmentsJob(Job[SegmentProfiles, SegmentProfiles]):
    """Summarises these columns in each segment, likewise."""

    segments: Segments
    columns: Sequence[str] = ()

    def update(self, partial: SegmentProfiles | None, scan: Scan, block: Block) -> SegmentProfiles:
        """Return profiles with a block's rows in them."""
        arrays = dict(zip(block.table.column_names, block.table.columns, strict=True))
        return added(partial or {}, self.segments.profiles(arrays))

    def fold(self, scan: Scan, blocks: Iterator[Block]) -> Any:
        """Return the profiles of one scan."""
        return super().fold(scan, _gathered(blocks))

    def merge(self, partials: list[SegmentProfiles]) -> SegmentProfiles:
        """Return the sum of each segment's profiles."""
        return reduce(added, partials)

    def finish(self, partials: Iterator[SegmentProfiles]) -> SegmentProfiles:
        """Return the profiles of all rows."""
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
