"""The space of a pattern's matches. All strings of a batch walk the automaton in step."""

import bisect
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.column import Array
from merlin_schema.arrays.hashing import mix
from merlin_schema.sampling.chance import shuffled
from merlin_schema.sampling.patterns.automaton import MOST_WAYS, Automaton
from merlin_schema.sampling.patterns.characters import spelled

_LENGTHS = 12  # So many different lengths are used, if the pattern has them.


class _Step(NamedTuple):
    """The choices when so many characters remain: a row for each state, a column for each move."""

    states: Array
    ways: Array
    starts: Array  # The first rank that takes each move.
    targets: Array
    choices: Array
    first_codes: Array  # Where each move's characters begin in `codes`.
    codes: Array


class Matches:
    """Up to `wanted` matches, with lengths from `least` to `most` in even shares.

    Only the shortest few lengths are used, unless it takes more to find `need` matches.
    """

    def __init__(
        self, automaton: Automaton, least: int, most: int | None, need: int, wanted: int
    ) -> None:
        self._automaton = automaton
        self._steps: dict[int, _Step] = {}
        self._ways: dict[int, int] = {}
        found = 0
        for length in automaton.lengths(least, most):
            self._ways[length] = automaton.ways(length)[0]
            found += self._ways[length]
            if len(self._ways) >= _LENGTHS and found >= need:
                break
        self.size = min(found, wanted, MOST_WAYS)
        counts = self._ways.values()
        share = bisect.bisect_left(
            range(self.size), self.size, key=lambda cap: sum(min(n, cap) for n in counts)
        )
        self._firsts = np.array([0, *accumulate(min(n, share) for n in counts)], np.uint64)

    def take(self, numbers: Array) -> pa.Array:
        """Return the matches with these numbers."""
        groups = np.searchsorted(self._firsts, numbers, "right") - 1
        ranks = numbers - self._firsts[groups]
        lengths, ways = np.array([*self._ways], np.int64)[groups], [*self._ways.values()]
        for group in np.unique(groups).tolist():
            members = groups == group
            ranks[members] = shuffled(ways[group], ranks[members], group)
        longest = int(lengths.max(initial=0))
        codes = np.zeros((longest, len(numbers)), np.uint32)
        states, paths = np.zeros(len(numbers), np.int64), lengths.astype(np.uint64)
        for left in range(longest, 0, -1):
            at = slice(None) if left <= lengths.min() else np.flatnonzero(lengths >= left)
            walked = self._walk(self._step(left), states[at], ranks[at], paths[at])
            codes[longest - left, at], states[at], ranks[at], paths[at] = walked
        used = np.arange(longest, 0, -1) <= lengths[:, None]
        return spelled(codes.T[used], lengths, self._automaton.binary)

    @staticmethod
    def _walk(step: _Step, states: Array, ranks: Array, paths: Array) -> tuple[Array, ...]:
        """Read one character off each rank. Strings that agree so far keep different ranks."""
        rows = np.searchsorted(step.states, states) if len(step.states) > 1 else 0
        # Turning ranks by a hash of the path keeps long strings varied after their rank is spent.
        ranks = (ranks + (paths >> np.uint64(2))) % step.ways[rows]
        moves = 0
        if step.starts.shape[1] > 1:
            moves = (ranks[:, None] >= step.starts[rows, 1:]).sum(axis=1)
            ranks -= step.starts[rows, moves]
        ranks, picks = np.divmod(ranks, step.choices[rows, moves])
        codes = step.codes[step.first_codes[rows, moves] + picks.view(np.int64)]
        return codes, step.targets[rows, moves], ranks, mix(paths + codes)

    def _step(self, left: int) -> _Step:
        if left in self._steps:
            return self._steps[left]
        ways, onward = self._automaton.ways(left), self._automaton.ways(left - 1)
        states = sorted(ways)
        moves = [self._automaton.moves(state, left) for state in states]
        shape = len(states), max(map(len, moves))
        starts, choices = np.full(shape, MOST_WAYS, np.uint64), np.ones(shape, np.uint64)
        targets, first_codes = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        codes: list[int] = []
        for row, state in enumerate(states):
            weights = [len(move.codes) * onward[move.target] for move in moves[row]]
            total, start = sum(weights), 0
            for column, (move, weight) in enumerate(zip(moves[row], weights, strict=True)):
                starts[row, column], choices[row, column] = start, len(move.codes)
                targets[row, column], first_codes[row, column] = move.target, len(codes)
                codes += move.codes
                start += -(-weight * ways[state] // total)  # Less, where the count has stopped.
        counts = np.array([ways[state] for state in states], np.uint64)
        tables = starts, targets, choices, first_codes, np.array(codes, np.uint32)
        return self._steps.setdefault(left, _Step(np.array(states), counts, *tables))
