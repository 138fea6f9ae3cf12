"""Where a Parquet file keeps each column. Working that out takes as long as a small file's rows."""

from collections.abc import Collection
from typing import Any, ClassVar

import pyarrow as pa

from merlin_io.formats.parquet.logical_types import count_leaves
from merlin_io.formats.parquet.statistics import FooterColumn
from merlin_schema.model.logical_types import SPARK_INT96, logical_parts, plain_type


class ColumnMap:
    """What follows from a file's columns alone. Consecutive files that are alike share one.

    Attributes:
        leaves: For each column, the indices of its chunks in a row group. A struct has several,
            and a range index has none.
        zoned: The plain types of the columns that hold Spark's timestamps.
        footer_columns: What reads a column's statistics, by its name and the writer's trust.
    """

    _latest: ClassVar["ColumnMap | None"] = None

    def __init__(self, printed: str, schema: pa.Schema, index: Collection[str]) -> None:
        self._printed, self._schema = printed, schema
        self.types: dict[str, pa.DataType] = dict(zip(schema.names, schema.types, strict=True))
        self.leaves: dict[str, range] = {}
        start = 0
        for name, kind in zip(schema.names, schema.types, strict=True):
            count = 0 if name in index else count_leaves(kind)
            self.leaves[name] = range(start, start := start + count)
        self.zoned = {
            field.name: plain_type(field.type)
            for field in schema
            if not pa.types.is_primitive(field.type)
            if any(part.type == SPARK_INT96 for part in logical_parts(field))
        }
        self.footer_columns: dict[tuple[str, Any], FooterColumn] = {}

    @classmethod
    def of(cls, printed: str, schema: pa.Schema, index: Collection[str]) -> "ColumnMap":
        """Return the map for a `printed` Parquet schema, which is read as an Arrow `schema`."""
        found = cls._latest
        if found is None or found._printed != printed or not found._schema.equals(schema):
            found = cls._latest = cls(printed, schema, index)
        return found
