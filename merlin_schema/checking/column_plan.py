"""One column's constraints, compiled for the type that the data has."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

from merlin_schema import dtypes
from merlin_schema.arrays.column import Array, Column, Lists, Numbers, Strings, Structs
from merlin_schema.arrays.formatting import value_text
from merlin_schema.checking.key_sets import key_table
from merlin_schema.checking.matching import Widths, fit_test, is_stored_as, type_matches
from merlin_schema.checking.recorder import Failures, Recorder
from merlin_schema.checking.tally import Key, Path, Subject, Tally
from merlin_schema.constraints import constraints_of, value_tests
from merlin_schema.constraints.batch_tests import FoundType, ValueTest, is_comparable
from merlin_schema.constraints.constraint import Constraint
from merlin_schema.constraints.lists import lengths_for
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import from_arrow_type, is_text, unwrap_arrow_type
from merlin_schema.model.environments import is_required
from merlin_schema.model.logical_types import is_uuid, type_as_declared
from merlin_schema.model.tfmd_fields import unsuited_domains
from merlin_schema.near_names import NearNames

# The columns under which pandas and Dask store a frame's index if it has no name.
UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


class Statistics(NamedTuple):
    """What a footer says of one column chunk, as far as it can be trusted.

    Attributes:
        nulls: The null rows. For lists it is only ever 0, which also rules out null elements.
        low: A stored number that no value is below, NaN aside.
        high: One that no value is above.
        is_exact: Whether `low` and `high` are the least and the greatest value, NaN included.
    """

    nulls: int | None = None
    low: Any = None
    high: Any = None
    is_exact: bool = False


class PlanOptions(NamedTuple):
    """The choices of one run. `is_expected` says whether a column is in its environment."""

    strict: bool
    widths: Widths
    is_expected: Callable[[ColumnSchema], bool]
    now: datetime

    def is_required(self, column: ColumnSchema) -> bool:
        """Return whether the data must have a column."""
        return is_required(column) and self.is_expected(column)


class ColumnPlan:
    """What must be tested in each batch of one column.

    Attributes:
        arrow_type: The type that the data has.
        found: The same, as its values and its lists.
        problems: What the column's type alone shows to be wrong, with what was seen.
        tests: The tests of single values.
        list_tests: The tests of lists.
        counts: What its constraints count across batches.
        is_mistyped: Whether its kind of type or its nesting is among those problems.
        needs_values: Whether something must be tested that no statistics can settle.
        needs_statistics: Whether its type alone leaves something open.
    """

    def __init__(
        self, column: ColumnSchema, field: pa.Field, options: PlanOptions, parent: Path = ()
    ):
        self.column, self.path = column, (*parent, column.name)
        self.problems: list[tuple[Subject, str]] = []
        self.arrow_type = type_as_declared(field, column)
        leaf, found_dims = unwrap_arrow_type(self.arrow_type)
        found, all_null = from_arrow_type(leaf), pa.types.is_null(leaf)
        self.found, depth = FoundType(found, found_dims, all_null), len(found_dims)

        self._matched = all_null or type_matches(column, found, strict=False)
        strict = options.strict and not is_stored_as(column.dtype, found, options.widths)
        if not (all_null or type_matches(column, found, strict)):
            seen = str(leaf) if found == dtypes.unknown else found.name
            detail = "width" if self._matched else "kind"
            self.problems.append((Subject(self.path, "column.type", detail), seen))
        self.is_mistyped = not self._matched
        if lengths_for(column, depth, all_null) is None:
            self.is_mistyped, seen = True, "list of " * depth + found.name
            self.problems.append((Subject(self.path, "column.shape"), seen))

        constraints = constraints_of(_with_uuid_bytes(column) if is_uuid(field) else column)
        self.counts = {constraint.counts for constraint in constraints}
        self._never_null = not field.nullable and not parent
        on_lists = [c for c in constraints if c.applies_to(found)] if depth else []
        self.list_tests = [test for c in on_lists for test in c.list_tests(self.found)]
        if column.order and not (depth or all_null or self.is_mistyped or column.allow_flat):
            self._unsupported("order", "it is about the items of lists, and this column has none")
        self.tests = self._value_tests([c for c in constraints if c.counts != "keys"])
        if "keys" in self.counts and not (all_null or is_comparable(found)):
            self.counts.remove("keys")
            self._unsupported("unique", f"{leaf} values cannot be compared")
        self._fields: dict[str, ColumnPlan] = {}
        if column.fields and isinstance(leaf, pa.StructType):
            self._fields, problems = plan_columns(column.fields, list(leaf), options, self.path)
            self.problems += problems
        provable = all(test.holds_without_nulls for test in self.list_tests)
        self.needs_values = bool(not provable or self._fields or self.counts & {"values", "keys"})
        self.needs_statistics = self.prove(Statistics(), 1) is None

    def paths(self) -> list[Path]:
        """Return this column's path, and those of the declared fields that it has."""
        return [self.path, *(path for plan in self._fields.values() for path in plan.paths())]

    def prove(self, statistics: Statistics, rows: int) -> int | None:
        """Return a chunk's null rows if its statistics settle every rule, and else None."""
        nulls, low, high = statistics[:3]
        if self.list_tests and nulls is None:
            return None
        if "nulls" not in self.counts or self._never_null:
            null_rows = 0
        elif nulls is None or (nulls and not self.column.nullable):
            return None
        else:
            null_rows = nulls
        if nulls == rows or not self.tests:
            return null_rows
        if low is None:
            return None
        for test in self.tests:
            if not test.holds_between(low, high):
                return None
        return null_rows

    def count_proved(self, tally: Tally, rows: int, nulls: int) -> None:
        """Count rows that `prove` settled."""
        if "nulls" in self.counts:
            tally.counts[self.path, "cells"] += rows
            tally.counts[self.path, "nulls"] += nulls
            tally.counts[self.path, "unread nulls"] += nulls

    def check(self, data: Column, recorder: Recorder, present: Array | None = None) -> None:
        """Test one batch. Where `present` is false, a null is not this column's fault."""
        if "nulls" in self.counts:
            self._check_nulls(data, recorder, present)
        if isinstance(data, Lists):
            data, recorder = self._check_lists(data, recorder)
        if isinstance(data, Structs):
            for name, plan in self._fields.items():
                plan.check(data.fields[name], recorder, data.validity)
        elif len(data):
            self._check_values(data, recorder)

    def _check_lists(
        self, data: Column, recorder: Recorder
    ) -> tuple[Numbers | Strings | Structs, Recorder]:
        """Test each level of lists. Return the innermost items, and their recorder."""
        failures: dict[str, list[Failures | None]] = {test.rule: [] for test in self.list_tests}
        level = 0
        while isinstance(data, Lists):
            inside = recorder.inside(data.offsets)
            for test in self.list_tests:
                if test.level in (None, level) and (mask := test.failing(data)) is not None:
                    if not test.of_items and data.validity is not None:
                        mask = mask & data.validity
                    among = inside if test.of_items else recorder
                    failures[test.rule].append(among.failures(mask, partial(test.show, data)))
            data, recorder, level = data.items, inside, level + 1
        for rule, found in failures.items():
            recorder.record(Subject(self.path, rule), *found)
        return data, recorder

    def _check_nulls(self, data: Column, recorder: Recorder, present: Array | None) -> None:
        counts = recorder.tally.counts
        counts[self.path, "cells"] += len(data) if present is None else int(present.sum())
        if data.validity is not None:
            mask = ~data.validity if present is None else ~data.validity & present
            nulls = recorder.failures(mask, lambda at: "null")
            counts[self.path, "nulls"] += nulls.values if nulls else 0
            recorder.record(Subject(self.path, "value.null"), nulls)

    def _check_values(self, data: Numbers | Strings, recorder: Recorder) -> None:
        for test in self.tests:
            mask = test.failing(data)
            if mask is not None:
                mask = mask if data.validity is None else mask & data.validity
                failures = recorder.failures(mask, lambda at: value_text(data, at))
                recorder.record(Subject(self.path, test.rule), failures)
        if "values" in self.counts:
            valid = len(data) if data.validity is None else int(data.validity.sum())
            recorder.tally.counts[self.path, "values"] += valid
        if "keys" in self.counts:
            keys = key_table([data], recorder, self.column.unique)
            recorder.tally.keys.append((Key((self.path,)), keys))

    def _value_tests(self, constraints: list[Constraint[ColumnSchema]]) -> list[ValueTest]:
        column, found = self.column, self.found.dtype
        if self.found.all_null or (is_text(found) and not self._matched):
            return []
        tests, unsuited = value_tests(constraints, found)
        for fact, why in unsuited.items():
            self._unsupported(fact, why)
        for domain in unsuited_domains(column, found):
            self._unsupported(domain, f"only its range applies to {found} values")
        fits = self._matched and not column.open_width and fit_test(column.dtype, found)
        return [*([fits] if fits else []), *tests.values()]

    def _unsupported(self, fact: str, why: str) -> None:
        if self._matched:  # Otherwise the wrong type is the finding, and it says what was left out.
            self.problems.append((Subject(self.path, "constraint.unsupported", fact), why))


