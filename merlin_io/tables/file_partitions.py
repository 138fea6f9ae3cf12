"""A file's fragment as a partition of a table, in the types that all its files share."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import pyarrow as pa

from merlin_io.scan.files import FileFragment, naming
from merlin_io.tables.casting import cast_batch, cast_table
from merlin_io.tables.partitions import Partition, joined, sliced, uploaded
from merlin_schema.arrays.arrow import table_of_rows
from merlin_schema.arrays.batch import Batch
from merlin_schema.arrays.block import Block


class FilePartition(Partition):
    """Some splits of one file. Text that does not parse is an error here."""

    def __init__(self, fragment: FileFragment, types: Mapping[str, pa.DataType]) -> None:
        self.fragment, self._types, self.size = fragment, types, fragment.size
        self.rows, self.is_fresh = fragment.rows, fragment.has_row_counts
        self._pieces: list[FilePartition] | None = None

    @property
    def cuts(self) -> Sequence[int]:
        """Where one split ends and the next starts."""
        if self.fragment.rows is None:
            return ()
        return list(accumulate(split.rows or 0 for split in self.fragment.splits[:-1]))

    def pieces(self) -> Sequence[Partition]:
        """Cut a compressed file, at the cost of one pass."""
        if self._pieces is None:
            with naming(self.fragment.name):
                parts = self.fragment.cut(streams=True)
            self._pieces = [FilePartition(part, self._types) for part in parts] if parts[1:] else []
        return self._pieces or [self]

    def on_device(self) -> Partition:
        """Return the same rows, to be decoded on a device as far as can be."""
        if self.fragment.rows is None:
            return super().on_device()
        return _DecodedOnDevice(self.fragment, self._types)

    def read(
        self, columns: Sequence[str], start: int = 0, stop: int | None = None
    ) -> Iterator[pa.Table]:
        """Yield the rows from `start` to `stop`, from only the splits that hold them."""
        fragment, skipped = self.fragment, 0
        if fragment.rows is not None:
            splits, passed = [], 0
            for split in fragment.splits:
                if passed + (rows := split.rows or 0) <= start:
                    skipped += rows
                elif stop is None or passed < stop:
                    splits.append(split)
                passed += rows
            fragment = replace(fragment, splits=splits)
        last = None if stop is None else max(stop - skipped, 0)
        return sliced(self._tables(fragment, columns), start - skipped, last)

    def _tables(self, fragment: FileFragment, columns: Sequence[str]) -> Iterator[pa.Table]:
        if not fragment.rows:  # Even without rows there is one table.
            yield cast_table(table_of_rows(0), self._types, columns)
        with naming(fragment.name):
            for block in fragment.blocks(columns) if fragment.splits else ():
                yield typed_table(block, self._types, columns, fragment.file.name)


class _DecodedOnDevice(FilePartition):
    """cuDF decodes the columns that it safely can. PyArrow decodes the others, which are copied."""

    @property
    def uses_device(self) -> bool:
        return True

    def _tables(self, fragment: FileFragment, columns: Sequence[str]) -> Iterator[Batch]:
        stored = fragment.stored(columns) if fragment.splits else []
        direct = fragment.reader.decodable_on_device(stored, self._types)
        others = [name for name in columns if name not in direct]
        batch = uploaded(joined(super()._tables(fragment, others)))
        if direct:
            batch.columns |= fragment.reader.read_on_device(direct, fragment.splits)
        yield cast_batch(batch, self._types, columns)


def typed_table(
    block: Block, types: Mapping[str, pa.DataType], columns: Sequence[str], file: str
) -> pa.Table:
    """Return these columns of a block in these types, or raise if some of its text is no row."""
    for record in block.malformed:
        raise ValueError(f"{file}, line {record.line}: {record.problem}")
    for notice in {notice.rule: notice for notice in reversed(block.notices)}.values():
        warnings.warn(notice.text(file), stacklevel=2)
    for name, cells in block.unparsed.items():
        row = cells.is_valid().index(True).as_py()
        line = f", line {block.line(row)}" if block.line_of else ""
        raise ValueError(
            f"{file}{line}: {cells[row].as_py()!r} in column {name!r} is not "
            f"{types[name]}; check() lists all such cells"
        )
    return cast_table(block.table, types, columns, file)
