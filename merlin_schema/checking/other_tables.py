"""Reading the tables that foreign keys refer to, before the table that has those keys."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import pyarrow as pa

from merlin_schema.arrays.column import Column
from merlin_schema.checking.accumulator import CheckAccumulator
from merlin_schema.checking.column_plan import PlanOptions
from merlin_schema.checking.constraint_plan import ConstraintPlan
from merlin_schema.checking.key_sets import key_table
from merlin_schema.checking.recorder import Recorder
from merlin_schema.checking.reference_plan import Referenced, key_kind, key_of
from merlin_schema.checking.table_plan import Checker, TablePlan
from merlin_schema.checking.tally import Occurrence, Subject, Tally
from merlin_schema.constraints.foreign_keys import ForeignKeyConstraint
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.schema import Schema
from merlin_schema.near_names import NearNames
from merlin_schema.text import one_of

Table = TypeVar("Table")

_KIND = "kind"  # In place of a rule: the subjects that tell what a column holds.
_UNFIT = "unfit"


def require_tables(tables: Any, *schemas: Schema) -> None:
    """Raise unless `tables` is None, or has only names that some foreign key refers to."""
    if tables is not None and not isinstance(tables, Mapping):
        given = type(tables).__name__
        raise TypeError(f"tables maps names to data, as in {{'items': ...}}; it is not a {given}")
    known = [key.table for schema in schemas for key in schema.foreign_keys]
    for name in tables or ():
        if name not in known:
            near = NearNames(known).nearest(str(name))
            hint = f"name {one_of(map(repr, known))}" if known else "the schema has none"
            hint = f"did you mean {near!r}?" if near else hint
            raise ValueError(f"no foreign key refers to the table {name!r}; {hint}")


def read_other_tables(
    tables: Mapping[str, Table],
    checker: Checker,
    total: CheckAccumulator,
    read: Callable[[Table, Checker, CheckAccumulator], Sequence[str]],
    rereadable: Callable[[Table], Table] = lambda table: table,
) -> None:
    """Put the other tables' keys into `total`, and tell `checker` what was found.

    `read` adds the check of a table to an accumulator, and returns the names of its files.
    A table that takes several passes goes through `rereadable` first.
    """
    for name, given in tables.items():
        passes = _passes(checker.schema, name)
        table = rereadable(given) if passes[1:] else given
        for schema, references in passes:
            reader = _KeyReader(schema, references)
            with CheckAccumulator(reader) as seen:
                reader.keys, seen.keys = checker.keys, total.keys
                files = read(table, reader, seen)
            for reference in references:
                problem = _problem(reference, seen.tally, files)
                kinds = [_kinds(name, seen.tally) for name in reference.key.references]
                index = None if problem else total.keys.index(key_of(reference))
                checker.refer(key_of(reference), Referenced(kinds, problem, index))
            if not (seen.tally.rows or seen.tally.unreadable):
                total.tally.violations_of(Subject((), "table.empty", name))


def _passes(schema: Schema, table: str) -> list[tuple[Schema, list[ForeignKeyConstraint]]]:
    """Return the columns to read, in the keys' types. One pass will do, unless those clash."""
    passes: list[tuple[Schema, list[ForeignKeyConstraint]]] = []
    for reference in ForeignKeyConstraint.of(schema):
        if reference.key.table != table or len(reference.members) < len(reference.columns):
            continue
        wanted = [
            ColumnSchema(name, dtype=own.dtype, open_width=own.open_width)
            for own, name in zip(reference.members, reference.key.references, strict=True)
        ]
        alike = (p for p in passes if all(_parse_alike(c, p[0].get(c.name) or c) for c in wanted))
        if not (found := next(alike, None)):
            passes.append(found := (Schema(), []))
        for column in wanted:
            found[0][column.name] = column
        found[1].append(reference)
    return passes


def _parse_alike(one: ColumnSchema, other: ColumnSchema) -> bool:
    """Text is parsed in the widest type of its family."""
    families = one.dtype.element_type, other.dtype.element_type
    return one == other or (one.dtype.is_integer and families[0] is families[1])


class _KeyReader(Checker):
    """Checks nothing, but gives the keys of a table that others refer to."""

    has_keys = True

    def __init__(self, schema: Schema, references: Sequence[ForeignKeyConstraint]) -> None:
        super().__init__(schema, False, None)
        self._references = references

    def new_plan(self, fields: Sequence[pa.Field], options: PlanOptions) -> TablePlan:
        plan, usable = super().new_plan(fields, options), set()
        for name, column in plan.columns.items():
            if column.found.dims or not self._references[0].accepts(column.found):
                plan.problems.append((Subject((name,), _UNFIT), ""))
            elif not column.found.all_null:
                plan.problems.append((Subject((name,), _KIND, key_kind(column)), ""))
                usable.add(name)
        plan.constraints = [_Keys(r) for r in self._references if usable >= {*r.key.references}]
        plan.tied = {name for keys in plan.constraints for name in keys.columns}
        return plan


class _Keys(ConstraintPlan):
    def __init__(self, reference: ForeignKeyConstraint) -> None:
        self.columns, self._key = reference.key.references, key_of(reference)

    def check(self, batch: Mapping[str, Column], recorder: Recorder) -> None:
        columns: list[Any] = [batch[name] for name in self.columns]
        recorder.tally.keys.append((self._key, key_table(columns, recorder, False)))


def _kinds(name: str, tally: Tally) -> set[str]:
    return {s.detail for s in tally.violations if (s.path, s.rule) == ((name,), _KIND)}


def _problem(
    reference: ForeignKeyConstraint, tally: Tally, files: Sequence[str]
) -> tuple[str, str] | None:
    """Return why some keys of the other table may not have been read, and the way out."""
    table = f"`{reference.key.table}`"

    def first(name: str | None, rule: str) -> Occurrence | None:
        found = tally.violations.get(Subject(() if name is None else (name,), rule))
        return found.examples[0] if found else None

    def place(at: Occurrence) -> str:
        line = f", line {at.line}" if at.line else ""
        return f"{table} ({files[at.file]}{line})" if files else table

    for file, (cause, advice) in sorted(tally.unreadable.items()):
        return f"{place(Occurrence(file, 0))} could not be read: {cause}", advice
    for own, name in zip(reference.members, reference.key.references, strict=True):
        if at := first(name, "column.missing"):
            advice = f"did you mean `{at.value}`?" if at.value else "is it the right table?"
            return f"{place(at)} has no column `{name}`", advice
        if at := first(name, "column.duplicate"):
            return f"{place(at)} has several columns named `{name}`", "rename all but one"
        if at := first(name, _UNFIT) or (None if (name,) in tally.seen else Occurrence(0, 0)):
            why = f"`{name}` of {place(at)} does not hold one comparable value in each row"
            return why, "refer to a column of single values"
        if at := first(name, "value.parse"):
            why = f"`{name}` of {place(at)} holds {at.value!r}, which is not {own.dtype}"
            return why, f"correct that value, or the dtype of `{own.name}`"
    if at := first(None, "row.malformed"):
        return f"{place(at)} has a malformed record: {at.value}", "correct that record"
    return None
