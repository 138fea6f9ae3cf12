"""What the text and the JSON encodings both parse into."""

from typing import NamedTuple, TypeAlias

# Deeper than any schema within the limits, and far below Python's limit on recursion.
MAX_BRACKETS = 180
STRUCT_URL = "type.googleapis.com/google.protobuf.Struct"


class Word(str):
    """A value without quotes: a number, a bool or the name of an enum's member."""


class Node(NamedTuple):
    """A field or an item of a list, with its offset in the text.

    A quoted value is `bytes` in the text encoding and `str` in JSON. JSON's null is None.
    """

    name: str
    value: "Value"
    at: int


class Block(list[Node]):
    """The fields between braces."""


class Items(list[Node]):
    """The values between square brackets."""


Value: TypeAlias = Block | Items | Word | str | bytes | None
