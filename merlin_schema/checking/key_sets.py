"""Exact repeats, distinct counts and orphans over any number of rows, in bounded memory.

Values are held with their hash and their place, in a store that brings equal hashes together.
Only values with equal hashes are then compared.
"""

import operator
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.arrow import from_numpy, string_buffers, to_numpy
from merlin_schema.arrays.column import Array, Numbers, Strings, to_host
from merlin_schema.arrays.devices import array_moved_to, common_namespace
from merlin_schema.arrays.hashing import hash_words, mix, words_of, words_text
from merlin_schema.arrays.sorting import differs_from_previous
from merlin_schema.checking.device_keys import (
    POSITION,
    DeviceKeys,
    first_in_each_row,
    keys_at,
    on_host,
    split_repeats,
)
from merlin_schema.checking.failed_rows import FailedRows
from merlin_schema.checking.key_index import KeyIndex
from merlin_schema.checking.key_store import KeyStore, numbers_of
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.tally import EXAMPLES, Key, Tally
from merlin_schema.stores.temporary import reporting_full_disk

MEMORY_BYTES = 32 * 2**20
_DEVICE_SHARE = 32  # Keys on a device may take this many times the budget before they leave it.


def key_table(
    columns: Sequence[Numbers | Strings], recorder: Recorder, placed: bool
) -> pa.Table | DeviceKeys:
    """Return a batch's values with their hashes and, if `placed`, their places.

    Rows with a null are left out. `item` orders the elements of lists. If all the columns are on
    a device, so is the result.
    """
    if not placed and len(columns) == 1:
        columns = [_each_code_once(columns[0])]
    words = [words_of(column) for column in columns]
    count = len(columns[0])
    xp = (
        np
        if any(common_namespace([column]) is np for column in columns)
        else common_namespace(columns)
    )
    arrays = {"hash": hash_words(words)}
    for i, part in enumerate(words):
        arrays[f"body{i}"] = part.body
        if xp is not np or part.kind.any():  # A column that is left out counts as zeros.
            arrays[f"kind{i}"] = xp.broadcast_to(array_moved_to(part.kind, xp), (count,))
    if placed:
        positions = xp.arange(count)
        arrays["file"] = xp.full(count, recorder.block.file, np.int32)
        arrays["row"] = recorder.block.row_numbers(recorder.rows_of(positions))
        arrays |= {"item": positions} if recorder.enclosing else {}
    if xp is not np:
        valid = [column.validity for column in columns if column.validity is not None]
        keys = keys_at(DeviceKeys(arrays), reduce(operator.and_, valid) if valid else slice(None))
        return keys if placed else split_repeats([keys])[0]
    texts = {f"text{i}": part.text for i, part in enumerate(words) if part.text is not None}
    table = pa.table({**{k: from_numpy(to_host(v)) for k, v in arrays.items()}, **texts})
    masks = [to_host(column.validity) for column in columns if column.validity is not None]
    table = table.filter(from_numpy(np.logical_and.reduce(masks))) if masks else table
    return table if placed else distinct_keys(table)


def _each_code_once(column: Numbers | Strings) -> Numbers | Strings:
    """Drop a dictionary's repeats before its strings are spelled out for each row."""
    if not isinstance(column, Strings) or column.codes is None:
        return column
    codes = column.codes if column.validity is None else column.codes[column.validity]
    return Strings(column.dtype, column.strings, np.flatnonzero(np.bincount(codes)))


@dataclass
class KeyCounts:
    """What comparing one key's values has shown. The counts of different hashes add up.

    Attributes:
        distinct: The distinct values.
        by_group: For an aggregate, how many of them each group has, by its label.
        rows: The rows with a value that repeats an earlier one, or that the other table lacks.
        values: Those values.
        firsts: For the first such rows, by file and row, the first failing item and its text.
    """

    distinct: int = 0
    rows: int = 0
    values: int = 0
    firsts: dict[tuple[int, int], tuple[int, str]] = field(default_factory=dict)
    by_group: Counter[bytes] = field(default_factory=Counter)

    def merge(self, other: "KeyCounts") -> None:
        """Add the counts of other values."""
        self.distinct += other.distinct
        self.by_group.update(other.by_group)
        self.rows += other.rows
        self.values += other.values
        for place, first in other.firsts.items():
            self.firsts[place] = min(first, self.firsts.get(place, first))
        self.firsts = dict(sorted(self.firsts.items())[:EXAMPLES])


class KeySink(Protocol):
    """Where a scan puts its keys. Any thread may call it."""

    def take(self, tally: Tally) -> None:
        """Move a tally's keys out of it."""


class KeyComparer(KeySink, Protocol):
    """Where the keys of one check meet: in this process, or on a cluster's workers."""

    def index(self, key: Key) -> KeyIndex | None:
        """Return the keys that a foreign key refers to, if they fit in this process's memory."""

    def finish(self) -> dict[Key, KeyCounts]:
        """Compare the keys that were taken, and forget them."""


