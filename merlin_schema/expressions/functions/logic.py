"""Three-valued logic and the choice between values. What is not chosen cannot fail a row."""

from dataclasses import replace
from functools import partial

from merlin_schema.arrays.column import Numbers
from merlin_schema.expressions.function import function, lowers
from merlin_schema.expressions.ranges import Applied, Range, monotone, pairwise
from merlin_schema.expressions.symbols import Symbol, picked, truths
from merlin_schema.expressions.types import BOOL, ValueType, common_type
from merlin_schema.expressions.values import (
    Computed,
    both,
    chosen,
    either,
    flags,
    settled,
    together,
    valid_in,
)


def mixed_type(*types: ValueType) -> ValueType:
    """Return the type of a value that is one of the arguments."""
    return common_type(types) or types[0]


def _decided_by(deciding: bool, operands: tuple[Computed, ...]) -> Computed:
    """Return AND, which one false operand decides, or OR, which one true operand does."""
    columns = [operand.column for operand in operands]
    if all(column.validity is None for column in columns):
        return Computed(flags((either if deciding else both)(*(c.values for c in columns))))
    decided = either(*(operand.rows_with(deciding) for operand in operands))
    validity = either(decided, both(*(column.validity for column in columns)))
    failed = either(*(operand.failed for operand in operands))
    column = flags(decided if deciding else ~decided, validity)
    return Computed(column, None if failed is None else both(failed, ~decided))


@function("and", "bool [bool]", BOOL, pairwise, sees_nulls=True)
def conjunction(to: ValueType, *operands: Computed) -> Computed:
    """Return the AND of some conditions."""
    return _decided_by(False, operands)


@function("or", "bool [bool]", BOOL, pairwise, sees_nulls=True)
def _or(to: ValueType, *operands: Computed) -> Computed:
    return _decided_by(True, operands)


@function("not", "bool", BOOL, monotone)
def _not(to: ValueType, x: Numbers) -> Numbers:
    return flags(~x.values)


@function("is null", "any", BOOL, monotone, sees_nulls=True)
def _is_null(to: ValueType, x: Computed) -> Computed:
    return Computed(flags(~valid_in(x.column)), x.failed)


def _either_branch(test: Computed, then: Computed, otherwise: Computed) -> Computed:
    test, then, otherwise = together([test, then, otherwise])
    taken = test.rows_with(True)
    failed = [
        both(mask, branch.failed)
        for mask, branch in ((taken, then), (~taken, otherwise))
        if branch.failed is not None
    ]
    column = chosen(taken, then.column, otherwise.column)
    return settled(column, column.validity, either(test.failed, *failed))


def _case_range(call: Applied, *ranges: Range) -> Range:
    result = ranges[-1]
    for at in reversed(range(0, len(ranges) - 1, 2)):
        result = monotone(call, ranges[at], ranges[at + 1], result)
    return result


def _case_type(*types: ValueType) -> ValueType:
    return mixed_type(*types[1::2], types[-1])


@function("case", "[bool same] same", _case_type, _case_range, sees_nulls=True)
def _case(to: ValueType, *arguments: Computed) -> Computed:
    result = arguments[-1]
    for at in reversed(range(0, len(arguments) - 1, 2)):
        result = _either_branch(arguments[at], arguments[at + 1], result)
    return result


@function("coalesce", "[same]", mixed_type, pairwise, sees_nulls=True)
def _coalesce(to: ValueType, *arguments: Computed) -> Computed:
    result = arguments[-1]
    for first in reversed(arguments[:-1]):
        if first.column.validity is None:
            result = first
        else:
            result = _either_branch(
                Computed(flags(first.column.validity), first.failed), first, result
            )
    return result


# In ONNX


def lowered_junction(deciding: bool, to: ValueType, *operands: Symbol) -> Symbol:
    """Return AND, which one false operand decides, or OR, which one true operand does."""
    decided = either(*(operand.rows_with(deciding) for operand in operands))
    valid, failed = both(*(x.valid for x in operands)), either(*(x.failed for x in operands))
    return truths(
        decided if deciding else ~decided,
        None if valid is None else valid | decided,
        None if failed is None else failed & ~decided,
    )


lowers("and")(partial(lowered_junction, False))
lowers("or")(partial(lowered_junction, True))
lowers("not")(lambda to, x: truths(~x.values))
lowers("is null")(lambda to, x: truths(~x.present, failed=x.failed))


@lowers("case")
def _lowered_case(to: ValueType, *arguments: Symbol) -> Symbol:
    result = arguments[-1]
    for at in reversed(range(0, len(arguments) - 1, 2)):
        result = picked(arguments[at].rows_with(True), arguments[at + 1], result)
        result = replace(result, failed=either(result.failed, arguments[at].failed))
    return result


@lowers("coalesce")
def _lowered_coalesce(to: ValueType, *arguments: Symbol) -> Symbol:
    result = arguments[-1]
    for first in reversed(arguments[:-1]):
        if first.valid is None:
            result = first
        else:
            result = picked(either(first.valid, first.failed), replace(first, valid=None), result)
    return result
