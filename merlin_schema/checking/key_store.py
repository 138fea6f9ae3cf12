"""Key tables in bounded memory. Past a budget they spill to files by their hashes' leading bits."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy, to_numpy
from merlin_schema.arrays.column import Array

_FAN_OUT_BITS = 7
_LEVELS = 64 // _FAN_OUT_BITS


class KeyStore:
    """Keys in memory, or in numbered files of which each has all the keys with some hashes.

    Args:
        budget: The bytes that it may hold.
        new_folder: Makes a folder, which its owner deletes.
        deduplicate: Returns those of some keys that are worth keeping. By default all are.
        level: How many times these keys have been divided already.
    """

    def __init__(
        self,
        budget: int,
        new_folder: Callable[[], Path],
        deduplicate: Callable[[pa.Table], pa.Table] | None = None,
        level: int = 0,
    ) -> None:
        self._budget, self._new_folder, self._level = budget, new_folder, level
        self._deduplicate = deduplicate
        self._held: list[pa.Table] = []
        self._held_bytes = 0
        self._folder: Path | None = None

    def add(self, table: pa.Table) -> None:
        """Take in more keys."""
        self._held.append(table)
        self._held_bytes += table.nbytes
        if self._held_bytes > self._budget and self._level < _LEVELS:
            table = self._drain()
            if table.nbytes > self._budget // 2:
                self._spill(table)
            else:
                self._held, self._held_bytes = [table], table.nbytes

    def whole(self) -> pa.Table | None:
        """Return all its keys, deduplicated. If some have spilled, spill the rest and give None."""
        table = self._drain()
        if self._folder:
            self._spill(table)
            return None
        self._held, self._held_bytes = [table], table.nbytes
        return table

    def parts(self) -> Iterator[pa.Table]:
        """Give up its keys, deduplicated, in tables that fit the budget and share no hash."""
        if (table := self.whole()) is not None:
            self._held = []
            yield table
        for number in self.numbers():
            yield from self.part(number).parts()

    def numbers(self) -> list[int]:
        """Return the numbers of its files."""
        return sorted(int(path.name) for path in self._folder.iterdir()) if self._folder else []

    def part(self, number: int) -> "KeyStore":
        """Give up one file's keys, as a store that divides them further."""
        part = KeyStore(self._budget, self._new_folder, self._deduplicate, self._level + 1)
        for table in self.read(number):
            part.add(table)
        return part

    def read(self, number: int) -> Iterator[pa.Table]:
        """Give up one file's keys, as they were written."""
        if self._folder and (path := self._folder / str(number)).exists():
            with pa.OSFile(str(path)) as file:
                while file.tell() < file.size():
                    yield pa.ipc.open_stream(file).read_all()
            path.unlink()

    def __iter__(self) -> Iterator[pa.Table]:
        """Give up all its keys, in any order."""
        yield self._drain()
        for number in self.numbers():
            yield from self.read(number)

    def divided_alike(self, keys: Iterable[pa.Table]) -> "KeyStore":
        """Return other keys in files whose numbers mean the same hashes as its own."""
        other = KeyStore(self._budget, self._new_folder, level=self._level)
        if isinstance(keys, KeyStore) and keys._level == self._level:
            other, keys = keys, ()
        for table in keys:
            other.add(table)
        other._spill(other._drain())
        return other

    def _drain(self) -> pa.Table:
        held, self._held, self._held_bytes = self._held, [], 0
        table = pa.concat_tables(held, promote_options="default") if held else pa.table({})
        return self._deduplicate(table) if self._deduplicate else table

    def _spill(self, table: pa.Table) -> None:
        if not len(table):
            return
        self._folder = self._folder or self._new_folder()
        shift = np.uint64(64 - _FAN_OUT_BITS * (self._level + 1))
        numbers = (numbers_of(table, "hash") >> shift).astype(np.uint8) % 2**_FAN_OUT_BITS
        for number, part in divided(table, numbers):
            with (
                open(self._folder / str(number), "ab") as file,
                pa.ipc.new_stream(file, table.schema) as stream,
            ):
                stream.write_table(part)


def divided(table: pa.Table, numbers: Array) -> Iterator[tuple[int, pa.Table]]:
    """Yield each small number that some row has, with those rows."""
    order, start = np.argsort(numbers, kind="stable"), 0
    table = table.combine_chunks()
    for number, count in enumerate(np.bincount(numbers).tolist()):
        if count:  # A slice would carry the whole table's buffers to another process.
            yield number, table.take(from_numpy(order[start : start + count]))
        start += count


def numbers_of(table: pa.Table, name: str) -> Array:
    """Return a column of a key table. One that is left out is all zeros."""
    return to_numpy(table[name]) if name in table.column_names else np.zeros(len(table), np.uint8)
