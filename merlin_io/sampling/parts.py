"""A sample as a lazy table, whose partitions are made where they are needed."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Partition
from merlin_schema.sampling.sampler import Sampler

PIECE_BYTES = 2**24


class _Part(Partition):
    rows: int
    is_fresh = True

    def __init__(self, sampler: Sampler, first: int, rows: int) -> None:
        self._sampler, self._first, self.rows = sampler, first, rows

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        rows = range(self._first, self._first + self.rows)[start:stop]
        step = max(PIECE_BYTES // self._sampler.row_bytes, 1)
        for first in rows[::step] or [rows.stop]:
            yield self._sampler.table(first, min(first + step, rows.stop), columns)


def sampled_parts(sampler: Sampler, part_bytes: int) -> Iterator[Partition]:
    """Yield a sample's partitions, which take about so much memory each."""
    step = max(part_bytes // sampler.row_bytes, 1)
    for first in range(0, sampler.rows, step):
        yield _Part(sampler, first, min(step, sampler.rows - first))


def sampled_table(sampler: Sampler, part_bytes: int) -> LazyTable:
    """Return a sample as a lazy table."""
    return LazyTable(sampler.table(0, 0).schema, lambda: list(sampled_parts(sampler, part_bytes)))