class KeySets:
    """The values of every key, in this process. `close` deletes what it spilled.

    Args:
        budget: The bytes that each key may hold in memory.
        reference_budget: The same for the keys that one foreign key refers to.
        failed_rows: Takes every failing row, if that is wanted.
        folder: Where to spill, in place of `TMPDIR`.
    """

    def __init__(
        self,
        budget: int,
        reference_budget: int,
        failed_rows: FailedRows | None = None,
        folder: str | None = None,
    ) -> None:
        self.budget, self.reference_budget = budget, reference_budget
        self.failed_rows, self._folder = failed_rows, folder
        self._sets: dict[Key, _KeySet] = {}
        self._list_rows: dict[Key, KeyStore] = {}
        self._cleanup, self._lock, self._is_closed = ExitStack(), threading.Lock(), False

    def close(self) -> None:
        """Delete the files. After an error, scans may still be running; their keys are dropped."""
        with self._lock:
            self._is_closed, self._sets, self._list_rows = True, {}, {}
            self._cleanup.close()

    def take(self, tally: Tally) -> None:
        """Move a tally's keys out of it."""
        if not tally.keys:
            return
        with self._lock, self._reporting_full_disk():
            while tally.keys and not self._is_closed:
                key, table = tally.keys.pop()
                if key not in self._sets:
                    self._sets[key] = (_Orphans if key.target else _Repeats)(key, self)
                self._sets[key].add(table)

    def referenced(self, key: Key) -> pa.Table | None:
        """Return the distinct keys that a foreign key refers to, unless they have spilled."""
        with self._reporting_full_disk():
            found = self._sets.get(key)
            return found.referenced.whole() if isinstance(found, _Orphans) else pa.table({})

    def index(self, key: Key) -> KeyIndex | None:
        """Give up the keys that a foreign key refers to, as an index, unless they have spilled."""
        if (table := self.referenced(key)) is None:
            return None
        self._sets.pop(key, None)
        return KeyIndex(table)

    def compare(self) -> dict[Key, KeyCounts]:
        """Return the counts, without the failing rows of lists, which `list_rows` then gives."""
        counts = {}
        with self._reporting_full_disk():
            while self._sets:
                key, values = self._sets.popitem()
                values.compare()
                counts[key] = values.counts
        return counts

    def list_rows(self) -> Iterator[tuple[Key, pa.Table]]:
        """Give up the rows whose lists have a failing element, each once and as a key itself."""
        with self._reporting_full_disk():
            while self._list_rows:
                key, store = self._list_rows.popitem()
                yield from ((key, rows) for rows in store.parts())

    def finish(self) -> dict[Key, KeyCounts]:
        """Compare the keys that were taken, and forget them."""
        counts = self.compare()
        for key, rows in self.list_rows():
            counts[key].rows += len(rows)
        return counts

    def add_list_rows(self, key: Key, rows: pa.Table) -> None:
        """Keep failing rows. A list's elements fail apart, where its row would count each time."""
        if key not in self._list_rows:
            self._list_rows[key] = KeyStore(self.budget, self.new_folder, distinct_keys)
        with self._reporting_full_disk():
            self._list_rows[key].add(rows)

    def new_folder(self) -> Path:
        """Return a folder to spill to."""
        folder = tempfile.TemporaryDirectory(prefix="merlin-keys-", dir=self._folder)
        return Path(self._cleanup.enter_context(folder))

    def _reporting_full_disk(self) -> AbstractContextManager[None]:
        return reporting_full_disk(self._folder, "Dask's temporary-directory")


class _KeySet:
    """Every value of one key, and the counts of those that are known to fail."""

    def __init__(self, key: Key, owner: KeySets) -> None:
        self._key, self._owner, self.counts = key, owner, KeyCounts()

    def add(self, table: pa.Table | DeviceKeys) -> None:
        raise NotImplementedError

    def compare(self) -> None:
        raise NotImplementedError

    def _count(self, failing: pa.Table) -> None:
        if not len(failing) or "row" not in failing.column_names:
            return
        file, row, item = (numbers_of(failing, name) for name in POSITION)
        order = np.lexsort((item, row, file))
        order = order[differs_from_previous([file[order], row[order]])]
        if marks := self._owner.failed_rows:
            for some in np.split(order, np.flatnonzero(np.diff(file[order])) + 1):
                marks.add(self._key.subject, int(file[some[0]]), row[some])
        firsts = {
            (int(file[at]), int(row[at])): (int(item[at]), _text(failing, at))
            for at in order[:EXAMPLES].tolist()
        }
        in_lists = "item" in failing.column_names
        self.counts.merge(KeyCounts(0, 0 if in_lists else len(order), len(failing), firsts))
        if in_lists:
            kind, body = file[order].astype(np.uint64), row[order].astype(np.uint64)
            rows = {"hash": mix(mix(kind) + body), "kind0": kind, "body0": body}
            self._owner.add_list_rows(self._key, on_host(DeviceKeys(rows)))


