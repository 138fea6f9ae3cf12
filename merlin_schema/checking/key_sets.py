"""Exact repeats and distinct counts over any number of rows, in bounded memory.

Values are held with their hash and their place. Past a budget they spill to files by the hash's
leading bits, so equal values meet in one file. Only values with equal hashes are then compared.
"""

import operator
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import reduce
from pathlib import Path
from typing import Any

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
    chosen,
    first_in_each_row,
    on_host,
    split_repeats,
)
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.tally import EXAMPLES, Occurrence, Violations
from merlin_schema.stores.temporary import reporting_full_disk

MEMORY_BYTES = 32 * 2**20
_FAN_OUT_BITS = 7
_LEVELS = 64 // _FAN_OUT_BITS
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
        keys = chosen(DeviceKeys(arrays), reduce(operator.and_, valid) if valid else slice(None))
        return keys if placed else split_repeats([keys])[0]
    texts = {f"text{i}": part.text for i, part in enumerate(words) if part.text is not None}
    table = pa.table({**{k: from_numpy(to_host(v)) for k, v in arrays.items()}, **texts})
    masks = [to_host(column.validity) for column in columns if column.validity is not None]
    table = table.filter(from_numpy(np.logical_and.reduce(masks))) if masks else table
    return table if placed else _without_repeats(table)[0]


def _each_code_once(column: Numbers | Strings) -> Numbers | Strings:
    """Drop a dictionary's repeats before its strings are spelled out for each row."""
    if not isinstance(column, Strings) or column.codes is None:
        return column
    codes = column.codes if column.validity is None else column.codes[column.validity]
    return Strings(column.dtype, column.strings, np.flatnonzero(np.bincount(codes)))


class KeySet:
    """Every value of one key. Use it as a context, which deletes what it spilled.

    `mark` is called with a file, and with rows of it that repeat an earlier value.
    """

    def __init__(
        self, budget: int = MEMORY_BYTES, mark: Callable[[int, Array], None] | None = None
    ) -> None:
        self._budget, self._mark = budget, mark
        self._cleanup = ExitStack()
        self._store = _Store(self._drop_repeats, budget, self._cleanup)
        self._repeats = Violations()
        self._first_items: dict[tuple[int, int], tuple[int, str]] = {}
        self._repeating_rows: KeySet | None = None
        self._on_device: list[DeviceKeys] | None = []  # None once keys have gone to the host.

    def __enter__(self) -> "KeySet":
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def add(self, table: pa.Table | DeviceKeys) -> None:
        """Take in one `key_table`."""
        if self._on_device is not None and isinstance(table, DeviceKeys):
            held = sum(keys.nbytes for keys in self._on_device)
            if held <= _DEVICE_SHARE * self._budget:
                self._on_device.append(table)
                return
        waiting, self._on_device = self._on_device or [], None
        for keys in (*waiting, table):
            self._add_on_host(on_host(keys) if isinstance(keys, DeviceKeys) else keys)

    def _add_on_host(self, table: pa.Table) -> None:
        if self._repeating_rows is None and "item" in table.column_names:
            # A list's elements spill to different files, where its row would count several times.
            self._repeating_rows = self._cleanup.enter_context(KeySet(self._budget))
        self._store.add(table)

    def finish(self) -> tuple[int, Violations]:
        """Return the number of distinct values, and the rows that repeat an earlier value."""
        distinct = (
            self._count_on_device(self._on_device) if self._on_device else self._store.count()
        )
        if self._repeating_rows:
            self._repeats.rows += self._repeating_rows.finish()[0]
        self._repeats.examples = [
            Occurrence(*at, text) for at, (_, text) in self._first_items.items()
        ]
        return distinct, self._repeats

    def _count_on_device(self, parts: list[DeviceKeys]) -> int:
        firsts, repeats = split_repeats(parts)
        if len(repeats["hash"]) and "row" in repeats:
            rows = first_in_each_row(repeats)
            self._count(on_host(rows if self._mark else chosen(rows, slice(EXAMPLES))))
            self._repeats.values, self._repeats.rows = len(repeats["hash"]), len(rows["hash"])
        return len(firsts["hash"])

    def _drop_repeats(self, table: pa.Table) -> pa.Table:
        """Count the values that an earlier one in `table` equals, and return the others."""
        firsts, repeats = _without_repeats(table)
        if len(repeats) and "row" in repeats.column_names:
            self._count(repeats)
        return firsts

    def _count(self, repeats: pa.Table) -> None:
        file, row, item = (_numbers(repeats, name) for name in POSITION)
        order = np.lexsort((item, row, file))
        order = order[differs_from_previous([file[order], row[order]])]
        if self._mark:
            for some in np.split(order, np.flatnonzero(np.diff(file[order])) + 1):
                self._mark(int(file[some[0]]), row[some])
        shown = self._first_items
        for at in order[:EXAMPLES].tolist():
            place, first = (int(file[at]), int(row[at])), (int(item[at]), _text(repeats, at))
            shown[place] = min(first, shown.get(place, first))
        self._first_items = dict(sorted(shown.items())[:EXAMPLES])
        self._repeats.values += len(repeats)
        if self._repeating_rows is None:
            self._repeats.rows += len(order)
        else:
            kind, body = file[order].astype(np.uint64), row[order].astype(np.uint64)
            rows = {"hash": mix(mix(kind) + body), "kind0": kind, "body0": body}
            self._repeating_rows.add(pa.table({k: from_numpy(v) for k, v in rows.items()}))


