"""A foreign key, compiled for the columns that the data has and for the table that it refers to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from merlin_schema.arrays.arrow import from_numpy
from merlin_schema.arrays.column import Column, Lists, Numbers, Strings
from merlin_schema.arrays.devices import common_namespace, moved_to
from merlin_schema.arrays.hashing import words_of, words_text
from merlin_schema.arrays.selection import sliced, take
from merlin_schema.checking.column_plan import ColumnPlan
from merlin_schema.checking.constraint_plan import ConstraintPlan
from merlin_schema.checking.key_index import KeyIndex
from merlin_schema.checking.key_sets import key_table
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.tally import Key, Subject
from merlin_schema.constraints.foreign_keys import ForeignKeyConstraint
from merlin_schema.model.dtype import ElementType

_ALSO_COMPARABLE = ({"integer", "float"}, {"integer", "decimal"})


@dataclass(frozen=True)
class Referenced:
    """What a foreign key's other table turned out to be.

    Attributes:
        kinds: For each of its columns, the kinds of value that it has.
        problem: Why the key cannot be checked against it, and the way out.
        index: Its keys, if they fit in memory. Otherwise they wait in the key sets.
    """

    kinds: Sequence[set[str]] = ()
    problem: tuple[str, str] | None = None
    index: KeyIndex | None = None


class ReferencePlan(ConstraintPlan):
    """Looks a batch's keys up in the other table's, or keeps them to be compared at the end."""

    def __init__(self, reference: ForeignKeyConstraint, index: KeyIndex | None) -> None:
        self.columns, self._key, self._index = reference.columns, key_of(reference), index

    def check(self, batch: Mapping[str, Column], recorder: Recorder) -> None:
        """Test one batch of its columns."""
        columns, recorder = _elements(batch, recorder)
        masks = [column.validity for column in columns if column.validity is not None]
        if not len(columns[0]) or not all(mask.any() for mask in masks):
            return
        if self._index is None:
            recorder.tally.keys.append((self._key, key_table(columns, recorder, True)))
            return
        lacking = self._index.lacks([_for_lookup(column) for column in columns])
        for mask in masks:
            lacking = lacking & mask
        failures = recorder.failures(lacking, lambda at: ", ".join(_text(c, at) for c in columns))
        recorder.record(self._key.subject, failures)


def plan_reference(
    reference: ForeignKeyConstraint, plans: Mapping[str, ColumnPlan], other: Referenced | None
) -> tuple[ReferencePlan | None, list[tuple[Subject, str]]]:
    """Return a foreign key's plan if it has keys to test here, and why it cannot be checked."""
    key, subject = reference.key, key_of(reference).subject
    table, ours = key.table, [plans[name] for name in key.columns]

    def unchecked(why: str, advice: str, seen: str = "") -> tuple[None, list[tuple[Subject, str]]]:
        return None, [(subject._replace(unchecked=(why, advice)), seen)]

    if other is None:
        advice = f"give it with --table {table}=PATH, or tables={{{key.table!r}: ...}}"
        return unchecked(f"no data was given for `{table}`", advice)
    if other.problem:
        return unchecked(*other.problem)
    if any(plan.found.all_null for plan in ours):
        return None, []
    if sum(bool(plan.found.dims) for plan in ours) > 1:
        return unchecked("several of its columns are lists", "give each list a key of its own")
    for plan, name, kinds in zip(ours, key.references, other.kinds, strict=True):
        own = key_kind(plan)
        for kind in sorted(k for k in kinds - {own} if {k, own} not in _ALSO_COMPARABLE):
            if plan.is_mistyped:  # The wrong type is the finding.
                return None, []
            why = f"`{plan.column.name}` holds {own} values, but `{name}` there holds {kind} values"
            return unchecked(why, "cast one of the two columns", own)
    return ReferencePlan(reference, other.index), []


def key_of(reference: ForeignKeyConstraint) -> Key:
    """Return what both sides of a foreign key are kept under."""
    names = reference.columns
    return Key(tuple((name,) for name in names), len(names) > 1, str(reference))


def key_kind(plan: ColumnPlan) -> str:
    """Return a word that a column shares with all those whose values mean the same."""
    is_open = plan.column.open_width and not plan.is_mistyped  # Its strings may be plain bytes.
    dtype = plan.column.dtype if is_open else plan.found.dtype
    if dtype.is_integer:
        return "integer"
    zoned = dtype.element_type is ElementType.DateTime and plan.found.dtype.zone
    return "zoned timestamp" if zoned else dtype.element_type.value


def _elements(
    batch: Mapping[str, Column], recorder: Recorder
) -> tuple[list[Numbers | Strings], Recorder]:
    """Return a key for each row, or for each element of its one list, all in one place."""
    columns: list[Any] = list(batch.values())
    if any(common_namespace([column]) is np for column in columns):
        columns = [moved_to(column, np) for column in columns]
    at = next((at for at, column in enumerate(columns) if isinstance(column, Lists)), None)
    if at is None:
        return columns, recorder
    items = columns[at]
    while isinstance(items, Lists):
        recorder, items = recorder.inside(items.offsets), items.items
    rows = recorder.rows_of(common_namespace(columns).arange(len(items))) if columns[1:] else None
    columns = [items if i == at else take(column, rows) for i, column in enumerate(columns)]
    return columns, recorder


def _text(column: Numbers | Strings, at: int) -> str:
    """Return a value as the key sets would show it."""
    words = words_of(_for_lookup(sliced(column, at, at + 1)))
    text = None if words.text is None else words.text[0].as_py()
    return words_text(int(words.kind[0]), int(words.body[0]), text)


def _for_lookup(column: Any) -> Any:
    """Drop the validity, and a dictionary that has more strings than there are rows."""
    if isinstance(column, Strings) and len(column.strings) > len(column):
        return Strings(column.dtype, column.strings.take(from_numpy(column.codes)))
    return replace(column, validity=None)
