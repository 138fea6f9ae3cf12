"""Refusing to order an ordered categorical, since kernels see only its plain values."""

from collections.abc import Iterable, Iterator, Mapping

import pyarrow as pa

from merlin_schema.arrays.categoricals import has_own_order
from merlin_schema.model.logical_types import children_of, logical_field, logical_parts
from merlin_schema.sql import ExpressionError, Term, parse

_EXTREMES = ("least", "greatest", "min", "max", "list_min", "list_max")
_ORDERINGS = ("<", "<=", ">", ">=", "between", *_EXTREMES)


def refuse_own_orders(text: str, fields: Iterable[pa.Field]) -> None:
    """Raise `ExpressionError` where an expression would order categories by their values."""
    logical = {field.name: found for field in fields if (found := logical_field(field))}
    calls = (t for t in parse(text).parts() if t.kind == "call" and t.text in _ORDERINGS)
    for term in (argument for call in calls for argument in call.arguments) if logical else ():
        for column, field in _sources(term, logical):
            if any(map(has_own_order, logical_parts(field))):
                message = f"{column!r} is an ordered categorical, but this would order it by value"
                advice = "list the categories with IN (...), or CAST it to compare its values"
                raise ExpressionError(message, advice, text, term.start, term.end)


def _sources(term: Term, fields: Mapping[str, pa.Field]) -> Iterator[tuple[str, pa.Field]]:
    """Yield each column, with the part of it, whose values a term may give as they are."""
    name, arguments = term.text if term.kind == "call" else "", term.arguments
    if term.kind == "column" and term.text in fields:
        yield term.text, fields[term.text]
    elif name in ("[]", "struct_extract") and arguments[1:]:
        for column, whole in _sources(arguments[0], fields):
            for part in children_of(whole.type):
                if not pa.types.is_struct(whole.type) or part.name == arguments[1].text:
                    yield column, part
    elif name in ("coalesce", "ifnull", "nullif", "case", "case of"):
        for value in (*arguments[2::2], arguments[-1]) if name == "case of" else arguments:
            yield from _sources(value, fields)