class _Repeats(_KeySet):
    """Counts the distinct values. One that has a place fails if it repeats an earlier one."""

    def __init__(self, key: Key, owner: KeySets) -> None:
        super().__init__(key, owner)
        self._store = KeyStore(owner.budget, owner.new_folder, self._drop_repeats)
        self._on_device: list[DeviceKeys] | None = []  # None once keys have gone to the host.

    def add(self, table: pa.Table | DeviceKeys) -> None:
        if self._on_device is not None and isinstance(table, DeviceKeys):
            held = sum(keys.nbytes for keys in self._on_device)
            if held <= _DEVICE_SHARE * self._owner.budget:
                self._on_device.append(table)
                return
        waiting, self._on_device = self._on_device or [], None
        for keys in (*waiting, table):
            self._store.add(on_host(keys))

    def compare(self) -> None:
        if not self._on_device:
            for part in self._store.parts():
                self.counts.distinct += len(part)
                if self._key.aggregate and "text1" in part.column_names:
                    labels, sizes = (a.to_pylist() for a in part["text1"].value_counts().flatten())
                    self.counts.by_group.update(dict(zip(labels, sizes, strict=True)))
            return
        firsts, repeats = split_repeats(self._on_device)
        self._on_device, self.counts.distinct = None, len(firsts["hash"])
        if len(repeats["hash"]) and "row" in repeats:
            rows = first_in_each_row(repeats)
            rows.pop("item", None)  # Each row is here once.
            self._count(
                on_host(rows if self._owner.failed_rows else keys_at(rows, slice(EXAMPLES)))
            )
            self.counts.values, self.counts.rows = len(repeats["hash"]), len(rows["hash"])

    def _drop_repeats(self, table: pa.Table) -> pa.Table:
        firsts, repeats = _without_repeats(table)
        self._count(repeats)
        return firsts


class _Orphans(_KeySet):
    """Both sides of a foreign key. Values with a place fail unless they are among those without."""

    def __init__(self, key: Key, owner: KeySets) -> None:
        super().__init__(key, owner)
        self.referenced = KeyStore(owner.reference_budget, owner.new_folder, distinct_keys)
        self._referring = KeyStore(owner.budget, owner.new_folder)

    def add(self, table: pa.Table | DeviceKeys) -> None:
        table = on_host(table)
        (self._referring if "row" in table.column_names else self.referenced).add(table)

    def compare(self) -> None:
        self._join(self.referenced, self._referring)

    def _join(self, referenced: KeyStore, referring: Iterable[pa.Table]) -> None:
        """Divide both sides until the referenced keys fit. The others only stream past them."""
        if (table := referenced.whole()) is None:
            files = referenced.divided_alike(referring)
            for number in files.numbers():
                self._join(referenced.part(number), files.read(number))
            return
        index = None
        for keys in filter(len, referring):
            index = index or KeyIndex(table)
            if (lacking := index.lacks_keys(keys)).any():
                self._count(keys.filter(from_numpy(lacking)))


def distinct_keys(table: pa.Table) -> pa.Table:
    """Return a key table without its repeats."""
    return _without_repeats(table)[0]


def _without_repeats(table: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Split a table into the first of each value, by place, and the later ones."""
    hashes, first = numbers_of(table, "hash"), numbers_of(table, "body0")
    if _plainly_distinct(first) or differs_from_previous([np.sort(hashes)]).all():
        return table, table.slice(0, 0)
    order = np.argsort(hashes)
    starts = differs_from_previous([hashes[order]])
    shared = order[~(starts & np.append(starts[1:], True))]
    suspects = table.take(from_numpy(shared))
    parts = [numbers_of(suspects, n) for n in table.column_names if n.startswith(("body", "kind"))]
    for name in table.column_names:
        if name.startswith("text"):
            texts = suspects[name].combine_chunks().dictionary_encode()
            filled = np.diff(string_buffers(texts.dictionary)[0]) > 0
            codes = to_numpy(texts.indices)
            is_text = np.append(filled, False)[codes] & to_numpy(suspects[name].is_valid())
            parts.append(np.where(is_text, codes, -1))
    order = np.lexsort([*(numbers_of(suspects, name) for name in reversed(POSITION)), *parts])
    later = np.zeros(len(table), bool)
    later[shared[order[~differs_from_previous([part[order] for part in parts])]]] = True
    return table.filter(from_numpy(~later)), table.filter(from_numpy(later))


def _plainly_distinct(numbers: Array) -> bool:
    """Return whether numbers rise, or are dense and do not repeat. Neither takes a sort."""
    if (numbers[1:] > numbers[:-1]).all():
        return True
    if (span := int(numbers.max() - (low := numbers.min())) + 1) > 16 * len(numbers):
        return False
    seen = np.zeros(span, bool)
    seen[(numbers - low).view(np.int64)] = True
    return int(np.count_nonzero(seen)) == len(numbers)


def _text(table: pa.Table, at: int) -> str:
    row: dict[str, Any] = table.slice(at, 1).to_pylist()[0]
    count = sum(name.startswith("body") for name in row)
    return ", ".join(
        words_text(row.get(f"kind{i}") or 0, row[f"body{i}"], row.get(f"text{i}"))
        for i in range(count)
    )
