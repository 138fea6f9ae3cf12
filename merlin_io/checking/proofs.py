"""Settling what a Parquet footer can settle, and sharing out the rest."""

from collections.abc import Collection, Iterator

import pyarrow.parquet as pq

from merlin_io.formats.parquet.reader import ParquetReader, Piece
from merlin_io.formats.parquet.statistics import UNKNOWN, FooterColumn
from merlin_schema.checking.table_plan import TablePlan
from merlin_schema.checking.tally import Tally

_LOT_BYTES = 32 * 2**20
_PIECE_COLUMNS = 256  # Each open column has buffers of its own.


def settle_from_footer(
    reader: ParquetReader, plan: TablePlan, tally: Tally, trust: bool
) -> list[list[Piece]]:
    """Count the chunks that need no reading. Return the others, in lots of about equal size."""
    groups = {i: reader.metadata.row_group(i) for i, rows in enumerate(reader.group_rows) if rows}
    types = dict(zip(reader.arrow_schema.names, reader.arrow_schema.types, strict=True))
    unsettled: dict[int, list[str]] = {index: [] for index in groups}
    for name, column in plan.columns.items():
        if not trust or column.needs_values or name in plan.tied or not reader.leaves.get(name):
            for names in unsettled.values():
                names.append(name)
            continue
        footer = None
        if column.prove(UNKNOWN, 1) is None:
            footer = FooterColumn(reader.metadata, reader.leaves[name], types[name])
        proved_rows = proved_nulls = 0
        for index, group in groups.items():
            rows = reader.group_rows[index]
            nulls = column.prove(footer.statistics(group), rows) if footer else 0
            if nulls is None:
                unsettled[index].append(name)
            else:
                proved_rows, proved_nulls = proved_rows + rows, proved_nulls + nulls
        column.count_proved(tally, proved_rows, proved_nulls)
    tally.chunks_proved += len(groups) * len(plan.columns) - sum(map(len, unsettled.values()))

    lots: list[list[Piece]] = []
    filled = _LOT_BYTES
    for index, names in unsettled.items():
        for columns, size in _split(reader, groups[index], names, plan.tied):
            if filled >= _LOT_BYTES:
                lots.append([])
                filled = 0
            lots[-1].append(Piece(index, columns))
            filled += size
    return lots


def _split(
    reader: ParquetReader, group: pq.RowGroupMetaData, names: list[str], tied: Collection[str]
) -> Iterator[tuple[list[str], int]]:
    """Split a large row group by columns, so that several cores can work on it."""
    columns: list[str] = []
    size = 0
    for name in sorted(names, key=lambda name: name not in tied):
        if (size >= _LOT_BYTES or len(columns) >= _PIECE_COLUMNS) and name not in tied:
            yield columns, size
            columns, size = [], 0
        columns.append(name)
        size += reader.decoded_bytes(group, name) if name in reader.leaves else group.num_rows
    if columns:
        yield columns, size
