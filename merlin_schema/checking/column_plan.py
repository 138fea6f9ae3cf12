"""One column's rules, made ready for the type that the data has."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, Strings, Structs
from merlin_schema.arrays.formatting import value_text
from merlin_schema.checking.key_sets import key_table
from merlin_schema.checking.matching import Widths, is_stored_as, type_matches
from merlin_schema.checking.number_tests import fit_test, number_tests
from merlin_schema.checking.recorder import Failures, Recorder
from merlin_schema.checking.tally import Key, Path, Subject, Tally
from merlin_schema.checking.value_test import ValueTest
from merlin_schema.constraints.lists import lengths_for
from merlin_schema.constraints.thresholds import UnsuitableError
from merlin_schema.linting.near_names import NearNames
from merlin_schema.linting.suitability import STRING_FACTS
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, from_arrow_type, unwrap_arrow_type
from merlin_schema.model.logical_types import type_as_declared
from merlin_schema.model.shapes import Dimension
from merlin_schema.model.tfmd_fields import unsuited_domains

# The columns under which pandas and Dask store a frame's index if it has no name.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")

_VALUE_FACTS = ("min", "max", "allowed_values", *STRING_FACTS)


class Statistics(NamedTuple):
    """What a footer says of one column chunk, as far as it can be trusted.

    Attributes:
        nulls: The null rows. For lists it is only ever 0, which also rules out null elements.
        low: A stored number that no value is below, NaN aside.
        high: One that no value is above.
    """

    nulls: int | None = None
    low: Any = None
    high: Any = None


@dataclass(frozen=True)
class Policy:
    """The choices of one run that bear on single columns."""

    strict: bool
    widths: Widths
    is_required: Callable[[ColumnSchema], bool]


class ColumnPlan:
    """What must be tested in each batch of one column.

    Attributes:
        problems: What the column's type alone shows to be wrong, with what was seen.
        is_mistyped: Whether its kind of type or its nesting is among those problems.
    """

    def __init__(self, column: ColumnSchema, field: pa.Field, policy: Policy, parent: Path = ()):
        self.column, self.path = column, (*parent, column.name)
        self.problems: list[tuple[Subject, str]] = []
        leaf, found_dims = unwrap_arrow_type(type_as_declared(field, column))
        found, all_null = from_arrow_type(leaf), pa.types.is_null(leaf)
        self._depth, self._all_null = len(found_dims), all_null

        self._matched = all_null or type_matches(column, found, strict=False)
        strict = policy.strict and not is_stored_as(column.dtype, found, policy.widths)
        if not (all_null or type_matches(column, found, strict)):
            seen = str(leaf) if found == dtypes.unknown else found.name
            detail = "width" if self._matched else "kind"
            self.problems.append((Subject(self.path, "column.type", detail), seen))
        allowed = lengths_for(column, self._depth, all_null)
        if allowed is None:
            seen = "list of " * self._depth + found.name
            self.problems.append((Subject(self.path, "column.shape"), seen))
        self.is_mistyped = not self._matched or allowed is None
        self._lengths = {
            level: dim
            for level, (dim, typed) in enumerate(zip(allowed or (), found_dims, strict=False))
            if not (dim.is_unknown or (typed.is_fixed and dim.allows(typed.min)))
        }

        self._counts_nulls = bool(column.min_non_null_fraction or column.min_non_null_count)
        self._never_null = not field.nullable and not parent
        self._forbids_null_elements = self._depth > 0 and not column.allow_null_elements
        self._tests = [] if all_null else list(self._value_tests(found))
        self._keyed = is_keyed(column)
        self._comparable = all_null or found not in (dtypes.struct, dtypes.unknown)
        if self._keyed and not self._comparable:
            self._keyed = False
            self._unsupported("unique", f"{leaf} values cannot be compared")
        self._fields: dict[str, ColumnPlan] = {}
        if column.fields and isinstance(leaf, pa.StructType):
            self._fields, problems = plan_columns(column.fields, list(leaf), policy, self.path)
            self.problems += problems

    @property
    def needs_values(self) -> bool:
        """Whether something must be tested that no footer can settle."""
        counts_values = self.column.min_allowed_fraction < 1
        return bool(self._lengths or self._keyed or self._fields or counts_values)

    def paths(self) -> list[Path]:
        """Return this column's path, and those of the declared fields that it has."""
        return [self.path, *(path for plan in self._fields.values() for path in plan.paths())]

    def suits_group(self, lists: bool) -> bool:
        """Return whether the column can be in a group of lists, or else in a composite key."""
        return (
            (self._depth > 0 or self._all_null) if lists else not self._depth and self._comparable
        )

    def prove(self, statistics: Statistics, rows: int) -> int | None:
        """Return a chunk's null rows if its statistics settle every rule, and else None."""
        nulls, low, high = statistics
        if self._forbids_null_elements and nulls is None:
            return None
        if not self._counts_nulls or self._never_null:
            null_rows = 0
        elif nulls is None or (nulls and not self.column.nullable):
            return None
        else:
            null_rows = nulls
        if nulls == rows or not self._tests:
            return null_rows
        if low is None:
            return None
        for test in self._tests:
            if not test.holds_between(low, high):
                return None
        return null_rows

    def count_proved(self, tally: Tally, rows: int, nulls: int) -> None:
        """Count rows that `prove` settled."""
        if self._counts_nulls:
            tally.counts[self.path, "cells"] += rows
            tally.counts[self.path, "nulls"] += nulls
            tally.counts[self.path, "unread nulls"] += nulls

    def check(self, data: Column, recorder: Recorder, present: Array | None = None) -> None:
        """Test one batch. Where `present` is false, a null is not this column's fault."""
        if self._counts_nulls:
            self._check_nulls(data, recorder, present)
        wrong_lengths, null_elements = [], []
        level = 0
        while isinstance(data, Lists):
            if level in self._lengths:
                wrong_lengths.append(_wrong_lengths(data, self._lengths[level], recorder))
            recorder, level = recorder.inside(data.offsets), level + 1
            data = data.items
            if self._forbids_null_elements and data.validity is not None:
                null_elements.append(recorder.failures(~data.validity, _null))
        if level:
            recorder.record(Subject(self.path, "list.length"), *wrong_lengths)
            recorder.record(Subject(self.path, "list.null_element"), *null_elements)
        if isinstance(data, Structs):
            for name, plan in self._fields.items():
                plan.check(data.fields[name], recorder, data.validity)
        elif len(data):
            self._check_values(data, recorder)

    def _check_nulls(self, data: Column, recorder: Recorder, present: Array | None) -> None:
        recorder.tally.counts[self.path, "cells"] += (
            len(data) if present is None else int(present.sum())
        )
        if data.validity is not None:
            nulls = recorder.failures(
                ~data.validity if present is None else ~data.validity & present, _null
            )
            recorder.tally.counts[self.path, "nulls"] += nulls.values if nulls else 0
            recorder.record(Subject(self.path, "value.null"), nulls)

    def _check_values(self, data: Numbers | Strings, recorder: Recorder) -> None:
        for test in self._tests:
            mask = test.failing(data)
            if mask is not None:
                mask = mask if data.validity is None else mask & data.validity
                failures = recorder.failures(mask, lambda at: value_text(data, at))
                recorder.record(Subject(self.path, test.rule), failures)
        if self.column.min_allowed_fraction < 1:
            valid = len(data) if data.validity is None else int(data.validity.sum())
            recorder.tally.counts[self.path, "values"] += valid
        if self._keyed:
            recorder.tally.keys.append(
                (Key((self.path,)), key_table([data], recorder, self.column.unique))
            )

    def _value_tests(self, found: DType) -> Iterator[ValueTest]:
        column = self.column
        builders: Iterable[tuple[str, Callable[[], ValueTest | None]]] = ()
        inapplicable: Sequence[str] = ()
        if found in (dtypes.struct, dtypes.unknown):
            inapplicable = _VALUE_FACTS
        elif found not in (dtypes.string, dtypes.binary):
            builders, inapplicable = number_tests(column, found), STRING_FACTS
            fits = self._matched and not column.open_width and fit_test(column.dtype, found)
            yield from [fits] if fits else []
        elif self._matched and any(getattr(column, fact) is not None for fact in _VALUE_FACTS):
            from merlin_schema.checking.string_tests import string_tests  # Slow to import.

            builders = string_tests(column, found)
        for fact in inapplicable:
            if getattr(column, fact) is not None:
                self._unsupported(fact, f"it does not apply to {found} values")
        for domain in unsuited_domains(column, found):
            self._unsupported(domain, f"only its range applies to {found} values")
        for fact, build in builders:
            try:
                yield from filter(None, [build()])
            except UnsuitableError as error:
                self._unsupported(fact, str(error))

    def _unsupported(self, fact: str, why: str) -> None:
        if self._matched:  # Otherwise the wrong type is the finding, and it says what was left out.
            self.problems.append((Subject(self.path, "constraint.unsupported", fact), why))


