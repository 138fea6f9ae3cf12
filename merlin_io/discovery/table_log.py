"""What the log of a Delta Lake or Iceberg table says of its files, in one form for both."""

import hashlib
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from merlin_schema.arrays.column import Array
from merlin_schema.checking.column_plan import Statistics

Key = TypeVar("Key")


class TableColumn(NamedTuple):
    """A column or a field inside one, and how to find it in a data file.

    Attributes:
        field: Its name and type in the table.
        id: Its field ID, if that identifies it.
        stored_names: What files without field IDs call it.
        children: The fields of a struct, the element of a list, or the key and value of a map.
        default: Its value in the files that lack it.
    """

    field: pa.Field
    id: int | None
    stored_names: tuple[str, ...]
    children: tuple["TableColumn", ...] = ()
    default: Any = None


class FileBounds(NamedTuple):
    """One column's statistics, each as a list with an item for every file. None is unknown."""

    nulls: list[int | None]
    lows: list[Any]
    highs: list[Any]
    is_exact: bool = False


@dataclass(eq=False)
class TableLog:
    """One snapshot of a table. Each sequence has an item for every live file.

    Attributes:
        rows: The rows that a file stores, deleted ones included; None if the log does not say.
        partitions: The value of each column that is constant in a file.
        deletes: What identifies a file's deletion vector or delete files; "" if it has none.
        read_bounds: Gives the statistics of a column that is not nested.
        read_deleted: Gives the sorted positions of a file's deleted rows.
        latest_match: A reader's note of how it found the columns in a file, for the next one.
    """

    columns: Sequence[TableColumn]
    rows: Sequence[int | None]
    partitions: Sequence[Mapping[str, Any]]
    deletes: Sequence[str]
    read_bounds: Callable[[str], FileBounds]
    read_deleted: Callable[[int], Array]
    latest_match: tuple[object, object] | None = None
    _bounds: dict[str, FileBounds] = field(default_factory=dict)

    @cached_property
    def arrow_schema(self) -> pa.Schema:
        """The table's columns."""
        return pa.schema([column.field for column in self.columns])

    @cached_property
    def by_name(self) -> dict[str, TableColumn]:
        """The columns by their names."""
        return {column.field.name: column for column in self.columns}

    @cached_property
    def mapping(self) -> str:
        """A digest of the columns' names, types, IDs and defaults."""
        return hashlib.sha256(repr(self.columns).encode()).hexdigest()

    def bounds(self, name: str) -> FileBounds:
        """Return a column's statistics. Those of a partition column come from its values."""
        if name not in self._bounds:
            # A count of nulls says nothing of the elements of a list.
            is_nested = self.by_name[name].children
            found = unknown_bounds(len(self.rows)) if is_nested else self.read_bounds(name)
            for at, values in enumerate(self.partitions):
                if name in values:
                    constant = constant_statistics(values[name], self.rows[at])
                    found.nulls[at], found.lows[at], found.highs[at] = constant[:3]
            self._bounds[name] = found
        return self._bounds[name]

    def statistics(self, name: str, files: Sequence[int]) -> Statistics:
        """Return the statistics of some files taken together. Deleted rows may count in them."""
        bounds = self.bounds(name)
        counts: list[Any] = [bounds.nulls[at] for at in files]
        nulls = None if None in counts else sum(counts)
        if nulls != 0:  # A file with only nulls has no bounds, and needs none.
            files = [f for f in files if self.rows[f] is None or bounds.nulls[f] != self.rows[f]]
        lows, highs = [bounds.lows[at] for at in files], [bounds.highs[at] for at in files]
        if not files or None in lows or None in highs:
            return Statistics(nulls)
        if not all(low <= high for low, high in zip(lows, highs, strict=True)):  # False for NaN.
            return Statistics(nulls)
        is_exact = bounds.is_exact and not any(self.deletes[at] for at in files)
        return Statistics(nulls, min(lows), max(highs), is_exact)


class LogEntry:
    """One file's place in a log. A worker gets only what the log says of that file."""

    __slots__ = ("at", "log")

    def __init__(self, log: TableLog, at: int) -> None:
        self.log, self.at = log, at

    @property
    def rows(self) -> int | None:
        """The rows that the file stores, deleted ones included, if the log says."""
        return self.log.rows[self.at]

    @property
    def partition(self) -> Mapping[str, Any]:
        """The value of each column that is constant in the file."""
        return self.log.partitions[self.at]

    @property
    def has_deletes(self) -> bool:
        """Whether some of the file's rows may be deleted."""
        return bool(self.log.deletes[self.at])

    @property
    def version(self) -> str:
        """What changes whenever the same bytes would give other rows, columns or types."""
        return repr((self.log.mapping, sorted(self.partition.items()), self.log.deletes[self.at]))

    def __repr__(self) -> str:
        return f"LogEntry{self.version}"

    def __reduce__(self) -> tuple[Any, ...]:
        log, at = self.log, self.at
        bounds = {}
        for name in log.by_name:
            nulls, lows, highs, is_exact = log.bounds(name)
            bounds[name] = FileBounds([nulls[at]], [lows[at]], [highs[at]], is_exact)
        try:
            deleted = log.read_deleted(at) if self.has_deletes else None
        except (OSError, ValueError) as error:  # It is reported when the file is read.
            deleted = error
        own = [self.rows], [self.partition], [log.deletes[at]]
        return LogEntry, (
            TableLog(log.columns, *own, bounds.__getitem__, partial(_returned_or_raised, deleted)),
            0,
        )


def read_once(read: Callable[[Key], Any]) -> Callable[[Key], Any]:
    """Return a cached `read`. Threads that ask for one key share its result, or its error."""
    locks: dict[Key, threading.Lock] = {}
    found: dict[Key, Any] = {}

    def cached(key: Key) -> Any:
        with locks.setdefault(key, threading.Lock()):
            if key not in found:
                try:
                    found[key] = read(key)
                except (OSError, ValueError) as error:
                    found[key] = error
        return _returned_or_raised(found[key], 0)

    return cached


def unknown_bounds(files: int) -> FileBounds:
    """Return statistics that say nothing."""
    return FileBounds([None] * files, [None] * files, [None] * files)


def constant_statistics(value: Any, rows: int | None) -> Statistics:
    """Return the statistics of rows that all hold one stored value."""
    if value is None:
        return Statistics(rows)
    if isinstance(value, int):
        return Statistics(0, value, value, True)
    is_number = isinstance(value, float) and value == value
    return Statistics(0, value, value) if is_number else Statistics(0)


def _returned_or_raised(deleted: Any, _: int) -> Any:
    if isinstance(deleted, Exception):
        raise deleted.with_traceback(None)
    return deleted
