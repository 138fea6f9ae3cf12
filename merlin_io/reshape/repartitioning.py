"""Repartitioning a table, or taking its first rows, without changing their order."""

from functools import partial
from itertools import pairwise

from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Joined, Partition, Span, spans_between
from merlin_io.tables.sizes import as_bytes, as_positive

_SAMPLED_PARTITIONS = 8
_SAMPLED_ROWS = 10_000


def repartitioned(table: LazyTable, count: int | None, size: int | str | None) -> LazyTable:
    """Return a table in `count` partitions of equal length, or in ones of about `size` bytes."""
    if (count is None) == (size is None):
        raise ValueError("give either npartitions or partition_size")
    if size is None:
        count = as_positive(count, "npartitions")
        return LazyTable(table.arrow_schema, partial(_equal_parts, table, count))
    limit = as_bytes(size, "partition_size")
    return LazyTable(table.arrow_schema, lambda: _equal_parts(table, _count_for(table, limit)))


def first_rows(table: LazyTable, rows: int) -> LazyTable:
    """Return the first rows of a table. Those after them are neither read nor counted."""

    def partitions() -> list[Partition]:
        taken: list[Partition] = []
        wanted = rows
        for part in table.partitions:
            if not wanted:
                break
            held = sum(map(len, part.read([], 0, wanted))) if part.rows is None else part.rows
            if count := min(held, wanted):
                taken.append(Joined([Span(part, 0, count)]))
                wanted -= count
        return taken

    return LazyTable(table.arrow_schema, partitions)


def _equal_parts(table: LazyTable, count: int) -> list[Partition]:
    spans, rows = table.spans(), sum(table.lengths())
    cuts = [rows * i // count for i in range(count + 1)]
    nothing = [Span(table.partitions[0], 0, 0)]
    return [Joined(spans_between(spans, start, stop) or nothing) for start, stop in pairwise(cuts)]


def _count_for(table: LazyTable, limit: int) -> int:
    """Return how many partitions keep within `limit` bytes, by the first rows of a few."""
    spans = [span for span in table.spans() if span.stop]
    if not spans:
        return 1
    sampled = spans[:: -(-len(spans) // _SAMPLED_PARTITIONS)]
    size = 0.0
    for partition, _, length in sampled:
        head = partition.whole(table.arrow_schema.names, 0, _SAMPLED_ROWS)
        size += head.nbytes / len(head) * length
    per_row = max(size / sum(span.stop for span in sampled), 1)
    return -(-sum(span.stop for span in spans) // max(int(limit / per_row), 1))
