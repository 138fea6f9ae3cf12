"""Rows that are made on a device, and copied to the host only for those who read them there."""

from collections.abc import Mapping, Sequence
from functools import partial

import pyarrow as pa

from merlin_io.tables.casting import cast_table
from merlin_io.tables.lazy_table import LazyTable
from merlin_io.tables.partitions import Mapped, Partition
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.export import as_table


def from_device(batches: LazyTable) -> LazyTable:
    """Return the table whose `on_device()` is `batches`."""
    types = dict(zip(batches.arrow_schema.names, batches.arrow_schema.types, strict=True))
    return LazyTable(
        batches.arrow_schema,
        lambda: [_Downloaded(partition, types) for partition in batches.partitions],
        batches.partitioned_by,
    )


class _Downloaded(Mapped):
    def __init__(self, inner: Partition, types: Mapping[str, pa.DataType]) -> None:
        super().__init__(inner, partial(_as_arrow, types), list, keeps_rows=True)

    def on_device(self) -> Partition:
        return self.inner

    @property
    def uses_device(self) -> bool:
        return True


def _as_arrow(
    types: Mapping[str, pa.DataType], batch: Batch, _: int, columns: Sequence[str]
) -> pa.Table:
    return cast_table(as_table(batch), types, columns)
