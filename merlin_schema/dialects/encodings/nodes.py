"""The syntax tree of the text and the JSON encodings."""

from typing import NamedTuple, TypeAlias

# Deeper than any schema within the limits, and far below Python's limit on recursion.
MAX_BRACKETS = 180


class Unquoted(str):
    """A value without quotes: a number, a bool or the name of an enum's member."""


class AstNode(NamedTuple):
    """A field or an item of a list, with its offset in the text.

    A quoted value is `bytes` in the text encoding and `str` in JSON. JSON's null is None.
    """

    name: str
    value: "Value"
    at: int


class Fields(list[AstNode]):
    """The fields between braces."""


class Items(list[AstNode]):
    """The values between square brackets."""


Value: TypeAlias = Fields | Items | Unquoted | str | bytes | None