def plan_columns(
    declared: Iterable[ColumnSchema],
    fields: Sequence[pa.Field],
    options: PlanOptions,
    parent: Path = (),
) -> tuple[dict[str, ColumnPlan], list[tuple[Subject, str]]]:
    """Pair declared columns with the data's fields. Return their plans, and what is wrong."""
    problems: list[tuple[Subject, str]] = []
    found: dict[str, pa.Field | None] = {}
    for field in fields:
        found[field.name] = None if field.name in found else field
    plans, missing = {}, []
    for column in declared:
        if column.name not in found:
            missing += [column.name] if options.is_required(column) else []
        elif (field := found.pop(column.name)) is None:
            problems.append((Subject((*parent, column.name), "column.duplicate"), ""))
        elif not column.deprecated:
            plans[column.name] = ColumnPlan(column, field, options, parent)
            problems += plans[column.name].problems
    undeclared = [name for name in found if parent or not UNNAMED_INDEX.fullmatch(name)]
    near = NearNames(undeclared)
    for name in missing:
        problems.append((Subject((*parent, name), "column.missing"), near.nearest(name) or ""))
    problems += [(Subject((*parent, name), "column.undeclared"), "") for name in undeclared]
    return plans, problems


def _with_uuid_bytes(column: ColumnSchema) -> ColumnSchema:
    """Return a column whose allowed values are bytes, if they are all the text of UUIDs."""
    from uuid import UUID

    with suppress(TypeError, ValueError):
        listed: Any = column.allowed_values
        texts = [value.decode() if isinstance(value, bytes) else str(value) for value in listed]
        return column.with_facts(allowed_values=[UUID(text).bytes for text in texts])
    return column
