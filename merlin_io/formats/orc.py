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
        positions = {name: i for i, name in reversed(list(enumerate(self.arrow_schema.names)))}
        # By position, as ORC takes a dot in a name for a path. One column gives the row count.
        wanted = sorted({positions[name] for name in columns}) or [0][: len(positions)]
        with reporting_damage("ORC"), open_seekable(self.file) as source:
            reader, rows = orc.ORCFile(source), 0
            for index in range(reader.nstripes):
                stripe = reader.read_stripe(index, columns=wanted)
                stripe.validate(full=True)
                rows += stripe.num_rows
                yield Block(pa.Table.from_batches([stripe]).select(columns))
            if rows != reader.nrows:
                raise ValueError(f"its stripes hold {rows:,} of {reader.nrows:,} rows")
