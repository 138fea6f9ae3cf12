"""What a check has counted so far. Tallies of any parts merge, in any order, to the same whole."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from merlin_schema import limits
from merlin_schema.arrays.block import Notice
from merlin_schema.checking.device_keys import DeviceKeys

EXAMPLES = 5
WHOLE_FILE = -1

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
    """One table rule's partial results, by the name of each quantity and then by group.

    Attributes:
        sums: Integers that add up, among them each group's `rows`.
        least: Stored numbers or bytes, of which the least is kept.
        greatest: Likewise.
        types: Each type that a column was read in, as a serialised Arrow schema of one field.
        has_too_many_groups: Whether the limit was passed, after which nothing else is kept.
    """

    sums: dict[str, Counter[Group]] = field(default_factory=dict)
    least: dict[str, dict[Group, Any]] = field(default_factory=dict)
    greatest: dict[str, dict[Group, Any]] = field(default_factory=dict)
    types: set[bytes] = field(default_factory=set)
    has_too_many_groups: bool = False

    def sum_of(self, name: str, group: Group) -> int:
        """Return one group's sum of a quantity, which is 0 if nothing was added."""
        return self.sums[name][group] if name in self.sums else 0

    def merge(self, other: "Aggregates") -> None:
        """Add the results of other rows."""
        self.types |= other.types
        for name, sums in other.sums.items():
            self.sums.setdefault(name, Counter()).update(sums)
        ends = (self.least, other.least, min), (self.greatest, other.greatest, max)
        for ours, theirs, better in ends:
            for name, values in theirs.items():
                kept = ours.setdefault(name, {})
                with suppress(TypeError):  # Then `types` shows that the files disagree.
                    kept.update(
                        {g: better(value, kept.get(g, value)) for g, value in values.items()}
                    )
        self.has_too_many_groups |= other.has_too_many_groups
        if self.has_too_many_groups or len(self.sums.get("rows", ())) > limits.MAX_GROUPS:
            self.sums, self.least, self.greatest, self.has_too_many_groups = {}, {}, {}, True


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
