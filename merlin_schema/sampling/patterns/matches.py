"""The domain of a pattern's matches, by unranking. A batch's strings walk the DFA in step."""

import bisect
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from merlin_schema.arrays.column import Array
from merlin_schema.arrays.hashing import mix
from merlin_schema.sampling.patterns.automaton import MAX_COUNT, Automaton
from merlin_schema.sampling.patterns.characters import strings_from_codes
from merlin_schema.sampling.prng import permuted

_LENGTHS = 12  # So many different lengths are used, if the pattern has them.


class _Step(NamedTuple):
    """The choices when so many characters remain: a row per state, a column per arc."""

    states: Array
    counts: Array
    starts: Array  # The first rank that takes each arc.
    targets: Array
    choices: Array
    first_codes: Array  # Where each arc's characters begin in `codes`.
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
        self._counts: dict[int, int] = {}
        found = 0
        for length in automaton.lengths(least, most):
            self._counts[length] = automaton.counts(length)[0]
            found += self._counts[length]
            if len(self._counts) >= _LENGTHS and found >= need:
                break
        self.size = min(found, wanted, MAX_COUNT)
        counts = self._counts.values()
        share = bisect.bisect_left(
            range(self.size), self.size, key=lambda cap: sum(min(n, cap) for n in counts)
        )
        self._firsts = np.array([0, *accumulate(min(n, share) for n in counts)], np.uint64)

    def take(self, numbers: Array) -> pa.Array:
        """Return the matches with these numbers."""
        groups = np.searchsorted(self._firsts, numbers, "right") - 1
        ranks = numbers - self._firsts[groups]
        lengths, counts = (np.array([*self._counts], np.int64)[groups], [*self._counts.values()])
        for group in np.unique(groups).tolist():
            members = groups == group
            ranks[members] = permuted(counts[group], ranks[members], group)
        longest = int(lengths.max(initial=0))
        codes = np.zeros((longest, len(numbers)), np.uint32)
        states, paths = np.zeros(len(numbers), np.int64), lengths.astype(np.uint64)
        for left in range(longest, 0, -1):
            at = slice(None) if left <= lengths.min() else np.flatnonzero(lengths >= left)
            walked = self._walk(self._step(left), states[at], ranks[at], paths[at])
            codes[longest - left, at], states[at], ranks[at], paths[at] = walked
        used = np.arange(longest, 0, -1) <= lengths[:, None]
        return strings_from_codes(codes.T[used], lengths, self._automaton.binary)

    @staticmethod
    def _walk(step: _Step, states: Array, ranks: Array, paths: Array) -> tuple[Array, ...]:
        """Read one character off each rank. Strings that agree so far keep different ranks."""
        rows = np.searchsorted(step.states, states) if len(step.states) > 1 else 0
        # Turning ranks by a hash of the path keeps long strings varied after their rank is spent.
        ranks = (ranks + (paths >> np.uint64(2))) % step.counts[rows]
        arcs = 0
        if step.starts.shape[1] > 1:
            arcs = (ranks[:, None] >= step.starts[rows, 1:]).sum(axis=1)
            ranks -= step.starts[rows, arcs]
        ranks, picks = np.divmod(ranks, step.choices[rows, arcs])
        codes = step.codes[step.first_codes[rows, arcs] + picks.view(np.int64)]
        return codes, step.targets[rows, arcs], ranks, mix(paths + codes)

    def _step(self, left: int) -> _Step:
        if left in self._steps:
            return self._steps[left]
        counts, onward = (self._automaton.counts(left), self._automaton.counts(left - 1))
        states = sorted(counts)
        arcs = [self._automaton.arcs(state, left) for state in states]
        shape = len(states), max(map(len, arcs))
        starts, choices = np.full(shape, MAX_COUNT, np.uint64), np.ones(shape, np.uint64)
        targets, first_codes = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
        codes: list[int] = []
        for row, state in enumerate(states):
            weights = [len(arc.codes) * onward[arc.target] for arc in arcs[row]]
            total, start = sum(weights), 0
            for column, (arc, weight) in enumerate(zip(arcs[row], weights, strict=True)):
                starts[row, column], choices[row, column] = start, len(arc.codes)
                targets[row, column], first_codes[row, column] = arc.target, len(codes)
                codes += arc.codes
                start += -(-weight * counts[state] // total)  # Less, where the count saturates.
        totals = np.array([counts[state] for state in states], np.uint64)
        tables = starts, targets, choices, first_codes, np.array(codes, np.uint32)
        return self._steps.setdefault(left, _Step(np.array(states), totals, *tables))
