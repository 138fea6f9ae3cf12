"""An expression's syntax tree, and mistakes at a place in its text."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from merlin_schema.text import printable

_CONTEXT = 40  # Characters shown on each side of a mistake.


class Term(NamedTuple):
    """A part of an expression, from `start` up to `end` in its text.

    Attributes:
        kind: `column`, `call`, `number`, `string`, `constant` (NULL, TRUE or FALSE) or `type`.
        text: A name or a literal, without its quotes. An operator is a call: `+`, `in`, `case`.
    """

    kind: str
    text: str
    start: int
    end: int
    arguments: tuple["Term", ...] = ()

    def parts(self) -> Iterator["Term"]:
        """Yield it, and then each term inside it, from left to right."""
        yield self
        for argument in self.arguments:
            yield from argument.parts()

    def columns(self) -> Iterator["Term"]:
        """Yield each use of a column, from left to right."""
        return (part for part in self.parts() if part.kind == "column")

    def calls(self, function: str) -> bool:
        """Return whether it calls a function anywhere."""
        return any(part[:2] == ("call", function) for part in self.parts())


class ExpressionError(ValueError):
    """A mistake in an expression.

    Attributes:
        message: What is wrong.
        help: How to correct it. It may be empty.
        text: The expression.
        start: Where in `text` the mistake starts, counting characters from 0.
        end: Where it ends.
    """

    def __init__(self, message: str, help: str, text: str, start: int, end: int) -> None:
        self.message, self.help, self.text = printable(message), printable(help), text
        self.start, self.end = start, end
        super().__init__(f"{self.message}{help and '; '}{self.help}\n{self.excerpt}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.message, self.help, self.text, self.start, self.end)

    @property
    def excerpt(self) -> str:
        """Two lines: the text around the mistake, and a mark under it."""
        first, end = max(self.start - _CONTEXT, 0), min(self.end, self.start + 2 * _CONTEXT)
        before, place, after = (
            printable(self.text[a:b])
            for a, b in ((first, self.start), (self.start, end), (end, end + _CONTEXT))
        )
        before = "..." * (first > 0) + before
        after += "..." * (end + _CONTEXT < len(self.text))
        return f"{before}{place}{after}\n{' ' * len(before)}{'^' * max(len(place), 1)}"


class UnknownColumnError(ExpressionError):
    """An expression names a column that is not there."""
