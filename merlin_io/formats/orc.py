"""ORC files."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import pyarrow as pa
from pyarrow import orc

from merlin_io.discovery.data_file import DataFile
from merlin_io.formats.compression import open_seekable
from merlin_io.formats.damage import reporting_damage
from merlin_io.formats.reader import Reader, UnreadableFileError
from merlin_schema.arrays.block import Block

_YEARS = "the years 1677 to 2262"


@dataclass(frozen=True)
class OrcReader(Reader):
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
        timed = [field.name for field in self.arrow_schema if "timestamp[" in str(field.type)]
        # One column gives the row count.
        wanted = list(columns) or sorted(names, key=timed.__contains__)[:1]
        if set(timed).intersection(columns) and _wraps_timestamps():
            warnings.warn(
                f"PyArrow {pa.__version__} misreads ORC timestamps outside {_YEARS}, without an "
                "error; upgrade it",
                stacklevel=2,
            )
        # ORC selects by name, and takes a dot for a step into a struct.
        ambiguous = len(set(names)) < len(names) or any("." in name for name in wanted)
        with reporting_damage("ORC"), open_seekable(self.file) as source:
            reader, rows = orc.ORCFile(source), 0
            for index in range(reader.nstripes):
                try:
                    stripe = reader.read_stripe(index, columns=None if ambiguous else wanted)
                except pa.ArrowInvalid:
                    _refuse_far_timestamps(reader, index, [*wanted, *timed])
                    raise
                positions = [stripe.schema.get_all_field_indices(name) for name in columns]
                table = pa.Table.from_batches([stripe]).select([min(p) for p in positions])
                table.validate(full=True)
                rows += table.num_rows
                yield Block(table)
            if rows != reader.nrows:
                raise ValueError(f"its stripes hold {rows:,} of {reader.nrows:,} rows")


def _refuse_far_timestamps(reader: orc.ORCFile, stripe: int, names: Sequence[str]) -> None:
    """Raise for the first of these columns whose timestamps do not fit in nanoseconds."""
    for name in names:
        try:
            reader.read_stripe(stripe, columns=[name])
        except pa.ArrowInvalid as error:
            if "out of range" in str(error):
                raise UnreadableFileError(
                    f"column {name!r} has a timestamp outside {_YEARS}, which is as far as PyArrow "
                    "reads ORC",
                    "leave the column out, or convert the file to Parquet",
                ) from None


@cache
def _wraps_timestamps() -> bool:
    far, sink = pa.array([2**40], pa.timestamp("s")), pa.BufferOutputStream()
    try:
        orc.write_table(pa.table([far], ["probe"]), sink)
        orc.ORCFile(pa.BufferReader(sink.getvalue())).read()
    except pa.ArrowException:
        return False
    return True
