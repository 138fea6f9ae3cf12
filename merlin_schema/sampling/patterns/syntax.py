"""Parsing a valid RE2 pattern to a tree. What one character may be is left to RE2 itself."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

_TOKEN = re.compile(
    r"""
      \(\?(?P<flags>[imsU-]*)(?P<scope>[:)])
    | (?P<open>\((?:\?P?<[^>]*>)?)
    | (?P<repeat>[*+?]|\{(?P<least>0|[1-9][0-9]*)(?:(?P<comma>,)(?P<most>0|[1-9][0-9]*)?)?\})\??
    | \\Q(?P<quoted>.*?)(?:\\E|\Z)
    | (?P<anchor>[$^]|\\[AzbB])
    | \[\^?+\]?+(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]
    | \\(?:[pPx]\{[^}]*\}|[pP].|x..|[0-7]{1,3}|.)
    | .
    """,
    re.VERBOSE | re.DOTALL,
)
_REPEATS = {"*": (0, None), "+": (1, None), "?": (0, 1)}


@dataclass(frozen=True)
class Character:
    """One character that matches this pattern."""

    pattern: str


@dataclass(frozen=True)
class Anchor:
    r"""A condition on the characters around a place: `\A`, `\z`, `\b`, `\B`, or a line's ends."""

    spelling: str


@dataclass(frozen=True)
class Repeat:
    """A part, from `least` to `most` times."""

    part: "Node"
    least: int
    most: int | None


@dataclass(frozen=True)
class Alternation:
    """Any one of several sequences."""

    branches: list[list["Node"]]


Node: TypeAlias = Character | Anchor | Repeat | Alternation


def parse(pattern: str) -> Alternation:
    """Return the syntax tree of a pattern that RE2 accepts."""
    return _group(_TOKEN.finditer(pattern), frozenset())


def _group(tokens: Iterator[re.Match[str]], flags: frozenset[str]) -> Alternation:
    branches: list[list[Node]] = [[]]
    for token in tokens:
        parts, text = branches[-1], token[0]
        if text == ")":
            break
        if text == "|":
            branches.append([])
        elif token["scope"] == ")":
            flags = _changed(flags, token["flags"])
        elif token["scope"] or token["open"]:
            parts.append(_group(tokens, _changed(flags, token["flags"] or "")))
        elif token["repeat"]:
            parts.append(Repeat(parts.pop(), *_counts(token)))
        elif token["anchor"]:
            parts.append(Anchor(text if "m" in flags else {"^": r"\A", "$": r"\z"}.get(text, text)))
        elif token["quoted"] is not None:
            parts += [_character(rf"\x{{{ord(c):x}}}", flags) for c in token["quoted"]]
        else:
            parts.append(_character(text, flags))
    return Alternation(branches)


def _character(text: str, flags: frozenset[str]) -> Character:
    return Character(f"(?{''.join(sorted(flags & {'i', 's'}))}:{text})")


def _changed(flags: frozenset[str], change: str) -> frozenset[str]:
    added, _, removed = change.partition("-")
    return (flags | set(added)) - set(removed)


def _counts(token: re.Match[str]) -> tuple[int, int | None]:
    if token["least"] is None:
        return _REPEATS[token["repeat"]]
    most = token["most"] if token["comma"] else token["least"]
    return int(token["least"]), None if most is None else int(most)
