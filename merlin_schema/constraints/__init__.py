"""One class for each kind of rule on data, derived from the facts of a column or a table."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from merlin_schema.constraints.allowed import AllowedValues
from merlin_schema.constraints.batch_tests import ValueTest
from merlin_schema.constraints.bounds import Bounds
from merlin_schema.constraints.constraint import Constraint, Owner
from merlin_schema.constraints.custom import CustomRule
from merlin_schema.constraints.floats import NoInfinity, NoNaN
from merlin_schema.constraints.foreign_keys import ForeignKeyConstraint
from merlin_schema.constraints.lists import EqualLengths, ListLengths
from merlin_schema.constraints.nulls import NonNullCount, NonNullShare, NoNullElements
from merlin_schema.constraints.number_text import ParsesAs
from merlin_schema.constraints.order import ListOrder
from merlin_schema.constraints.row_count import RowCount
from merlin_schema.constraints.strings import Pattern, StringLength
from merlin_schema.constraints.thresholds import UnsuitableError
from merlin_schema.constraints.uniqueness import DistinctCount, Unique, UniqueKey
from merlin_schema.model.column import ColumnSchema, columns_by_path
from merlin_schema.model.dtype import UNKNOWN, DType
from merlin_schema.model.schema import Schema

Kind = type[Constraint[Any]]

# In the order that `show` lists them.
COLUMN_KINDS: tuple[Kind, ...] = (
    *(ListLengths, ParsesAs, Bounds, AllowedValues, Pattern, StringLength, DistinctCount),
    *(NonNullShare, NonNullCount, NoNullElements, NoNaN, NoInfinity, Unique, ListOrder),
)
TABLE_KINDS: tuple[Kind, ...] = (
    RowCount,
    UniqueKey,
    EqualLengths,
    ForeignKeyConstraint,
    CustomRule,
)

KIND_OF_RULE = {rule: kind for kind in (*COLUMN_KINDS, *TABLE_KINDS) for rule in kind.rules}
STRING_FACTS = (*Pattern.facts, *StringLength.facts, *ParsesAs.facts)


def constraints_of(owner: Owner) -> list[Constraint[Owner]]:
    """Return the constraints that a column or a table states, without those of its members."""
    kinds = _kinds_stated_by(isinstance(owner, Schema), tuple(vars(owner)))
    return [constraint for kind in kinds for constraint in kind.of(owner)]


def counting_constraints_of(owner: Owner) -> list[Constraint[Owner]]:
    """Return those of `constraints_of` for which a check counts something across batches."""
    kinds = _kinds_stated_by(isinstance(owner, Schema), tuple(vars(owner)))
    return [c for k in kinds if k.counts is not Constraint.counts for c in k.of(owner) if c.counts]


@lru_cache(maxsize=1024)
def _kinds_stated_by(is_table: bool, attributes: tuple[str, ...]) -> list[Kind]:
    """Only stated facts are attributes, and the columns of a wide schema state the same few."""
    kinds = TABLE_KINDS if is_table else COLUMN_KINDS
    return [kind for kind in kinds if set(attributes) & {*kind.facts, *kind.implied_by}]


def all_constraints(schema: Schema) -> Iterator[tuple[tuple[str, ...], Constraint[Any]]]:
    """Yield the table's constraints, then each column's and field's, with the column's path."""
    yield from (((), constraint) for constraint in constraints_of(schema))
    for path, column in columns_by_path(schema).items():
        yield from ((path, constraint) for constraint in constraints_of(column))


def value_tests(
    constraints: Iterable[Constraint[ColumnSchema]], found: DType
) -> tuple[dict[str, ValueTest], dict[str, str]]:
    """Return the tests for values of type `found` by rule, and why a fact has none by fact."""
    tests: dict[str, ValueTest] = {}
    unsuited: dict[str, str] = {}
    for constraint in constraints:
        if not constraint.applies_to(found):
            unsuited |= dict.fromkeys(constraint.stated, f"it does not apply to {found} values")
            continue
        for fact in constraint.stated or constraint.facts:  # It may only be implied.
            try:
                if test := constraint.value_test(fact, found):
                    tests[test.rule] = test
            except UnsuitableError as error:
                unsuited[fact] = str(error)
    return tests, unsuited


def unsuited_facts(column: ColumnSchema) -> Iterator[tuple[str, str]]:
    """Yield each fact that does not suit the column's dtype, with a phrase that says why."""
    for constraint in constraints_of(column) if column.dtype != UNKNOWN else ():
        yield from constraint.unsuited_facts()
