"""A regular expression as a DFA, in which each matching string has exactly one path."""

import string
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from merlin_schema.sampling.patterns.characters import matching
from merlin_schema.sampling.patterns.syntax import (
    Alternation,
    Anchor,
    Character,
    Node,
    Repeat,
    parse,
)

MAX_COUNT = 2**62  # Counts stop here, so that the sum of two fits a word.
LONGEST = 10_000
_MOST_STATES = 5_000
_WORD = frozenset(map(ord, string.ascii_letters + string.digits + "_"))
_END = 0


class Arc(NamedTuple):
    """A transition: the codes of the characters that lead to one state."""

    codes: tuple[int, ...]
    target: int


class Automaton:
    """The strings that match a pattern, or those of plain characters. Paths start at state 0."""

    def __init__(self, pattern: str, binary: bool, plain: bool) -> None:
        self.binary = binary
        try:  # RE2 reads the pattern of a binary column byte by byte.
            nfa = _Nfa(parse(pattern.encode().decode("latin-1") if binary else pattern))
        except RecursionError:
            raise ValueError("its pattern nests too deeply to be sampled") from None
        self._arcs, ends = _determinized(nfa, binary, plain)
        self._sources: dict[int, list[tuple[int, int]]] = defaultdict(list)
        for state, arcs in enumerate(self._arcs):
            for codes, target in arcs:
                self._sources[target].append((state, len(codes)))
        self._counts = {0: dict.fromkeys(ends, 1)}

    def counts(self, length: int) -> dict[int, int]:
        """Return how many strings of this length lead to a match, from each state that has any."""
        for known in range(len(self._counts), length + 1):
            longer: dict[int, int] = {}
            for target, count in self._counts[known - 1].items():
                for state, choices in self._sources[target]:
                    longer[state] = min(longer.get(state, 0) + choices * count, MAX_COUNT)
            self._counts[known] = longer
        return self._counts[length]

    def arcs(self, state: int, length: int) -> list[Arc]:
        """Return the arcs that begin a match of exactly `length` more characters."""
        onward = self.counts(length - 1)
        return [arc for arc in self._arcs[state] if arc.target in onward]

    def lengths(self, least: int, most: int | None) -> Iterator[int]:
        """Yield, in rising order, the lengths between these that matches have."""
        if least > LONGEST:
            raise ValueError(f"matches of more than {LONGEST:,} characters cannot be sampled")
        for length in range(least, min(LONGEST, LONGEST if most is None else most) + 1):
            if not (counts := self.counts(length)):
                return
            if 0 in counts:
                yield length


automaton_of = lru_cache(maxsize=64)(Automaton)


class _Nfa:
    """Thompson's NFA. Each node has a character or an anchor to pass, and onward nodes."""

    def __init__(self, whole: Alternation) -> None:
        self.nodes: list[tuple[Character | Anchor | None, list[int]]] = [(None, [])]
        self.start = self._compile(whole, _END)

    def closure(self, nodes: frozenset[int], before: str, after: str) -> list[int]:
        """Return the epsilon closure of these nodes, between two kinds of character."""
        seen, waiting = set(nodes), list(nodes)
        while waiting:
            guard, onward = self.nodes[waiting.pop()]
            if guard is None or (isinstance(guard, Anchor) and _holds(guard, before, after)):
                waiting += (node for node in onward if node not in seen)
                seen.update(onward)
        return list(seen)

    def _node(self, guard: Character | Anchor | None, onward: list[int]) -> int:
        self.nodes.append((guard, onward))
        return len(self.nodes) - 1

    def _compile(self, part: Node, then: int) -> int:
        if isinstance(part, Alternation):
            starts = []
            for branch in part.branches:
                starts.append(then)
                for inner in reversed(branch):
                    starts[-1] = self._compile(inner, starts[-1])
            return self._node(None, starts)
        if not isinstance(part, Repeat):
            return self._node(part, [then])
        start = then
        if part.most is None:
            start = self._node(None, loop := [then])
            loop.append(self._compile(part.part, start))
        for _ in range(part.least, part.most or 0):
            start = self._node(None, [then, self._compile(part.part, start)])
        for _ in range(part.least):
            start = self._compile(part.part, start)
        return start


def _holds(anchor: Anchor, before: str, after: str) -> bool:
    if anchor.spelling in (r"\b", r"\B"):
        return ((before == "word") != (after == "word")) == (anchor.spelling == r"\b")
    side = before if anchor.spelling in (r"\A", "^") else after
    return side == "edge" or (side == "newline" and anchor.spelling in "^$")


def _classes(nfa: _Nfa, binary: bool, plain: bool) -> dict[str, dict[frozenset[str], list[int]]]:
    """Return the characters that the pattern cannot tell apart, by kind and by what they match."""
    guards = {guard for guard, _ in nfa.nodes}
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


def _determinized(nfa: _Nfa, binary: bool, plain: bool) -> tuple[list[list[Arc]], list[int]]:
    """Return each state's arcs and the accepting states, by the subset construction."""
    classes = _classes(nfa, binary, plain)
    states = [(frozenset([nfa.start]), "edge")]
    numbers, arcs, ends = {states[0]: 0}, [], []
    for number, (nodes, before) in enumerate(states):
        if number == _MOST_STATES:
            raise ValueError("its pattern is too intricate to be sampled")
        if _END in nfa.closure(nodes, before, "edge"):
            ends.append(number)
        by_target: dict[int, list[int]] = defaultdict(list)
        for kind, of_kind in classes.items():
            reached = (nfa.nodes[node] for node in nfa.closure(nodes, before, kind))
            steps = [(g.pattern, onward[0]) for g, onward in reached if isinstance(g, Character)]
            for patterns, codes in of_kind.items():
                if onward := frozenset(node for pattern, node in steps if pattern in patterns):
                    if (onward, kind) not in numbers:
                        numbers[onward, kind] = len(states)
                        states.append((onward, kind))
                    by_target[numbers[onward, kind]] += codes
        arcs.append([Arc(tuple(codes), target) for target, codes in by_target.items()])
    return arcs, ends
