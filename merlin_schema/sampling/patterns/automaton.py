"""A pattern as a deterministic automaton, in which each matching string has exactly one path."""

import string
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from merlin_schema.sampling.patterns.characters import matching
from merlin_schema.sampling.patterns.syntax import Anchor, Character, Choice, Part, Repeat, parse

MOST_WAYS = 2**62  # Counts stop here, so that the sum of two fits a word.
LONGEST = 10_000
_MOST_STATES = 5_000
_WORD = frozenset(map(ord, string.ascii_letters + string.digits + "_"))
_END = 0


class Move(NamedTuple):
    """The codes of the characters that lead to one state."""

    codes: tuple[int, ...]
    target: int


class Automaton:
    """The strings that match a pattern, or those of plain characters. Paths start at state 0."""

    def __init__(self, pattern: str, binary: bool, plain: bool) -> None:
        self.binary = binary
        try:  # RE2 reads the pattern of a binary column byte by byte.
            graph = _Graph(parse(pattern.encode().decode("latin-1") if binary else pattern))
        except RecursionError:
            raise ValueError("its pattern nests too deeply to be sampled") from None
        self._moves, ends = _determined(graph, binary, plain)
        self._sources: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for state, moves in enumerate(self._moves):
            for codes, target in moves:
                self._sources[target].append((state, len(codes)))
        self._ways = {0: dict.fromkeys(ends, 1)}

    def ways(self, length: int) -> dict[int, int]:
        """Return how many strings of this length lead to a match, from each state that has any."""
        for known in range(len(self._ways), length + 1):
            longer: dict[int, int] = {}
            for target, count in self._ways[known - 1].items():
                for state, choices in self._sources[target]:
                    longer[state] = min(longer.get(state, 0) + choices * count, MOST_WAYS)
            self._ways[known] = longer
        return self._ways[length]

    def moves(self, state: int, length: int) -> list[Move]:
        """Return the moves that begin a match of exactly `length` more characters."""
        onward = self.ways(length - 1)
        return [move for move in self._moves[state] if move.target in onward]

    def lengths(self, least: int, most: int | None) -> Iterator[int]:
        """Yield, in rising order, the lengths between these that matches have."""
        if least > LONGEST:
            raise ValueError(f"matches of more than {LONGEST:,} characters cannot be sampled")
        for length in range(least, min(LONGEST, LONGEST if most is None else most) + 1):
            if not (ways := self.ways(length)):
                return
            if 0 in ways:
                yield length


automaton_of = lru_cache(maxsize=64)(Automaton)


class _Graph:
    """The places in a pattern. Each has a character or an anchor to pass, and onward places."""

    def __init__(self, whole: Choice) -> None:
        self.places: list[tuple[Character | Anchor | None, list[int]]] = [(None, [])]
        self.start = self._before(whole, _END)

    def reached(self, places: frozenset[int], before: str, after: str) -> list[int]:
        """Return where these places lead between two kinds of character, without reading one."""
        seen, waiting = set(places), list(places)
        while waiting:
            guard, onward = self.places[waiting.pop()]
            if guard is None or (isinstance(guard, Anchor) and _holds(guard, before, after)):
                waiting += (place for place in onward if place not in seen)
                seen.update(onward)
        return list(seen)

    def _place(self, guard: Character | Anchor | None, onward: list[int]) -> int:
        self.places.append((guard, onward))
        return len(self.places) - 1

    def _before(self, part: Part, then: int) -> int:
        if isinstance(part, Choice):
            starts = []
            for branch in part.branches:
                starts.append(then)
                for inner in reversed(branch):
                    starts[-1] = self._before(inner, starts[-1])
            return self._place(None, starts)
        if not isinstance(part, Repeat):
            return self._place(part, [then])
        start = then
        if part.most is None:
            start = self._place(None, loop := [then])
            loop.append(self._before(part.part, start))
        for _ in range(part.least, part.most or 0):
            start = self._place(None, [then, self._before(part.part, start)])
        for _ in range(part.least):
            start = self._before(part.part, start)
        return start


def _holds(anchor: Anchor, before: str, after: str) -> bool:
    if anchor.spelling in (r"\b", r"\B"):
        return ((before == "word") != (after == "word")) == (anchor.spelling == r"\b")
    side = before if anchor.spelling in (r"\A", "^") else after
    return side == "edge" or (side == "newline" and anchor.spelling in "^$")


def _classes(
    graph: _Graph, binary: bool, plain: bool
) -> dict[str, dict[frozenset[str], list[int]]]:
    """Return the characters that the pattern cannot tell apart, by kind and by what they match."""
    guards = {guard for guard, _ in graph.places}
    matched = defaultdict(set)
    for pattern in (guard.pattern for guard in guards if isinstance(guard, Character)):
        for code in matching(pattern, binary, plain):
            matched[code].add(pattern)
    kinds_matter = any(isinstance(g, Anchor) and g.spelling not in (r"\A", r"\z") for g in guards)
    classes: dict[str, dict[frozenset[str], list[int]]] = defaultdict(lambda: defaultdict(list))
    for code in sorted(matched):
        kind = "word" if code in _WORD else "newline" if code == ord("\n") else "other"
        classes[kind if kinds_matter else "other"][frozenset(matched[code])].append(code)
    return classes


def _determined(graph: _Graph, binary: bool, plain: bool) -> tuple[list[list[Move]], list[int]]:
    """Return each state's moves, and the states where a match may end."""
    classes = _classes(graph, binary, plain)
    states = [(frozenset([graph.start]), "edge")]
    numbers, moves, ends = {states[0]: 0}, [], []
    for number, (places, before) in enumerate(states):
        if number == _MOST_STATES:
            raise ValueError("its pattern is too intricate to be sampled")
        if _END in graph.reached(places, before, "edge"):
            ends.append(number)
        by_target: dict[int, list[int]] = defaultdict(list)
        for kind, of_kind in classes.items():
            reached = (graph.places[place] for place in graph.reached(places, before, kind))
            steps = [(g.pattern, onward[0]) for g, onward in reached if isinstance(g, Character)]
            for patterns, codes in of_kind.items():
                if onward := frozenset(place for pattern, place in steps if pattern in patterns):
                    if (onward, kind) not in numbers:
                        numbers[onward, kind] = len(states)
                        states.append((onward, kind))
                    by_target[numbers[onward, kind]] += codes
        moves.append([Move(tuple(codes), target) for target, codes in by_target.items()])
    return moves, ends
