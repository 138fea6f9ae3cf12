"""Whether a row rule follows from others and from its columns' ranges, at any one instant."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from merlin_schema import dtypes
from merlin_schema.constraints.spans import implied_span, value_kinds
from merlin_schema.constraints.thresholds import UnsuitableError, threshold
from merlin_schema.expressions import Expression, Range
from merlin_schema.expressions.binding import bind
from merlin_schema.expressions.tree import Call, Tree
from merlin_schema.expressions.types import NUMBERS, TIMES, scalar_type
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.shapes import is_scalar

Condition = tuple[Expression, Expression | None]  # A rule's test, and its `where`.

_MIRRORED = {">": "<", ">=": "<="}
_SYMMETRIC = ("and", "or", "=", "<>")


def row_rule_follows(
    rule: Condition, premises: Sequence[Condition], ranges: Mapping[str, Range]
) -> bool:
    """Return whether rows within `ranges` that pass the premises pass a row rule."""
    test, where = rule
    if where and where.range(ranges).never_true:
        return True
    selecting = _conjuncts(where)
    may_fail = {form for form, part in selecting.items() if part.range(ranges).fails}
    known: set[Hashable] = set()
    for their_test, their_where in premises:
        # The premise looked at these rows, and could compute which they are.
        if may_fail <= _conjuncts(their_where).keys() <= selecting.keys():
            known |= _conjuncts(their_test).keys()
    return all(
        form in known or (not may_fail and part.range(ranges).never_false)
        for form, part in _conjuncts(test).items()
    )


def declared_range(column: ColumnSchema) -> Range | None:
    """Return all that a column's facts let it hold, if they say that it has single values."""
    dtype = column.dtype
    if not is_scalar(column.shape) or dtype in (dtypes.unknown, dtypes.struct):
        return None
    if column.open_width and not dtype.is_float:
        return None  # The data may hold bools or bytes.
    scale = dtypes.float64 if dtype.is_float else dtype
    ends: list[Any] = [None, None]
    for kind in sorted(value_kinds(column)) if scalar_type(dtype).kind in NUMBERS + TIMES else ():
        for at, end in enumerate(implied_span(column, kind)):
            with suppress(UnsuitableError):  # Round outwards, as data may have more digits.
                last = None if end is None else threshold(end, scale, 1 - 2 * at, False, None)
                if last is not None and (dtype.is_float or abs(last) < 2**63):
                    ends[at] = last
    if ends[0] is not None and ends[1] is not None and ends[0] > ends[1]:
        return None
    return Range.stored(scale, *ends, null=column.nullable or column.optional, nan=column.allow_nan)


def _conjuncts(expression: Expression | None) -> dict[Hashable, Expression]:
    """Return the operands of a condition's ANDs, each under a form that spelling leaves alone."""
    if expression is None:
        return {}
    parts = _operands(expression.root)
    return {_form(part): Expression(expression.text, part) for part in parts}


def _operands(node: Tree) -> Iterator[Tree]:
    if isinstance(node, Call) and node.function.name == "and":
        for argument in node.arguments:
            yield from _operands(argument)
    elif isinstance(node, Call) and node.function.name == "between":
        value, low, high = node.arguments
        yield from (bind("<=", pair) for pair in ([low, value], [value, high]))
    else:
        yield node


def _form(node: Tree) -> Hashable:
    if not isinstance(node, Call):
        return node.type, repr(node)  # 0.0 and -0.0 are equal, but divide differently.
    name, forms = node.function.name, tuple(map(_form, node.arguments))
    if name in _MIRRORED:
        name, forms = _MIRRORED[name], forms[::-1]
    operands = frozenset(forms) if name in _SYMMETRIC else forms
    return name, node.type, operands, node.constants, node.is_lenient
