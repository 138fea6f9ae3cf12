"""ORC files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
from pyarrow import orc

from merlin_io.formats.compression import open_seekable
from merlin_io.formats.damage import reporting_damage
from merlin_io.formats.reader import Block
from merlin_io.locating.data_file import DataFile


@dataclass(frozen=True)
class OrcReader:
    """Reads one stripe at a time."""

    file: DataFile

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        """The file's columns."""
        with reporting_damage("ORC"), open_seekable(self.file) as source:
            schema = orc.ORCFile(source).schema
            str(schema.names)  # names are decoded late, and may not be UTF-8
            return schema

    def blocks(self, columns: Sequence[str]) -> Iterator[Block]:
        """Yield the rows of `columns`, stripe by stripe."""
        names = self.arrow_schema.names
        wanted = list(columns) or names[:1]  # one column gives the row count
        # ORC selects by name, and takes a dot for a step into a struct.
        ambiguous = len(set(names)) < len(names) or any("." in name for name in wanted)
        with reporting_damage("ORC"), open_seekable(self.file) as source:
            reader, rows = orc.ORCFile(source), 0
            for index in range(reader.nstripes):
                stripe = reader.read_stripe(index, columns=None if ambiguous else wanted)
                positions = [stripe.schema.get_all_field_indices(name) for name in columns]
                table = pa.Table.from_batches([stripe]).select([min(p) for p in positions])
                table.validate(full=True)
                rows += table.num_rows
                yield Block(table)
            if rows != reader.nrows:
                raise ValueError(f"its stripes hold {rows:,} of {reader.nrows:,} rows")
