"""Matching paths against a glob, and parsing their `key=value` partition folders."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import unquote

from merlin_io.discovery.location import Parts, StorePath
from merlin_io.discovery.side_files import is_hidden

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"

_MAY_BE_HIDDEN = re.compile("^[_.]|/[_.]")
_WILDCARD = re.compile(r"[*?]|\[.+\]")


class Glob(NamedTuple):
    """The segments of a glob. One that matches a folder takes all that the folder holds.

    So no segments stand for a whole folder. A hidden name matches only a segment that starts
    with the same character.
    """

    segments: Parts = ()

    def matches(self, parts: Parts) -> bool:
        """Return whether the file at `parts` is asked for."""
        return len(self.segments) in self._matched_lengths(parts, folders=len(parts) - 1)

    def may_match_below(self, parts: Parts) -> bool:
        """Return whether the folder at `parts` is worth listing."""
        return bool(self._matched_lengths(parts, folders=len(parts)))

    def _matched_lengths(self, parts: Parts, folders: int) -> set[int]:
        """Return each number of leading segments that can match `parts`."""
        if not self.segments and not _MAY_BE_HIDDEN.search("/".join(parts)):
            return {0}
        states = self._skipping_stars({0})
        for depth, name in enumerate(parts):
            hidden = is_hidden(name, folder=depth < folders)
            following = set()
            for state in states:
                segment = self.segments[state] if state < len(self.segments) else "**"
                if hidden and segment[0] != name[0]:
                    continue
                if segment == "**":
                    following.add(state)
                elif name == segment or fnmatchcase(name, segment):
                    following.add(state + 1)
            states = self._skipping_stars(following)
        return states

    def _skipping_stars(self, states: set[int]) -> set[int]:
        for state, segment in enumerate(self.segments):
            if segment == "**" and state in states:
                states.add(state + 1)
        return states


def split_glob(location: StorePath) -> tuple[StorePath, Glob]:
    """Return the folder where a glob starts, and the rest. A name that exists is no wildcard."""
    if location.is_http:  # `?` starts a query there
        return location, Glob()
    base, start, segments = location, 0, list[str]()
    while _WILDCARD.search(location.path) and location.parent.path != location.path:
        segment = location.path.rpartition("/")[2]
        wild = _WILDCARD.search(segment)
        # Asking a store costs requests, and a star is hardly ever part of a name there.
        if wild and (location.filesystem is None or "*" not in segment) and location.exists():
            break
        segments.append(segment)
        location = location.parent
        if wild:
            base, start = location, len(segments)
    return base, Glob(tuple(segment for segment in reversed(segments[:start]) if segment))


def partition_of(folders: Parts) -> tuple[tuple[str, str | None], ...]:
    """Return the keys and values of the `key=value` folders among these. Null is None."""
    pairs = (folder.partition("=") for folder in folders)
    return tuple(
        (_unescaped(key), None if value == HIVE_NULL else _unescaped(value))
        for key, equals, value in pairs
        if key and equals
    )


def _unescaped(text: str) -> str:
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:  # To Hive and Spark, each escape is one character.
        return unquote(text, "latin-1")
