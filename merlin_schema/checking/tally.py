"""What a check has counted so far. Tallies of any parts merge, in any order, to the same whole."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from merlin_schema import limits
from merlin_schema.arrays.block import Notice
from merlin_schema.arrays.column import Array
from merlin_schema.checking.device_keys import DeviceKeys

EXAMPLES = 5
WHOLE_FILE = -1
_NONE = np.array(None)

Path: TypeAlias = tuple[str, ...]  # A column's name, then the names of the fields inside it.
Group: TypeAlias = tuple[Any, ...]  # A table rule's keys, as stored numbers, bytes, None or "nan".


class Subject(NamedTuple):
    """What one finding is about. `detail` tells apart findings of one rule and column.

    If a rule or a foreign key could not run, `unchecked` has the reason and the way out.
    """

    path: Path
    rule: str
    detail: str = ""
    unchecked: tuple[str, ...] = ()


def group_subject(rule: str, names: Collection[str]) -> Subject:
    """Return the subject of a rule on several columns."""
    return Subject((), rule, ", ".join(f"`{name}`" for name in names))


class Key(NamedTuple):
    """Values that are compared across rows: one column's, or several columns' taken together.

    A foreign key has a `target`, which names it and the other table. Other keys are compared with
    themselves. A table rule's distinct count has an `aggregate`: the rule's ID and the call's
    text. Its second column, if it has one, labels the groups.
    """

    paths: tuple[Path, ...]
    composite: bool = False
    target: str = ""
    aggregate: tuple[str, ...] = ()

    @property
    def subject(self) -> Subject:
        """What the finding on its failing rows is about."""
        if self.target:
            return Subject(() if self.composite else self.paths[0], "table.reference", self.target)
        if self.composite:
            return group_subject("table.unique", [path[0] for path in self.paths])
        return Subject(self.paths[0], "value.unique")


class Occurrence(NamedTuple):
    """Where a rule fails. `file` is an index into the list of files."""

    file: int
    row: int
    value: str = ""
    line: int = 0


def _in_order(at: Occurrence) -> tuple[int, int, int, str]:
    return at.file, at.row, at.line, at.value


@dataclass
class Violations:
    """How often a rule fails, and its first occurrences."""

    rows: int = 0
    values: int = 0
    files: int = 0
    examples: list[Occurrence] = field(default_factory=list)

    def add(
        self, examples: Iterable[Occurrence], rows: int = 0, values: int = 0, files: int = 0
    ) -> None:
        """Count more failures."""
        self.rows += rows
        self.values += values
        self.files += files
        self.examples = sorted([*self.examples, *examples], key=_in_order)[:EXAMPLES]


@dataclass
class Aggregates:
    """One table rule's partial results. An array has an item for each group, up to some position.

    Attributes:
        groups: Each group's position.
        sums: The digits of numbers that add up, by name and place, as `digits_by_group` gives
            them. A count, such as `rows`, has only the place 0.
        extremes: Stored numbers, bytes or None, by the aggregate's name and `min` or `max`.
        distinct: For each distinct count, once keys were compared, its value by a group's label.
        types: Each type that a column was read in, as a serialised Arrow schema of one field.
        has_too_many_groups: Whether the limit was passed, after which nothing else is kept.
    """

    groups: dict[Group, int] = field(default_factory=dict)
    sums: dict[tuple[str, int], Array] = field(default_factory=dict)
    extremes: dict[tuple[str, str], Array] = field(default_factory=dict)
    distinct: dict[str, dict[bytes, int]] = field(default_factory=dict)
    types: set[bytes] = field(default_factory=set)
    has_too_many_groups: bool = False

    def positions(self, groups: Iterable[Group]) -> Array | None:
        """Return the positions of groups, which may be new; or None if there are too many."""
        known = self.groups
        at = np.array([known.setdefault(group, len(known)) for group in groups], np.int64)
        if self.has_too_many_groups or len(known) > limits.MAX_GROUPS:
            self.groups, self.sums, self.extremes, self.has_too_many_groups = {}, {}, {}, True
            return None
        return at

    def padded(self, items: Array | None, filler: int | None) -> Array:
        """Return one of its arrays with an item for every group."""
        if items is not None and len(items) == len(self.groups):
            return items
        rest = np.full(len(self.groups), filler, object if filler is None else np.int64)
        return rest if items is None else np.concatenate([items, rest[len(items) :]])

    def add(self, name: str, at: Array, digits: Array, place: int = 0) -> None:
        """Add to the sums of the groups at some positions."""
        self.sums[name, place] = sums = self.padded(self.sums.get((name, place)), 0)
        sums[at] += digits

    def keep(self, name: str, end: str, at: Array, values: Array) -> None:
        """Keep the values that are the `min` or `max` so far of the groups at some positions."""
        self.extremes[name, end] = kept = self.padded(self.extremes.get((name, end)), None)
        known = np.where(kept[at] != _NONE, kept[at], values)
        with suppress(TypeError):  # Then `types` shows that the files disagree.
            kept[at] = (np.minimum if end == "min" else np.maximum)(known, values)

    def merge(self, other: "Aggregates") -> None:
        """Add the results of other rows."""
        self.types |= other.types
        self.has_too_many_groups |= other.has_too_many_groups
        if (at := self.positions(other.groups)) is None:
            return
        for (name, place), digits in other.sums.items():
            self.add(name, at[: len(digits)], digits, place)
        for (name, end), values in other.extremes.items():
            given = np.flatnonzero(values != _NONE)
            self.keep(name, end, at[given], values[given])


@dataclass
class Tally:
    """The counts from some part of a table.

    Attributes:
        rows: The rows seen.
        file_rows: How many of them each file or partition has.
        split_rows: For a file and a split of it, its rows, with those that a mask left out.
        seen: The declared columns that some file has.
        violations: The failures.
        counts: For each column, the totals that rules on shares need: `cells`, `nulls`
            (of which `unread nulls` were taken from footers), `values` and `distinct`.
        keys: Values that wait to be compared with those of the other parts.
        keys_sent: How many went to a cluster's workers instead, which must have had as many.
        aggregates: Those of each table rule, by its ID.
        late_columns: For each file, the undeclared columns that only its blocks showed.
        unreadable: For each file that could not be read to its end, the cause and the way out.
        chunks_proved: The column chunks that were settled without reading them.
        chunks_read: The column chunks that were read.
        files_from_state: The files whose tallies an earlier run had stored.
    """

    rows: int = 0
    file_rows: Counter[int] = field(default_factory=Counter)
    split_rows: Counter[tuple[int, int]] = field(default_factory=Counter)
    seen: set[Path] = field(default_factory=set)
    violations: dict[Subject, Violations] = field(default_factory=dict)
    counts: Counter[tuple[Path, str]] = field(default_factory=Counter)
    keys: list[tuple[Key, pa.Table | DeviceKeys]] = field(default_factory=list)
    keys_sent: int = 0
    aggregates: dict[str, Aggregates] = field(default_factory=dict)
    late_columns: dict[int, set[str]] = field(default_factory=dict)
    unreadable: dict[int, tuple[str, str]] = field(default_factory=dict)
    chunks_proved: int = 0
    chunks_read: int = 0
    files_from_state: int = 0

    def add_rows(self, file: int, rows: int) -> None:
        """Count more rows of a file or partition."""
        self.rows += rows
        self.file_rows[file] += rows

    def violations_of(self, subject: Subject) -> Violations:
        """Return where a subject's failures are counted."""
        return self.violations.setdefault(subject, Violations())

    def add_notices(self, file: int, notices: Iterable[Notice]) -> None:
        """Count a reader's warnings. Those with the same advice make one finding."""
        for rule, message, help, line, column in notices:
            found = self.violations_of(Subject((column,) if column else (), rule, help))
            found.add([Occurrence(file, WHOLE_FILE, message, line)], int(line > 0), values=1)

    def add_late_columns(self, file: int, names: Iterable[str]) -> None:
        """Remember more of a file's undeclared columns, up to the limit."""
        most = limits.MAX_COLUMNS
        if names and len(known := self.late_columns.setdefault(file, set())) <= most:
            known.update(names)
            if len(known) > most:
                self.unreadable[file] = f"the records have more than {most:,} keys", ""

    def merge(self, other: "Tally") -> None:
        """Add the counts of another part."""
        self.rows += other.rows
        self.file_rows.update(other.file_rows)
        for split, rows in other.split_rows.items():
            self.split_rows[split] = max(self.split_rows[split], rows)
        self.chunks_proved += other.chunks_proved
        self.chunks_read += other.chunks_read
        self.files_from_state += other.files_from_state
        self.counts.update(other.counts)
        self.seen |= other.seen
        self.keys += other.keys
        self.keys_sent += other.keys_sent
        for subject, found in other.violations.items():
            self.violations_of(subject).add(found.examples, found.rows, found.values, found.files)
        for rule, partial in other.aggregates.items():
            self.aggregates.setdefault(rule, Aggregates()).merge(partial)
        for file, names in other.late_columns.items():
            self.add_late_columns(file, names)
        for file, cause in other.unreadable.items():
            self.unreadable[file] = min(cause, self.unreadable.get(file, cause))
