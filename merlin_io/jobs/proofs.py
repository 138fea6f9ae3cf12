"""Settling what a file's statistics can settle, and sharing out the rest as scans."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from merlin_io.formats.reader import Split
from merlin_io.scan.files import FileFragment
from merlin_io.scan.fragment import Scan
from merlin_schema.checking.table_plan import TablePlan
from merlin_schema.checking.tally import Tally

_SCAN_BYTES = 32 * 2**20
_SCAN_COLUMNS = 256  # Each open column has buffers of its own.


def unproved_columns(
    fragment: FileFragment, plan: TablePlan, tally: Tally, trust: bool
) -> dict[Split, list[str]]:
    """Count the chunks that need no reading, and return the other columns of each split."""
    splits, rows = fragment.splits, [split.rows or 0 for split in fragment.splits]
    unproved: dict[Split, list[str]] = {split: [] for split in splits}
    for name, column in plan.columns.items():
        if not trust or column.needs_values or name in plan.tied or name in fragment.folders:
            for names in unproved.values():
                names.append(name)
            continue
        known = fragment.reader.statistics(name, splits) if column.needs_statistics else None
        proved_rows = proved_nulls = 0
        for at, split in enumerate(splits):
            nulls = column.prove(known[at], rows[at]) if known else 0
            # What holds for all rows holds for those that a mask keeps, but a count does not.
            if nulls is None or (nulls and fragment.mask):
                unproved[split].append(name)
            else:
                proved_rows += rows[at]
                proved_nulls += nulls
        if not fragment.mask:  # Otherwise the scan counts the rows.
            column.count_proved(tally, proved_rows, proved_nulls)
    to_read = sum(map(len, unproved.values()))
    tally.chunks_read += to_read
    tally.chunks_proved += len(splits) * len(plan.columns) - to_read
    return unproved


def scans_of(
    fragment: FileFragment, unproved: dict[Split, list[str]], tied: Collection[str]
) -> list[tuple[Scan, int]]:
    """Return scans of about equal size, each with the memory that its columns take."""
    runs: dict[tuple[str, ...], list[tuple[list[Split], int]]] = {}
    for split, names in unproved.items():
        for columns, size in _column_groups(fragment, split, names, tied):
            same_columns = runs.setdefault(columns, [])
            is_open = same_columns and same_columns[-1][1] < _SCAN_BYTES
            splits, filled = same_columns.pop() if is_open else ([], 0)
            splits.append(split)
            same_columns.append((splits, filled + size))
    return [
        (Scan(replace(fragment, splits=splits), columns), size)
        for columns, same_columns in runs.items()
        for splits, size in same_columns
    ]


def _column_groups(
    fragment: FileFragment, split: Split, names: list[str], tied: Collection[str]
) -> Iterator[tuple[tuple[str, ...], int]]:
    """Divide a large split by columns, so that several cores can work on it.

    Under a mask each split is scanned exactly once, as that is when its rows are counted.
    """
    columns: list[str] = []
    size = 0
    for name in sorted(names, key=lambda name: name not in tied):
        is_full = size >= _SCAN_BYTES or len(columns) >= _SCAN_COLUMNS
        if is_full and name not in tied and not fragment.mask:
            yield tuple(columns), size
            columns, size = [], 0
        columns.append(name)
        in_folder = name in fragment.folders
        size += split.rows or 0 if in_folder else fragment.reader.decoded_bytes(split, name)
    if columns or fragment.mask:
        yield tuple(columns), size
