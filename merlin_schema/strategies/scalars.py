"""Strategies for single values as stored: bytes, floats, or counts of the dtype's step."""

import math
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

from merlin_schema import dtypes
from merlin_schema.arrays.arrow import from_bytes
from merlin_schema.constraints.number_text import holds_numbers
from merlin_schema.model.column import ColumnSchema
from merlin_schema.model.dtype import DType, is_text
from merlin_schema.model.shapes import Dimension
from merlin_schema.sampling.bounds import allowed_numbers, limits, type_limits
from merlin_schema.sampling.patterns.automaton import Automaton
from merlin_schema.sampling.strings import allowed_strings, automaton_for, passing, string_domain

_LENGTHS = 12
_LONG = 200
_LISTED = 100
_NORMAL_WEIGHT = 4
_EDGE_NUMBERS = (b"-0", b"+1", b" 1", b"007", b"%d" % (2**63 - 1), b"1e-3", b"nan", b"-inf")
_EDGE_TEXT = ("", " ", "\n", "\x00", "NA", '"', "e\u0301", "\u202e", "\U0001f600", "\U0010ffff")


def scalars(column: ColumnSchema) -> st.SearchStrategy[Any]:
    """Return the values that a column's rules allow, which may be none."""
    allows_unlisted = column.allowed_values is None or column.min_allowed_fraction < 1
    free = _free(column) if allows_unlisted else st.nothing()
    if column.allowed_values is not None:
        textual = is_text(column.dtype)
        free = (
            _among(_bytes(allowed_strings(column)) if textual else allowed_numbers(column)) | free
        )
    return with_edge_cases(free, math.nan) if column.dtype.is_float and column.allow_nan else free


def with_edge_cases(values: st.SearchStrategy[Any], *edges: Any) -> st.SearchStrategy[Any]:
    """Return the values, and sometimes an edge case in place of one.

    A value is drawn either way. That keeps the shape of the draws, which makes shrinking quick.
    """
    if values.is_empty:
        return st.sampled_from(edges)
    choices = st.integers(0, _NORMAL_WEIGHT + len(edges) - 1)
    return st.builds(lambda value, at: (*[value] * _NORMAL_WEIGHT, *edges)[at], values, choices)


def _free(column: ColumnSchema) -> st.SearchStrategy[Any]:
    dtype = column.dtype
    if is_text(dtype):
        return _strings(column)
    low, high = limits(column, dtype)
    if low > high:
        return st.nothing()
    if dtype.is_float:
        return with_edge_cases(_finite_floats(dtype, low, high), low, high)
    # Draws beyond the range land on its ends, and can shrink away from them as any number does.
    beyond = (high - low) // 2
    return st.integers(low - beyond, high + beyond).map(lambda n: min(max(n, low), high))


def _finite_floats(dtype: DType, low: float, high: float) -> st.SearchStrategy[float]:
    """Without finite bounds, Hypothesis would discard most draws of a narrow float."""
    least, greatest = type_limits(dtype)
    low, high = max(low, least), min(high, greatest)
    width: Any = dtype.element_size
    # It also takes the two zeros for different bounds.
    return st.floats(low or -0.0, high or 0.0, width=width) if low <= high else st.nothing()


def _strings(column: ColumnSchema) -> st.SearchStrategy[bytes]:
    least, most = column.min_string_length or 0, column.max_string_length
    if holds_numbers(column) or least > _LONG:
        domain = string_domain(column, 1)
        ends = {*range(min(domain.size, _LISTED)), *range(domain.size)[-1:]}
        normal = _among(_bytes(domain.take(np.array(sorted(ends), np.uint64))) if ends else [])
        if not column.parses_as:
            return normal
        edges = from_bytes(list(_EDGE_NUMBERS)).cast(column.dtype.to_arrow)
        return normal | _among(_bytes(passing(column, edges)))
    if column.pattern is not None:
        automata = [automaton_for(column, plain=True)]
        with suppress(ValueError):  # It may have too many states, though the plain one has not.
            automata.append(automaton_for(column, plain=False))
        return st.one_of([_matches(automaton, least, most) for automaton in automata])
    longest = [] if most is None or most > _LONG else [b"a" * most]
    if column.dtype == dtypes.binary:
        return st.binary(min_size=least, max_size=most) | _among(longest)
    edges = [text.encode() for text in _EDGE_TEXT if Dimension(least, most).allows(len(text))]
    return st.text(min_size=least, max_size=most).map(str.encode) | _among(edges + longest)


def _matches(automaton: Automaton, least: int, most: int | None) -> st.SearchStrategy[bytes]:
    lengths = list(islice(automaton.lengths(least, most), _LONG))
    ends = most is not None or len(lengths) < _LONG
    lengths = lengths[:_LENGTHS] + (lengths[_LENGTHS:][-1:] if ends else [])

    @st.composite
    def matches(draw: st.DrawFn) -> bytes:
        state, codes = 0, []
        for left in range(draw(st.sampled_from(lengths)), 0, -1):
            arcs = automaton.arcs(state, left)
            choices, state = arcs[draw(st.integers(0, len(arcs) - 1))] if arcs[1:] else arcs[0]
            codes.append(choices[draw(st.integers(0, len(choices) - 1))])
        return bytes(codes) if automaton.binary else "".join(map(chr, codes)).encode()

    return matches() if lengths else st.nothing()


def _among(values: list[Any]) -> st.SearchStrategy[Any]:
    return st.sampled_from(values) if values else st.nothing()


def _bytes(strings: pa.Array) -> list[bytes]:
    return list(strings.cast(pa.binary()).to_pylist())
