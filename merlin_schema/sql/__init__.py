"""The syntax of expressions (docs/reference/expressions.md). Only parsing imports sqlglot."""

from collections.abc import Mapping

from merlin_schema.sql.parsing import parse
from merlin_schema.sql.terms import ExpressionError, Term, UnknownColumnError
from merlin_schema.sql.tokens import line_comments, one_line, quoted

__all__ = [
    "ExpressionError",
    "Term",
    "UnknownColumnError",
    "columns_in",
    "line_comments",
    "one_line",
    "parse",
    "quoted",
    "renamed",
]


def columns_in(text: str) -> tuple[str, ...]:
    """Return the columns that an expression names, in the order of their first use.

    Raises:
        ExpressionError: The text does not parse.
    """
    return tuple(dict.fromkeys(term.text for term in parse(text).columns()))


def renamed(text: str, names: Mapping[str, str]) -> str:
    """Return an expression with some columns renamed. The rest of its text stays as it is.

    Raises:
        ExpressionError: The text does not parse.
    """
    for term in reversed(list(parse(text).columns())):
        if names.get(term.text, term.text) != term.text:
            before, name, after = text[: term.start], quoted(names[term.text]), text[term.end :]
            # In `NOT"a"`, only the quotes part the words.
            gaps = [" " * edge.isalnum() for edge in (before[-1:], after[:1])]
            text = before + name.join(gaps) + after
    return text