def is_keyed(column: ColumnSchema) -> bool:
    """Return whether a rule compares the column's values from different batches."""
    return column.unique or bool(column.min_distinct) or column.max_distinct is not None


def plan_columns(
    declared: Iterable[ColumnSchema], fields: Sequence[pa.Field], policy: Policy, parent: Path = ()
) -> tuple[dict[str, ColumnPlan], list[tuple[Subject, str]]]:
    """Pair declared columns with the data's fields. Return their plans, and what is wrong."""
    problems: list[tuple[Subject, str]] = []
    found: dict[str, pa.Field | None] = {}
    for field in fields:
        found[field.name] = None if field.name in found else field
    plans, missing = {}, []
    for column in declared:
        if column.name not in found:
            missing += [column.name] if policy.is_required(column) else []
        elif (field := found.pop(column.name)) is None:
            problems.append((Subject((*parent, column.name), "column.duplicate"), ""))
        elif not column.deprecated:
            plans[column.name] = ColumnPlan(column, field, policy, parent)
            problems += plans[column.name].problems
    undeclared = [name for name in found if parent or not UNNAMED_INDEX.fullmatch(name)]
    near = NearNames(undeclared)
    for name in missing:
        problems.append((Subject((*parent, name), "column.missing"), near.nearest(name) or ""))
    problems += [(Subject((*parent, name), "column.undeclared"), "") for name in undeclared]
    return plans, problems


def _null(_: int) -> str:
    return "null"


def _wrong_lengths(lists: Lists, dim: Dimension, recorder: Recorder) -> Failures | None:
    lengths = lists.lengths
    if not len(lengths) or (dim.allows(int(lengths.min())) and dim.allows(int(lengths.max()))):
        return None
    lengths = lengths.astype("int64")
    mask = lengths < dim.min if dim.max is None else (lengths < dim.min) | (lengths > dim.max)
    mask = mask if lists.validity is None else mask & lists.validity
    return recorder.failures(mask, lambda at: f"length {int(lengths[at])}")
