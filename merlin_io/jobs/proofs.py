"""Settling what a file's statistics can settle, and sharing out the rest as scans."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from merlin_io.formats.reader import Split
from merlin_io.scan.files import FileFragment
from merlin_io.scan.fragment import Scan
from merlin_schema.checking.column_plan import Statistics
from merlin_schema.checking.constraint_plan import SplitStatistics
from merlin_schema.checking.table_plan import TablePlan
from merlin_schema.checking.tally import Tally

_SCAN_BYTES = 32 * 2**20
_SCAN_COLUMNS = 256  # Each open column has buffers of its own.


class Unproved(NamedTuple):
    """What is left to do in one split: columns to read, and the constraints' positions."""

    columns: list[str]
    constraints: tuple[int, ...]


def unproved_parts(
    fragment: FileFragment, plan: TablePlan, tally: Tally, trust: bool
) -> dict[Split, Unproved]:
    """Count what needs no reading, and return the rest of each split."""
    splits, rows = fragment.splits, [split.rows or 0 for split in fragment.splits]

    @cache
    def statistics(name: str) -> Sequence[Statistics]:
        if name in fragment.folders:
            return [fragment.folders.statistics(name, count) for count in rows]
        return fragment.reader.statistics(name, splits)

    def described(at: int) -> SplitStatistics:
        return SplitStatistics(None if fragment.mask else rows[at], lambda n: statistics(n)[at])

    of_splits = list(map(described, range(len(splits)))) if plan.constraints else []
    settled = [
        constraint.settle(of_splits, tally)
        if trust and fragment.folders.unparsed.isdisjoint(constraint.columns)
        else [False] * len(splits)
        for constraint in plan.constraints
    ]
    unproved = {
        split: Unproved([], tuple(i for i, each in enumerate(settled) if not each[at]))
        for at, split in enumerate(splits)
    }
    tied = [_tied(plan, part.constraints) for part in unproved.values()]
    for name, column in plan.columns.items():
        if not trust or column.needs_values or name in fragment.folders:
            for part in unproved.values():
                part.columns.append(name)
            continue
        known = statistics(name) if column.needs_statistics else None
        proved_rows = proved_nulls = 0
        for at, split in enumerate(splits):
            nulls = column.prove(known[at], rows[at]) if known else 0
            # What holds for all rows holds for those that a mask keeps, but a count does not.
            if nulls is None or (nulls and fragment.mask) or name in tied[at]:
                unproved[split].columns.append(name)
            else:
                proved_rows += rows[at]
                proved_nulls += nulls
        if not fragment.mask:  # Otherwise the scan counts the rows.
            column.count_proved(tally, proved_rows, proved_nulls)
    to_read = sum(len(part.columns) for part in unproved.values())
    tally.chunks_read += to_read
    tally.chunks_proved += len(splits) * len(plan.columns) - to_read
    return unproved


def scans_of(
    fragment: FileFragment, unproved: dict[Split, Unproved], plan: TablePlan
) -> list[Scan]:
    """Return scans of about equal size."""
    if len(unproved) == 1:  # Sizing each column of a small file takes as long as testing it.
        [(split, (names, constraints))] = unproved.items()
        if (
            0 < len(names) <= _SCAN_COLUMNS
            and 8 * fragment.reader.decoded_bytes(split) < _SCAN_BYTES
        ):
            return [Scan(fragment, tuple(names), constraints=constraints)]
    runs: dict[tuple[tuple[str, ...], tuple[int, ...]], list[tuple[list[Split], int]]] = {}
    for split, (names, constraints) in unproved.items():
        parts = list(_column_groups(fragment, split, names, _tied(plan, constraints)))
        # The constraints go with the first part, which has their columns, even if those are none.
        for at, (columns, size) in enumerate(parts or [((), 0)] * bool(constraints)):
            same_columns = runs.setdefault((columns, () if at else constraints), [])
            is_open = same_columns and same_columns[-1][1] < _SCAN_BYTES
            splits, filled = same_columns.pop() if is_open else ([], 0)
            splits.append(split)
            same_columns.append((splits, filled + size))
    return [
        Scan(replace(fragment, splits=splits), columns, constraints=constraints)
        for (columns, constraints), same_columns in runs.items()
        for splits, _ in same_columns
    ]


def _tied(plan: TablePlan, constraints: tuple[int, ...]) -> set[str]:
    return {name for at in constraints for name in plan.constraints[at].columns}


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