class _Store:
    """Key tables in memory, then in files by some bits of their hashes."""

    def __init__(
        self, thin: Callable[[pa.Table], pa.Table], budget: int, cleanup: ExitStack, level: int = 0
    ) -> None:
        self._thin, self._budget, self._cleanup, self._level = thin, budget, cleanup, level
        self._held: list[pa.Table] = []
        self._held_bytes = 0
        self._folder: Path | None = None

    def add(self, table: pa.Table) -> None:
        self._held.append(table)
        self._held_bytes += table.nbytes
        if self._held_bytes > self._budget and self._level < _LEVELS:
            table = self._drain()
            if table.nbytes > self._budget // 2:
                self._spill(table)
            else:
                self._held, self._held_bytes = [table], table.nbytes

    def count(self) -> int:
        """Return the number of distinct values, thinning out all the repeats on the way."""
        table = self._drain() if self._held else pa.table({})
        if self._folder is None:
            return len(table)
        self._spill(table)
        del table
        distinct = 0
        for path in sorted(self._folder.iterdir()):
            part = _Store(self._thin, self._budget, self._cleanup, self._level + 1)
            with pa.OSFile(str(path)) as file:
                while file.tell() < file.size():
                    part.add(pa.ipc.open_stream(file).read_all())
            path.unlink()
            distinct += part.count()
        return distinct

    def _drain(self) -> pa.Table:
        held, self._held, self._held_bytes = self._held, [], 0
        return self._thin(pa.concat_tables(held, promote_options="default"))

    @reporting_full_disk()
    def _spill(self, table: pa.Table) -> None:
        if not len(table):
            return
        if self._folder is None:
            folder = tempfile.TemporaryDirectory(prefix="merlin-keys-")
            self._folder = Path(self._cleanup.enter_context(folder))
        shift = np.uint64(64 - _FAN_OUT_BITS * (self._level + 1))
        parts = (_numbers(table, "hash") >> shift).astype(np.uint8) % 2**_FAN_OUT_BITS
        table = table.take(from_numpy(np.argsort(parts, kind="stable")))
        start = 0
        for part, count in enumerate(np.bincount(parts).tolist()):
            if count:
                with (
                    open(self._folder / str(part), "ab") as file,
                    pa.ipc.new_stream(file, table.schema) as stream,
                ):
                    stream.write_table(table.slice(start, count))
            start += count


def _numbers(table: pa.Table, name: str) -> Array:
    return to_numpy(table[name]) if name in table.column_names else np.zeros(len(table), np.uint8)


def _without_repeats(table: pa.Table) -> tuple[pa.Table, pa.Table]:
    """Split a table into the first of each value, by place, and the later ones."""
    hashes = _numbers(table, "hash")
    if differs_from_previous([np.sort(hashes)]).all():
        return table, table.slice(0, 0)
    order = np.argsort(hashes)
    starts = differs_from_previous([hashes[order]])
    shared = order[~(starts & np.append(starts[1:], True))]
    suspects = table.take(from_numpy(shared))
    parts = [_numbers(suspects, n) for n in table.column_names if n.startswith(("body", "kind"))]
    for name in table.column_names:
        if name.startswith("text"):
            texts = suspects[name].combine_chunks().dictionary_encode()
            filled = np.diff(string_buffers(texts.dictionary)[0]) > 0
            codes = to_numpy(texts.indices)
            is_text = np.append(filled, False)[codes] & to_numpy(suspects[name].is_valid())
            parts.append(np.where(is_text, codes, -1))
    order = np.lexsort([*(_numbers(suspects, name) for name in reversed(POSITION)), *parts])
    later = np.zeros(len(table), bool)
    later[shared[order[~differs_from_previous([part[order] for part in parts])]]] = True
    return table.filter(from_numpy(~later)), table.filter(from_numpy(later))


def _text(table: pa.Table, at: int) -> str:
    row: dict[str, Any] = table.slice(at, 1).to_pylist()[0]
    count = sum(name.startswith("body") for name in row)
    return ", ".join(
        words_text(row.get(f"kind{i}") or 0, row[f"body{i}"], row.get(f"text{i}"))
        for i in range(count)
    )
